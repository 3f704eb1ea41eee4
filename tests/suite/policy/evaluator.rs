//! What `reach` says where the semantics of Calico surprise, and where it cannot know.

use calico_dsl::calico::felix::{EndpointToHostAction, NatExclusions};
use calico_dsl::calico::policy::{
    GlobalNetworkPolicy, GlobalNetworkSet, HostEndpoint, KubernetesNetworkPolicy, KubernetesRule, KubernetesSelector,
    NetworkPolicy, Peer, Port, Rule, Tier, Transport, Verdict, interface_name, labels, port_name,
};
use calico_dsl::prelude::*;
use serde_json::json;

use super::{STRANGER, assert_has, assert_verdicts, bare, calico, dump, global, n1, n2, site, site_on, with_raw};

fn db() -> NetworkPolicy {
    NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'"))
}

fn hosts(name: Name) -> GlobalNetworkPolicy {
    GlobalNetworkPolicy::for_hosts(name, labels!("all()"))
}

#[test]
fn an_answer_names_the_rule_at_each_end() {
    let web = NetworkPolicy::new(name!("shop"), name!("web"), labels!("app == 'web'"))
        .with_egress(Rule::allow().udp(53))
        .with_egress(Rule::allow().tcp(..));
    let plan = site().with(web).with(db().with_ingress(Rule::allow().tcp(port_name!("data")))).planned();
    let network = plan.reachability_in(&dump(&[])).unwrap();
    assert_eq!(
        network.reach("shop/web", "shop/db", 5432).unwrap().to_string(),
        "shop/web -> shop/db, TCP 5432: allow\n  egress of shop/web: allowed by rule 2 of the NetworkPolicy `shop/web`\n  \
         ingress of shop/db: allowed by rule 1 of the NetworkPolicy `shop/db`"
    );
    let denied = json!(network.reach("10.244.1.1", "shop/db", Port::udp(53)).unwrap());
    let rules = denied["rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["end"], it["verdict"], it["policies"], it["rule"]]));
    assert_eq!(
        Vec::from_iter(rules),
        [json!(["from", "allow", ["shop/web"], 1]), json!(["to", "deny", ["shop/db"], null])]
    );
    assert_eq!(
        json!([denied["from"], denied["port"], denied["protocol"], denied["verdict"]]),
        json!(["10.244.1.1", 53, "UDP", "deny"])
    );
}

#[test]
fn an_end_that_cannot_be_found_is_an_error() {
    let plan = site().planned();
    let error = |from, to| plan.reachability_in(&dump(&[])).unwrap().reach(from, to, 80).unwrap_err();
    assert_eq!(error("n3", "n1").diagnostics()[0].code(), "reach-unknown-end");
    assert_has(&error("shop/wbe", "n1").to_string(), &["the nearest is `shop/web`"]);
    assert_has(&error("fd00::1", "n1").to_string(), &["no address family in common"]);
    let old = crate::support::Sketch::bird("3.1").planned();
    assert_eq!(old.reach("a", "b", 1).unwrap_err().diagnostics()[0].code(), "reach-needs-current-calico");
}

#[test]
fn a_namespaced_selector_stays_in_its_namespace() {
    let with = |peer| {
        site()
            .with(GlobalNetworkSet::new(name!("lan"), [cidr!("10.0.0.99/32")]).with_label(label!("zone=lan")))
            .with(db().with_ingress(Rule::allow().from(peer)))
    };
    assert_verdicts(
        &with(Peer::any().except(labels!("app == 'web'"))),
        &["ops/mon shop/db 80 deny", "shop/web shop/db 80 deny"],
    );
    assert_verdicts(
        &with(Peer::selected(labels!("has(app)")).in_namespaces(labels!("team != 'a'"))),
        &["ops/mon shop/db 80 allow", "shop/web shop/db 80 deny"],
    );
    assert_verdicts(&with(Peer::any().in_namespaces(labels!("team != 'a'"))), &["10.0.0.99 shop/db 80 deny"]);
    assert_verdicts(
        &with(Peer::any().with_account(name!("web"))),
        &["shop/web shop/db 80 allow", "ops/mon shop/db 80 deny"],
    );
    assert_verdicts(&with(Peer::global(labels!("zone == 'lan'"))), &["10.0.0.99 shop/db 80 allow"]);
    let confined = with(Peer::selected(labels!("zone == 'lan'")));
    assert_verdicts(&confined, &["10.0.0.99 shop/db 80 deny"]);
    assert_has(&confined.finding("policy-rule-dead"), &["GlobalNetworkSet `lan` only with `Peer::global`"]);
}

#[test]
fn tiers_orders_and_ties() {
    let early = |tier: Tier, rule: Rule| {
        GlobalNetworkPolicy::for_pods(name!("early"), labels!("app == 'db'")).in_tier(&tier).with_ingress(rule.tcp(22))
    };
    let (tier, open) = (Tier::new(name!("security"), 100), db().with_ingress(Rule::allow().tcp([22, 80])));
    assert_verdicts(
        &site().with(early(tier.clone(), Rule::pass())).with(open.clone()),
        &["shop/web shop/db 22 allow", "shop/web shop/db 80 deny"],
    );
    assert_verdicts(
        &site().with(early(tier.with_pass(true), Rule::deny())).with(open),
        &["shop/web shop/db 22 deny", "shop/web shop/db 80 allow"],
    );
    assert_verdicts(&site().with(db().with_ingress(Rule::log())), &["shop/web shop/db 80 deny", "n2 shop/db 80 allow"]);
    assert_verdicts(&site().with(db().with_ingress(Rule::deny()).staged()), &["shop/web shop/db 80 allow"]);

    let open = NetworkPolicy::new(name!("shop"), name!("db-open"), labels!("app == 'db'")).with_ingress(Rule::allow());
    let tied = |release| site_on(release).with(db().with_ingress(Rule::deny())).with(open.clone());
    assert_verdicts(&tied("3.31"), &["shop/web shop/db 80 deny"]);
    assert_verdicts(&tied("3.32"), &["shop/web shop/db 80 allow"]);
}

#[test]
fn kubernetes_peers_and_ports() {
    let rule = KubernetesRule::new()
        .with_pods_in(label!("team=b"), KubernetesSelector::all().without_label(label!("app=web")));
    let rule = rule.with_range(cidr!("10.0.0.0/24"), [cidr!("10.0.0.64/26")]).tcp(8000..=8999).udp(..);
    let sketch =
        site().with(KubernetesNetworkPolicy::new(name!("shop"), name!("db"), label!("app=db")).with_ingress(rule));
    let lines = [
        "ops/mon shop/db 8999 allow",
        "ops/mon shop/db 9000 deny",
        "ops/mon shop/db 9/udp allow",
        "ops/mon shop/db 8000/sctp deny",
    ];
    assert_verdicts(&sketch, &lines);
    assert_verdicts(
        &sketch,
        &[
            "shop/web shop/db 8000 deny",
            "10.0.0.5 shop/db 8000 allow",
            "10.0.0.99 shop/db 8000 deny",
            "shop/db n1 80 allow",
        ],
    );
}

#[test]
fn the_source_is_the_node_s_after_nat_and_the_tunnel_s_from_a_host() {
    let from = |source: Cidr| {
        hosts(name!("in")).with_ingress(Rule::allow().tcp(9100).from(source)).with_ingress(Rule::allow().tcp(10250))
    };
    let with = |source| site().with(HostEndpoint::on_link(&n2())).with(from(source));
    assert_verdicts(&with(cidr!("10.244.0.0/16")), &["shop/web n2 9100 deny", "shop/db n2 9100 allow"]);
    assert_verdicts(&with(cidr!("10.0.0.11/32")), &["shop/web n2 9100 allow"]);
    let exempt = Felix::new().with_nat_outgoing_exclusions(NatExclusions::IpPoolsAndHostIps);
    assert_verdicts(&with(cidr!("10.244.0.0/16")).with(exempt), &["shop/web n2 9100 allow"]);
    assert_verdicts(
        &site().with(Felix::new().with_default_endpoint_to_host_action(EndpointToHostAction::Drop)),
        &["shop/db n2 80 deny"],
    );

    let from_n1 = db().with_ingress(Rule::allow().from(cidr!("10.0.0.11/32")));
    let routed = || bare("3.32").with(KubernetesDatastore::default()).with(Bird::default()).with(from_n1.clone());
    assert_verdicts(&routed().with(IpPool::<Unencapsulated>::new(cidr!("10.244.0.0/16"))), &["n1 shop/db 80 allow"]);
    assert_verdicts(&routed().with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16"))), &["n1 shop/db 80 deny"]);
    assert_verdicts(
        &routed().with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")).cross_subnet()),
        &["n1 shop/db 80 unknown"],
    );

    // A dump's Node tells the tunnel's address.
    let plan = site().with(db().with_ingress(Rule::allow().from(cidr!("10.244.1.0/26")))).planned();
    for (address, verdict) in [("10.244.1.0", Verdict::Allow), ("10.244.7.0", Verdict::Deny)] {
        let metadata = json!({ "name": "n1", "annotations": { "projectcalico.org/IPv4VXLANTunnelAddr": address } });
        let live = dump(&[json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata })]);
        assert_eq!(plan.reachability_in(&live).unwrap().reach("n1", "shop/db", 80).unwrap().verdict(), verdict);
    }
}

#[test]
fn the_stages_of_a_host() {
    let closed = || hosts(name!("closed")).with_ingress(Rule::deny().tcp(8080)).with_ingress(Rule::allow());
    let (link, all) =
        (|| site().with(HostEndpoint::on_link(&n2())), || site().with(HostEndpoint::on_all_interfaces(&n2())));
    assert_verdicts(
        &link().with(closed()),
        &["n1 n2 8080 deny", "n2 n2 8080 allow", "shop/db n2 8080 allow", "n1 shop/db 8080 allow"],
    );
    assert_verdicts(
        &all().with(closed()),
        &["n2 n2 8080 deny", "n2 127.0.0.1 8080 deny", "shop/web shop/db 8080 allow"],
    );
    assert_verdicts(
        &all().with(closed().with_forwarded(true)),
        &["shop/web shop/db 8080 deny", "shop/db n1 8080 deny"],
    );
    assert_verdicts(
        &link().with(closed().with_forwarded(true)),
        &["shop/web shop/db 8080 allow", "10.0.0.99 shop/db 8080 deny"],
    );

    let early =
        GlobalNetworkPolicy::before_dnat(name!("early"), labels!("all()")).with_ingress(Rule::allow().tcp(8080));
    assert_verdicts(&link().with(closed()).with(early), &["n1 n2 8080 allow"]);
    let fast = || GlobalNetworkPolicy::untracked(name!("fast"), labels!("all()")).with_ingress(Rule::allow().tcp(8080));
    assert_verdicts(&link().with(fast()), &["n1 n2 8080 deny"]);
    assert_verdicts(&link().with(fast()).with(Nftables::new()), &["n1 n2 8080 unknown"]);
    assert_verdicts(
        &link().with(closed()).with(fast().with_egress(Rule::allow().tcp(..).with_source_ports(8080))),
        &["n1 n2 8080 allow"],
    );
    assert_has(&all().with(fast()).finding("policy-rule-dead"), &["ignores untracked policy"]);
}

#[test]
fn what_is_not_known_is_not_guessed() {
    // Which interface has the host's address.
    let unbound = HostEndpoint::on_interface(&n2(), interface_name!("eth1"), []);
    let closed = hosts(name!("closed")).with_ingress(Rule::deny().tcp(8080)).with_ingress(Rule::allow());
    assert_verdicts(&site().with(unbound).with(closed), &["n1 n2 8080 unknown", "n1 n2 80 allow"]);
    // Whose an address in the pool is, and what stands behind a Service.
    let services = ClusterNetwork::new().with_service_range(cidr!("10.96.0.0/16"));
    let sketch =
        site().with(services).with(db().with_ingress(Rule::allow().tcp(80).from_service(name!("ops"), name!("mon"))));
    assert_verdicts(
        &sketch,
        &[
            "shop/web 10.244.9.9 22 unknown",
            "shop/web 10.96.0.10 53 unknown",
            "ops/mon shop/db 80 unknown",
            "ops/mon shop/db 81 deny",
        ],
    );
    // A namespace's labels without a dump.
    let plan =
        site().with(db().with_ingress(Rule::allow().from(Peer::any().in_namespaces(labels!("team == 'b'"))))).planned();
    assert_eq!(plan.reach("ops/*", "shop/app=db+tier=data", 80).unwrap().verdict(), Verdict::Unknown);
    // A kind of policy that is not evaluated.
    let admin = json!({ "apiVersion": "policy.networking.k8s.io/v1alpha2", "kind": "ClusterNetworkPolicy", "metadata": { "name": "a" } });
    let plan = site().planned();
    let network = plan.reachability_in(&dump(&[admin])).unwrap();
    assert_eq!(
        [("shop/web", "shop/db"), (STRANGER, "n1")].map(|(from, to)| network.reach(from, to, 80).unwrap().verdict()),
        [Verdict::Unknown, Verdict::Allow]
    );
}

#[test]
fn a_dump_s_policies_count_unless_the_plan_takes_them_away() {
    let mut closed = calico("NetworkPolicy", "shop/default.closed", json!({ "types": ["Ingress"] }));
    let verdict = |sketch: crate::support::Sketch, object: &serde_json::Value| {
        sketch
            .planned()
            .reachability_in(&dump(std::slice::from_ref(object)))
            .unwrap()
            .reach("shop/web", "shop/db", 80)
            .unwrap()
            .verdict()
    };
    assert_eq!(verdict(site(), &closed), Verdict::Deny);
    assert_eq!(
        verdict(site().with(NetworkPolicy::new(name!("shop"), name!("closed"), labels!("app == 'web'"))), &closed),
        Verdict::Allow
    );
    closed["metadata"]["annotations"] = json!({ "calico-dsl/stated": "0123" });
    assert_eq!(verdict(site(), &closed), Verdict::Allow);
}

#[test]
fn the_list_of_all_connections_agrees_with_each_single_answer() {
    let transit = global(
        "transit",
        json!({
            "selector": "has(host)", "applyOnForward": true,
            "ingress": [{ "action": "Deny", "protocol": "UDP", "source": { "selector": "app == 'mon'" }, "destination": { "ports": ["50:60"] } }, { "action": "Allow" }],
        }),
    );
    let sketch =
        with_raw(site(), &[transit]).with(HostEndpoint::on_all_interfaces(&n1()).with_label(label!("host=n1"))).with(
            db().with_ingress(Rule::allow().tcp(port_name!("data")).from(Peer::selected(labels!("all()"))))
                .with_ingress(Rule::allow().udp(..).except_ports(55..=70)),
        );
    let plan = sketch.planned();
    let network = plan.reachability_in(&dump(&[])).unwrap();
    let (all, ends) = (network.all(), [("n1", 1), ("n2", 2), ("shop/web", 1), ("shop/db", 2), ("ops/mon", 2)]);
    let ports = [1, 49, 50, 55, 60, 61, 70, 71, 4789, 5431, 5432, 5433, 65535]
        .into_iter()
        .flat_map(|it| [Port::tcp(it), Port::udp(it)]);
    for ((from, here), (to, there)) in
        ends.iter().flat_map(|from| ends.iter().map(move |to| (from, to))).filter(|(a, b)| a != b)
    {
        for port in ports.clone() {
            let listed = all.iter().find(|flows| {
                let has_port = |(transport, ports): (Transport, std::ops::RangeInclusive<u16>)| {
                    transport == port.transport() && ports.contains(&port.number())
                };
                let has = |names: &[String], name: &str| names.iter().any(|it| it == name);
                has(flows.from(), from)
                    && has(flows.to(), to)
                    && flows.ports().any(has_port)
                    && flows.is_on_one_node().is_none_or(|it| it == (here == there))
            });
            let answer = network.reach(from, to, port).unwrap();
            assert_eq!(listed.map_or(Verdict::Deny, |flows| flows.verdict()), answer.verdict(), "{answer}");
        }
    }
}
