//! Every derive in every form, and the setters that take generic arguments.

use dsl::format::cni::Plugin;
use dsl::format::container::EnvValue;
use dsl::prelude::*;
use dsl::rule::Origin;
use dsl::Error;

use crate::component::{Banner, Greeting};

/// A runtime that is chosen for each host.
#[derive(Component)]
#[component(crate = "dsl")]
pub enum Runtime<Other = Docker> {
    /// containerd.
    Containerd(Containerd),
    /// Any other.
    Other(Other),
}

type Agent = CalicoNode;

/// A generic role.
#[derive(NodeRole)]
#[node_role(crate = "dsl")]
pub struct Worker<R> {
    /// Its runtime.
    pub runtime: R,
    node: Agent,
    cni: Cni,
    ctl: Option<Calicoctl>,
    kubelet: Kubelet,
    banner: Banner,
    #[cfg(any())]
    never: Podman,
}

#[derive(NodeRole)]
#[node_role(crate = "dsl")]
struct ControlPlane {
    services: Podman,
    pods: CriO,
    node: CalicoNode,
    ctl: Calicoctl,
    reflector: RouteReflector,
    addons: Addons,
}

/// Today's Calico under systemd.
#[derive(Cluster)]
#[cluster(crate = "dsl", calico = "3.32.1", kubernetes = "1.34.3", waive = ["bgp-service-ranges-only"])]
pub struct Units {
    datastore: Etcd,
    backend: Bird,
    peers: Vec<BgpPeer>,
    pool: IpPool<Ipip>,
    routed: IpPool<Unencapsulated>,
    mtu: LinkMtu,
    dns: ClusterDns,
    registry: Registry,
    policy: Option<PolicyController>,
    greeting: Greeting,
    extra: Manifest,
    control_plane: Nodes<ControlPlane>,
    workers: Nodes<Worker<Runtime>>,
}

/// The builder's type can be named.
pub fn worker() -> WorkerBuilder<Runtime> {
    Worker::builder()
}

/// A cluster on the groups `kube_control_plane` and `kube_node`.
pub fn units(inventory: &Inventory) -> Result<Units, Error> {
    let control_plane = inventory.group("kube_control_plane")?;
    let own = HostPath::per_host(path!("/etc/ssl/etcd"), "node-", String::from(".pem"));
    let tls = EtcdTls::new(path!("/etc/ssl/etcd/ca.pem")).with_client(own, path!("/etc/ssl/etcd/key.pem"));
    let role = |runtime| -> Result<_, Error> {
        let kubelet = Kubelet::default()
            .with_config("failSwapOn", false)
            .with_flag("housekeeping-interval", "10s")
            .with_feature_gate("KubeletTracing", true)
            .with_serving_certificate(path!("/etc/tls.crt"), path!("/etc/tls.key"))
            .with_kube_reserved(NodeResource::Cpu, quantity!("100m"))
            .with_taint(taint!("a=b:NoSchedule"));
        let cni = Cni::default()
            .with_kubeconfig(path!("/etc/cni.conf"))
            .with_plugin(Plugin::new(name!("tuning"), serde_json::json!({}))?);
        let node = CalicoNode::default().with_env(var!("NOTE"), "text");
        let ctl = Calicoctl::default().with_kubeconfig(path!("/etc/ctl.conf"));
        Ok(worker().runtime(runtime).node(node).cni(cni).ctl(Some(ctl)).kubelet(kubelet).build())
    };
    let mut workers = Vec::new();
    for host in &inventory.group("kube_node")?.without(&control_plane) {
        let is_old = inventory.variable::<bool>(&host, "docker")?.unwrap_or_default();
        let runtime =
            if is_old { Runtime::Other(Docker::default()) } else { Runtime::Containerd(Containerd::default()) };
        workers.push(role(runtime)?.on([host.with_as_number(65001).with_label(label!("rack=a"))]));
    }
    let by_hand =
        Host::new(name!("extra"), ip!("10.0.9.9")).with_inventory_name("Extra").with_origin(Origin::new("a.ini", 1));
    assert_eq!(account!("root"), *dsl::model::Owner::ROOT.user());
    let source = BinarySource::release([(Architecture::Amd64, checksum!("md5:fb5e30ebe6154911a66ec3fb5f1195b2"))]);
    let namespace = serde_json::json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "own" } });
    Ok(Units::builder()
        .datastore(Etcd::on(&control_plane).with_tls(tls))
        .backend(Bird::default().with_as_number(65000).without_mesh().advertising_external_ips(cidr!("192.0.2.0/24")))
        .peers(vec![
            BgpPeer::nodes(name!("reflectors"), RouteReflector::ALL),
            BgpPeer::router(name!("tor"), ip!("10.0.0.1"), 65100).with_node_selector(selector!("rack == 'a'")),
        ])
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .routed(IpPool::new(cidr!("10.245.0.0/16")).routed_outside())
        .mtu(LinkMtu::new(1500))
        .dns(ClusterDns::at(ip!("10.96.0.10")))
        .registry(Registry::new(endpoint!("mirror.example.com")))
        .policy(Some(PolicyController::default()))
        .extra(Manifest::new(name!("own"), [Object::new(namespace)?]))
        .control_plane(ControlPlane::builder().ctl(Calicoctl::default().with_source(source)).build().on(&control_plane))
        .workers(workers.into_iter().collect::<Nodes<_>>().and(role(Runtime::Other(Docker::default()))?.on([&by_hand])))
        .build())
}

#[derive(NodeRole)]
#[node_role(crate = "dsl")]
struct Bare;

#[derive(Cluster)]
#[cluster(crate = "dsl", calico = "v3.31.7", kubernetes = "1.34.3")]
struct Hosted {
    datastore: KubernetesDatastore,
    backend: Bird,
    peer: BgpPeer,
    calico: SelfHosted,
    typha: Typha,
    pool: IpPool<Vxlan>,
    ranges: ClusterNetwork,
    ipam: HostLocalIpam,
    api: ApiServer,
    felix: Felix,
    ebpf: Ebpf,
    nftables: Nftables,
    wireguard: WireGuard,
    nodes: Nodes<Bare>,
}

/// Today's Calico as a DaemonSet.
pub fn hosted(hosts: &[Host]) -> Result<Plan, Error> {
    let pod = PodSettings::new().with_env(var!("TOKEN"), EnvValue::Secret(name!("a"), "b".into()));
    let detection = Autodetection::Interface(vec![felix::pattern!("eth.*")]);
    let datastore = KubernetesDatastore::default()
        .with_kubeconfig(path!("/etc/k.conf"))
        .with_crds(url!("https://example.com/crds.yaml"), checksum!("md5:fb5e30ebe6154911a66ec3fb5f1195b2"));
    Hosted::builder()
        .datastore(datastore)
        .backend(Bird::default().with_mesh_password(name!("bgp"), "mesh"))
        .peer(BgpPeer::router(name!("tor"), ip!("10.0.0.1"), 65100).with_password(name!("bgp"), "tor"))
        .calico(
            SelfHosted::default()
                .with_env(var!("NOTE"), "text")
                .with_pod(pod)
                .with_autodetection(Family::V4, detection),
        )
        .typha(Typha::default().with_tls(TyphaTls::new(name!("server"), name!("client"))))
        .pool(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")).cross_subnet())
        .ranges(ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16")))
        .api(ApiServer::new(ip!("10.0.0.10")))
        .felix(
            Felix::new()
                .with_prometheus_metrics_enabled(true)
                .with_iptables_nat_outgoing_interface_filter(felix::interface!("eth0")),
        )
        .nodes(Bare::builder().build().on(hosts))
        .build()
        .plan()
}

#[derive(NodeRole)]
#[node_role(crate = "dsl")]
struct Old {
    runtime: Docker,
    node: CalicoNode,
    cni: Cni,
    kubelet: RktKubelet,
}

#[derive(Cluster)]
#[cluster(crate = "dsl", calico = "2.6.12", kubernetes = "1.9.0")]
struct Legacy<B> {
    datastore: EtcdV2,
    backend: B,
    pools: NoDefaultPools,
    nodes: Nodes<Old>,
}

/// Calico 2 with the kubelet under rkt, on any backend.
pub fn legacy<B: Component + dsl::model::Omittable>(hosts: &[Host]) -> Result<Plan, Error> {
    let kubelet = RktKubelet::default()
        .with_docker_image(image!("example/hyperkube:v1.9.0"))
        .with_ca_directories([path!("/etc/pki/tls")])
        .with_signing_keys([])
        .with_flag("max-open-files", 4096);
    let nodes = Old::builder().kubelet(kubelet).build().on(hosts);
    Legacy::<B>::builder().datastore(EtcdV2::on(hosts)).nodes(nodes).build().plan()
}

/// The setters of lists and of values that can be switched off.
pub fn lists() -> (Felix, Kubelet, RktKubelet) {
    let (range, interface, second) =
        (cidr!("10.0.0.0/8"), felix::interface!("eth0"), std::time::Duration::from_secs(1));
    let felix = Felix::new()
        .with_bpf_conntrack_timeouts([])
        .with_bpf_dsr_optout_cidrs([range])
        .with_bpf_exclude_cidrs_from_nat([range])
        .with_bpf_force_track_packets_from_ifaces([interface.clone()])
        .with_bpf_log_filters([(interface.clone(), "tcp")])
        .with_debug_host(ip!("::1"))
        .with_endpoint_status_path_prefix(path!("/run/calico"))
        .with_etcd_endpoints([url!("http://etcd")])
        .with_external_nodes_cidr_list([range])
        .with_failsafe_inbound_host_ports([felix::FailsafePort::tcp(22)])
        .with_failsafe_outbound_host_ports([])
        .with_feature_detect_override([("SNATFullyRandom", true)])
        .with_feature_gates([("A", "b")])
        .with_health_host(ip!("::1"))
        .with_health_timeout_overrides([("A", second)])
        .with_interface_exclude([])
        .with_interface_prefix([interface])
        .with_kube_node_port_ranges([30000..=32767])
        .with_log_file_path(None)
        .with_log_severity_file(None)
        .with_log_severity_screen(felix::LogSeverity::Info)
        .with_log_severity_sys(None)
        .with_metadata_addr(None)
        .with_prometheus_metrics_host(ip!("::1"))
        .with_route_table_ranges([1..=250]);
    let proxy = url!("http://proxy:3128");
    (felix, Kubelet::default().with_proxy(proxy.clone(), ["a"]), RktKubelet::default().with_proxy(proxy, [range]))
}
