//! Calico 2.1 under Docker, on etcd v2, with the policy controller as a ReplicaSet.
//!
//! A host with Kubespray's variable `container_manager=containerd` runs under containerd instead.

use calico_dsl::Error;
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/hosts.ini");

#[derive(Component)]
enum Runtime {
    Docker(Docker),
    Containerd(Containerd),
}

#[derive(NodeRole)]
struct Master {
    runtime: Runtime,
    node: CalicoNode,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Runtime,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
}

#[derive(Cluster)]
#[cluster(calico = "2.1.5", kubernetes = "1.6.4", waive = ["default-pool"])]
struct DockerEtcd2 {
    datastore: EtcdV2,
    backend: Bird,
    policy: PolicyController,
    masters: Nodes<Master>,
    workers: Nodes<Worker>,
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum ContainerManager {
    Docker,
    Containerd,
}

/// Gives each host of the group the role, with the runtime that its variable asks for.
fn by_runtime<R: NodeRole>(inventory: &Inventory, group: &Group, role: fn(Runtime) -> R) -> Result<Nodes<R>, Error> {
    let (mut docker, mut containerd) = (Vec::new(), Vec::new());
    for host in group {
        match inventory.variable(&host, "container_manager")? {
            Some(ContainerManager::Containerd) => containerd.push(host),
            Some(ContainerManager::Docker) | None => docker.push(host),
        }
    }
    Ok(role(Runtime::Docker(Docker::default()))
        .on(docker)
        .and(role(Runtime::Containerd(Containerd::default())).on(containerd)))
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let groups = Groups::of(inventory)?;
    Ok(DockerEtcd2::builder()
        .datastore(EtcdV2::on(&groups.etcd).with_port(4001))
        .masters(by_runtime(inventory, &groups.control_plane, |runtime| Master::builder().runtime(runtime).build())?)
        .workers(by_runtime(inventory, &groups.nodes, |runtime| Worker::builder().runtime(runtime).build())?)
        .build())
}
