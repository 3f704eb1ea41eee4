//! Holds the way in which calico-node finds its address against the addresses that the plan knows.

use std::net::IpAddr;

use super::autodetection::Autodetection;
use crate::calico::pool::{Addressing, Pool, Tunnel};
use crate::model::{ClusterContext, Host};
use crate::rule::rules;
use crate::value::Family;

rules! {
    MISSES = refusal(
        "detection-misses-address",
        "this detection method cannot find the planned address of these hosts",
        "correct the method, or give the hosts the addresses that Calico is to use",
        "`node/pkg/lifecycle/startup/autodetection`; calico-node exits where it finds no address",
    );
    FINDS_TUNNEL = refusal(
        "detection-covers-pool",
        "the detection range overlaps a pool, so after a restart calico-node can take its own tunnel's address",
        "narrow `Autodetection::Cidr` to the hosts' networks",
        "`autoDetectCIDRByCIDR` in `node/pkg/lifecycle/startup/autodetection` skips no interface",
    );
}

/// Checks the method by which these hosts detect their address of that family.
pub(crate) fn check<'h>(
    context: &mut ClusterContext<'_>,
    family: Family,
    method: &Autodetection,
    hosts: impl Iterator<Item = &'h Host>,
) {
    let known = hosts.filter_map(|host| Some((host, host.address_of(family)?)));
    let detail = format!("`{method}` for {family}");
    match method {
        _ if method.fault(family).is_some() => {}
        Autodetection::CanReach(to) if to.host().parse().is_ok_and(|address: IpAddr| address.is_loopback()) => {
            context.report_hosts(known.map(|(host, _)| host), &MISSES, detail);
        }
        Autodetection::Cidr(ranges) => {
            let missed = known.filter(|(_, address)| !ranges.iter().any(|range| range.contains(*address)));
            context.report_hosts(missed.map(|(host, _)| host), &MISSES, &detail);
            let pools = context.get::<Addressing>().into_iter().flat_map(|it| it.pools_of(family));
            let is_covered = |pool: &&Pool| ranges.iter().any(|range| range.overlaps(pool.cidr()));
            for pool in pools.filter(|pool| pool.tunnel() != Tunnel::None).filter(is_covered) {
                context.report(&FINDS_TUNNEL, format_args!("{detail}, and the pool `{}`", pool.name()));
            }
        }
        _ => {}
    }
}
