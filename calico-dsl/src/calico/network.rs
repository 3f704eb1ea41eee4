//! What follows from all of Calico's cluster parts together. It is worked out once, and every part reads it.

use super::pool::{Pool, Tunnel};
use super::release::{Feature, Release};
use super::selection::Labels;
use super::{
    Backend, CalicoNode, Cni, Datastore, NoDefaultPools, PolicyController, RegistersLabels, RouteReflector, SelfHosted,
};
use super::{access, bgp, felix_routing, mtu, node, node_resources, pool};
use crate::model::plan::World;
use crate::model::{ClusterContext, Host};
use crate::value::Family;

#[derive(Debug)]
pub(super) struct Network {
    pub release: Release,
    pub backend: Option<Backend>,
    pub is_on_kubernetes: bool,
    /// Whether the CNI plugin reads pods' labels, without which policy is not enforced.
    pub enforces_policy: bool,
    pub pools: Vec<Pool>,
    /// Whether calico-node is left to make a pool of its own.
    pub makes_default_pool: bool,
    /// Whether pods get an address of each family.
    pub pod_families: [bool; 2],
    /// Whether any host has an IPv6 address.
    pub has_ipv6_hosts: bool,
    pub pod_mtu: Option<u16>,
    /// Whether any role runs calico-node from a unit.
    pub has_units: bool,
    /// Whether every role that does gives it `KUBECONFIG` as an extra variable.
    units_have_kubeconfig: bool,
    /// For each host in the plan's order, how it runs calico-node.
    members: Vec<Membership>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Membership {
    pub has_unit: bool,
    pub has_pod: bool,
    pub is_kubernetes_node: bool,
    /// Whether it is known to have no kubelet.
    pub is_outside: bool,
}

impl Network {
    /// `None` if the cluster has no datastore or no Calico version, which other rules report.
    pub(super) fn of(world: &World) -> Option<&Self> {
        let datastore = world.get::<Datastore>()?;
        datastore.network.get_or_init(|| Self::new(world, datastore)).as_ref()
    }

    fn new(world: &World, datastore: &Datastore) -> Option<Self> {
        let pools: Vec<Pool> = world.all().cloned().collect();
        let has_ipv6_hosts = world.hosts().any(|host| host.address_of(Family::V6).is_some());
        let pod_families = if pools.is_empty() {
            [true, false]
        } else {
            Family::BOTH.map(|family| pools.iter().any(|pool| pool.cidr.family() == family))
        };
        let mut network = Self {
            release: Release::in_world(world)?,
            backend: world.get().copied(),
            is_on_kubernetes: datastore.is_kubernetes(),
            enforces_policy: datastore.is_kubernetes() || world.get::<PolicyController>().is_some(),
            makes_default_pool: pools.is_empty() && world.get::<NoDefaultPools>().is_none(),
            pools,
            pod_families,
            has_ipv6_hosts,
            pod_mtu: None,
            has_units: world.in_roles::<CalicoNode>().next().is_some(),
            units_have_kubeconfig: world.in_roles::<CalicoNode>().all(|unit| unit.node.has_kubeconfig()),
            members: members(world),
        };
        network.pod_mtu = mtu::of_pods(world, &network);
        Some(network)
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.release.has(feature)
    }

    /// Whether pods' traffic takes that tunnel. Without BGP, pools that are managed elsewhere must be VXLAN.
    pub(super) fn uses(&self, tunnel: Tunnel, family: Family) -> bool {
        let is_implied = self.pools.is_empty()
            && self.backend == Some(Backend::Vxlan)
            && (tunnel, family) == (Tunnel::Vxlan, Family::V4);
        is_implied || self.pools.iter().any(|pool| (pool.tunnel, pool.cidr.family()) == (tunnel, family))
    }

    pub(super) fn gives_pods(&self, family: Family) -> bool {
        self.pod_families[family as usize]
    }

    /// The hosts that run calico-node, each with its place in the plan.
    pub(super) fn nodes<'a>(&'a self, world: &'a World) -> impl Iterator<Item = (usize, &'a Host, Membership)> {
        (0..self.members.len()).filter(|at| self.runs_on(*at)).map(|at| (at, world.host(at), self.members[at]))
    }

    /// Whether the host at that place runs calico-node.
    pub(super) fn runs_on(&self, at: usize) -> bool {
        self.members[at].has_unit || self.members[at].has_pod
    }

    /// Whether every calico-node has credentials for the Kubernetes API.
    pub(super) fn nodes_reach_api(&self) -> bool {
        self.is_on_kubernetes || self.units_have_kubeconfig
    }
}

fn members(world: &World) -> Vec<Membership> {
    let daemon_set = world.get::<SelfHosted>();
    // Where no kubelet is declared, any host may be a Kubernetes node.
    let knows_kubelets = world.in_roles::<RegistersLabels>().next().is_some();
    let parts = world.per_host::<CalicoNode>().zip(world.per_host::<RouteReflector>());
    let signs = world.per_host::<RegistersLabels>().zip(world.per_host::<Cni>());
    let mut members = Vec::with_capacity(world.hosts().len());
    for (host, ((unit, reflector), (kubelet, cni))) in world.hosts().zip(parts.zip(signs)) {
        let labels = Labels::new(host, kubelet, reflector);
        let is_known_node = kubelet.is_some() || cni.is_some();
        let is_lone_reflector = reflector.is_some() && (knows_kubelets || daemon_set.is_some());
        let is_outside = !is_known_node && unit.is_some_and(|unit| unit.is_outside || is_lone_reflector);
        let may_be_node = is_known_node || (!is_outside && !knows_kubelets);
        let has_pod = may_be_node && daemon_set.is_some_and(|daemon_set| daemon_set.pod.admits(|key| labels.get(key)));
        members.push(Membership {
            has_unit: unit.is_some(),
            has_pod,
            is_kubernetes_node: is_known_node || has_pod,
            is_outside,
        });
    }
    members
}

/// Checks the parts against each other, and adds the resources that several of them feed. The datastore calls it.
pub(super) fn plan(context: &mut ClusterContext<'_>) {
    let Some(network) = Network::of(context.world()) else { return };
    context.without_field(|context| {
        network.release.check(context);
        node::check::check(context, network);
        pool::check::check(context, network);
        mtu::check(context, network);
        bgp::topology::check(context, network);
        access::plan(context, network);
        pool::plan(context, network);
        felix_routing::plan(context, network);
        bgp::plan(context, network);
        node_resources::plan(context, network);
    });
}
