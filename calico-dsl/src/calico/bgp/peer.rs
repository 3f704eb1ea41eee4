//! BGP sessions beyond the mesh.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::filter::BgpFilter;
use super::rules::{BAD_SETTING, TOO_OLD, WITH_BIRD};
use crate::calico::common::capability::{HAS_BACKEND, HAS_DATASTORE};
use crate::calico::kinds::bgp::{BgpPeerSpec, NextHopMode, Password, PeerAddress, ReversePeering, SourceAddress};
use crate::calico::kinds::values::Period;
use crate::calico::kinds::{Resource, unless_empty};
use crate::calico::release::Feature;
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::Facts;
use crate::selector;
use crate::value::{AsNumber, Name, Selector};

/// A cluster component that adds BGP sessions from nodes to a router, to other nodes, or to the nodes' own pods: Calico's
/// BGPPeer. By default every node has the sessions.
///
/// ```
/// use std::time::Duration;
///
/// use calico_dsl::prelude::*;
///
/// let spine = BgpPeer::router(name!("spine"), ip!("10.9.0.1"), 65000)
///     .with_node_selector(selector!("rack == 'a'"))
///     .with_gateway(ip!("10.0.1.1"))
///     .with_ttl_security(2)
///     .with_max_restart_time(Duration::from_secs(300));
/// ```
///
/// The last column gives the first Calico release with the field, and is empty where 3.24 has it.
///
/// | BGPPeer | `BgpPeer` | From |
/// |---|---|---|
/// | `peerIP`, `asNumber` | `router`, `with_port` | |
/// | `peerSelector` | `nodes` | |
/// | `localWorkloadSelector` | `workloads` | 3.30 |
/// | `node`, `nodeSelector` | `only_on_host`, `with_node_selector` | |
/// | `password` | `with_password` | |
/// | `filters` | `with_filter` | 3.26 |
/// | `keepOriginalNextHop` | `keeping_next_hop` | |
/// | `nextHopMode` | `with_next_hop` | 3.30.2 |
/// | `localASNumber` | `with_local_as_number` | 3.31 |
/// | `numAllowedLocalASNumbers` | `with_own_as_allowed` | |
/// | `sourceAddress` | `with_node_address_as_source` | |
/// | `reachableBy`, `ttlSecurity` | `with_gateway`, `with_ttl_security` | 3.25 |
/// | `reversePeering` | `with_reverse_peering` | 3.30.3 |
/// | `maxRestartTime` | `with_max_restart_time` | |
/// | `keepaliveTime` | `with_keepalive_time` | 3.32 |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BgpPeer {
    name: Name,
    /// All but the port and the filters.
    pub(super) spec: Box<BgpPeerSpec>,
    port: Option<u16>,
    filters: Vec<BgpFilter>,
}

/// To Calico an empty selector on a peer means "unset", not "all".
fn stated(selector: Selector) -> Option<Selector> {
    Some(if selector.as_str().trim().is_empty() { selector!("all()") } else { selector })
}

impl BgpPeer {
    fn new(name: Name, spec: BgpPeerSpec) -> Self {
        Self { name, spec: Box::new(spec), port: None, filters: Vec::new() }
    }

    /// Sessions to the router at this address, in this AS.
    pub fn router(name: Name, address: IpAddr, as_number: impl Into<AsNumber>) -> Self {
        let (peer_ip, as_number) = (Some(PeerAddress::Plain(address)), Some(as_number.into()));
        Self::new(name, BgpPeerSpec { peer_ip, as_number, ..BgpPeerSpec::default() })
    }

    /// Sessions to the selected nodes, such as [`RouteReflector::ALL`](super::RouteReflector::ALL).
    pub fn nodes(name: Name, peers: Selector) -> Self {
        Self::new(name, BgpPeerSpec { peer_selector: stated(peers), ..BgpPeerSpec::default() })
    }

    /// Sessions from each node to the selected pods on it, which speak BGP in this AS and connect to
    /// [`Bird::with_workload_peering_address`](super::Bird::with_workload_peering_address). This needs Calico 3.30 or
    /// later.
    pub fn workloads(name: Name, pods: Selector, as_number: impl Into<AsNumber>) -> Self {
        let (local_workload_selector, as_number) = (stated(pods), Some(as_number.into()));
        Self::new(name, BgpPeerSpec { local_workload_selector, as_number, ..BgpPeerSpec::default() })
    }

    /// Only the host with this name has the session.
    #[must_use]
    pub fn only_on_host(mut self, host: Name) -> Self {
        (self.spec.node, self.spec.node_selector) = (Some(host), None);
        self
    }

    /// Only the selected nodes have the session.
    #[must_use]
    pub fn with_node_selector(mut self, nodes: Selector) -> Self {
        (self.spec.node, self.spec.node_selector) = (None, stated(nodes));
        self
    }

    /// The router's port; 179 by default.
    #[must_use]
    pub fn with_port(self, port: u16) -> Self {
        Self { port: Some(port), ..self }
    }

    /// Protects the sessions with a key of a Secret in `kube-system`, which calico-node is allowed to read.
    #[must_use]
    pub fn with_password(mut self, secret: Name, key: impl Into<String>) -> Self {
        self.spec.password = Some(Password::new(secret, key.into()));
        self
    }

    /// Appends a filter for the sessions' routes. Between nodes it holds at both ends.
    #[must_use]
    pub fn with_filter(mut self, filter: BgpFilter) -> Self {
        self.filters.push(filter);
        self
    }

    /// Passes routes on to a peer in another AS with their original next hop.
    #[must_use]
    pub fn keeping_next_hop(mut self) -> Self {
        (self.spec.keep_original_next_hop, self.spec.next_hop_mode) = (Some(true), None);
        self
    }

    /// The next hop of the routes that a node sends, in place of [`keeping_next_hop`](Self::keeping_next_hop). This
    /// needs Calico 3.30.2 or later.
    #[must_use]
    pub fn with_next_hop(mut self, mode: NextHopMode) -> Self {
        (self.spec.keep_original_next_hop, self.spec.next_hop_mode) = (None, Some(mode));
        self
    }

    /// The AS that the nodes have towards this router or these pods, in place of their own. This needs Calico 3.31 or
    /// later.
    #[must_use]
    pub fn with_local_as_number(mut self, as_number: impl Into<AsNumber>) -> Self {
        self.spec.local_as_number = Some(as_number.into());
        self
    }

    /// How often a node's own AS may stand in the path of a route from this router; by default never. Nodes of one AS
    /// need 1 to learn each other's routes through a router of another.
    #[must_use]
    pub fn with_own_as_allowed(mut self, times: u8) -> Self {
        self.spec.num_allowed_local_as_numbers = Some(times.into());
        self
    }

    /// Whether a node connects from its own address, as it does by default. Otherwise the kernel picks the source.
    #[must_use]
    pub fn with_node_address_as_source(mut self, uses_node_address: bool) -> Self {
        self.spec.source_address = Some(if uses_node_address { SourceAddress::UseNodeIp } else { SourceAddress::None });
        self
    }

    /// Gives the nodes a static route to the router through this gateway: `reachableBy`. This needs Calico 3.25 or
    /// later.
    #[must_use]
    pub fn with_gateway(mut self, gateway: IpAddr) -> Self {
        self.spec.reachable_by = Some(gateway);
        self
    }

    /// Ignores packets from further away than so many hops, where 1 is the node's own link. This needs Calico 3.25 or
    /// later.
    #[must_use]
    pub fn with_ttl_security(mut self, hops: u8) -> Self {
        self.spec.ttl_security = Some(hops);
        self
    }

    /// Whether nodes at the far end get their half of the session from this peer, as they do by default. Otherwise they
    /// need a peer of their own. This needs Calico 3.30.3 or later.
    #[must_use]
    pub fn with_reverse_peering(mut self, is_automatic: bool) -> Self {
        self.spec.reverse_peering = Some(if is_automatic { ReversePeering::Auto } else { ReversePeering::Manual });
        self
    }

    /// The time between keepalive messages; by default a third of the hold time. This needs Calico 3.32 or later.
    #[must_use]
    pub fn with_keepalive_time(mut self, time: Duration) -> Self {
        self.spec.keepalive_time = Some(Period::of(time));
        self
    }

    /// How long the peer keeps a node's routes while the node's BIRD restarts; 120 seconds by default.
    #[must_use]
    pub fn with_max_restart_time(mut self, time: Duration) -> Self {
        self.spec.max_restart_time = Some(Period::of(time));
        self
    }

    fn resource(&self) -> Resource<BgpPeerSpec> {
        let with_port = self.spec.address().zip(self.port).map(SocketAddr::from).map(PeerAddress::WithPort);
        let spec = BgpPeerSpec {
            peer_ip: with_port.or(self.spec.peer_ip),
            filters: unless_empty(self.filters.iter().map(|filter| filter.name.clone())),
            ..BgpPeerSpec::clone(&self.spec)
        };
        Resource::new(self.name.as_str(), spec)
    }
}

impl Component for BgpPeer {
    const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, HAS_BACKEND, WITH_BIRD, Feature::V3_API.needed(&TOO_OLD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.filters.iter().for_each(|filter| filter.publish(publisher));
        publisher.claim(self.resource());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        if self.port.is_some() && self.spec.peer_ip.is_none() {
            let name = &self.name;
            context.report(&BAD_SETTING, format_args!("the peer `{name}` has a port, which only a router can have"));
        }
    }
}
