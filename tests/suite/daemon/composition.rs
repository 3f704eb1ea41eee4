//! Bundles, and roles in roles.

use calico_dsl::calico::policy::{GlobalNetworkPolicy, Peer, Rule, labels};
use calico_dsl::prelude::*;
use serde_json::json;

use crate::support::{Sketch, host, hosts, objects, text};

#[derive(Component)]
struct Networking {
    node: CalicoNode,
    cni: Cni,
}

#[derive(NodeRole)]
struct Worker {
    network: Networking,
    runtime: Containerd,
}

#[derive(NodeRole)]
struct Master {
    worker: Worker,
    extra: Option<Extra>,
}

#[derive(Daemon)]
#[daemon(name = "speaker", program = "/usr/bin/speaker", tcp = [179])]
struct Speaker;

#[derive(Component)]
struct Extra {
    speaker: Speaker,
}

const EXTRA_LINE: u32 = line!() - 3;

#[derive(Component)]
struct Core {
    datastore: Etcd,
    backend: Bird,
    controller: PolicyController,
    pool: IpPool<Ipip>,
    masters: Nodes<Master>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    core: Core,
    workers: Nodes<Worker>,
    policy: Vec<GlobalNetworkPolicy>,
}

fn prod(extra: Option<Extra>, policy: Vec<GlobalNetworkPolicy>) -> Prod {
    let worker = || Worker::builder().network(Networking::builder().build()).build();
    let masters = Master::builder().worker(worker()).extra(extra).build().on([host(1)]);
    let core = Core::builder().datastore(Etcd::on([ip!("10.0.0.11")])).pool(IpPool::new(cidr!("10.244.0.0/16")));
    Prod::builder().core(core.masters(masters).build()).workers(worker().on([host(2)])).policy(policy).build()
}

#[test]
fn nested_components_plan_as_flat_ones_do() {
    let nested = prod(None, Vec::new()).plan().unwrap();
    let flat = Sketch::bird("3.32").with(PolicyController::new()).with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")));
    let flat = flat.workers(hosts(2)).planned();
    for (host, file) in [("w1", "calico-node.service"), ("w1", "10-calico"), ("w2", "calico-node.service")] {
        assert_eq!(text(&nested, host, file), text(&flat, host, file));
    }
}

#[test]
fn an_error_names_the_whole_path_and_the_line_of_its_field() {
    let error = prod(Some(Extra { speaker: Speaker }), Vec::new()).plan().unwrap_err();
    let finding = &error.diagnostics()[0];
    assert_eq!((finding.code(), finding.field()), ("port-clash", Some("Master.extra.speaker")));
    assert!(finding.to_string().contains(&format!("\n  --> {}:{EXTRA_LINE}\n", file!())), "{finding}");
}

fn web(rules: Vec<Rule>) -> Vec<GlobalNetworkPolicy> {
    let policy = GlobalNetworkPolicy::for_pods(name!("web"), labels!("app == 'web'"));
    vec![rules.into_iter().fold(policy, GlobalNetworkPolicy::with_ingress)]
}

#[test]
fn a_host_has_the_roles_inside_its_own() {
    let plan = prod(None, web(vec![Rule::deny().to(Peer::role::<Worker>())])).plan().unwrap();
    let set = objects(&plan).into_iter().find(|object| object["kind"] == "GlobalNetworkSet").unwrap();
    assert_eq!(set["spec"]["nets"], json!(["10.0.1.1/32", "10.0.1.2/32"]));
}

#[test]
fn rules_of_different_protocols_fit_one_list() {
    let rules = vec![Rule::allow().tcp(vec![80, 443]).to(ip!("10.244.0.9")).into(), Rule::allow().icmp().into()];
    let plan = prod(None, web(rules)).plan().unwrap();
    let policy = objects(&plan).into_iter().find(|object| object["kind"] == "GlobalNetworkPolicy").unwrap();
    let ingress = &policy["spec"]["ingress"];
    assert_eq!(ingress[0]["destination"], json!({ "nets": ["10.244.0.9/32"], "ports": [80, 443] }));
    assert_eq!([&ingress[0]["protocol"], &ingress[1]["protocol"]], ["TCP", "ICMP"]);

    // A plain rule can be given a second protocol, which its earlier conditions may not fit.
    let plain: Rule = Rule::allow().tcp(80).into();
    assert!(prod(None, web(vec![plain.icmp().into()])).plan().is_err());
}
