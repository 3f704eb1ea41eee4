//! The plans that are rolled out to a [`Site`]. A scenario starts from a design, and changes its fields.

use calico_dsl::prelude::*;
use sha2::{Digest, Sha256};

use super::site::{ADMIN, DOWNLOADS, REGISTRY, ROUTERS, Site, addresses};

macro_rules! any_of {
    ($name:ident: $($variant:ident($type:ty)),* $(,)?) => {
        #[derive(Component, Clone)]
        #[allow(clippy::large_enum_variant)]
        pub enum $name { $($variant($type)),* }
    };
}

any_of!(Part:
    Etcd(Etcd), Kubernetes(KubernetesDatastore), Bird(Bird), NoBgp(VxlanBackend), Controller(PolicyController),
    DaemonSet(SelfHosted), Typha(Typha), Nftables(Nftables), Routed(IpPool<Unencapsulated>), Vxlan(IpPool<Vxlan>),
    Peer(BgpPeer), Registry(Registry), Felix(Felix), Dns(ClusterDns), Mtu(LinkMtu), Rack(Rack),
    Services(LoadBalancerPool), Reserved(IpReservation), Ipam(Ipam),
    Policy(calico_dsl_examples::protected::Policy),
    Operator(Operator), Protection(HostProtection), Namespaced(calico_dsl::calico::policy::NetworkPolicy),
);

any_of!(Duty:
    Containerd(Containerd), Docker(Docker), Podman(Podman), Node(CalicoNode), Cni(Cni), Ctl(Calicoctl),
    Reflector(RouteReflector), Addons(Addons), Kubelet(Kubelet), Preparation(HostPreparation),
);

#[derive(NodeRole)]
struct Role<C> {
    parts: Vec<C>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Etcd,
    Kubernetes,
}

/// One host of a design.
#[derive(Clone)]
pub struct Machine {
    pub host: Host,
    pub runtime: Duty,
    /// `None` under the DaemonSet.
    pub node: Option<CalicoNode>,
    pub cni: Option<Cni>,
    pub extras: Vec<Duty>,
}

impl Machine {
    /// A host with calico-node as a unit under ctr, and the CNI plugin.
    pub fn new(number: u8) -> Self {
        let host =
            Host::new(format!("n{number}").parse().unwrap(), addresses(number)[0]).with_subnet(cidr!("10.0.0.0/24"));
        let (node, cni) = (Some(CalicoNode::default()), Some(Cni::default()));
        Self { host, runtime: Duty::Containerd(Containerd::default()), node, cni, extras: Vec::new() }
    }

    /// Puts it into the first or the second rack.
    pub fn move_to(&mut self, rack: usize) {
        let bare = Host::new(self.host.name().clone(), self.host.address()).with_subnet(cidr!("10.0.0.0/24"));
        self.host = bare.with_label([label!("rack=a"), label!("rack=b")][rack].clone());
    }
}

#[derive(Clone)]
pub struct Design {
    /// The place of Calico's release among the site's.
    pub release: usize,
    pub store: Store,
    /// `None` for VXLAN without BGP.
    pub bird: Option<Bird>,
    pub pools: Vec<Part>,
    pub peers: Vec<BgpPeer>,
    pub daemon_set: Option<SelfHosted>,
    pub extras: Vec<Part>,
    pub addons: Addons,
    /// So many of the first hosts have `Addons`.
    pub appliers: usize,
    pub mtu: u16,
    pub machines: Vec<Machine>,
}

impl Design {
    /// Units on that many hosts, with BIRD's mesh and a pool without a tunnel.
    pub fn units(store: Store, hosts: u8) -> Self {
        Self {
            release: 0,
            store,
            bird: Some(Bird::default()),
            pools: vec![Part::Routed(IpPool::new(cidr!("10.244.0.0/16")))],
            peers: Vec::new(),
            daemon_set: None,
            extras: Vec::new(),
            addons: Addons::default().with_kubeconfig(ADMIN.parse().unwrap()),
            appliers: 1,
            mtu: 1500,
            machines: (1..=hosts).map(Machine::new).collect(),
        }
    }

    /// The same as a DaemonSet.
    pub fn daemon_set(store: Store, hosts: u8) -> Self {
        let machines = (1..=hosts).map(|number| Machine { node: None, cni: None, ..Machine::new(number) }).collect();
        Self { daemon_set: Some(SelfHosted::default()), machines, ..Self::units(store, hosts) }
    }

    /// With each calico-node, as a unit or in the DaemonSet, at that log level.
    pub fn logging(self, level: LogLevel) -> Self {
        let daemon_set = self.daemon_set.clone().map(|pods| pods.with_log_level(level));
        Self { daemon_set, ..self.with_nodes(|node| node.with_log_level(level)) }
    }

    /// With that change to each host's unit.
    pub fn with_nodes(mut self, change: impl Fn(CalicoNode) -> CalicoNode) -> Self {
        self.machines.iter_mut().for_each(|machine| machine.node = machine.node.take().map(&change));
        self
    }

    /// With the password from [`Site::create_password`] on the mesh, or on the peers that take its place.
    pub fn with_password(mut self, has_mesh: bool) -> Self {
        if has_mesh {
            self.bird = self.bird.map(|bird| bird.with_mesh_password(name!("bgp"), "password"));
        }
        self.peers = self.peers.into_iter().map(|peer| peer.with_password(name!("bgp"), "password")).collect();
        self.with_nodes(|node| node.with_api_access(true))
    }

    /// With VXLAN in place of BGP.
    pub fn without_bgp(self) -> Self {
        Self { bird: None, pools: vec![Part::Vxlan(IpPool::new(cidr!("10.244.0.0/16")))], ..self }
    }

    /// With the mesh off, and the hosts at these places as route reflectors.
    pub fn with_reflectors(mut self, places: &[usize]) -> Self {
        places.iter().for_each(|at| self.machines[*at].extras.push(Duty::Reflector(RouteReflector::default())));
        let peer = BgpPeer::nodes(name!("reflectors"), selector!("has(route-reflector)"))
            .with_node_selector(selector!("all()"));
        Self { bird: Some(Bird::default().without_mesh()), peers: vec![peer], ..self }
    }

    /// With the mesh off, each host in one of these racks, and a session with its rack's router.
    pub fn in_racks(mut self, racks: &[usize]) -> Self {
        self.machines.iter_mut().zip(racks).for_each(|(machine, rack)| machine.move_to(*rack));
        let all = [(name!("rack-a"), selector!("rack == 'a'")), (name!("rack-b"), selector!("rack == 'b'"))];
        let peer = |((name, rack), (address, as_number)): (_, (std::net::Ipv4Addr, u32))| {
            BgpPeer::router(name, address.into(), as_number).with_node_selector(rack)
        };
        Self {
            bird: Some(Bird::default().without_mesh()),
            peers: all.into_iter().zip(ROUTERS).map(peer).collect(),
            ..self
        }
    }

    /// With a planned kubelet on every host, in place of kubeadm's unit.
    pub fn with_kubelets(mut self) -> Self {
        let kubelet = crate::support::worker::kubelet().with_program(path!("/usr/bin/kubelet"));
        self.machines.iter_mut().for_each(|machine| machine.extras.push(Duty::Kubelet(kubelet.clone())));
        self.extras.push(Part::Dns(ClusterDns::at(ip!("10.96.0.10"))));
        self
    }

    /// Its files come from a mirror of upstream's, under their known checksums.
    fn has_operator(&self) -> bool {
        self.extras.iter().any(|part| matches!(part, Part::Operator(_)))
    }

    fn datastore(&self, site: &Site) -> Part {
        if self.store == Store::Etcd {
            let tls = EtcdTls::new(path!("/etc/ssl/etcd/ca.pem"));
            let tls = tls.with_client(path!("/etc/ssl/etcd/client.pem"), path!("/etc/ssl/etcd/client-key.pem"));
            return Part::Etcd(Etcd::on([addresses(1)[0]]).with_tls(tls));
        }
        if self.has_operator() {
            return Part::Kubernetes(KubernetesDatastore::default());
        }
        let release = &site.releases[self.release];
        let checksum = format!("sha256:{}", hex::encode(Sha256::digest(std::fs::read(&release.definitions).unwrap())));
        let url = format!("{DOWNLOADS}/{}.yaml", release.tag);
        Part::Kubernetes(KubernetesDatastore::default().with_crds(url.parse().unwrap(), checksum.parse().unwrap()))
    }

    #[track_caller]
    pub fn plan(&self, site: &Site) -> Plan {
        let mut parts = vec![
            self.datastore(site),
            self.bird.clone().map_or(Part::NoBgp(VxlanBackend::default()), Part::Bird),
            Part::Registry(Registry::new(REGISTRY.parse().unwrap()).with_downloads(DOWNLOADS.parse().unwrap())),
            Part::Controller(PolicyController::default()),
            Part::Mtu(LinkMtu::new(self.mtu)),
        ];
        parts.extend(self.pools.iter().chain(&self.extras).cloned());
        parts.extend(self.peers.iter().cloned().map(Part::Peer).chain(self.daemon_set.clone().map(Part::DaemonSet)));
        let role = |at: usize| {
            let Some(Machine { host, runtime, node, cni, extras }) = self.machines.get(at).cloned() else {
                return std::iter::empty().collect();
            };
            let mut parts = [vec![runtime], extras].concat();
            parts.extend(node.map(Duty::Node).into_iter().chain(cni.map(Duty::Cni)));
            if at < self.appliers {
                parts.extend([Duty::Ctl(Calicoctl::default()), Duty::Addons(self.addons.clone())]);
            }
            Role { parts }.on([host])
        };
        plan_as(&site.releases[self.release].tag, parts, [0, 1, 2].map(role))
    }
}

/// A cluster's versions are literals, so each release that the lab can run has a struct.
macro_rules! releases {
    ($($version:literal),*) => {
        #[track_caller]
        fn plan_as(tag: &str, parts: Vec<Part>, [first, second, third]: [Nodes<Role<Duty>>; 3]) -> Plan {
            let plan = match tag.trim_start_matches('v') {
                $($version => {
                    #[derive(Cluster)]
                    // The lab's routers empty the AS path, and `routes` shows that the other two findings are true.
                    #[cluster(calico = $version, kubernetes = "1.34.3")]
                    #[cluster(waive = ["bgp-own-as-in-path", "bgp-filter-rejects-services", "bgp-filter-skips-communities"])]
                    struct Lab<P, R> { parts: Vec<P>, first: R, second: R, third: R }
                    Lab { parts, first, second, third }.plan()
                })*
                other => panic!("the lab plans {}; add {other} to that list in `design.rs`", [$($version),*].join(", ")),
            };
            plan.unwrap_or_else(|error| panic!("{error}"))
        }
    };
}

releases!("3.29.7", "3.30.7", "3.31.7", "3.32.1", "3.32.2", "3.33.0");
