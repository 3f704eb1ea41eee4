//! Clusters that are declared like each of upstream's manifests, and clusters that state all that their release has.

use std::time::Duration;

use anyhow::{Result, bail};
use calico_dsl::calico::felix::{FailsafePort, IptablesBackend, LogSeverity, ReversePathFilter, Switch};
use calico_dsl::calico::policy::{GlobalNetworkPolicy, HostEndpoint, HttpMethod, Peer, Rule, Tier, labels};
use calico_dsl::calico::{HostEndpointTemplate, NextHopMode};
use calico_dsl::prelude::*;
use calico_dsl::value::Version;
use calico_dsl_examples::protected::Policy;

/// What stands for the address that `calico-etcd.yaml` leaves to its user.
pub const ETCD: &str = "https://etcd.example.com:2379";

#[derive(Component)]
#[expect(clippy::large_enum_variant, reason = "a cluster has only a few parts")]
pub enum Part {
    Kubernetes(KubernetesDatastore),
    Etcd(Etcd),
    Bird(Bird),
    VxlanBackend(VxlanBackend),
    Ipip(IpPool<Ipip>),
    Vxlan(IpPool<Vxlan>),
    Typha(Typha),
    DaemonSet(SelfHosted),
    Controller(PolicyController),
    Peer(BgpPeer),
    Ranges(ClusterNetwork),
    WireGuard(WireGuard),
    Felix(Felix),
    Policy(Policy),
    Endpoint(HostEndpoint),
    Reservation(IpReservation),
    Ipam(Ipam),
    Services(LoadBalancerPool),
    ControllerSettings(ControllerSettings),
}

/// The DaemonSet brings all that these hosts need.
#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
}

/// Plans the parts, beside those that all of the manifests have.
pub fn plan(release: Version, mut parts: Vec<Part>) -> Result<Plan> {
    parts.push(Part::DaemonSet(SelfHosted::new()));
    if !parts.iter().any(|part| matches!(part, Part::Controller(_))) {
        parts.push(Part::Controller(PolicyController::new()));
    }
    let hosts = [Host::new(name!("n1"), ip!("10.0.0.1")), Host::new(name!("n2"), ip!("10.0.0.2"))];
    let nodes = Node::builder().build().on(hosts);
    // A generic struct leaves all judging to `plan()`, which knows the variants.
    macro_rules! on {
        ($($calico:literal $kubernetes:literal),*) => {
            match release.to_string().as_str() {
                $($calico => {
                    #[derive(Cluster)]
                    #[cluster(calico = $calico, kubernetes = $kubernetes, waive = ["protection-ssh-open"])]
                    struct Like<P, N> { parts: Vec<P>, nodes: N }
                    Ok(Like { parts, nodes }.plan()?)
                })*
                _ => bail!("add {release} to the releases in `xtask/src/upstream/clusters.rs`"),
            }
        };
    }
    on!(
        "3.24.6" "1.25.0", "3.25.2" "1.27.0", "3.26.5" "1.28.0", "3.27.5" "1.29.0", "3.28.5" "1.30.0",
        "3.29.7" "1.32.0", "3.30.7" "1.34.3", "3.31.7" "1.34.3", "3.32.1" "1.34.3"
    )
}

/// Each manifest's name, and the parts of a cluster like it.
pub fn like_manifests() -> [(&'static str, Vec<Part>); 4] {
    let range = cidr!("192.168.0.0/16");
    let (kubernetes, bird) = (|| Part::Kubernetes(KubernetesDatastore::new()), || Part::Bird(Bird::new()));
    let ipip = || Part::Ipip(IpPool::new(range));
    let tls = EtcdTls::new(path!("/pki/ca.pem")).with_client(path!("/pki/cert.pem"), path!("/pki/key.pem"));
    let etcd = Part::Etcd(Etcd::on([endpoint!("etcd.example.com:2379")]).with_tls(tls));
    let vxlan = Part::Vxlan(IpPool::<Vxlan>::new(range).cross_subnet());
    [
        ("calico.yaml", vec![kubernetes(), bird(), ipip()]),
        ("calico-etcd.yaml", vec![etcd, bird(), ipip()]),
        ("calico-vxlan.yaml", vec![kubernetes(), Part::VxlanBackend(VxlanBackend::new()), vxlan]),
        ("calico-typha.yaml", vec![kubernetes(), bird(), ipip(), Part::Typha(Typha::new())]),
    ]
}

/// Parts that write every kind of resource, with fields of each shape that the release has.
pub fn with_all_resources(release: Version) -> Vec<Part> {
    let bird = Bird::new()
        .with_as_number(65001)
        .with_mesh_password(name!("bgp"), "mesh")
        .with_mesh_max_restart_time(Duration::from_secs(90))
        .with_listen_port(1179)
        .with_node_address_only(true)
        .with_log_level(LogLevel::Warning)
        .with_community_name(community!("65001:100"), name!("pods"))
        .with_communities(cidr!("10.244.0.0/16"), [community!("65001:100"), community!("65001:7:100")])
        .advertising_cluster_ips()
        .advertising_external_ips(cidr!("203.0.113.0/24"))
        .advertising_load_balancer_ips(cidr!("198.51.100.0/24"));
    let mut router = BgpPeer::router(name!("router"), ip!("10.0.0.254"), 65000).only_on_host(name!("n1"));
    let mut rule = FilterRule::accept().within(cidr!("10.0.0.0/8"));
    if release.line() >= (3, 32) {
        rule = rule.with_prefix_lengths(8..=26).with_community(community!("1:2")).prepending_as_path([65001]);
    }
    if release.line() >= (3, 26) {
        let filter = BgpFilter::new(name!("edge")).with_export(FilterRule::reject().outside(cidr!("fd00::/8")));
        router = router.with_filter(filter.with_import(rule)).with_ttl_security(2).with_own_as_allowed(1);
    }
    let mut felix = Felix::new()
        .with_iptables_backend(IptablesBackend::Nft)
        .with_log_severity_screen(LogSeverity::Warning)
        .with_bpf_enforce_rpf(ReversePathFilter::Strict)
        .with_route_refresh_interval(Duration::from_millis(1500))
        .with_route_table_ranges([1..=250])
        .with_nat_port_range(20000..=29999)
        .with_iptables_mark_mask(0x0fff_0000)
        .with_external_nodes_cidr_list([cidr!("10.9.0.0/16")])
        .with_failsafe_inbound_host_ports([FailsafePort::tcp(22), FailsafePort::udp(53).with_net(cidr!("10.0.0.0/8"))]);
    if release.line() >= (3, 31) {
        felix = felix.with_program_cluster_routes(Switch::Enabled);
    }
    let mut policy = GlobalNetworkPolicy::for_pods(name!("all-shapes"), labels!("has(app)"))
        .with_order(10.5)
        .with_ingress(
            Rule::allow_http(8000..=8999).with_method(HttpMethod::Get).with_path(path!("/")).from(Peer::pools()),
        )
        .with_ingress(Rule::deny().icmp().of_type_and_code(8, 0).from(Peer::any().with_account(name!("web"))))
        .with_egress(Rule::allow().to_service(name!("kube-system"), name!("kube-dns")));
    if release.line() >= (3, 29) {
        policy = policy.in_tier(&Tier::new(name!("security"), 100));
    }
    let mut parts = vec![
        Part::Policy(Policy::Global(policy)),
        Part::Policy(Policy::Protection(
            HostProtection::administered_from([cidr!("192.0.2.0/28")]).with_control_plane([ip!("10.0.0.1")]),
        )),
        Part::Endpoint(HostEndpoint::on_link(&Host::new(name!("n2"), ip!("10.0.0.2")))),
        Part::Kubernetes(KubernetesDatastore::new()),
        Part::Bird(bird),
        Part::Ranges(ClusterNetwork::new().with_service_range(cidr!("10.96.0.0/12"))),
        Part::Ipip(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")).cross_subnet().with_node_selector(selector!("all()"))),
        Part::Vxlan(IpPool::new(cidr!("fd00:244::/56")).with_block_size(120)),
        Part::Peer(router.with_port(1179).with_password(name!("bgp"), "router").keeping_next_hop()),
        Part::Peer(BgpPeer::nodes(name!("nodes"), selector!("all()")).with_node_selector(selector!("all()"))),
        Part::WireGuard(WireGuard::new()),
        Part::Felix(felix),
        // Away from the DaemonSet, it gets a KubeControllersConfiguration.
        Part::Controller(PolicyController::new().with_namespace(name!("elsewhere"))),
        Part::Peer(distant_router(release)),
    ];
    parts.extend(addressing(release));
    parts
}

fn distant_router(release: Version) -> BgpPeer {
    let mut peer = BgpPeer::router(name!("distant"), ip!("10.8.0.1"), 65008)
        .with_node_address_as_source(false)
        .with_max_restart_time(Duration::from_secs(300));
    if release.line() >= (3, 25) {
        peer = peer.with_gateway(ip!("10.0.0.254"));
    }
    if release.line() >= (3, 31) {
        peer = peer.with_next_hop(NextHopMode::Own).with_local_as_number(65009);
    }
    if release.line() >= (3, 32) {
        peer = peer.with_keepalive_time(Duration::from_secs(10));
    }
    peer
}

/// What steers IPAM, and the controller's settings.
fn addressing(release: Version) -> Vec<Part> {
    let mut pool = IpPool::<Ipip>::new(cidr!("10.245.0.0/16")).with_use(PoolUse::Pods).with_disabled(true);
    let mut ipam = Ipam::new().with_strict_affinity(true).with_max_blocks_per_host(4).with_automatic_blocks(false);
    let mut settings = ControllerSettings::new()
        .with_log_level(LogLevel::Warning)
        .with_metrics_port(9095)
        .with_profile_port(6060)
        .with_compaction_period(Duration::from_secs(600))
        .with_reconciler_period(Duration::from_secs(90))
        .with_leak_grace_period(Duration::from_secs(900));
    let mut parts = vec![Part::Reservation(IpReservation::new(cidr!("10.244.0.0/28")).with_address(ip!("10.244.1.1")))];
    if release.line() >= (3, 30) {
        let template = HostEndpointTemplate::new(name!("storage")).with_range(cidr!("10.7.0.0/24"));
        settings = settings.with_requested_services_only(true).with_host_endpoint_template(template);
        parts.push(Part::Services(LoadBalancerPool::new(cidr!("198.51.101.0/26")).with_manual_assignment(true)));
    }
    if release.line() >= (3, 31) {
        pool = pool.with_namespace_selector(selector!("has(team)"));
    }
    if release.line() >= (3, 32) {
        ipam = ipam.with_persistent_machine_addresses(false);
    }
    parts.extend([Part::Ipip(pool), Part::Ipam(ipam), Part::ControllerSettings(settings)]);
    parts
}
