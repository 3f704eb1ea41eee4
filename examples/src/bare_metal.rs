//! A whole site on Calico 3.32, with no route to the internet. Each of four racks has its own AS, password and pools,
//! and two routers that speak both families. Services of type LoadBalancer get advertised addresses.

use calico_dsl::Error;
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/site.yaml");

const PODS: [Cidr; 2] = [cidr!("10.244.0.0/16"), cidr!("fd00:10:244::/56")];
const PUBLIC: [Cidr; 2] = [cidr!("198.51.100.0/26"), cidr!("2001:db8:100::/112")];

#[derive(NodeRole)]
struct ControlPlane {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
    preparation: HostPreparation,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: SelfHosted,
    controller: PolicyController,
    mirror: Registry,
    ranges: ClusterNetwork,
    racks: Vec<Rack>,
    public: Vec<LoadBalancerPool>,
    reserved: IpReservation,
    mtu: LinkMtu,
    control_plane: Nodes<ControlPlane>,
    nodes: Nodes<Node>,
}

/// A node is no way from one router to the other, and takes only routes to pods from them.
fn filter() -> BgpFilter {
    BgpFilter::new(name!("rack-routers"))
        .with_export(FilterRule::reject().with_learned_only(true))
        .with_import(FilterRule::reject().outside(PODS[0]))
        .with_import(FilterRule::reject().outside(PODS[1]))
}

/// The routers have the first two addresses of each subnet, and reflect routes between the rack's hosts.
fn rack(number: u8) -> Result<Rack, Error> {
    let (as_number, wide) = (65000 + u32::from(number), u16::from(number));
    Ok(Rack::new(format!("r{number}").parse()?, as_number)
        .with_subnet(format!("10.0.{number}.0/24").parse()?)
        .with_subnet(format!("fd00:10:0:{number}::/64").parse()?)
        .with_routers([1, 2].map(|last| [10, 0, number, last].into()), as_number)
        .with_routers([1, 2].map(|last| [0xfd00, 0x10, 0, wide, 0, 0, 0, last].into()), as_number)
        .with_password(name!("bgp-passwords"), format!("rack-{number}"))
        .with_filter(filter())
        .with_pool(IpPool::new(format!("10.244.{}.0/20", 16 * number).parse()?))
        .with_pool(IpPool::new(format!("fd00:10:244:{number}::/64").parse()?).with_nat(true)))
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let groups = Groups::of(inventory)?;
    let hosts = groups.control_plane.union(&groups.nodes);
    let racks = (1..=4).map(rack).collect::<Result<Vec<_>, _>>()?;

    let backend = Bird::new()
        .without_mesh()
        .with_communities(PODS[0], [community!("65000:100")])
        .with_communities(PODS[1], [community!("65000:100")])
        .with_communities(PUBLIC[0], [community!("65000:200")])
        .with_communities(PUBLIC[1], [community!("65000:200")]);
    let mirror = Registry::new(endpoint!("mirror.example.com"))
        .with_pull_secret(name!("mirror-login"))
        .with_downloads(url!("https://mirror.example.com/files"));
    let ranges = ClusterNetwork::new()
        .with_pod_range(PODS[0])
        .with_pod_range(PODS[1])
        .with_service_range(cidr!("10.96.0.0/16"))
        .with_service_range(cidr!("fd00:10:96::/112"));
    let calico = SelfHosted::new()
        .with_autodetection(Family::V4, Autodetection::KubernetesInternalIp)
        .with_autodetection(Family::V6, Autodetection::KubernetesInternalIp);
    let addons = Addons::new().with_kubeconfig(path!("/etc/kubernetes/admin.conf"));
    Ok(Site::builder()
        .backend(backend)
        .calico(calico)
        .mirror(mirror)
        .ranges(ranges)
        .racks(racks)
        .public(PUBLIC.map(LoadBalancerPool::new).to_vec())
        .reserved(IpReservation::new(cidr!("198.51.100.0/30")).with_range(cidr!("10.244.16.0/29")))
        .mtu(LinkMtu::new(9000))
        .control_plane(ControlPlane::builder().addons(addons).build().on(&groups.control_plane))
        .nodes(Node::builder().build().on(&hosts))
        .build())
}
