//! Policy: its types, the evaluator, the lifelines, and what a change does.

mod changes;
mod cluster_wide;
mod evaluator;
mod exposure;
mod lifelines;
mod observed;
mod reports;
mod required;
mod services;
mod types;

use calico_dsl::calico::policy::{Port, Verdict};
use calico_dsl::live::Live;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, parts};

const ADMINISTRATORS: Cidr = cidr!("192.0.2.0/28");
const STRANGER: &str = "10.0.0.99";

fn n1() -> Host {
    Host::new(name!("n1"), ip!("10.0.0.11"))
}

fn n2() -> Host {
    Host::new(name!("n2"), ip!("10.0.0.12")).with_label(label!("rack=b"))
}

/// The DaemonSet on two hosts, of which the first is the control plane. It has no datastore, backend or pool yet.
fn bare(calico: &'static str) -> Sketch {
    let control_plane = parts![Containerd::default(), Calicoctl::default(), Addons::default()];
    Sketch::new(calico)
        .with(SelfHosted::default())
        .with(PolicyController::default())
        .role(control_plane, [n1()])
        .role(Vec::new(), [n2()])
}

/// On the Kubernetes datastore, with one VXLAN pool that has NAT.
fn site_on(calico: &'static str) -> Sketch {
    bare(calico)
        .with(KubernetesDatastore::default())
        .with(VxlanBackend::default())
        .with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")))
}

fn site() -> Sketch {
    site_on("3.32")
}

fn protection() -> HostProtection {
    HostProtection::administered_from([ADMINISTRATORS])
}

/// One of Calico's objects. A name with a slash has a namespace before it.
fn calico(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = name
        .split_once('/')
        .map_or(json!({ "name": name }), |(namespace, name)| json!({ "name": name, "namespace": namespace }));
    json!({ "apiVersion": "projectcalico.org/v3", "kind": kind, "metadata": metadata, "spec": spec })
}

fn global(name: &str, spec: Value) -> Value {
    calico("GlobalNetworkPolicy", name, spec)
}

/// The sketch with these as raw objects.
fn with_raw(sketch: Sketch, objects: &[Value]) -> Sketch {
    let manifest = |name, is_calicos| {
        let own = objects.iter().filter(|object| (object["apiVersion"] == "projectcalico.org/v3") == is_calicos);
        Manifest::new(name, own.map(|object| Object::new(object).unwrap()))
    };
    sketch.with(manifest(name!("raw"), true)).with(manifest(name!("raw-kubernetes"), false))
}

fn pod(name: &str, node: &str, address: &str, labels: Value) -> Value {
    let (namespace, name) = name.split_once('/').unwrap();
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name, "namespace": namespace, "labels": labels },
        "spec": { "nodeName": node, "serviceAccountName": name, "containers": [{ "ports": [{ "name": "data", "containerPort": 5432 }] }] },
        "status": { "phase": "Running", "podIP": address },
    })
}

/// One of Kubernetes' objects, named as `namespace/name`.
fn kubernetes(api: &str, kind: &str, name: &str, spec: Value) -> Value {
    let mut object = calico(kind, name, spec);
    object["apiVersion"] = api.into();
    object
}

/// A Service for the pods with that name as their `app`, whose port 80 leads to their port `data`.
fn service(name: &str, more: Value) -> Value {
    let (app, mut spec) = (name.split_once('/').unwrap().1, more);
    spec["selector"] = json!({ "app": app });
    spec["ports"] = json!([{ "port": 80, "targetPort": "data", "nodePort": spec["nodePort"].take() }]);
    kubernetes("v1", "Service", name, spec)
}

/// `shop/web` on n1, and `shop/db` and `ops/mon` on n2, with these objects.
fn dump(more: &[Value]) -> Live {
    let namespace = |name, team| json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name, "labels": { "team": team } } });
    let items = [
        namespace("shop", "a"),
        namespace("ops", "b"),
        pod("shop/web", "n1", "10.244.1.1", json!({ "app": "web" })),
        pod("shop/db", "n2", "10.244.2.1", json!({ "app": "db" })),
        pod("ops/mon", "n2", "10.244.2.2", json!({ "app": "mon" })),
    ];
    Live::from_text(
        "dump.json",
        &json!({ "apiVersion": "v1", "kind": "List", "items": ([&items, more].concat()) }).to_string(),
    )
    .unwrap()
}

/// Checks lines such as `shop/web n2 53/udp deny`, beside the dump.
#[track_caller]
fn assert_verdicts(sketch: &Sketch, lines: &[&str]) {
    assert_verdicts_in(sketch, &dump(&[]), lines);
}

#[track_caller]
fn assert_verdicts_in(sketch: &Sketch, live: &Live, lines: &[&str]) {
    let plan = sketch.planned();
    let network = plan.reachability_in(live).unwrap();
    for line in lines {
        let [from, to, port, verdict] = Vec::from_iter(line.split(' '))[..] else { panic!("{line}") };
        let answer = network.reach(from, to, port.parse::<Port>().unwrap()).unwrap();
        assert_eq!(answer.verdict().to_string(), verdict, "{answer}");
        assert!(!answer.decisions().is_empty() || answer.verdict() == Verdict::Allow, "{answer}");
    }
}

/// The warnings and the refusals about policy.
#[track_caller]
fn policy_warnings(sketch: &Sketch) -> Vec<String> {
    let is_of_policy = |code: &str| ["lifeline", "policy", "protection"].iter().any(|start| code.starts_with(start));
    let own = sketch.findings().into_iter().filter(|it| is_of_policy(it.code()));
    own.map(|it| it.to_string()).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}
