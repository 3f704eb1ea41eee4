//! What follows from all pools together: the families that pods get, the tunnels in use and who routes them.

use std::collections::HashSet;

use super::entry::{Intent, Pool, Tunnel};
use super::networks::HostNetworks;
use super::ranges::NoDefaultPools;
use crate::calico::common::claims::{NamesHost, RunsElsewhere, SelectsNodes};
use crate::calico::dataplane::Backend;
use crate::calico::datastore::Datastore;
use crate::calico::felix::{ClusterRoutes, Felix};
use crate::calico::kinds::Resource;
use crate::calico::kinds::pool::AllowedUse;
use crate::calico::raw::with_raw;
use crate::calico::release::{Feature, Release};
use crate::model::pass::{Claim, Derived};
use crate::model::plan::ClusterView;
use crate::value::{Cidr, Family};

/// The cluster's pools, and what follows from them. A component that needs
/// [`DATASTORE`](crate::calico::DATASTORE) can always read it.
///
/// ```
/// use calico_dsl::calico::Addressing;
/// use calico_dsl::model::HostContext;
///
/// /// The ranges that a host's firewall must forward.
/// fn pod_ranges(context: &HostContext<'_>) -> Vec<String> {
///     let pools = context.get::<Addressing>().into_iter().flat_map(Addressing::pools);
///     pools.map(|pool| pool.cidr().to_string()).collect()
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Addressing {
    /// The pools of pods and tunnels.
    pub(crate) pools: Vec<Claim<Pool>>,
    pub(crate) load_balancers: Vec<Claim<Pool>>,
    /// Pools that hand out nothing and take in hosts. Traffic to a pool's addresses is exempt from NAT.
    pub(super) exemptions: Vec<Claim<Pool>>,
    /// Each family and tunnel that a pool has, here or elsewhere, once. Every host asks, so no answer scans the pools.
    kinds: HashSet<(Family, Tunnel)>,
    /// The families in which some pool serves a pod that names none.
    serving: HashSet<Family>,
    /// Whether the plan has only raw pools, and says of others only that they are managed elsewhere. Hosts with IPv4
    /// are then taken to have an IPv4 pool, whose tunnel is not known.
    pub(crate) has_unknown_pools: bool,
    backend: Option<Backend>,
    /// Whether Felix programs the routes of IPIP pools, and those of unencapsulated ones.
    felix_routes_ipip: bool,
    felix_routes_plain: bool,
    /// Whether calico-node is left to make a pool of its own.
    pub(crate) makes_default_pool: bool,
    /// Whether any host has an IPv6 address.
    pub(crate) has_ipv6_hosts: bool,
}

impl Derived for Addressing {
    fn derive(cluster: &ClusterView) -> Option<Self> {
        let release = cluster.get::<Datastore>().and(cluster.get::<Release>())?;
        let (load_balancers, pools): (Vec<_>, Vec<_>) =
            declared(cluster, release).into_iter().partition(|pool| pool.allows(AllowedUse::LoadBalancer));
        let is_idle = |pool: &Claim<Pool>| !pool.is_automatic() && pool.tunnel() == Tunnel::None;
        let networks = pools
            .iter()
            .any(is_idle)
            .then(|| HostNetworks::new(cluster.hosts().chain(NamesHost::outside_roles(cluster))));
        let holds_hosts = |range| networks.as_ref().is_some_and(|it| it.overlapping(range).next().is_some());
        let (exemptions, pools): (Vec<_>, Vec<_>) =
            pools.into_iter().partition(|pool| is_idle(pool) && holds_hosts(pool.cidr()));
        let (ipip, plain) = match Felix::cluster_routes_in(cluster) {
            None => (release.has(Feature::FELIX_ROUTES_IPIP_BY_DEFAULT), false),
            Some(ClusterRoutes::Disabled) => (false, false),
            Some(ClusterRoutes::EnabledIpipOnly) => (true, false),
            Some(ClusterRoutes::EnabledNoEncapOnly) => (false, true),
            Some(ClusterRoutes::Enabled) => (true, true),
        };
        let elsewhere = cluster.get::<NoDefaultPools>().map_or(&[][..], |it| &it.pools).iter().copied();
        let serving = pools.iter().filter(|pool| pool.serves_pods()).map(|pool| pool.family());
        let has_unknown_pools = cluster.get::<NoDefaultPools>().is_some_and(|it| it.pools.is_empty())
            && pools.first().is_some_and(|pool| !pool.intent.is_typed)
            && cluster.hosts().any(|host| host.address_of(Family::V4).is_some());
        Some(Self {
            has_unknown_pools,
            backend: cluster.get().copied(),
            felix_routes_ipip: ipip && release.has(Feature::FELIX_ROUTES_IPIP),
            felix_routes_plain: plain && release.has(Feature::FELIX_ROUTES_ALL),
            makes_default_pool: pools.is_empty()
                && cluster.get::<NoDefaultPools>().is_none()
                && !RunsElsewhere::is_so(cluster),
            has_ipv6_hosts: cluster.hosts().any(|host| host.address_of(Family::V6).is_some()),
            kinds: pools.iter().map(|pool| (pool.family(), pool.tunnel())).chain(elsewhere.clone()).collect(),
            serving: serving.chain(elsewhere.map(|(family, _)| family)).collect(),
            pools,
            load_balancers,
            exemptions,
        })
    }
}

/// The typed pools as raw objects amend them, and then the raw ones.
fn declared(cluster: &ClusterView, release: &Release) -> Vec<Claim<Pool>> {
    let typed = || cluster.all::<Claim<Pool>>();
    if !release.has(Feature::V3_API) {
        return typed().cloned().collect();
    }
    let resources = typed().map(|pool| Claim::new(pool.field, Resource::new(&pool.name, pool.spec.clone())));
    let intents = typed().map(|pool| pool.intent).chain(std::iter::repeat(Intent::default()));
    let all = with_raw(cluster, resources).into_iter().zip(intents);
    all.map(|(it, intent)| Claim::new(it.field, Pool { name: it.metadata.name.clone(), spec: it.spec.clone(), intent }))
        .collect()
}

/// Tells the components that label Nodes which labels the pools read.
pub(crate) fn claim_selectors(cluster: &mut ClusterView) {
    let claim = |pool: &Claim<Pool>| {
        Some((pool.field, SelectsNodes { selector: pool.node_selector()?.clone(), owner: pool.title().to_string() }))
    };
    let claims: Vec<_> = cluster.get().into_iter().flat_map(Addressing::all).filter_map(claim).collect();
    claims.into_iter().for_each(|(field, claim)| cluster.publisher(field).claim(claim));
}

impl Addressing {
    /// The range of the pool that calico-node makes if it finds none.
    pub(crate) const DEFAULT_RANGE: Cidr = crate::cidr!("192.168.0.0/16");

    /// The pools that pods and tunnels get addresses from: the typed ones in the order of their fields, and then the
    /// raw ones. There are none if pools are managed elsewhere.
    pub fn pools(&self) -> impl Iterator<Item = &Pool> {
        self.pools.iter().map(|pool| &**pool)
    }

    /// Every declared IPPool, whatever it is for.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Claim<Pool>> {
        self.pools.iter().chain(&self.load_balancers).chain(&self.exemptions)
    }

    /// The ranges of load balancers that BIRD is to advertise.
    pub(crate) fn advertised(&self) -> impl Iterator<Item = Cidr> {
        self.load_balancers.iter().filter(|pool| pool.intent.is_advertised).map(|pool| pool.cidr())
    }

    /// Whether any pool is declared, or described as being managed elsewhere.
    pub(crate) fn is_described(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// Whether pods get an address of that family. With no pool declared they get IPv4 alone.
    pub(crate) fn gives_pods(&self, family: Family) -> bool {
        self.has_pool_of(family) || (family == Family::V4 && (self.has_unknown_pools || !self.is_described()))
    }

    fn has_pool_of(&self, family: Family) -> bool {
        self.kinds.iter().any(|(own, _)| *own == family)
    }

    /// Whether new pods ask for an address of that family. They would fail to start if none of its pools served them,
    /// so they then do without it, as long as a pool of the other family does.
    pub(crate) fn assigns(&self, family: Family) -> bool {
        if self.serving.is_empty() || !self.has_pool_of(family) {
            self.gives_pods(family)
        } else {
            self.serving.contains(&family)
        }
    }

    pub(crate) fn has_pools(&self) -> bool {
        !self.pools.is_empty()
    }

    pub(crate) fn has_typed_pools(&self) -> bool {
        self.pools().next().is_some_and(|pool| pool.intent.is_typed)
    }

    pub(crate) fn pools_of(&self, family: Family) -> impl Iterator<Item = &Pool> {
        self.pools().filter(move |pool| pool.family() == family)
    }

    /// Whether pods' traffic takes that tunnel. Without BGP, pools of which nothing is stated must be VXLAN.
    pub(crate) fn uses(&self, tunnel: Tunnel, family: Family) -> bool {
        let is_implied = !self.is_described()
            && self.backend == Some(Backend::Vxlan)
            && (tunnel, family) == (Tunnel::Vxlan, Family::V4);
        is_implied || self.kinds.contains(&(family, tunnel))
    }

    /// Whether only BGP gives the pool routes.
    pub(crate) fn needs_bgp(&self, pool: &Pool) -> bool {
        match pool.tunnel() {
            // With the backend `none`, calico-node does not learn the address that a tunnel needs.
            _ if self.backend == Some(Backend::PolicyOnly) => !pool.intent.is_routed_outside,
            Tunnel::Vxlan => false,
            Tunnel::Ipip => !self.felix_routes_ipip,
            Tunnel::None => !(pool.intent.is_routed_outside || self.felix_routes_plain),
        }
    }
}
