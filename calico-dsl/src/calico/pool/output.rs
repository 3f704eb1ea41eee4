//! How pools reach Calico: as resources, or on Calico 2 as calico-node's variables.

use super::addressing::Addressing;
use super::entry::{Pool, Tunnel};
use crate::calico::common::order::Slot;
use crate::calico::kinds::Resource;
use crate::calico::kinds::ipam::IpReservationSpec;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::release::{Feature, Release};
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::value::{Family, Variable};
use crate::var;

pub(crate) fn add_resources(context: &mut ClusterContext<'_>) {
    let Some(release) = context.get::<Addressing>().and(context.get::<Release>()) else { return };
    if release.has(Feature::V3_API) {
        // A pool is disabled only once its successor is there.
        let mut pools: Vec<_> = context.all::<Claim<Pool>>().filter(|pool| !pool.is_described()).collect();
        pools.sort_by_key(|pool| pool.is_disabled());
        let pools = pools.into_iter().map(|pool| resource(pool, release).object());
        // A reservation holds only for what is handed out after it.
        let reservations = context.all::<Claim<Resource<IpReservationSpec>>>().map(|reservation| reservation.object());
        context.add_manifest(Slot::Pools.manifest(reservations.chain(pools)));
    }
}

fn resource(pool: &Pool, release: &Release) -> Resource<IpPoolSpec> {
    let spec = IpPoolSpec {
        vxlan_mode: pool.spec.vxlan_mode.filter(|_| release.has(Feature::VXLAN)),
        block_size: release.has(Feature::BLOCK_SIZES).then(|| pool.block_size()),
        ..pool.spec.clone()
    };
    Resource::new(pool.name(), spec)
}

/// calico-node's pool variables. Calico 2 has no v3 resources, so there the first node to start makes the pools.
pub(crate) fn variables(release: &Release, addressing: &Addressing) -> Vec<(Variable, String)> {
    let by_variables = !release.has(Feature::V3_API) && addressing.has_typed_pools();
    let mut variables = vec![(var!("NO_DEFAULT_POOLS"), (!addressing.makes_default_pool && !by_variables).to_string())];
    for pool in addressing.pools().take_while(|_| by_variables) {
        let (cidr, nat) = if pool.family() == Family::V4 {
            let mode = match (pool.tunnel(), pool.is_cross_subnet()) {
                (Tunnel::Ipip, true) => "cross-subnet",
                (Tunnel::Ipip, false) => "always",
                _ => "off",
            };
            variables.push((var!("CALICO_IPV4POOL_IPIP"), mode.to_owned()));
            (var!("CALICO_IPV4POOL_CIDR"), var!("CALICO_IPV4POOL_NAT_OUTGOING"))
        } else {
            (var!("CALICO_IPV6POOL_CIDR"), var!("CALICO_IPV6POOL_NAT_OUTGOING"))
        };
        variables.push((cidr, pool.cidr().to_string()));
        variables.extend(release.has(Feature::POOL_NAT_VARIABLE).then(|| (nat, pool.has_nat().to_string())));
    }
    variables
}
