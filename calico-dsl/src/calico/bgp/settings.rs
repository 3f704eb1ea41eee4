//! Checks each peer and each configuration by itself.

use std::net::IpAddr;

use super::bird::Bird;
use super::routing::{Configuration, DEFAULT, Peer, Routing, typed_filters};
use super::rules::{BAD_SETTING, INEFFECTIVE, NEEDS_BIRD, NEVER_UP, RANGES_ONLY, holding, needs_api};
use super::{filter_check, password};
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec, CommunityOrName};
use crate::calico::kinds::values::Period;
use crate::calico::kinds::{Kind, Resource};
use crate::calico::pool::Addressing;
use crate::calico::release::{Feature, Release};
use crate::model::ClusterContext;
use crate::model::pass::Claim;
use crate::value::AsNumber;

/// The most seconds that the twelve bits of RFC 4724 can say.
const MOST_RESTART_TIME: f64 = 4095.0;

/// BIRD's, in seconds, which Calico has no setting for.
const HOLD_TIME: f64 = 240.0;

const NO_AS: Option<AsNumber> = Some(AsNumber::new(0));

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let (Some(release), Some(routing)) = (cluster.get::<Release>(), cluster.get::<Routing>()) else { return };
    if cluster.get::<Bird>().is_none() {
        // The judge has refused the typed ones, which come first.
        if let Some(peer) = routing.peers.get(cluster.all::<Peer>().count()) {
            let name = &peer.metadata.name;
            context.in_field(peer.field, |context| context.report(&NEEDS_BIRD, format_args!("the peer `{name}`")));
        }
        return;
    }
    routing.typed_configuration.iter().for_each(|it| require_fields(context, release, it));
    for configuration in &routing.configurations {
        context.in_field(configuration.field, |context| check_configuration(context, configuration));
    }
    if release.has(Feature::V3_API) {
        cluster.all::<Peer>().for_each(|peer| require_fields(context, release, peer));
        typed_filters(cluster).for_each(|filter| require_fields(context, release, filter));
        for peer in &routing.peers {
            context.in_field(peer.field, |context| check_peer(context, release, routing, peer));
        }
        filter_check::check(context, release, routing);
    }
}

/// Holds a typed resource to the release, as `checks/objects.rs` does a raw one.
fn require_fields<S: Kind>(context: &mut ClusterContext<'_>, release: &Release, resource: &Claim<Resource<S>>) {
    for (path, feature) in resource.later_fields().into_iter().filter(|(_, feature)| !release.has(*feature)) {
        let setting = format_args!("`{path}` of the {} `{}`", S::NAME, resource.metadata.name);
        context.in_field(resource.field, |context| _ = context.accept(release.require(feature, setting)));
    }
}

fn is_too_long(restart_time: &Option<Period>) -> bool {
    restart_time.as_ref().is_some_and(|time| time.seconds() > MOST_RESTART_TIME)
}

fn check_peer(context: &mut ClusterContext<'_>, release: &Release, routing: &Routing, peer: &Peer) {
    let (spec, title) = (&peer.spec, format!("the peer `{}`", peer.metadata.name));
    peer_faults(spec).for_each(|fault| context.report(&BAD_SETTING, format_args!("{title} {fault}")));
    if let Some(IpAddr::V6(address)) = spec.address()
        && address.is_unicast_link_local()
    {
        let fault =
            "is link-local, for which BIRD would refuse its whole configuration; use a global or unique local one";
        context.report(&BAD_SETTING, format_args!("the address {address} of {title} {fault}"));
    }
    spec.password.iter().for_each(|password| password::check(context, password, &title));
    if spec.port().is_some() {
        context.accept(release.require(Feature::PEER_PORTS, format_args!("the port of {title}")));
    }
    if spec.node_selectors().any(|selector| selector.matcher().uses_substrings()) {
        let setting = format_args!("`contains`, `starts with` or `ends with` in {title}");
        context.accept(release.require(Feature::SUBSTRING_SELECTORS, setting));
    }

    let (configuration, to_nodes) = (&routing.configuration, spec.remote_nodes().is_some());
    let lacks_address =
        configuration.local_workload_peering_ipv4.is_none() && configuration.local_workload_peering_ipv6.is_none();
    let dead = [
        (
            spec.peer_ip.is_none() && !to_nodes && spec.workloads().is_none(),
            "has neither an address nor a selector of peers",
        ),
        (
            spec.workloads().is_some() && lacks_address,
            "is for pods, but there is no `Bird::with_workload_peering_address`",
        ),
        (
            spec.keepalive_time.as_ref().is_some_and(|time| time.seconds() >= HOLD_TIME),
            "sends a keepalive only after the hold time of 240 seconds has ended",
        ),
    ];
    holding(dead).for_each(|fault| context.report(&NEVER_UP, format_args!("{title} {fault}")));
    let idle = [
        (to_nodes && spec.local_as_number.is_some(), "has a local AS, which confd ignores between selected nodes"),
        (
            spec.peer_ip.is_none() && spec.num_allowed_local_as_numbers.is_some_and(|times| times > 0),
            "allows the node's own AS, which confd heeds only for a peer with an address",
        ),
        (spec.workloads().is_some() && spec.password.is_some(), "has a password, which confd ignores for pods"),
        (is_too_long(&spec.max_restart_time), "has a restart time beyond the 4095 seconds that BGP can state"),
    ];
    holding(idle).for_each(|fault| context.report(&INEFFECTIVE, format_args!("{title} {fault}")));
}

/// What calicoctl or BIRD refuses.
fn peer_faults(spec: &BgpPeerSpec) -> impl Iterator<Item = &str> {
    let (address, to_nodes, to_pods) = (spec.address(), spec.remote_nodes().is_some(), spec.workloads().is_some());
    let has_as = spec.as_number.is_some() && spec.as_number != NO_AS;
    let is_astray = |gateway: IpAddr| address.is_none_or(|address| address.is_ipv4() != gateway.is_ipv4());
    holding([
        (spec.node.is_some() && spec.local_nodes().is_some(), "has both `node` and `nodeSelector`"),
        (
            [address.is_some(), to_nodes, to_pods].into_iter().filter(|is_set| *is_set).count() > 1,
            "has more than one of `peerIP`, `peerSelector` and `localWorkloadSelector`",
        ),
        (to_nodes && has_as, "has an AS number, though each selected node has its own"),
        (!to_nodes && (address.is_some() || to_pods) && !has_as, "has no AS number, or AS 0, which is reserved"),
        (spec.port() == Some(0), "has port 0"),
        (address.is_some_and(|it| it.is_unspecified() || it.is_multicast()), "has no address of one router"),
        (spec.reachable_by.is_some_and(is_astray), "has a gateway, but no address of that family"),
        (
            spec.keep_original_next_hop == Some(true) && spec.next_hop_mode.is_some(),
            "has both `keepOriginalNextHop` and `nextHopMode`",
        ),
    ])
}

fn check_configuration(context: &mut ClusterContext<'_>, configuration: &Configuration) {
    let (name, spec) = (&configuration.metadata.name, &configuration.spec);
    let title = format!("the BGPConfiguration `{name}`");
    for fault in configuration_faults(spec, name == DEFAULT) {
        context.report(&BAD_SETTING, format_args!("{title} {fault}"));
    }
    let idle = [
        (
            name != DEFAULT && !name.starts_with("node."),
            "is read by no node, since it is not `default` or `node.<name>`",
        ),
        (
            is_too_long(&spec.node_mesh_max_restart_time),
            "has a restart time beyond the 4095 seconds that BGP can state",
        ),
    ];
    holding(idle).for_each(|fault| context.report(&INEFFECTIVE, format_args!("{title} {fault}")));
    spec.node_mesh_password.iter().for_each(|password| password::check(context, password, "the mesh"));
    if spec.service_ranges().next().is_some() {
        needs_api(context, &RANGES_ONLY, "service advertisement");
    }
    let (Some(addressing), Some(routing)) = (context.get::<Addressing>(), context.get::<Routing>()) else { return };
    let exported = || addressing.all().map(|pool| pool.cidr()).chain(routing.configuration.service_ranges());
    for range in spec.advertisements().iter().filter_map(|it| it.cidr).filter(|_| addressing.has_pools()) {
        if !exported().any(|other| other.overlaps(range)) {
            let fault = "which holds no pool and no advertised service range";
            context.report(&INEFFECTIVE, format_args!("{title} has communities for {range}, {fault}"));
        }
    }
}

/// What calicoctl refuses.
fn configuration_faults(spec: &BgpConfigurationSpec, is_default: bool) -> impl Iterator<Item = &str> {
    let (names, advertisements) = (spec.communities.as_deref().unwrap_or_default(), spec.advertisements());
    let is_undefined = |tag: &CommunityOrName| match tag {
        CommunityOrName::Value(_) => false,
        CommunityOrName::Name(name) => !names.iter().any(|named| named.name.as_ref() == Some(name)),
    };
    let tunes_mesh = spec.node_mesh_password.is_some() || spec.node_mesh_max_restart_time.is_some();
    let is_cluster_wide = tunes_mesh
        || spec.as_number.is_some()
        || spec.node_to_node_mesh_enabled.is_some()
        || spec.service_ranges().next().is_some();
    holding([
        (spec.as_number == NO_AS, "has AS 0, which is reserved"),
        (spec.listen_port == Some(0), "listens on port 0"),
        (tunes_mesh && !spec.has_mesh(), "has a password or a restart time for the mesh, which is off"),
        (!is_default && is_cluster_wide, "sets the AS, the mesh or service ranges, which only `default` can"),
        (spec.ignored_interfaces.iter().flatten().any(|it| it.as_str() == "*"), "ignores all interfaces"),
        (names.iter().any(|it| it.name.is_none() || it.value.is_none()), "has a community without a name or a value"),
        (!names.is_empty() && advertisements.is_empty(), "names communities, but tags no range with one"),
        (
            advertisements.iter().any(|it| it.cidr.is_none() || it.communities.is_none()),
            "has a prefix advertisement without a range or without communities",
        ),
        (
            advertisements.iter().flat_map(|it| it.communities.iter().flatten()).any(is_undefined),
            "tags a range with a name that is no community's",
        ),
    ])
}
