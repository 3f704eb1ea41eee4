//! Checks the pools against the addresses that other components state: advertised ranges, routers, etcd and the API server.

use std::net::IpAddr;

use crate::calico::common::claims::UsesAddress;
use crate::calico::dataplane::ApiServer;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::kinds::{Kind, Resource};
use crate::calico::pool::Addressing;
use crate::calico::pool::overlap::HOLDS_ADDRESS;
use crate::model::{ClusterContext, Host};
use crate::rule::rules;
use crate::value::Cidr;

rules! {
    ADVERTISED = refusal(
        "pool-advertised-for-services",
        "a range that is advertised for Services overlaps a pool that gives its addresses to pods and tunnels",
        "declare the range as a `LoadBalancerPool` in place of the `IpPool`, or move one of the two",
        "A pool's `allowedUses` are `Workload` and `Tunnel` by default (`libcalico-go/lib/clientv3/ippool.go`)",
    );
}

/// The resources of one kind as they will be applied.
fn planned<S: Kind>(context: &ClusterContext<'_>) -> Vec<Resource<S>> {
    let objects = context.manifests().iter().flat_map(|manifest| manifest.objects());
    objects.filter_map(|object| Resource::read(object)?.ok()).collect()
}

/// Runs after raw objects have been merged with typed ones.
pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let Some(addressing) = context.get::<Addressing>() else { return };
    let lists = |it: Resource<BgpConfigurationSpec>| [it.spec.service_load_balancer_ips, it.spec.service_external_ips];
    let advertised: Vec<_> =
        planned(context).into_iter().flat_map(lists).flatten().flatten().filter_map(|it| it.cidr).collect();

    let stated = context.all().map(|UsesAddress(address, what)| (*address, (*what).to_owned()));
    let api_server = context.get::<ApiServer>().and_then(|server| server.host().parse().ok());
    let routers = planned::<BgpPeerSpec>(context)
        .into_iter()
        .filter_map(|peer| Some((peer.spec.address()?, format!("the peer `{}`", peer.metadata.name))));
    let mut used: Vec<(IpAddr, String)> =
        stated.chain(api_server.map(|address| (address, "the API server".to_owned()))).chain(routers).collect();
    used.sort();

    // A `LoadBalancerPool` has been held against the hosts as a pool.
    for range in advertised.iter().filter(|range| addressing.advertised().all(|pool| pool != **range)) {
        // One host's own address is a common external IP.
        let is_held = |host: &&Host| host.addresses().any(|it| range.contains(it) && *range != Cidr::single(it));
        let detail = format!("the advertised range {range}");
        context.report_hosts(context.cluster().hosts().filter(is_held), &HOLDS_ADDRESS, detail);
    }
    for pool in &addressing.pools {
        let range = pool.cidr();
        context.in_field(pool.field, |context| {
            for other in advertised.iter().filter(|other| other.overlaps(range) && pool.is_automatic()) {
                context.report(&ADVERTISED, format_args!("{other} and {}", pool.title()));
            }
            let first = used.get(used.partition_point(|(address, _)| *address < range.network()));
            if let Some((address, what)) = first.filter(|(address, _)| range.contains(*address)) {
                context.report(&HOLDS_ADDRESS, format_args!("{} holds {what}, at {address}", pool.title()));
            }
        });
    }
}
