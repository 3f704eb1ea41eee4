//! Who gets an address from which pool, and which ranges collide.

use calico_dsl::calico::Tunnel;
use calico_dsl::calico::felix::Switch;
use calico_dsl::prelude::*;
use serde_json::json;

use crate::support::{Part, Sketch, host, hosts, node_env, object, plugin};

fn pool<E: calico_dsl::calico::Encapsulation>(range: &str) -> IpPool<E> {
    IpPool::new(range.parse().unwrap())
}

fn pods() -> IpPool<Vxlan> {
    pool("10.244.0.0/16").with_name(name!("pods"))
}

fn services() -> LoadBalancerPool {
    LoadBalancerPool::new(cidr!("198.51.100.0/28")).with_name(name!("public"))
}

fn hosted(line: &'static str) -> Sketch {
    Sketch::hosted(line).with(Bird::new()).with(PolicyController::new())
}

fn dual(number: u16) -> Host {
    host(number).with_address([0xfd00, 0, 0, 0, 0, 0, 0, number].into())
}

/// Each warning as `code: detail`.
#[track_caller]
fn warnings(sketch: &Sketch) -> Vec<String> {
    sketch.findings().iter().map(|it| format!("{}: {}", it.code(), it.detail())).collect()
}

#[test]
fn a_load_balancer_pool_is_made_and_advertised_and_serves_no_pod() {
    let six = LoadBalancerPool::new(cidr!("2001:db8::/112")).with_advertisement(false);
    let ranges = ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16"));
    let site = Sketch::bird("3.32").with(pods()).with(services()).with(six).with(ranges).with(PolicyController::new());
    let plan = site.workers_with(CalicoNode::new().with_api_access(true), hosts(2)).plan().unwrap();
    let spec = json!({
        "cidr": "198.51.100.0/28", "allowedUses": ["LoadBalancer"], "blockSize": 28,
        "ipipMode": "Never", "vxlanMode": "Never", "natOutgoing": false,
    });
    assert_eq!(object(&plan, "IPPool", "public")["spec"], spec);
    let advertised = &object(&plan, "BGPConfiguration", "default")["spec"]["serviceLoadBalancerIPs"];
    assert_eq!(*advertised, json!([{ "cidr": "198.51.100.0/28" }]));
    assert_eq!((plugin(&plan, "w1")["ipam"].get("assign_ipv6"), plan.warnings()), (None, &[][..]));
}

#[test]
fn a_load_balancer_pool_needs_the_controller_bird_and_a_pool_for_pods() {
    Sketch::hosted("3.32").with(Bird::new()).with(services()).refused(&["load-balancer-needs-controller"]);
    hosted("3.29").with(services()).refused(&["load-balancer-too-old"]);
    assert!(hosted("3.30").with(services()).finds("host-without-pool"));
    let without_bgp = Sketch::hosted("3.32").with(VxlanBackend::new()).with(PolicyController::new()).with(pods());
    assert!(without_bgp.clone().with(services()).finds("load-balancer-unadvertised"));
    assert_eq!(warnings(&without_bgp.with(services().with_advertisement(false))), [""; 0]);
}

#[test]
fn a_pool_of_pods_in_an_advertised_range_points_to_the_right_type() {
    let bird = Bird::new().advertising_load_balancer_ips(cidr!("198.51.100.0/24"));
    let site = Sketch::hosted("3.32").with(bird).with(PolicyController::new()).with(pods());
    let plan = site.clone().with(pool::<Unencapsulated>("198.51.100.0/24").outside_pod_range()).findings();
    let [warning] = &plan[..] else { panic!("{plan:?}") };
    assert_eq!((warning.code(), warning.field()), ("pool-advertised-for-services", Some("Any.parts")));
    assert!(warning.to_string().contains("LoadBalancerPool"));
    assert_eq!(warnings(&site.with(services())), [""; 0]);
}

#[test]
fn reservations_come_before_the_pools_that_they_lie_in() {
    let reserved = IpReservation::new(cidr!("10.244.0.0/29")).with_address(ip!("10.244.7.53"));
    let plan = hosted("3.24").with(pods()).with(reserved.clone().with_range(cidr!("10.244.0.0/29"))).planned();
    let manifest = plan.manifests().iter().find(|it| it.name().as_str() == "calico-pools").unwrap();
    assert_eq!(Vec::from_iter(manifest.objects().iter().map(Object::kind)), ["IPReservation", "IPPool"]);
    let spec = &object(&plan, "IPReservation", "reserved-10-244-0-0-29")["spec"];
    assert_eq!(*spec, json!({ "reservedCIDRs": ["10.244.0.0/29", "10.244.7.53/32"] }));
    let with = |range| hosted("3.32").with(pods()).with(IpReservation::new(range));
    assert!(with(cidr!("10.245.0.0/29")).finds("reservation-outside-pools"));
    assert!(!with(cidr!("10.245.0.0/29")).with(NoDefaultPools::new()).finds("reservation-outside-pools"));
    assert!(with(cidr!("10.244.0.0/15")).finds("pool-all-reserved"));
    Sketch::bird("3.3").with(reserved).refused(&["needs-current-calico"]);
}

#[test]
fn every_field_of_a_pool_is_written_for_the_releases_that_have_it() {
    let team = || pool::<Vxlan>("10.245.0.0/16").with_name(name!("team"));
    let all =
        team().with_namespace_selector(selector!("has(team)")).with_manual_assignment(true).with_bgp_export(false);
    let spec = &object(&hosted("3.31").with(pods()).with(all).planned(), "IPPool", "team")["spec"];
    let found = ["namespaceSelector", "allowedUses", "assignmentMode", "disableBGPExport"].map(|field| &spec[field]);
    assert_eq!(json!(found), json!(["has(team)", ["Workload"], "Manual", true]));
    hosted("3.30").with(team().with_namespace_selector(selector!("has(team)"))).refused(&["release-lacks-setting"]);
    let error = hosted("3.29").with(team().with_manual_assignment(true)).refused(&["release-lacks-setting"]);
    assert!(error.contains("the pool `team`"), "{error}");
    Sketch::bird("3.3").with(pool::<Ipip>("10.245.0.0/16").with_use(PoolUse::Pods)).refused(&["release-lacks-setting"]);
    assert!(hosted("3.32").with(pool::<Ipip>("10.245.0.0/16").with_bgp_export(false)).finds("pool-not-exported"));
}

#[test]
fn pods_ask_for_no_family_whose_pools_would_refuse_them() {
    let six = || pool::<Unencapsulated>("fd00:244::/56");
    let none = selector!("!all()");
    for six in [six().with_manual_assignment(true), six().with_use(PoolUse::Tunnels), six().with_node_selector(none)] {
        let plan = Sketch::bird("3.32").with(pods()).with(six).workers([dual(1)]).planned();
        assert_eq!(plugin(&plan, "w1")["ipam"].get("assign_ipv6"), None);
    }
    assert!(hosted("3.32").with(pods().with_manual_assignment(true)).finds("host-without-pool"));
}

#[test]
fn pools_that_are_managed_elsewhere_can_be_described() {
    let elsewhere = NoDefaultPools::new().with_pool(Family::V4, Tunnel::Ipip).with_pool(Family::V6, Tunnel::None);
    let plan = Sketch::bird("3.32").with(elsewhere).with(LinkMtu::new(1500)).workers([dual(1)]).plan().unwrap();
    let plugin = plugin(&plan, "w1");
    assert_eq!([&plugin["ipam"]["assign_ipv6"], &plugin["mtu"]], [&json!("true"), &json!(1480)]);
    assert_eq!(object(&plan, "FelixConfiguration", "default")["spec"]["ipipEnabled"], true);
    assert_eq!((node_env(&plan, "w1")["FELIX_IPV6SUPPORT"].as_str(), plan.warnings()), ("true", &[][..]));
}

#[test]
fn an_unknown_label_is_named_and_the_rest_is_still_checked() {
    let racks = [host(1).with_label(label!("rack=a")), host(2).with_label(label!("rack=b"))];
    let with = |selector| {
        let other = pool::<Vxlan>("10.245.0.0/16").with_node_selector(selector!("rack == 'b'"));
        warnings(&Sketch::bird("3.32").with(pods().with_node_selector(selector)).with(other).workers(racks.clone()))
    };
    let expected = [
        "pool-unknown-label: `rak` in the pool `pods` (10.244.0.0/16), where hosts have `rack`",
        "host-without-pool: IPv4",
    ];
    assert_eq!(with(selector!("rak == 'a'")), expected);
    assert_eq!(
        with(selector!("has(cloud/zone)")),
        ["pool-unknown-label: `cloud/zone` in the pool `pods` (10.244.0.0/16)", "host-without-pool: IPv4"]
    );
    assert_eq!(with(selector!("rack == 'a'")), [""; 0]);
    assert!(hosted("3.32").with(pods().with_node_selector(selector!("has(rack)"))).finds("pool-unknown-label"));
}

#[test]
fn every_node_needs_an_address_for_each_tunnel() {
    let site = hosted("3.32").with(pods().with_use(PoolUse::Pods));
    assert!(site.finds("host-without-tunnel-address"));
    assert_eq!(warnings(&site.with(pool::<Vxlan>("10.245.0.0/24").with_use(PoolUse::Tunnels))), [""; 0]);
    let some = pods().with_node_selector(selector!("kubernetes.io/hostname != 'w3'"));
    let plan = hosted("3.32").with(some).with(pool::<Unencapsulated>("10.245.0.0/16")).findings();
    let found = Vec::from_iter(plan.iter().map(|it| (it.code(), it.host().map(Name::as_str))));
    assert_eq!(found, [("host-without-tunnel-address", Some("w3"))]);
    hosted("3.32").with(pods()).with(HostLocalIpam::new()).refused(&["host-local-vxlan"]);
    hosted("3.32").with(pods()).with(HostLocalIpam::new()).with(WireGuard::new()).planned();
}

#[test]
fn felix_routes_a_plain_pool_beside_a_tunnel_only_from_3_33() {
    let with = |line, other: Part| {
        let felix = Felix::new().with_program_cluster_routes(Switch::Enabled);
        Sketch::bird(line).with(felix).with(pool::<Unencapsulated>("10.245.0.0/16")).with(other)
    };
    with("3.32", pods().into()).refused(&["pool-unrouted-beside-tunnel"]);
    with("3.32", pool::<Ipip>("10.244.0.0/16").into()).refused(&["pool-unrouted-beside-tunnel"]);
    with("3.32", pool::<Vxlan>("fd00:244::/56").into()).planned();
    with("3.33", pods().into()).planned();
}

#[test]
fn a_tunnelled_ipv6_pool_needs_subnets_and_a_word_on_nat() {
    let six = || pool::<Vxlan>("fd00:244::/56");
    let with = |six: IpPool<Vxlan>, host: Host| Sketch::bird("3.32").with(six).workers([host]);
    assert!(with(six().cross_subnet(), dual(1)).finds("subnet-unknown"));
    assert!(!with(six().cross_subnet(), dual(1).with_subnet(cidr!("fd00::/64"))).finds("subnet-unknown"));
    assert!(with(six(), dual(1)).finds("pool-private-without-nat"));
    assert_eq!(warnings(&with(six().with_nat(false), dual(1))), [""; 0]);
    assert_eq!(warnings(&with(pool("2001:db8::/56"), dual(1))), [""; 0]);
}

#[test]
fn a_pool_that_assigns_nothing_may_cover_the_hosts() {
    let links = || pool::<Unencapsulated>("10.0.0.0/16").with_name(name!("links")).with_nat(false);
    let ranges = ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16"));
    let site = Sketch::hosted("3.32").with(VxlanBackend::new()).with(PolicyController::new()).with(ranges).with(pods());
    for idle in [links().with_disabled(true), links().with_node_selector(selector!("!all()"))] {
        let sketch = site.clone().with(idle);
        assert_eq!(warnings(&sketch), [""; 0]);
        assert_eq!(object(&sketch.planned(), "IPPool", "links")["spec"]["cidr"], "10.0.0.0/16");
    }
    site.with(links().outside_pod_range().routed_outside()).refused(&["range-holds-hosts"]);
}

#[test]
fn ranges_keep_clear_of_addresses_that_are_in_use() {
    let cases: [(Part, &str); 4] = [
        (BgpPeer::router(name!("tor"), ip!("10.244.0.1"), 65000).into(), "the peer `tor`, at 10.244.0.1"),
        (ApiServer::new(ip!("10.244.9.9")).into(), "the API server, at 10.244.9.9"),
        (LoadBalancerPool::new(cidr!("10.0.1.0/30")).into(), "the pool `pool-10-0-1-0-30`"),
        (ClusterNetwork::new().with_pod_range(cidr!("10.0.0.0/8")).into(), "the pod range 10.0.0.0/8"),
    ];
    for (part, text) in cases {
        let found = warnings(&hosted("3.32").with(pods()).with(part));
        assert!(found.iter().any(|it| it.starts_with("range-holds-address") && it.contains(text)), "{found:?}");
    }
    assert!(Sketch::bird("3.32").with(pool::<Ipip>("10.0.0.0/24")).finds("range-holds-address"));
    assert!(Sketch::bird("3.32").workers([Host::new(name!("a"), ip!("192.168.1.2"))]).finds("default-pool-misplaced"));
    hosted("3.32").with(pool::<Ipip>("239.0.0.0/16")).refused(&["pool-overlap"]);
    let ranges = ClusterNetwork::new().with_service_range(cidr!("198.51.100.0/24"));
    hosted("3.32").with(pods()).with(services()).with(ranges).refused(&["pool-overlap"]);
    let both = ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16")).with_pod_range(cidr!("fd00:244::/56"));
    assert!(hosted("3.32").with(pods()).with(both).finds("pod-range-without-pool"));
}

#[test]
fn on_the_kubernetes_datastore_only_the_controller_cleans_up() {
    let site = Sketch::hosted("3.32").with(Bird::new()).with(pool::<Ipip>("10.244.0.0/16"));
    assert!(site.finds("controller-missing"));
    assert!(!site.clone().with(HostLocalIpam::new()).finds("controller-missing"));
    assert_eq!(warnings(&site.with(PolicyController::new())), [""; 0]);
}

#[test]
fn a_thousand_racks_each_have_their_own_pool() {
    let rack = |number: u16| {
        let pool = pool::<Vxlan>(&format!("172.{}.{}.0/24", 16 + number / 256, number % 256)).with_block_size(28);
        pool.with_node_selector(format!("rack == 'r{number}'").parse().unwrap())
    };
    // The last rack has no pool.
    let hosts =
        (0..10_000).map(|number| host(number + 1).with_label(format!("rack=r{}", number / 10).parse().unwrap()));
    let site = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(SelfHosted::new());
    let plan = (0..999).map(rack).fold(site.with(PolicyController::new()), Sketch::with).role(Vec::new(), hosts);
    let found = Vec::from_iter(plan.findings().iter().map(|it| (it.code(), it.other_hosts() + 1)));
    assert_eq!(found, [("host-without-pool", 10)]);
}
