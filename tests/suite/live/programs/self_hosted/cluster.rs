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

/// Calico's pods bring all that they need. The hosts are declared so that they are checked.
#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: KubernetesDatastore,
    backend: VxlanBackend,
    calico: SelfHosted,
    typha: Typha,
    controller: PolicyController,
    pools: Vec<IpPool<Vxlan>>,
    mtu: LinkMtu,
    control_plane: Nodes<ControlPlane>,
    nodes: Nodes<Node>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let control_plane = inventory.group("kube_control_plane")?;
    let nodes = control_plane.union(&inventory.group("kube_node")?);
    let site = Site::builder()
        .calico(calico())
        .typha(Typha::new().with_replicas(3))
        .pools(pools())
        .mtu(LinkMtu::new(1500))
        .control_plane(ControlPlane::builder().build().on(&control_plane))
        .nodes(Node::builder().build().on(&nodes));
    Ok(site.build())
}

fn calico() -> SelfHosted {
    SelfHosted::new()
        .with_autodetection(Family::V4, Autodetection::Cidr(vec![cidr!("10.0.0.0/16")]))
        .with_autodetection(Family::V6, Autodetection::Cidr(vec![cidr!("fd00:10::/48")]))
}

fn pools() -> Vec<IpPool<Vxlan>> {
    Vec::from([
        IpPool::new(cidr!("10.244.0.0/16")),
        IpPool::new(cidr!("fd00:10:244::/56")).with_nat(true),
    ])
}
