//! What differs between Calico's release lines. Felix's table holds that for its own parameters.

use super::grants::{self, Grants};
use crate::format::cni::CniVersion;
use crate::value::Version;

/// Something that a line has from some release on, or had until some release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    /// The CNI key `nodename`, in place of `hostname`.
    CniNodeName,
    /// The CNI plugin speaks 0.3.0, so that others can follow it.
    CniChains,
    /// The CNI image holds `portmap`.
    PortmapInImage,
    /// `CALICO_IPV4POOL_NAT_OUTGOING` and its IPv6 twin.
    PoolNatVariable,
    /// The detection method `skip-interface`.
    SkipInterface,
    /// The controller is the Go program, which finds the API server through its service account.
    GoController,
    /// `projectcalico.org/v3`, etcd v3 and the file `/var/lib/calico/nodename`.
    V3Api,
    /// CNI downloads carry the architecture in their names, and the controller has `check-status`.
    MultiArchitecture,
    /// `IP=none` and `CALICO_ROUTER_ID`.
    WithoutIpv4,
    /// Block sizes, selectors on BGP peers and in-cluster route reflectors.
    BgpSelectors,
    /// `CALICO_LIBNETWORK_ENABLED`.
    Libnetwork,
    /// The plugin that this variable starts, which a few images lack.
    LibnetworkInImage,
    /// All that came between 3.3 and 3.30.
    Current,
    /// Felix can program the routes of IPIP pools.
    FelixRoutesIpip,
    /// Felix can program the routes of unencapsulated pools too, and BIRD can be told not to.
    FelixRoutesAll,
}

impl Feature {
    pub(super) fn is_in(self, release: Version) -> bool {
        let line = release.line();
        match self {
            Self::CniNodeName => release >= Version::new(2, 1, 1),
            Self::CniChains => release >= Version::new(2, 1, 4),
            Self::PortmapInImage => line >= (2, 3),
            Self::PoolNatVariable | Self::SkipInterface => line >= (2, 4),
            Self::GoController => line >= (2, 6),
            Self::V3Api => line >= (3, 0),
            Self::MultiArchitecture | Self::WithoutIpv4 => line >= (3, 2),
            Self::BgpSelectors => line >= (3, 3),
            Self::Libnetwork => line < (3, 9),
            Self::LibnetworkInImage => !(Version::new(3, 1, 1)..=Version::new(3, 1, 4)).contains(&release),
            Self::Current => line >= (3, 30),
            Self::FelixRoutesIpip => line >= (3, 31),
            Self::FelixRoutesAll => line >= (3, 32),
        }
    }
}

/// The defaults of upstream's own manifests for some lines.
#[derive(Debug)]
pub(crate) struct Line {
    pub(super) since: (u16, u16),
    pub registry: &'static str,
    /// The minor versions of Kubernetes 1 that upstream tests it with.
    pub tested: Option<(u16, u16)>,
    pub cni_version: CniVersion,
    pub newest_cni_version: CniVersion,
    /// `ENABLED_CONTROLLERS` on etcd.
    pub controllers: Option<&'static str>,
    /// The init container that mounts the eBPF file systems.
    pub bootstrap: &'static str,
    pub grants: &'static Grants,
}

const V2_1: Line = Line {
    since: (2, 1),
    registry: "quay.io",
    tested: None,
    cni_version: CniVersion::V0_1_0,
    newest_cni_version: CniVersion::V0_3_1,
    controllers: None,
    bootstrap: "",
    grants: &grants::V2,
};

const V3_1: Line = Line {
    since: (3, 1),
    cni_version: CniVersion::V0_3_0,
    controllers: Some("policy,profile,workloadendpoint,node"),
    grants: &grants::V3_1,
    ..V2_1
};

const V3_2: Line = Line {
    since: (3, 2),
    controllers: Some("policy,namespace,serviceaccount,workloadendpoint,node"),
    grants: &grants::V3_2,
    ..V3_1
};

const V3_3: Line = Line { since: (3, 3), registry: "docker.io", tested: Some((10, 12)), ..V3_2 };

const V3_30: Line = Line {
    since: (3, 30),
    registry: "docker.io",
    tested: Some((31, 35)),
    cni_version: CniVersion::V0_3_1,
    newest_cni_version: CniVersion::V1_0_0,
    controllers: Some("policy,namespace,serviceaccount,workloadendpoint,node,loadbalancer"),
    bootstrap: "mount-bpffs",
    grants: &grants::V3_30,
};

const V3_31: Line = Line {
    since: (3, 31),
    registry: "quay.io",
    tested: Some((32, 35)),
    bootstrap: "ebpf-bootstrap",
    grants: &grants::V3_31,
    ..V3_30
};

const V3_32: Line = Line { since: (3, 32), tested: Some((34, 36)), grants: &grants::V3_32, ..V3_31 };

pub(super) const NEWEST: (u16, u16) = V3_32.since;

pub(super) fn of(line: (u16, u16)) -> &'static Line {
    [&V3_32, &V3_31, &V3_30, &V3_3, &V3_2, &V3_1].into_iter().find(|known| known.since <= line).unwrap_or(&V2_1)
}
