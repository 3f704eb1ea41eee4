//! A pool as a field of a cluster, with its encapsulation in its type.

use std::marker::PhantomData;

use super::entry::{Pool, Tunnel};
use super::sealed::Sealed;
use crate::calico::common::capability::{HAS_BACKEND, HAS_DATASTORE, VXLAN_BACKEND, needs};
use crate::calico::kinds::pool::{AllowedUse, AssignmentMode, TunnelMode};
use crate::calico::release::{Feature, KUBERNETES};
use crate::model::{Component, Publisher};
use crate::rule::{Clause, Facts, rules};
use crate::value::{Cidr, Name, Selector};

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

/// How an [`IpPool`]'s traffic crosses between hosts: [`Ipip`], [`Vxlan`] or [`Unencapsulated`].
pub trait Encapsulation: Sealed {}

/// The encapsulation of an [`IpPool`] whose packets travel between hosts in IP in IP. It carries only IPv4, and the
/// network must pass IP protocol 4.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let pool = IpPool::<Ipip>::new(cidr!("10.244.0.0/16")).cross_subnet();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ipip {}

impl Encapsulation for Ipip {}

impl Sealed for Ipip {
    const TUNNEL: Tunnel = Tunnel::Ipip;
    const FACTS: Facts = Facts::cluster(&[
        HAS_DATASTORE,
        HAS_BACKEND,
        Clause::conflicts(VXLAN_BACKEND, &IPIP_WITHOUT_BGP).when(Feature::FELIX_ROUTES_IPIP.earlier_lines()),
    ]);
}

/// The encapsulation of an [`IpPool`] whose packets travel between hosts in VXLAN. It needs no BGP, and the network
/// must pass UDP port 4789.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let pool = IpPool::<Vxlan>::new(cidr!("fd00:244::/56")).with_nat(true);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vxlan {}

impl Encapsulation for Vxlan {}

impl Sealed for Vxlan {
    const TUNNEL: Tunnel = Tunnel::Vxlan;
    const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, HAS_BACKEND, needs(Feature::VXLAN)]);
}

/// Marks an [`IpPool`] without a tunnel. The network between the hosts must carry the pods' addresses: the hosts share
/// a link, or their routers learn the routes by BGP.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let pool = IpPool::<Unencapsulated>::new(cidr!("10.244.0.0/16")).with_nat(false);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unencapsulated {}

impl Encapsulation for Unencapsulated {}

impl Sealed for Unencapsulated {
    const TUNNEL: Tunnel = Tunnel::None;
    const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, HAS_BACKEND]);
}

/// What a bare `IpPool` has, so that the compiler's error is ours.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum __Unstated {}

impl Encapsulation for __Unstated {}

impl Sealed for __Unstated {
    const TUNNEL: Tunnel = Tunnel::None;
    const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, HAS_BACKEND, Clause::refuses(KUBERNETES, &UNSTATED)]);
}

/// What gets its addresses from an [`IpPool`].
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let tunnels = IpPool::<Vxlan>::new(cidr!("10.245.0.0/22")).with_use(PoolUse::Tunnels).with_block_size(32);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolUse {
    /// Both, which is Calico's default.
    PodsAndTunnels,
    /// Pods alone.
    Pods,
    /// The nodes' IPIP, VXLAN and WireGuard devices alone.
    Tunnels,
}

/// A cluster component for a range that pods get their addresses from: Calico's IPPool.
///
/// The type parameter says how the pods' traffic crosses between hosts, and has no default: [`Ipip`], [`Vxlan`] or
/// [`Unencapsulated`]. For several pools, use several fields or a `Vec`. Once a pool is declared, calico-node makes
/// none of its own.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, pool: IpPool<Ipip> }
///
/// let plan = Prod::builder().pool(IpPool::new(cidr!("10.244.0.0/16")).with_block_size(24)).build().plan()?;
/// let pool = plan.manifests().iter().flat_map(Manifest::objects).find(|object| object.kind() == "IPPool").unwrap();
/// assert_eq!((pool.name(), pool.data().get("/spec/blockSize")), ("pool-10-244-0-0-16", Some(24)));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// | Setter | IPPool's field | From Calico | Default |
/// |---|---|---|---|
/// | `cross_subnet` | `ipipMode`, `vxlanMode` | | the tunnel is always used |
/// | `with_block_size` | `blockSize` | 3.3 | 26, or 122 for IPv6 |
/// | `with_nat` | `natOutgoing` | | on for IPv4, off for IPv6. Call `with_nat` for a private, tunnelled IPv6 pool, or `plan()` warns |
/// | `with_disabled` | `disabled` | 3.1 | enabled. Pods keep their addresses in a disabled pool, which is a step to [a new pod range](crate::manual::addresses#a-new-pod-range) |
/// | `with_node_selector` | `nodeSelector` | 3.24 | all nodes |
/// | `with_use` | `allowedUses` | 3.24 | pods and tunnels |
/// | `with_bgp_export` | `disableBGPExport` | 3.24 | exported |
/// | `with_manual_assignment` | `assignmentMode` | 3.30 | automatic |
/// | `with_namespace_selector` | `namespaceSelector` | 3.31 | all namespaces. Nodes take no tunnel addresses from a pool with this selector |
///
/// Traffic to any pool's addresses is exempt from NAT. To exempt a network of hosts, declare that network as an
/// `IpPool<Unencapsulated>` with `with_disabled(true)` and `with_bgp_export(false)`. Such a pool may cover the hosts'
/// addresses, and has no other effect on the plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IpPool<E: Encapsulation = __Unstated>(Pool, PhantomData<E>);

impl<E: Encapsulation> IpPool<E> {
    /// A pool for all nodes, with Calico's block size, and with NAT if it is IPv4.
    pub fn new(cidr: Cidr) -> Self {
        Self(Pool::new(cidr, E::TUNNEL), PhantomData)
    }

    pub(crate) fn range(&self) -> Cidr {
        self.0.cidr()
    }

    pub(crate) fn described(mut self) -> Pool {
        self.0.intent.is_described = true;
        self.0
    }

    /// The resource's name; by default its range, as in `pool-10-244-0-0-16`.
    ///
    /// To take over the pool that calico-node made, name it `default-ipv4-ippool`.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        self.0.name = name.to_string();
        self
    }

    /// The prefix length of the blocks that hosts claim; 26 or 122 by default.
    #[must_use]
    pub fn with_block_size(mut self, prefix_length: u8) -> Self {
        self.0.spec.block_size = Some(prefix_length);
        self
    }

    /// Whether traffic that leaves the pools takes the host's address.
    #[must_use]
    pub fn with_nat(mut self, nat: bool) -> Self {
        self.0.spec.nat_outgoing = Some(nat);
        self.0.intent.states_nat = true;
        self
    }

    /// Whether the pool hands out no more addresses. Pods that have one keep it and stay routed, so this is a step on
    /// the way to another range; `explain migration-pool-range` has them all.
    #[must_use]
    pub fn with_disabled(mut self, is_disabled: bool) -> Self {
        self.0.spec.disabled = is_disabled.then_some(true);
        self
    }

    /// Keeps the pool to the pods of these nodes.
    #[must_use]
    pub fn with_node_selector(mut self, nodes: Selector) -> Self {
        self.0.spec.node_selector = Some(nodes);
        self
    }

    /// Keeps the pool to the pods of the namespaces that have these labels, from Calico 3.31. Nodes then take no
    /// tunnel addresses from it, since those belong to no namespace.
    #[must_use]
    pub fn with_namespace_selector(mut self, namespaces: Selector) -> Self {
        self.0.spec.namespace_selector = Some(namespaces);
        self.0.spec.allowed_uses.get_or_insert_with(|| vec![AllowedUse::Workload]);
        self
    }

    /// What gets its addresses from the pool; by default both pods and the nodes' tunnels.
    #[must_use]
    pub fn with_use(mut self, purpose: PoolUse) -> Self {
        self.0.spec.allowed_uses = Some(match purpose {
            PoolUse::PodsAndTunnels => vec![AllowedUse::Workload, AllowedUse::Tunnel],
            PoolUse::Pods => vec![AllowedUse::Workload],
            PoolUse::Tunnels => vec![AllowedUse::Tunnel],
        });
        self
    }

    /// Whether it serves only the pods and namespaces that name it in the annotation `cni.projectcalico.org/ipv4pools`
    /// or `cni.projectcalico.org/ipv6pools`, from Calico 3.30.
    #[must_use]
    pub fn with_manual_assignment(mut self, is_manual: bool) -> Self {
        self.0.spec.assignment_mode = is_manual.then_some(AssignmentMode::Manual);
        self
    }

    /// Whether BIRD passes the pool's routes to its peers; by default it does. Other nodes are peers too, so switch
    /// this off only for a pool that BGP does not route, such as a VXLAN one.
    #[must_use]
    pub fn with_bgp_export(mut self, is_exported: bool) -> Self {
        self.0.spec.disable_bgp_export = (!is_exported).then_some(true);
        self
    }

    /// States that it lies outside the [`ClusterNetwork`](crate::calico::ClusterNetwork)'s pod range on purpose.
    #[must_use]
    pub fn outside_pod_range(mut self) -> Self {
        self.0.intent.is_outside_pod_range = true;
        self
    }
}

impl IpPool<Ipip> {
    /// Uses the tunnel only between hosts of different subnets.
    #[must_use]
    pub fn cross_subnet(mut self) -> Self {
        self.0.spec.ipip_mode = Some(TunnelMode::CrossSubnet);
        self
    }
}

impl IpPool<Vxlan> {
    /// Uses the tunnel only between hosts of different subnets.
    #[must_use]
    pub fn cross_subnet(mut self) -> Self {
        self.0.spec.vxlan_mode = Some(TunnelMode::CrossSubnet);
        self
    }
}

impl IpPool<Unencapsulated> {
    pub(crate) fn node_selector(&self) -> Option<&Selector> {
        self.0.node_selector()
    }

    /// States that something other than Calico routes it, such as a cloud's route table.
    #[must_use]
    pub fn routed_outside(mut self) -> Self {
        self.0.intent.is_routed_outside = true;
        self
    }
}

impl<E: Encapsulation> Component for IpPool<E> {
    const FACTS: Facts = <E as Sealed>::FACTS;

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.0.clone());
    }
}
