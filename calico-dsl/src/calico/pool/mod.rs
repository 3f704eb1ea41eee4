//! IP pools, the cluster's pod and service ranges, and the choice of IPAM.

pub(super) mod check;
mod ranges;

use std::marker::PhantomData;

pub use ranges::{ClusterNetwork, HostLocalIpam, NoDefaultPools};
use serde_json::json;

use super::capability::{HAS_BACKEND, HAS_DATASTORE, ON_CURRENT, VXLAN_BACKEND};
use super::network::Network;
use super::order::{Step, resource};
use super::release::{CALICO, Feature, KUBERNETES};
use crate::format::without_unset;
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Clause, Facts, rules};
use crate::value::{Cidr, Family, Name, Selector, Variable};
use crate::var;

rules! {
    UNSTATED = error(
        "pool-encapsulation-missing",
        "a pool's encapsulation has no default",
        "write `IpPool<Ipip>`, `IpPool<Vxlan>` or `IpPool<Unencapsulated>`",
        "A default that changes takes a running cluster down",
    );
    IPIP_WITHOUT_BGP = error(
        "ipip-needs-bgp",
        "before Calico 3.31 only BGP routes an IPIP pool",
        "use `Bird`, or `IpPool<Vxlan>`",
        "Felix has `ProgramClusterRoutes` from 3.31 (`felix/config/config_params.go`)",
    );
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tunnel {
    None,
    Ipip,
    Vxlan,
}

mod sealed {
    pub trait Sealed: Send + Sync + 'static {
        const TUNNEL: super::Tunnel;
        const FACTS: crate::rule::Facts;
    }
}

/// How an [`IpPool`]'s traffic crosses between hosts: [`Ipip`], [`Vxlan`] or [`Unencapsulated`].
pub trait Encapsulation: sealed::Sealed {}

macro_rules! encapsulation {
    ($(#[$doc:meta])* $type:ident = $tunnel:ident $(, $clause:expr)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type {}

        impl Encapsulation for $type {}

        impl sealed::Sealed for $type {
            const TUNNEL: Tunnel = Tunnel::$tunnel;
            const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, HAS_BACKEND $(, $clause)?]);
        }
    };
}

encapsulation! {
    /// IP in IP, for IPv4.
    Ipip = Ipip, Clause::conflicts(VXLAN_BACKEND, &IPIP_WITHOUT_BGP).when(CALICO.before(3, 31))
}

encapsulation! {
    /// VXLAN, which needs no BGP.
    Vxlan = Vxlan, ON_CURRENT
}

encapsulation! {
    /// No tunnel: the network between the hosts carries pods' addresses.
    Unencapsulated = None
}

encapsulation! {
    /// What a bare `IpPool` has, so that the compiler's error is ours.
    #[doc(hidden)]
    __Unstated = None, Clause::refuses(KUBERNETES, &UNSTATED)
}

/// A range that pods get their addresses from. Declaring one stops calico-node from making its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IpPool<E: Encapsulation = __Unstated>(Pool, PhantomData<E>);

/// A pool of any encapsulation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pool {
    name: Option<Name>,
    pub cidr: Cidr,
    pub tunnel: Tunnel,
    pub is_cross_subnet: bool,
    block_size: Option<u8>,
    nat: bool,
    pub nodes: Option<Selector>,
    is_routed_outside: bool,
    is_outside_pod_range: bool,
}

impl<E: Encapsulation> IpPool<E> {
    /// A pool for all nodes, with Calico's block size, and with NAT if it is IPv4.
    pub fn new(cidr: Cidr) -> Self {
        let (name, is_cross_subnet, block_size, nodes, is_routed_outside, is_outside_pod_range) = Default::default();
        let (tunnel, nat) = (E::TUNNEL, cidr.family() == Family::V4);
        Self(
            Pool {
                name,
                cidr,
                tunnel,
                is_cross_subnet,
                block_size,
                nat,
                nodes,
                is_routed_outside,
                is_outside_pod_range,
            },
            PhantomData,
        )
    }

    /// The resource's name; by default its range, as in `pool-10-244-0-0-16`.
    ///
    /// To take over the pool that calico-node made, name it `default-ipv4-ippool`.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        self.0.name = Some(name);
        self
    }

    /// The prefix length of the blocks that hosts claim; 26 or 122 by default.
    #[must_use]
    pub fn with_block_size(mut self, prefix_length: u8) -> Self {
        self.0.block_size = Some(prefix_length);
        self
    }

    /// Whether traffic that leaves the pools takes the host's address.
    #[must_use]
    pub fn with_nat(mut self, nat: bool) -> Self {
        self.0.nat = nat;
        self
    }

    /// Keeps the pool to the pods of these nodes.
    #[must_use]
    pub fn with_node_selector(mut self, nodes: Selector) -> Self {
        self.0.nodes = Some(nodes);
        self
    }

    /// States that it lies outside the [`ClusterNetwork`]'s pod range on purpose.
    #[must_use]
    pub fn outside_pod_range(mut self) -> Self {
        self.0.is_outside_pod_range = true;
        self
    }
}

macro_rules! cross_subnet {
    ($($type:ident),*) => {$(
        impl IpPool<$type> {
            /// Uses the tunnel only between hosts of different subnets.
            #[must_use]
            pub fn cross_subnet(mut self) -> Self {
                self.0.is_cross_subnet = true;
                self
            }
        }
    )*};
}

cross_subnet!(Ipip, Vxlan);

impl IpPool<Unencapsulated> {
    /// States that something other than Calico routes it, such as a cloud's route table.
    #[must_use]
    pub fn routed_outside(mut self) -> Self {
        self.0.is_routed_outside = true;
        self
    }
}

impl<E: Encapsulation> Component for IpPool<E> {
    const FACTS: Facts = <E as sealed::Sealed>::FACTS;

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.0.clone());
    }
}

impl Pool {
    pub(super) fn name(&self) -> String {
        self.name
            .as_ref()
            .map_or_else(|| format!("pool-{}", self.cidr.to_string().replace(['.', ':', '/'], "-")), Name::to_string)
    }

    pub(super) fn block_size(&self) -> u8 {
        self.block_size.unwrap_or(self.cidr.family().choose(26, 122))
    }

    /// The value of `ipipMode` or `vxlanMode`.
    pub(super) fn mode(&self, tunnel: Tunnel) -> &'static str {
        match (self.tunnel == tunnel && tunnel != Tunnel::None, self.is_cross_subnet) {
            (false, _) => "Never",
            (true, false) => "Always",
            (true, true) => "CrossSubnet",
        }
    }

    /// Whether only BGP gives it routes.
    pub(super) fn needs_bgp(&self, network: &Network, felix_routes: bool) -> bool {
        match self.tunnel {
            // With the backend `none`, calico-node does not learn the address that a tunnel needs.
            _ if network.backend == Some(super::Backend::PolicyOnly) => !self.is_routed_outside,
            Tunnel::Vxlan => false,
            Tunnel::Ipip => !(felix_routes && network.has(Feature::FelixRoutesIpip)),
            Tunnel::None => !(self.is_routed_outside || felix_routes && network.has(Feature::FelixRoutesAll)),
        }
    }
}

pub(super) fn plan(context: &mut ClusterContext<'_>, network: &Network) {
    let lower = |pool: &Pool| {
        let spec = json!({
            "cidr": pool.cidr,
            "ipipMode": pool.mode(Tunnel::Ipip),
            "vxlanMode": network.has(Feature::Current).then(|| pool.mode(Tunnel::Vxlan)),
            "blockSize": network.has(Feature::BgpSelectors).then(|| pool.block_size()),
            "natOutgoing": pool.nat,
            "nodeSelector": pool.nodes,
        });
        resource("IPPool", &pool.name(), without_unset(spec))
    };
    if network.has(Feature::V3Api) {
        context.add_manifest(Step::Pools.manifest(network.pools.iter().map(lower)));
    }
}

/// calico-node's pool variables. Calico 2 has no v3 resources, so there the first node to start makes the pools.
pub(super) fn variables(network: &Network) -> Vec<(Variable, String)> {
    let by_variables = !network.has(Feature::V3Api) && !network.pools.is_empty();
    let mut variables = vec![(var!("NO_DEFAULT_POOLS"), (!network.makes_default_pool && !by_variables).to_string())];
    for pool in network.pools.iter().filter(|_| by_variables) {
        let (cidr, nat) = if pool.cidr.family() == Family::V4 {
            let mode = match (pool.tunnel, pool.is_cross_subnet) {
                (Tunnel::Ipip, true) => "cross-subnet",
                (Tunnel::Ipip, false) => "always",
                _ => "off",
            };
            variables.push((var!("CALICO_IPV4POOL_IPIP"), mode.to_owned()));
            (var!("CALICO_IPV4POOL_CIDR"), var!("CALICO_IPV4POOL_NAT_OUTGOING"))
        } else {
            (var!("CALICO_IPV6POOL_CIDR"), var!("CALICO_IPV6POOL_NAT_OUTGOING"))
        };
        variables.push((cidr, pool.cidr.to_string()));
        variables.extend(network.has(Feature::PoolNatVariable).then(|| (nat, pool.nat.to_string())));
    }
    variables
}
