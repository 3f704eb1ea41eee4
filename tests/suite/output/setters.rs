//! What the diff says of each setter of each part. A setter that has no row here fails.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use calico_dsl::calico::{HostEndpointTemplate, NextHopMode, PeerType};
use calico_dsl::format::Command;
use calico_dsl::format::cni::{CniVersion, Plugin};
use calico_dsl::prelude::*;
use calico_dsl::rule::Origin;

use super::effects::effects;
use crate::project::files;
use crate::support::{Part, RolePart, Sketch, host, hosts, parts, tls};

/// The setters that have been tried, and what went otherwise than expected.
#[derive(Default)]
struct Rows {
    tried: BTreeSet<String>,
    wrong: Vec<String>,
}

/// `rows!(table, Type = start, |value| cluster; setter(arguments) => "effects", ..)` compares the cluster that has
/// `start` with the one that has `start.setter(arguments)`. The effects are in the words of [`effects`].
macro_rules! rows {
    ($rows:ident, $type:ident = $start:expr, $cluster:expr; $($setter:ident($($argument:expr),*) => $expected:expr,)*) => {$(
        let setter = concat!(stringify!($type), "::", stringify!($setter));
        let [old, new] = [$start, $start.$setter($($argument),*)].map($cluster);
        let found = old.plan_as(true).and_then(|old| Ok(effects(&old, &new.plan_as(true)?))).unwrap_or_else(|error| error.to_string());
        $rows.wrong.extend((found != $expected).then(|| format!("{setter}: `{found}`, and not `{}`", $expected)));
        $rows.tried.insert(setter.to_owned());
    )*};
}

fn pool<E: calico_dsl::calico::Encapsulation>() -> IpPool<E> {
    IpPool::new(cidr!("10.64.0.0/16"))
}

fn routed() -> Sketch {
    Sketch::bird("3.32").with(pool::<Ipip>())
}

/// Units, with one more part.
fn with(part: impl Into<Part>) -> Sketch {
    routed().with(part).workers(hosts(3))
}

/// The DaemonSet, with one more part.
fn hosted(part: impl Into<Part>) -> Sketch {
    Sketch::hosted("3.32").with(Bird::new()).with(pool::<Ipip>()).with(part)
}

fn beside_node(part: impl Into<RolePart>) -> Sketch {
    routed().role(parts![Containerd::new(), CalicoNode::new(), part.into()], hosts(3))
}

fn source() -> BinarySource {
    BinarySource::url(url!("https://example.com/x"), format!("sha256:{:064}", 1).parse().unwrap())
}

fn of_hosts(rows: &mut Rows) {
    let dual = || host(1).with_address(ip!("fd00::1"));
    rows! { rows, Host = dual(), |host| routed().workers([host, self::host(2).with_address(ip!("fd00::2"))]);
        with_address(ip!("10.0.9.9")) => "interrupts node",
        with_architecture(Architecture::Arm64) => "",
        with_as_number(65001) => "node resets",
        with_domain(name!("example.com")) => "migration-node-name",
        with_inventory_name("One") => "",
        with_label(label!("rack=a")) => "",
        with_name(name!("other")) => "migration-node-name",
        with_origin(Origin::new("hosts.ini", 1)) => "",
        with_router_id(ip!("1.1.1.1")) => "interrupts node",
        with_subnet(cidr!("10.0.1.0/24")) => "at-once node",
        without_address(Family::V6) => "interrupts node",
    }
}

fn of_bgp(rows: &mut Rows) {
    let router = || BgpPeer::router(name!("router"), ip!("10.0.0.1"), 65000);
    let ranges = || ClusterNetwork::new().with_service_range(cidr!("10.96.0.0/16"));
    let filter = || BgpFilter::new(name!("edge"));
    rows! { rows, BgpPeer = router(), hosted;
        keeping_next_hop() => "resets",
        only_on_host(name!("w1")) => "resets sessions",
        with_node_selector(selector!("all()")) => "resets sessions",
        with_password(name!("bgp"), "key") => "grants resets",
        with_port(1790) => "resets",
        with_filter(filter()) => "reloads",
        with_gateway(ip!("10.0.1.254")) => "at-once",
        with_keepalive_time(Duration::from_secs(3)) => "resets",
        with_local_as_number(65010) => "resets",
        with_max_restart_time(Duration::from_secs(300)) => "resets",
        with_next_hop(NextHopMode::Own) => "resets",
        with_own_as_allowed(1) => "resets",
        with_reverse_peering(false) => "sessions",
        with_node_address_as_source(false) => "resets",
        with_ttl_security(2) => "resets",
    }
    rows! { rows, BgpFilter = filter(), |filter| hosted(router().with_filter(filter));
        with_export(FilterRule::reject()) => "reloads",
        with_import(FilterRule::reject()) => "reloads",
    }
    let filtered = |rule| hosted(router().with_filter(filter().with_export(rule)));
    rows! { rows, FilterRule = FilterRule::accept(), filtered;
        adding_community(community!("1:1")) => "reloads",
        exactly(cidr!("10.0.0.0/8")) => "reloads",
        other_than(cidr!("10.0.0.0/8")) => "reloads",
        outside(cidr!("10.0.0.0/8")) => "reloads",
        prepending_as_path([65001]) => "reloads",
        setting_priority(512) => "reloads",
        with_as_path_prefix([65001]) => "reloads",
        with_community(community!("1:1")) => "reloads",
        with_family(Family::V4) => "reloads",
        with_interface(interface_pattern!("eth*")) => "reloads",
        with_learned_only(true) => "reloads",
        with_peer_type(PeerType::External) => "reloads",
        with_priority(512) => "reloads",
        within(cidr!("10.0.0.0/8")) => "reloads",
    }
    rows! { rows, FilterRule = FilterRule::accept().within(cidr!("10.0.0.0/8")), filtered;
        with_prefix_lengths(8..=26) => "reloads",
    }
    let rack = || Rack::new(name!("a"), 65001).with_subnet(cidr!("10.0.1.0/30")).with_routers([ip!("10.0.0.1")], 65001);
    rows! { rows, Rack = rack(), hosted;
        with_filter(filter()) => "reloads",
        with_label(label!("rack=other")) => "resets sessions",
        with_password(name!("bgp"), "key") => "grants resets",
        with_peer(BgpPeer::router(name!("spine"), ip!("10.9.0.1"), 65000)) => "sessions",
        with_pool(IpPool::new(cidr!("10.65.0.0/16"))) => "at-once",
        with_routers([ip!("10.0.0.2")], 65001) => "sessions",
        with_subnet(cidr!("10.0.2.0/24")) => "",
    }
    let tagged = || Bird::new().with_communities(cidr!("10.64.0.0/16"), [community!("1:1")]);
    rows! { rows, Bird = tagged(), |bird| Sketch::hosted("3.32").with(bird).with(pool::<Ipip>());
        with_communities(cidr!("10.64.0.0/17"), [community!("1:2")]) => "at-once",
        with_community_name(community!("1:1"), name!("pods")) => "at-once",
        with_ignored_interface(interface_pattern!("br-*")) => "at-once",
        with_listen_port(1179) => "resets",
        with_load_balancer_aggregation(false) => "at-once",
        with_log_level(LogLevel::Debug) => "",
        with_mesh_max_restart_time(Duration::from_secs(300)) => "resets",
        with_node_address_only(true) => "resets",
        with_workload_peering_address(ip!("169.254.0.179")) => "sessions",
    }
    rows! { rows, Bird = Bird::new(), |bird| Sketch::hosted("3.32").with(bird).with(pool::<Ipip>()).with(ranges()).with(router());
        advertising_cluster_ips() => "at-once",
        advertising_external_ips(cidr!("192.0.2.0/24")) => "at-once",
        advertising_load_balancer_ips(cidr!("192.0.2.0/24")) => "at-once",
        with_as_number(65001) => "migration-as-number resets",
        with_mesh_password(name!("bgp"), "key") => "grants resets",
        without_mesh() => "sessions",
    }
    let reflected =
        |reflector: RouteReflector| beside_node(reflector).with(BgpPeer::nodes(name!("all"), RouteReflector::ALL));
    rows! { rows, RouteReflector = RouteReflector::new(), reflected;
        with_cluster_id(ip!("244.0.0.2")) => "resets",
    }
}

fn of_addresses(rows: &mut Rows) {
    let alone = |pool: Part| Sketch::bird("3.32").with(pool).workers(hosts(3));
    rows! { rows, IpPool = IpPool::<Ipip>::new(cidr!("10.65.0.0/16")), with;
        cross_subnet() => "interrupts migration-encapsulation",
        outside_pod_range() => "",
        with_block_size(25) => "migration-block-size recreate",
        with_disabled(true) => "interrupts recreate",
        with_name(name!("other")) => "at-once drains interrupts migration-pool-range recreate",
        with_nat(false) => "interrupts",
        with_node_selector(selector!("has(rack)")) => "interrupts recreate",
        with_namespace_selector(selector!("has(team)")) => "interrupts recreate",
        with_use(PoolUse::Pods) => "interrupts recreate",
        with_manual_assignment(true) => "recreate",
        with_bgp_export(false) => "interrupts",
    }
    let controlled = |part: Part| hosted(part).with(PolicyController::new());
    rows! { rows, LoadBalancerPool = LoadBalancerPool::new(cidr!("192.0.2.0/24")), |pool| controlled(pool.into());
        with_advertisement(false) => "interrupts",
        with_block_size(25) => "migration-block-size recreate",
        with_disabled(true) => "recreate",
        with_manual_assignment(true) => "recreate",
        with_name(name!("other")) => "at-once drains migration-pool-range recreate",
    }
    rows! { rows, IpReservation = IpReservation::new(cidr!("10.64.0.0/29")), with;
        with_address(ip!("10.64.1.1")) => "",
        with_name(name!("other")) => "deletes",
        with_range(cidr!("10.64.1.0/29")) => "",
    }
    rows! { rows, Ipam = Ipam::new().with_strict_affinity(true), hosted;
        with_automatic_blocks(false) => "at-once",
        with_max_blocks_per_host(4) => "at-once",
        with_persistent_machine_addresses(false) => "at-once",
        with_strict_affinity(false) => "at-once",
    }
    rows! { rows, NoDefaultPools = NoDefaultPools::new(), |none| with(none).with(LinkMtu::new(1500));
        with_pool(Family::V4, calico_dsl::calico::Tunnel::Vxlan) => "node recreate",
    }
    let (minute, template) = (std::time::Duration::from_secs(60), || HostEndpointTemplate::new(name!("storage")));
    rows! { rows, ControllerSettings = ControllerSettings::new(), |settings| controlled(settings.into());
        with_compaction_period(minute) => "at-once",
        with_default_host_endpoint(false) => "at-once",
        with_host_endpoint_template(template()) => "at-once",
        with_host_endpoints(true) => "at-once",
        with_label_sync(false) => "at-once",
        with_leak_grace_period(minute) => "at-once",
        with_log_level(LogLevel::Debug) => "at-once",
        with_metrics_port(9999) => "at-once",
        with_profile_port(9999) => "at-once",
        with_reconciler_period(minute) => "at-once",
        with_requested_services_only(true) => "at-once",
    }
    rows! { rows, HostEndpointTemplate = template(), |it| controlled(ControllerSettings::new().with_host_endpoint_template(it).into());
        with_interface_regex(felix::pattern!("eth.*")) => "at-once",
        with_label(label!("net=storage")) => "at-once",
        with_node_selector(selector!("all()")) => "at-once",
        with_range(cidr!("10.9.0.0/16")) => "at-once",
    }
    rows! { rows, IpPool = pool::<Unencapsulated>(), |pool| alone(pool.into());
        routed_outside() => "",
        with_disabled(true) => "recreate",
    }
    rows! { rows, ClusterNetwork = ClusterNetwork::new(), with;
        with_pod_range(cidr!("10.64.0.0/12")) => "",
        with_service_range(cidr!("10.96.0.0/16")) => "",
    }
    rows! { rows, LinkMtu = LinkMtu::new(1500), with;
        with_pod_mtu(1400) => "node recreate",
    }
}

fn of_datastores(rows: &mut Rows) {
    let on = |calico, store: Part| Sketch::new(calico).with(store).with(Bird::new()).workers(hosts(3));
    let members = [ip!("10.0.0.11")];
    rows! { rows, Etcd = Etcd::on(members), |etcd| on("3.32", etcd.into());
        with_port(4001) => "node",
        with_tls(tls()) => "node",
    }
    rows! { rows, EtcdV2 = EtcdV2::on(members), |etcd| on("2.6", etcd.into());
        with_port(4001) => "node",
        with_tls(tls()) => "node",
    }
    rows! { rows, EtcdTls = tls(), |tls| on("3.32", Etcd::on(members).with_tls(tls).into()).with(PolicyController::new());
        with_client(path!("/etc/etcd/new.pem"), path!("/etc/etcd/new.key")) => "node pods:calico-kube-controllers",
    }
    rows! { rows, KubernetesDatastore = KubernetesDatastore::new(), |store| on("3.32", store.into());
        with_crds(url!("https://example.com/crds.yaml"), format!("sha256:{:064}", 1).parse().unwrap()) => "",
        with_kubeconfig(path!("/etc/calico/own")) => "at-once node",
    }
    rows! { rows, Registry = Registry::new(endpoint!("mirror.example.com")), with;
        with_digest(image!("calico/node:v3.32.1"), format!("sha256:{:064}", 1).parse().unwrap()) => "node",
        with_downloads(url!("https://mirror.example.com")) => "",
        with_image_path(path!("/vendor")) => "node",
        with_image_prefix("copy-") => "node",
        with_prefix(path!("/cache")) => "node",
        with_pull_secret(name!("login")) => "",
    }
}

/// The setters that calico-node has under a unit and in the DaemonSet, which restart it in this way.
macro_rules! node_rows {
    ($rows:ident, $type:ident, $cluster:expr, $restart:literal) => {
        rows! { $rows, $type = $type::new(), $cluster;
            with_autodetection(Family::V4, Autodetection::FirstFound) => concat!("interrupts ", $restart),
            with_env(var!("NOTE"), "x") => $restart,
            with_env(var!("FELIX_CHAININSERTMODE"), "append") => concat!("at-once ", $restart),
            with_env(var!("FELIX_NFTABLESMODE"), "Enabled") => concat!("interrupts migration-data-plane ", $restart),
            with_image(image!("example.com/node:v3.32.1")) => $restart,
            with_log_level(LogLevel::Debug) => $restart,
            with_metrics_port(9091) => $restart,
            with_mount(Mount::read_only(path!("/srv"))) => $restart,
        }
    };
}

/// The same for the chain of CNI plugins. A change that leaves no trace in a pod has only the effects `$passing`.
macro_rules! chain_rows {
    ($rows:ident, $type:ident, $cluster:expr, $effects:literal, $passing:literal) => {
        rows! { $rows, $type = $type::new(), $cluster;
            with_bandwidth(true) => $effects,
            with_cni_binary_directory(path!("/srv/bin")) => $passing,
            with_cni_log_file(None) => $passing,
            with_ip_forwarding(true) => $effects,
            with_policy_wait(std::time::Duration::from_secs(5)) => $passing,
            with_cni_version(CniVersion::V0_4_0) => $passing,
            with_cni_keys(serde_json::json!({ "num_queues": 4 })) => $effects,
            with_network_name(name!("other")) => $effects,
            with_plugin(Plugin::new(name!("tuning"), serde_json::json!({})).unwrap()) => $effects,
            with_portmap(false) => $effects,
        }
    };
}

fn of_units(rows: &mut Rows) {
    let units = |node| routed().workers_with(node, hosts(3));
    node_rows!(rows, CalicoNode, units, "node");
    rows! { rows, CalicoNode = CalicoNode::new(), units;
        outside_kubernetes() => "",
        unmanaged() => "",
        with_api_access(true) => "grants node",
        with_birdcl(source()) => "",
    }
    rows! { rows, CalicoNode = CalicoNode::new(), |node| Sketch::bird("2.6").workers_with(node, hosts(3));
        with_libnetwork() => "node",
    }
    chain_rows!(rows, Cni, beside_node, "recreate", "");
    rows! { rows, Cni = Cni::new(), beside_node;
        with_cni_config_directory(path!("/srv/net.d")) => "recreate",
        with_image(image!("example.com/cni:v3.32.1")) => "",
        with_kubeconfig(path!("/etc/cni/own")) => "deletes",
        with_log_level(LogLevel::Debug) => "",
        with_plugins_image(image!("example.com/plugins:v1")) => "",
        with_sources(source(), source()) => "",
    }
    rows! { rows, CniLogFile = CniLogFile::default(), |file| beside_node(Cni::new().with_cni_log_file(file));
        with_max_days(1) => "",
        with_max_files(1) => "",
        with_max_megabytes(1) => "",
    }
    rows! { rows, Calicoctl = Calicoctl::new(), beside_node;
        with_image(image!("example.com/ctl:v3.32.1")) => "",
        with_kubeconfig(path!("/root/own")) => "",
        with_network_environment() => "",
        with_program(path!("/opt/calicoctl")) => "",
        with_source(source()) => "",
    }
    rows! { rows, Addons = Addons::new(), beside_node;
        with_directory(path!("/srv/addons")) => "",
        with_kubeconfig(path!("/root/own")) => "",
        with_kubectl(Command::new(path!("/opt/kubectl"))) => "",
        with_token_lifetime(std::time::Duration::from_secs(3600)) => "",
    }
    let under = |runtime: RolePart| routed().role(parts![runtime, CalicoNode::new()], hosts(3));
    rows! { rows, Containerd = Containerd::new(), |runtime| under(runtime.into());
        with_hosts_directory(path!("/srv/certs.d")) => "node",
        with_program(path!("/opt/ctr")) => "node",
    }
    rows! { rows, Docker = Docker::new(), |runtime| under(runtime.into());
        with_data_directory(path!("/srv/docker")) => "",
        with_program(path!("/opt/docker")) => "node",
    }
    rows! { rows, Podman = Podman::new(), |runtime| under(runtime.into());
        with_program(path!("/opt/podman")) => "node",
    }
}

fn of_pods(rows: &mut Rows) {
    let daemon_set = |calico: SelfHosted| {
        let cluster = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(pool::<Ipip>());
        cluster.with(calico).role(Vec::new(), hosts(3))
    };
    let pod = || PodSettings::new().with_pull_secret(name!("login"));
    node_rows!(rows, SelfHosted, daemon_set, "pods:calico-node");
    chain_rows!(rows, SelfHosted, daemon_set, "pods:calico-node recreate", "pods:calico-node");
    rows! { rows, SelfHosted = SelfHosted::new(), daemon_set;
        with_cni_config_directory(path!("/srv/net.d")) => "pods:calico-node",
        with_cni_image(image!("example.com/cni:v3.32.1")) => "pods:calico-node",
        with_cni_log_level(LogLevel::Debug) => "pods:calico-node",
        with_pod(pod()) => "pods:calico-node",
    }
    let with_one_image =
        |calico: SelfHosted| Sketch::bird("3.33").with(pool::<Ipip>()).with(calico).role(Vec::new(), hosts(3));
    rows! { rows, SelfHosted = SelfHosted::new(), with_one_image;
        with_plugins_image(image!("example.com/plugins:v1")) => "pods:calico-node",
    }
    rows! { rows, PolicyController = PolicyController::new(), hosted;
        with_image(image!("example.com/controllers:v3.32.1")) => "pods:calico-kube-controllers",
        with_namespace(name!("calico")) => "at-once deletes grants",
        with_pod(pod()) => "pods:calico-kube-controllers",
    }
    let typha_tls = || TyphaTls::new(name!("server"), name!("client"));
    rows! { rows, Typha = Typha::new(), hosted;
        with_image(image!("example.com/typha:v3.32.1")) => "pods:calico-typha",
        with_pod(pod()) => "pods:calico-typha",
        with_metrics_port(9093) => "pods:calico-typha",
        with_replicas(3) => "",
        with_replicas(1) => "at-once",
        with_tls(typha_tls()) => "pods:calico-node pods:calico-typha",
    }
    rows! { rows, TyphaTls = typha_tls(), |tls| hosted(Typha::new().with_tls(tls));
        with_client_directory(path!("/srv/typha")) => "",
        with_common_names(name!("a"), name!("b")) => "pods:calico-node pods:calico-typha",
    }
    let typha = |pod| hosted(Typha::new().with_pod(pod));
    rows! { rows, PodSettings = PodSettings::new(), typha;
        with_env(var!("NOTE"), "x") => "pods:calico-typha",
        with_affinity(Affinity::nodes_with_key(label_key!("rack"))) => "pods:calico-typha",
        with_annotation(label_key!("note"), "x") => "pods:calico-typha",
        with_init_resources(Resources::new()) => "",
        with_label(label!("team=net")) => "pods:calico-typha",
        with_node_selector(label!("rack=a")) => "pods:calico-typha",
        with_priority_class(name!("network")) => "pods:calico-typha",
        with_spread(Spread::over(label_key!("rack"))) => "pods:calico-typha",
        with_update_strategy(UpdateStrategy::Recreate) => "",
        with_pull_secret(name!("login")) => "pods:calico-typha",
        with_resources(Resources::new().with_cpu_limit(quantity!("1"))) => "pods:calico-typha",
        with_toleration(taint!("spare:NoSchedule")) => "pods:calico-typha",
    }
    rows! { rows, Resources = Resources::new(), |resources| typha(PodSettings::new().with_resources(resources));
        with_cpu_limit(quantity!("1")) => "pods:calico-typha",
        with_cpu_request(quantity!("1")) => "pods:calico-typha",
        with_memory_limit(quantity!("1Gi")) => "pods:calico-typha",
        with_memory_request(quantity!("1Gi")) => "pods:calico-typha",
    }
}

fn of_operator(rows: &mut Rows) {
    let base = || Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(pool::<Ipip>());
    let operated = |operator: Operator| base().with(CalicoApi::Server).with(operator).role(Vec::new(), hosts(3));
    let checksum = || format!("sha256:{:064}", 1).parse().unwrap();
    rows! { rows, InstalledElsewhere = InstalledElsewhere::new(), |it| base().with(it).role(Vec::new(), hosts(3));
        with_controller(false) => "",
        with_felix(Felix::new().with_vxlan_port(8472)) => "",
        with_namespace(name!("calico")) => "",
        with_pool(IpPool::<Ipip>::new(cidr!("10.9.0.0/16"))) => "",
        with_typha(true) => "",
    }
    rows! { rows, Operator = Operator::new(), |operator| operated(operator).with(Ebpf::new());
        with_kube_proxy_management(true) => "at-once",
    }
    rows! { rows, Operator = Operator::new(), operated;
        with_image(image!("example.com/operator:v1.42.3")) => "pods:tigera-operator",
        with_own_pod(PodSettings::new().with_label(label!("team=net"))) => "pods:tigera-operator",
        with_autodetection(Family::V4, Autodetection::KubernetesInternalIp) => "interrupts pods:calico-node",
        with_cni_binary_directory(path!("/srv/bin")) => "at-once pods:calico-node",
        with_cni_config_directory(path!("/srv/net.d")) => "at-once pods:calico-node",
        with_cni_log_file(CniLogFile::default().with_max_files(1)) => "pods:calico-node",
        with_cni_log_level(LogLevel::Debug) => "pods:calico-node",
        with_goldmane(true) => "at-once",
        with_ip_forwarding(true) => "pods:calico-node recreate",
        with_manifest(url!("https://example.com/operator.yaml"), checksum(), image!("example.com/operator:v1.42.8"))
            => "pods:calico-kube-controllers pods:calico-node pods:calico-typha",
        with_metrics_port(9091) => "pods:calico-node",
        with_pod(PodSettings::new().with_label(label!("team=net"))) => "pods:calico-node",
        with_policy_wait(Duration::from_secs(10)) => "pods:calico-node",
        with_pool_management(false) => "at-once deletes interrupts migration-pool-owner recreate",
        with_portmap(false) => "pods:calico-node recreate",
        with_whisker(true) => "at-once",
    }
}

/// The setters that the kubelet has on the host and under rkt.
macro_rules! kubelet_rows {
    ($rows:ident, $type:ident, $cluster:expr, $other_driver:ident) => {
        rows! { $rows, $type = $type::new(), $cluster;
            with_bootstrap_kubeconfig(path!("/srv/bootstrap")) => "kubelet",
            with_cgroup_driver(CgroupDriver::$other_driver) => "kubelet recreate",
            with_client_ca(path!("/srv/ca.pem")) => "kubelet",
            with_cloud_provider(CloudProvider::External) => "kubelet",
            with_config_directory(path!("/srv/kubernetes")) => "kubelet",
            with_feature_gate("CPUManager", true) => "kubelet",
            with_flag("hairpin-mode", "none") => "kubelet",
            with_flexvolume_directory(path!("/srv/volumes")) => "kubelet",
            with_kube_reserved(NodeResource::Cpu, quantity!("1")) => "kubelet",
            with_kubeconfig(path!("/srv/kubeconfig")) => "kubelet",
            with_label(label!("rack=a")) => "does-not-reach kubelet",
            with_max_pods(50) => "kubelet",
            with_proxy(url!("http://proxy.example.com"), ["localhost"]) => "kubelet",
            with_serving_certificate(path!("/srv/tls.pem"), path!("/srv/tls.key")) => "kubelet",
            with_system_reserved(NodeResource::Cpu, quantity!("1")) => "kubelet",
            with_taint(taint!("spare:NoSchedule")) => "does-not-reach kubelet",
            with_verbosity(5) => "kubelet",
        }
    };
}

fn of_kubelets(rows: &mut Rows) {
    let running = |calico, kubelet: RolePart| Sketch::new(calico).role(parts![Docker::new(), kubelet], hosts(2));
    let (current, old) = (|it: Kubelet| running("3.32", it.into()), |it: Kubelet| running("3.1", it.into()));
    let under_rkt = |it: RktKubelet| running("3.1", it.into());
    kubelet_rows!(rows, Kubelet, current, Cgroupfs);
    rows! { rows, Kubelet = Kubelet::new(), current;
        with_config("resolvConf", "/srv/resolv.conf") => "kubelet recreate",
        with_program(path!("/opt/kubelet")) => "kubelet",
        with_source(source()) => "kubelet",
    }
    rows! { rows, Kubelet = Kubelet::new(), old;
        with_network_plugin(NetworkPlugin::Cloud) => "kubelet recreate",
        with_pause_image(image!("example.com/pause:3")) => "kubelet recreate",
    }
    kubelet_rows!(rows, RktKubelet, under_rkt, Systemd);
    rows! { rows, RktKubelet = RktKubelet::new(), under_rkt;
        loading_modules() => "kubelet",
        with_ca_directories([path!("/srv/certificates")]) => "kubelet",
        with_docker_image(image!("example.com/hyperkube:v1.11.2")) => "kubelet",
        with_etcd_directory(path!("/srv/etcd")) => "kubelet",
        with_local_volumes(path!("/mnt/disks"), path!("/mnt/mounted")) => "kubelet",
        with_mount(Mount::read_only(path!("/srv"))) => "kubelet",
        with_network_plugin(NetworkPlugin::Cloud) => "kubelet recreate",
        with_pause_image(image!("example.com/pause:3")) => "kubelet recreate",
        with_rkt(path!("/opt/rkt")) => "kubelet",
        with_signed_image(image!("example.com/hyperkube:v1.11.2")) => "kubelet",
        with_signing_keys([]) => "",
    }
    for kubelet in [current(Kubelet::new()), under_rkt(RktKubelet::new())] {
        rows! { rows, ClusterDns = ClusterDns::at(ip!("10.96.0.10")), |dns| kubelet.clone().with(dns);
            with_domain(name!("example.com")) => "kubelet recreate",
            with_server(ip!("10.96.0.11")) => "kubelet recreate",
            with_node_cache(true) => "",
            with_pod_label(label!("app=coredns")) => "",
        }
    }
}

/// `Type::setter` for each method of a part, or of a value in one, that takes `self` and gives it back. Felix's have
/// their classes in an exhaustive `match`, and a change to any policy takes effect at once. A setter that a macro
/// gives to several types is `::setter`.
fn listed() -> BTreeSet<String> {
    const PARTS: &str = "calico kubelet runtime model/addons.rs model/host.rs format/kubernetes/settings.rs";
    let sources = PARTS.split(' ').flat_map(|part| files(&format!("calico-dsl/src/{part}"), "rs"));
    let is_part = |path: &Path| !["calico/felix", "calico/policy"].iter().any(|it| path.to_str().unwrap().contains(it));
    let mut setters = BTreeSet::new();
    for (_, text) in sources.filter(|(path, _)| is_part(path)) {
        let mut owner = "";
        for item in text.split("pub fn ").flat_map(|rest| rest.split("pub const fn ")) {
            let (name, signature) = item.split('{').next().unwrap().split_once('(').unwrap_or_default();
            if signature.trim_start().trim_start_matches("mut ").starts_with("self") && signature.ends_with("-> Self ")
            {
                setters.insert(format!("{owner}::{}", name.split('<').next().unwrap()));
            }
            match item.lines().rfind(|line| line.starts_with("impl") || line.starts_with("macro_rules!")) {
                Some(line) if line.starts_with("impl") => {
                    owner = line.trim_end_matches(" {").rsplit(' ').next().unwrap().split('<').next().unwrap();
                }
                Some(_) => owner = "",
                None => {}
            }
        }
    }
    setters
}

#[test]
fn every_setter_has_its_effect() {
    let mut rows = Rows::default();
    for add in [of_hosts, of_bgp, of_addresses, of_datastores, of_units, of_pods, of_operator, of_kubelets] {
        add(&mut rows);
    }
    assert!(rows.wrong.is_empty(), "{}", rows.wrong.join("\n"));
    let listed = listed();
    assert!(listed.contains("IpPool::with_block_size") && listed.contains("::with_verbosity"), "{listed:?}");
    let untried = listed.iter().filter(|setter| !rows.tried.iter().any(|tried| tried.ends_with(*setter)));
    assert_eq!(Vec::from_iter(untried), [""; 0], "each needs a row here");
}
