//! Faults from public bug reports, each restated for a current release.

use calico_dsl::calico::felix::FailsafePort;
use calico_dsl::calico::policy::{
    GlobalNetworkPolicy, HostEndpoint, KubernetesNetworkPolicy, KubernetesRule, KubernetesSelector, NetworkPolicy,
    Peer, Rule, Verdict, labels,
};
use calico_dsl::prelude::*;
use serde_json::json;

use super::{assert_has, assert_verdicts, bare, calico, dump, n1, n2, pod, site, with_raw};
use crate::support::Sketch;

fn on_etcd(etcd: Etcd) -> Sketch {
    bare("3.32").with(etcd).with(Bird::default()).with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))
}

fn automatic_endpoints() -> ControllerSettings {
    ControllerSettings::new().with_host_endpoints(true)
}

/// From a report to projectcalico/calico, with the failsafes of Calico 2.2.
#[test]
fn an_endpoint_without_policy_cuts_etcd_and_bgp_on_ports_outside_the_failsafes() {
    let outbound = [2379, 2380, 4001, 7001].map(FailsafePort::tcp).into_iter().chain([53, 67].map(FailsafePort::udp));
    let felix = Felix::new()
        .with_failsafe_inbound_host_ports([FailsafePort::tcp(22), FailsafePort::udp(68)])
        .with_failsafe_outbound_host_ports(outbound);
    let sketch = on_etcd(Etcd::on([n1()]).with_port(6666))
        .with(felix)
        .with(HostEndpoint::on_link(&n2()).with_default_allow(false));
    let cause = "egress of n2: denied, since no policy decides and no profile of the HostEndpoint `n2-link` allows it";
    assert_has(
        &sketch.refused(&["lifeline-cut"]),
        &[&format!("etcd, TCP 6666 from n2 to n1; {cause}"), "BGP, TCP 179 from n"],
    );
}

/// From a report to projectcalico/felix.
#[test]
fn a_datastore_that_is_given_by_name_is_lost_with_the_resolver() {
    let felix = Felix::new().with_failsafe_outbound_host_ports([179, 2379, 2380, 6443].map(FailsafePort::tcp));
    let egress = GlobalNetworkPolicy::for_hosts(name!("egress"), labels!("all()")).with_egress(Rule::allow().tcp(..));
    let sketch =
        on_etcd(Etcd::on([name!("etcd.example.com")])).with(felix).with(HostEndpoint::on_link(&n2())).with(egress);
    let error = sketch.refused(&["lifeline-cut"]);
    assert_has(&error, &["the name servers, UDP 53 from n2 to any address", "GlobalNetworkPolicy `egress`"]);
    assert!(!error.contains("2379"), "{error}");
}

/// From a report to bloomberg/chef-bcpc.
#[test]
fn a_list_of_failsafes_replaces_the_defaults_for_bgp_and_etcd() {
    let open = GlobalNetworkPolicy::for_hosts(name!("open"), labels!("all()")).with_ingress(Rule::allow());
    let with = |ports: &[u16]| {
        let felix = Felix::new().with_failsafe_inbound_host_ports(ports.iter().copied().map(FailsafePort::tcp));
        on_etcd(Etcd::on([n1(), n2()])).with(felix).with(automatic_endpoints()).with(open.clone())
    };
    assert_has(
        &with(&[22, 6443]).finding("lifeline-no-failsafe"),
        &["BGP, TCP 179", "etcd, TCP 2379", "etcd's peers, TCP 2380"],
    );
    assert!(!with(&[22, 179, 2379, 2380, 6443]).finds("lifeline-no-failsafe"));
}

/// From a report to projectcalico/calico.
#[test]
fn an_endpoint_for_all_interfaces_covers_a_host_s_own_address() {
    let policy = GlobalNetworkPolicy::for_hosts(name!("few"), labels!("all()"))
        .with_ingress(Rule::allow().to(cidr!("127.0.0.1/32")))
        .with_ingress(Rule::allow().tcp(6443));
    let error = site().with(automatic_endpoints()).with(policy.clone()).refused(&["lifeline-cut"]);
    assert_has(
        &error,
        &["from n1 to its own address", "the kubelets, TCP 10250 from n1 to n2", "end of the tier `default`", "`few`"],
    );

    let named = site().with(HostEndpoint::on_link(&n1())).with(policy);
    assert_verdicts(&named, &["n1 n1 8080 allow", "n2 n1 8080 deny"]);
}

/// From a report to projectcalico/calico.
#[test]
fn a_policy_that_only_denies_closes_all_but_the_port_that_it_names() {
    let policy = GlobalNetworkPolicy::for_hosts(name!("no-etcd"), labels!("kubernetes.io/hostname == 'n1'"))
        .with_order(0)
        .with_ingress(Rule::deny().tcp(2379).from(cidr!("10.0.0.99/32")))
        .with_egress(Rule::deny().tcp(2379).to(cidr!("10.0.0.99/32")));
    let error = site().with(automatic_endpoints()).with(policy).refused(&["lifeline-cut"]);
    assert_has(
        &error,
        &[
            "the kubelets, TCP 10250",
            "Felix's health check, TCP 9099 from n1 to 127.0.0.1",
            "policy-failsafe-overrides",
        ],
    );
    assert_has(
        &error,
        &[
            "ingress rule 1 of the GlobalNetworkPolicy `no-etcd`: the failsafe for TCP 2379",
            "egress rule 1 of the GlobalNetworkPolicy `no-etcd`: the failsafe for TCP 2379",
        ],
    );
}

/// From a report to projectcalico/calico.
#[test]
fn the_api_server_reaches_a_webhook_from_its_tunnel_s_address() {
    let webhooks = |source: Cidr| {
        let policy = GlobalNetworkPolicy::for_pods(name!("webhooks"), labels!("app == 'db'")).with_order(1);
        site().with(policy.with_ingress(Rule::allow().from(source)))
    };
    assert_verdicts(&webhooks(cidr!("10.0.0.11/32")), &["n1 shop/db 8443 deny"]);
    assert_verdicts(&webhooks(cidr!("10.244.0.0/16")), &["n1 shop/db 8443 allow"]);
    assert_verdicts(&webhooks(cidr!("10.244.1.0/26")), &["n1 shop/db 8443 unknown"]);
}

/// From a report to projectcalico/calico.
#[test]
fn a_selector_misses_an_api_server_on_the_host_s_network() {
    let mut server = pod("kube-system/kube-apiserver-n1", "n1", "10.0.0.11", json!({ "k8s-app": "kube-apiserver" }));
    server["spec"]["hostNetwork"] = json!(true);
    let live = dump(&[server]);
    let plan = |peer: Peer| {
        let policy = NetworkPolicy::new(name!("shop"), name!("api"), labels!("app == 'db'"))
            .with_egress(Rule::allow().tcp(443).to(peer));
        site().with(automatic_endpoints()).with(policy).plan().unwrap()
    };
    let verdict = |plan: &Plan| {
        plan.reachability_in(&live).unwrap().reach("shop/db", "kube-system/kube-apiserver-n1", 443).unwrap().verdict()
    };
    let by_pod = plan(Peer::selected(labels!("k8s-app == 'kube-apiserver'")).in_namespace(name!("kube-system")));
    assert_eq!(verdict(&by_pod), Verdict::Deny);
    let findings = by_pod.check_against(&live).unwrap_err();
    assert!(
        findings
            .diagnostics()
            .iter()
            .any(|it| it.code() == "policy-rule-dead" && it.detail().contains("host's network")),
        "{findings:?}"
    );
    assert_eq!(verdict(&plan(Peer::global(labels!("kubernetes.io/hostname == 'n1'")))), Verdict::Allow);
}

/// From a report to projectcalico/calico.
#[test]
fn a_policy_for_everything_takes_the_dns_pods_too() {
    let outside = Peer::ranges([cidr!("198.51.100.1/32"), cidr!("198.51.100.2/31"), cidr!("198.51.100.4/32")]);
    let policy = GlobalNetworkPolicy::new(name!("https"), labels!(""))
        .with_order(2000)
        .with_egress(Rule::allow().tcp(443).to(outside));
    assert_has(
        &site().with(policy).refused(&["lifeline-cut"]),
        &[
            "the name servers, UDP 53 from the DNS pods to any address",
            "the API server, TCP 6443 from the DNS pods to n1",
            "`https`",
        ],
    );
}

/// From a report to projectcalico/typha. A typed rule cannot be written so.
#[test]
fn a_raw_rule_with_a_port_and_no_protocol_is_refused() {
    let rule = json!({ "action": "Allow", "destination": { "selector": "app == 'proxy'", "ports": [3128] } });
    let policy = calico("NetworkPolicy", "shop/proxy", json!({ "order": 1001, "types": ["Egress"], "egress": [rule] }));
    let error = with_raw(site(), std::slice::from_ref(&policy)).refused(&["policy-invalid"]);
    assert_has(&error, &["`proxy`: egress rule 1: ports need the protocol TCP, UDP or SCTP"]);
    // One that has reached the datastore is discarded whole.
    let plan = site().planned();
    assert_eq!(
        plan.reachability_in(&dump(&[policy])).unwrap().reach("shop/web", "shop/db", 80).unwrap().verdict(),
        Verdict::Allow
    );
}

/// From a report to projectcalico/calico.
#[test]
fn a_kubernetes_policy_comes_before_one_without_an_order() {
    let service = cidr!("192.0.2.254/32");
    let sketch = site()
        .with(
            KubernetesNetworkPolicy::new(name!("kube-system"), name!("all-out"), KubernetesSelector::all())
                .with_egress(KubernetesRule::anyone()),
        )
        .with(
            GlobalNetworkPolicy::new(name!("no-service"), labels!("all()"))
                .with_egress(Rule::log().tcp([80, 443]).to(service))
                .with_egress(Rule::deny().tcp([80, 443]).to(service)),
        );
    let answer = sketch.planned().reach("kube-system/*", "192.0.2.254", 80).unwrap();
    assert_eq!(
        (answer.verdict(), answer.decisions()[0].policies()),
        (Verdict::Allow, &["kube-system/all-out".to_owned()][..])
    );
    assert_has(&sketch.finding("lifeline-in-doubt"), &["DNS, UDP 53 from other pods to the DNS pods", "`no-service`"]);
}
