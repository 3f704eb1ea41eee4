//! What a user closes is closed: policy is enforced, and no failsafe is wider than it must be.

use calico_dsl::calico::felix::FailsafePort;
use calico_dsl::calico::policy::{GlobalNetworkPolicy, NetworkPolicy, Peer, Rule, labels};
use calico_dsl::prelude::*;
use serde_json::json;

use super::{ADMINISTRATORS, assert_has, assert_verdicts, bare, calico, protection, site, with_raw};
use crate::support::{Sketch, hosts, plugin};

fn on_etcd() -> Sketch {
    bare("3.32").with(Etcd::on([ip!("10.0.0.11")])).with(Bird::new()).with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))
}

#[test]
fn a_policy_for_pods_on_etcd_needs_the_controllers() {
    let units = || Sketch::bird("3.32").with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16"))).workers(hosts(2));
    let typed =
        units().with(NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'")).with_ingress(Rule::deny()));
    let raw = with_raw(units(), &[calico("NetworkPolicy", "shop/db", json!({ "selector": "app == 'db'" }))]);
    for sketch in [typed, raw] {
        assert_has(&sketch.refused(&["policy-not-enforced"]), &["db", "PolicyController"]);
        let plan = sketch.with(PolicyController::new()).plan().unwrap();
        assert_eq!(plugin(&plan, "w1")["policy"]["type"], "k8s");
    }
    let for_hosts = GlobalNetworkPolicy::for_hosts(name!("own"), labels!("all()")).with_ingress(Rule::allow());
    assert!(!units().with(for_hosts).finds("policy-not-enforced"));
}

#[test]
fn etcd_typha_and_bgp_are_open_to_the_hosts_alone() {
    assert_verdicts(
        &on_etcd().with(protection()),
        &["203.0.113.9 n1 2379 deny", "203.0.113.9 n1 179 deny", "n2 n1 2379 allow", "n2 n1 179 allow"],
    );
    let with_typha = site().with(Typha::new());
    assert_verdicts(&with_typha.clone().with(protection()), &["203.0.113.9 n2 5473 deny", "n1 n2 5473 allow"]);
    assert_verdicts(
        &with_typha.with(protection().with_failsafe_ranges([cidr!("10.0.0.0/24")])),
        &["10.0.0.99 n2 5473 allow", "10.0.0.99 n1 6443 allow", "203.0.113.9 n1 6443 deny"],
    );
}

#[test]
fn closed_egress_lets_a_port_out_only_to_those_who_serve_it() {
    let closed = on_etcd().with(protection().with_closed_egress(true).with_resolvers([ip!("10.0.0.53")]));
    assert_verdicts(&closed, &["n2 10.0.0.53 53/udp allow", "n2 n1 2379 allow", "n2 n1 6443 allow"]);
    assert_verdicts(&closed, &["n2 203.0.113.9 53/udp deny", "n2 203.0.113.9 2379 deny", "n2 203.0.113.9 6443 deny"]);
}

#[test]
fn a_failsafe_that_defeats_a_stated_rule_is_refused() {
    let for_hosts =
        |rule| GlobalNetworkPolicy::for_hosts(name!("own"), labels!("all()")).with_order(1).with_ingress(rule);
    let ssh = || for_hosts(Rule::allow().tcp(22).from(Peer::ranges([ADMINISTRATORS])));
    let endpoint = calico("HostEndpoint", "n2", json!({ "node": "n2", "interfaceName": "*" }));
    let rest = GlobalNetworkPolicy::for_hosts(name!("rest"), labels!("all()")).with_order(2).with_egress(Rule::allow());
    let rest = rest.with_ingress(Rule::deny().tcp(23)).with_ingress(Rule::allow());
    let unprotected = with_raw(site().with(rest), &[endpoint]).with(ssh());
    assert_has(&unprotected.finding("policy-failsafe-overrides"), &["the failsafe for TCP 22"]);
    let narrowed = Felix::new().with_failsafe_inbound_host_ports([FailsafePort::tcp(22).with_net(ADMINISTRATORS)]);
    assert!(!unprotected.with(narrowed).finds("policy-failsafe-overrides"));

    let api = || for_hosts(Rule::deny().tcp(6443).from(Peer::ranges([cidr!("203.0.113.0/24")])));
    site().with(protection()).with(api()).refused(&["policy-failsafe-overrides"]);
    site().with(protection().with_failsafe_ranges([cidr!("10.0.0.0/24")])).with(api()).plan().unwrap();
}
