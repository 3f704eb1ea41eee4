//! Kubernetes' ClusterNetworkPolicy, and the two admin kinds that came before it. One struct reads all three.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::kubernetes_policy::LabelQuery;
use super::policy::Direction;
use super::policy_rule::{Protocol, list};
use super::values::LinkAddress;
use crate::calico::release::Feature;
use crate::value::Version;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClusterPolicySpec {
    pub tier: Option<ClusterTier>,
    pub priority: Option<u16>,
    pub subject: ClusterPeer,
    pub ingress: Option<Vec<ClusterRuleSpec>>,
    pub egress: Option<Vec<ClusterRuleSpec>>,
}

impl ClusterPolicySpec {
    pub(crate) const GROUP: &str = "policy.networking.k8s.io";
    pub(crate) const NAME: &str = "ClusterNetworkPolicy";
    pub(crate) const ADMIN: &str = "AdminNetworkPolicy";
    pub(crate) const BASELINE: &str = "BaselineAdminNetworkPolicy";
    pub(crate) const KINDS: [&str; 3] = [Self::ADMIN, Self::BASELINE, Self::NAME];

    /// Whether that release reads that one of the three kinds, on the Kubernetes datastore.
    pub(crate) fn is_enforced(kind: &str, release: Version) -> bool {
        match kind {
            Self::ADMIN => Feature::ADMIN_POLICIES.is_in(release),
            Self::BASELINE => Feature::BASELINE_POLICIES.is_in(release),
            _ => Feature::CLUSTER_POLICIES.is_in(release),
        }
    }

    pub(crate) fn rules(&self, direction: Direction) -> &[ClusterRuleSpec] {
        list(direction.choose(&self.ingress, &self.egress))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ClusterTier {
    Admin,
    Baseline,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ClusterAction {
    #[serde(alias = "Allow")]
    Accept,
    Deny,
    Pass,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClusterRuleSpec {
    pub name: Option<String>,
    pub action: ClusterAction,
    pub from: Option<Vec<ClusterPeer>>,
    pub to: Option<Vec<ClusterPeer>>,
    #[serde(alias = "ports")]
    pub protocols: Option<Vec<ClusterPort>>,
}

impl ClusterRuleSpec {
    pub(crate) fn peers(&self) -> impl Iterator<Item = &ClusterPeer> {
        list(&self.from).iter().chain(list(&self.to))
    }
}

/// It has one of its fields. Calico reads neither of the last two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ClusterPeer {
    pub namespaces: Option<LabelQuery>,
    pub pods: Option<NamespacedPods>,
    pub networks: Option<Vec<LinkAddress>>,
    pub nodes: Option<Value>,
    pub domain_names: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NamespacedPods {
    pub namespace_selector: LabelQuery,
    pub pod_selector: LabelQuery,
}

/// The last three are those of the admin kinds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ClusterPort {
    Tcp(Destination),
    Udp(Destination),
    Sctp(Destination),
    DestinationNamedPort(String),
    PortNumber { protocol: Option<Protocol>, port: u16 },
    PortRange { protocol: Option<Protocol>, start: u16, end: u16 },
    NamedPort(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Destination {
    pub destination_port: Option<Numbers>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Numbers {
    Number(u16),
    Range { start: u16, end: u16 },
}
