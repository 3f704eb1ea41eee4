//! The kind IPPool.

use serde::{Deserialize, Serialize};

use super::info::Impact::{ForNewPods, Interrupts, InterruptsIfLess};
use super::info::{BETWEEN_NODES, FieldInfo, KindInfo, Ownership, Rank, Removal, TO_OUTSIDE};
use super::kind::Kind;
use crate::calico::release::Feature;
use crate::value::{Cidr, Selector};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct IpPoolSpec {
    pub cidr: Cidr,
    pub ipip_mode: Option<TunnelMode>,
    pub vxlan_mode: Option<TunnelMode>,
    pub block_size: Option<u8>,
    pub nat_outgoing: Option<bool>,
    pub node_selector: Option<Selector>,
    pub namespace_selector: Option<Selector>,
    pub allowed_uses: Option<Vec<AllowedUse>>,
    pub assignment_mode: Option<AssignmentMode>,
    pub disabled: Option<bool>,
    #[serde(rename = "disableBGPExport")]
    pub disable_bgp_export: Option<bool>,
}

impl Kind for IpPoolSpec {
    const NAME: &str = "IPPool";
    const INFO: KindInfo = KindInfo {
        ownership: Ownership::FieldsUnlessEmpty,
        on_removal: Removal::Drain,
        rank: Rank::Pool,
        on_deletion: &[ForNewPods],
        fields: &[
            FieldInfo::new("/spec/allowedUses", r#"["Tunnel", "Workload"]"#, &[ForNewPods]),
            FieldInfo::new("/spec/assignmentMode", r#""Automatic""#, &[ForNewPods]),
            FieldInfo::new("/spec/blockSize", "null", &[ForNewPods]),
            FieldInfo::new("/spec/cidr", "null", &[ForNewPods]),
            FieldInfo::new("/spec/disableBGPExport", "false", &[Interrupts(BETWEEN_NODES)]),
            FieldInfo::new("/spec/disabled", "false", &[ForNewPods]),
            FieldInfo::new("/spec/ipipMode", r#""Never""#, &[Interrupts(BETWEEN_NODES)]),
            FieldInfo::new("/spec/namespaceSelector", "null", &[ForNewPods]),
            FieldInfo::new("/spec/natOutgoing", "false", &[InterruptsIfLess(TO_OUTSIDE)]),
            FieldInfo::new("/spec/nodeSelector", r#""all()""#, &[ForNewPods]),
            FieldInfo::new("/spec/vxlanMode", r#""Never""#, &[Interrupts(BETWEEN_NODES)]),
        ],
        ..KindInfo::calico(Self::NAME)
    };
    const LATER_FIELDS: &[(&str, Feature)] =
        &[("assignmentMode", Feature::MANUAL_POOLS), ("namespaceSelector", Feature::POOL_NAMESPACE_SELECTORS)];
}

impl IpPoolSpec {
    /// A pool with all of Calico's defaults.
    pub(crate) fn new(cidr: Cidr) -> Self {
        Self {
            cidr,
            ipip_mode: None,
            vxlan_mode: None,
            block_size: None,
            nat_outgoing: None,
            node_selector: None,
            namespace_selector: None,
            allowed_uses: None,
            assignment_mode: None,
            disabled: None,
            disable_bgp_export: None,
        }
    }
}

/// Between which nodes a tunnel is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TunnelMode {
    Never,
    Always,
    CrossSubnet,
}

impl TunnelMode {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Never => "Never",
            Self::Always => "Always",
            Self::CrossSubnet => "CrossSubnet",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum AllowedUse {
    Workload,
    Tunnel,
    LoadBalancer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum AssignmentMode {
    Automatic,
    Manual,
}

impl IpPoolSpec {
    /// The field that stops a pool from handing out addresses.
    pub(crate) const DISABLED: &str = "/spec/disabled";
}
