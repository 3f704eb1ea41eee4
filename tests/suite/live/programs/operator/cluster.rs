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
    backend: Bird,
    calico: Operator,
    api: CalicoApi,
    pool: IpPool<Vxlan>,
    service_pool: LoadBalancerPool,
    peers: Vec<BgpPeer>,
    mtu: LinkMtu,
    control_plane: Nodes<ControlPlane>,
    nodes: Nodes<Node>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let control_plane = inventory.group("kube_control_plane")?;
    let nodes = control_plane.union(&inventory.group("kube_node")?);
    let site = Site::builder()
        .backend(Bird::new().without_mesh())
        .calico(calico())
        .api(CalicoApi::Server)
        .pool(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")).cross_subnet())
        .service_pool(LoadBalancerPool::new(cidr!("198.51.100.0/26")))
        .peers(peers())
        .mtu(LinkMtu::new(9000))
        .control_plane(ControlPlane::builder().build().on(&control_plane))
        .nodes(Node::builder().build().on(&nodes));
    Ok(site.build())
}

fn calico() -> Operator {
    Operator::new()
        .with_autodetection(Family::V4, Autodetection::KubernetesInternalIp)
        .with_whisker(true)
}

fn peers() -> Vec<BgpPeer> {
    Vec::from([
        BgpPeer::router(name!("rack-a"), ip!("10.0.1.1"), 65001)
            .with_node_selector(selector!("rack == 'a'")),
        BgpPeer::router(name!("rack-b"), ip!("10.0.2.1"), 65002)
            .with_node_selector(selector!("rack == 'b'")),
    ])
}
