//! Calico as it ran in this cluster when it was imported.

use calico_dsl::Error;
use calico_dsl::prelude::*;

/// The first of these hosts applies the manifests.
#[derive(NodeRole)]
struct ControlPlane {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Addons,
}

/// A host that runs calico-node from a unit.
#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.1.3", kubernetes = "1.11.2")]
struct Site {
    datastore: Etcd,
    backend: Bird,
    controller: PolicyController,
    pools: NoDefaultPools,
    control_plane: Nodes<ControlPlane>,
    nodes: Nodes<Node>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let control_plane = inventory.group("kube_control_plane")?;
    let nodes = control_plane.union(&inventory.group("kube_node")?);
    let site = Site::builder()
        .datastore(datastore())
        .control_plane(ControlPlane::builder().build().on(&control_plane))
        .nodes(Node::builder().build().on(&nodes));
    Ok(site.build())
}

fn datastore() -> Etcd {
    Etcd::on([
            endpoint!("10.0.1.5:4001"),
            endpoint!("10.0.1.6:4001"),
            endpoint!("10.0.2.5:4001"),
        ])
        .with_tls(etcd_tls())
}

fn etcd_tls() -> EtcdTls {
    EtcdTls::new(path!("/var/lib/etcd/ca.pem"))
        .with_client(
            path!("/var/lib/etcd/etcd-client.crt"),
            path!("/var/lib/etcd/etcd-client.key"),
        )
}
