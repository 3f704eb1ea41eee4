//! What Calico's pods have in common.

use crate::calico::common::Registry;
use crate::calico::dataplane::{ApiServer, Ebpf};
use crate::calico::members::Members;
use crate::calico::release::{Feature, Release};
use crate::format::container::Container;
use crate::format::kubernetes::{PodContainer, PodSettings, UpdateStrategy, api};
use crate::model::ClusterContext;
use crate::model::plan::ClusterView;
use crate::rule::rules;
use crate::value::{Name, TaintEffect};
use crate::{name, var};

rules! {
    ALL_AT_ONCE = refusal(
        "update-all-at-once",
        "this update strategy lets Kubernetes stop every pod of the workload at once, so one broken setting or image \
         reaches all nodes",
        "leave out `PodSettings::with_update_strategy`, or give it a rolling update of fewer pods",
        "Kubernetes waits for new pods to be ready only once `maxUnavailable` is used up",
    );
}

/// Warns if the stated strategy may stop all of Typha's replicas. Kubernetes rounds a Deployment's share down.
pub(crate) fn check_typha_strategy(context: &mut ClusterContext<'_>, own: &PodSettings, replicas: usize) {
    check_strategy(context, own, "Typha", replicas, |share| replicas * share / 100);
}

/// Warns if the stated strategy may stop calico-node on all nodes. Kubernetes rounds a DaemonSet's share up.
pub(crate) fn check_node_strategy(context: &mut ClusterContext<'_>, own: &PodSettings) {
    let Some(members) = context.get::<Members>().filter(|_| own.update_strategy.is_some()) else { return };
    let pods = members.nodes(context.cluster()).filter(|(.., membership)| !membership.has_unit).count();
    check_strategy(context, own, "calico-node", pods, |share| (pods * share).div_ceil(100));
}

fn check_strategy(
    context: &mut ClusterContext<'_>,
    own: &PodSettings,
    program: &str,
    pods: usize,
    of_share: impl Fn(usize) -> usize,
) {
    let Some(strategy) = own.update_strategy else { return };
    let unavailable = match strategy {
        UpdateStrategy::Rolling(count) => count.into(),
        UpdateStrategy::RollingPercent(share) => of_share(share.into()),
        UpdateStrategy::Recreate => pods,
        UpdateStrategy::OnDelete => 0,
    };
    if pods > 1 && unavailable >= pods {
        context.report(&ALL_AT_ONCE, format_args!("`UpdateStrategy::{strategy:?}` for the {pods} pods of {program}"));
    }
}

/// A workload's own settings, with the registry's pull secret.
pub(crate) fn settings(cluster: &ClusterView, own: &PodSettings) -> PodSettings {
    match cluster.get::<Registry>().and_then(|registry| registry.pull_secret.as_ref()) {
        Some(secret) if !own.pull_secrets.contains(secret) => own.clone().with_pull_secret(secret.clone()),
        _ => own.clone(),
    }
}

/// The API server's real address, if pods are given it.
pub(crate) fn api_server(cluster: &ClusterView) -> Option<&ApiServer> {
    cluster.get::<Ebpf>().and(cluster.get())
}

/// Lets a container reach the API server where kube-proxy does not.
pub(crate) fn with_api_server(cluster: &ClusterView, container: Container) -> Container {
    let Some(server) = api_server(cluster) else { return container };
    container
        .with_env(var!("KUBERNETES_SERVICE_HOST"), server.host())
        .with_env(var!("KUBERNETES_SERVICE_PORT"), server.port().to_string())
}

/// As [`with_api_server`], and reads the ConfigMap in which Calico's manual has operators state the same.
pub(crate) fn api_client(cluster: &ClusterView, container: Container) -> PodContainer {
    PodContainer::from(with_api_server(cluster, container))
        .with_optional_variables(&name!("kubernetes-services-endpoint"))
}

/// The pod fields of a program that nodes wait for, and that must therefore run on nodes that are not ready.
pub(crate) fn before_the_network(release: &Release, priority: Name, grace_seconds: Option<u16>) -> api::PodSpec {
    let mut pod = api::PodSpec {
        node_selector: api::map([("kubernetes.io/os", "linux")]),
        tolerations: vec![
            api::Toleration::of_any_value("CriticalAddonsOnly", None),
            api::Toleration::of_any_value("", Some(TaintEffect::NoSchedule)),
            api::Toleration::of_any_value("", Some(TaintEffect::NoExecute)),
        ],
        priority_class_name: Some(priority),
        termination_grace_period_seconds: grace_seconds,
        ..Default::default()
    };
    if release.has(Feature::RESTRICTED_PODS) {
        pod.security_context.seccomp_profile = api::SeccompProfile::RUNTIME_DEFAULT;
    }
    pod
}
