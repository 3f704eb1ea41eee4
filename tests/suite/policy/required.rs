//! Declared flows, the lifelines that follow the cluster, and rules that do not match what they name.

use calico_dsl::calico::policy::{
    FlowEnd, GlobalNetworkPolicy, KubernetesNetworkPolicy, KubernetesRule, NetworkPolicy, Peer, Port, RequiredFlow,
    Rule, labels,
};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{assert_has, assert_verdicts, dump, kubernetes, pod, policy_warnings, protection, service, site};
use crate::support::Sketch;

fn pods(app: &str) -> FlowEnd {
    FlowEnd::pods(name!("shop"), [format!("app={app}").parse().unwrap()])
}

fn database(peer: impl Into<Peer>) -> NetworkPolicy {
    NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'"))
        .with_ingress(Rule::allow().tcp(5432).from(peer))
}

#[track_caller]
fn against(sketch: &Sketch, more: &[Value]) -> String {
    sketch
        .planned()
        .check_against(&dump(more))
        .map_or_else(|error| error.to_string(), |found| found.iter().map(ToString::to_string).collect())
}

#[test]
fn a_flow_is_held_open_or_closed() {
    let guarded = || site().with(database(Peer::selected(labels!("app == 'web'"))));
    let held = guarded()
        .with(RequiredFlow::open(pods("web"), pods("db"), 5432))
        .with(RequiredFlow::closed(pods("cart"), pods("db"), 5432))
        .with(RequiredFlow::closed(cidr!("203.0.113.0/24"), pods("db"), 5432));
    assert!(held.plan().is_ok());
    let cut = guarded().with(RequiredFlow::open(pods("cart"), pods("db"), 5432)).refused(&["flow-broken"]);
    assert_has(&cut, &["TCP 5432 from pods in shop with app=cart to pods in shop with app=db", "`shop/db`"]);
    assert_has(
        &site().with(RequiredFlow::closed(pods("cart"), pods("db"), 5432)).refused(&["flow-broken"]),
        &["must stay closed"],
    );
    site()
        .with(database(cidr!("203.0.113.0/25")))
        .with(RequiredFlow::closed(cidr!("203.0.113.0/24"), pods("db"), 5432))
        .refused(&["flow-in-doubt"]);
    site().with(RequiredFlow::ntp([])).refused(&["flow-without-end"]);
}

#[test]
fn a_closed_flow_is_broken_by_a_node_port_in_the_cluster() {
    let sketch =
        site().with(database(Peer::pools())).with(RequiredFlow::closed(cidr!("203.0.113.0/24"), pods("db"), 5432));
    assert_eq!(against(&sketch, &[service("shop/db", json!({}))]), "");
    let exposed = against(&sketch, &[service("shop/db", json!({ "type": "NodePort" }))]);
    assert_has(&exposed, &["[flow-broken]", "shop/db (through the Service `shop/db`)"]);
}

#[test]
fn time_servers_and_registries_stay_open_on_closed_hosts() {
    let closed = || site().with(protection().with_closed_egress(true));
    let sketch = closed()
        .with(RequiredFlow::ntp([ip!("10.0.0.2")]))
        .with(RequiredFlow::registries([cidr!("10.0.9.0/24")]).with_port(5000));
    assert_verdicts(
        &sketch,
        &["n2 10.0.0.2 123/udp allow", "n2 10.0.9.1 5000 allow", "n2 10.0.9.1 443 deny", "10.0.0.2 n2 123/udp deny"],
    );
    let first = GlobalNetworkPolicy::for_hosts(name!("first"), labels!("all()"))
        .with_order(-1)
        .with_egress(Rule::deny().udp(123));
    assert_has(&sketch.with(first).refused(&["lifeline-cut"]), &["NTP, UDP 123"]);
    closed().with(RequiredFlow::open(FlowEnd::hosts(), ip!("10.0.0.2"), Port::udp(514))).refused(&["flow-broken"]);
}

#[test]
fn the_clusters_webhooks_and_api_services_are_lifelines() {
    let called = json!({ "namespace": "shop", "name": "db", "port": 80 });
    let hook = |on_failure: &str| {
        let mut object =
            kubernetes("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "checks", Value::Null);
        object["webhooks"] = json!([{ "clientConfig": { "service": called }, "failurePolicy": on_failure }]);
        [object, service("shop/db", json!({}))]
    };
    let from_hosts = site().with(database(Peer::hosts()));
    assert!(from_hosts.finds("policy-source-translated"));
    assert_has(
        &against(&from_hosts, &hook("Fail")),
        &["[lifeline-cut]", "a webhook, TCP 5432 from n1 to shop/db", "address in the tunnel"],
    );
    assert_has(&against(&from_hosts, &hook("Ignore")), &["warning[lifeline-in-doubt]"]);
    let metrics = kubernetes("apiregistration.k8s.io/v1", "APIService", "v1.metrics", json!({ "service": called }));
    assert_has(&against(&from_hosts, &[metrics, service("shop/db", json!({}))]), &["an API service, TCP 5432"]);

    let from_pools = site().with(database(Peer::pools()));
    assert_eq!((policy_warnings(&from_pools), against(&from_pools, &hook("Fail"))), (vec![], String::new()));
}

fn with_dns_to(peer: impl Into<Peer> + Clone) -> Sketch {
    let deny = GlobalNetworkPolicy::for_pods(name!("deny"), labels!("all()"))
        .in_namespaces(labels!("projectcalico.org/name != 'kube-system'"));
    site().with(deny.with_egress(Rule::allow().udp(53).to(peer.clone())).with_egress(Rule::allow().tcp(53).to(peer)))
}

#[test]
fn dns_follows_a_cache_on_each_node() {
    let (cache, usual) = (ip!("169.254.25.10"), || with_dns_to(Peer::selected(labels!("k8s-app == 'kube-dns'"))));
    assert_has(&usual().with(ClusterDns::at(cache)).refused(&["lifeline-cut"]), &["the cache at 169.254.25.10"]);
    assert_eq!(policy_warnings(&with_dns_to(cache).with(ClusterDns::at(cache))), [""; 0]);
    usual().with(ClusterDns::at(ip!("10.96.0.10")).with_node_cache(true)).refused(&["lifeline-cut"]);

    let container = json!({ "args": ["-localip", "169.254.20.10,10.96.0.10"] });
    let pods = json!({ "template": { "spec": { "hostNetwork": true, "containers": [container] } } });
    let dumped = [
        kubernetes("apps/v1", "DaemonSet", "kube-system/node-local-dns", pods),
        service("kube-system/kube-dns", json!({ "clusterIP": "10.96.0.10" })),
    ];
    assert_has(&against(&usual(), &dumped), &["[lifeline-cut]", "the cache at 10.96.0.10"]);
}

#[test]
fn dns_pods_may_be_allowed_by_another_label() {
    let by_name = || with_dns_to(Peer::selected(labels!("app == 'coredns'")));
    by_name().refused(&["lifeline-dns-labels"]);
    assert_eq!(
        policy_warnings(&by_name().with(ClusterDns::at(ip!("10.96.0.10")).with_pod_label(label!("app=coredns")))),
        [""; 0]
    );
    let running =
        |app: &str| [pod("kube-system/dns", "n1", "10.244.1.9", json!({ "k8s-app": "kube-dns", "app": app }))];
    assert_eq!(against(&by_name(), &running("coredns")), "");
    assert_has(&against(&by_name(), &running("other")), &["[lifeline-cut]"]);
}

#[test]
fn nat_hides_a_pod_from_host_policy() {
    let metrics = |peer| {
        GlobalNetworkPolicy::for_hosts(name!("metrics"), labels!("all()"))
            .with_ingress(Rule::allow().tcp(9100).from(peer))
    };
    let distrusting = || site().with(protection().with_trust_between_hosts(false));
    let by_label = distrusting().with(metrics(Peer::selected(labels!("app == 'mon'"))));
    assert_has(&by_label.finding("policy-source-translated"), &["their pool has NAT"]);
    let answer = by_label.planned().reachability_in(&dump(&[])).unwrap().reach("ops/mon", "n1", 9100).unwrap();
    assert_has(&answer.to_string(), &[": deny", "the pod's pool has NAT"]);

    let by_node = distrusting().with(metrics(Peer::hosts()));
    assert!(by_node.plan().is_ok());
    assert_verdicts(&by_node, &["ops/mon n1 9100 allow", "n1 n1 10256 allow"]);
}

#[test]
fn no_peer_is_dropped_and_none_stands_for_all() {
    let rule = Rule::deny().tcp(80).to(cidr!("203.0.113.0/24")).to(Peer::selected(labels!("app == 'db'")));
    let policy = NetworkPolicy::new(name!("shop"), name!("web"), labels!("app == 'web'"))
        .with_egress(rule)
        .with_egress(Rule::allow());
    assert_verdicts(
        &site().with(policy),
        &["shop/web 203.0.113.9 80 deny", "shop/web shop/db 80 deny", "shop/web ops/mon 80 allow"],
    );

    let policy = |rule| KubernetesNetworkPolicy::new(name!("shop"), name!("db"), label!("app=db")).with_ingress(rule);
    site().with(policy(KubernetesRule::new().tcp(5432))).refused(&["policy-rule-without-peer"]);
    assert_verdicts(&site().with(policy(KubernetesRule::anyone().tcp(5432))), &["203.0.113.9 shop/db 5432 allow"]);
}

#[test]
fn the_list_of_all_connections_agrees_with_each_answer() {
    let apps = ["a", "b", "c"];
    let name = |at: usize| format!("ns{}/{}", at / 3, apps[at % 3]);
    let mut objects = Vec::from_iter(
        (0..18)
            .map(|at| pod(&name(at), ["n1", "n2"][at % 2], &format!("10.244.9.{at}"), json!({ "app": apps[at % 3] }))),
    );
    let peers = [
        json!({ "selector": "app == 'a'" }),
        json!({ "notSelector": "app == 'b'" }),
        json!({ "selector": "app == 'c'", "namespaceSelector": "all()" }),
        json!({ "selector": "app == 'b'", "namespaceSelector": "projectcalico.org/name == 'ns2'" }),
        json!({ "nets": ["10.244.9.0/29"] }),
    ];
    for at in (0..18).filter(|at| at % 4 != 3) {
        let (direction, end) = [("ingress", "source"), ("egress", "destination")][at % 2];
        let rules = json!([{ "action": "Deny", end: peers[(at + 2) % 5], "protocol": "UDP" }, { "action": "Allow", end: peers[at % 5] }]);
        objects.push(super::calico(
            "NetworkPolicy",
            &name(at),
            json!({ "selector": format!("app == '{}'", apps[at % 3]), direction: rules }),
        ));
    }
    let plan = site().planned();
    let network = plan.reachability_in(&dump(&objects)).unwrap();
    let (all, mut allowed) = (network.all(), 0);
    for (from, to) in
        (0..18).flat_map(|from| (0..18).map(move |to| (name(from), name(to)))).filter(|(from, to)| from != to)
    {
        for port in [Port::tcp(80), Port::udp(80)] {
            let has_port = |it: &&calico_dsl::calico::policy::Flows| {
                it.ports().any(|(transport, ports)| transport == port.transport() && ports.contains(&80))
            };
            let listed = all
                .iter()
                .filter(has_port)
                .find(|it| it.from().contains(&from) && it.to().contains(&to))
                .map(|it| it.verdict());
            let answer = network.reach(&from, &to, port).unwrap();
            assert_eq!(listed.map_or("deny".into(), |it| it.to_string()), answer.verdict().to_string(), "{answer}");
            allowed += usize::from(listed.is_some());
        }
    }
    assert!((100..500).contains(&allowed), "{allowed}");
}
