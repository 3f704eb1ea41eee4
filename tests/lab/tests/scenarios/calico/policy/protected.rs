//! The example's policy comes to a running cluster, is replaced, and goes again.

use std::collections::HashSet;

use calico_dsl::calico::policy::{GlobalNetworkPolicy, Peer, Port, Rule, Verdict, labels};
use calico_dsl::live::Live;
use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;
use calico_dsl_examples::protected::{self, Policy};
use serde_json::json;

use super::probes::{Place, Probe};
use crate::calico::design::{Design, Part, Store};
use crate::calico::site::{Site, announce};

/// Policies for the DNS pods of which each would cut what the others allow, so that no order of them is safe.
fn piecemeal() -> Vec<Policy> {
    let policy = |part: &str| {
        GlobalNetworkPolicy::for_pods(format!("dns-{part}").parse().unwrap(), labels!("k8s-app == 'kube-dns'"))
    };
    let api = policy("api").with_egress(Rule::allow().tcp(6443).to(Peer::hosts()));
    let udp = policy("a-udp").with_egress(Rule::allow().udp(53)).with_ingress(Rule::allow().udp(53));
    [udp, api, policy("tcp").with_ingress(Rule::allow().tcp(53))].map(Policy::Global).into()
}

#[test]
fn protected_hosts_and_default_deny_come_and_go_with_no_lifeline_lost() {
    let Some(site) = Site::boot(2, 2) else { return };
    let design = |policy: Vec<Policy>| Design {
        extras: policy.into_iter().map(Part::Policy).chain([Part::Typha(Typha::default())]).collect(),
        ..Design::daemon_set(Store::Kubernetes, 2).without_bgp()
    };
    site.roll_out(Ansible, &design(Vec::new()).plan(&site));
    site.kubectl(["create", "namespace", "shop"]).run();
    let [n1, n2] = [1, 2].map(|number| Probe::host(&site, number));
    let dns = Probe::pod(&site, 2, "kube-system", "coredns", json!({ "k8s-app": "kube-dns" }));
    let web = Probe::pod(&site, 1, "shop", "web", json!({ "app": "web" }));
    let db = Probe::pod(&site, 2, "shop", "db", json!({ "app": "db" }));
    // The switch is among the example's bastions. The stranger is not.
    let bastion = Probe::switch(&site);
    let stranger = site.stranger();
    let stranger = Probe::of_node("stranger", &stranger, vec![ip!("10.0.0.99")]);
    [&n2, &dns, &web, &db].iter().for_each(|probe| probe.serve(&[53, 5432, 8080, 9100].map(Port::tcp)));

    let at = |probe: &Probe<'_>, port| (probe.addresses[0], Port::tcp(port));
    let own = (ip!("127.0.0.1"), Port::tcp(10248));
    let typha =
        [&n1, &n2].into_iter().find(|host| !host.node.run(["ss", "-Hltn", "sport", "5473"]).is_empty()).unwrap();
    let lifelines = [
        (&bastion, vec![at(&n1, 22), at(&n2, 22), at(&n1, 6443)]),
        (&n1, vec![at(&n2, 10250), at(&n1, 10250), at(&n1, 10256), at(typha, 5473), own]),
        (&n2, vec![at(&n1, 6443), at(&n2, 10256), at(typha, 5473), own]),
        (&web, vec![at(&dns, 53)]),
        (&db, vec![at(&dns, 53)]),
        (&dns, vec![(ip!("10.96.0.1"), Port::tcp(443))]),
    ];
    // Each with whether the example leaves it open.
    let others: [(&Probe<'_>, Place, bool); 7] = [
        (&stranger, at(&n2, 22), false),
        (&stranger, at(&n2, 9100), false),
        (&bastion, at(&n2, 9100), true),
        (&bastion, at(&n2, 8080), false),
        (&web, at(&db, 5432), true),
        (&web, at(&db, 8080), false),
        (&db, at(&web, 5432), false),
    ];
    let change = |name: &str, policy: Vec<Policy>| {
        let is_closed = !policy.is_empty();
        let plan = design(policy).plan(&site);
        assert!(plan.warnings().iter().all(|warning| !warning.code().starts_with("lifeline")), "{:?}", plan.warnings());
        lifelines.iter().for_each(|(probe, places)| probe.watch(places));
        site.roll_out(Ansible, &plan);
        let dump = site.kubectl(["get", "pods,namespaces,nodes", "--all-namespaces", "--output=json"]).run();
        let live = Live::from_text("dump.json", &dump).unwrap();
        for (from, place @ (address, port), stays_open) in &others {
            let is_open = *stays_open || !is_closed;
            let answer = plan
                .reachability_in(&live)
                .unwrap()
                .reach(&from.addresses[0].to_string(), &address.to_string(), *port)
                .unwrap();
            assert_eq!(answer.verdict(), if is_open { Verdict::Allow } else { Verdict::Deny }, "{answer}");
            let expected = HashSet::from_iter(is_open.then_some(*place));
            from.node.wait_for(&answer.to_string(), || {
                (from.reaches(&[*place]) == expected).then_some(()).ok_or("Calico differs")
            });
        }
        let tried: Vec<_> = lifelines.iter().flat_map(|(probe, _)| probe.stop()).collect();
        let failed: Vec<_> = tried.iter().filter(|line| line.starts_with("failed")).collect();
        announce(format_args!("{name}: {} of {} connections of the lifelines failed", failed.len(), tried.len()));
        assert!(failed.is_empty(), "{name}: {failed:#?}");
        assert!(!site.calicoctl(["get", "tiers"]).run().contains("rollout"));
        [&n1, &n2].iter().for_each(|host| {
            _ = host.node.wait_for("Felix", || {
                host.node.attempt(["curl", "-fsS", "http://127.0.0.1:9099/liveness"]).into_result()
            })
        });
    };
    let example = || protected::policy().unwrap();
    change("the example", example());
    assert!(site.calicoctl(["get", "hostendpoints"]).run().contains("n2-auto-hep"));
    site.assert_resources_are_understood();
    change("policies for which no order is safe", [example(), piecemeal()].concat());
    change("all policy removed", Vec::new());
    assert!(!site.calicoctl(["get", "hostendpoints"]).run().contains("auto-hep"));
}
