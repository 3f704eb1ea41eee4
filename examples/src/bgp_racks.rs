//! Calico 3.32 under systemd and containerd, with kubelets. Pods are routed without a tunnel, and each rack
//! peers with its own switch.
//!
//! The variable `link_mtu` changes the MTU from 1500.

use calico_dsl::Error;
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/racks.yaml");

#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
    preparation: HostPreparation,
    kubelet: Kubelet,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
}

/// What a control-plane host has beyond being a node.
#[derive(NodeRole)]
struct ControlPlane {
    addons: Addons,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct BgpRacks {
    datastore: Etcd,
    backend: Bird,
    switches: Vec<BgpPeer>,
    ranges: ClusterNetwork,
    dns: ClusterDns,
    pool: IpPool<Unencapsulated>,
    mtu: LinkMtu,
    policy: PolicyController,
    nodes: Nodes<Node>,
    control_plane: Nodes<ControlPlane>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let groups = Groups::of(inventory)?;
    let hosts = groups.control_plane.union(&groups.nodes);
    let switches = vec![
        BgpPeer::router(name!("rack-a"), ip!("10.0.1.1"), 65001).with_node_selector(selector!("rack == 'a'")),
        BgpPeer::router(name!("rack-b"), ip!("10.0.2.1"), 65002).with_node_selector(selector!("rack == 'b'")),
    ];
    let mtu = match groups.control_plane.iter().next() {
        Some(host) => inventory.variable(&host, "link_mtu")?,
        None => None,
    };
    let certificate = |suffix| HostPath::per_host(path!("/etc/ssl/etcd/ssl"), "node-", suffix);
    let tls = EtcdTls::new(path!("/etc/ssl/etcd/ssl/ca.pem")).with_client(certificate(".pem"), certificate("-key.pem"));
    let addons = Addons::default().with_kubeconfig(path!("/etc/kubernetes/admin.conf"));
    Ok(BgpRacks::builder()
        .datastore(Etcd::on(&groups.etcd).with_tls(tls))
        .backend(Bird::default().without_mesh())
        .switches(switches)
        .ranges(ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16")).with_service_range(cidr!("10.96.0.0/16")))
        .dns(ClusterDns::at(ip!("10.96.0.10")))
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .mtu(LinkMtu::new(mtu.unwrap_or(1500)))
        .nodes(Node::builder().build().on(&hosts))
        .control_plane(ControlPlane::builder().addons(addons).build().on(&groups.control_plane))
        .build())
}
