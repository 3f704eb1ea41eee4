//! What a firewall must pass for Calico to work.

use std::collections::BTreeSet;

use super::network::Network;
use super::pool::Tunnel;
use super::{
    ApiServer, Backend, BgpPeer, CalicoNode, Datastore, Ebpf, RegistersLabels, SelfHosted, Typha, WireGuard,
    felix_routing, typha,
};
use crate::model::Plan;
use crate::value::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) struct Port {
    /// `tcp`, `udp`, or `ip` where the number is that of an IP protocol.
    pub protocol: &'static str,
    pub number: u16,
    pub from: &'static str,
    pub to: &'static str,
    pub purpose: &'static str,
}

pub(crate) fn ports(plan: &Plan) -> Vec<Port> {
    const NODES: &str = "nodes";
    let world = plan.world();
    let (Some(datastore), Some(network)) = (world.get::<Datastore>(), Network::of(world)) else { return Vec::new() };
    let mut ports = BTreeSet::new();
    let mut add = |protocol, number, from, to, purpose| ports.insert(Port { protocol, number, from, to, purpose });
    let felix = |parameter, default| {
        felix_routing::stated_text(world, parameter).and_then(|text| text.parse().ok()).unwrap_or(default)
    };
    let uses = |tunnel| Family::BOTH.into_iter().any(|family| network.uses(tunnel, family));

    if network.backend.is_some_and(Backend::speaks_bgp) {
        add("tcp", 179, NODES, NODES, "BGP");
    }
    for peer in world.all::<BgpPeer>().filter(|peer| peer.address().is_some()) {
        add("tcp", peer.port.unwrap_or(179), NODES, "routers", "BGP");
        add("tcp", 179, "routers", NODES, "BGP");
    }
    if uses(Tunnel::Ipip) {
        add("ip", 4, NODES, NODES, "IPIP");
    }
    if uses(Tunnel::Vxlan) || world.get::<Ebpf>().is_some() {
        add("udp", felix("VXLANPort", 4789), NODES, NODES, "VXLAN");
    }
    for (family, parameter, default) in
        [(Family::V4, "WireguardListeningPort", 51820), (Family::V6, "WireguardListeningPortV6", 51821)]
    {
        if world.get::<WireGuard>().is_some() && network.gives_pods(family) {
            add("udp", felix(parameter, default), NODES, NODES, "WireGuard");
        }
    }
    if world.get::<Typha>().is_some() {
        add("tcp", typha::PORT, NODES, NODES, "Typha");
    }
    for port in datastore.members.iter().filter_map(|url| url.rsplit(':').next()?.parse().ok()) {
        add("tcp", port, NODES, "etcd", "datastore");
    }
    add("tcp", world.get::<ApiServer>().map_or(6443, ApiServer::port), NODES, "API server", "Kubernetes API");

    if world.in_roles::<RegistersLabels>().next().is_some() {
        add("tcp", 10250, "API server", NODES, "kubelet");
    }

    let settings =
        world.in_roles::<CalicoNode>().map(|unit| &unit.node).chain(world.get::<SelfHosted>().map(|pods| &pods.node));
    let by_felix = (felix_routing::stated_text(world, "PrometheusMetricsEnabled") == Some("true"))
        .then(|| felix("PrometheusMetricsPort", 9091));
    for port in settings.filter_map(|node| node.metrics_port).chain(by_felix) {
        add("tcp", port, "Prometheus", NODES, "Felix metrics");
    }
    ports.into_iter().collect()
}
