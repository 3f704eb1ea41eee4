//! Calico as it ran in this cluster when it was imported.

use std::time::Duration;

use calico_dsl::Error;
use calico_dsl::calico::HostEndpointTemplate;
use calico_dsl::calico::NextHopMode;
use calico_dsl::format::Command;
use calico_dsl::format::cni::Plugin;
use calico_dsl::format::container::EnvValue;
use calico_dsl::prelude::*;
use serde_json::Value;
use serde_json::json;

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

/// A node that passes routes on between its peers.
#[derive(NodeRole)]
struct Reflector {
    reflector: RouteReflector,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: SelfHosted,
    controller: PolicyController,
    ranges: ClusterNetwork,
    ipip_pool: IpPool<Ipip>,
    routed_pool: IpPool<Unencapsulated>,
    service_pool: LoadBalancerPool,
    reservation: IpReservation,
    peers: Vec<BgpPeer>,
    mtu: LinkMtu,
    kube_proxy: KubeProxy,
    felix: Felix,
    ipam: Ipam,
    controller_settings: ControllerSettings,
    resources: Manifest,
    objects: Manifest,
    patches: Vec<Patch>,
    control_plane: Nodes<ControlPlane>,
    nodes: Nodes<Node>,
    reflectors: Nodes<Reflector>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let control_plane = inventory.group("kube_control_plane")?;
    let nodes = control_plane.union(&inventory.group("kube_node")?);
    let reflectors = inventory.group("calico_rr")?;
    let control_plane_role = ControlPlane::builder()
        .runtime(Containerd::new().with_program(path!("/usr/local/bin/ctr")))
        .addons(
            Addons::new()
                .with_kubectl(Command::new(path!("/usr/local/bin/kubectl")))
                .with_kubeconfig(path!("/etc/kubernetes/admin.conf")),
        )
        .build()
        .on(&control_plane);
    let nodes_role = Node::builder()
        .runtime(Containerd::new().with_program(path!("/usr/local/bin/ctr")))
        .build()
        .on(&nodes);
    let reflectors_role = Reflector::builder()
        .reflector(RouteReflector::new().with_cluster_id(ip!("1.0.0.1")))
        .build()
        .on(&reflectors);
    let site = Site::builder()
        .backend(backend())
        .calico(calico()?)
        .controller(controller())
        .ranges(ranges())
        .ipip_pool(ipip_pool())
        .routed_pool(routed_pool())
        .service_pool(service_pool())
        .reservation(reservation())
        .peers(peers())
        .mtu(LinkMtu::new(1460))
        .kube_proxy(KubeProxy::Ipvs)
        .felix(felix())
        .ipam(Ipam::new().with_strict_affinity(true).with_max_blocks_per_host(4))
        .controller_settings(controller_settings())
        .resources(resources()?)
        .objects(objects()?)
        .patches(read(include_str!("patches.yaml"), Patch::new)?)
        .control_plane(control_plane_role)
        .nodes(nodes_role)
        .reflectors(reflectors_role);
    Ok(site.build())
}

fn backend() -> Bird {
    Bird::new()
        .with_as_number(65000)
        .without_mesh()
        .advertising_cluster_ips()
        .with_community_name(community!("65000:100"), name!("pods"))
        .with_communities(cidr!("10.233.64.0/18"), [community!("65000:100")])
}

fn calico() -> Result<SelfHosted, Error> {
    Ok(
        SelfHosted::new()
            .with_autodetection(Family::V4, Autodetection::KubernetesInternalIp)
            .with_log_level(LogLevel::Error)
            .with_metrics_port(9091)
            .with_network_name(name!("cni0"))
            .with_ip_forwarding(true)
            .with_cni_log_file(None)
            .with_bandwidth(true)
            .with_plugin(
                Plugin::new(
                    name!("tuning"),
                    json!({ "sysctl" : { "net.core.somaxconn" : "512" } }),
                )?,
            )
            .with_env(
                var!("HTTPS_PROXY"),
                EnvValue::Secret(name!("proxy"), "url".into()),
            )
            .with_mount(Mount::read_only(path!("/etc/ssl/certs")).existing())
            .with_pod(calico_pod()),
    )
}

fn controller() -> PolicyController {
    PolicyController::new()
        .with_image(image!("quay.io/calico/kube-controllers:v3.32.0"))
        .with_pod(controller_pod())
}

fn ranges() -> ClusterNetwork {
    ClusterNetwork::new()
        .with_pod_range(cidr!("10.233.64.0/18"))
        .with_service_range(cidr!("10.233.0.0/18"))
}

fn ipip_pool() -> IpPool<Ipip> {
    IpPool::<Ipip>::new(cidr!("10.233.64.0/18"))
        .with_name(name!("default-pool"))
        .with_block_size(24)
        .cross_subnet()
}

fn routed_pool() -> IpPool<Unencapsulated> {
    IpPool::new(cidr!("10.240.0.0/20"))
        .with_name(name!("routed"))
        .with_nat(false)
        .with_node_selector(selector!("rack == 'a'"))
        .with_manual_assignment(true)
        .outside_pod_range()
}

fn service_pool() -> LoadBalancerPool {
    LoadBalancerPool::new(cidr!("198.51.100.0/28")).with_name(name!("public"))
}

fn reservation() -> IpReservation {
    IpReservation::new(cidr!("10.233.64.0/29"))
        .with_name(name!("appliances"))
        .with_range(cidr!("10.233.65.53/32"))
}

fn peers() -> Vec<BgpPeer> {
    Vec::from([
        BgpPeer::router(name!("global-10.0.0.1"), ip!("10.0.0.1"), 65100)
            .with_port(1179)
            .with_password(name!("bgp"), "uplink")
            .with_next_hop(NextHopMode::Own)
            .with_node_address_as_source(false)
            .with_max_restart_time(Duration::from_secs(300))
            .with_filter(filter_uplink()),
        BgpPeer::nodes(name!("peer-to-rrs"), selector!("has(i-am-a-route-reflector)"))
            .with_node_selector(selector!("all()")),
    ])
}

fn felix() -> Felix {
    Felix::new()
        .with_default_endpoint_to_host_action(felix::EndpointToHostAction::Return)
        .with_external_nodes_cidr_list([cidr!("192.0.2.0/24")])
        .with_failsafe_inbound_host_ports([
            felix::FailsafePort::tcp(22).with_net(cidr!("10.0.0.0/8")),
            felix::FailsafePort::udp(68),
        ])
        .with_feature_detect_override([("ChecksumOffloadBroken", true)])
        .with_health_host(name!("localhost"))
        .with_interface_exclude([
            felix::InterfaceMatch::Name(felix::interface!("kube-ipvs0")),
            felix::InterfaceMatch::Pattern(felix::pattern!("^veth")),
        ])
        .with_iptables_backend(felix::IptablesBackend::Nft)
        .with_iptables_lock_probe_interval(Duration::from_millis(75))
        .with_kube_node_port_ranges([30000..=32767])
        .with_log_prefix("dropped")
        .with_log_severity_file(felix::LogSeverity::Warning)
        .with_mtu_iface_pattern(felix::pattern!("^bond.*"))
        .with_route_refresh_interval(Duration::from_secs(120))
        .with_route_table_ranges([1..=200])
        .with_usage_reporting_enabled(false)
}

fn controller_settings() -> ControllerSettings {
    ControllerSettings::new()
        .with_leak_grace_period(Duration::from_secs(300))
        .with_host_endpoints(true)
        .with_host_endpoint_template(
            HostEndpointTemplate::new(name!("storage"))
                .with_range(cidr!("10.9.0.0/16"))
                .with_label(label!("net=storage")),
        )
}

fn resources() -> Result<Manifest, Error> {
    Ok(
        Manifest::new(
            name!("imported-resources"),
            read(include_str!("resources.yaml"), Object::new)?,
        ),
    )
}

fn objects() -> Result<Manifest, Error> {
    Ok(
        Manifest::new(
            name!("imported-objects"),
            read(include_str!("objects.yaml"), Object::new)?,
        ),
    )
}

fn calico_pod() -> PodSettings {
    PodSettings::new()
        .with_resources(
            Resources::new()
                .with_cpu_request(quantity!("150m"))
                .with_memory_request(quantity!("64M"))
                .with_memory_limit(quantity!("500M")),
        )
        .with_update_strategy(UpdateStrategy::RollingPercent(20))
        .with_annotation(
            label_key!("prometheus.io/note"),
            "a \"quote\", {{ x }} and \\ stay",
        )
        .with_annotation(label_key!("prometheus.io/scrape"), "true")
}

fn controller_pod() -> PodSettings {
    PodSettings::new()
        .with_node_selector(label!("rack=a"))
        .with_toleration(taint!("dedicated=infra:NoSchedule"))
}

fn filter_uplink() -> BgpFilter {
    BgpFilter::new(name!("uplink"))
        .with_export(
            FilterRule::reject()
                .within(cidr!("10.233.0.0/18"))
                .with_prefix_lengths(19..=32),
        )
        .with_import(FilterRule::reject().with_family(Family::V6))
}

/// Each document of a YAML file, as an object or a patch.
fn read<T>(yaml: &str, make: fn(Value) -> Result<T, Error>) -> Result<Vec<T>, Error> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml).map_err(Error::other)?;
    documents.into_iter().map(make).collect()
}
