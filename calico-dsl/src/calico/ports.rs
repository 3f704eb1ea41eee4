//! What a firewall must pass for Calico to work.

use std::collections::BTreeSet;

use crate::calico::bgp::Routing;
use crate::calico::common::claims::{Port, RegistersLabels};
use crate::calico::dataplane::{ApiServer, Backend, Ebpf, WireGuard};
use crate::calico::felix::{Felix, Parameter};
use crate::calico::pool::{Addressing, Tunnel};
use crate::model::Plan;
use crate::value::Family;

/// The ports that parts claim, and those that follow from several parts.
pub(crate) fn ports(plan: &Plan) -> Vec<Port> {
    let (cluster, felix) = (plan.cluster(), Felix::of(plan.cluster()));
    let Some(addressing) = cluster.get::<Addressing>() else { return Vec::new() };
    let mut ports: BTreeSet<Port> = cluster.all().chain(cluster.in_roles()).copied().collect();
    let uses = |tunnel| Family::BOTH.into_iter().any(|family| addressing.uses(tunnel, family));

    if cluster.get().copied().is_some_and(Backend::speaks_bgp) {
        ports.insert(Port::between_nodes("tcp", cluster.get().map_or(Port::BGP, Routing::listen_port), "BGP"));
    }
    if uses(Tunnel::Ipip) {
        ports.insert(Port::between_nodes("ip", 4, "IPIP"));
    }
    if uses(Tunnel::Vxlan) || Ebpf::is_on(cluster) {
        ports.insert(Port::between_nodes("udp", felix.port(Parameter::VXLANPort).unwrap_or(4789), "VXLAN"));
    }
    for (family, parameter, default) in [
        (Family::V4, Parameter::WireguardListeningPort, 51820),
        (Family::V6, Parameter::WireguardListeningPortV6, 51821),
    ] {
        if WireGuard::is_on(cluster, family) && addressing.gives_pods(family) {
            ports.insert(Port::between_nodes("udp", felix.port(parameter).unwrap_or(default), "WireGuard"));
        }
    }
    ports.insert(Port::tcp(cluster.get().map_or(6443, ApiServer::port), Port::NODES, "API server", "Kubernetes API"));
    if cluster.in_roles::<RegistersLabels>().next().is_some() {
        ports.insert(Port::tcp(10250, "API server", Port::NODES, "kubelet"));
    }
    ports.extend(Parameter::metrics_port(cluster).map(Port::metrics));
    ports.into_iter().collect()
}
