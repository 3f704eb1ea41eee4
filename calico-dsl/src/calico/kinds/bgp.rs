//! The kinds BGPConfiguration and BGPPeer.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::{Deserialize, Serialize};

use super::info::Impact::{AtOnce, FiltersRoutes, Interrupts, InterruptsIfLess, OfSession, PicksSessions};
use super::info::{BETWEEN_NODES, FieldInfo, KindInfo, Rank, TO_SERVICES, Timing};
use super::kind::Kind;
use super::values::{LogSeverity, Period, Switch};
use crate::calico::release::{Feature, since};
use crate::value::{AsNumber, Cidr, Community, InterfacePattern, Name, Selector};

/// The AS number of a cluster that states none.
pub(crate) const DEFAULT_AS: AsNumber = AsNumber::new(64512);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BgpConfigurationSpec {
    pub as_number: Option<AsNumber>,
    pub node_to_node_mesh_enabled: Option<bool>,
    pub node_mesh_password: Option<Password>,
    pub node_mesh_max_restart_time: Option<Period>,
    pub listen_port: Option<u16>,
    pub bind_mode: Option<BindMode>,
    pub log_severity_screen: Option<LogSeverity>,
    pub ignored_interfaces: Option<Vec<InterfacePattern>>,
    #[serde(rename = "serviceClusterIPs")]
    pub service_cluster_ips: Option<Vec<ServiceRange>>,
    #[serde(rename = "serviceExternalIPs")]
    pub service_external_ips: Option<Vec<ServiceRange>>,
    #[serde(rename = "serviceLoadBalancerIPs")]
    pub service_load_balancer_ips: Option<Vec<ServiceRange>>,
    pub service_load_balancer_aggregation: Option<Switch>,
    pub communities: Option<Vec<NamedCommunity>>,
    pub prefix_advertisements: Option<Vec<PrefixAdvertisement>>,
    #[serde(rename = "localWorkloadPeeringIPV4")]
    pub local_workload_peering_ipv4: Option<Ipv4Addr>,
    #[serde(rename = "localWorkloadPeeringIPV6")]
    pub local_workload_peering_ipv6: Option<Ipv6Addr>,
    pub program_cluster_routes: Option<ClusterRoutes>,
    pub ipv4_normal_route_priority: Option<u32>,
    pub ipv6_normal_route_priority: Option<u32>,
}

impl BgpConfigurationSpec {
    pub(crate) fn has_mesh(&self) -> bool {
        self.node_to_node_mesh_enabled != Some(false)
    }

    /// All ranges of services' addresses that are advertised.
    pub(crate) fn service_ranges(&self) -> impl Iterator<Item = Cidr> {
        let lists = [&self.service_cluster_ips, &self.service_external_ips, &self.service_load_balancer_ips];
        lists.into_iter().flatten().flatten().filter_map(|range| range.cidr)
    }

    pub(crate) fn advertisements(&self) -> &[PrefixAdvertisement] {
        self.prefix_advertisements.as_deref().unwrap_or_default()
    }
}

impl Kind for BgpConfigurationSpec {
    const NAME: &str = "BGPConfiguration";
    const INFO: KindInfo = KindInfo {
        rank: Rank::Last,
        fields: &[
            FieldInfo::new("/spec/asNumber", "64512", &[OfSession]),
            FieldInfo::new("/spec/bindMode", r#""None""#, &[OfSession]),
            FieldInfo::new("/spec/communities", "[]", &[AtOnce]),
            FieldInfo::new("/spec/ignoredInterfaces", "[]", &[AtOnce]),
            FieldInfo::new("/spec/ipv4NormalRoutePriority", "1024", &[AtOnce]),
            FieldInfo::new("/spec/ipv6NormalRoutePriority", "1024", &[AtOnce]),
            FieldInfo::new("/spec/listenPort", "179", &[OfSession]),
            FieldInfo::new("/spec/localWorkloadPeeringIPV4", "null", &[PicksSessions]),
            FieldInfo::new("/spec/localWorkloadPeeringIPV6", "null", &[PicksSessions]),
            FieldInfo::new("/spec/logSeverityScreen", r#""Info""#, &[]),
            FieldInfo::new("/spec/nodeMeshMaxRestartTime", "null", &[OfSession]),
            FieldInfo::new("/spec/nodeMeshPassword", "null", &[OfSession]).timed(Timing::Password),
            FieldInfo::new("/spec/nodeToNodeMeshEnabled", "true", &[PicksSessions]).timed(Timing::SetLast),
            FieldInfo::new("/spec/prefixAdvertisements", "[]", &[AtOnce]),
            FieldInfo::new("/spec/programClusterRoutes", "null", &[Interrupts(BETWEEN_NODES)]),
            FieldInfo::new("/spec/serviceClusterIPs", "[]", &[InterruptsIfLess(TO_SERVICES)]),
            FieldInfo::new("/spec/serviceExternalIPs", "[]", &[InterruptsIfLess(TO_SERVICES)]),
            FieldInfo::new("/spec/serviceLoadBalancerAggregation", r#""Enabled""#, &[AtOnce]),
            FieldInfo::new("/spec/serviceLoadBalancerIPs", "[]", &[InterruptsIfLess(TO_SERVICES)]),
        ],
        ..KindInfo::settings(Self::NAME)
    };
    const LATER_FIELDS: &[(&str, Feature)] = &[
        ("logSeverityScreen", Feature::V3_API),
        ("serviceClusterIPs", Feature::SERVICE_ADVERTISEMENT),
        ("serviceExternalIPs", Feature::SERVICE_ADVERTISEMENT),
        ("listenPort", since(3, 16, 0)),
        ("communities", since(3, 16, 0)),
        ("prefixAdvertisements", since(3, 16, 0)),
        ("serviceLoadBalancerIPs", Feature::LOAD_BALANCER_ADVERTISEMENT),
        ("bindMode", since(3, 23, 0)),
        ("nodeMeshMaxRestartTime", since(3, 23, 0)),
        ("nodeMeshPassword", Feature::MESH_PASSWORD),
        ("ignoredInterfaces", since(3, 25, 0)),
        ("localWorkloadPeeringIPV4", since(3, 30, 0)),
        ("localWorkloadPeeringIPV6", since(3, 30, 0)),
        ("serviceLoadBalancerAggregation", since(3, 31, 0)),
        ("programClusterRoutes", Feature::FELIX_ROUTES_ALL),
        ("ipv4NormalRoutePriority", since(3, 32, 0)),
        ("ipv6NormalRoutePriority", since(3, 32, 0)),
    ];
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BgpPeerSpec {
    pub node: Option<Name>,
    pub node_selector: Option<Selector>,
    #[serde(rename = "peerIP")]
    pub peer_ip: Option<PeerAddress>,
    pub peer_selector: Option<Selector>,
    pub local_workload_selector: Option<Selector>,
    pub as_number: Option<AsNumber>,
    #[serde(rename = "localASNumber")]
    pub local_as_number: Option<AsNumber>,
    #[serde(rename = "numAllowedLocalASNumbers")]
    pub num_allowed_local_as_numbers: Option<u32>,
    pub password: Option<Password>,
    pub keep_original_next_hop: Option<bool>,
    pub next_hop_mode: Option<NextHopMode>,
    pub reverse_peering: Option<ReversePeering>,
    pub source_address: Option<SourceAddress>,
    pub reachable_by: Option<IpAddr>,
    pub ttl_security: Option<u8>,
    pub filters: Option<Vec<Name>>,
    pub keepalive_time: Option<Period>,
    pub max_restart_time: Option<Period>,
}

/// To Calico an empty selector on a peer is no selector.
fn unless_blank(selector: &Option<Selector>) -> Option<&Selector> {
    selector.as_ref().filter(|selector| !selector.as_str().is_empty())
}

impl BgpPeerSpec {
    pub(crate) fn address(&self) -> Option<IpAddr> {
        self.peer_ip.map(|peer| match peer {
            PeerAddress::Plain(address) => address,
            PeerAddress::WithPort(socket) => socket.ip(),
        })
    }

    pub(crate) fn port(&self) -> Option<u16> {
        if let Some(PeerAddress::WithPort(socket)) = self.peer_ip { Some(socket.port()) } else { None }
    }

    /// The selector of the nodes that have the sessions.
    pub(crate) fn local_nodes(&self) -> Option<&Selector> {
        unless_blank(&self.node_selector)
    }

    /// The selector of the nodes at the sessions' far end.
    pub(crate) fn remote_nodes(&self) -> Option<&Selector> {
        unless_blank(&self.peer_selector)
    }

    pub(crate) fn workloads(&self) -> Option<&Selector> {
        unless_blank(&self.local_workload_selector)
    }

    pub(crate) fn node_selectors(&self) -> impl Iterator<Item = &Selector> {
        self.local_nodes().into_iter().chain(self.remote_nodes())
    }

    /// Whether nodes at the far end get their half of the session from this peer.
    pub(crate) fn has_reverse(&self) -> bool {
        self.reverse_peering != Some(ReversePeering::Manual)
    }

    pub(crate) fn filter_names(&self) -> &[Name] {
        self.filters.as_deref().unwrap_or_default()
    }
}

impl Kind for BgpPeerSpec {
    const NAME: &str = "BGPPeer";
    const INFO: KindInfo = KindInfo {
        rank: Rank::Peer,
        on_creation: &[PicksSessions],
        on_deletion: &[PicksSessions],
        fields: &[
            FieldInfo::new("/spec/asNumber", "0", &[OfSession]),
            FieldInfo::new("/spec/filters", "[]", &[FiltersRoutes]),
            FieldInfo::new("/spec/keepOriginalNextHop", "false", &[OfSession]),
            FieldInfo::new("/spec/keepaliveTime", "null", &[OfSession]),
            FieldInfo::new("/spec/localASNumber", "null", &[OfSession]),
            FieldInfo::new("/spec/localWorkloadSelector", "null", &[PicksSessions]),
            FieldInfo::new("/spec/maxRestartTime", "null", &[OfSession]),
            FieldInfo::new("/spec/nextHopMode", r#""Auto""#, &[OfSession]),
            FieldInfo::new("/spec/node", "null", &[PicksSessions]),
            FieldInfo::new("/spec/nodeSelector", "null", &[PicksSessions]),
            FieldInfo::new("/spec/numAllowedLocalASNumbers", "0", &[OfSession]),
            FieldInfo::new("/spec/password", "null", &[OfSession]).timed(Timing::Password),
            FieldInfo::new("/spec/peerIP", "null", &[OfSession]),
            FieldInfo::new("/spec/peerSelector", "null", &[PicksSessions]),
            // It only makes a static route in `bird_aggr.cfg.template`, and is no option of the session.
            FieldInfo::new("/spec/reachableBy", "null", &[AtOnce]),
            FieldInfo::new("/spec/reversePeering", r#""Auto""#, &[PicksSessions]),
            FieldInfo::new("/spec/sourceAddress", r#""UseNodeIP""#, &[OfSession]),
            FieldInfo::new("/spec/ttlSecurity", "null", &[OfSession]),
        ],
        ..KindInfo::calico(Self::NAME)
    };
    const LATER_FIELDS: &[(&str, Feature)] = &[
        ("nodeSelector", Feature::PEER_SELECTORS),
        ("peerSelector", Feature::PEER_SELECTORS),
        ("keepOriginalNextHop", Feature::KEEP_NEXT_HOP),
        ("password", Feature::PEER_PASSWORDS),
        ("sourceAddress", since(3, 18, 0)),
        ("maxRestartTime", since(3, 20, 0)),
        ("numAllowedLocalASNumbers", since(3, 23, 0)),
        ("reachableBy", since(3, 25, 0)),
        ("ttlSecurity", since(3, 25, 0)),
        ("filters", Feature::BGP_FILTERS),
        ("localWorkloadSelector", since(3, 30, 0)),
        ("nextHopMode", since(3, 30, 2)),
        ("reversePeering", since(3, 30, 3)),
        ("localASNumber", since(3, 31, 0)),
        ("keepaliveTime", since(3, 32, 0)),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a peer's address is an IP address, with or without a port")]
pub(crate) enum PeerAddress {
    Plain(IpAddr),
    WithPort(SocketAddr),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Password {
    pub secret_key_ref: Option<SecretKey>,
}

impl Password {
    pub(crate) fn new(secret: Name, key: String) -> Self {
        Self { secret_key_ref: Some(SecretKey { name: Some(secret), key, optional: None }) }
    }

    pub(crate) fn secret(&self) -> Option<&Name> {
        self.secret_key_ref.as_ref()?.name.as_ref()
    }
}

/// A key of a Secret in calico-node's namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SecretKey {
    pub name: Option<Name>,
    pub key: String,
    pub optional: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ServiceRange {
    pub cidr: Option<Cidr>,
}

/// A name for a BGP community such as `64512:100`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NamedCommunity {
    pub name: Option<Name>,
    pub value: Option<Community>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PrefixAdvertisement {
    pub cidr: Option<Cidr>,
    pub communities: Option<Vec<CommunityOrName>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a community is a value such as `65001:100`, or the name of one")]
pub(crate) enum CommunityOrName {
    Value(Community),
    Name(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BindMode {
    None,
    #[serde(rename = "NodeIP")]
    NodeIp,
}

/// The pools whose routes BIRD programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ClusterRoutes {
    Enabled,
    Disabled,
    #[serde(rename = "EnabledIPIPOnly")]
    EnabledIpipOnly,
    EnabledNoEncapOnly,
}

/// The next hop of the routes that a node sends to a peer.
///
/// ```
/// use calico_dsl::calico::NextHopMode;
/// use calico_dsl::prelude::*;
///
/// let peer = BgpPeer::router(name!("router"), ip!("10.0.0.1"), 64512).with_next_hop(NextHopMode::Own);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NextHopMode {
    /// As BGP has it by default: the node itself towards another AS, and unchanged within its own.
    Auto,
    /// Always the node itself.
    #[serde(rename = "Self")]
    Own,
    /// Always the next hop that the route came with.
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ReversePeering {
    Auto,
    Manual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SourceAddress {
    #[serde(rename = "UseNodeIP")]
    UseNodeIp,
    None,
}
