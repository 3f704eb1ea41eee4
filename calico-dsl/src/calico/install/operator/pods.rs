//! The settings of calico-node's, Typha's and the controller's pods, as the Installation's overrides.

use serde_json::Value;

use super::part::Operator;
use super::rules::CANNOT;
use crate::calico::common::order::{NAMESPACE, OPERATED_NAMESPACE};
use crate::calico::kinds::installation::{InstallationSpec, SecretName};
use crate::calico::kinds::unless_empty;
use crate::calico::program::{PolicyController, Typha, controller, pods};
use crate::calico::release::{Feature, Release};
use crate::format::container::Container;
use crate::format::kubernetes::api::{self, Body, NumberOrText, Strategy, WorkloadSpec, is_unset};
use crate::format::kubernetes::{PodSettings, Workload};
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::value::Name;
use crate::{image, name};

/// Adds what the three parts state of their pods.
pub(super) fn add(
    context: &mut ClusterContext<'_>,
    release: &Release,
    operator: &Operator,
    spec: &mut InstallationSpec,
) {
    let mut secrets = pods::settings(context.cluster(), &operator.pods.pod).pull_secrets;
    pods::check_node_strategy(context, &operator.pods.pod);
    add_node(context, release, &operator.pods.pod, spec);
    if let Some(typha) = context.get::<Claim<Typha>>() {
        context.in_field(typha.field, |context| add_typha(context, typha, spec));
        secrets.extend_from_slice(&typha.pod.pull_secrets);
    }
    if let Some(controller) = context.get::<Claim<PolicyController>>() {
        context.in_field(controller.field, |context| add_controller(context, release, controller, spec));
        secrets.extend_from_slice(&controller.pod.pull_secrets);
    }
    secrets.sort();
    secrets.dedup();
    spec.image_pull_secrets = unless_empty(secrets.into_iter().map(|name| SecretName { name }));
}

fn add_node(context: &mut ClusterContext<'_>, release: &Release, pod: &PodSettings, spec: &mut InstallationSpec) {
    let bootstrap = if release.has(Feature::EBPF_BOOTSTRAP) { name!("ebpf-bootstrap") } else { name!("mount-bpffs") };
    let workload = Workload::daemon_set(OPERATED_NAMESPACE, stand_in(name!("calico-node")))
        .with_init_container(stand_in(bootstrap))
        .with_init_container(stand_in(name!("install-cni")));
    let own = lower(context, workload, pod);
    refuse(context, "calico-node", [(has_spread(&own), "a `Spread`")]);
    spec.node_update_strategy = stated(&own.update_strategy);
    // Its pods tolerate every taint, and a list here would replace that.
    spec.calico_node_daemon_set = overrides(own, Vec::new(), Strategy::default());
}

fn add_typha(context: &mut ClusterContext<'_>, typha: &Typha, spec: &mut InstallationSpec) {
    let own = lower(context, Workload::deployment(OPERATED_NAMESPACE, stand_in(name!("calico-typha")), 1), &typha.pod);
    refuse(
        context,
        "Typha",
        [
            (typha.replicas.is_some(), "the number of replicas, which follows from the nodes,"),
            (typha.tls.is_some(), "`TyphaTls`, in place of the operator's own certificates,"),
            (own.strategy.r#type == "Recreate", "`UpdateStrategy::Recreate`"),
        ],
    );
    spec.typha_metrics_port = typha.metrics_port;
    // The operator's own limit on extra pods would be lost with the rest of its strategy.
    let mut strategy = Strategy { r#type: "", ..own.strategy.clone() };
    if strategy.rolling_update.max_unavailable.is_some() {
        strategy.rolling_update.max_surge = Some(NumberOrText::Text("100%".to_owned()));
    }
    spec.typha_deployment = overrides(own, Vec::new(), strategy);
}

fn add_controller(
    context: &mut ClusterContext<'_>,
    release: &Release,
    controller: &PolicyController,
    spec: &mut InstallationSpec,
) {
    let workload = Workload::deployment(OPERATED_NAMESPACE, stand_in(name!("calico-kube-controllers")), 1);
    let usual = controller::tolerations(release, context.kubernetes_version());
    let own = lower(context, workload.with_tolerations(usual.clone()), &controller.pod);
    refuse(
        context,
        "kube-controllers",
        [
            (![NAMESPACE, OPERATED_NAMESPACE].contains(&controller.namespace), "another namespace"),
            (own.strategy.r#type == "RollingUpdate", "a rolling update"),
            (has_spread(&own), "a `Spread`"),
        ],
    );
    let tolerations = Some(own.template.spec.tolerations.clone()).filter(|all| *all != usual).unwrap_or_default();
    spec.calico_kube_controllers_deployment = overrides(own, tolerations, Strategy::default());
}

/// Of a container, an override states only the name and the resources.
fn stand_in(name: Name) -> Container {
    Container::new(name, image!("calico/node:unused"))
}

/// The `spec` of the workload with these settings, which are checked as for any other workload.
fn lower(context: &mut ClusterContext<'_>, workload: Workload, pod: &PodSettings) -> WorkloadSpec {
    for (variable, _) in pod.env() {
        context.report(&CANNOT, format_args!("the variable `{variable}`"));
    }
    let spec = context.accept(workload.with_pod(pod.clone()).spec(context.kubernetes_version())).unwrap_or_default();
    if let Some(class) = &spec.template.spec.priority_class_name {
        context.report(&CANNOT, format_args!("the priority class `{class}`"));
    }
    spec
}

fn has_spread(workload: &WorkloadSpec) -> bool {
    !workload.template.spec.topology_spread_constraints.is_empty()
}

fn refuse<const N: usize>(context: &mut ClusterContext<'_>, program: &str, settings: [(bool, &str); N]) {
    for (_, setting) in settings.into_iter().filter(|(is_stated, _)| *is_stated) {
        context.report(&CANNOT, format_args!("{setting} for {program}"));
    }
}

/// What the operator is to lay over its own workload. `None` if that is nothing.
fn overrides(workload: WorkloadSpec, tolerations: Vec<api::Toleration>, strategy: Strategy) -> Option<Value> {
    let api::PodTemplate { mut metadata, spec: pod } = workload.template;
    // The selector's label is the operator's own.
    metadata.labels.remove("k8s-app");
    let sized = |containers: Vec<api::Container>| {
        let containers = containers.into_iter().filter(|it| !is_unset(&it.resources));
        containers.map(|it| api::Container { name: it.name, resources: it.resources, ..Default::default() }).collect()
    };
    let spec = api::PodSpec {
        affinity: pod.affinity,
        containers: sized(pod.containers),
        init_containers: sized(pod.init_containers),
        node_selector: pod.node_selector,
        tolerations,
        topology_spread_constraints: pod.topology_spread_constraints,
        ..Default::default()
    };
    let spec = WorkloadSpec { template: api::PodTemplate { metadata, spec }, strategy, ..Default::default() };
    serde_json::to_value(Body { spec: Some(spec).filter(|spec| !is_unset(spec))? }).ok()
}

fn stated(strategy: &Strategy) -> Option<Value> {
    serde_json::to_value(Some(strategy).filter(|strategy| !is_unset(*strategy))?).ok()
}
