//! AS numbers, peers, reflectors and the topology that they make.

use calico_dsl::prelude::*;
use serde_json::json;

use crate::support::{Sketch, host, hosts, node_env, object, objects, parts};

fn router() -> BgpPeer {
    BgpPeer::router(name!("tor"), ip!("10.0.0.1"), 65000)
}

fn meshless() -> Sketch {
    Sketch::etcd("3.32").with(Bird::default().without_mesh())
}

fn reflectors(sketch: Sketch, hosts: impl IntoIterator<Item = Host>) -> Sketch {
    sketch.role(parts![Containerd::default(), CalicoNode::default(), RouteReflector::default()], hosts)
}

#[test]
fn the_cluster_s_as_number_is_never_pinned_on_a_node() {
    let with = |line| {
        Sketch::etcd(line)
            .with(Bird::default().with_as_number(65001))
            .workers([host(1), host(2).with_as_number(65002)])
            .planned()
    };
    let plan = with("3.1");
    assert_eq!(
        object(&plan, "BGPConfiguration", "default")["spec"],
        json!({ "asNumber": 65001, "nodeToNodeMeshEnabled": true })
    );
    assert_eq!((node_env(&plan, "w1").get("AS"), node_env(&plan, "w2")["AS"].as_str()), (None, "65002"));
    assert_eq!(node_env(&with("2.6"), "w1")["AS"], "65001", "Calico 2 has no such resource");
}

#[test]
fn peers_are_global_for_one_host_or_selected() {
    let spec = |peer: BgpPeer| {
        object(&Sketch::hosted("3.32").with(Bird::default()).with(peer).planned(), "BGPPeer", "tor")["spec"].clone()
    };
    assert_eq!(spec(router()), json!({ "peerIP": "10.0.0.1", "asNumber": 65000 }));
    let v6 = BgpPeer::router(name!("tor"), ip!("fd00::1"), 65000)
        .with_port(1790)
        .only_on_host(name!("w2"))
        .keeping_next_hop();
    assert_eq!(
        spec(v6),
        json!({ "peerIP": "[fd00::1]:1790", "asNumber": 65000, "node": "w2", "keepOriginalNextHop": true })
    );
    let selected = BgpPeer::nodes(name!("tor"), selector!("")).with_node_selector(selector!("has(a)"));
    assert_eq!(spec(selected), json!({ "peerSelector": "all()", "nodeSelector": "has(a)" }));
}

#[test]
fn calico_node_may_read_the_password_secrets_and_no_others() {
    let bird = Bird::default().with_mesh_password(name!("mesh"), "password");
    let plan = Sketch::hosted("3.32").with(bird).with(router().with_password(name!("tor"), "a")).planned();
    assert_eq!(
        object(&plan, "BGPPeer", "tor")["spec"]["password"],
        json!({ "secretKeyRef": { "name": "tor", "key": "a" } })
    );
    assert_eq!(object(&plan, "Role", "calico-bgp-passwords")["rules"][0]["resourceNames"], json!(["mesh", "tor"]));
    Sketch::bird("3.32")
        .with(router().with_password(name!("tor"), "a"))
        .workers(hosts(1))
        .refused(&["bgp-needs-kubernetes-api"]);
}

#[test]
fn services_are_advertised_from_the_cluster_s_range() {
    let bird = Bird::default().advertising_cluster_ips().advertising_load_balancer_ips(cidr!("192.0.2.0/24"));
    let sketch = Sketch::hosted("3.32").with(bird);
    sketch.refused(&["bgp-bad-setting"]);
    let external = Bird::default().advertising_external_ips(cidr!("192.0.2.0/24"));
    assert!(Sketch::etcd("3.32").with(external).workers(hosts(1)).finds("bgp-service-ranges-only"));
    let spec = object(
        &sketch.with(ClusterNetwork::new().with_service_range(cidr!("10.96.0.0/12"))).planned(),
        "BGPConfiguration",
        "default",
    )["spec"]
        .clone();
    assert_eq!(
        json!([spec["serviceClusterIPs"], spec["serviceLoadBalancerIPs"]]),
        json!([[{ "cidr": "10.96.0.0/12" }], [{ "cidr": "192.0.2.0/24" }]])
    );
}

#[test]
fn impossible_settings_are_refused() {
    let hosted = Sketch::hosted("3.32");
    hosted
        .clone()
        .with(Bird::default().without_mesh().with_mesh_password(name!("a"), "b"))
        .with(router())
        .refused(&["bgp-bad-setting"]);
    hosted
        .clone()
        .with(Bird::default())
        .with(BgpPeer::router(name!("a"), ip!("10.0.0.1"), 0))
        .refused(&["bgp-bad-setting"]);
    hosted.with(Bird::default()).with(router().only_on_host(name!("w9"))).refused(&["bgp-no-such-node"]);
    Sketch::bird("3.32").role(parts![RouteReflector::default()], hosts(1)).refused(&["bgp-no-such-node"]);
}

#[test]
fn every_host_must_be_reachable() {
    meshless().workers(hosts(1)).planned();
    assert!(meshless().workers(hosts(3)).refused(&["bgp-unreachable"]).contains("w1, w2, w3"));
    assert!(!meshless().with(router()).workers(hosts(3)).finds("bgp-no-relay"));
    let one = meshless()
        .with(router().only_on_host(name!("w1")))
        .with(BgpPeer::router(name!("b"), ip!("10.0.0.2"), 65000).only_on_host(name!("w3")));
    assert!(one.workers(hosts(3)).refused(&["bgp-unreachable"]).contains("host w2\n"));

    // Two racks, each a mesh of its own, with nothing between them.
    let rack = |name: &str| {
        let selector: calico_dsl::value::Selector = format!("rack == '{name}'").parse().unwrap();
        BgpPeer::nodes(name.parse().unwrap(), selector.clone()).with_node_selector(selector)
    };
    let racked = hosts(5)
        .into_iter()
        .zip("aaabb".chars())
        .map(|(host, rack)| host.with_label(format!("rack={rack}").parse().unwrap()));
    assert!(
        meshless().with(rack("a")).with(rack("b")).workers(racked).refused(&["bgp-unreachable"]).contains(": w4, w5")
    );

    // VXLAN pools get their routes from Felix.
    meshless().with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16"))).workers(hosts(3)).planned();
}

#[test]
fn a_reflector_leaves_the_mesh_and_an_ordinary_hub_relays_nothing() {
    let sketch = reflectors(Sketch::bird("3.32").workers(hosts(2)), [host(9)]);
    assert!(sketch.refused(&["bgp-unreachable"]).contains("host w9"));
    assert!(!sketch.with(BgpPeer::nodes(name!("rr"), RouteReflector::ALL)).finds("bgp-no-relay"));
    assert!(
        meshless().with(BgpPeer::router(name!("hub"), ip!("10.0.1.1"), 64512)).workers(hosts(3)).finds("bgp-no-relay")
    );
}

#[test]
fn a_label_that_no_host_declares_is_not_guessed_at() {
    assert!(
        meshless()
            .with(router().with_node_selector(selector!("has(zone)")))
            .workers(hosts(3))
            .finds("bgp-unknown-label")
    );
}

#[test]
fn nodes_get_what_only_their_own_resource_can_say() {
    let to_reflectors = BgpPeer::nodes(name!("rr"), RouteReflector::ALL);
    let reflector = host(9).with_subnet(cidr!("10.0.1.0/24"));
    let plan = reflectors(meshless().with(to_reflectors.clone()).workers(hosts(2)), [reflector.clone()]).planned();
    let node = object(&plan, "Node", "w9");
    assert_eq!(node["metadata"]["labels"], json!({ "route-reflector": "true" }));
    assert_eq!(
        node["spec"],
        json!({ "bgp": { "ipv4Address": "10.0.1.9/24", "routeReflectorClusterID": "244.0.0.1" } })
    );
    assert!(
        !node_env(&plan, "w9").contains_key("CALICO_K8S_NODE_REF"),
        "the controller would delete a node that Kubernetes lacks"
    );
    assert_eq!(objects(&plan).iter().filter(|object| object["kind"] == "Node").count(), 1);

    let hosted = Sketch::hosted("3.32").with(Bird::default().without_mesh()).with(to_reflectors);
    let plan = hosted.role(parts![RouteReflector::default()], [reflector.with_as_number(65009)]).planned();
    let annotations =
        json!({ "projectcalico.org/RouteReflectorClusterID": "244.0.0.1", "projectcalico.org/ASNumber": "65009" });
    assert_eq!(object(&plan, "Node", "w9")["metadata"]["annotations"], annotations);
}

#[test]
fn router_ids_are_stated_or_hashed() {
    let v6 = |name: &str, last| Host::new(name.parse().unwrap(), [0xfd00, 0, 0, 0, 0, 0, 0, last].into());
    let pool = || IpPool::<Unencapsulated>::new(cidr!("fd00:244::/56"));
    let plan =
        Sketch::bird("3.32").with(pool()).workers([v6("a", 1), v6("b", 2).with_router_id(ip!("192.0.2.2"))]).planned();
    assert_eq!(
        [&node_env(&plan, "a")["CALICO_ROUTER_ID"], &node_env(&plan, "b")["CALICO_ROUTER_ID"]],
        ["hash", "192.0.2.2"]
    );
    Sketch::bird("3.3").with(pool()).workers([v6("a", 1)]).refused(&["router-id"]);
    Sketch::bird("3.32").workers([host(1), host(2).with_router_id(ip!("10.0.1.1"))]).refused(&["router-id"]);
}

#[test]
fn a_peer_that_selects_no_host_is_named() {
    let with = |selector| {
        Sketch::bird("3.32").with(router().with_node_selector(selector)).workers([host(1).with_label(label!("rack=a"))])
    };
    assert!(
        with(selector!("rack == 'A'")).finds("bgp-peer-selects-nothing")
            && !with(selector!("rack == 'a'")).finds("bgp-peer-selects-nothing")
    );
}

#[test]
fn each_family_needs_its_own_sessions() {
    let all =
        hosts(2).into_iter().zip(1..).map(|(host, last)| host.with_address([0xfd00, 0, 0, 0, 0, 0, 0, last].into()));
    let pool = IpPool::<Unencapsulated>::new;
    let sketch =
        meshless().with(pool(cidr!("10.244.0.0/16"))).with(pool(cidr!("fd00:244::/56"))).with(router()).workers(all);
    assert!(sketch.refused(&["bgp-unreachable"]).contains("for IPv6"));
    sketch.with(BgpPeer::router(name!("v6"), ip!("fd00::ff"), 65000)).planned();
}

#[test]
fn selectors_see_a_kubelet_s_labels_and_built_in_ones_reach_calico_s_node() {
    let role = parts![Containerd::new(), CalicoNode::new(), Cni::new(), Kubelet::new().with_label(label!("rack=a"))];
    let peer = router().with_node_selector(selector!("has(rack) && kubernetes.io/hostname != 'w9'"));
    let plan = meshless().with(peer).role(role, hosts(2)).workers([host(3).with_label(label!("rack=b"))]).planned();
    assert_eq!(
        object(&plan, "Node", "w1")["metadata"]["labels"],
        json!({ "rack": "a", "kubernetes.io/hostname": "w1" })
    );
}
