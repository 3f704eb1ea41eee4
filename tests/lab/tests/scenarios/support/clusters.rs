//! Clusters that the DSL points at the lab's registry and etcd, so that their files run unedited.

use calico_dsl::prelude::*;

/// The node name of the one host. Its host name is `machine`, so a program that falls back on that shows.
pub const NAME: &str = "w1.lab.example";

pub fn host() -> Host {
    let host = Host::new(name!("w1"), ip!("10.0.1.11")).with_domain(name!("lab.example"));
    host.with_address(ip!("fd00:1::11")).with_label(label!("rack=r1"))
}

/// A node with the addresses of [`host`].
pub fn machine(boot: fn(&str) -> calico_dsl_lab::Node) -> calico_dsl_lab::Node {
    let node = boot("machine");
    host().addresses().for_each(|address| node.add_address(address));
    node
}

pub fn registry() -> Registry {
    Registry::new(calico_dsl_lab::Registry::ADDRESS.parse().unwrap())
}

#[derive(Component)]
pub enum Runtime {
    Containerd(Containerd),
    Docker(Docker),
    Podman(Podman),
}

impl Runtime {
    pub fn containerd() -> Self {
        Self::Containerd(Containerd::default())
    }

    pub fn docker() -> Self {
        Self::Docker(Docker::default())
    }

    pub fn podman() -> Self {
        Self::Podman(Podman::default())
    }
}

#[derive(NodeRole)]
struct Worker {
    runtime: Runtime,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
}

fn workers(runtime: Runtime, node: CalicoNode) -> Nodes<Worker> {
    let ctl = Calicoctl::default().with_network_environment();
    Worker::builder().runtime(runtime).node(node).ctl(ctl).build().on([host()])
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Current {
    registry: Registry,
    datastore: Etcd,
    backend: Bird,
    pool: IpPool<Ipip>,
    workers: Nodes<Worker>,
}

/// Calico 3.32 on `datastore`.
pub fn current(runtime: Runtime, node: CalicoNode, datastore: Etcd) -> Plan {
    let cluster = Current::builder().registry(registry()).datastore(datastore).pool(pool());
    cluster.workers(workers(runtime, node)).build().plan().unwrap()
}

#[derive(Cluster)]
#[cluster(calico = "2.1.5", kubernetes = "1.5.7")]
struct Oldest {
    registry: Registry,
    datastore: EtcdV2,
    backend: Bird,
    workers: Nodes<Worker>,
}

/// Calico 2.1 under Docker.
pub fn oldest(datastore: EtcdV2) -> Plan {
    let workers = workers(Runtime::docker(), CalicoNode::default());
    Oldest::builder().registry(registry()).datastore(datastore).workers(workers).build().plan().unwrap()
}

pub fn pool() -> IpPool<Ipip> {
    IpPool::new(cidr!("10.244.0.0/16"))
}

/// An etcd that names no file, for scenarios that never connect.
pub fn plain_etcd() -> Etcd {
    Etcd::on([host()])
}
