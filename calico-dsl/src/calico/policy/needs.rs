//! The connections without which the cluster stops working, or its operators cannot mend it.
//!
//! One list serves the check of the lifelines, the rules that protect the hosts, and the failsafes.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::net::IpAddr;
use std::sync::Arc;

use super::declare::group::Group;
use super::declare::protection::HostProtection;
use super::engine::path::DISCOVERY;
use super::engine::ranges::Ranges;
use super::engine::wiring::Device;
use super::stand_in::StandIn;
use crate::calico::common::claims::{
    FarEnd, NameService, OpensSessions, ReflectsRoutes, RunsController, RunsNodePods, RunsTypha, ServesDatastore,
};
use crate::calico::dataplane::{ApiServer, Backend, WireGuard};
use crate::calico::datastore::Datastore;
use crate::calico::felix::Parameter;
use crate::calico::kinds::policy_rule::Protocol;
use crate::calico::members::{Groups, Labels, Members};
use crate::calico::pool::{Addressing, Tunnel};
use crate::ip;
use crate::model::Addons;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::value::{Cidr, Family, Name, Selector};

pub(super) const SSH: &str = "SSH";
pub(super) const DNS: &str = "DNS";
pub(super) const API_SERVER: &str = "the API server";
const API_PORT: u16 = 6443;
const CONTROL_PLANE_LABEL: &str = "node-role.kubernetes.io/control-plane";

/// One end of a need.
#[derive(Clone, Debug)]
pub(super) enum Who {
    /// Each of the hosts at these places, which are in order. A rule names them by the group.
    Hosts(Group, Arc<[usize]>),
    /// One of them, and it is not known which.
    OneOf(Arc<[usize]>),
    /// A machine somewhere in the range.
    Range(Cidr, Option<Group>),
    /// The sender itself, at its own address.
    Itself,
    Loopback(IpAddr),
    Pods,
    Dns,
    /// The pod of kube-controllers, in this namespace.
    Controller(Name),
    /// The pods with these labels.
    Described(StandIn),
    /// A DNS cache on the sender's own node, at this address.
    Cache(IpAddr),
}

#[derive(Clone, Debug)]
pub(super) struct Need {
    pub purpose: &'static str,
    pub from: Who,
    pub to: Who,
    pub family: Family,
    pub protocol: u8,
    /// For ICMPv6, the type.
    pub port: u16,
    /// The tunnel whose own packets these are.
    pub device: Option<Device>,
    /// If it does as well that the other end connects, the port for that.
    pub back: Option<u16>,
    /// Whether it is known that the cluster makes this connection, and cannot do without it.
    pub is_vital: bool,
    /// Whether it should hold even while Felix has no policy.
    pub wants_failsafe: bool,
    /// Whether a node may be what listens.
    pub is_served: bool,
    pub origin: Origin,
}

/// Where a need comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    /// The plan's own policies allow it: those that protect the hosts, and those that a roll-out puts up for a moment.
    Granted,
    /// An object in the cluster has the API server call a Service.
    Called,
    /// That field states that it is open, or with `false` that it is closed.
    Declared(&'static str, bool),
}

#[derive(Clone, Debug)]
pub(crate) struct Needs {
    pub(super) all: Vec<Need>,
    /// The API servers' addresses, if they are known, and their port.
    pub(super) api_servers: (Vec<IpAddr>, u16),
    pub(super) etcd: Vec<IpAddr>,
    pub(super) routers: Vec<IpAddr>,
}

/// The address of a server that is given by address, or by the name of a planned host.
fn locate(cluster: &ClusterView, server: &str) -> Option<IpAddr> {
    server.parse().ok().or_else(|| cluster.position(server).map(|at| cluster.host(at).address()))
}

pub(super) fn places(cluster: &ClusterView, addresses: &[IpAddr]) -> Arc<[usize]> {
    let is_listed = |at: &usize| cluster.host(*at).addresses().any(|address| addresses.contains(&address));
    if addresses.is_empty() { Arc::default() } else { (0..cluster.hosts().len()).filter(is_listed).collect() }
}

fn api_servers(cluster: &ClusterView, protection: Option<&HostProtection>) -> (Vec<IpAddr>, u16) {
    let stated = cluster.get::<ApiServer>().and_then(|server| Some((locate(cluster, server.host())?, server.port())));
    // Any other address is that of a load balancer, whose port says nothing about the servers'.
    let direct = stated.filter(|(address, _)| !places(cluster, &[*address]).is_empty());
    let mut addresses = protection.map(|it| it.control_plane.clone()).unwrap_or_default();
    if addresses.is_empty() {
        let signs = cluster.per_host::<Addons>().zip(Labels::of_all(cluster));
        let marked = cluster
            .hosts()
            .zip(signs)
            .filter(|(_, (addons, labels))| addons.is_some() || labels.declared(CONTROL_PLANE_LABEL).is_some());
        addresses.extend(marked.map(|(host, _)| host.address()).chain(direct.map(|(address, _)| address)));
    }
    addresses.sort();
    addresses.dedup();
    let is_server = |(address, _): &(IpAddr, u16)| addresses.contains(address);
    let port = direct.or(stated.filter(is_server)).map_or(API_PORT, |(_, port)| port);
    (addresses, port)
}

pub(super) struct List<'a> {
    pub cluster: &'a ClusterView,
    /// The family of the hosts' first addresses.
    pub family: Family,
    pub nodes: Who,
    pub all: Vec<Need>,
}

impl<'a> List<'a> {
    pub fn new(cluster: &'a ClusterView, all: Vec<Need>) -> Self {
        let nodes = cluster.get::<Members>().into_iter().flat_map(|members| members.nodes(cluster)).map(|(at, ..)| at);
        let family = cluster.hosts().next().map_or(Family::V4, |host| Family::of(host.address()));
        Self { cluster, family, nodes: Who::Hosts(Group::Hosts, nodes.collect()), all }
    }

    pub fn add(&mut self, purpose: &'static str, from: &Who, to: &Who, port: u16) -> &mut Need {
        let family = [to, from].into_iter().find_map(|who| match who {
            Who::Range(range, _) => Some(range.family()),
            Who::Loopback(address) => Some(Family::of(*address)),
            _ => None,
        });
        self.all.push_mut(Need {
            purpose,
            from: from.clone(),
            to: to.clone(),
            family: family.unwrap_or(self.family),
            protocol: Protocol::TCP,
            port,
            device: None,
            back: None,
            is_vital: true,
            wants_failsafe: false,
            is_served: true,
            origin: Origin::Granted,
        })
    }

    fn anywhere(&self) -> Who {
        Who::Range(Cidr::whole(self.family), None)
    }

    /// Each of these machines, or one that may be anywhere.
    pub fn each(&self, addresses: &[IpAddr], group: Option<Group>) -> Vec<Who> {
        let each = addresses.iter().map(|address| match address.is_loopback() {
            true => Who::Loopback(*address),
            false => Who::Range(Cidr::single(*address), group),
        });
        each.chain(addresses.is_empty().then(|| self.anywhere())).collect()
    }

    fn add_etcd(&mut self) -> Vec<IpAddr> {
        let (cluster, nodes) = (self.cluster, self.nodes.clone());
        let mut addresses = Vec::new();
        for ServesDatastore(server, port) in cluster.all() {
            let address = locate(cluster, server);
            addresses.extend(address.filter(|address| !address.is_loopback()));
            for member in self.each(address.as_slice(), Some(Group::Etcd)) {
                self.add("etcd", &nodes, &member, *port).wants_failsafe = true;
            }
        }
        let members = Who::Hosts(Group::Etcd, places(cluster, &addresses));
        if addresses.len() > 1 {
            // The plan does not install etcd, and so does not know its port for peers.
            let need = self.add("etcd's peers", &members, &members, 2380);
            (need.wants_failsafe, need.is_vital) = (true, false);
        }
        addresses
    }

    fn add_bgp(&mut self, members: &Members, addressing: &Addressing) -> Vec<IpAddr> {
        let cluster = self.cluster;
        let (groups, mut routers) = (LazyCell::new(|| Groups::new(cluster, members)), Vec::new());
        let (all, is_reflector): (Vec<_>, Vec<_>) = (
            members.nodes(cluster).map(|(at, ..)| at).collect(),
            cluster.per_host::<ReflectsRoutes>().map(|it| it.is_some()).collect(),
        );
        let selected = |selector: &Option<Selector>| {
            let Some(selector) = selector else { return Who::Hosts(Group::Hosts, all.as_slice().into()) };
            let hosts = groups.select_as_declared(Some(selector)).into_iter().flat_map(|group| groups.hosts(group));
            let mut places: Vec<_> = hosts.filter_map(|host| cluster.position(host.name().as_str())).collect();
            places.sort_unstable();
            Who::Hosts(Group::Hosts, places.into())
        };
        for OpensSessions { nodes, node, far_end, listen_port } in cluster.all() {
            let mut near = match node {
                Some(name) => Who::Hosts(Group::Hosts, cluster.position(name.as_str()).into_iter().collect()),
                None => selected(nodes),
            };
            let (far, port) = match far_end {
                FarEnd::Nodes(None) => {
                    // A reflector is not in the mesh.
                    near = Who::Hosts(Group::Hosts, all.iter().copied().filter(|at| !is_reflector[*at]).collect());
                    (near.clone(), *listen_port)
                }
                FarEnd::Nodes(selector) => (selected(selector), *listen_port),
                FarEnd::Address(address, port) => {
                    routers.push(*address);
                    (Who::Range(Cidr::single(*address), Some(Group::Routers)), *port)
                }
            };
            let families = Family::BOTH.into_iter().filter(|family| match &far {
                Who::Range(range, _) => range.family() == *family,
                _ => addressing.gives_pods(*family),
            });
            for family in families {
                let need = self.add("BGP", &near, &far, port);
                (need.family, need.back, need.wants_failsafe) = (family, Some(*listen_port), true);
            }
        }
        routers
    }

    fn add_tunnels(&mut self, addressing: &Addressing) {
        let (cluster, nodes) = (self.cluster, self.nodes.clone());
        let port = |parameter: Parameter, default| {
            parameter.stated_number(cluster).and_then(|port| port.try_into().ok()).unwrap_or(default)
        };
        for family in Family::BOTH.into_iter().filter(|family| addressing.gives_pods(*family)) {
            let is_encrypted = WireGuard::is_on(cluster, family);
            let listening = family.choose(Parameter::WireguardListeningPort, Parameter::WireguardListeningPortV6);
            let tunnels = [
                (addressing.uses(Tunnel::Ipip, family), Device::Ipip, Protocol::IPIP, 0),
                (
                    addressing.uses(Tunnel::Vxlan, family),
                    Device::Vxlan(family),
                    Protocol::UDP,
                    port(Parameter::VXLANPort, 4789),
                ),
                (is_encrypted, Device::WireGuard(family), Protocol::UDP, port(listening, family.choose(51820, 51821))),
            ];
            let is_always_used =
                addressing.pools_of(family).any(|it| it.tunnel() != Tunnel::None && !it.is_cross_subnet());
            for (_, device, protocol, port) in tunnels.into_iter().filter(|(is_used, ..)| *is_used) {
                let need = self.add("the tunnel between pods", &nodes, &nodes, port);
                (need.family, need.protocol, need.device) = (family, protocol, Some(device));
                need.is_vital = if is_encrypted { device == Device::WireGuard(family) } else { is_always_used };
            }
        }
        let is_ipv6_needed = addressing.gives_pods(Family::V6) || self.family == Family::V6;
        for kind in DISCOVERY.into_iter().filter(|_| addressing.has_ipv6_hosts) {
            let need = self.add("IPv6 neighbour discovery", &nodes, &Who::Range(Cidr::whole(Family::V6), None), kind);
            (need.protocol, need.is_vital) = (Protocol::ICMPV6, is_ipv6_needed);
        }
    }

    fn add_kubernetes(&mut self, kubelets: Arc<[usize]>, (addresses, port): &(Vec<IpAddr>, u16), resolvers: &[Who]) {
        let (cluster, nodes) = (self.cluster, self.nodes.clone());
        let is_on_kubernetes = cluster.get().is_some_and(Datastore::is_kubernetes);
        let (servers, hosts) =
            (self.each(addresses, Some(Group::ControlPlane)), Who::Hosts(Group::Hosts, kubelets.clone()));
        let is_behind_proxy = cluster.get().is_some_and(ApiServer::is_loopback);
        let controller = cluster.get().filter(|_| is_on_kubernetes && !is_behind_proxy);
        for server in &servers {
            self.add(API_SERVER, if is_on_kubernetes { &nodes } else { &hosts }, server, *port).wants_failsafe = true;
            self.add(API_SERVER, &Who::Dns, server, *port);
            controller
                .into_iter()
                .for_each(|RunsController(it)| _ = self.add(API_SERVER, &Who::Controller(it.clone()), server, *port));
            self.add("the kubelets", server, &hosts, 10250);
        }
        if let Some(front) = cluster.get::<ApiServer>() {
            let address =
                if front.host() == "localhost" { Some(ip!("127.0.0.1")) } else { locate(cluster, front.host()) };
            for server in
                self.each(address.as_slice(), None).iter().filter(|_| address.is_none_or(|it| !addresses.contains(&it)))
            {
                self.add(API_SERVER, &hosts, server, front.port()).wants_failsafe = true;
            }
        }
        // kubeadm puts Kubernetes' own etcd on the control plane, and other installers may put it on other hosts.
        let control_plane = Who::Hosts(Group::Hosts, places(cluster, addresses));
        for port in [2379, 2380] {
            let need = self.add("Kubernetes' etcd", &control_plane, &control_plane, port);
            (need.wants_failsafe, need.is_vital) = (true, false);
        }
        if let Some(RunsTypha(port)) = cluster.get() {
            self.add("Typha", &nodes, &Who::OneOf(kubelets), *port).wants_failsafe = true;
        }
        self.add("the kubelet's health check", &hosts, &Who::Loopback(ip!("127.0.0.1")), 10248).is_vital = false;
        self.add("probes of pods on the host's network", &hosts, &Who::Itself, 10256);
        let assigns = |family: &Family| cluster.get::<Addressing>().is_some_and(|it| it.assigns(*family));
        let pod_family = [self.family, Family::V4, Family::V6].into_iter().find(assigns).unwrap_or(self.family);
        for protocol in [Protocol::UDP, Protocol::TCP] {
            let need = self.add(DNS, &Who::Pods, &Who::Dns, 53);
            (need.family, need.protocol, need.is_vital, need.is_served) =
                (pod_family, protocol, protocol == Protocol::UDP, false);
        }
        for resolver in resolvers.iter().filter(|it| !matches!(it, Who::Loopback(_))) {
            let need = self.add("the name servers", &Who::Dns, resolver, 53);
            (need.protocol, need.is_served) = (Protocol::UDP, false);
        }
    }
}

impl Needs {
    /// The addresses of a group.
    pub(super) fn addresses(&self, cluster: &ClusterView, group: Group) -> Ranges {
        let of_hosts = |is_member: &dyn Fn(usize) -> bool| {
            let hosts = cluster.hosts().enumerate().filter(|(at, _)| is_member(*at));
            hosts.flat_map(|(_, host)| host.addresses()).map(Cidr::single).collect()
        };
        // A host that is named by one of its addresses may connect from the other.
        let with_twins = |listed: &[_]| {
            let hosts = cluster.hosts().filter(|host| host.addresses().any(|address| listed.contains(&address)));
            hosts.flat_map(|host| host.addresses()).chain(listed.iter().copied()).map(Cidr::single).collect()
        };
        match group {
            Group::Hosts => of_hosts(&|_| true),
            Group::Role(name) => of_hosts(&|at| cluster.has_role(at, name)),
            Group::ControlPlane => with_twins(&self.api_servers.0),
            Group::Etcd => with_twins(&self.etcd),
            Group::Routers => self.routers.iter().copied().map(Cidr::single).collect(),
            Group::Pools => cluster.get().into_iter().flat_map(Addressing::pools).map(|pool| pool.cidr()).collect(),
        }
    }

    /// `None` if the cluster lacks Calico.
    pub(super) fn of(cluster: &ClusterView) -> Option<Cow<'_, Self>> {
        cluster.get().map(Cow::Borrowed).or_else(|| Self::new(cluster).map(Cow::Owned))
    }

    pub(super) fn new(cluster: &ClusterView) -> Option<Self> {
        let (members, addressing) = (cluster.get::<Members>()?, cluster.get::<Addressing>()?);
        let protection = cluster.get::<Claim<HostProtection>>().map(|claim| &**claim);
        let mut list = List::new(cluster, Vec::new());
        let (nodes, family) = (list.nodes.clone(), list.family);
        let api_servers = api_servers(cluster, protection);

        let ssh_port = protection.map_or(22, |protection| protection.ssh_port);
        for range in protection.map_or(&[Cidr::whole(family)][..], |protection| &protection.administrators) {
            let administrators = Who::Range(*range, None);
            list.add(SSH, &administrators, &nodes, ssh_port).wants_failsafe = true;
            if protection.is_some() {
                let control_plane = Who::Hosts(Group::ControlPlane, places(cluster, &api_servers.0));
                list.add(API_SERVER, &administrators, &control_plane, api_servers.1).wants_failsafe = true;
            }
        }
        let resolvers = list.each(protection.map_or(&[], |protection| &protection.resolvers), None);
        for resolver in &resolvers {
            let is_host = matches!(resolver, Who::Range(range, _) if !places(cluster, &[range.network()]).is_empty());
            let need = list.add("the name servers", &nodes, resolver, 53);
            (need.protocol, need.wants_failsafe, need.is_served) = (Protocol::UDP, true, is_host);
        }
        let health = Parameter::HealthPort.stated_number(cluster).and_then(|port| port.try_into().ok());
        list.add("Felix's health check", &nodes, &Who::Loopback(ip!("127.0.0.1")), health.unwrap_or(9099));
        let etcd = list.add_etcd();
        let speaks_bgp = cluster.get().copied().is_some_and(Backend::speaks_bgp);
        let routers = if speaks_bgp { list.add_bgp(members, addressing) } else { Vec::new() };
        list.add_tunnels(addressing);
        let kubelets: Arc<[_]> = members.nodes(cluster).filter(|it| it.2.is_kubernetes_node).map(|it| it.0).collect();
        // A cluster that is only synced names no hosts, and still has pods.
        if !kubelets.is_empty() || (cluster.hosts().len() == 0 && cluster.get::<RunsNodePods>().is_some()) {
            list.add_kubernetes(kubelets, &api_servers, &resolvers);
        }
        list.use_caches(cluster.get::<NameService>().map_or(&[], |it| &it.caches));
        list.add_declared(&api_servers.0);
        Some(Self { all: list.all, api_servers, etcd, routers })
    }
}
