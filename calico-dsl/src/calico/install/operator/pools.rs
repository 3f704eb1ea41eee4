//! Gives each pool one owner: the Installation, or else the plan's own IPPool.

use std::collections::HashSet;

use super::part::Operator;
use super::rules::{AWAITS_POOLS, IDLE_FAMILY, POOL};
use crate::calico::common::order::Slot;
use crate::calico::datastore::CalicoApi;
use crate::calico::kinds::installation::{InstalledPool, Network, RoutingMode};
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::kinds::values::Switch;
use crate::calico::kinds::{Kind, Resource};
use crate::calico::pool::{Addressing, HostLocalIpam, Pool, Tunnel};
use crate::format::kubernetes::Object;
use crate::model::ClusterContext;

/// `maxItems` of `ipPools`.
const MOST: usize = 25;

/// Takes the pools that the Installation is to hold out of the plan's manifests.
pub(super) fn take(
    context: &mut ClusterContext<'_>,
    operator: &Operator,
    addressing: &Addressing,
    network: &Network,
) -> Vec<InstalledPool> {
    // On a new cluster, the operator refuses a pool outside the pod range that kubeadm has recorded.
    let offered = addressing.pools().filter(|pool| !operator.leaves_pools && !pool.is_outside_pod_range());
    let offered: HashSet<_> = offered.map(Pool::name).collect();
    let (mut installed, mut rest) = (Vec::new(), Vec::new());
    for object in context.objects_of(&Slot::Pools.manifest([])) {
        let pool = Resource::read(object).and_then(Result::ok).filter(|_| offered.contains(object.name()));
        match pool.and_then(InstalledPool::new) {
            Some(pool) => installed.push(pool),
            None => rest.push(object.clone()),
        }
    }
    installed.extend(addressing.makes_default_pool.then(default_pool).flatten());
    check(context, addressing, network, &installed);

    // Without an API to write through, the operator makes its pools only in a cluster that has none.
    let is_later = |object: &Object| IpPoolSpec::is_kind_of(object) && !installed.is_empty();
    let (later, first): (Vec<_>, Vec<_>) = rest.into_iter().partition(is_later);
    context.replace_manifest(Slot::Pools.manifest(first));
    context.add_manifest(Slot::LaterPools.manifest(later));
    installed
}

/// The pool that calico-node would make, which under the operator it does not.
fn default_pool() -> Option<InstalledPool> {
    let spec = IpPoolSpec { nat_outgoing: Some(true), ..IpPoolSpec::new(Addressing::DEFAULT_RANGE) };
    InstalledPool::new(Resource::new("default-ipv4-ippool", spec))
}

fn check(context: &mut ClusterContext<'_>, addressing: &Addressing, network: &Network, installed: &[InstalledPool]) {
    if installed.len() > MOST {
        context.report(&POOL, format_args!("an Installation holds at most {MOST} pools, not {}", installed.len()));
    }
    if installed.is_empty() && addressing.has_pools() && CalicoApi::of(context.cluster()) == CalicoApi::Server {
        context.report(&AWAITS_POOLS, "");
    }
    let is_host_local = context.get::<HostLocalIpam>().is_some();
    let is_routed = |tunnel| match network.cluster_routing_mode {
        _ if network.bgp == Some(Switch::Enabled) => true,
        Some(RoutingMode::Felix) => true,
        Some(RoutingMode::FelixIpipOnly) => tunnel == Tunnel::Ipip,
        Some(RoutingMode::Bird) | None => false,
    };
    let names: HashSet<_> = installed.iter().map(|pool| pool.name.as_str()).collect();
    let installed = addressing.pools.iter().filter(|pool| names.contains(pool.name()));
    for pool in installed.filter(|pool| !is_host_local && pool.tunnel() != Tunnel::Vxlan && !is_routed(pool.tunnel())) {
        let detail = format!("{} is not VXLAN, and needs `Bird` or `Felix::with_cluster_routes`", pool.title());
        context.in_field(pool.field, |context| context.report(&POOL, detail));
    }
    for pool in addressing.all().filter(|pool| !pool.is_disabled() && !addressing.assigns(pool.family())) {
        context.in_field(pool.field, |context| context.report(&IDLE_FAMILY, pool.title()));
    }
}
