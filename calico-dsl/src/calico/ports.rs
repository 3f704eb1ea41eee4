//! What a firewall must pass for Calico to work, and which ports of a node Calico takes.

use std::collections::BTreeSet;

use crate::calico::bgp::Routing;
use crate::calico::common::claims::{Port, RunsTypha};
use crate::calico::dataplane::{Backend, Ebpf, WireGuard};
use crate::calico::felix::{Felix, Parameter};
use crate::calico::pool::{Addressing, Tunnel};
use crate::calico::program::Typha;
use crate::format::container;
use crate::ip;
use crate::model::plan::ClusterView;
use crate::value::Family;

/// The ports of Calico, of Kubernetes and of the user's daemons.
#[cfg(feature = "cli")]
pub(crate) fn ports(plan: &crate::model::Plan) -> Vec<Port> {
    use crate::calico::dataplane::ApiServer;
    use crate::model::pass::Claim;
    use crate::model::{KubeletPorts, Listener};

    let cluster = plan.cluster();
    let mut ports = of_calico(cluster, cluster.in_roles());
    if cluster.get::<Addressing>().is_some() {
        ports.insert(Port::tcp(
            cluster.get().map_or(6443, ApiServer::port),
            Port::NODES,
            "API server",
            "Kubernetes API",
        ));
        ports.extend(
            cluster.in_roles::<KubeletPorts>().map(|it| Port::tcp(it.api, "API server", Port::NODES, "kubelet")),
        );
    }
    for claim in cluster.all::<Claim<Listener>>().chain(cluster.in_roles()) {
        let is_local = matches!(claim.port.binding, container::Binding::Address(address) if address.is_loopback());
        let role = claim.field.split('.').next().filter(|_| claim.placement.is_none());
        ports.insert(Port {
            protocol: claim.port.transport.as_str(),
            number: claim.port.number,
            from: if is_local { "localhost" } else { "clients" },
            to: role.unwrap_or(Port::NODES),
            purpose: claim.daemon,
        });
    }
    ports.into_iter().collect()
}

/// A port of a node that one of Calico's programs takes.
pub(crate) struct Taken {
    pub port: container::Port,
    pub purpose: &'static str,
    /// Whether it is Typha's, which runs on some nodes only.
    pub is_typhas: bool,
}

/// The ports that Calico takes on a node whose roles claim `of_roles`.
pub(crate) fn taken<'a>(cluster: &'a ClusterView, of_roles: impl Iterator<Item = &'a Port>) -> Vec<Taken> {
    let open = of_calico(cluster, of_roles).into_iter().filter(|port| port.to == Port::NODES).filter_map(|it| match it
        .protocol
    {
        "tcp" => Some((container::Port::tcp(it.number), it.purpose)),
        "udp" => Some((container::Port::udp(it.number), it.purpose)),
        _ => None,
    });
    let has_health =
        cluster.get::<Addressing>().is_some() && Parameter::HealthEnabled.stated_switch(cluster) != Some(false);
    let of_felix = Parameter::HealthPort.stated_number(cluster).unwrap_or(9099).try_into().ok().filter(|_| has_health);
    let of_typha = cluster.get::<RunsTypha>().map(|_| Typha::HEALTH_PORT);
    let local = [(of_felix, "Felix's health"), (of_typha, "Typha's health")].into_iter();
    let local =
        local.filter_map(|(number, purpose)| Some((container::Port::tcp(number?).at(ip!("127.0.0.1")), purpose)));
    open.chain(local).map(|(port, purpose)| Taken { port, purpose, is_typhas: purpose.starts_with("Typha") }).collect()
}

/// The ports that components claim, and those that follow from several components.
fn of_calico<'a>(cluster: &'a ClusterView, of_roles: impl Iterator<Item = &'a Port>) -> BTreeSet<Port> {
    let (Some(addressing), felix) = (cluster.get::<Addressing>(), Felix::of(cluster)) else { return BTreeSet::new() };
    let mut ports: BTreeSet<Port> = cluster.all().chain(of_roles).copied().collect();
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
    ports.extend(Parameter::metrics_port(cluster).map(Port::metrics));
    ports
}
