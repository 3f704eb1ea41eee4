//! The backend, and BGP's peers.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use quote::quote;

use super::settings::{duration, log_level};
use super::{filters, pools};
use crate::calico::kinds::bgp::{
    BgpConfigurationSpec, BgpPeerSpec, BindMode, CommunityOrName, Password, ReversePeering, ServiceRange, SourceAddress,
};
use crate::calico::kinds::filter::BgpFilterSpec;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::kinds::values::Switch;
use crate::calico::{BgpFilter, BgpPeer, Bird, GoBgp, PolicyOnly, VxlanBackend};
use crate::import::code::{Code, call, set};
use crate::import::sketch::{Field, Sketch, field};
use crate::state::found::Found;
use crate::value::{Cidr, Community, Name};

/// Without a DaemonSet it is BIRD, which routes every kind of pool.
fn has_bird(found: &Found<'_>) -> bool {
    !matches!(found.running.backend(), Some("vxlan" | "none" | "gobgp"))
}

pub(super) fn add_backend(sketch: &mut Sketch, found: &Found<'_>) {
    sketch.add(match found.running.backend() {
        Some("vxlan") => field!(backend: VxlanBackend),
        Some("none") => field!(backend: PolicyOnly),
        Some("gobgp") => field!(backend: GoBgp),
        _ => field!(backend: Bird = bird(found)),
    });
}

fn secret(password: Option<Password>) -> Option<(Name, String)> {
    let reference = password?.secret_key_ref?;
    Some((reference.name?, reference.key))
}

fn bird(found: &Found<'_>) -> Code<Bird> {
    let (spec, mut bird): (BgpConfigurationSpec, _) = (found.default(), call!(Bird::new()));
    let ranges =
        |list: &Option<Vec<ServiceRange>>| Vec::from_iter(list.iter().flatten().filter_map(|range| range.cidr));
    let of_pools =
        found.all::<IpPoolSpec>().filter(|(_, pool)| pools::is_for_services(pool) && found.running.has_controller());
    let of_pools: Vec<_> = of_pools.map(|(_, pool)| pool.cidr).collect();
    let peering = [spec.local_workload_peering_ipv4.map(IpAddr::V4), spec.local_workload_peering_ipv6.map(IpAddr::V6)];
    set!(bird.with_as_number <- spec.as_number);
    set!(bird.without_mesh() if !spec.has_mesh());
    set!(bird.with_mesh_password(name, key) for (name, key) in secret(spec.node_mesh_password.clone()));
    set!(bird.with_mesh_max_restart_time <- duration(&spec.node_mesh_max_restart_time));
    set!(bird.with_listen_port <- spec.listen_port);
    set!(bird.with_node_address_only(true) if spec.bind_mode == Some(BindMode::NodeIp));
    set!(bird.with_log_level <- log_level(spec.log_severity_screen));
    set!(bird.with_ignored_interface <- spec.ignored_interfaces.iter().flatten().cloned());
    set!(bird.with_workload_peering_address <- peering.into_iter().flatten());
    set!(bird.advertising_cluster_ips() if !ranges(&spec.service_cluster_ips).is_empty());
    set!(bird.advertising_external_ips <- ranges(&spec.service_external_ips));
    set!(bird.advertising_load_balancer_ips <- ranges(&spec.service_load_balancer_ips).into_iter().filter(|it| !of_pools.contains(it)));
    set!(bird.with_load_balancer_aggregation(false) if spec.service_load_balancer_aggregation == Some(Switch::Disabled));
    if let Some(tagged) = communities(&spec) {
        let named = spec.communities.iter().flatten().filter_map(|it| it.value.zip(it.name.clone()));
        set!(bird.with_community_name(community, name) for (community, name) in named);
        set!(bird.with_communities(range, communities) for (range, communities) in tagged);
    }
    bird
}

/// `None` unless each community is written as `Bird` writes it: by its name if it has one.
fn communities(spec: &BgpConfigurationSpec) -> Option<Vec<(Cidr, Vec<Community>)>> {
    let named = || spec.communities.iter().flatten();
    let value = |tag: &CommunityOrName| match tag {
        CommunityOrName::Value(value) => named().all(|it| it.value != Some(*value)).then_some(*value),
        CommunityOrName::Name(name) => named().find(|it| it.name.as_ref() == Some(name))?.value,
    };
    let tagged = spec.advertisements().iter();
    tagged.map(|it| Some((it.cidr?, it.communities.as_ref()?.iter().map(value).collect::<Option<_>>()?))).collect()
}

pub(super) fn add_peers(sketch: &mut Sketch, found: &Found<'_>) {
    if !has_bird(found) {
        return;
    }
    let mut typed = BTreeMap::new();
    for (name, spec) in found.all::<BgpFilterSpec>() {
        if let Some(filter) = name.parse().ok().and_then(|name| filters::filter(name, &spec)) {
            typed.insert(name, sketch.function("filter", name, quote!(BgpFilter), filter));
        }
    }
    let (mut peers, mut used) = (Vec::new(), BTreeSet::new());
    for (name, spec) in found.all::<BgpPeerSpec>() {
        let names = spec.filter_names().to_vec();
        let own: Option<Vec<_>> = names.iter().map(|name| typed.get(name.as_str()).cloned()).collect();
        if let Some(peer) = own.and_then(|filters| peer(name.parse().ok()?, spec, filters)) {
            used.extend(names.iter().map(Name::to_string));
            peers.push(peer);
        }
    }
    sketch.add(Field::of_all(["peer", "peers"], quote!(BgpPeer), peers));
    let unused = typed.into_iter().filter(|(name, _)| !used.contains(*name)).map(|(_, filter)| filter).collect();
    sketch.add(Field::of_all(["spare_filter", "spare_filters"], quote!(BgpFilter), unused));
}

fn peer(name: Name, spec: BgpPeerSpec, filters: Vec<Code<BgpFilter>>) -> Option<Code<BgpPeer>> {
    let mut peer = match (spec.address(), spec.remote_nodes(), spec.workloads()) {
        (Some(address), None, None) => call!(BgpPeer::router(name, address, spec.as_number?)),
        (None, Some(nodes), None) => call!(BgpPeer::nodes(name, nodes.clone())),
        (None, None, Some(pods)) => call!(BgpPeer::workloads(name, pods.clone(), spec.as_number?)),
        _ => return None,
    };
    set!(peer.with_port <- spec.port());
    set!(peer.only_on_host <- spec.node);
    set!(peer.with_node_selector <- spec.node_selector);
    set!(peer.with_password(name, key) for (name, key) in secret(spec.password));
    set!(peer.keeping_next_hop() if spec.keep_original_next_hop == Some(true));
    set!(peer.with_next_hop <- spec.next_hop_mode);
    set!(peer.with_local_as_number <- spec.local_as_number);
    set!(peer.with_own_as_allowed <- spec.num_allowed_local_as_numbers.and_then(|times| u8::try_from(times).ok()));
    set!(peer.with_node_address_as_source(false) if spec.source_address == Some(SourceAddress::None));
    set!(peer.with_gateway <- spec.reachable_by);
    set!(peer.with_ttl_security <- spec.ttl_security);
    set!(peer.with_reverse_peering(false) if spec.reverse_peering == Some(ReversePeering::Manual));
    set!(peer.with_keepalive_time <- duration(&spec.keepalive_time));
    set!(peer.with_max_restart_time <- duration(&spec.max_restart_time));
    set!(peer.with_filter <- filters);
    Some(peer)
}
