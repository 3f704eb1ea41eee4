//! The kubelet under rkt, as Kubespray ran it: Kubernetes 1.11 and Calico 3.1, with Docker for the pods.

use calico_dsl::Error;
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/hosts.ini");

/// Masters and workers have the same parts, and differ in the kubelet's settings and in who applies add-ons.
#[derive(NodeRole)]
struct Node {
    runtime: Docker,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
    kubelet: RktKubelet,
    addons: Option<Addons>,
}

#[derive(Cluster)]
#[cluster(calico = "3.1.3", kubernetes = "1.11.2")]
struct Kubespray {
    datastore: Etcd,
    backend: Bird,
    pool: IpPool<Ipip>,
    mtu: LinkMtu,
    policy: PolicyController,
    dns: ClusterDns,
    masters: Nodes<Node>,
    workers: Nodes<Node>,
    /// A host has one kubelet, so a master that also runs pods is neither of the above.
    working_masters: Nodes<Node>,
}

fn node(kubelet: RktKubelet, addons: Option<Addons>) -> Node {
    let cni = Cni::default().with_kubeconfig(path!("/etc/kubernetes/node-kubeconfig.yaml"));
    Node::builder().cni(cni).kubelet(kubelet).addons(addons).build()
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let Groups { control_plane, nodes, etcd } = Groups::of(inventory)?;
    let masters = control_plane.without(&nodes);
    let certificate = |suffix| HostPath::per_host(path!("/etc/ssl/etcd/ssl"), "node-", suffix);
    let tls = EtcdTls::new(path!("/etc/ssl/etcd/ssl/ca.pem")).with_client(certificate(".pem"), certificate("-key.pem"));
    let runs_pods = label!("node-role.kubernetes.io/node=true");
    let master = RktKubelet::default()
        .with_label(label!("node-role.kubernetes.io/master=true"))
        .with_kube_reserved(NodeResource::Cpu, quantity!("200m"))
        .with_kube_reserved(NodeResource::Memory, quantity!("512M"));
    let tainted = master.clone().with_taint(taint!("node-role.kubernetes.io/master:NoSchedule"));
    let worker = RktKubelet::default().with_label(runs_pods.clone());
    Ok(Kubespray::builder()
        .datastore(Etcd::on(&etcd).with_tls(tls))
        .pool(IpPool::new(cidr!("10.233.64.0/18")))
        .mtu(LinkMtu::new(1500))
        .dns(ClusterDns::at(ip!("10.233.0.3")))
        .masters(node(tainted, Some(Addons::default())).on(&masters))
        .workers(node(worker, None).on(nodes.without(&control_plane)))
        .working_masters(
            node(master.with_label(runs_pods), Some(Addons::default())).on(control_plane.without(&masters)),
        )
        .build())
}
