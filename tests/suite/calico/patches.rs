//! Merge patches on generated objects.

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, object, pod, pod_env};

fn patch(api: &str, kind: &str, name: &str, spec: Value) -> Patch {
    Patch::new(json!({ "apiVersion": api, "kind": kind, "metadata": { "name": name }, "spec": spec })).unwrap()
}

fn on(calico: &'static str) -> Sketch {
    let pool = IpPool::<Ipip>::new(cidr!("10.64.0.0/16")).with_name(name!("pods"));
    Sketch::hosted(calico).with(Bird::new()).with(pool).with(PolicyController::new())
}

fn site() -> Sketch {
    on("3.32")
}

fn of_node(pod: Value) -> Patch {
    patch("apps/v1", "DaemonSet", "calico-node", json!({ "template": { "spec": pod } }))
}

#[test]
fn a_patch_changes_what_it_names_and_nothing_else() {
    let mut expected = pod(&site().planned(), "DaemonSet", "calico-node");
    expected["tolerations"] = json!([{ "operator": "Exists" }]);
    expected.as_object_mut().unwrap().remove("priorityClassName").unwrap();
    expected["initContainers"].as_array_mut().unwrap().remove(0);
    expected["containers"][0]["livenessProbe"]["periodSeconds"] = json!(30);
    expected["containers"].as_array_mut().unwrap().push(json!({ "name": "logs", "image": "busybox:1" }));
    let patched = site().with(of_node(json!({
        "tolerations": [{ "operator": "Exists" }],
        "priorityClassName": null,
        "initContainers": [{ "name": "upgrade-ipam", "$patch": "delete" }],
        "containers": [{ "name": "logs", "image": "busybox:1" }, { "name": "calico-node", "livenessProbe": { "periodSeconds": 30 } }],
    })));
    assert_eq!(pod(&patched.planned(), "DaemonSet", "calico-node"), expected);
    assert!(!patched.finds("patch-unchecked"));
    let mirrored = patched.with(Registry::new(endpoint!("mirror.example.com")));
    assert_eq!(mirrored.found("mirror-image-elsewhere"), ["`docker.io/library/busybox:1`"]);
}

#[test]
fn patches_apply_in_order() {
    let level = |value| {
        of_node(json!({ "containers": [{ "name": "calico-node", "env": [{ "name": "NOTE", "value": value }] }] }))
    };
    let twice = site().with(level("first")).with(level("second"));
    let env = pod_env(&pod(&twice.planned(), "DaemonSet", "calico-node"));
    assert_eq!([&env["NOTE"], &env["IP"]], ["second", "autodetect"]);
    assert!(twice.finds("patch-unchecked"));
}

#[test]
fn whatever_matches_nothing_is_an_error() {
    for (wrong, said) in [
        (patch("apps/v1", "DaemonSet", "calico-nod", json!({})), "the nearest is `calico-node`"),
        (patch("v1", "DaemonSet", "calico-node", json!({})), "its `apiVersion` is `apps/v1`"),
        (patch("apps/v1", "Deployment", "calico-typha", json!({})), "no such object"),
        (of_node(json!({ "containers": [{ "name": "node", "tty": true }] })), "containers[node]` is not there"),
        (of_node(json!({ "containers": [{ "tty": true }] })), "containers[].name"),
        (of_node(json!({ "volumes": [{ "name": "none", "$patch": "delete" }] })), "volumes[none]"),
        (of_node(json!({ "hostPID": null })), "`spec.template.spec.hostPID` is not there"),
        (of_node(json!({ "$patch": "replace" })), "not supported"),
    ] {
        let error = site().with(wrong).refused(&["patch-unmatched"]);
        assert!(error.contains(said), "{error}");
    }
    assert!(Patch::new(json!({ "spec": {} })).is_err());
    site().with(Bird::new()).with(of_node(json!({ "hostPID": true }))).refused(&["two-backends"]);
}

#[test]
fn a_namespace_tells_objects_apart_even_without_calico() {
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Plain {
        patch: Patch,
        own: Manifest,
    }

    let map = |metadata, data| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data });
    let plan = |metadata| {
        let maps = ["a", "b"].map(|it| Object::new(map(json!({ "name": "x", "namespace": it }), json!({}))).unwrap());
        Plain { patch: Patch::new(map(metadata, json!({ "k": "v" }))).unwrap(), own: Manifest::new(name!("own"), maps) }
            .plan()
    };
    let error = plan(json!({ "name": "x" })).unwrap_err();
    assert!(
        error.diagnostics()[0].field().unwrap().ends_with("patch") && error.to_string().contains("several namespaces")
    );
    let plan = plan(json!({ "name": "x", "namespace": "b" })).unwrap();
    let values: Vec<_> = plan.manifests()[0].objects().iter().map(|it| it.data().get::<String>("/data/k")).collect();
    assert_eq!(values, [None, Some("v".to_owned())]);
}

#[test]
fn a_patched_resource_is_never_silently_at_odds_with_the_plan() {
    let of_pool = |spec| patch("projectcalico.org/v3", "IPPool", "pods", spec);
    let without_nat = site().with(of_pool(json!({ "natOutgoing": false })));
    assert_eq!(object(&without_nat.planned(), "IPPool", "pods")["spec"]["natOutgoing"], false);
    without_nat.plan().unwrap();
    site().with(of_pool(json!({ "disableBGPExport": true }))).refused(&["pool-not-exported"]);
    site().with(of_pool(json!({ "ipipMode": "Never", "vxlanMode": "Always" }))).refused(&["patch-derived-field"]);
    on("3.30")
        .with(of_pool(json!({ "namespaceSelector": "all()" })))
        .refused(&["pool-contradiction", "release-lacks-setting"]);
    site().with(of_pool(json!({ "natOutgoin": false }))).refused(&["resource-unknown-field"]);
}
