//! Pools, ranges and the MTU.

use calico_dsl::calico::felix::Switch;
use calico_dsl::prelude::*;
use serde_json::json;

use crate::support::{Part, Sketch, host, hosts, node_env, object, plugin, pod, pod_env};

fn ipip() -> IpPool<Ipip> {
    IpPool::new(cidr!("10.244.0.0/16"))
}

fn plain() -> IpPool<Unencapsulated> {
    IpPool::new(cidr!("10.244.0.0/16"))
}

fn vxlan() -> IpPool<Vxlan> {
    IpPool::new(cidr!("10.244.0.0/16"))
}

fn vxlan6() -> IpPool<Vxlan> {
    IpPool::new(cidr!("fd00:244::/56"))
}

#[test]
fn a_declared_pool_switches_the_default_one_off() {
    let bare = Sketch::bird("3.32").workers(hosts(1));
    assert!(bare.finds("default-pool"));
    let pool = vxlan()
        .cross_subnet()
        .with_name(name!("a"))
        .with_block_size(24)
        .with_nat(false)
        .with_node_selector(selector!("all()"));
    let plan = bare.with(pool).plan().unwrap();
    assert_eq!((plan.warnings(), node_env(&plan, "w1")["NO_DEFAULT_POOLS"].as_str()), (&[][..], "true"));
    let spec = json!({ "cidr": "10.244.0.0/16", "ipipMode": "Never", "vxlanMode": "CrossSubnet", "blockSize": 24, "natOutgoing": false, "nodeSelector": "all()" });
    assert_eq!(
        object(&plan, "IPPool", "a"),
        json!({ "apiVersion": "projectcalico.org/v3", "kind": "IPPool", "metadata": { "name": "a" }, "spec": spec })
    );
    Sketch::hosted("3.32").with(VxlanBackend::default()).refused(&["vxlan-needs-pool"]);
}

#[test]
fn old_lines_get_a_pool_in_the_form_that_they_read() {
    let old = Sketch::bird("3.1").with(ipip()).workers(hosts(1)).planned();
    assert_eq!(
        object(&old, "IPPool", "pool-10-244-0-0-16")["spec"],
        json!({ "cidr": "10.244.0.0/16", "ipipMode": "Always", "natOutgoing": true })
    );
    let older = Sketch::bird("2.6").with(ipip().cross_subnet()).workers(hosts(1)).planned();
    let env = node_env(&older, "w1");
    let values = ["NO_DEFAULT_POOLS", "CALICO_IPV4POOL_CIDR", "CALICO_IPV4POOL_IPIP", "FELIX_IPV6SUPPORT"]
        .map(|name| env[name].as_str());
    assert_eq!((values, older.manifests()), (["false", "10.244.0.0/16", "cross-subnet", "false"], &[][..]));
}

#[test]
fn ipv6_pods_get_all_four_things_that_they_need() {
    let dual = Sketch::bird("3.32").with(vxlan()).with(vxlan6());
    let plan = dual.clone().workers([host(1).with_address(ip!("fd00::1"))]).planned();
    let env = node_env(&plan, "w1");
    assert_eq!([&env["IP6"], &env["FELIX_IPV6SUPPORT"]], ["fd00::1", "true"]);
    assert_eq!(
        plugin(&plan, "w1")["ipam"],
        json!({ "type": "calico-ipam", "assign_ipv4": "true", "assign_ipv6": "true" })
    );
    assert!(dual.workers(hosts(1)).refused(&["node-needs-address"]).contains("IPv6"));

    let only = [Host::new(name!("a"), ip!("fd00::1"))];
    let plan = Sketch::bird("3.32").with(vxlan6()).workers(only.clone()).planned();
    assert_eq!(
        (plugin(&plan, "a")["ipam"]["assign_ipv4"].as_str(), node_env(&plan, "a")["IP"].as_str()),
        (Some("false"), "none")
    );
    let hosted = Sketch::new("3.32")
        .with(KubernetesDatastore::default())
        .with(Bird::default())
        .with(SelfHosted::default())
        .role(Vec::new(), only);
    let env = pod_env(&pod(&hosted.clone().with(vxlan6()).planned(), "DaemonSet", "calico-node"));
    assert_eq!([&env["IP"], &env["IP6"], &env["CALICO_ROUTER_ID"]], ["none", "autodetect", "hash"]);
    hosted.clone().with(vxlan()).refused(&["node-needs-address"]);
    let others = hosted.role(Vec::new(), [host(1).with_label(label!("v4=yes"))]);
    others.with(vxlan().with_node_selector(selector!("has(v4)"))).refused(&["node-needs-address"]);
}

#[test]
fn what_the_crd_would_accept_is_refused() {
    let base = Sketch::bird("3.32").workers(hosts(2));
    let services = ClusterNetwork::new().with_service_range(cidr!("10.244.128.0/20"));
    let cases: [(Vec<Part>, &str); 10] = [
        (vec![ipip().with_block_size(8).into()], "pool-block-size"),
        (vec![vxlan6().with_block_size(64).into()], "pool-block-size"),
        (vec![ipip().into(), IpPool::<Vxlan>::new(cidr!("10.244.255.0/24")).into()], "pool-overlap"),
        (vec![ipip().into(), services.clone().into()], "pool-overlap"),
        (vec![services.with_pod_range(cidr!("10.244.0.0/16")).into()], "pool-overlap"),
        (vec![IpPool::<Ipip>::new(cidr!("169.0.0.0/8")).into()], "pool-overlap"),
        (vec![IpPool::<Ipip>::new(cidr!("10.0.0.0/16")).into()], "range-holds-hosts"),
        (vec![ClusterNetwork::new().with_service_range(cidr!("10.0.1.0/24")).into()], "range-holds-hosts"),
        (vec![ipip().with_node_selector(selector!("global()")).into()], "selector-global"),
        (
            vec![
                ipip().with_name(name!("a")).into(),
                IpPool::<Ipip>::new(cidr!("10.245.0.0/16")).with_name(name!("a")).into(),
            ],
            "manifest-clash",
        ),
    ];
    for (parts, code) in cases {
        let sketch = parts
            .into_iter()
            .fold(if code == "pool-block-size" { Sketch::bird("3.32") } else { base.clone() }, |all, part| {
                all.with(part)
            });
        sketch.refused(&[code]);
    }
    Sketch::bird("3.32").with(IpPool::<Ipip>::new(cidr!("fd00:244::/56"))).refused(&["pool-ipip-ipv6"]);
    let inside_the_link = IpPool::<Ipip>::new(cidr!("10.0.128.0/24"));
    Sketch::bird("3.32")
        .with(inside_the_link)
        .workers([host(1).with_subnet(cidr!("10.0.0.0/16"))])
        .refused(&["range-holds-hosts"]);
}

#[test]
fn every_pool_is_routed_by_something() {
    let without_bgp = |line| Sketch::hosted(line).with(VxlanBackend::default());
    let felix = || Felix::new().with_program_cluster_routes(Switch::Enabled);
    without_bgp("3.31").with(ipip()).refused(&["pool-unrouted"]);
    without_bgp("3.31").with(ipip()).with(felix()).planned();
    without_bgp("3.31").with(plain()).with(felix()).refused(&["pool-unrouted"]);
    without_bgp("3.32").with(plain()).with(felix()).planned();
    without_bgp("3.30").with(plain().routed_outside()).planned();
    Sketch::hosted("3.32").with(PolicyOnly::default()).with(vxlan()).refused(&["pool-unrouted"]);
    Sketch::hosted("3.32").with(PolicyOnly::default()).with(plain().routed_outside()).planned();
    let both = Sketch::hosted("3.32").with(Bird::default()).with(ipip()).with(felix()).planned();
    assert_eq!(object(&both, "BGPConfiguration", "default")["spec"]["programClusterRoutes"], "Disabled");
}

#[test]
fn too_few_blocks_and_hosts_without_a_pool_are_warnings() {
    let small = |count| Sketch::bird("3.32").with(IpPool::<Ipip>::new(cidr!("10.244.0.0/24"))).workers(hosts(count));
    assert!(!small(4).finds("pool-few-blocks") && small(5).finds("pool-few-blocks"));
    let racks = Sketch::bird("3.32").with(ipip().with_node_selector(selector!("rack in {'a', 'b'} || rack == 'a'")));
    let in_rack = |number| host(number).with_label(label!("rack=a"));
    assert!(racks.clone().workers([in_rack(1), host(2)]).finds("host-without-pool"));
    assert!(!racks.workers([in_rack(1), in_rack(2)]).finds("host-without-pool"));
}

#[test]
fn the_largest_overhead_sets_the_mtu() {
    let cases: [(Vec<Part>, u16); 6] = [
        (vec![plain().into()], 1500),
        (vec![ipip().into()], 1480),
        (vec![vxlan().into()], 1450),
        (vec![ipip().into(), vxlan6().into()], 1430),
        (vec![vxlan().into(), WireGuard::default().into()], 1440),
        (vec![vxlan().into(), vxlan6().into(), WireGuard::default().into()], 1420),
    ];
    for (parts, mtu) in cases {
        let base = Sketch::bird("3.32").with(LinkMtu::new(1500)).workers([host(1).with_address(ip!("fd00::1"))]);
        let plan = parts.into_iter().fold(base, |all, part| all.with(part)).planned();
        assert_eq!(
            (plugin(&plan, "w1")["mtu"].clone(), node_env(&plan, "w1")["FELIX_VXLANMTU"].clone()),
            (json!(mtu), mtu.to_string())
        );
    }
    Sketch::bird("3.32").with(vxlan6()).with(LinkMtu::new(1300)).refused(&["mtu-too-small"]);
    assert!(
        Sketch::bird("3.3").with(ipip()).finds("mtu-unknown")
            && !Sketch::bird("3.32").with(ipip()).finds("mtu-unknown")
    );
}

#[test]
fn pools_that_are_managed_elsewhere_are_vxlan_without_bgp() {
    let sketch = Sketch::etcd("3.32").with(VxlanBackend::new()).with(NoDefaultPools::new()).with(LinkMtu::new(1500));
    assert_eq!(plugin(&sketch.workers(hosts(1)).planned(), "w1")["mtu"], 1450);
}
