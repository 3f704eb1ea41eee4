//! Racks, from which labels, AS numbers, subnets, peers and pools follow.

use calico_dsl::prelude::*;
use serde_json::json;

use crate::support::{Sketch, node_env, object, objects};

fn rack(name: &str, number: u8) -> Rack {
    let as_number = 65000 + u32::from(number);
    Rack::new(name.parse().unwrap(), as_number)
        .with_subnet(format!("10.0.{number}.0/24").parse().unwrap())
        .with_routers([1, 2].map(|last| [10, 0, number, last].into()), as_number)
        .with_pool(IpPool::new(format!("10.244.{number}.0/24").parse().unwrap()))
}

fn host(rack: u8, last: u8) -> Host {
    Host::new(format!("w{rack}{last}").parse().unwrap(), [10, 0, rack, 10 + last].into())
}

fn site(first: Rack, second: Rack, more: impl IntoIterator<Item = Host>) -> Sketch {
    let cluster = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new().without_mesh());
    let hosts = [host(1, 1), host(1, 2), host(2, 1)].into_iter().chain(more);
    cluster.with(PolicyController::new()).with(first).with(second).workers(hosts)
}

#[test]
fn a_rack_gives_what_its_parts_would() {
    let filter = BgpFilter::new(name!("out")).with_export(FilterRule::reject().within(cidr!("10.96.0.0/16")));
    let first = rack("a", 1).with_password(name!("bgp"), "a").with_filter(filter.clone());
    let short = site(first, rack("b", 2), []).planned();
    assert!(short.warnings().is_empty(), "{:?}", short.warnings());

    let mut long = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new().without_mesh());
    let mut hosts = Vec::new();
    for (name, number, count) in [("a", 1, 2), ("b", 2, 1)] {
        let (selector, as_number): (Selector, _) =
            (format!("rack == '{name}'").parse().unwrap(), 65000 + u32::from(number));
        for last in [1, 2] {
            let peer_name = format!("rack-{name}-10-0-{number}-{last}").parse().unwrap();
            let peer = BgpPeer::router(peer_name, [10, 0, number, last].into(), as_number)
                .with_node_selector(selector.clone());
            long = long.with(if name == "a" {
                peer.with_password(name!("bgp"), "a").with_filter(filter.clone())
            } else {
                peer
            });
        }
        let pool = IpPool::<Unencapsulated>::new(format!("10.244.{number}.0/24").parse().unwrap());
        long = long.with(pool.with_node_selector(selector));
        hosts.extend((1..=count).map(|last| {
            let host = host(number, last).with_as_number(as_number).with_label(format!("rack={name}").parse().unwrap());
            host.with_subnet(format!("10.0.{number}.0/24").parse().unwrap())
        }));
    }
    let long = long.with(PolicyController::new()).workers(hosts).planned();
    assert_eq!(objects(&short), objects(&long));
    assert!(short.hosts().eq(long.hosts()));
    assert_eq!((&*node_env(&short, "w21")["AS"], &*node_env(&short, "w21")["IP"]), ("65002", "10.0.2.11/24"));
}

#[test]
fn what_a_host_a_peer_or_a_pool_states_stays() {
    let spine = BgpPeer::router(name!("spine"), ip!("10.9.0.1"), 65100).with_password(name!("bgp"), "spine");
    let first = Rack::new(name!("a"), 65001)
        .with_label(label!("example.com/rack=first"))
        .with_subnet(cidr!("10.0.1.0/24"))
        .with_routers([ip!("10.0.1.1")], 65100)
        .with_password(name!("bgp"), "a")
        .with_peer(spine.with_node_selector(selector!("has(edge) || has(rack)")))
        .with_pool(IpPool::new(cidr!("10.245.0.0/24")).with_node_selector(selector!("has(edge)")));
    let plan = site(first, rack("b", 2), [host(1, 3).with_as_number(65013).with_label(label!("edge=yes"))]).planned();
    let spec = &object(&plan, "BGPPeer", "spine")["spec"];
    assert_eq!(spec["nodeSelector"], "example.com/rack == 'first' && (has(edge) || has(rack))");
    assert_eq!(spec["password"]["secretKeyRef"]["key"], "spine");
    let pool = &object(&plan, "IPPool", "pool-10-245-0-0-24")["spec"];
    assert_eq!(pool["nodeSelector"], "example.com/rack == 'first' && (has(edge))");
    assert_eq!(
        object(&plan, "Node", "w13")["metadata"]["labels"],
        json!({ "edge": "yes", "example.com/rack": "first" })
    );
    assert_eq!(node_env(&plan, "w13")["AS"], "65013");
}

#[test]
fn racks_that_share_a_subnet_go_by_labels() {
    let third = Rack::new(name!("c"), 65003).with_routers([ip!("10.0.3.1"), ip!("fd00:3::")], 65003);
    let plan = site(rack("a", 1), rack("b", 2), [host(3, 1).with_label(label!("rack=c"))]).with(third).planned();
    assert_eq!(node_env(&plan, "w31")["AS"], "65003");
    assert_eq!(object(&plan, "BGPPeer", "rack-c-fd00-3--0")["spec"]["peerIP"], "fd00:3::");
}

#[test]
fn a_host_cannot_have_a_router_s_address_or_one_that_its_subnet_reserves() {
    let at = |last| site(rack("a", 1), rack("b", 2), [Host::new(name!("odd"), [10, 0, 2, last].into())]);
    assert!(at(1).finding("host-at-router-address").contains("host odd"));
    for last in [0, 255] {
        assert!(at(last).finding("host-address-reserved").contains("host odd"));
    }
    assert_eq!(at(254).findings(), []);
}

#[test]
fn hosts_and_racks_that_disagree_are_found() {
    let with = |host| site(rack("a", 1), rack("b", 2), [host]);
    let warning = with(host(2, 2).with_label(label!("rack=a"))).finding("rack-mismatch");
    assert!(warning.contains("`rack=a`") && warning.contains("host w22"), "{warning}");
    let error = with(host(3, 1)).refused(&["bgp-unreachable"]);
    assert!(error.contains("host-without-rack") && error.contains("host w31"), "{error}");
    assert!(with(host(2, 2).with_label(label!("rack=z"))).refused(&["bgp-unreachable"]).contains("rack-mismatch"));

    let inside = Rack::new(name!("c"), 65003).with_subnet(cidr!("10.0.1.128/25"));
    assert!(with(host(2, 2)).with(inside).refused(&["rack-overlap"]).contains("10.0.1.0/24 of `rack=a`"));
    with(host(2, 2)).with(Rack::new(name!("a"), 65001)).refused(&["rack-overlap"]);
    with(host(2, 2)).with(Rack::new("a".repeat(64).parse().unwrap(), 65003)).refused(&["bgp-bad-setting"]);
    let crossed = rack("b", 2).with_routers([ip!("10.0.1.3")], 65002);
    assert!(site(rack("a", 1), crossed, []).finding("bgp-router-of-other-rack").contains("`rack-b-10-0-1-3`"));
}
