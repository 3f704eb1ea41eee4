//! How each pool's packets leave a node.

use super::objects::{Body, PolicyObjects};
use super::truth::Truth;
use super::wiring::Device;
use crate::calico::kinds::policy_rule::list;
use crate::calico::kinds::pool::TunnelMode;
use crate::calico::pool::{Addressing, Tunnel};
use crate::model::plan::ClusterView;
use crate::value::{Cidr, Family};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pool {
    pub range: Cidr,
    /// Whether the range is only a bound, since the pool is managed elsewhere.
    pub is_vague: bool,
    /// Its tunnel, and whether it is used at all.
    pub tunnel: Option<(Device, Truth)>,
    pub is_cross_subnet: bool,
    pub has_nat: Truth,
    pub is_for_pods: bool,
}

/// The pools that are objects or are described, and one for each family whose pools are managed elsewhere.
pub(super) fn pools(cluster: &ClusterView, policy_objects: &PolicyObjects) -> Vec<Pool> {
    let mut pools = Vec::new();
    for item in policy_objects.of_kind("IPPool") {
        let Body::Pool(pool) = &item.body else { continue };
        let modes = [(Device::Ipip, pool.ipip_mode), (Device::Vxlan(pool.cidr.family()), pool.vxlan_mode)];
        let tunnel = modes.into_iter().find(|(_, mode)| mode.is_some_and(|mode| mode != TunnelMode::Never));
        pools.push(Pool {
            range: pool.cidr,
            is_vague: false,
            tunnel: tunnel.map(|(device, _)| (device, Truth::Yes)),
            is_cross_subnet: tunnel.is_some_and(|(_, mode)| mode == Some(TunnelMode::CrossSubnet)),
            has_nat: (pool.nat_outgoing == Some(true)).into(),
            is_for_pods: !list(&pool.allowed_uses).iter().any(|purpose| purpose == "LoadBalancer"),
        });
    }
    let Some(addressing) = cluster.get::<Addressing>() else { return pools };
    let described =
        addressing.pools().filter(|it| it.is_described() && pools.iter().all(|pool| pool.range != it.cidr()));
    pools.extend(Vec::from_iter(described.map(|pool| {
        let device = match pool.tunnel() {
            Tunnel::None => None,
            Tunnel::Ipip => Some(Device::Ipip),
            Tunnel::Vxlan => Some(Device::Vxlan(pool.family())),
        };
        Pool {
            range: pool.cidr(),
            is_vague: false,
            tunnel: device.map(|device| (device, Truth::Yes)),
            is_cross_subnet: pool.is_cross_subnet(),
            has_nat: pool.has_nat().into(),
            is_for_pods: true,
        }
    })));
    for family in Family::BOTH.into_iter().filter(|family| addressing.gives_pods(*family)) {
        if !pools.iter().any(|pool| pool.is_for_pods && pool.range.family() == family) {
            let tunnel = match [Tunnel::Vxlan, Tunnel::Ipip].map(|tunnel| addressing.uses(tunnel, family)) {
                [true, _] => Some(Device::Vxlan(family)),
                [_, is_ipip] => (is_ipip || !addressing.is_described()).then_some(Device::Ipip),
            };
            let (range, tunnel) = (Cidr::whole(family), tunnel.map(|device| (device, Truth::Maybe)));
            let has_nat = Truth::Maybe;
            pools.push(Pool { range, is_vague: true, tunnel, is_cross_subnet: false, has_nat, is_for_pods: true });
        }
    }
    pools
}
