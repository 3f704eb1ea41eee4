//! Calico 3.1 under containerd, on etcd with TLS, with Felix's metrics and policy. calico-node makes its own pool.

use calico_dsl::Error;
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/hosts.ini");

#[derive(NodeRole)]
struct Master {
    runtime: Containerd,
    node: CalicoNode,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
}

#[derive(Cluster)]
#[cluster(calico = "3.1.3", kubernetes = "1.11.2", waive = ["default-pool"])]
struct OnContainerd {
    datastore: Etcd,
    backend: Bird,
    policy: PolicyController,
    masters: Nodes<Master>,
    workers: Nodes<Worker>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let groups = Groups::of(inventory)?;
    let tls = EtcdTls::new(path!("/var/lib/etcd/ca.pem"))
        .with_client(path!("/var/lib/etcd/etcd-client.crt"), path!("/var/lib/etcd/etcd-client.key"));
    let node = CalicoNode::default().with_metrics_port(9091);
    Ok(OnContainerd::builder()
        .datastore(Etcd::on(&groups.etcd).with_port(4001).with_tls(tls))
        .masters(Master::builder().node(node.clone()).build().on(&groups.control_plane))
        .workers(Worker::builder().node(node).build().on(&groups.nodes))
        .build())
}
