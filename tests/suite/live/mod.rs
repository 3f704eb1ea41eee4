//! Dumps of a running cluster: reading them, comparing a plan with them, and importing them.

mod comparing;
mod dumps;
mod importing;
mod status;

use std::path::{Path, PathBuf};

use calico_dsl::live::Live;
use calico_dsl::prelude::*;
use calico_dsl::rule::Diagnostic;
use serde_json::{Value, json};

const TUNED: &str = include_str!("tuned.yaml");

fn beside(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("suite/live").join(name)
}

fn list(objects: &[Value]) -> String {
    json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string()
}

fn live(objects: &[Value]) -> Live {
    Live::from_text("dump.json", &list(objects)).unwrap()
}

fn tuned() -> Vec<Value> {
    Live::from_text("tuned.yaml", TUNED).unwrap().objects().map(|object| json!(object)).collect()
}

#[track_caller]
fn find<'a>(objects: &'a mut [Value], kind: &str, name: &str) -> &'a mut Value {
    objects.iter_mut().find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap()
}

/// The variables of calico-node's container.
fn variables(objects: &mut [Value]) -> &mut Vec<Value> {
    find(objects, "DaemonSet", "calico-node")["spec"]["template"]["spec"]["containers"][0]["env"]
        .as_array_mut()
        .unwrap()
}

fn resource(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "projectcalico.org/v3", "kind": kind, "metadata": { "name": name }, "spec": spec })
}

fn node(host: &Host) -> Value {
    let annotations = json!({ "projectcalico.org/IPv4Address": format!("{}/24", host.address()) });
    json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": host.name(), "annotations": annotations } })
}

fn installation() -> Value {
    json!({ "apiVersion": "operator.tigera.io/v1", "kind": "Installation", "metadata": { "name": "default" }, "spec": {} })
}

fn codes(findings: &[Diagnostic]) -> Vec<&'static str> {
    findings.iter().map(Diagnostic::code).collect()
}
