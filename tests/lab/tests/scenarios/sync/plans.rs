//! The clusters that are synced: one host in each rack, and a router for each.

use calico_dsl::prelude::*;

use super::DOWNLOADS;

#[derive(Component)]
#[allow(clippy::large_enum_variant)]
pub enum Installer {
    Operator(Operator),
    DaemonSet(SelfHosted),
}

#[derive(NodeRole)]
pub struct Worker {
    runtime: Containerd,
    addons: Option<Addons>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["sync-leaves-nodes", "sync-leaves-secrets"])]
pub struct Site {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: Installer,
    pub api: CalicoApi,
    pub mirror: Registry,
    pub ipv4: IpPool<Vxlan>,
    ipv6: IpPool<Unencapsulated>,
    pub public: Option<LoadBalancerPool>,
    reserved: IpReservation,
    ipam: Ipam,
    routers: Vec<BgpPeer>,
    mtu: LinkMtu,
    felix: Felix,
    typha: Typha,
    controller: PolicyController,
    pub ebpf: Option<Ebpf>,
    server: ApiServer,
    workers: Nodes<Worker>,
}

fn pod() -> PodSettings {
    let resources = Resources::new().with_cpu_request(quantity!("100m")).with_memory_limit(quantity!("1Gi"));
    PodSettings::new().with_resources(resources).with_label(label!("team=net"))
}

pub fn operator() -> Operator {
    let node = pod()
        .with_init_resources(Resources::new().with_cpu_request(quantity!("10m")))
        .with_affinity(Affinity::nodes_without_key(label_key!("virtual")))
        .with_update_strategy(UpdateStrategy::RollingPercent(10));
    Operator::new()
        .with_autodetection(Family::V4, Autodetection::Cidr(vec![cidr!("10.0.0.0/16")]))
        .with_autodetection(Family::V6, Autodetection::KubernetesInternalIp)
        .with_metrics_port(9091)
        .with_ip_forwarding(true)
        .with_cni_binary_directory(path!("/var/lib/cni/bin"))
        .with_cni_log_file(CniLogFile::default().with_max_megabytes(1024))
        .with_pod(node)
}

/// With native CRDs, and the hosts `w1` to `w<racks>`.
pub fn site(calico: Installer, racks: u8) -> Site {
    let host = |rack: u8| {
        Host::new(format!("w{rack}").parse().unwrap(), [10, 0, rack, 11].into())
            .with_address([0xfd00, u16::from(rack), 0, 0, 0, 0, 0, 11].into())
            .with_label(format!("rack=r{rack}").parse().unwrap())
    };
    let router = |rack: u8| {
        BgpPeer::router(format!("r{rack}").parse().unwrap(), [10, 0, rack, 1].into(), 65001)
            .with_node_selector(format!("rack == 'r{rack}'").parse().unwrap())
            .with_password(name!("bgp"), "routers")
    };
    let typha = pod().with_spread(Spread::over(label_key!("rack"))).with_update_strategy(UpdateStrategy::Rolling(1));
    let addons = Addons::new().with_kubectl(calico_dsl::format::Command::new(path!("/usr/local/bin/kubectl")));
    Site::builder()
        .backend(Bird::new().with_as_number(65000))
        .calico(calico)
        .api(CalicoApi::Native)
        .mirror(Registry::new(endpoint!("mirror.example.com")).with_downloads(DOWNLOADS.parse().unwrap()))
        .ipv4(IpPool::new(cidr!("10.244.0.0/16")).with_name(name!("ipv4")).with_block_size(24))
        .ipv6(IpPool::new(cidr!("fd00:244::/56")).with_name(name!("ipv6")).with_node_selector(selector!("has(rack)")))
        .public(Some(LoadBalancerPool::new(cidr!("198.51.100.0/28")).with_name(name!("public"))))
        .reserved(IpReservation::new(cidr!("10.244.0.0/30")))
        .ipam(Ipam::new().with_strict_affinity(true))
        .routers((1..=racks).map(router).collect::<Vec<_>>())
        .mtu(LinkMtu::new(9000))
        .felix(Felix::new().with_log_prefix("no"))
        .typha(Typha::new().with_metrics_port(9093).with_pod(typha))
        .controller(PolicyController::new().with_pod(pod().with_toleration(taint!("infra=yes:NoSchedule"))))
        .ebpf(None)
        .server(ApiServer::new(ip!("10.0.1.11")))
        .workers(Worker::builder().addons(Some(addons)).build().on((1..=racks).map(host)))
        .build()
}
