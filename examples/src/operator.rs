//! Calico 3.32 through its operator, for Argo CD or Flux: export it for `kustomize` or `helm`. Pods use VXLAN between
//! racks, and each rack's router learns the addresses of Services of type LoadBalancer.

use calico_dsl::Error;
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/racks.yaml");

const PODS: Cidr = cidr!("10.244.0.0/16");

/// Only Salt and Ansible need this role. A sync sets up no host.
#[derive(NodeRole)]
struct ControlPlane {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
}

// Whoever adds a node runs the export's `amend-nodes.sh`, which gives it the label of its rack.
// VXLAN needs no BGP, so pods have their network before the peers arrive through Calico's API server.
#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["sync-leaves-nodes", "sync-resources-come-late"])]
struct Operated {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: Operator,
    api: CalicoApi,
    ranges: ClusterNetwork,
    pool: IpPool<Vxlan>,
    public: LoadBalancerPool,
    routers: Vec<BgpPeer>,
    mtu: LinkMtu,
    git: GitRepository,
    control_plane: Nodes<ControlPlane>,
    workers: Nodes<Worker>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let groups = Groups::of(inventory)?;
    let calico = Operator::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp).with_whisker(true);
    let routers = vec![
        BgpPeer::router(name!("rack-a"), ip!("10.0.1.1"), 65001).with_node_selector(selector!("rack == 'a'")),
        BgpPeer::router(name!("rack-b"), ip!("10.0.2.1"), 65002).with_node_selector(selector!("rack == 'b'")),
    ];
    let addons = Addons::new().with_kubeconfig(path!("/etc/kubernetes/admin.conf"));
    Ok(Operated::builder()
        .backend(Bird::new().without_mesh())
        .calico(calico)
        .api(CalicoApi::Server)
        .ranges(ClusterNetwork::new().with_pod_range(PODS).with_service_range(cidr!("10.96.0.0/16")))
        .pool(IpPool::<Vxlan>::new(PODS).cross_subnet())
        .public(LoadBalancerPool::new(cidr!("198.51.100.0/26")))
        .routers(routers)
        .mtu(LinkMtu::new(9000))
        .git(GitRepository::new("https://git.example.com/clusters.git", path!("/calico")))
        .control_plane(ControlPlane::builder().addons(addons).build().on(&groups.control_plane))
        .workers(Worker::builder().build().on(&groups.nodes))
        .build())
}
