//! Holds the plan against what its release of Calico is known to break, whether the cluster is new or upgraded.

use super::policy_limits;
use crate::calico::bgp::{Bird, Routing};
use crate::calico::common::claims::ReflectsRoutes;
use crate::calico::dataplane::{KubeProxy, Nftables};
use crate::calico::datastore::Datastore;
use crate::calico::datastore::kubernetes::crds_release;
use crate::calico::felix::Parameter;
use crate::calico::kinds::Resource;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec, DEFAULT_AS};
use crate::calico::kinds::cluster_policy::ClusterPolicySpec;
use crate::calico::kinds::controllers::ControllersSpec;
use crate::calico::kinds::values::LogSeverity;
use crate::calico::members::Members;
use crate::calico::release::{Feature, Release, since};
use crate::format::kubernetes::Object;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Manifest};
use crate::rule::{Diagnostic, Error, rules};
use crate::value::{AsNumber, Version};

rules! {
    FAULTY_PATCH = refusal(
        "upgrade-faulty-patch",
        "this patch release has a known fault that concerns the cluster",
        "choose a patch release without it; on the Kubernetes datastore, give that release its own CRDs with `Pins`",
        "Calico's release notes of 3.32.3, 3.32.4, 3.33.0 and 3.33.1",
    );
    OLD_KUBERNETES = refusal(
        "upgrade-kubernetes-1-24",
        "Calico 3.28.4 and later do not work on Kubernetes 1.24",
        "upgrade Kubernetes first, or stay on 3.28.3 or earlier",
        "Calico's release notes of 3.28.4",
    );
    POLICY_LIMITS = refusal(
        "upgrade-policy-limits",
        "this Calico release refuses a policy of this size, so the roll-out fails where it has to write the policy",
        "split the policy or its rule, or move its ranges into a network set",
        "Calico's release notes of 3.32.4, 3.33.0 and 3.33.1",
    );
    LOG_LEVEL = refusal(
        "upgrade-controller-log-level",
        "this Calico release refuses the log level `None` in the KubeControllersConfiguration",
        "state another level in that object",
        "Calico's release notes of 3.32.4 and 3.33.1",
    );
    ADMIN_POLICY = refusal(
        "admin-policy-not-enforced",
        "Calico does not enforce this kind of policy in this release, or on this datastore",
        "on the Kubernetes datastore, write it as a ClusterNetworkPolicy from Calico 3.32, and as an AdminNetworkPolicy from \
         3.29 to 3.31; otherwise as a GlobalNetworkPolicy",
        "Calico's release notes of 3.29.0 and 3.32.0",
    );
}

const MISTAKES_MESH_AS: Feature = since(3, 32, 0).until(3, 33, 1).except((3, 32, 3), (3, 33, 0));
const IGNORES_NFTABLES_SETTINGS: Feature = since(3, 32, 0).until(3, 32, 4);
const WIDE_AS_NUMBERS: Feature = since(3, 32, 4);
const REFUSES_SILENT_CONTROLLER: Feature = since(3, 32, 4).except((3, 33, 0), (3, 33, 1));

const NFTABLES: [Parameter; 5] = [
    Parameter::NftablesFilterAllowAction,
    Parameter::NftablesFilterDenyAction,
    Parameter::NftablesMangleAllowAction,
    Parameter::NftablesMarkMask,
    Parameter::NftablesRefreshInterval,
];

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let (cluster, Some(release)) = (context.cluster(), context.get().map(Release::version)) else { return };
    let objects: Vec<_> =
        context.manifests().iter().filter(|it| !it.awaits_nodes()).flat_map(Manifest::objects).collect();
    let faults = [
        (MISTAKES_MESH_AS.is_in(release) && meshes_across_systems(cluster)).then_some(
            "before 3.32.3 and 3.33.1, a node with its own AS gets no session in the mesh with one that has none",
        ),
        (IGNORES_NFTABLES_SETTINGS.is_in(release) && leaves_nftables_to_felix(cluster))
            .then_some("before 3.32.4, Felix ignores its nftables settings unless the cluster has `Nftables`"),
        has_refused_as_number(cluster, &objects)
            .then_some("with CRDs before 3.32.4, Kubernetes 1.36 refuses AS numbers above 2147483647"),
    ];
    let faults = faults.into_iter().flatten();
    let mut findings: Vec<_> = faults.map(|it| Diagnostic::new(&FAULTY_PATCH, format!("{release}; {it}"))).collect();
    if since(3, 28, 4).is_in(release) && context.kubernetes_version().line() <= (1, 24) {
        findings.push(Diagnostic::new(&OLD_KUBERNETES, ""));
    }
    findings.extend(objects.iter().flat_map(|object| of_object(object, release)));
    let is_on_kubernetes = cluster.get().is_some_and(Datastore::is_kubernetes);
    let is_ignored = |it: &&&Object| {
        it.group() == ClusterPolicySpec::GROUP
            && !(is_on_kubernetes && ClusterPolicySpec::is_enforced(it.kind(), release))
    };
    findings.extend(objects.iter().filter(is_ignored).map(|it| Diagnostic::new(&ADMIN_POLICY, it.title())));
    context.accept(Err::<(), _>(Error::of_all(findings)));
}

/// What that release does not take, or does not enforce, of an object.
fn of_object(object: &Object, release: Version) -> Vec<Diagnostic> {
    let exceeded = policy_limits::exceeded(object).into_iter().filter(|(releases, _)| releases.is_in(release));
    let mut findings: Vec<_> = exceeded.map(|(_, detail)| Diagnostic::new(&POLICY_LIMITS, detail)).collect();
    let settings = Resource::<ControllersSpec>::read(object).and_then(Result::ok);
    if REFUSES_SILENT_CONTROLLER.is_in(release)
        && settings.is_some_and(|it| it.spec.log_severity_screen == Some(LogSeverity::None))
    {
        findings.push(Diagnostic::new(&LOG_LEVEL, ""));
    }
    findings
}

pub(crate) fn is_admin_policy(object: &Object) -> bool {
    object.group() == ClusterPolicySpec::GROUP && object.kind().ends_with(ClusterPolicySpec::ADMIN)
}

/// Whether the mesh joins a node of the cluster's AS to one of another.
fn meshes_across_systems(cluster: &ClusterView) -> bool {
    let routing = cluster.get::<Bird>().and(cluster.get::<Routing>()).filter(|it| it.configuration.has_mesh());
    let (Some(routing), Some(members)) = (routing, cluster.get::<Members>()) else { return false };
    let usual = routing.configuration.as_number.unwrap_or(DEFAULT_AS);
    let meshed = members.nodes(cluster).filter(|(at, ..)| cluster.of_host::<ReflectsRoutes>(*at).next().is_none());
    let numbers: Vec<_> = meshed.map(|(_, host, _)| host.as_number()).collect();
    numbers.contains(&None) && numbers.iter().flatten().any(|own| *own != usual)
}

/// Whether Felix has settings for nftables, and may choose that data plane by itself.
fn leaves_nftables_to_felix(cluster: &ClusterView) -> bool {
    let may_choose =
        !Nftables::is_on(cluster) && cluster.get::<KubeProxy>().is_none_or(|proxy| *proxy == KubeProxy::Nftables);
    may_choose && NFTABLES.iter().any(|parameter| parameter.stated(cluster).is_some())
}

fn has_refused_as_number(cluster: &ClusterView, objects: &[&Object]) -> bool {
    let is_checked = cluster.attribute.kubernetes.line() >= (1, 36);
    let of_object = |object: &&Object| -> Option<AsNumber> {
        let of_cluster = Resource::<BgpConfigurationSpec>::read(object).and_then(|it| it.ok()?.spec.as_number);
        of_cluster.or_else(|| Resource::<BgpPeerSpec>::read(object)?.ok()?.spec.as_number)
    };
    is_checked
        && crds_release(cluster).is_some_and(|release| !WIDE_AS_NUMBERS.is_in(release))
        && objects.iter().filter_map(of_object).any(|number| i32::try_from(number.get()).is_err())
}
