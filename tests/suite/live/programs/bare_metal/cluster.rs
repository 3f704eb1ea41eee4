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
    calico: SelfHosted,
    controller: PolicyController,
    registry: Registry,
    pools: Vec<IpPool<Unencapsulated>>,
    service_pools: Vec<LoadBalancerPool>,
    reservation: IpReservation,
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
        .backend(backend())
        .calico(calico())
        .registry(registry())
        .pools(pools())
        .service_pools(service_pools())
        .reservation(reservation())
        .peers(peers())
        .mtu(LinkMtu::new(9000))
        .control_plane(
            ControlPlane::builder().build().on(control_plane.iter().map(amended)),
        )
        .nodes(Node::builder().build().on(nodes.iter().map(amended)));
    Ok(site.build())
}

fn backend() -> Bird {
    Bird::new()
        .without_mesh()
        .with_communities(cidr!("10.244.0.0/16"), [community!("65000:100")])
        .with_communities(cidr!("fd00:10:244::/56"), [community!("65000:100")])
        .with_communities(cidr!("198.51.100.0/26"), [community!("65000:200")])
        .with_communities(cidr!("2001:db8:100::/112"), [community!("65000:200")])
}

fn calico() -> SelfHosted {
    SelfHosted::new()
        .with_autodetection(Family::V4, Autodetection::KubernetesInternalIp)
        .with_autodetection(Family::V6, Autodetection::KubernetesInternalIp)
}

fn registry() -> Registry {
    Registry::new(endpoint!("mirror.example.com"))
        .with_pull_secret(name!("mirror-login"))
}

fn pools() -> Vec<IpPool<Unencapsulated>> {
    Vec::from([
        IpPool::new(cidr!("10.244.16.0/20"))
            .with_node_selector(selector!("rack == 'r1'")),
        IpPool::new(cidr!("10.244.32.0/20"))
            .with_node_selector(selector!("rack == 'r2'")),
        IpPool::new(cidr!("10.244.48.0/20"))
            .with_node_selector(selector!("rack == 'r3'")),
        IpPool::new(cidr!("10.244.64.0/20"))
            .with_node_selector(selector!("rack == 'r4'")),
        IpPool::new(cidr!("fd00:10:244:1::/64"))
            .with_nat(true)
            .with_node_selector(selector!("rack == 'r1'")),
        IpPool::new(cidr!("fd00:10:244:2::/64"))
            .with_nat(true)
            .with_node_selector(selector!("rack == 'r2'")),
        IpPool::new(cidr!("fd00:10:244:3::/64"))
            .with_nat(true)
            .with_node_selector(selector!("rack == 'r3'")),
        IpPool::new(cidr!("fd00:10:244:4::/64"))
            .with_nat(true)
            .with_node_selector(selector!("rack == 'r4'")),
    ])
}

fn service_pools() -> Vec<LoadBalancerPool> {
    Vec::from([
        LoadBalancerPool::new(cidr!("198.51.100.0/26")),
        LoadBalancerPool::new(cidr!("2001:db8:100::/112")),
    ])
}

fn reservation() -> IpReservation {
    IpReservation::new(cidr!("198.51.100.0/30")).with_range(cidr!("10.244.16.0/29"))
}

fn peers() -> Vec<BgpPeer> {
    Vec::from([
        BgpPeer::router(name!("rack-r1-10-0-1-1"), ip!("10.0.1.1"), 65001)
            .with_node_selector(selector!("rack == 'r1'"))
            .with_password(name!("bgp-passwords"), "rack-1")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r1-10-0-1-2"), ip!("10.0.1.2"), 65001)
            .with_node_selector(selector!("rack == 'r1'"))
            .with_password(name!("bgp-passwords"), "rack-1")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r1-fd00-10-0-1--1"), ip!("fd00:10:0:1::1"), 65001)
            .with_node_selector(selector!("rack == 'r1'"))
            .with_password(name!("bgp-passwords"), "rack-1")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r1-fd00-10-0-1--2"), ip!("fd00:10:0:1::2"), 65001)
            .with_node_selector(selector!("rack == 'r1'"))
            .with_password(name!("bgp-passwords"), "rack-1")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r2-10-0-2-1"), ip!("10.0.2.1"), 65002)
            .with_node_selector(selector!("rack == 'r2'"))
            .with_password(name!("bgp-passwords"), "rack-2")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r2-10-0-2-2"), ip!("10.0.2.2"), 65002)
            .with_node_selector(selector!("rack == 'r2'"))
            .with_password(name!("bgp-passwords"), "rack-2")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r2-fd00-10-0-2--1"), ip!("fd00:10:0:2::1"), 65002)
            .with_node_selector(selector!("rack == 'r2'"))
            .with_password(name!("bgp-passwords"), "rack-2")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r2-fd00-10-0-2--2"), ip!("fd00:10:0:2::2"), 65002)
            .with_node_selector(selector!("rack == 'r2'"))
            .with_password(name!("bgp-passwords"), "rack-2")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r3-10-0-3-1"), ip!("10.0.3.1"), 65003)
            .with_node_selector(selector!("rack == 'r3'"))
            .with_password(name!("bgp-passwords"), "rack-3")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r3-10-0-3-2"), ip!("10.0.3.2"), 65003)
            .with_node_selector(selector!("rack == 'r3'"))
            .with_password(name!("bgp-passwords"), "rack-3")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r3-fd00-10-0-3--1"), ip!("fd00:10:0:3::1"), 65003)
            .with_node_selector(selector!("rack == 'r3'"))
            .with_password(name!("bgp-passwords"), "rack-3")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r3-fd00-10-0-3--2"), ip!("fd00:10:0:3::2"), 65003)
            .with_node_selector(selector!("rack == 'r3'"))
            .with_password(name!("bgp-passwords"), "rack-3")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r4-10-0-4-1"), ip!("10.0.4.1"), 65004)
            .with_node_selector(selector!("rack == 'r4'"))
            .with_password(name!("bgp-passwords"), "rack-4")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r4-10-0-4-2"), ip!("10.0.4.2"), 65004)
            .with_node_selector(selector!("rack == 'r4'"))
            .with_password(name!("bgp-passwords"), "rack-4")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r4-fd00-10-0-4--1"), ip!("fd00:10:0:4::1"), 65004)
            .with_node_selector(selector!("rack == 'r4'"))
            .with_password(name!("bgp-passwords"), "rack-4")
            .with_filter(filter_rack_routers()),
        BgpPeer::router(name!("rack-r4-fd00-10-0-4--2"), ip!("fd00:10:0:4::2"), 65004)
            .with_node_selector(selector!("rack == 'r4'"))
            .with_password(name!("bgp-passwords"), "rack-4")
            .with_filter(filter_rack_routers()),
    ])
}

fn filter_rack_routers() -> BgpFilter {
    BgpFilter::new(name!("rack-routers"))
        .with_export(FilterRule::reject().with_learned_only(true))
        .with_import(FilterRule::reject().outside(cidr!("10.244.0.0/16")))
        .with_import(FilterRule::reject().outside(cidr!("fd00:10:244::/56")))
}

/// What the Nodes have and the inventory does not say: `local_as` and `node_labels`.
fn amended(host: Host) -> Host {
    match host.name().as_str() {
        "cp1" | "w1" | "w2" => host.with_as_number(65001).with_label(label!("rack=r1")),
        "cp2" | "w3" | "w4" => host.with_as_number(65002).with_label(label!("rack=r2")),
        "cp3" | "w5" | "w6" => host.with_as_number(65003).with_label(label!("rack=r3")),
        "w7" | "w8" => host.with_as_number(65004).with_label(label!("rack=r4")),
        _ => host,
    }
}
