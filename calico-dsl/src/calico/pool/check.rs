//! Checks pools: each alone, against each other, and against services, hosts and the backend.

use super::{ClusterNetwork, HostLocalIpam, Pool, Tunnel};
use crate::calico::network::Network;
use crate::calico::release::Feature;
use crate::calico::selection::Groups;
use crate::calico::{Backend, felix_routing};
use crate::cidr;
use crate::model::ClusterContext;
use crate::rule::rules;
use crate::value::{Cidr, Family};

const VALIDATOR: &str =
    "`libcalico-go/lib/validator/v3/validator.go` and `lib/clientv3/ippool.go`; the CRD does not check it";

rules! {
    DEFAULT_POOL = warning(
        "default-pool",
        "no pool is declared, so the first calico-node to start makes 192.168.0.0/16 without encapsulation",
        "add a field of type `IpPool`, or `NoDefaultPools` if pools are managed elsewhere",
        "`node/pkg/lifecycle/startup/startup.go`",
    );
    VXLAN_WITHOUT_POOL = error(
        "vxlan-needs-pool",
        "no pool is declared, and the one that calico-node would make has no routes with `VxlanBackend`",
        "add a field of type `IpPool<Vxlan>`",
        "`CALICO_IPV4POOL_VXLAN` defaults to `Never`",
    );
    UNROUTED = error(
        "pool-unrouted",
        "neither BGP, Felix nor an outside network routes the pool",
        "use `Bird`, let `Felix` program cluster routes, or mark an unencapsulated pool `routed_outside`",
        "Calico's manual, \"Overlay networking\"",
    );
    IPIP_ON_IPV6 = error("pool-ipip-ipv6", "IPIP does not carry IPv6", "use `IpPool<Vxlan>` or `IpPool<Unencapsulated>`", VALIDATOR);
    BLOCK_SIZE = error(
        "pool-block-size",
        "the block size is impossible for the pool",
        "keep it within 20 to 32 for IPv4 or 116 to 128 for IPv6, and the pool at least one block large",
        VALIDATOR,
    );
    OVERLAP = error("pool-overlap", "two address ranges overlap", "move or shrink one of them", VALIDATOR);
    GLOBAL_SELECTOR = error("selector-global", "`global()` does not select nodes", "use `all()` or labels", VALIDATOR);
    HOLDS_HOSTS = error(
        "range-holds-hosts",
        "a range for pods or services takes in hosts",
        "choose a range apart from the hosts' networks",
        "Calico's manual, \"Create multiple IP pools\"",
    );
    OUTSIDE_POD_RANGE = error(
        "pool-outside-pod-range",
        "the pool lies outside the cluster's pod range, so kube-proxy would masquerade its traffic",
        "move it inside, or mark it `outside_pod_range`",
        "Calico's manual, \"Migrate from one IP pool to another\"",
    );
    FEW_BLOCKS = warning(
        "pool-few-blocks",
        "there are fewer blocks than hosts, so hosts must borrow single addresses from each other",
        "use a larger pool or smaller blocks",
        "Calico's manual, \"Change IP pool block size\"",
    );
    UNSELECTED = warning(
        "host-without-pool",
        "no pool selects these hosts, so their pods get no address",
        "label the hosts, or widen a pool's selector",
        "Calico's manual, \"Assign IP addresses based on topology\"",
    );
    HOST_LOCAL_ON_ETCD = warning(
        "host-local-on-etcd",
        "on etcd, Calico does not learn the Nodes' pod ranges, and so does not route them",
        "use `KubernetesDatastore`, or Calico's own IPAM",
        "`libcalico-go/lib/backend/k8s` derives block affinities from `podCIDR`; the etcd backend does not",
    );
}

pub(in crate::calico) fn check(context: &mut ClusterContext<'_>, network: &Network) {
    let world = context.world();
    if network.makes_default_pool && network.nodes(world).next().is_some() {
        context.report(if network.backend == Some(Backend::Vxlan) { &VXLAN_WITHOUT_POOL } else { &DEFAULT_POOL }, "");
    }
    let speaks_bgp = network.backend.is_none_or(Backend::speaks_bgp);
    let is_host_local = world.get::<HostLocalIpam>().is_some();
    if is_host_local && speaks_bgp && !network.is_on_kubernetes {
        context.report(&HOST_LOCAL_ON_ETCD, "");
    }
    let felix_routes = felix_routing::programs_routes(world);
    for pool in &network.pools {
        check_alone(context, network, pool);
        if !speaks_bgp && pool.needs_bgp(network, felix_routes) {
            context.report(&UNROUTED, pool.cidr);
        }
    }
    let families = Family::BOTH.map(|family| network.pools.iter().filter(|pool| pool.cidr.family() == family).count());
    if !matches!(families, [0, 0] | [1, 0 | 1]) {
        context.accept(network.release.require(Feature::V3Api, "anything but one IPv4 pool and at most one IPv6 pool"));
    }
    check_ranges(context, network);
    if !is_host_local && !network.pools.is_empty() && network.pools.iter().all(has_blocks) {
        check_capacity(context, network);
    }
}

fn has_block_size(pool: &Pool) -> bool {
    let bits = pool.cidr.family().bits();
    (bits - 12..=bits).contains(&pool.block_size())
}

fn has_blocks(pool: &Pool) -> bool {
    has_block_size(pool) && pool.cidr.prefix_length() <= pool.block_size()
}

fn check_alone(context: &mut ClusterContext<'_>, network: &Network, pool: &Pool) {
    let (cidr, family, block) = (pool.cidr, pool.cidr.family(), pool.block_size());
    if pool.tunnel == Tunnel::Ipip && family == Family::V6 {
        context.report(&IPIP_ON_IPV6, cidr);
    }
    if !has_block_size(pool) {
        context.report(&BLOCK_SIZE, format_args!("/{block} in {cidr}"));
    } else if !has_blocks(pool) {
        context.report(&BLOCK_SIZE, format_args!("{cidr} is smaller than one /{block} block"));
    }
    if block != family.choose(26, 122) {
        context.accept(network.release.require(Feature::BgpSelectors, "a pool's block size"));
    }
    // Before the variable came, calico-node made the pools of both families with NAT.
    if !pool.nat {
        context.accept(network.release.require(Feature::PoolNatVariable, "a pool without NAT"));
    }
    if let Some(selector) = &pool.nodes {
        context.accept(network.release.require(Feature::Current, "a pool's node selector"));
        if selector.matcher().uses_global() {
            context.report(&GLOBAL_SELECTOR, format_args!("the pool {cidr}"));
        }
    }
    let pod_ranges = context.get::<ClusterNetwork>().map_or(&[][..], |ranges| &ranges.pods);
    if !pod_ranges.is_empty() && !pool.is_outside_pod_range && !pod_ranges.iter().any(|range| range.covers(cidr)) {
        context.report(&OUTSIDE_POD_RANGE, cidr);
    }
}

fn check_ranges(context: &mut ClusterContext<'_>, network: &Network) {
    const LINK_LOCAL: &str = "the link-local range";
    let stated = context.get::<ClusterNetwork>().cloned().unwrap_or_default();
    let mut ranges: Vec<(Cidr, &str)> = network.pools.iter().map(|pool| (pool.cidr, "the pool")).collect();
    ranges.extend(stated.services.iter().map(|range| (*range, "the service range")));
    ranges.extend([cidr!("169.254.0.0/16"), cidr!("fe80::/10")].map(|range| (range, LINK_LOCAL)));

    // Ranges nest or are apart, so in sorted order each can only lie in the last one that stood alone.
    ranges.sort();
    ranges.dedup_by(|(inner, what), (outer, other)| {
        let overlaps = outer.overlaps(*inner);
        if overlaps {
            context.report(&OVERLAP, format_args!("{what} {inner} and {other} {outer}"));
        }
        overlaps
    });
    for pods in &stated.pods {
        for services in stated.services.iter().filter(|services| services.overlaps(*pods)) {
            context.report(&OVERLAP, format_args!("the pod range {pods} and the service range {services}"));
        }
    }

    ranges.retain(|range| range.1 != LINK_LOCAL);
    let mut taken = vec![Vec::new(); ranges.len()];
    for host in context.hosts() {
        for address in host.addresses() {
            let alone = Cidr::containing(address, Family::of(address).bits()).ok();
            let Some(span) = host.subnet(Family::of(address)).or(alone) else { continue };
            let after = ranges.partition_point(|(range, _)| *range < span);
            let mut near = (after.saturating_sub(1)..ranges.len()).take(2);
            if let Some(at) = near.find(|at| ranges[*at].0.overlaps(span)) {
                taken[at].push(host);
            }
        }
    }
    for ((range, what), hosts) in ranges.iter().zip(taken) {
        context.report_hosts(hosts, &HOLDS_HOSTS, format_args!("{what} {range}"));
    }
}

fn check_capacity(context: &mut ClusterContext<'_>, network: &Network) {
    let groups = Groups::new(context.world(), network);
    for family in Family::BOTH.into_iter().filter(|family| network.gives_pods(*family)) {
        // Pools with one selector are filled one after the other, so their blocks add up.
        let mut blocks = std::collections::BTreeMap::new();
        for pool in network.pools.iter().filter(|pool| pool.cidr.family() == family) {
            let count = 1_u64 << pool.block_size().saturating_sub(pool.cidr.prefix_length()).min(40);
            blocks.entry(pool.nodes.as_ref()).or_insert((0, pool.cidr)).0 += count;
        }
        let for_all = blocks.get(&None).map_or(0, |(count, _)| *count);
        let (mut is_served, mut is_known) = (vec![false; groups.len()], true);
        for (selector, (count, first)) in &blocks {
            let Some(selected) = groups.select(*selector) else {
                is_known = false;
                continue;
            };
            selected.iter().for_each(|group| is_served[*group] = true);
            let hosts: usize = selected.iter().map(|group| groups.hosts(*group).len()).sum();
            let count =
                if selector.is_some() { count + for_all } else { blocks.values().map(|(count, _)| count).sum() };
            if count < hosts as u64 {
                context.report(&FEW_BLOCKS, format_args!("{first} leaves {count} for {hosts} hosts"));
            }
        }
        let unserved =
            (0..groups.len()).filter(|group| is_known && !is_served[*group]).flat_map(|group| groups.hosts(group));
        context.report_hosts(unserved.copied(), &UNSELECTED, family);
    }
}
