//! Checks that every host that runs calico-node can.

use std::collections::HashSet;
use std::net::IpAddr;

use crate::calico::common::claims::{InstallsPlugin, RegistersLabels};
use crate::calico::dataplane::{Backend, Ebpf};
use crate::calico::install::SelfHosted;
use crate::calico::members::{Groups, Members, Membership};
use crate::calico::pool::Addressing;
use crate::calico::program::node::{CalicoNode, NodeSettings};
use crate::calico::program::node_resources::PREFIX_UNKNOWN;
use crate::calico::release::{Feature, Release};
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Host};
use crate::rule::rules;
use crate::value::{Architecture, Family};

rules! {
    RUNS_TWICE = error(
        "node-runs-twice",
        "these hosts would get calico-node or its CNI file both from a role and from the DaemonSet",
        "remove `CalicoNode` and `Cni` from the role, or call `CalicoNode::outside_kubernetes` for hosts that are not \
         Kubernetes nodes",
        "Two Felix processes fight over one host's routes and rules",
    );
    NO_PLUGIN = refusal(
        "kubelet-without-cni",
        "these hosts have a kubelet and calico-node but no CNI plugin, so they stay `NotReady`",
        "add a field of type `Cni`, or waive this if another plugin connects their pods",
        "The kubelet reports `NetworkReady=false` until the runtime finds a CNI file",
    );
    PLUGIN_ALONE = refusal(
        "cni-without-node",
        "these hosts have the CNI plugin but no calico-node, without which their pods get no routes",
        "add a field of type `CalicoNode` to one of their roles, with `unmanaged` if something else runs it",
        "The plugin waits for `/var/lib/calico/nodename` (`cni-plugin/pkg/plugin/plugin.go`)",
    );
    NO_ADDRESS = error(
        "node-needs-address",
        "these hosts lack an address that calico-node needs",
        "give each host that address with `Host::with_address`, or pass an `Autodetection` to `with_autodetection`",
        "Routes and tunnels of each family go to the node's address in that family",
    );
    ROUTER_ID = error(
        "router-id",
        "every BGP speaker needs a router id of its own",
        "give each host with a unit a different `Host::with_router_id`, and none to a host of the DaemonSet; from \
         Calico 3.7 a host without an IPv4 address or an id gets a hash of its name",
        "`confd/etc/calico/confd/templates/bird6.cfg.template`, and RFC 6286",
    );
    RESERVED_ADDRESS = refusal(
        "host-address-reserved",
        "these hosts have the first or the last address of their IPv4 subnet, which stand for the network and for \
         broadcasts",
        "correct the hosts' addresses, or the subnet of `Host::with_subnet` or `Rack::with_subnet`",
        "Other machines send to a subnet's last address as a broadcast; a /31 and a /32 reserve no address",
    );
    EBPF_ARCHITECTURE = error(
        "ebpf-architecture",
        "the eBPF data plane runs only on amd64 and arm64, and must run on all nodes or none",
        "remove `Ebpf`, or these hosts",
        "Calico's manual, \"Enable the eBPF data plane\"",
    );
}

/// One host that runs calico-node, with the settings that it does so under.
struct Node<'a> {
    host: &'a Host,
    membership: Membership,
    settings: &'a NodeSettings,
}

impl Node<'_> {
    fn has(&self, family: Family) -> bool {
        self.host.address_of(family).is_some() || self.settings.detects(family)
    }
}

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let (Some(release), Some(members)) = (cluster.get::<Release>(), cluster.get::<Members>()) else { return };
    let backend = cluster.get::<Backend>().copied();
    let units: Vec<_> = cluster.per_host::<CalicoNode>().zip(cluster.per_host::<InstallsPlugin>()).collect();
    let daemon_set = cluster.get::<SelfHosted>().map(|daemon_set| &daemon_set.node);
    let twice =
        members.nodes(cluster).filter(|(at, _, member)| member.has_pod && (member.has_unit || units[*at].1.is_some()));
    context.report_hosts(twice.map(|(_, host, _)| host), &RUNS_TWICE, "");

    let alone = cluster.hosts().enumerate().filter(|(at, _)| units[*at].1.is_some() && !members.runs_on(*at));
    context.report_hosts(alone.map(|(_, host)| host), &PLUGIN_ALONE, "");

    let kubelets: Vec<_> = cluster.per_host::<RegistersLabels>().collect();
    let unconnected = members
        .nodes(cluster)
        .filter(|(at, _, member)| !member.has_pod && kubelets[*at].is_some() && units[*at].1.is_none());
    if backend != Some(Backend::PolicyOnly) {
        context.report_hosts(unconnected.map(|(_, host, _)| host), &NO_PLUGIN, "");
    }

    let node = |(at, host, membership): (usize, _, _)| {
        Some(Node { host, membership, settings: units[at].0.map(|unit| &unit.node).or(daemon_set)? })
    };
    let nodes: Vec<_> = members.nodes(cluster).filter_map(node).collect();
    if backend != Some(Backend::PolicyOnly) {
        check_addresses(context, release, members, &nodes);
    }
    if backend.is_some_and(Backend::speaks_bgp) {
        check_router_ids(context, release, &nodes);
    }
    if let Some(ebpf) = cluster.get::<Claim<Ebpf>>() {
        let unfit =
            hosts(&nodes, |node| !matches!(node.host.architecture(), Architecture::Amd64 | Architecture::Arm64));
        context.in_field(ebpf.field, |context| {
            context.report_hosts(unfit, &EBPF_ARCHITECTURE, "");
            if context.get::<Addressing>().is_some_and(|addressing| addressing.gives_pods(Family::V6)) {
                context.accept(release.require(Feature::EBPF_IPV6, "an IPv6 pool under the eBPF data plane"));
            }
        });
    }
}

fn hosts<'a>(nodes: &'a [Node<'a>], condition: impl Fn(&Node<'a>) -> bool) -> impl Iterator<Item = &'a Host> {
    nodes.iter().filter(move |node| condition(node)).map(|node| node.host)
}

fn check_addresses(context: &mut ClusterContext<'_>, release: &Release, members: &Members, nodes: &[Node<'_>]) {
    let is_reserved = |host: &Host| host.subnet(Family::V4).is_some_and(|subnet| subnet.reserves(host.address()));
    context.report_hosts(hosts(nodes, |node| is_reserved(node.host)), &RESERVED_ADDRESS, "");
    let Some(addressing) = context.get::<Addressing>() else { return };
    // The DaemonSet detects IPv6 addresses by itself, so they need not be declared.
    let lacks = |node: &Node<'_>, family| !node.has(family) && (family == Family::V4 || node.membership.has_unit);
    for family in Family::BOTH {
        let pools: Vec<_> = addressing.pools_of(family).collect();
        let is_needed_by_all = family == Family::V4 && (addressing.makes_default_pool || !release.has(Feature::V3_API));
        let mut lacking: Vec<_> = nodes.iter().filter(|node| lacks(node, family)).collect();
        if !is_needed_by_all && !lacking.is_empty() {
            let groups = Groups::new(context.cluster(), members);
            let selected: HashSet<_> =
                pools.iter().filter_map(|pool| groups.select(pool.node_selector())).flatten().collect();
            let names: HashSet<_> =
                selected.into_iter().flat_map(|group| groups.hosts(group)).map(|host| host.name()).collect();
            // The DaemonSet has one setting for all its hosts, so one without IPv4 takes it from all.
            lacking.retain(|node| names.contains(node.host.name()) || (!node.membership.has_unit && !pools.is_empty()));
        }
        let lacking = lacking.into_iter().map(|node| node.host);
        context.report_hosts(lacking, &NO_ADDRESS, format_args!("an {family} address"));

        let looks_up = family == Family::V4 && release.has(Feature::PREFIX_LOOKUP);
        let crossing = addressing.pools.iter().find(|pool| pool.family() == family && pool.is_cross_subnet());
        if let Some(pool) = crossing.filter(|_| !looks_up) {
            let is_told = |node: &Node<'_>| node.membership.has_unit && !node.settings.detects(family);
            let is_bare = |host: &Host| host.address_of(family).is_some() && host.subnet(family).is_none();
            let bare = hosts(nodes, |node| is_told(node) && is_bare(node.host));
            context.in_field(pool.field, |context| context.report_hosts(bare, &PREFIX_UNKNOWN, pool.title()));
        }
    }
}

fn check_router_ids(context: &mut ClusterContext<'_>, release: &Release, nodes: &[Node<'_>]) {
    let shared = hosts(nodes, |node| node.host.router_id().is_some() && !node.membership.has_unit);
    context.report_hosts(shared, &ROUTER_ID, "the DaemonSet has no per-host id, so remove `Host::with_router_id`");
    let is_stated = |node: &Node<'_>| node.host.router_id().is_some();
    if nodes.iter().any(|node| is_stated(node) || !node.has(Family::V4)) {
        context.accept(release.require(Feature::WITHOUT_IPV4, "a router id other than the IPv4 address"));
    }
    if !release.has(Feature::ROUTER_ID_HASH) {
        context.report_hosts(
            hosts(nodes, |node| !node.has(Family::V4) && !is_stated(node)),
            &ROUTER_ID,
            "these hosts have no IPv4 address",
        );
    }
    if nodes.iter().any(is_stated) {
        let id = |node: &Node<'_>| node.host.router_id().or(node.host.address_of(Family::V4));
        let mut ids: Vec<(IpAddr, &Host)> = nodes.iter().filter_map(|node| Some((id(node)?, node.host))).collect();
        ids.sort_by_key(|(id, _)| *id);
        for same in ids.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1) {
            context.report_hosts(
                same.iter().map(|(_, host)| *host),
                &ROUTER_ID,
                format_args!("{} is shared", same[0].0),
            );
        }
    }
}
