//! The objects that the types give, and what `plan()` refuses of them.

use calico_dsl::calico::policy::{
    GlobalNetworkPolicy, HostEndpoint, HttpMethod, KubernetesNetworkPolicy, KubernetesRule, KubernetesSelector,
    NetworkPolicy, NetworkSet, Peer, Ports, Rule, Tier, interface_name, labels, port_name,
};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{assert_has, assert_verdicts, bare, global, n1, n2, protection, site, site_on, with_raw};
use crate::support::{Role, RolePart, object};

fn db() -> NetworkPolicy {
    NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'"))
}

fn ingress(policy: NetworkPolicy) -> Value {
    object(&site().with(policy).planned(), "NetworkPolicy", "db")["spec"]["ingress"].take()
}

#[test]
fn a_policy_states_its_directions_and_carries_its_tier() {
    let tier = Tier::new(name!("security"), 10.5);
    let policy = |name| {
        GlobalNetworkPolicy::before_dnat(name, labels!("edge == 'yes' || has(dmz)")).in_tier(&tier).with_order(5)
    };
    let plan = site_on("3.29").with(policy(name!("a"))).with(policy(name!("security.b"))).planned();
    let selector = "!has(projectcalico.org/namespace) && (edge == 'yes' || has(dmz))";
    let spec = json!({ "tier": "security", "order": 5, "selector": selector, "types": ["Ingress"], "preDNAT": true, "applyOnForward": true });
    assert_eq!(
        ["security.a", "security.b"].map(|name| object(&plan, "GlobalNetworkPolicy", name)["spec"].take()),
        [spec.clone(), spec]
    );
    assert_eq!(object(&plan, "Tier", "security")["spec"], json!({ "order": 10.5, "defaultAction": "Deny" }));
    site().with(policy(name!("a"))).with(tier.clone().with_pass(true)).refused(&["manifest-clash"]);
}

#[test]
fn a_rule_is_written_as_calico_takes_it() {
    let ports = Ports::from(80).and(8000..=8999).and(port_name!("data"));
    let both = Peer::ranges([cidr!("fd00::/8"), cidr!("10.0.0.0/8"), cidr!("10.0.0.0/8")]);
    let rule = |net| json!({ "action": "Allow", "protocol": "TCP", "source": { "nets": [net] }, "destination": { "ports": [80, "8000:8999", "data"] } });
    assert_eq!(
        ingress(db().with_ingress(Rule::allow().from(both).tcp(ports))),
        json!([rule("10.0.0.0/8"), rule("fd00::/8")])
    );

    // Felix skips a rule for the family that its ranges lack, which would leave IPv6 open here.
    let others = Rule::deny().from(Peer::any().except_ranges([cidr!("10.0.0.0/8")]));
    let expected = json!([{ "action": "Deny", "source": { "notNets": ["10.0.0.0/8"] } }, { "action": "Deny", "ipVersion": 6, "source": {} }]);
    assert_eq!(ingress(db().with_ingress(others)), expected);

    let ping = json!([{ "action": "Allow", "ipVersion": 6, "protocol": "ICMPv6", "icmp": { "type": 128, "code": 0 } }]);
    assert_eq!(ingress(db().with_ingress(Rule::allow().icmpv6().of_type_and_code(128, 0))), ping);
    let get =
        Rule::allow_http(80).with_method(HttpMethod::Get).with_method(HttpMethod::Get).with_path_prefix(path!("/api"));
    assert_eq!(
        ingress(db().with_ingress(get))[0]["http"],
        json!({ "methods": ["GET"], "paths": [{ "prefix": "/api" }] })
    );
}

#[test]
fn endpoints_sets_and_kubernetes_policies() {
    let endpoint = HostEndpoint::on_interface(&n2(), interface_name!("Bond0.12"), [ip!("203.0.113.1")])
        .with_tcp_port(port_name!("ssh"), 22);
    let rule = KubernetesRule::new()
        .with_pods_in(KubernetesSelector::namespace(name!("ops")), KubernetesSelector::all())
        .tcp(8000..=8999);
    let policy = KubernetesNetworkPolicy::new(name!("shop"), name!("in"), KubernetesSelector::all()).with_ingress(rule);
    let set = NetworkSet::new(name!("shop"), name!("bank"), [cidr!("198.51.100.0/28")]).with_label(label!("app=bank"));
    let plan = site().with(endpoint).with(policy.clone()).with(policy.staged()).with(set).planned();

    let endpoint = object(&plan, "HostEndpoint", "n2-bond0-12");
    assert_eq!(endpoint["metadata"]["labels"], json!({ "rack": "b" }));
    let (profiles, ports) =
        (["projectcalico-default-allow"], [json!({ "name": "ssh", "protocol": "TCP", "port": 22 })]);
    assert_eq!(
        endpoint["spec"],
        json!({ "node": "n2", "interfaceName": "Bond0.12", "expectedIPs": ["203.0.113.1"], "profiles": profiles, "ports": ports })
    );
    let ops =
        json!({ "matchExpressions": [{ "key": "kubernetes.io/metadata.name", "operator": "In", "values": ["ops"] }] });
    let rule = json!({ "from": [{ "namespaceSelector": ops, "podSelector": {} }], "ports": [{ "protocol": "TCP", "port": 8000, "endPort": 8999 }] });
    for kind in ["NetworkPolicy", "StagedKubernetesNetworkPolicy"] {
        assert_eq!(
            object(&plan, kind, "in")["spec"],
            json!({ "podSelector": {}, "policyTypes": ["Ingress"], "ingress": [rule] })
        );
    }
    assert_eq!(
        object(&plan, "NetworkSet", "bank")["metadata"],
        json!({ "name": "bank", "namespace": "shop", "labels": { "app": "bank" } })
    );
}

#[test]
fn a_rule_names_a_role_the_pools_or_etcd() {
    #[derive(NodeRole)]
    struct Absent {
        runtime: Containerd,
    }
    let pool = IpPool::<Unencapsulated>::new(cidr!("10.244.0.0/16"));
    let policy = db()
        .with_egress(Rule::allow().tcp(1).to(Peer::role::<Role<RolePart>>()))
        .with_egress(Rule::allow().tcp(2).to(Peer::role::<Absent>()))
        .with_egress(Rule::allow().tcp(3).to(Peer::etcd()))
        .with_egress(Rule::allow().tcp(4).to(Peer::pools()))
        .with_egress(Rule::allow().tcp(5).to(Peer::pool(&pool)));
    let sketch =
        bare("3.32").with(Etcd::on([ip!("10.9.0.1"), n1().address()])).with(Bird::default()).with(pool).with(policy);
    assert_verdicts(
        &sketch,
        &[
            "shop/db n1 1 allow",
            "shop/db 10.9.0.1 1 deny",
            "shop/db n1 2 deny",
            "shop/db n1 3 allow",
            "shop/db 10.9.0.1 3 allow",
        ],
    );
    assert_verdicts(
        &sketch,
        &["shop/db n2 3 deny", "shop/db shop/web 4 allow", "shop/db n1 4 deny", "shop/db ops/mon 5 allow"],
    );
    assert_eq!(
        object(&sketch.planned(), "GlobalNetworkSet", "calico-dsl-role-role")["spec"]["nets"],
        json!(["10.0.0.11/32", "10.0.0.12/32"])
    );
    assert_eq!(sketch.found("policy-peer-empty"), ["the set `calico-dsl-role-absent`"]);
}

#[test]
fn a_label_that_a_policy_reads_reaches_the_node() {
    let policy =
        GlobalNetworkPolicy::for_hosts(name!("web"), labels!("rack == 'b'")).with_ingress(Rule::allow().tcp(443));
    let sketch = site().with(protection()).with(policy);
    assert_eq!(object(&sketch.planned(), "Node", "n2")["metadata"]["labels"], json!({ "rack": "b" }));
    assert_verdicts(&sketch, &["10.0.0.99 n2 443 allow", "10.0.0.99 n1 443 deny"]);
}

#[test]
fn each_release_takes_only_what_it_has() {
    assert_has(
        &site_on("3.28").with(db().in_tier(&Tier::new(name!("t"), 1))).refused(&["release-lacks-setting"]),
        &["`tier`", "3.29"],
    );
    assert_has(
        &site_on("3.26").with(db().with_preloading(true)).refused(&["release-lacks-setting"]),
        &["performanceHints"],
    );
    site_on("3.29").with(db().staged()).refused(&["staged-policy-too-old"]);
    site_on("3.24").with(db()).planned();
    crate::support::Sketch::bird("3.3").with(db()).refused(&["needs-current-calico"]);
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn values_that_calico_refuses_are_errors() {
    let none: [u16; 0] = [];
    let cases = [
        (db().with_ingress(Rule::allow().tcp(0)), "a port is 1 to 65535"),
        (db().with_ingress(Rule::allow().udp(90..=80)), "a range rises"),
        (db().with_ingress(Rule::allow().tcp(none)), "is empty, which would match all"),
        (db().with_ingress(Rule::allow().from(Peer::ranges([]))), "is empty, which would match all"),
        (db().with_ingress(Rule::allow().icmp().from(cidr!("fd00::/8"))), "of one family"),
        (db().with_ingress(Rule::allow().from(cidr!("10.0.0.0/8")).to(cidr!("fd00::/8"))), "of one family"),
        (
            db().with_ingress(Rule::allow().from(Peer::any().except_ranges([cidr!("0.0.0.0/0")]))),
            "leaves out every address",
        ),
        (db().with_ingress(Rule::allow().icmp().of_type(255)), "an ICMP type is 0 to 254"),
        (db().in_tier(&Tier::new(name!("default"), 5)), "keeps its order"),
        (NetworkPolicy::new(name!("shop"), name!("a.b.c"), labels!("all()")), "no dot"),
    ];
    for (policy, fault) in cases {
        assert_has(&site().with(policy).refused(&["policy-invalid"]), &[fault]);
    }
    let beyond = KubernetesRule::new().with_range(cidr!("10.0.0.0/24"), [cidr!("10.1.0.0/24")]);
    site()
        .with(KubernetesNetworkPolicy::new(name!("a"), name!("b"), KubernetesSelector::all()).with_egress(beyond))
        .refused(&["policy-invalid"]);

    let allow = json!([{ "action": "Allow" }]);
    let raw = [
        (json!({ "selector": "global()" }), "`global()` can only be"),
        (json!({ "preDNAT": true, "applyOnForward": true, "egress": allow }), "has no egress"),
        (json!({ "doNotTrack": true }), "need `applyOnForward`"),
        (
            json!({ "ingress": [{ "action": "Allow", "source": { "namespaceSelector": "global() || has(a)" } }] }),
            "the whole `namespaceSelector`",
        ),
        (
            json!({ "ingress": [{ "action": "Allow", "destination": { "services": { "name": "a", "namespace": "b" } } }] }),
            "an ingress rule's source",
        ),
    ];
    for (spec, fault) in raw {
        assert_has(&with_raw(site(), &[global("raw", spec)]).refused(&["policy-invalid"]), &[fault]);
    }
}
