//! The order in which Calico's manifests are applied.

use super::claims::{RunsElsewhere, UsesOperator};
use crate::format::kubernetes::{Namespace, Object};
use crate::model::Manifest;
use crate::model::plan::ClusterView;
use crate::name;
use crate::value::Name;

/// The namespace of calico-node and Typha, and where they look for Secrets.
pub(crate) const NAMESPACE: Name = name!("kube-system");
/// Where the operator puts them in its place.
pub(crate) const OPERATED_NAMESPACE: Name = name!("calico-system");
/// Where the operator itself runs, and looks for pull secrets and the API server's address.
pub(crate) const OPERATOR_NAMESPACE: Name = name!("tigera-operator");

/// The namespace of calico-node's pods.
pub(crate) fn node_namespace(cluster: &ClusterView) -> Name {
    match cluster.get() {
        Some(RunsElsewhere(namespace)) => namespace.clone(),
        None if cluster.get::<UsesOperator>().is_some() => OPERATED_NAMESPACE,
        None => NAMESPACE,
    }
}

/// A namespace whose pods may use the host, with the labels that the operator gives its own.
pub(crate) fn privileged_namespace(name: &Name) -> Object {
    let namespace = Namespace::new(name.clone()).labelled("name", name.as_str());
    namespace.labelled("pod-security.kubernetes.io/enforce", "privileged").unchecked()
}

/// The place of one of our manifests in the order. Rights come first, and pools before the
/// calico-node pods that would otherwise find none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Namespace,
    NodeAccess,
    PluginAccess,
    ControllerAccess,
    Credentials,
    OperatorSettings,
    OutsideNodes,
    Ipam,
    Pools,
    Felix,
    Bgp,
    PolicySets,
    AllowingPolicy,
    KubernetesPolicy,
    HostEndpoints,
    DenyingPolicy,
    ControllerSettings,
    Typha,
    Node,
    Installation,
    LaterPools,
    Controller,
    Metrics,
    NodeResources,
    NodeLabels,
}

impl Slot {
    pub(crate) fn manifest(self, objects: impl IntoIterator<Item = Object>) -> Manifest {
        let (number, name) = match self {
            Self::Namespace => (5, name!("calico-namespace")),
            Self::NodeAccess => (10, name!("calico-node-rbac")),
            Self::PluginAccess => (11, name!("calico-cni-rbac")),
            Self::ControllerAccess => (12, name!("calico-controller-rbac")),
            Self::Credentials => (13, name!("calico-credentials")),
            Self::OperatorSettings => (14, name!("calico-operator-settings")),
            Self::OutsideNodes => (15, name!("calico-outside-nodes")),
            Self::Ipam => (19, name!("calico-ipam")),
            Self::Pools => (Manifest::FIRST_TO_SELECT, name!("calico-pools")),
            Self::Felix => (21, name!("calico-felix")),
            Self::Bgp => (22, name!("calico-bgp")),
            Self::PolicySets => (22, name!("calico-policy-1-sets")),
            Self::AllowingPolicy => (22, name!("calico-policy-2-allowing")),
            Self::KubernetesPolicy => (22, name!("calico-policy-3-kubernetes")),
            Self::HostEndpoints => (22, name!("calico-policy-4-endpoints")),
            Self::DenyingPolicy => (22, name!("calico-policy-5-denying")),
            Self::ControllerSettings => (23, name!("calico-controller-settings")),
            Self::Typha => (Manifest::FIRST_TO_RUN, name!("calico-typha")),
            Self::Node => (31, name!("calico-node")),
            Self::Installation => (31, name!("calico-installation")),
            Self::LaterPools => (32, name!("calico-later-pools")),
            Self::Controller => (32, name!("calico-controller")),
            Self::Metrics => (33, name!("calico-metrics")),
            Self::NodeResources => (Manifest::FIRST_AFTER_NODES, name!("calico-nodes")),
            Self::NodeLabels => (41, name!("calico-node-labels")),
        };
        Manifest::new(name, objects).numbered(number)
    }
}
