//! Checks each pool: that Calico accepts it, and that something routes it.

use super::addressing::Addressing;
use super::entry::{Pool, Tunnel};
use super::load_balancer::NO_CONTROLLER;
use super::ranges::{ClusterNetwork, HostLocalIpam};
use crate::calico::common::claims::{Overhead, RunsController};
use crate::calico::dataplane::Backend;
use crate::calico::datastore::Datastore;
use crate::calico::kinds::pool::{AllowedUse, TunnelMode};
use crate::calico::release::{Feature, Release};
use crate::cidr;
use crate::model::ClusterContext;
use crate::rule::rules;
use crate::value::Family;

pub(super) const VALIDATOR: &str =
    "`libcalico-go/lib/validator/v3/validator.go` and `lib/clientv3/ippool.go`; the CRD does not check it";

rules! {
    UNROUTED = error(
        "pool-unrouted",
        "neither BGP, Felix nor an outside network routes the pool",
        "use `Bird`, let Felix route the pool with `Felix::with_cluster_routes`, or mark an unencapsulated pool \
         `routed_outside`",
        "Calico's manual, \"Overlay networking\"",
    );
    BESIDE_TUNNEL = error(
        "pool-unrouted-beside-tunnel",
        "Felix 3.32 routes an unencapsulated pool only if its family uses no tunnel, and BIRD leaves the pool to Felix",
        "state Calico 3.33, give the pool a tunnel, or leave cluster routes to `Bird`",
        "`felix/dataplane/linux/int_dataplane.go` starts `noEncapManager` only without VXLAN, IPIP and WireGuard",
    );
    NOT_EXPORTED = refusal(
        "pool-not-exported",
        "only BGP routes this pool, and it is not exported, so its pods are out of reach of other nodes",
        "use `with_bgp_export(true)`, and keep its routes from the routers with a `BgpFilter`",
        "`confd/etc/calico/confd/templates/bird_ipam.cfg.template` rejects such a pool for every peer",
    );
    IPIP_ON_IPV6 = error("pool-ipip-ipv6", "IPIP does not carry IPv6", "use `IpPool<Vxlan>` or `IpPool<Unencapsulated>`", VALIDATOR);
    BLOCK_SIZE = error(
        "pool-block-size",
        "the block size is impossible for the pool",
        "keep it within 20 to 32 for IPv4 or 116 to 128 for IPv6, and the pool at least one block large",
        VALIDATOR,
    );
    CONTRADICTS = error(
        "pool-contradiction",
        "Calico refuses these settings in one pool",
        "remove one of them, or use two pools",
        "`validateIPPoolSpec` in `libcalico-go/lib/validator/v3/validator.go`",
    );
    OUTSIDE_POD_RANGE = error(
        "pool-outside-pod-range",
        "the pool lies outside the cluster's pod range, so kube-proxy would masquerade its traffic",
        "move it inside, or mark it `outside_pod_range`; for the addresses of Services, use `LoadBalancerPool`",
        "Calico's manual, \"Migrate from one IP pool to another\"",
    );
    PRIVATE_WITHOUT_NAT = warning(
        "pool-private-without-nat",
        "this IPv6 pool is private and tunnelled and has no NAT, so replies from outside the cluster do not reach its pods",
        "state `with_nat(true)`, or `with_nat(false)` if the network routes the pool",
        "NAT is off for IPv6 by default; Calico's manual, \"Configure dual stack or IPv6 only\"",
    );
    NO_TUNNEL_ADDRESS = refusal(
        "pool-disabled-tunnel",
        "every pool of this tunnel is disabled, so nodes have no tunnel address, and pods that are left in it may be cut off",
        "keep an enabled pool with the same encapsulation until the disabled one is empty",
        "`node/pkg/allocateip/allocateip.go` takes tunnel addresses only from enabled pools",
    );
    HOST_LOCAL_ON_ETCD = refusal(
        "host-local-on-etcd",
        "on etcd, Calico does not learn the Nodes' pod ranges, and so does not route them",
        "use `KubernetesDatastore`, or Calico's own IPAM",
        "`libcalico-go/lib/backend/k8s` derives block affinities from `podCIDR`; the etcd backend does not",
    );
    HOST_LOCAL_VXLAN = error(
        "host-local-vxlan",
        "with `HostLocalIpam` no node gets the tunnel address that VXLAN needs",
        "use `IpPool<Ipip>` or `IpPool<Unencapsulated>` with `Bird`, or remove `HostLocalIpam`",
        "`node/pkg/allocateip/allocateip.go` then allocates none, and `lib/backend/k8s/resources/node.go` derives only IPIP's",
    );
    UNADVERTISED = refusal(
        "load-balancer-unadvertised",
        "only BIRD advertises a `LoadBalancerPool`, so no router learns of its addresses",
        "use the backend `Bird`, or state `with_advertisement(false)` if something else brings its traffic to the nodes",
        "`confd/pkg/backends/calico/routes.go`",
    );
}

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let (Some(release), Some(addressing)) = (context.get::<Release>(), context.get::<Addressing>()) else { return };
    let backend = context.get::<Backend>().copied();
    let is_on_kubernetes = context.get().is_some_and(Datastore::is_kubernetes);
    let is_host_local = context.get::<HostLocalIpam>().is_some();
    if is_host_local && !is_on_kubernetes && backend != Some(Backend::PolicyOnly) {
        context.report(&HOST_LOCAL_ON_ETCD, "");
    }
    for pool in addressing.all().filter(|pool| !pool.is_described()) {
        context.in_field(pool.field, |context| {
            check_accepted(context, pool);
            if pool.intent.is_typed {
                check_release(context, release, pool);
            }
        });
    }
    for pool in addressing.pools.iter().filter(|pool| !pool.is_described()) {
        context.in_field(pool.field, |context| {
            check_routed(context, release, addressing, pool);
            check_reach(context, pool);
            let needs_vxlan = pool.tunnel() == Tunnel::Vxlan && !has_wireguard(context, pool.family());
            if is_host_local && is_on_kubernetes && needs_vxlan && backend != Some(Backend::PolicyOnly) {
                context.report(&HOST_LOCAL_VXLAN, pool.title());
            }
        });
    }
    for pool in &addressing.load_balancers {
        context.in_field(pool.field, |context| {
            if pool.intent.is_advertised && backend.is_some_and(|backend| backend != Backend::Bird) {
                context.report(&UNADVERTISED, pool.title());
            }
            let is_known = || {
                release.require(Feature::LOAD_BALANCER_CONTROLLER, format_args!("`LoadBalancer` in {}", pool.title()))
            };
            if !pool.intent.is_typed
                && context.accept(is_known()).is_some()
                && context.get::<RunsController>().is_none()
            {
                context.report(&NO_CONTROLLER, pool.title());
            }
        });
    }
    let counts = Family::BOTH.map(|family| addressing.pools_of(family).count());
    if addressing.has_typed_pools() && !matches!(counts, [0, 0] | [1, 0 | 1]) {
        context.accept(release.require(Feature::V3_API, "anything but one IPv4 pool and at most one IPv6 pool"));
    }
}

/// What calicoctl checks.
fn check_accepted(context: &mut ClusterContext<'_>, pool: &Pool) {
    let block = pool.block_size();
    if pool.tunnel() == Tunnel::Ipip && pool.family() == Family::V6 {
        context.report(&IPIP_ON_IPV6, pool.title());
    }
    if !pool.has_valid_block_size() {
        context.report(&BLOCK_SIZE, format_args!("/{block} in {}", pool.title()));
    } else if !pool.has_blocks() && !pool.is_disabled() {
        context.report(&BLOCK_SIZE, format_args!("{} is smaller than one /{block} block", pool.title()));
    }
    let (for_services, for_tunnels) = (pool.allows(AllowedUse::LoadBalancer), pool.allows(AllowedUse::Tunnel));
    let namespaces = pool.spec.namespace_selector.as_ref().filter(|selector| !selector.as_str().is_empty());
    let selects_nodes = pool.node_selector().is_some_and(|selector| !["", "all()"].contains(&selector.as_str()));
    let contradictions = [
        (pool.tunnel() == Tunnel::Ipip && pool.mode(Tunnel::Vxlan) != TunnelMode::Never, "uses both IPIP and VXLAN"),
        (for_services && (for_tunnels || pool.allows(AllowedUse::Workload)), "serves load balancers and others"),
        (for_services && pool.tunnel() != Tunnel::None, "serves load balancers and has a tunnel"),
        (for_services && selects_nodes, "serves load balancers and selects nodes"),
        (for_services && !pool.is_exported(), "serves load balancers and is not exported"),
        (for_tunnels && namespaces.is_some(), "serves tunnels and selects namespaces"),
        (namespaces.is_some_and(|selector| selector.matcher().uses_global()), "selects namespaces by `global()`"),
    ];
    for (_, fault) in contradictions.iter().filter(|(holds, _)| *holds) {
        context.report(&CONTRADICTS, format_args!("{} {fault}", pool.title()));
    }
}

fn check_release(context: &mut ClusterContext<'_>, release: &Release, pool: &Pool) {
    let spec = &pool.spec;
    let settings = [
        (pool.block_size() != pool.family().choose(26, 122), Feature::BLOCK_SIZES, "the block size"),
        // Before the variable came, calico-node made the pools of both families with NAT.
        (!pool.has_nat(), Feature::POOL_NAT_VARIABLE, "the lack of NAT"),
        (pool.is_disabled(), Feature::V3_API, "`with_disabled`"),
        (spec.node_selector.is_some(), Feature::POOL_SELECTORS, "the node selector"),
        (spec.namespace_selector.is_some(), Feature::POOL_NAMESPACE_SELECTORS, "the namespace selector"),
        (spec.allowed_uses.is_some(), Feature::POOL_USES, "`with_use`"),
        (!pool.is_exported(), Feature::POOL_USES, "`with_bgp_export`"),
        (spec.assignment_mode.is_some(), Feature::MANUAL_POOLS, "`with_manual_assignment`"),
    ];
    for (_, feature, setting) in settings.iter().filter(|(is_stated, ..)| *is_stated) {
        context.accept(release.require(*feature, format_args!("{setting} of {}", pool.title())));
    }
}

/// WireGuard has routes of its own to the pods of its peers, whatever their pool's encapsulation.
fn has_wireguard(context: &ClusterContext<'_>, family: Family) -> bool {
    context.all::<Overhead>().any(|overhead| *overhead == Overhead::wireguard(family))
}

/// Whether other nodes get routes to its pods.
fn check_routed(context: &mut ClusterContext<'_>, release: &Release, addressing: &Addressing, pool: &Pool) {
    let (family, tunnel) = (pool.family(), pool.tunnel());
    if !addressing.needs_bgp(pool) {
        let has_tunnel = [Tunnel::Ipip, Tunnel::Vxlan].iter().any(|it| addressing.uses(*it, family));
        let is_left_to_felix = tunnel == Tunnel::None && !pool.intent.is_routed_outside;
        if is_left_to_felix
            && has_tunnel
            && !has_wireguard(context, family)
            && !release.has(Feature::FELIX_ROUTES_BESIDE_TUNNELS)
        {
            context.report(&BESIDE_TUNNEL, pool.title());
        }
    } else if context.get().copied().is_none_or(Backend::speaks_bgp) {
        if !pool.is_exported() && pool.allows(AllowedUse::Workload) {
            context.report(&NOT_EXPORTED, pool.title());
        }
    } else {
        context.report(&UNROUTED, to_be_marked(pool));
    }
    let mut alike = addressing.pools_of(family).filter(|other| other.tunnel() == tunnel);
    if pool.is_disabled() && tunnel != Tunnel::None && alike.all(Pool::is_disabled) {
        context.report(&NO_TUNNEL_ADDRESS, pool.title());
    }
}

/// Whether its pods reach Services and the outside under their own address.
fn check_reach(context: &mut ClusterContext<'_>, pool: &Pool) {
    if !pool.allows(AllowedUse::Workload) {
        return;
    }
    let pod_ranges = context.get::<ClusterNetwork>().map_or(&[][..], |ranges| &ranges.pods);
    let is_outside = !pod_ranges.is_empty() && !pod_ranges.iter().any(|range| range.covers(pool.cidr()));
    if is_outside && !pool.intent.is_outside_pod_range {
        context.report(&OUTSIDE_POD_RANGE, to_be_marked(pool));
    }
    let is_hidden = cidr!("fc00::/7").covers(pool.cidr()) && pool.tunnel() != Tunnel::None;
    if is_hidden && !pool.has_nat() && pool.intent.is_typed && !pool.intent.states_nat {
        context.report(&PRIVATE_WITHOUT_NAT, pool.title());
    }
}

/// The pool, for a finding whose fix is a mark that only an `IpPool` can bear.
fn to_be_marked(pool: &Pool) -> String {
    let hint = if pool.intent.is_typed { "" } else { "; to mark a raw pool, add an `IpPool` of the same name" };
    format!("{}{hint}", pool.title())
}
