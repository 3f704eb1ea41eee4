//! Pools, reservations, and the ranges of the control plane.

use proc_macro2::TokenStream;
use quote::quote;

use crate::calico::kinds::bgp::BgpConfigurationSpec;
use crate::calico::kinds::ipam::IpReservationSpec;
use crate::calico::kinds::pool::{AllowedUse, AssignmentMode, IpPoolSpec, TunnelMode};
use crate::calico::{
    ClusterNetwork, Encapsulation, IpPool, IpReservation, Ipip, LoadBalancerPool, NoDefaultPools, PoolUse,
    Unencapsulated, Vxlan,
};
use crate::format::kubernetes::CALICO;
use crate::format::kubernetes::Object;
use crate::import::basis::kubeadm;
use crate::import::code::{Code, Literal, call, set};
use crate::import::sketch::{Field, Sketch, field};
use crate::state::found::{Found, parsed};
use crate::state::keyed::{items, json, text};
use crate::value::{Cidr, Family, Name};

pub(super) fn is_for_services(pool: &IpPoolSpec) -> bool {
    pool.allowed_uses.as_deref() == Some(&[AllowedUse::LoadBalancer])
}

/// A pool for pods, of any encapsulation.
pub(super) enum Typed {
    Ipip(Code<IpPool<Ipip>>),
    Vxlan(Code<IpPool<Vxlan>>),
    Routed(Code<IpPool<Unencapsulated>>),
}

impl Typed {
    /// With `is_spelt`, the code names the encapsulation.
    pub(super) fn new(
        found: &Found<'_>,
        name: Name,
        spec: IpPoolSpec,
        is_outside: bool,
        is_spelt: bool,
    ) -> Option<Self> {
        // Two encapsulations have `cross_subnet`, so the compiler must know which before that call.
        let is_cross = [spec.ipip_mode, spec.vxlan_mode].contains(&Some(TunnelMode::CrossSubnet));
        let spelt = |of_type| (is_spelt || is_cross).then_some(of_type);
        Some(match (spec.ipip_mode, spec.vxlan_mode) {
            (Some(_), None) => {
                let mut pool = pool::<Ipip>(spelt(quote!(Ipip)), name, spec, is_outside);
                set!(pool.cross_subnet() if is_cross);
                Self::Ipip(pool)
            }
            (None, Some(_)) => {
                let mut pool = pool::<Vxlan>(spelt(quote!(Vxlan)), name, spec, is_outside);
                set!(pool.cross_subnet() if is_cross);
                Self::Vxlan(pool)
            }
            (None, None) => {
                let mut pool = pool::<Unencapsulated>(spelt(quote!(Unencapsulated)), name, spec, is_outside);
                // Its pods have a network, and Calico does not route it.
                set!(pool.routed_outside() if found.running.backend() == Some("none"));
                Self::Routed(pool)
            }
            (Some(_), Some(_)) => return None,
        })
    }
}

/// With `is_elsewhere`, `found` has only the pools that are not the installer's.
pub(super) fn add(sketch: &mut Sketch, found: &Found<'_>, is_elsewhere: bool) {
    let pod_ranges = add_ranges(sketch, found);
    let (mut ipip, mut vxlan, mut routed, mut public) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (name, spec) in found.all::<IpPoolSpec>() {
        let Ok(name) = name.parse::<Name>() else { continue };
        if is_for_services(&spec) {
            public.extend(found.running.has_controller().then(|| for_services(found, name, &spec)));
            continue;
        }
        let is_outside = !pod_ranges.is_empty() && !pod_ranges.iter().any(|range| range.covers(spec.cidr));
        // Beside pools that the Installation holds, this mark is what keeps another one out of it.
        let listing = found.running.installation.as_ref().filter(|it| !it.pools().is_empty() && !is_elsewhere);
        let is_outside = listing.map_or(is_outside, |it| !it.holds(name.as_str()) && spec.namespace_selector.is_none());
        match Typed::new(found, name, spec, is_outside, false) {
            Some(Typed::Ipip(pool)) => ipip.push(pool),
            Some(Typed::Vxlan(pool)) => vxlan.push(pool),
            Some(Typed::Routed(pool)) => routed.push(pool),
            None => {}
        }
    }
    let kinds = [ipip.len(), vxlan.len(), routed.len()].into_iter().filter(|count| *count > 0).count();
    let names = |own| if kinds == 1 { ["pool", "pools"] } else { own };
    sketch.add(Field::of_all(names(["ipip_pool", "ipip_pools"]), quote!(IpPool<Ipip>), ipip));
    sketch.add(Field::of_all(names(["vxlan_pool", "vxlan_pools"]), quote!(IpPool<Vxlan>), vxlan));
    sketch.add(Field::of_all(names(["routed_pool", "routed_pools"]), quote!(IpPool<Unencapsulated>), routed));
    sketch.add(Field::of_all(["service_pool", "service_pools"], quote!(LoadBalancerPool), public));
    let reservations = found.running.live.of_kind(CALICO, "IPReservation").filter_map(reservation).collect();
    sketch.add(Field::of_all(["reservation", "reservations"], quote!(IpReservation), reservations));

    if found.running.live.of_kind(CALICO, "IPPool").len() == 0 && !is_elsewhere {
        sketch.assume("the dump has no IPPool, so the program leaves pools alone; on etcd only calicoctl lists them");
        sketch.add(field!(pools: NoDefaultPools));
    }
}

/// Returns the ranges of pods.
fn add_ranges(sketch: &mut Sketch, found: &Found<'_>) -> Vec<Cidr> {
    let networking = &kubeadm(&found.running)["networking"];
    let listed =
        |key: &str| Vec::from_iter(text(&networking[key]).split(',').filter_map(|it| it.trim().parse::<Cidr>().ok()));
    let advertised =
        found.default::<BgpConfigurationSpec>().service_cluster_ips.into_iter().flatten().filter_map(|it| it.cidr);
    let served =
        found.running.live.find("networking.k8s.io", "ServiceCIDR", "", "kubernetes").map(json).unwrap_or_default();
    // `Bird` advertises exactly the ranges that are stated here.
    let sources = [
        advertised.collect(),
        items(&served["spec"]["cidrs"]).iter().filter_map(parsed).collect(),
        listed("serviceSubnet"),
    ];
    let (pods, services) =
        (listed("podSubnet"), sources.into_iter().find(|ranges| !ranges.is_empty()).unwrap_or_default());
    if !pods.is_empty() || !services.is_empty() {
        let mut ranges = call!(ClusterNetwork::new());
        set!(ranges.with_pod_range <- pods.clone());
        set!(ranges.with_service_range <- services);
        sketch.add(field!(ranges: ClusterNetwork = ranges));
    }
    pods
}

fn pool<E: Encapsulation + Clone + PartialEq>(
    of_type: Option<TokenStream>,
    name: Name,
    spec: IpPoolSpec,
    is_outside: bool,
) -> Code<IpPool<E>> {
    let (family, mut pool): (_, Code<IpPool<E>>) = (spec.cidr.family(), call!(IpPool::new(spec.cidr)));
    if let Some(of_type) = of_type {
        let range = spec.cidr.tokens();
        pool.tokens = quote!(IpPool::<#of_type>::new(#range));
    }
    let has_nat = spec.nat_outgoing == Some(true);
    let purpose = match spec.allowed_uses.as_deref() {
        Some([AllowedUse::Workload]) if spec.namespace_selector.is_none() => Some(PoolUse::Pods),
        Some([AllowedUse::Tunnel]) => Some(PoolUse::Tunnels),
        None if spec.namespace_selector.is_some() => Some(PoolUse::PodsAndTunnels),
        _ => None,
    };
    set!(pool.with_name(name) if pool.value.clone().with_name(name.clone()) != pool.value);
    set!(pool.with_block_size <- spec.block_size.filter(|size| *size != family.choose(26, 122)));
    set!(pool.with_nat(has_nat) if has_nat != (family == Family::V4));
    set!(pool.with_node_selector <- spec.node_selector);
    set!(pool.with_namespace_selector <- spec.namespace_selector);
    set!(pool.with_use <- purpose);
    set!(pool.with_manual_assignment(true) if spec.assignment_mode == Some(AssignmentMode::Manual));
    set!(pool.with_bgp_export(false) if spec.disable_bgp_export == Some(true));
    set!(pool.with_disabled(true) if spec.disabled == Some(true));
    set!(pool.outside_pod_range() if is_outside);
    pool
}

fn for_services(found: &Found<'_>, name: Name, spec: &IpPoolSpec) -> Code<LoadBalancerPool> {
    let mut pool = call!(LoadBalancerPool::new(spec.cidr));
    let usual_size = spec.cidr.family().choose(26, 122).max(spec.cidr.prefix_length());
    let advertised = found.default::<BgpConfigurationSpec>().service_load_balancer_ips.unwrap_or_default();
    set!(pool.with_name(name) if pool.value.clone().with_name(name.clone()) != pool.value);
    set!(pool.with_block_size <- spec.block_size.filter(|size| *size != usual_size));
    set!(pool.with_advertisement(false) if !advertised.iter().any(|range| range.cidr == Some(spec.cidr)));
    set!(pool.with_manual_assignment(true) if spec.assignment_mode == Some(AssignmentMode::Manual));
    set!(pool.with_disabled(true) if spec.disabled == Some(true));
    pool
}

fn reservation(object: &Object) -> Option<Code<IpReservation>> {
    let (name, spec) = (object.name().parse::<Name>().ok()?, object.data().get::<IpReservationSpec>("/spec")?);
    let ranges: Vec<Cidr> = spec.reserved?.iter().map(|range| range.to_string().parse().ok()).collect::<Option<_>>()?;
    let mut reservation = call!(IpReservation::new(*ranges.first()?));
    set!(reservation.with_name(name) if reservation.value.clone().with_name(name.clone()) != reservation.value);
    set!(reservation.with_range <- ranges.into_iter().skip(1));
    Some(reservation)
}
