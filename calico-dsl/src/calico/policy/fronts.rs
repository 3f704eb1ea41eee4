//! Resolves a Service's address, a NodePort or a hostPort to the ways that a connection to it can take.
//!
//! The rules are those of kube-proxy in its modes iptables and nftables (`pkg/proxy/iptables/proxier.go`).

use std::net::IpAddr;

use super::answer::{Port, Transport};
use super::engine::ends::{Address, End};
use super::engine::evaluator::Evaluator;
use super::engine::objects::{Body, Item};
use super::engine::path::{self, Flow, Judgement};
use super::engine::ranges::Ranges;
use super::engine::servers::Server;
use super::engine::services::{ProxySettings, Service, ServicePort};
use super::engine::translation::{self, Gate};
use super::engine::truth::Truth;
use super::places::Place;
use super::stand_in::Placements;
use crate::calico::dataplane::KubeProxy;
use crate::calico::members::Members;
use crate::calico::pool::ClusterNetwork;
use crate::value::{Cidr, Family};

/// A verdict that needs no policy, with its reason.
pub(super) type Plain = (Truth, &'static str);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entrance {
    /// A headless Service, whose name leads to its pods' own addresses.
    Direct,
    Cluster,
    /// A load balancer's address, or with `false` one of `externalIPs`.
    External(bool),
    /// With the node's place.
    NodePort(usize),
    HostPort(usize),
}

/// An address and a port that stand for others.
pub(super) struct Front<'a> {
    pub entrance: Entrance,
    /// `None` for a node's own, and for one that is still to be given out.
    pub address: Option<IpAddr>,
    pub port: Port,
    service: Option<&'a Service>,
    /// `None` if they are not known.
    pub servers: Option<Vec<(Server<'a>, u16)>>,
}

/// One way, with the name of the server that it leads to.
pub(super) type Way = (Judgement, String);

fn proxy<'a>(evaluator: &'a Evaluator<'_>) -> Option<&'a ProxySettings> {
    let item = evaluator.policy_objects.get("ConfigMap", "kube-system", "kube-proxy")?;
    if let Body::Proxy(settings) = &item.body { Some(settings) } else { None }
}

impl<'a> Front<'a> {
    /// `None` unless the Service has that port at that entrance.
    pub fn of_service(
        evaluator: &'a Evaluator<'_>,
        (item, service): (&Item, &'a Service),
        entrance: Entrance,
        address: Option<IpAddr>,
        port: Port,
    ) -> Option<Self> {
        let number = |it: &ServicePort| if let Entrance::NodePort(_) = entrance { it.node_port } else { Some(it.port) };
        let own = service
            .ports
            .iter()
            .find(|it| it.protocol() == port.transport().number() && number(it) == Some(port.number()))?;
        Some(Self {
            entrance,
            address,
            port,
            service: Some(service),
            servers: service.servers(item, own, &evaluator.policy_objects),
        })
    }

    /// The ports of that protocol which Services have on every node, each as if any node may be asked.
    pub fn of_node_ports(evaluator: &'a Evaluator<'_>, protocol: u8) -> impl Iterator<Item = (&'a Item, Self)> {
        let transport = Transport::ALL.into_iter().find(|it| it.number() == protocol);
        let services = evaluator
            .policy_objects
            .services()
            .filter(|(_, it)| it.has_node_ports || !it.external_addresses.is_empty());
        services.flat_map(move |both @ (item, service)| {
            let ports = service.ports.iter().filter_map(move |it| Some(Port::new(transport?, it.port)));
            ports.filter_map(move |port| {
                Some((item, Self::of_service(evaluator, both, Entrance::External(false), None, port)?))
            })
        })
    }

    /// What stands at that port of a host, or of an address. `None` if the connection goes where it says.
    pub fn at(
        evaluator: &'a Evaluator<'_>,
        place: &Place,
        address: Option<IpAddr>,
        port: Port,
    ) -> Result<Option<Self>, Plain> {
        let node = if let Place::Host(at) = place { Some(*at) } else { None }.filter(|at| runs_proxy(evaluator, *at));
        for both @ (_, service) in evaluator.policy_objects.services() {
            let has = |all: &[IpAddr]| address.is_some_and(|it| all.contains(&it));
            let of = |entrance| Self::of_service(evaluator, both, entrance, address, port);
            if has(&service.cluster_addresses) {
                return of(Entrance::Cluster)
                    .map(Some)
                    .ok_or((Truth::No, "lost, since the Service with this address has no such port"));
            } else if has(&service.balanced[1]) {
                return Err((Truth::Maybe, "this is a load balancer that makes connections of its own; ask for those"));
            }
            let entrances = [
                has(&service.balanced[0]).then_some(Entrance::External(true)),
                has(&service.external_addresses).then_some(Entrance::External(false)),
                node.map(Entrance::NodePort),
            ];
            if let Some(front) = entrances.into_iter().flatten().find_map(of) {
                return Ok(Some(front));
            }
        }
        let services = evaluator.cluster.get::<ClusterNetwork>().into_iter().flat_map(|network| &network.services);
        let mut ranges =
            services.chain(evaluator.pools.iter().filter(|pool| !pool.is_for_pods).map(|pool| &pool.range));
        match (node, address) {
            (Some(node), _) => Self::of_host_port(evaluator, node, address, port),
            (_, Some(address)) if matches!(place, Place::Outside(_)) && ranges.any(|range| range.contains(address)) => {
                Err((
                    Truth::Maybe,
                    "this is a Service's address, and no known Service has it; give a dump with the Services",
                ))
            }
            _ => Ok(None),
        }
    }

    fn of_host_port(
        evaluator: &'a Evaluator<'_>,
        node: usize,
        address: Option<IpAddr>,
        port: Port,
    ) -> Result<Option<Self>, Plain> {
        let (objects, host) = (&evaluator.policy_objects, evaluator.cluster.host(node));
        let target = |item: &'a Item| {
            let mut ports = item.pod().filter(|pod| !pod.is_on_host)?.host_ports.iter().filter(|it| {
                let bound =
                    it.host_address.as_ref().and_then(|it| it.parse::<IpAddr>().ok()).filter(|it| !it.is_unspecified());
                bound.is_none_or(|bound| bound == address.unwrap_or(host.address()))
            });
            Some((
                item,
                ports
                    .find(|it| (it.protocol(), it.host_port) == (port.transport().number(), Some(port.number())))?
                    .port,
            ))
        };
        let front = |(item, own)| {
            let servers = Some(vec![(Server::Pod(item), own)]);
            Self { entrance: Entrance::HostPort(node), address, port, service: None, servers }
        };
        let mut pods = evaluator.pods.iter().map(|(item, _)| &**item);
        if let Some(found) =
            pods.clone().filter(|it| it.pod().and_then(|pod| evaluator.node_of(pod)) == Some(node)).find_map(target)
        {
            return Ok(Some(front(found)));
        }
        let is_running = pods.any(|it| it.pod().is_some_and(|pod| pod.node.is_some()));
        match objects.workloads().map(|(item, _)| item).filter(|_| !is_running).find_map(target) {
            Some(_) => Err((
                Truth::Maybe,
                "a workload has this hostPort, and may or may not run on that node; give a dump with the pods",
            )),
            None => Ok(None),
        }
    }

    /// The ways that a connection from that place can take, of which kube-proxy picks one.
    pub fn ways(
        &self,
        evaluator: &Evaluator<'_>,
        placements: &Placements,
        sender: &Place,
        family: Family,
    ) -> Result<Vec<Way>, Plain> {
        let servers = self
            .servers
            .as_ref()
            .ok_or((Truth::Maybe, "no known pod, workload or Endpoints object serves this Service"))?;
        if servers.is_empty() {
            return Err((Truth::No, "refused, since no ready pod serves this port of the Service"));
        }
        let (mut ways, senders) = (Vec::new(), sender.ends(evaluator, placements, family, false));
        for from in &senders {
            let own = from.node().filter(|at| match self.entrance {
                Entrance::NodePort(node) | Entrance::HostPort(node) => sender.node() == Some(node),
                _ => runs_proxy(evaluator, *at),
            });
            let handling = self.handling(evaluator, from, own.is_some())?;
            for (server, port) in servers {
                let (place, name) = match server {
                    Server::Address(address) => (Some(Place::at(evaluator, *address)), name_at(evaluator, *address)),
                    Server::Pod(item) => (Place::of(evaluator, item), item.full_name()),
                };
                let Some(place) = place else { continue };
                for (node, is_beside) in self.gates(evaluator, placements, own, sender, &place, handling) {
                    let Some(host) = evaluator.host(node, family) else { continue };
                    let address = self
                        .address
                        .map_or_else(|| self.vague_address(evaluator, &host, family), |it| evaluator.address(it));
                    let is_beside = [own.is_some(), is_beside];
                    let gate = Gate {
                        host: &host,
                        address: &address,
                        port: self.port.number(),
                        is_beside,
                        masquerades: handling.masquerades,
                    };
                    let receivers = if is_beside[1] {
                        place.on(evaluator, node, family)
                    } else {
                        place.ends(evaluator, placements, family, false)
                    };
                    ways.extend(receivers.iter().map(|to| {
                        let flow =
                            Flow { from, to, is_local: false, protocol: self.port.transport().number(), port: *port };
                        let judgement = match self.entrance {
                            Entrance::Direct => {
                                path::explain(evaluator, Flow { is_local: is_beside == [true; 2], ..flow })
                            }
                            _ => translation::explain(evaluator, flow, gate),
                        };
                        (judgement, name.clone())
                    }));
                }
            }
            if ways.is_empty() && handling.is_local {
                return Err((
                    Truth::No,
                    "dropped, since the Service keeps traffic on the node that was asked, which has none of its pods",
                ));
            }
        }
        if ways.is_empty() { Err((Truth::Maybe, "the two ends have no address family in common")) } else { Ok(ways) }
    }

    /// The address that was asked for, where the question does not name it.
    fn vague_address(&self, evaluator: &Evaluator<'_>, host: &End<'_>, family: Family) -> Address {
        let mut ranges = evaluator.cluster.get::<ClusterNetwork>().into_iter().flat_map(|it| &it.services).copied();
        match self.entrance {
            Entrance::NodePort(_) | Entrance::HostPort(_) => host.address.clone(),
            Entrance::Cluster => {
                evaluator.address_in(ranges.find(|it| it.family() == family).unwrap_or(Cidr::whole(family)), None)
            }
            _ => evaluator.address_in(Cidr::whole(family), None),
        }
    }

    /// What the node does with a packet from that end. `is_own` if the end is on that node.
    fn handling(&self, evaluator: &Evaluator<'_>, from: &End<'_>, is_own: bool) -> Result<Handling, Plain> {
        let (Some(service), false) = (self.service, self.entrance == Entrance::Direct) else {
            return Ok(Handling { is_local: self.service.is_none(), masquerades: false });
        };
        let (settings, is_pod) = (proxy(evaluator), from.pod.is_some());
        let is_usual = !evaluator.settings.iter().any(|it| it.is_ebpf)
            && !settings.is_some_and(|it| it.is_ipvs)
            && !matches!(evaluator.cluster.get(), Some(KubeProxy::Ipvs | KubeProxy::Absent));
        let is_simple =
            self.entrance == Entrance::Cluster && is_pod && !evaluator.wirings.iter().any(|it| it.polices_transit());
        if !is_usual && !is_simple {
            return Err((
                Truth::Maybe,
                "under IPVS and eBPF, only a pod's connection to a cluster address is evaluated",
            ));
        }
        if matches!(self.entrance, Entrance::NodePort(_)) && settings.is_some_and(|it| it.limits_node_ports) {
            return Err((Truth::Maybe, "kube-proxy serves NodePorts only on its `nodePortAddresses`"));
        }
        if self.entrance == Entrance::External(true) && !service.balancer_sources.is_empty() {
            match Ranges::from_iter(service.balancer_sources.iter().copied()).holds(from.address.range) {
                Truth::Yes => {}
                passes => return Err((passes, "decided by the Service's `loadBalancerSourceRanges`")),
            }
        }
        let knows_pods = || {
            let unknown = (
                Truth::Maybe,
                "this depends on whether kube-proxy knows the pods' range; give a dump with its ConfigMap",
            );
            settings.map(|it| it.knows_pods).ok_or(unknown)
        };
        let all = settings.is_some_and(|it| it.masquerades_all);
        let has_nat = from.pool.is_some_and(|pool| pool.has_nat == Truth::Yes)
            && !evaluator.settings.iter().any(|it| it.exempts_nodes);
        let (is_local, masquerades) = match (self.entrance, is_own, is_pod) {
            (Entrance::Cluster, true, _) => (service.is_local[0], all || !is_pod),
            (Entrance::Cluster, false, _) if all || knows_pods()? => (service.is_local[0], true),
            (Entrance::Cluster, false, _) => {
                return Err((Truth::Maybe, "kube-proxy keeps the source, so the reply may take another way"));
            }
            _ if !service.is_local[1] => (false, true),
            (_, true, false) => (false, true),
            (_, true, true) => (!knows_pods()?, all),
            (_, false, true) if !has_nat => {
                return Err((Truth::Maybe, "kube-proxy keeps the pod's address, so the reply may take another way"));
            }
            (_, false, _) => (true, false),
        };
        Ok(Handling { is_local, masquerades })
    }

    /// The nodes that may change the destination, each with whether the server is on it.
    fn gates(
        &self,
        evaluator: &Evaluator<'_>,
        placements: &Placements,
        own: Option<usize>,
        sender: &Place,
        server: &Place,
        handling: Handling,
    ) -> Vec<(usize, bool)> {
        let fixed =
            if let Entrance::NodePort(node) | Entrance::HostPort(node) = self.entrance { Some(node) } else { own };
        let is_placed = server.node().is_some() || matches!(server, Place::Outside(_));
        let nodes = || placements.nodes().iter().copied();
        let mut gates: Vec<_> = match fixed {
            // A pod that is not placed counts as being on another node than the other end.
            Some(node) if own.is_some() && (sender.node().is_none() || !is_placed) => match server.node() {
                Some(beside) if handling.is_local => vec![(beside, true)],
                _ => vec![(node, handling.is_local)],
            },
            Some(node) if is_placed => vec![(node, server.node() == Some(node))],
            Some(node) => vec![(node, true), (node, false)],
            None => {
                let beside = server.node().into_iter().chain(nodes().filter(|_| !is_placed)).map(|node| (node, true));
                let others = evaluator.one_of_each(
                    (0..evaluator.nodes.len()).filter(|at| runs_proxy(evaluator, *at) && server.node() != Some(*at)),
                );
                beside.chain(others.into_iter().map(|(node, _)| (node, false))).collect()
            }
        };
        gates.retain(|(_, is_beside)| *is_beside || !handling.is_local);
        gates
    }
}

#[derive(Clone, Copy)]
struct Handling {
    /// Whether the node takes only the servers that are on it.
    is_local: bool,
    masquerades: bool,
}

pub(super) fn runs_proxy(evaluator: &Evaluator<'_>, at: usize) -> bool {
    evaluator.cluster.get::<Members>().is_some_and(|members| members.runs_on(at) && !members.is_outside(at))
}

fn name_at(evaluator: &Evaluator<'_>, address: IpAddr) -> String {
    evaluator.pod_at.get(&address).map_or_else(|| address.to_string(), |at| evaluator.pods[*at].0.full_name())
}
