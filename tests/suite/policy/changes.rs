//! The order in which policy is applied, and what a diff says of it.

use calico_dsl::calico::policy::{GlobalNetworkPolicy, NetworkPolicy, Peer, Rule, labels};
use calico_dsl::output::export::Engine;
use calico_dsl::output::{Diff, Tree};
use calico_dsl::prelude::*;
use serde_json::json;

use super::{assert_has, calico, dump, global, protection, site, site_on, with_raw};
use crate::support::{Sketch, objects};

fn diff(old: &Sketch, new: &Sketch, tree: impl Fn(Tree) -> Tree) -> Diff {
    let folder = tempfile::tempdir().unwrap();
    old.planned().write(&folder).unwrap();
    tree(Tree::new(&folder)).diff(&new.planned()).unwrap()
}

fn lines(diff: &Diff) -> Vec<String> {
    diff.flows().iter().map(|it| format!("{} to {}: {it}", it.earlier_verdict().unwrap(), it.verdict())).collect()
}

fn db(port: u16) -> NetworkPolicy {
    let from_web = Rule::allow().tcp(port).from(Peer::selected(labels!("app == 'web'")));
    NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'")).with_ingress(from_web)
}

#[test]
fn what_is_named_comes_first_then_what_holds_a_lifeline_and_last_what_closes() {
    let allow = json!([{ "action": "Allow" }]);
    let raw = [
        calico("HostEndpoint", "n2", json!({ "node": "n2", "interfaceName": "*" })),
        global("closed", json!({ "order": 1, "selector": "has(app)", "types": ["Ingress"] })),
        calico("NetworkPolicy", "shop/web", json!({ "order": 2, "selector": "app == 'web'", "ingress": allow })),
        global(
            "hosts",
            json!({ "order": 3, "selector": "!has(projectcalico.org/namespace)", "ingress": allow, "egress": allow }),
        ),
        calico("Tier", "early", json!({ "order": 1 })),
        json!({ "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": { "name": "own", "namespace": "shop" }, "spec": { "podSelector": {} } }),
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } }),
    ];
    let plan = with_raw(site().with(ControllerSettings::new().with_host_endpoints(true)), &raw).planned();
    let is_listed = |kind: &str| {
        kind.ends_with("Policy")
            || ["Namespace", "Tier", "HostEndpoint", "KubeControllersConfiguration"].contains(&kind)
    };
    let listed = objects(&plan).into_iter().filter(|it| is_listed(it["kind"].as_str().unwrap()));
    let names: Vec<_> = listed.map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()).collect();
    assert_eq!(names, ["shop", "early", "hosts", "web", "own", "n2", "closed", "default"]);
}

#[test]
fn a_diff_names_the_flows_that_open_and_close() {
    let (old, new) = (site().with(db(5432)), site().with(db(5433)));
    let [opened, closed] = ["deny to allow: {from} -> {to}: TCP 5433", "allow to deny: {from} -> {to}: TCP 5432"];
    let filled = |from: &str, to: &str| [opened, closed].map(|line| line.replace("{from}", from).replace("{to}", to));
    assert_eq!(lines(&diff(&old, &new, |tree| tree)), filled("pods in shop with app=web", "pods in shop with app=db"));
    assert_eq!(lines(&diff(&old, &new, |tree| tree.with_live(dump(&[])))), filled("shop/web", "shop/db"));
    assert_eq!(lines(&diff(&old, &old.clone().with(LinkMtu::new(1400)), |tree| tree)), [""; 0]);

    // A dump's policy stands for the earlier tree's.
    let running = json!(objects(&site().with(db(5433)).planned()).into_iter().find(|it| it["kind"] == "NetworkPolicy"));
    assert_eq!(lines(&diff(&old, &new, |tree| tree.with_live(dump(std::slice::from_ref(&running))))), [""; 0]);
}

#[test]
fn a_diff_shows_what_protection_closes() {
    let all = lines(&diff(&site(), &site().with(protection()), |tree| tree)).join("\n");
    assert_has(&all, &["allow to deny: other addresses -> n1, n2: TCP 1-6442,6444-65535;"]);
    assert_has(&all, &["allow to deny: 192.0.2.0/28 -> n1, n2: TCP 1-21,23-6442,"]);
    assert!(!all.contains("to allow"), "{all}");
}

#[test]
fn policies_that_no_order_makes_safe_need_a_release_with_tiers() {
    let dns = |name, rule| GlobalNetworkPolicy::for_pods(name, labels!("k8s-app == 'kube-dns'")).with_egress(rule);
    let warnings = |release, is_removed| {
        let (without, api) = (site_on(release), dns(name!("api"), Rule::allow().tcp(6443)));
        let with = without.clone().with(api).with(dns(name!("upstream"), Rule::allow().udp(53)));
        let diff = if is_removed { diff(&with, &without, |tree| tree) } else { diff(&without, &with, |tree| tree) };
        Vec::from_iter(diff.migrations().iter().map(|it| it.detail().to_owned()))
    };
    assert_has(
        &warnings("3.28", false)[0],
        &["the name servers, UDP 53, once the GlobalNetworkPolicy `api` is applied"],
    );
    assert_eq!(
        warnings("3.28", true),
        ["the name servers, UDP 53, once the GlobalNetworkPolicy `upstream` is removed"]
    );
    assert_eq!([warnings("3.29", false), warnings("3.29", true)], [[""; 0]; 2]);
}

#[test]
fn a_cut_on_the_way_is_refused_by_a_write_and_by_an_export() {
    let dns = |name, rule| GlobalNetworkPolicy::for_pods(name, labels!("k8s-app == 'kube-dns'")).with_egress(rule);
    let both = site_on("3.28").with(dns(name!("api"), Rule::allow().tcp(6443)));
    let [old, new] = [site_on("3.28"), both.with(dns(name!("upstream"), Rule::allow().udp(53)))].map(|it| it.planned());
    let [tree, export] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    old.write(&tree).unwrap();
    old.export(Engine::Ansible, &export).unwrap();
    for error in [new.write(&tree).unwrap_err(), new.export(Engine::Ansible, &export).unwrap_err()] {
        assert_eq!(error.diagnostics()[0].code(), "migration-policy-order");
    }
    Tree::new(&tree).acknowledging("migration-policy-order").write(&new).unwrap();
}

#[test]
fn protection_comes_and_goes_safely_without_tiers() {
    let strict = protection().with_trust_between_hosts(false).with_closed_egress(true).with_ssh_port(2222);
    let states = [site_on("3.28"), site_on("3.28").with(protection()), site_on("3.28").with(strict)];
    for (old, new) in states.iter().flat_map(|old| states.iter().map(move |new| (old, new))) {
        let diff = diff(old, new, |tree| tree);
        assert_eq!(diff.migrations(), []);
    }
}
