//! The kinds that steer Calico's IPAM.

use serde::{Deserialize, Serialize};

use super::info::Impact::AtOnce;
use super::info::{FieldInfo, KindInfo, Rank};
use super::kind::Kind;
use super::values::{LinkAddress, Switch};
use crate::calico::release::Feature;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IpReservationSpec {
    /// Calico takes bare addresses too, and ranges with host bits.
    #[serde(rename = "reservedCIDRs")]
    pub reserved: Option<Vec<LinkAddress>>,
}

impl Kind for IpReservationSpec {
    const NAME: &str = "IPReservation";
    const INFO: KindInfo = KindInfo {
        rank: Rank::Named,
        on_creation: &[],
        fields: &[
            // A reservation takes no address from a pod that has it.
            FieldInfo::new("/spec/reservedCIDRs", "[]", &[]),
        ],
        ..KindInfo::calico(Self::NAME)
    };
    const RELEASES: Feature = Feature::RESERVATIONS;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct IpamSpec {
    pub strict_affinity: Option<bool>,
    /// Zero stands for Calico's own limit.
    pub max_blocks_per_host: Option<u32>,
    pub auto_allocate_blocks: Option<bool>,
    #[serde(rename = "kubeVirtVMAddressPersistence")]
    pub machine_address_persistence: Option<Switch>,
}

impl Kind for IpamSpec {
    const NAME: &str = "IPAMConfiguration";
    const INFO: KindInfo = KindInfo {
        fields: &[
            FieldInfo::new("/spec/autoAllocateBlocks", "true", &[AtOnce]),
            FieldInfo::new("/spec/kubeVirtVMAddressPersistence", r#""Enabled""#, &[AtOnce]),
            FieldInfo::new("/spec/maxBlocksPerHost", "0", &[AtOnce]),
            FieldInfo::new("/spec/strictAffinity", "false", &[AtOnce]),
        ],
        ..KindInfo::calico(Self::NAME)
    };
    const RELEASES: Feature = Feature::IPAM_SETTINGS;
    const LATER_FIELDS: &[(&str, Feature)] = &[("kubeVirtVMAddressPersistence", Feature::KUBEVIRT)];
}
