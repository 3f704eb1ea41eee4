//! The KubeControllersConfiguration: what the user states, what the installation calls for, and the defaults.
//!
//! The controller's policy renamer waits for `calico-node` in its own namespace, and meanwhile blocks the feed that the
//! node controller reads (`kube-controllers/pkg/controllers/networkpolicy/policy_name_migrator.go`).

use serde_json::Value;

use crate::calico::common::claims::{
    NeedsHostEndpoints, RunsController, RunsElsewhere, RunsNodePods, SelectsNodes, UsesOperator,
};
use crate::calico::common::order::{NAMESPACE, Slot};
use crate::calico::kinds::Resource;
use crate::calico::kinds::controllers::{
    Assignment, Controllers, ControllersSpec, HostEndpointTemplate, LoadBalancerController, Migration, NodeController,
    PolicyMigration, Reconciler,
};
use crate::calico::kinds::values::{Period, Switch};
use crate::calico::policy::inputs::host_selectors;
use crate::calico::raw::{merged, with_raw};
use crate::calico::release::{Feature, Release};
use crate::calico::schema::{check_release, fields};
use crate::format::kubernetes::Object;
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::rule::rules;

rules! {
    IDLE_TEMPLATE = refusal(
        "host-endpoint-template-idle",
        "kube-controllers makes no host endpoint from this `HostEndpointTemplate`",
        "give it `with_range` or `with_interface_regex`, and call `ControllerSettings::with_host_endpoints(true)`",
        "`kube-controllers/pkg/controllers/node/hostendpoints.go`",
    );
}

const NAME: &str = "default";

/// What the components state. Where one needs host endpoints, they are on unless they have been switched off.
fn typed(cluster: &ClusterView) -> Option<Claim<ControllersSpec>> {
    let settings = cluster.get::<Claim<ControllersSpec>>().cloned();
    let Some(need) = cluster.get::<Claim<NeedsHostEndpoints>>() else { return settings };
    let (field, mut spec) = settings.map_or((need.field, ControllersSpec::default()), |it| (it.field, (*it).clone()));
    let endpoints = spec.controllers.node.get_or_insert_default().host_endpoint.get_or_insert_default();
    endpoints.auto_create.get_or_insert(Switch::Enabled);
    Some(Claim::new(field, spec))
}

/// The typed settings, as a raw object amends them.
fn stated(cluster: &ClusterView) -> Option<Claim<Resource<ControllersSpec>>> {
    let typed = typed(cluster).map(|spec| Claim::new(spec.field, Resource::new(NAME, ControllersSpec::clone(&spec))));
    with_raw(cluster, typed).into_iter().find(|settings| settings.metadata.name == NAME)
}

fn templates(spec: &ControllersSpec) -> impl Iterator<Item = &HostEndpointTemplate> {
    spec.controllers.node.iter().flat_map(|node| &node.host_endpoint).flat_map(|it| it.templates.iter().flatten())
}

fn title(template: &HostEndpointTemplate) -> String {
    format!("the host endpoint template `{}`", template.generate_name.as_deref().unwrap_or_default())
}

fn makes_endpoints(spec: &ControllersSpec) -> bool {
    spec.controllers.node.as_ref().and_then(|node| node.host_endpoint.as_ref()?.auto_create) == Some(Switch::Enabled)
}

/// Tells the components that label Nodes which labels the templates read, and the policies of automatic endpoints.
pub(crate) fn claim_selectors(cluster: &mut ClusterView) {
    let Some(settings) = stated(cluster) else { return };
    for template in templates(&settings.spec) {
        if let Some(selector) = template.node_selector.clone() {
            cluster.publisher(settings.field).claim(SelectsNodes { selector, owner: title(template) });
        }
    }
    // An automatic endpoint has the labels of its Node.
    let selectors = if makes_endpoints(&settings.spec) { host_selectors(cluster) } else { Vec::new() };
    selectors
        .into_iter()
        .for_each(|(field, owner, selector)| cluster.publisher(field).claim(SelectsNodes { selector, owner }));
}

/// Whether the controller is left to copy the labels of Kubernetes' Nodes.
pub(super) fn syncs_labels(cluster: &ClusterView) -> bool {
    stated(cluster).and_then(|it| it.spec.controllers.node.as_ref()?.sync_labels) != Some(Switch::Disabled)
}

/// Adds what is typed.
pub(crate) fn add(context: &mut ClusterContext<'_>) {
    let (Some(release), Some(RunsController(namespace))) = (context.get::<Release>(), context.get()) else { return };
    let mut spec = ControllersSpec::default();
    if let Some(typed) = typed(context.cluster()) {
        spec.clone_from(&typed);
        context.in_field(typed.field, |context| {
            check_release(context, release, &Resource::new(NAME, spec.clone()).object())
        });
    }
    let is_apart = context.get::<RunsNodePods>().is_none() || *namespace != NAMESPACE;
    if is_apart && context.get::<UsesOperator>().is_none() && !RunsElsewhere::is_so(context.cluster()) {
        let (off, all) = (Some(Switch::Disabled), &mut spec.controllers);
        all.policy_migration = release.has(Feature::POLICY_MIGRATION_KEY).then_some(PolicyMigration { enabled: off });
        all.migration = release.has(Feature::MIGRATION_KEY).then_some(Migration { policy_name_migrator: off });
    }
    if spec != ControllersSpec::default() {
        context.add_manifest(Slot::ControllerSettings.manifest([Resource::new(NAME, spec).object()]));
    }
    let Some(settings) = stated(context.cluster()) else { return };
    for template in templates(&settings.spec) {
        if !makes_endpoints(&settings.spec)
            || (template.interface_cidrs.is_none() && template.interface_pattern.is_none())
        {
            context.in_field(settings.field, |context| context.report(&IDLE_TEMPLATE, title(template)));
        }
    }
}

/// What kube-controllers writes when it finds no settings (`NewDefaultKubeControllersConfig`). In settings that it does
/// find it fills in nothing, and without a grace period it never releases a leaked address.
fn defaults(cluster: &ClusterView) -> Option<Object> {
    let release = cluster.get::<RunsController>().and(cluster.get::<Release>())?;
    let period = Some(Period::minutes(5));
    let reconciler = Some(Reconciler { reconciler_period: period.clone() });
    let load_balancer = LoadBalancerController { assign_ips: Some(Assignment::AllServices) };
    let controllers = Controllers {
        node: Some(NodeController {
            reconciler_period: period,
            sync_labels: Some(Switch::Enabled),
            leak_grace_period: Some(Period::minutes(15)),
            ..NodeController::default()
        }),
        policy: reconciler.clone(),
        workload_endpoint: reconciler.clone(),
        service_account: reconciler.clone(),
        namespace: reconciler,
        load_balancer: release.has(Feature::LOAD_BALANCER_CONTROLLER).then_some(load_balancer),
        ..Controllers::default()
    };
    Some(Resource::new(NAME, ControllersSpec { controllers, ..ControllersSpec::default() }).object())
}

/// Runs after a raw object has been merged with the typed one.
pub(crate) fn add_defaults(context: &mut ClusterContext<'_>) {
    let Some(defaults) = defaults(context.cluster()) else { return };
    let objects = context.objects_of(&Slot::ControllerSettings.manifest([])).iter();
    let whole = objects.map(|object| if object.name() == NAME { merged(&defaults, object).0 } else { object.clone() });
    let manifest = Slot::ControllerSettings.manifest(whole);
    context.replace_manifest(manifest);
}

/// The JSON pointers of the defaults that the user does not state. They hold only for settings that are created.
pub(crate) fn unstated_defaults(cluster: &ClusterView) -> Vec<String> {
    let spec = |object: Object| object.data().get::<Value>("/spec");
    let defaults = defaults(cluster).and_then(spec).unwrap_or_default();
    let stated = stated(cluster).and_then(|settings| spec(settings.object())).unwrap_or_default();
    let leaves = fields(&defaults).into_iter().filter(|(_, value)| !value.is_object());
    let pointers = leaves.map(|(path, _)| format!("/{}", path.replace('.', "/")));
    pointers.filter(|pointer| stated.pointer(pointer).is_none()).map(|pointer| format!("/spec{pointer}")).collect()
}
