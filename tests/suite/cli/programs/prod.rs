//! Our production cluster.

use std::process::ExitCode;

use calico_dsl::Error;
use calico_dsl::cli::Program;
use calico_dsl::prelude::*;

/// The inventory's variable `container_manager`.
#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Manager {
    Containerd,
    Docker,
}

#[derive(Component)]
enum Runtime {
    Containerd(Containerd),
    Docker(Docker),
}

#[derive(NodeRole)]
struct Master {
    runtime: Containerd,
    node: CalicoNode,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Runtime,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    pool: IpPool<Ipip>,
    controller: PolicyController,
    masters: Nodes<Master>,
    workers: Nodes<Worker>,
}

fn cluster(inventory: &Inventory) -> Result<Prod, Error> {
    let masters = inventory.group("kube_control_plane")?;
    let (mut on_containerd, mut on_docker) = (Vec::new(), Vec::new());
    for host in inventory.group("kube_node")? {
        match inventory.variable(&host, "container_manager")? {
            Some(Manager::Docker) => on_docker.push(host),
            Some(Manager::Containerd) | None => on_containerd.push(host),
        }
    }
    let workers = |runtime, hosts| Worker::builder().runtime(runtime).build().on(hosts);
    let on_containerd = workers(Runtime::Containerd(Containerd::default()), on_containerd);
    let on_docker = workers(Runtime::Docker(Docker::default()), on_docker);

    let own = |suffix| HostPath::per_host(path!("/etc/ssl/etcd/ssl"), "node-", suffix);
    let tls = EtcdTls::new(path!("/etc/ssl/etcd/ssl/ca.pem")).with_client(own(".pem"), own("-key.pem"));
    Ok(Prod::builder()
        .datastore(Etcd::on(inventory.group("etcd")?).with_tls(tls))
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .masters(Master::builder().build().on(masters))
        .workers(on_containerd.and(on_docker))
        .build())
}

fn main() -> ExitCode {
    Program::new(cluster).with_inventory("inventory/hosts.ini").run()
}
