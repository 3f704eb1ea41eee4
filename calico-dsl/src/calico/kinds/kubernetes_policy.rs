//! Kubernetes' NetworkPolicy, and Calico's staged twin of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::info::KindInfo;
use super::kind::Kind;
use super::policy::{Direction, StagedAction};
use super::policy_rule::{PortSpec, Protocol};
use super::values::LinkAddress;
use crate::calico::release::Feature;

/// The staged kind. Kubernetes' own has the same fields but for `stagedAction`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct KubernetesPolicySpec {
    pub staged_action: Option<StagedAction>,
    pub pod_selector: Option<LabelQuery>,
    pub policy_types: Option<Vec<Direction>>,
    pub ingress: Option<Vec<IngressSpec>>,
    pub egress: Option<Vec<EgressSpec>>,
}

impl Kind for KubernetesPolicySpec {
    const NAME: &str = "StagedKubernetesNetworkPolicy";
    const INFO: KindInfo = KindInfo { is_namespaced: true, ..KindInfo::calico(Self::NAME) };
    const RELEASES: Feature = Feature::STAGED_POLICIES;
}

impl KubernetesPolicySpec {
    pub(crate) const GROUP: &str = "networking.k8s.io";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IngressSpec {
    pub from: Option<Vec<PeerSpec>>,
    pub ports: Option<Vec<PortEntry>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EgressSpec {
    pub to: Option<Vec<PeerSpec>>,
    pub ports: Option<Vec<PortEntry>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PeerSpec {
    pub pod_selector: Option<LabelQuery>,
    pub namespace_selector: Option<LabelQuery>,
    pub ip_block: Option<IpBlock>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IpBlock {
    pub cidr: LinkAddress,
    pub except: Option<Vec<LinkAddress>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PortEntry {
    pub protocol: Option<Protocol>,
    pub port: Option<PortSpec>,
    pub end_port: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct LabelQuery {
    pub match_labels: Option<BTreeMap<String, String>>,
    pub match_expressions: Option<Vec<Requirement>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Requirement {
    pub key: String,
    pub operator: Operator,
    pub values: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}
