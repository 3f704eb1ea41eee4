//! Real Flux and real Argo CD each bring two examples to a cluster that has no network, add policy, and prune it.

mod tools;

use std::path::Path;
use std::time::{Duration, Instant};

use calico_dsl::__private::{ClusterAttribute, Parts};
use calico_dsl::calico::policy::{GlobalNetworkPolicy, Peer, Port, Rule, Tier, labels};
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl::{Error, Plan};
use calico_dsl_examples::{operator, protected};
use serde_json::json;

use self::tools::Tool;
use super::policy::probes::Probe;
use super::site::{Site, announce, within};
use crate::sync::given;

const HOSTS: &str = "
kube_control_plane: { hosts: { n1: { ip: 10.0.0.11, node_labels: { rack: a } } } }
kube_node: { hosts: { n2: { ip: 10.0.0.12, node_labels: { rack: b } } } }
";

const REPOSITORY: &str = "/srv/git/clusters.git";

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct More<P, F> {
    policy: Vec<P>,
    felix: Option<F>,
}

/// An example with more policy, and beside that a setting that Calico's API server would respell.
struct Edited<C>(C, More<GlobalNetworkPolicy, Felix>);

impl<C: Cluster> Cluster for Edited<C> {
    const __ATTRIBUTE: ClusterAttribute = C::__ATTRIBUTE;

    fn __collect<'a>(&'a self, parts: &mut Parts<'a>) {
        self.0.__collect(parts);
        self.1.__collect(parts);
    }
}

/// One tier closes the shop's egress, and one before it allows DNS. By kind and name, the one that closes comes first.
fn quarantine() -> Vec<GlobalNetworkPolicy> {
    let policy = |name, tier: Tier| {
        let shop = labels!("projectcalico.org/name == 'shop'");
        GlobalNetworkPolicy::for_pods(name, labels!("all()")).in_namespaces(shop).in_tier(&tier)
    };
    let dns = Peer::selected(labels!("k8s-app == 'kube-dns'")).in_namespace(name!("kube-system"));
    let allow = policy(name!("dns"), Tier::new(name!("lifelines"), 50).with_pass(true))
        .with_egress(Rule::allow().udp(53).to(dns.clone()))
        .with_egress(Rule::allow().tcp(53).to(dns));
    vec![policy(name!("all"), Tier::new(name!("closed"), 60)).closing_egress(), allow]
}

/// The machines as the example `operator` describes them: jumbo frames, the racks' labels, and a router for each rack.
fn furnish_racks(site: &Site) {
    let mut configuration = "router id 10.0.1.1; protocol device {}".to_owned();
    for (number, rack) in [(1, "a"), (2, "b")] {
        site.host(number).shell("ip link set eth0 mtu 9000");
        site.switch.shell(&format!("ip link set n{number} mtu 9000; ip address add 10.0.{number}.1/32 dev lan"));
        site.kubectl(["label", "node", &format!("n{number}"), &format!("rack={rack}")]).run();
        configuration += &format!(
            "protocol bgp {{ local 10.0.{number}.1 as 6500{number}; neighbor 10.0.0.1{number} as 64512; multihop; passive;
               ipv4 {{ import none; export none; }}; }}"
        );
    }
    site.switch.write("/lab/bird.conf", configuration, 0o644);
    site.switch.spawn("router", ["bird", "-f", "-c", "/lab/bird.conf", "-s", "/run/bird.ctl"]);
}

/// Commits the export over the last one, and returns the commit.
fn commit(site: &Site, plan: &Plan, desk: &Path) -> String {
    plan.export(Engine::Kustomize, desk).unwrap_or_else(|error| panic!("{error}"));
    site.switch.shell(&format!("git init -qb main {REPOSITORY}; rm -rf {REPOSITORY}/calico"));
    site.switch.copy_in(desk, &format!("{REPOSITORY}/calico"));
    let commit = "git -c user.name=lab -c user.email=lab@example.com commit -q --allow-empty -m export";
    site.switch.shell(&format!("cd {REPOSITORY}; git add -A; {commit}; git rev-parse HEAD")).trim().to_owned()
}

fn sync<C: Cluster>(tool: Tool, example: impl Fn(&Inventory) -> Result<C, Error>, has_operator: bool) {
    let skipped = format!("{} did NOT sync an example", tool.name());
    let Some(programs) = given(tool.name(), &skipped) else { return };
    let operator = has_operator.then(|| given("operator", &skipped));
    let Some(site) = (operator != Some(None)).then(|| Site::boot_with_kubeadm(2)).flatten() else { return };
    site.serve_public_names();
    if let Some(Some(program)) = operator {
        site.push_operator(&program);
        furnish_racks(&site);
        site.kubectl(["create", "namespace", "shop"]).run();
    }
    let (inventory, desk) = (Inventory::from_text("hosts.yaml", HOSTS).unwrap(), tempfile::tempdir().unwrap());
    let plan = |policy: Vec<_>| {
        let felix = (!policy.is_empty()).then(|| Felix::new().with_route_refresh_interval(Duration::from_secs(90)));
        Edited(example(&inventory).unwrap(), More { policy, felix }).plan().unwrap_or_else(|error| panic!("{error}"))
    };
    let await_sync = |what: &str, commit: &str| {
        let start = Instant::now();
        tool.notify(&site);
        within(Duration::from_secs(420), || tool.has_synced(&site, commit))
            .unwrap_or_else(|said| panic!("{what}: {said}"));
        announce(format_args!("{what}: synced in {} s", start.elapsed().as_secs()));
    };
    let push = |what, plan: &Plan| await_sync(what, &commit(&site, plan, desk.path()));

    let first = commit(&site, &plan(Vec::new()), desk.path());
    tool.start(&site, &programs);
    let own = site.switch.read(&format!("{REPOSITORY}/calico/{}.yaml", tool.name()));
    site.kubectl(["apply", "--filename=-"]).stdin(own).run();
    await_sync("the example", &first);
    let dns = Probe::pod(&site, 2, "kube-system", "coredns", json!({ "k8s-app": "kube-dns" }));
    let [web, db] = [(1, "web"), (2, "db")].map(|(at, app)| Probe::pod(&site, at, "shop", app, json!({ "app": app })));
    let [lifeline, query] = [(&dns, 53), (&db, 5432)].map(|(pod, port)| {
        pod.serve(&[Port::tcp(port)]);
        (pod.addresses[0], Port::tcp(port))
    });
    let await_open = |count: usize| {
        let is_so = || web.reaches(&[lifeline, query]) == [lifeline, query].into_iter().take(count).collect();
        web.node.wait_for("policy to take effect", || is_so().then_some(()).ok_or("other connections open"));
    };
    await_open(2);
    site.assert_is_clean(&plan(Vec::new()));

    // On its second pass, Flux takes over the other fields of an object that Calico had made before it.
    push("no change", &plan(Vec::new()));
    let writes = tool.writes(&site);
    push("no change again", &plan(Vec::new()));
    assert_eq!(tool.writes(&site), writes, "it does not stay in sync");

    web.watch(&[lifeline]);
    push("two tiers with their policies", &plan(quarantine()));
    await_open(1);
    assert_ne!(tool.writes(&site), writes);
    push("those pruned", &plan(Vec::new()));
    await_open(2);
    let tried = web.stop();
    let failed = Vec::from_iter(tried.iter().filter(|line| line.starts_with("failed")));
    announce(format_args!("{} of {} connections to DNS failed", failed.len(), tried.len()));
    assert!(failed.is_empty(), "{failed:#?}");
    let left =
        site.kubectl(["get", "tiers.projectcalico.org,globalnetworkpolicies.projectcalico.org", "--output=name"]).run();
    assert!(!left.contains("/closed") && !left.contains("/lifelines"), "{left}");
    site.assert_is_clean(&plan(Vec::new()));
}

#[test]
fn flux_syncs_the_operator() {
    sync(Tool::Flux, operator::cluster, true);
}

#[test]
fn flux_syncs_the_protected_cluster() {
    sync(Tool::Flux, protected::cluster, false);
}

#[test]
fn argo_cd_syncs_the_operator() {
    sync(Tool::ArgoCd, operator::cluster, true);
}

#[test]
fn argo_cd_syncs_the_protected_cluster() {
    sync(Tool::ArgoCd, protected::cluster, false);
}
