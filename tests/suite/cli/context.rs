//! `dump`, `status` and `--context`, with a stand-in for kubectl and calicoctl.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use calico_dsl::live::Live;
use serde_json::{Value, json};

use super::{Desk, Outcome, assert_has};

fn object(api: &str, kind: &str, name: &str, more: Value) -> Value {
    let mut object = more;
    (object["apiVersion"], object["kind"], object["metadata"]["name"]) = (api.into(), kind.into(), name.into());
    object
}

/// A desk whose cluster holds what `switchable` plans on etcd, after an edit of what the stand-in serves.
fn desk(edit: impl FnOnce(&mut Value)) -> Desk {
    let desk = Desk::new();
    desk.run("gen", 0);
    let planned = Live::load([desk.path("out/cluster")]).unwrap();
    let (mut calico, mut others): (Vec<_>, Vec<_>) =
        planned.objects().map(|it| json!(it)).partition(|it| it["apiVersion"] == "projectcalico.org/v3");
    calico.retain(|it| it["kind"] != "Node");
    calico.push(object(
        "projectcalico.org/v3",
        "ClusterInformation",
        "default",
        json!({ "spec": { "calicoVersion": "v3.32.1" } }),
    ));
    for (at, (name, address)) in
        [("cp1", "0.11"), ("cp2", "0.12"), ("cp3", "0.13"), ("w1", "1.1"), ("w2", "1.2")].iter().enumerate()
    {
        let bgp = json!({ "ipv4Address": format!("10.0.{address}/16"), "ipv4IPIPTunnelAddr": format!("10.64.{at}.0") });
        calico.push(object("projectcalico.org/v3", "Node", name, json!({ "spec": { "bgp": bgp } })));
        let status = json!({ "nodeInfo": { "kubeletVersion": "v1.34.3" }, "conditions": [{ "type": "Ready", "status": "True" }] });
        others.push(object("v1", "Node", name, json!({ "status": status })));
    }
    let private = json!({ "metadata": { "namespace": "kube-system" }, "data": { "password": "hunter2" } });
    others.extend(["Secret", "ConfigMap"].map(|kind| object("v1", kind, "cloud", private.clone())));
    let ipam = "Found 1 IPAM blocks.\n IPAM block 10.64.0.0/26 affinity=host:cp1:\n  \
                10.64.0.0 allocated; attrs Main:ipip-tunnel-addr-cp1 Extra:node=cp1,type=ipipTunnelAddress\n";
    let mut served = json!({ "kubectl": others, "calicoctl": calico, "ipam": ipam });
    edit(&mut served);
    desk.write("served.json", &served.to_string());
    fs::create_dir(desk.path("bin")).unwrap();
    for name in ["kubectl", "calicoctl", "curl"] {
        symlink(env!("CARGO_BIN_EXE_client"), desk.path("bin").join(name)).unwrap();
    }
    desk
}

#[track_caller]
fn run(desk: &Desk, arguments: &str, status: i32) -> Outcome {
    let outcome = Outcome::of(desk.switchable(arguments).env("PATH", desk.path("bin")));
    assert_eq!(outcome.status, status, "{arguments}\n{}{}", outcome.stdout, outcome.stderr);
    outcome
}

#[test]
fn a_dump_tells_what_the_cluster_itself_does_and_holds_no_credential() {
    let desk = desk(|_| {});
    run(&desk, "dump --out saved --context prod", 0);
    let direct = run(&desk, "status --context prod", 0).stdout;
    assert_has(
        &direct,
        &["cp1   ready", "10.0.0.11", "10.64.0.0/13  1     524287  8191", "not seen: the BGP sessions of cp1"],
    );
    assert_eq!(run(&desk, "status --live saved", 0).stdout, direct);
    let from_input =
        Outcome::of(desk.switchable("status --live -").stdin(fs::File::open(desk.path("saved/cluster.json")).unwrap()));
    assert_eq!(from_input.stdout, direct);
    assert_has(&run(&desk, "diff --context prod", 0).stdout, &["no changes\n"]);
    fs::write(desk.path("partial.yaml"), "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n").unwrap();
    assert_has(&run(&desk, "diff --live partial.yaml", 0).stdout, &["; not compared with the cluster: ", "IPPool"]);

    assert!(!desk.read("saved/cluster.json").contains("hunter2"));
    assert_eq!(fs::metadata(desk.path("saved/cluster.json")).unwrap().permissions().mode() & 0o777, 0o600);
    for call in desk.read("calls").lines() {
        let only_reads = ["kubectl --context=prod get ", "calicoctl get ", "calicoctl ipam check "]
            .iter()
            .any(|it| call.starts_with(it));
        assert!(only_reads && !call.to_lowercase().contains("secret"), "{call}");
    }
}

#[test]
fn nothing_is_run_without_the_option() {
    let desk = desk(|_| {});
    ["check", "diff", "gen", "export ansible", "reach w1 w2 22"].iter().for_each(|command| _ = run(&desk, command, 0));
    assert_has(&run(&desk, "status", 2).stderr, &["--live", "--context"]);
    assert!(!desk.path("calls").exists());
}

#[test]
fn a_command_that_fails_is_named_and_leaves_the_last_dump() {
    let forbidden = "Error from server (Forbidden): pods is forbidden";
    let desk = desk(|served| served["refused"] = json!({ "Pod.v1": forbidden }));
    desk.write("saved/cluster.json", "earlier");
    let said = run(&desk, "dump --out saved", 1).stderr;
    assert_has(
        &said,
        &["error[dump-command]", &format!("`kubectl get Pod.v1. --all-namespaces --output=json`: {forbidden}")],
    );
    assert_eq!(desk.read("saved/cluster.json"), "earlier");
    assert_has(
        &Outcome::of(desk.switchable("status --context prod").env("PATH", "")).stderr,
        &["`kubectl --context=prod get"],
    );
}

#[test]
fn only_a_kind_that_the_server_lacks_counts_as_empty() {
    let lacking = |part: &str| {
        desk(|served| served["refused"] = json!({ part: "error: the server doesn't have a resource type" }))
    };
    assert_has(&run(&lacking("servicecidr"), "dump --out hosts.ini", 1).stderr, &["error[dump-unwritable]"]);
    assert_has(&run(&lacking("Node.v1"), "dump --out saved", 1).stderr, &["error[dump-command]"]);
}

#[test]
fn sessions_and_addresses_are_read_from_what_bird_and_calicoctl_print() {
    let desk = |allowed: &str| {
        desk(|served| {
            let metadata = json!({ "namespace": "kube-system", "labels": { "k8s-app": "calico-node" } });
            let pod = json!({ "metadata": metadata, "spec": { "nodeName": "cp1" }, "status": { "phase": "Running" } });
            served["kubectl"].as_array_mut().unwrap().push(object("v1", "Pod", "calico-node-x", pod));
            served["auth"] = allowed.into();
            served["exec"] = "BIRD v0.3.3 ready.\nname proto table state since info\nkernel1 Kernel master up 12:00:00\n\
                Mesh_10_0_0_12 BGP master up 12:00:00 Established\nMesh_10_0_0_13 BGP master up 2026-01-31 Established\n\
                Mesh_10_0_1_1 BGP master start 12:00:00 Active        Socket: Connection refused\n"
                .into();
            let leaked = "  10.64.0.9 allocated; attrs Main:k8s-pod-network.1 Extra:namespace=shop,node=cp1,pod=web,timestamp=2026-01-31 12:00:00.5 +0000 UTC\n";
            served["ipam"] = format!("{}{leaked}", served["ipam"].as_str().unwrap()).into();
        })
    };
    let said = run(&desk("yes"), "status --context prod", 1).stdout;
    assert_has(
        &said,
        &["2/4", "with `w1` at 10.0.1.1; BIRD says `Active Socket: Connection refused`", "`w2` at 10.0.1.2, of which"],
    );
    assert_has(&said, &["10.64.0.9 for the pod shop/web", "3 findings"]);

    let report: Value =
        serde_json::from_str(&run(&desk("no"), "status --context prod --format json", 1).stdout).unwrap();
    assert_eq!(
        (&report["findings"][0]["code"], &report["nodes"]["cp1"]["sessions"]),
        (&json!("ipam-leak"), &Value::Null)
    );
    assert_has(&report["unseen"].to_string(), &["may not run `kubectl exec`"]);
}

#[test]
fn the_import_reads_a_context_too() {
    let desk = desk(|_| {});
    let outcome = Outcome::of(
        desk.command(env!("CARGO_BIN_EXE_import"), "--context prod --out prod").env("PATH", desk.path("bin")),
    );
    assert!(desk.read("prod/src/cluster.rs").contains("10.64.0.0/13"), "{}", outcome.stderr);
    assert_has(&desk.read("prod/.github/workflows/calico.yml"), &["gen --check", "--format markdown"]);
}

#[test]
fn pin_writes_all_of_a_release_or_nothing() {
    let pod = json!({ "spec": { "template": { "spec": { "containers": [{ "name": "a", "image": "quay.io/tigera/operator:v1.42.8" }] } } } });
    let manifest = object("apps/v1", "Deployment", "tigera-operator", pod).to_string();
    let names = ["crds", "tigera-operator", "operator-crds", "v3_projectcalico_org"];
    let desk =
        desk(|served| served["curl"] = names.iter().map(|name| (format!("{name}.yaml"), manifest.as_str())).collect());
    let pin = |release, status| {
        let outcome = Outcome::of(
            desk.command(env!("CARGO_BIN_EXE_switchable"), &format!("pin {release}")).env("PATH", desk.path("bin")),
        );
        assert_eq!(outcome.status, status, "{}", outcome.stderr);
        outcome.stderr
    };
    pin("3.31.9", 0);
    pin("3.32.2", 0);
    let text = desk.read("pins.json");
    let pins: Value = text.parse().unwrap();
    assert_eq!(["3.31.9", "3.32.2"].map(|it| pins[it]["files"].as_object().unwrap().len()), [3, 4]);
    assert_eq!(pins["3.32.2"]["operator"], "quay.io/tigera/operator:v1.42.8");
    assert_has(
        &desk.read("calls"),
        &["https://raw.githubusercontent.com/projectcalico/calico/v3.31.9/manifests/crds.yaml"],
    );
    assert_has(&pin("3.32.4", 1), &["v3_projectcalico_org-v1beta1.yaml", "404"]);
    assert_eq!(desk.read("pins.json"), text);
}
