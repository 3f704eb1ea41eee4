//! The API server judges the user's objects before a roll-out changes anything.

use calico_dsl::format::Command;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl_lab::{ControlPlane, Kubernetes};
use serde_json::{Value, json};

use super::engines::{attempt, roll_out};
use super::parts::{host, machine};

#[derive(NodeRole)]
struct Master {
    addons: Addons,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Site {
    shop: Namespace,
    own: Vec<Manifest>,
    masters: Nodes<Master>,
}

/// Each object is a manifest of its own.
fn plan(objects: impl IntoIterator<Item = Value>) -> Plan {
    let manifest = |(at, it)| Manifest::new(format!("own-{at}").parse().unwrap(), [Object::new(it).unwrap()]);
    let addons = Addons::new().with_kubectl(Command::new(path!("/usr/local/bin/kubectl")));
    let own = objects.into_iter().enumerate().map(manifest).collect();
    Site { shop: Namespace::new(name!("shop")), own, masters: Master { addons }.on([host()]) }.plan().unwrap()
}

fn object(api_version: &str, kind: &str, place: &str, mut body: Value) -> Value {
    body["metadata"] = match place.split_once('/') {
        Some((namespace, name)) => json!({"namespace": namespace, "name": name}),
        None => json!({"name": place}),
    };
    (body["apiVersion"], body["kind"]) = (api_version.into(), kind.into());
    body
}

fn service(place: &str, key: &str, value: &str) -> Value {
    object("v1", "Service", place, json!({"spec": {"ports": [{"port": 80}], key: value}}))
}

/// Objects that the server takes only after earlier ones, with a Widget that has that field.
fn dependent(field: &str) -> [Value; 6] {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {field: {"type": "string"}}}});
    let definition = json!({"spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }});
    let pod = json!({"spec": {"serviceAccountName": "runner", "containers": [{"name": "a", "image": "a:1"}]}});
    [
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", definition),
        object("example.com/v1", "Widget", "default/one", json!({field: "a"})),
        object("v1", "ServiceAccount", "default/runner", json!({})),
        object("v1", "Pod", "default/job", pod),
        service("shop/web", "type", "ClusterIP"),
        service("default/web", "clusterIP", "10.96.0.80"),
    ]
}

#[test]
fn every_refusal_is_named_before_any_change() {
    let node = machine();
    let plane = ControlPlane::start(&node, Kubernetes::V1_34, &[]);
    let wrong = [
        (service("default/field", "sessionAfinity", "None"), r#"unknown field "spec.sessionAfinity""#),
        (service("shop/field", "tpye", "NodePort"), r#"unknown field "spec.tpye""#),
        (service("shop/value", "type", "Nodeport"), r#"Unsupported value: "Nodeport""#),
        (service("shpo/web", "type", "NodePort"), r#"namespaces "shpo" not found"#),
        (object("example.com/v1", "Gadget", "default/one", json!({})), r#"no matches for kind "Gadget""#),
    ];
    let mixed = plan(dependent("size").into_iter().chain(wrong.iter().map(|(object, _)| object.clone())));
    for engine in [Engine::Salt, Engine::Ansible] {
        let outcome = attempt(&node, engine, &mixed).outcome;
        let said = outcome.stdout.replace(r#"\""#, "\"");
        assert!(!outcome.succeeded() && wrong.iter().all(|(_, reason)| said.contains(reason)), "{outcome}");
        assert!(
            !said.contains("- Pod") && !said.contains("- Widget") && !said.contains("- Service shop/web"),
            "{said}"
        );
        let kinds = "namespaces,services,serviceaccounts,configmaps,customresourcedefinitions";
        let held = plane.kubectl(["get", kinds, "--all-namespaces", "--output=name"]).run();
        assert!(["shop", "web", "runner", "calico", "widgets"].iter().all(|name| !held.contains(name)), "{held}");
    }

    // The second Widget fits only the definition that comes with it.
    for field in ["size", "colour"] {
        roll_out(&node, Engine::Salt, &plan(dependent(field)));
        assert_eq!(plane.get(["widget", "one"])[field], "a");
    }
    let [.., mut moved] = dependent("colour");
    moved["spec"]["clusterIP"] = "10.96.0.81".into();
    let outcome = attempt(&node, Engine::Salt, &plan([moved])).outcome;
    assert!(outcome.stdout.contains("would refuse") && outcome.stdout.contains("may not change once set"), "{outcome}");
}
