//! The guards, the diff and the checks, against a dump and with no earlier tree.

use std::process::Command;

use calico_dsl::output::export::Engine;
use calico_dsl::output::{Diff, Effect, Tree};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{codes, find, installation, list, live, node, resource, variables};
use crate::support::{Sketch, hosts, objects};

fn sketch() -> Sketch {
    let pool = IpPool::<Ipip>::new(cidr!("10.244.0.0/16")).with_name(name!("pods"));
    Sketch::hosted("3.32").with(Bird::new()).with(pool).with(PolicyController::new())
}

/// The cluster that holds just what [`sketch`] plans, after an edit.
fn cluster(edit: impl FnOnce(&mut Vec<Value>)) -> Vec<Value> {
    let mut all = objects(&sketch().planned());
    all.extend(hosts(3).iter().map(node));
    edit(&mut all);
    all
}

fn diff(sketch: &Sketch, dump: &[Value]) -> Diff {
    let folder = tempfile::tempdir().unwrap();
    Tree::new(folder.path().join("out")).with_live(live(dump)).diff(&sketch.planned()).unwrap()
}

fn set(all: &mut [Value], name: &str, value: &str) {
    variables(all).retain(|it| it["name"] != name);
    variables(all).push(json!({ "name": name, "value": value }));
}

#[test]
fn a_cluster_that_holds_the_plan_has_no_changes_whatever_its_server_adds() {
    let dump = cluster(|all| {
        let daemon_set = find(all, "DaemonSet", "calico-node");
        daemon_set["status"] = json!({ "numberReady": 3 });
        daemon_set["spec"]["revisionHistoryLimit"] = json!(10);
        let node = &mut daemon_set["spec"]["template"]["spec"]["containers"][0];
        node["resources"]["requests"]["cpu"] = json!("0.25");
        node["livenessProbe"]["successThreshold"] = json!(1);
        find(all, "IPPool", "pods")["spec"]["allowedUses"] = json!(["Workload", "Tunnel"]);
    });
    let diff = diff(&sketch(), &dump);
    assert!(diff.is_empty() && diff.warnings().is_empty(), "{diff:#?}");
}

#[test]
fn each_guard_works_from_the_dump() {
    type Edit = fn(&mut Vec<Value>);
    let cases: [(&str, Edit); 12] = [
        ("migration-encapsulation", |all| find(all, "IPPool", "pods")["spec"]["ipipMode"] = json!("CrossSubnet")),
        ("migration-block-size", |all| find(all, "IPPool", "pods")["spec"]["blockSize"] = json!(24)),
        ("migration-pool-range", |all| find(all, "IPPool", "pods")["metadata"]["name"] = json!("default-pool")),
        ("migration-pool-range", |all| {
            *find(all, "IPPool", "pods") = resource("IPPool", "other", json!({ "cidr": "10.9.0.0/16" }))
        }),
        ("migration-datastore", |all| set(all, "DATASTORE_TYPE", "etcdv3")),
        ("migration-backend", |all| set(all, "CALICO_NETWORKING_BACKEND", "vxlan")),
        ("migration-data-plane", |all| set(all, "FELIX_BPFENABLED", "True")),
        ("migration-downgrade", |all| {
            all.push(resource("ClusterInformation", "default", json!({ "calicoVersion": "v3.33.0" })))
        }),
        ("migration-node-name", |all| find(all, "Node", "w2")["metadata"]["name"] = json!("w2.example.com")),
        ("migration-ipam", |all| {
            let template = &mut find(all, "ConfigMap", "calico-config")["data"]["cni_network_config"];
            *template = template.as_str().unwrap().replace("calico-ipam", "host-local").into();
        }),
        ("migration-installation", |all| {
            find(all, "DaemonSet", "calico-node")["metadata"]["name"] = json!("kube-proxy");
            all.push(resource("ClusterInformation", "default", json!({ "calicoVersion": "v3.32.1" })));
        }),
        ("migration-tunnel", |all| {
            let felix = find(all, "FelixConfiguration", "default");
            felix["spec"]["wireguardEnabled"] = json!(true);
            felix["metadata"]["annotations"] = json!({ "calico-dsl/stated": r#"[["spec","wireguardEnabled"]]"# });
        }),
    ];
    let plan = sketch().planned();
    for (code, edit) in cases {
        let (dump, folder) = (cluster(edit), tempfile::tempdir().unwrap());
        let tree = || Tree::new(folder.path().join("out")).with_live(live(&dump));
        assert_eq!(codes(diff(&sketch(), &dump).migrations()), [code]);
        assert_eq!(codes(tree().write(&plan).unwrap_err().diagnostics()), [code]);
        assert_eq!(codes(tree().export(&plan, Engine::Ansible).unwrap_err().diagnostics()), [code]);
        assert!(!folder.path().join("out/index.json").exists());
        tree().acknowledging(code).write(&plan).unwrap();
    }
}

#[test]
fn what_a_roll_out_leaves_alone_is_no_change() {
    let dump = cluster(|all| {
        find(all, "FelixConfiguration", "default")["spec"]["wireguardEnabled"] = json!(true);
        find(all, "ConfigMap", "calico-config")["data"]["calico_backend"] = json!("bird");
        all.push(resource("BGPConfiguration", "default", json!({ "asNumber": 65000 })));
        all.push(resource("BGPPeer", "router", json!({ "peerIP": "10.0.0.1", "asNumber": 65001 })));
        all.push(resource("IPPool", "other", json!({ "cidr": "10.9.0.0/16" })));
        // As after `kubectl set env`, which leaves the record of the last apply as it is.
        let applied = find(all, "DaemonSet", "calico-node").to_string();
        find(all, "DaemonSet", "calico-node")["metadata"]["annotations"] =
            json!({ "kubectl.kubernetes.io/last-applied-configuration": applied });
        set(all, "FELIX_BPFENABLED", "true");
    });
    assert_eq!(diff(&sketch(), &dump).changes(), []);
    assert_eq!(codes(&sketch().planned().check_against(&live(&dump)).unwrap()), ["live-unplanned-pool"]);

    let other_number = Sketch::hosted("3.32").with(Bird::new().with_as_number(65009)).with(NoDefaultPools::new());
    assert_eq!(codes(diff(&other_number, &dump).migrations()), ["migration-as-number"]);
}

#[test]
fn the_diff_lists_each_field_that_changes_or_goes() {
    let dump = cluster(|all| {
        set(all, "FELIX_DEFAULTENDPOINTTOHOSTACTION", "RETURN");
        set(all, "IP_AUTODETECTION_METHOD", "interface=bond0");
        set(all, "ETCD_PASSWORD", "hunter2");
        find(all, "DaemonSet", "calico-node")["spec"]["template"]["metadata"]["annotations"]["prometheus.io/port"] =
            json!("9091");
        find(all, "IPPool", "pods")["spec"]["natOutgoing"] = json!(false);
        let mut peer = resource("BGPPeer", "old", json!({ "peerIP": "10.0.0.1" }));
        peer["metadata"]["annotations"] = json!({ "calico-dsl/stated": "digest" });
        all.push(peer);
    });
    let diff = diff(&sketch(), &dump);
    let texts: Vec<_> = diff.changes().iter().map(|it| (it.subject(), it.old_text(), it.new_text())).collect();
    let old = "spec.template.metadata.annotations[prometheus.io/port]: \"9091\"\n\
        spec.template.spec.containers.calico-node.env.ETCD_PASSWORD: \"(hidden)\"\n\
        spec.template.spec.containers.calico-node.env.FELIX_DEFAULTENDPOINTTOHOSTACTION: \"RETURN\"\n\
        spec.template.spec.containers.calico-node.env.IP_AUTODETECTION_METHOD: \"interface=bond0\"\n";
    let new = "spec.template.spec.containers.calico-node.env.FELIX_DEFAULTENDPOINTTOHOSTACTION: \"ACCEPT\"\n\
        spec.template.spec.containers.calico-node.env.IP_AUTODETECTION_METHOD: \"can-reach=10.0.1.1\"\n";
    let expected = [
        ("DaemonSet kube-system/calico-node", Some(old), Some(new)),
        ("BGPPeer old", Some("spec.peerIP: \"10.0.0.1\"\n"), None),
        ("IPPool pods", Some(""), Some("spec.natOutgoing: true\n")),
    ];
    assert_eq!(texts, expected);
    let effects = diff.changes()[0].effects();
    assert!(effects.contains(&Effect::RestartsPods("DaemonSet kube-system/calico-node".into())), "{effects:?}");
    assert!(effects.contains(&Effect::Interrupts("traffic between nodes")), "{effects:?}");
}

#[test]
fn a_kind_that_the_dump_does_not_mention_is_unknown() {
    let nodes = Vec::from_iter(hosts(3).iter().map(node));
    let partial = diff(&sketch(), &nodes);
    assert!(partial.is_empty() && codes(partial.warnings()) == ["live-kind-missing"]);
    assert!(partial.warnings()[0].detail().contains("IPPool"));

    let no_pools = json!({ "apiVersion": "projectcalico.org/v3", "kind": "IPPoolList", "items": [] });
    let told = diff(&sketch(), &[no_pools]);
    assert_eq!(Vec::from_iter(told.changes().iter().map(|it| (it.subject(), it.old_text()))), [("IPPool pods", None)]);

    // The earlier tree still guards what the dump leaves out.
    let folder = tempfile::tempdir().unwrap();
    sketch().planned().write(&folder).unwrap();
    let other = Sketch::hosted("3.32")
        .with(Bird::new())
        .with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")).with_name(name!("pods")));
    let refusal = Tree::new(&folder).with_live(live(&nodes)).write(&other.planned()).unwrap_err();
    assert_eq!(codes(refusal.diagnostics()), ["migration-encapsulation"]);
}

#[test]
fn what_cannot_be_rolled_out_is_an_error() {
    let (plan, folder) = (sketch().plan().unwrap(), tempfile::tempdir().unwrap());
    let of_operator = live(&[installation()]);
    assert_eq!(codes(plan.check_against(&of_operator).unwrap_err().diagnostics()), ["live-operator"]);
    let tree = Tree::new(&folder).with_live(of_operator).acknowledging("migration-installation");
    assert_eq!(codes(tree.write(&plan).unwrap_err().diagnostics()), ["live-operator"]);

    let dump = cluster(|all| {
        find(all, "Deployment", "calico-kube-controllers")["spec"]["selector"]["matchLabels"]["more"] = json!("true");
        find(all, "Node", "w3")["metadata"]["annotations"]["projectcalico.org/IPv4Address"] = json!("192.0.2.3/24");
    });
    assert_eq!(
        codes(plan.check_against(&live(&dump)).unwrap_err().diagnostics()),
        ["live-selector", "live-other-address"]
    );
}

#[test]
fn all_four_commands_take_dumps() {
    let folder = tempfile::tempdir().unwrap();
    let hosts = "[kube_control_plane]\ncp1 ip=10.0.0.11\n[kube_node]\nw1 ip=10.0.1.1\n[etcd]\ncp1\n";
    let pool = resource(
        "IPPool",
        "pool-10-244-0-0-16",
        json!({ "cidr": "10.244.0.0/16", "vxlanMode": "Always", "natOutgoing": true }),
    );
    let nodes = list(&[node(&Host::new(name!("cp1"), ip!("10.0.0.11")))]);
    for (name, text) in
        [("hosts.ini", hosts), ("pools.json", &list(&[pool])), ("nodes.json", &nodes), ("empty.yaml", "")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let run = |words: &str| {
        let mut program = Command::new(env!("CARGO_BIN_EXE_prod"));
        let output = program.current_dir(&folder).args(words.split(' ')).args(["-i", "hosts.ini"]).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for command in ["check", "diff", "gen", "export ansible"] {
        let (status, text) = run(&format!("{command} --live pools.json --live nodes.json"));
        assert!(
            status == 1 && text.contains("migration-encapsulation") && text.contains("from vxlan (Always) to ipip"),
            "{text}"
        );
        let (status, text) = run(&format!("{command} --live empty.yaml"));
        assert!(
            status == 1 && text.contains("empty.yaml:1") && !folder.path().join("out/index.json").exists(),
            "{text}"
        );
    }
    for command in ["check", "gen", "export ansible"] {
        assert_eq!(
            run(&format!("{command} --live pools.json --acknowledge migration-encapsulation")).0,
            0,
            "{command}"
        );
    }
    let told = std::fs::read(folder.path().join("out/ansible/plan.json")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&told).unwrap()["acknowledged"], json!(["migration-encapsulation"]));
}
