//! Checks calico-node's settings, and that every host that runs it can.

use std::collections::HashSet;
use std::net::IpAddr;

use super::{Autodetection, CalicoNode, Settings};
use crate::calico::felix_routing::{self, Runner};
use crate::calico::network::{Membership, Network};
use crate::calico::release::Feature;
use crate::calico::selection::Groups;
use crate::calico::{Backend, Cni, RegistersLabels, SelfHosted, cni};
use crate::format::container::VARIABLE_CLASH;
use crate::model::{ClusterContext, Host};
use crate::rule::rules;
use crate::value::{Family, Variable};

rules! {
    RUNS_TWICE = error(
        "node-runs-twice",
        "these hosts would get calico-node or its CNI file both from a role and from the DaemonSet",
        "remove `CalicoNode` and `Cni` from the role, or mark a host that is no Kubernetes node `outside_kubernetes`",
        "Two Felix processes fight over one host's routes and rules",
    );
    BAD_SETTING = error(
        "node-bad-setting",
        "calico-node would not start with this setting",
        "correct it",
        "`node/pkg/lifecycle/startup/autodetection`",
    );
    NO_ADDRESS = error(
        "node-needs-address",
        "these hosts lack an address that calico-node needs",
        "give them one with `Host::with_address`, or set an `Autodetection`",
        "Routes and tunnels of each family go to the node's address in that family",
    );
    ROUTER_ID = error(
        "router-id",
        "every BGP speaker needs a router id of its own",
        "give each host a different `Host::with_router_id`; on today's Calico a host without one gets a hash of its name",
        "`confd/etc/calico/confd/templates/bird6.cfg.template`, and RFC 6286",
    );
    PREFIX_UNKNOWN = warning(
        "subnet-unknown",
        "a cross-subnet pool takes these hosts' addresses for /32, and so tunnels all their traffic",
        "state each host's network with `Host::with_subnet`",
        "calico-node looks up a bare address's prefix on its interface only in today's releases",
    );
}

/// Variables that typed settings stand for, whether or not they are written for this host.
const MODELLED: &str = "NODENAME IP IP6 IP_AUTODETECTION_METHOD IP6_AUTODETECTION_METHOD AS CALICO_ROUTER_ID CALICO_NETWORKING \
    CALICO_K8S_NODE_REF CALICO_LIBNETWORK_ENABLED USE_POD_CIDR ETCD_CA_CERT_FILE ETCD_CERT_FILE ETCD_KEY_FILE ETCD_DISCOVERY_SRV";

fn is_of_pool(variable: &Variable) -> bool {
    ["CALICO_IPV4POOL_", "CALICO_IPV6POOL_"].iter().any(|prefix| variable.as_str().starts_with(prefix))
}

pub(super) fn is_modelled(variable: &Variable) -> bool {
    is_of_pool(variable) || MODELLED.split(' ').any(|modelled| modelled == variable.as_str())
}

pub(in crate::calico) fn settings(
    context: &mut ClusterContext<'_>,
    network: &Network,
    settings: &Settings,
    runner: Runner,
) {
    for (family, method) in Family::BOTH.into_iter().zip(&settings.autodetection) {
        let Some(method) = method else { continue };
        let needs_api = *method == Autodetection::KubernetesInternalIp;
        let lacks_api = needs_api && runner == Runner::Unit && !network.is_on_kubernetes && !settings.has_kubeconfig();
        if let Some(fault) = method.fault(family).or(lacks_api.then_some("needs access to the Kubernetes API")) {
            context.report(&BAD_SETTING, format_args!("the {family} detection method `{method}` {fault}"));
        }
        if matches!(method, Autodetection::SkipInterface(_)) {
            context.accept(network.release.require(Feature::SkipInterface, "the detection method `skip-interface`"));
        }
        if needs_api || matches!(method, Autodetection::Cidr(_)) {
            context.accept(network.release.require(Feature::Current, format_args!("the detection method `{method}`")));
        }
    }
    if settings.metrics_port == Some(0)
        || (settings.metrics_port == Some(179) && network.backend.is_some_and(Backend::speaks_bgp))
    {
        context.report(&BAD_SETTING, "the metrics port cannot be 0, or BGP's 179");
    }
    for (variable, _) in &settings.env {
        if is_of_pool(variable) {
            context.report(
                &VARIABLE_CLASH,
                format_args!("`{variable}` skips Calico's own checks, so declare an `IpPool`"),
            );
        } else if is_modelled(variable) {
            context.report(&VARIABLE_CLASH, format_args!("`{variable}` follows from the host and the cluster"));
        }
    }
    felix_routing::check_environment(context, network, settings, runner);
}

/// One host that runs calico-node, with the settings that it does so under.
struct Node<'a> {
    host: &'a Host,
    membership: Membership,
    settings: &'a Settings,
}

impl Node<'_> {
    fn has(&self, family: Family) -> bool {
        self.host.address_of(family).is_some() || self.settings.detects(family)
    }
}

pub(in crate::calico) fn check(context: &mut ClusterContext<'_>, network: &Network) {
    let world = context.world();
    let units: Vec<_> = world.per_host::<CalicoNode>().zip(world.per_host::<Cni>()).collect();
    let daemon_set = world.get::<SelfHosted>().map(|daemon_set| &daemon_set.node);
    let twice =
        network.nodes(world).filter(|(at, _, member)| member.has_pod && (member.has_unit || units[*at].1.is_some()));
    context.report_hosts(twice.map(|(_, host, _)| host), &RUNS_TWICE, "");

    let kubelets: Vec<_> = world.per_host::<RegistersLabels>().collect();
    let unconnected = network
        .nodes(world)
        .filter(|(at, _, member)| !member.has_pod && kubelets[*at].is_some() && units[*at].1.is_none());
    if network.backend != Some(Backend::PolicyOnly) {
        context.report_hosts(unconnected.map(|(_, host, _)| host), &cni::NO_PLUGIN, "");
    }

    let node = |(at, host, membership): (usize, _, _)| {
        Some(Node { host, membership, settings: units[at].0.map(|unit| &unit.node).or(daemon_set)? })
    };
    let nodes: Vec<_> = network.nodes(world).filter_map(node).collect();
    if network.backend != Some(Backend::PolicyOnly) {
        check_addresses(context, network, &nodes);
    }
    if network.backend.is_some_and(Backend::speaks_bgp) {
        check_router_ids(context, network, &nodes);
    }
}

fn hosts<'a>(nodes: &'a [Node<'a>], condition: impl Fn(&Node<'a>) -> bool) -> impl Iterator<Item = &'a Host> {
    nodes.iter().filter(move |node| condition(node)).map(|node| node.host)
}

fn check_addresses(context: &mut ClusterContext<'_>, network: &Network, nodes: &[Node<'_>]) {
    // The DaemonSet detects IPv6 addresses by itself, so they need not be declared.
    let lacks = |node: &Node<'_>, family| !node.has(family) && (family == Family::V4 || node.membership.has_unit);
    for family in Family::BOTH {
        let pools: Vec<_> = network.pools.iter().filter(|pool| pool.cidr.family() == family).collect();
        let is_needed_by_all = family == Family::V4 && (network.makes_default_pool || !network.has(Feature::V3Api));
        let mut lacking: Vec<_> = nodes.iter().filter(|node| lacks(node, family)).collect();
        if !is_needed_by_all && !lacking.is_empty() {
            let groups = Groups::new(context.world(), network);
            let selected: HashSet<_> =
                pools.iter().filter_map(|pool| groups.select(pool.nodes.as_ref())).flatten().collect();
            let names: HashSet<_> =
                selected.into_iter().flat_map(|group| groups.hosts(group)).map(|host| host.name()).collect();
            // The DaemonSet has one setting for all its hosts, so one without IPv4 takes it from all.
            lacking.retain(|node| names.contains(node.host.name()) || (!node.membership.has_unit && !pools.is_empty()));
        }
        let lacking = lacking.into_iter().map(|node| node.host);
        context.report_hosts(lacking, &NO_ADDRESS, format_args!("one of {family}"));

        if !network.has(Feature::Current) && pools.iter().any(|pool| pool.is_cross_subnet) {
            let bare = hosts(nodes, |node| node.host.subnet(family).is_none() && !node.settings.detects(family));
            context.report_hosts(bare, &PREFIX_UNKNOWN, "");
        }
    }
}

fn check_router_ids(context: &mut ClusterContext<'_>, network: &Network, nodes: &[Node<'_>]) {
    let shared = hosts(nodes, |node| node.host.router_id().is_some() && !node.membership.has_unit);
    context.report_hosts(shared, &ROUTER_ID, "the DaemonSet cannot give one host its own, so leave it out");
    let is_stated = |node: &Node<'_>| node.host.router_id().is_some();
    if nodes.iter().any(|node| is_stated(node) || !node.has(Family::V4)) {
        context.accept(network.release.require(Feature::WithoutIpv4, "a router id other than the IPv4 address"));
    }
    if !network.has(Feature::Current) {
        context.report_hosts(
            hosts(nodes, |node| !node.has(Family::V4) && !is_stated(node)),
            &ROUTER_ID,
            "these have no IPv4 address",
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
