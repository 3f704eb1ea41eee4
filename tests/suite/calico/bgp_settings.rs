//! Every field of the three BGP kinds, typed and raw, each checked by itself.

use std::time::Duration;

use calico_dsl::calico::{NextHopMode, PeerType};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, host, hosts, object, objects};

const PODS: Cidr = cidr!("10.244.0.0/16");

fn router() -> BgpPeer {
    BgpPeer::router(name!("tor"), ip!("10.0.0.1"), 65000)
}

fn site(calico: &'static str, bird: Bird) -> Sketch {
    Sketch::hosted(calico).with(bird).with(IpPool::<Unencapsulated>::new(PODS))
}

fn meshed() -> Sketch {
    site("3.32", Bird::new())
}

fn exporting(rules: impl IntoIterator<Item = FilterRule>) -> BgpPeer {
    router().with_filter(rules.into_iter().fold(BgpFilter::new(name!("out")), BgpFilter::with_export))
}

fn raw(objects: impl IntoIterator<Item = (&'static str, &'static str, Value)>) -> Manifest {
    let object = |(kind, name, spec)| json!({ "apiVersion": "projectcalico.org/v3", "kind": kind, "metadata": { "name": name }, "spec": spec });
    Manifest::new(name!("own"), objects.into_iter().map(|each| Object::new(object(each)).unwrap()))
}

#[test]
fn a_peer_has_every_field() {
    let peer = router()
        .with_local_as_number(65010)
        .with_own_as_allowed(2)
        .with_next_hop(NextHopMode::Own)
        .with_node_address_as_source(false)
        .with_gateway(ip!("10.0.1.254"))
        .with_ttl_security(2)
        .with_reverse_peering(false)
        .with_keepalive_time(Duration::from_millis(2500))
        .with_max_restart_time(Duration::from_secs(300));
    let pods = BgpPeer::workloads(name!("pods"), selector!("has(speaker)"), 65100);
    let bird = Bird::new().with_workload_peering_address(ip!("169.254.0.179"));
    let sketch = site("3.32", bird).with(peer).with(pods.clone());
    let expected = json!({
        "peerIP": "10.0.0.1", "asNumber": 65000, "localASNumber": 65010, "numAllowedLocalASNumbers": 2,
        "nextHopMode": "Self", "sourceAddress": "None", "reachableBy": "10.0.1.254", "ttlSecurity": 2,
        "reversePeering": "Manual", "keepaliveTime": "3s", "maxRestartTime": "300s",
    });
    assert_eq!(object(&sketch.planned(), "BGPPeer", "tor")["spec"], expected);
    let expected = json!({ "localWorkloadSelector": "has(speaker)", "asNumber": 65100 });
    assert_eq!(object(&sketch.planned(), "BGPPeer", "pods")["spec"], expected);
    assert_eq!(sketch.bgp_findings(), [""; 0]);
    assert!(meshed().with(pods).finding("bgp-session-never-up").contains("with_workload_peering_address"));
}

#[test]
fn the_configuration_has_every_field() {
    let bird = Bird::new()
        .with_listen_port(1179)
        .with_node_address_only(true)
        .with_log_level(LogLevel::Warning)
        .with_mesh_max_restart_time(Duration::from_secs(60))
        .with_ignored_interface(interface_pattern!("br-*"))
        .with_community_name(community!("65001:100"), name!("pods"))
        .with_communities(PODS, [community!("65001:100"), community!("4200000001:7:100")])
        .with_workload_peering_address(ip!("169.254.0.179"))
        .with_workload_peering_address(ip!("fd00:179::1"))
        .with_load_balancer_aggregation(false);
    let felix = Felix::new().with_ipv4_normal_route_priority(2000_u32).with_ipv6_normal_route_priority(3000_u32);
    let expected = json!({
        "nodeToNodeMeshEnabled": true, "listenPort": 1179, "bindMode": "NodeIP", "logSeverityScreen": "Warning",
        "nodeMeshMaxRestartTime": "60s", "ignoredInterfaces": ["br-*"],
        "communities": [{ "name": "pods", "value": "65001:100" }],
        "prefixAdvertisements": [{ "cidr": "10.244.0.0/16", "communities": ["pods", "4200000001:7:100"] }],
        "localWorkloadPeeringIPV4": "169.254.0.179", "localWorkloadPeeringIPV6": "fd00:179::1",
        "serviceLoadBalancerAggregation": "Disabled", "ipv4NormalRoutePriority": 2000, "ipv6NormalRoutePriority": 3000,
    });
    assert_eq!(object(&site("3.32", bird).with(felix).planned(), "BGPConfiguration", "default")["spec"], expected);
}

#[test]
fn bird_s_port_is_kept_from_the_metrics() {
    let with =
        |bird, port| Sketch::etcd("3.32").with(bird).workers_with(CalicoNode::new().with_metrics_port(port), hosts(2));
    with(Bird::new().with_listen_port(1179), 179).planned();
    assert!(with(Bird::new().with_listen_port(1179), 1179).plan().is_err());
}

#[test]
fn a_filter_s_rules_go_to_the_lists_of_their_families() {
    let elaborate = FilterRule::accept()
        .within(PODS)
        .with_prefix_lengths(24..=26)
        .with_learned_only(true)
        .with_interface(interface_pattern!("eth*"))
        .with_peer_type(PeerType::External)
        .with_community(community!("1:2"))
        .with_as_path_prefix([65000])
        .with_priority(512)
        .adding_community(community!("3:4"))
        .prepending_as_path([65001, 65001])
        .setting_priority(100);
    let filter = BgpFilter::new(name!("edge"))
        .with_export(elaborate)
        .with_export(FilterRule::reject().outside(cidr!("fd00::/8")))
        .with_export(FilterRule::reject())
        .with_import(FilterRule::accept().exactly(cidr!("0.0.0.0/0")))
        .with_import(FilterRule::reject().other_than(cidr!("::/0")))
        .with_import(FilterRule::reject().with_family(Family::V4));
    let other = BgpPeer::router(name!("other"), ip!("10.0.0.2"), 65000).with_filter(filter.clone());
    let plan = meshed().with(router().with_filter(filter)).with(other).planned();
    let elaborate = json!({
        "action": "Accept", "matchOperator": "In", "cidr": "10.244.0.0/16", "prefixLength": { "min": 24, "max": 26 },
        "source": "RemotePeers", "interface": "eth*", "peerType": "eBGP", "communities": { "values": ["1:2"] },
        "asPathPrefix": [65000], "priority": 512,
        "operations": [
            { "addCommunity": { "value": "3:4" } },
            { "prependASPath": { "prefix": [65001, 65001] } },
            { "setPriority": { "value": 100 } },
        ],
    });
    let expected = json!({
        "exportV4": [elaborate, { "action": "Reject" }],
        "exportV6": [{ "action": "Reject", "matchOperator": "NotIn", "cidr": "fd00::/8" }, { "action": "Reject" }],
        "importV4": [{ "action": "Accept", "matchOperator": "Equal", "cidr": "0.0.0.0/0" }, { "action": "Reject" }],
        "importV6": [{ "action": "Reject", "matchOperator": "NotEqual", "cidr": "::/0" }],
    });
    assert_eq!(object(&plan, "BGPFilter", "edge")["spec"], expected);
    assert_eq!(object(&plan, "BGPPeer", "other")["spec"]["filters"], json!(["edge"]));
    assert_eq!(bgp_kinds(&plan), ["BGPFilter", "BGPPeer", "BGPPeer", "BGPConfiguration"]);
}

fn bgp_kinds(plan: &Plan) -> Vec<String> {
    let kinds = objects(plan).into_iter().map(|object| object["kind"].as_str().unwrap().to_owned());
    kinds.filter(|kind| kind.starts_with("BGP")).collect()
}

#[test]
fn each_setting_needs_its_release() {
    let within = || FilterRule::reject().within(cidr!("192.0.2.0/24"));
    for (peer, lacking, first, field) in [
        (router().with_ttl_security(2), "3.24", "3.25", "ttlSecurity"),
        (router().with_gateway(ip!("10.0.1.254")), "3.24", "3.25", "reachableBy"),
        (exporting([within()]), "3.25", "3.26", "filters"),
        (exporting([FilterRule::reject()]), "3.26", "3.27", "no range"),
        (exporting([within().with_learned_only(true)]), "3.26", "3.27", "exportV4.source"),
        (exporting([within().with_prefix_lengths(25..=32)]), "3.28", "3.29", "prefixLength"),
        (router().with_next_hop(NextHopMode::Keep), "3.29", "3.30", "nextHopMode"),
        (router().with_local_as_number(65010), "3.30", "3.31", "localASNumber"),
        (router().with_keepalive_time(Duration::from_secs(3)), "3.31", "3.32", "keepaliveTime"),
        (exporting([within().with_peer_type(PeerType::Internal)]), "3.31", "3.32", "peerType"),
    ] {
        let error = site(lacking, Bird::new()).with(peer.clone()).refused(&["release-lacks-setting"]);
        assert!(error.contains(field) && error.contains("`Any.parts`"), "{error}");
        site(first, Bird::new()).with(peer).planned();
    }
    site("3.30", Bird::new().with_load_balancer_aggregation(false)).refused(&["release-lacks-setting"]);
    for (calico, bird) in
        [("3.3", Bird::new().with_listen_port(1179)), ("2.6", Bird::new().with_log_level(LogLevel::Debug))]
    {
        Sketch::etcd(calico).with(bird).workers(hosts(2)).refused(&["release-lacks-setting"]);
    }
}

#[test]
fn what_calicoctl_or_bird_would_refuse_is_refused() {
    let (accept, within) = (FilterRule::accept, FilterRule::accept().within(PODS));
    for (peer, words) in [
        (BgpPeer::router(name!("tor"), ip!("fe80::1"), 65000), "fe80::1 of the peer `tor` is link-local"),
        (router().with_gateway(ip!("fd00::1")), "no address of that family"),
        (BgpPeer::nodes(name!("all"), selector!("all()")).with_port(1179), "only a router"),
        (exporting([within.clone().with_prefix_lengths(8..=12)]), "do not fit"),
        (exporting([within.clone().with_prefix_lengths(24..=64)]), "do not fit"),
        (exporting([within.with_family(Family::V6)]), "other family"),
        (exporting([accept().exactly(PODS).with_prefix_lengths(16..=24)]), "need `within`"),
        (exporting([FilterRule::reject().adding_community(community!("1:1"))]), "routes that it rejects"),
        (exporting([accept().prepending_as_path([65001; 11])]), "1 to 10"),
        (exporting([accept().setting_priority(0)]), "priority"),
    ] {
        assert!(meshed().with(peer).refused(&["bgp-bad-setting"]).contains(words), "{words}");
    }
    for (bird, words) in [
        (Bird::new().with_listen_port(0), "port 0"),
        (Bird::new().with_ignored_interface(interface_pattern!("*")), "all interfaces"),
        (Bird::new().with_communities(PODS, []), "without communities"),
        (Bird::new().with_community_name(community!("1:1"), name!("a")), "tags no range"),
        (Bird::new().without_mesh().with_mesh_max_restart_time(Duration::from_secs(9)), "which is off"),
    ] {
        assert!(site("3.32", bird).with(router()).refused(&["bgp-bad-setting"]).contains(words), "{words}");
    }
    let namesake = BgpPeer::router(name!("other"), ip!("10.0.0.2"), 65000).with_filter(BgpFilter::new(name!("out")));
    assert!(
        meshed().with(exporting([accept()])).with(namesake).refused(&["manifest-clash"]).contains("BGPFilter `out`")
    );
}

#[test]
fn a_setting_that_calico_ignores_is_a_warning() {
    let all = || BgpPeer::nodes(name!("all"), selector!("all()"));
    let (accept, reject) = (FilterRule::accept(), FilterRule::reject());
    for (peer, words) in [
        (all().with_local_as_number(65010), "local AS"),
        (all().with_own_as_allowed(1), "own AS"),
        (router().with_max_restart_time(Duration::MAX), "4095"),
        (exporting([reject.within(cidr!("10.0.0.0/8")), accept.within(PODS)]), "rule 2 of the filter `out`"),
    ] {
        assert!(meshed().with(peer).finding("bgp-setting-ineffective").contains(words), "{words}");
    }
    let elsewhere = Bird::new().with_communities(cidr!("10.245.0.0/16"), [community!("1:1")]);
    assert!(site("3.32", elsewhere).finding("bgp-setting-ineffective").contains("10.245.0.0/16"));
}

#[test]
fn an_export_rule_that_accepts_loses_the_communities() {
    let with = |rules: &[FilterRule]| {
        site("3.32", Bird::new().with_communities(PODS, [community!("1:1")])).with(exporting(rules.to_vec()))
    };
    let (accept, reject) = (FilterRule::accept().within(PODS), FilterRule::reject());
    assert!(with(&[accept.clone(), reject.clone()]).finding("bgp-filter-skips-communities").contains("10.244.0.0/16"));
    assert_eq!(with(&[accept.adding_community(community!("1:1")), reject.clone()]).bgp_findings(), [""; 0]);
    assert_eq!(with(&[reject.outside(PODS)]).bgp_findings(), [""; 0]);
}

#[test]
fn an_advertised_range_must_pass_some_router_s_filter() {
    let sketch = site("3.32", Bird::new().advertising_load_balancer_ips(cidr!("192.0.2.0/24")));
    let sketch = sketch.with(exporting([FilterRule::reject().outside(PODS)]));
    assert!(sketch.finding("bgp-filter-rejects-services").contains("192.0.2.0/24, as at the peer `tor`"));
    assert_eq!(sketch.with(BgpPeer::router(name!("edge"), ip!("10.0.0.2"), 65000)).bgp_findings(), [""; 0]);
}

#[test]
fn raw_peers_count_for_the_topology_the_rights_and_the_labels() {
    let racked = [host(1).with_label(label!("rack=a")), host(2).with_label(label!("rack=b"))];
    let peer = |selector| {
        let password = json!({ "secretKeyRef": { "name": "secret", "key": "a" } });
        json!({ "peerIP": "10.0.0.1", "asNumber": 64512, "nodeSelector": selector, "password": password, "filters": ["out"] })
    };
    let with = |selector| {
        let objects = [
            ("BGPConfiguration", "default", json!({ "nodeToNodeMeshEnabled": false })),
            ("BGPPeer", "tor", peer(selector)),
            (
                "BGPFilter",
                "out",
                json!({ "exportV4": [{ "action": "Reject", "matchOperator": "In", "cidr": "10.96.0.0/16" }] }),
            ),
        ];
        let hosted = Sketch::new("3.32").with(KubernetesDatastore::new()).with(SelfHosted::new()).with(Bird::new());
        hosted.with(IpPool::<Unencapsulated>::new(PODS)).with(raw(objects)).role(Vec::new(), racked.clone())
    };
    let plan = with("has(rack)").planned();
    assert_eq!(with("has(rack)").bgp_findings(), [""; 0]);
    assert_eq!(object(&plan, "Role", "calico-bgp-passwords")["rules"][0]["resourceNames"], json!(["secret"]));
    assert_eq!(object(&plan, "Node", "w2")["metadata"]["labels"], json!({ "rack": "b" }));
    assert_eq!(bgp_kinds(&plan), ["BGPFilter", "BGPPeer", "BGPConfiguration"]);
    assert!(with("rack == 'a'").refused(&["bgp-unreachable"]).contains("host w2"));
}

#[test]
fn a_raw_configuration_merges_with_the_typed_one() {
    let tags = json!([{ "cidr": "10.244.0.0/16", "communities": ["65001:100"] }]);
    let own = json!({ "prefixAdvertisements": tags, "nodeToNodeMeshEnabled": false });
    let sketch = site("3.32", Bird::new().with_as_number(65000)).with(router());
    let sketch = sketch.with(raw([("BGPConfiguration", "default", own)]));
    let expected = json!({ "asNumber": 65000, "nodeToNodeMeshEnabled": false, "prefixAdvertisements": tags });
    assert_eq!(object(&sketch.planned(), "BGPConfiguration", "default")["spec"], expected);
    assert!(!sketch.finds("resource-overrides"));
}

#[test]
fn raw_objects_are_checked_as_typed_ones_are() {
    let with = |kind, name, spec| meshed().with(raw([(kind, name, spec)]));
    assert!(
        with("BGPFilter", "out", json!({ "exportv4": [] })).refused(&["resource-unknown-field"]).contains("exportv4")
    );
    for (kind, name, spec) in [
        ("BGPPeer", "tor", json!({ "peerIP": "10.0.0.1" })),
        ("BGPPeer", "tor", json!({ "peerIP": "10.0.0.1", "peerSelector": "all()" })),
        ("BGPPeer", "tor", json!({ "peerSelector": "all()", "node": "w1", "nodeSelector": "all()" })),
        ("BGPFilter", "out", json!({ "importV4": [{ "action": "Accept", "cidr": "10.0.0.0/8" }] })),
        ("BGPConfiguration", "node.w1", json!({ "asNumber": 65001 })),
        (
            "BGPConfiguration",
            "default",
            json!({ "prefixAdvertisements": [{ "cidr": "10.244.0.0/16", "communities": ["pods"] }] }),
        ),
    ] {
        assert!(with(kind, name, spec).refused(&["bgp-bad-setting"]).contains(&format!("`{name}`")));
    }
    let peer = json!({ "peerIP": "10.0.0.1", "asNumber": 65000, "filters": ["out"] });
    assert!(with("BGPPeer", "tor", peer.clone()).finding("bgp-filter-missing").contains("`tor` names `out`"));
    assert!(!with("BGPPeer", "tor", peer.clone()).with(BgpFilter::new(name!("out"))).finds("bgp-filter-missing"));
    let vxlan = Sketch::hosted("3.32").with(VxlanBackend::new()).with(IpPool::<Vxlan>::new(PODS));
    assert!(vxlan.with(raw([("BGPPeer", "tor", peer)])).refused(&["bgp-needs-bird"]).contains("Option<Nodes<_>>"));
}
