//! Checks the pools against each other, and against the services' ranges, the hosts and the reservations.

use super::addressing::Addressing;
use super::check::VALIDATOR;
use super::networks::HostNetworks;
use super::ranges::{ClusterNetwork, HostLocalIpam, NoDefaultPools};
use crate::calico::common::claims::NamesHost;
use crate::calico::kinds::Resource;
use crate::calico::kinds::ipam::IpReservationSpec;
use crate::calico::raw::with_raw;
use crate::cidr;
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::rule::rules;
use crate::value::Cidr;

rules! {
    OVERLAP = error("pool-overlap", "two address ranges overlap", "move or shrink one of the two ranges", VALIDATOR);
    HOLDS_HOSTS = error(
        "range-holds-hosts",
        "a range for pods or services takes in hosts",
        "choose a range apart from the hosts' networks; a pool that only exempts them from NAT is an `IpPool<Unencapsulated>` `with_disabled(true)`",
        "Calico's manual, \"Create multiple IP pools\"",
    );
    HOLDS_ADDRESS = refusal(
        "range-holds-address",
        "a range for pods or services takes in an address that is in use, and traffic to that address may go astray",
        "choose a range that does not contain that address",
        "BIRD and Felix route a pool's blocks to nodes, kube-proxy captures Services' addresses, and neither applies NAT within its ranges",
    );
    NO_POOL = refusal(
        "pod-range-without-pool",
        "no pool is of this pod range's family, so pods get no such address, and Services of that family have no endpoints",
        "add an `IpPool` in the range, or describe one that is managed elsewhere with `NoDefaultPools::with_pool`",
        "The CNI plugin asks only for the families that `assign_ipv4` and `assign_ipv6` name",
    );
    DEFAULT_MISPLACED = refusal(
        "default-pool-misplaced",
        "no pool is declared, and 192.168.0.0/16, which calico-node then makes, does not suit the cluster",
        "add a field of type `IpPool` with the pods' range, or `NoDefaultPools` if pools are managed elsewhere",
        "`node/pkg/lifecycle/startup/startup.go`",
    );
    IDLE_RESERVATION = warning(
        "reservation-outside-pools",
        "these reserved addresses lie in no pool, so the reservation has no effect",
        "correct the range, or remove it",
        "`libcalico-go/lib/ipam` consults reservations only for addresses of pools",
    );
    ALL_RESERVED = refusal(
        "pool-all-reserved",
        "a reservation covers the whole pool, so the pool hands out nothing and IPAM searches all of it first",
        "reserve less, or use `with_manual_assignment(true)` or `with_disabled(true)` on the pool",
        "`api/pkg/apis/projectcalico/v3/ipreservation.go`",
    );
}

/// What no pod and no Service can have.
const SPECIAL: [(Cidr, &str); 5] = [
    (cidr!("127.0.0.0/8"), "the loopback range"),
    (cidr!("169.254.0.0/16"), "the link-local range"),
    (cidr!("224.0.0.0/4"), "the multicast range"),
    (cidr!("fe80::/10"), "the link-local range"),
    (cidr!("ff00::/8"), "the multicast range"),
];

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let Some(addressing) = context.get::<Addressing>() else { return };
    let stated = context.get::<ClusterNetwork>().cloned().unwrap_or_default();
    check_overlaps(context, addressing);
    check_services(context, addressing, &stated);
    check_hosts(context, addressing, &stated);
    // Pools that are managed elsewhere may be anywhere.
    let knows_all = addressing.has_pools() && context.get::<NoDefaultPools>().is_none();
    if knows_all && context.get::<HostLocalIpam>().is_none() {
        for range in stated.pods.iter().filter(|range| !addressing.gives_pods(range.family())) {
            context.report(&NO_POOL, range);
        }
    }
    check_reservations(context, addressing, knows_all);
}

fn check_overlaps(context: &mut ClusterContext<'_>, addressing: &Addressing) {
    // A pool that only exempts addresses from NAT may cover anything but another pool or a special range.
    let pools = addressing.all().map(|pool| (pool.cidr(), pool.title().to_string(), pool.field));
    let special = SPECIAL.map(|(range, what)| (range, format!("{what} {range}"), ""));
    let mut ranges: Vec<_> = pools.chain(special).collect();

    // Ranges nest or are apart, so in sorted order each can only lie in the last one that stood alone.
    ranges.sort_by_key(|(range, ..)| *range);
    let mut alone = &ranges[0];
    for next in &ranges[1..] {
        let ((inner, what, field), (outer, other, other_field)) = (next, alone);
        if outer.overlaps(*inner) {
            let is_apart = !field.is_empty() && !other_field.is_empty() && field != other_field;
            let place = if is_apart { format!(" of `{other_field}`") } else { String::new() };
            let field = if field.is_empty() { *other_field } else { *field };
            context.in_field(field, |context| context.report(&OVERLAP, format_args!("{what} and {other}{place}")));
        } else {
            alone = next;
        }
    }
}

fn check_services(context: &mut ClusterContext<'_>, addressing: &Addressing, stated: &ClusterNetwork) {
    for (at, services) in stated.services.iter().enumerate() {
        let pools = addressing.pools.iter().chain(&addressing.load_balancers);
        let pools = pools.filter(|pool| pool.cidr().overlaps(*services));
        let others = SPECIAL.into_iter().chain(stated.pods.iter().map(|range| (*range, "the pod range")));
        let others = others.chain(stated.services[..at].iter().map(|range| (*range, "the service range")));
        let others = others.filter(|(range, _)| range.overlaps(*services));
        let all = pools.map(|pool| (pool.field, pool.title().to_string()));
        for (field, what) in all.chain(others.map(|(range, what)| ("", format!("{what} {range}")))) {
            let detail = format!("{what} and the service range {services}");
            context.in_field(field, |context| context.report(&OVERLAP, detail));
        }
    }
}

fn check_hosts(context: &mut ClusterContext<'_>, addressing: &Addressing, stated: &ClusterNetwork) {
    let networks = HostNetworks::new(context.hosts().chain(NamesHost::outside_roles(context.cluster())));
    let inside = |range| networks.overlapping(range).filter(move |host| host.addresses().any(|it| range.contains(it)));
    for pool in &addressing.pools {
        let hosts = networks.overlapping(pool.cidr());
        context.in_field(pool.field, |context| context.report_hosts(hosts, &HOLDS_HOSTS, pool.title()));
    }
    for range in &stated.services {
        context.report_hosts(networks.overlapping(*range), &HOLDS_HOSTS, format_args!("the service range {range}"));
    }
    // A part of the hosts' own subnet is a common choice for load balancers.
    for pool in &addressing.load_balancers {
        context.in_field(pool.field, |context| context.report_hosts(inside(pool.cidr()), &HOLDS_ADDRESS, pool.title()));
    }
    for range in &stated.pods {
        context.report_hosts(inside(*range), &HOLDS_ADDRESS, format_args!("the pod range {range}"));
    }
    if addressing.makes_default_pool {
        let range = Addressing::DEFAULT_RANGE;
        context.report_hosts(networks.overlapping(range), &DEFAULT_MISPLACED, "it overlaps the network of these hosts");
        if let Some(pods) = stated.pods.first().filter(|_| !stated.pods.iter().any(|pods| pods.covers(range))) {
            context.report(&DEFAULT_MISPLACED, format_args!("the pod range is {pods}"));
        }
        for services in stated.services.iter().filter(|services| services.overlaps(range)) {
            context.report(&DEFAULT_MISPLACED, format_args!("it overlaps the service range {services}"));
        }
    }
}

fn check_reservations(context: &mut ClusterContext<'_>, addressing: &Addressing, knows_all: bool) {
    let typed = context.all::<Claim<Resource<IpReservationSpec>>>().cloned();
    for reservation in with_raw(context.cluster(), typed) {
        let reserved = reservation.spec.reserved.iter().flatten();
        for range in reserved.filter_map(|it| Cidr::containing(it.address, it.prefix_length).ok()) {
            let subject = format!("{range} in the reservation `{}`", reservation.metadata.name);
            let pools: Vec<_> = addressing.all().filter(|pool| pool.cidr().overlaps(range)).collect();
            context.in_field(reservation.field, |context| {
                if pools.is_empty() && knows_all {
                    context.report(&IDLE_RESERVATION, &subject);
                }
                for pool in pools.iter().filter(|pool| range.covers(pool.cidr()) && pool.is_automatic()) {
                    context.report(&ALL_RESERVED, format_args!("{subject}, and {}", pool.title()));
                }
            });
        }
    }
}
