//! Connections through Services, NodePorts and hostPorts, and between workloads that do not run yet.

use calico_dsl::live::Live;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{
    assert_has, assert_verdicts, assert_verdicts_in, calico, dump, global, kubernetes, pod, protection, service, site,
};

fn services(more: &[Value]) -> Live {
    let mut exposed = pod("shop/web", "n1", "10.244.1.1", json!({ "app": "web" }));
    exposed["spec"]["containers"][0]["ports"][0]["hostPort"] = 8088.into();
    let mut balanced =
        service("ops/mon", json!({ "type": "LoadBalancer", "externalTrafficPolicy": "Local", "nodePort": 30082 }));
    balanced["spec"]["loadBalancerSourceRanges"] = json!(["203.0.113.0/24"]);
    balanced["status"] = json!({ "loadBalancer": { "ingress": [{ "ip": "192.0.2.100" }] } });
    let own = [
        exposed,
        balanced,
        service("shop/web", json!({ "type": "NodePort", "clusterIP": "10.96.3.3", "nodePort": 30080 })),
        service("shop/db", json!({ "clusterIP": "10.96.4.4" })),
    ];
    dump(&[&own, more].concat())
}

fn only_from(app: &str, source: Value) -> Value {
    global(
        "only",
        json!({ "selector": format!("app == '{app}'"), "ingress": [{ "action": "Allow", "source": source }] }),
    )
}

#[test]
fn ordinary_host_policy_does_not_close_a_node_port_or_a_host_port() {
    let protected = site().with(protection());
    let lines = ["203.0.113.9 n1 30080 allow", "203.0.113.9 n2 30080 allow", "203.0.113.9 n1 8088 allow"];
    assert_verdicts_in(&protected, &services(&[]), &lines);
    assert_verdicts_in(&protected, &services(&[]), &["203.0.113.9 n2 8088 deny", "203.0.113.9 n1 30081 deny"]);
    assert_verdicts(&protected, &["203.0.113.9 n1 30080 unknown", "203.0.113.9 n1 29999 deny"]);
}

#[test]
fn policy_before_dnat_sees_the_port_that_was_asked_for() {
    let closing = |port: u16| {
        let rule = json!({ "action": "Deny", "protocol": "TCP", "destination": { "ports": [port] } });
        let spec = json!({ "selector": "!has(projectcalico.org/namespace)", "preDNAT": true, "applyOnForward": true, "ingress": [rule] });
        services(&[global("early", spec)])
    };
    assert_verdicts_in(&site().with(protection()), &closing(30080), &["203.0.113.9 n1 30080 deny"]);
    assert_verdicts_in(
        &site().with(protection()),
        &closing(5432),
        &["203.0.113.9 n1 30080 allow", "203.0.113.9 n2 30080 deny"],
    );
}

#[test]
fn a_cluster_address_gets_the_verdict_of_its_pods() {
    let live = services(&[only_from("db", json!({ "selector": "app == 'mon'" }))]);
    let lines = [
        "shop/web 10.96.4.4 80 deny",
        "ops/mon 10.96.4.4 80 allow",
        "shop/web svc/shop/db 80 deny",
        "ops/mon 10.96.4.4 5432 deny",
    ];
    assert_verdicts_in(&site(), &live, &lines);
    assert_verdicts_in(
        &site().with(KubeProxy::Ipvs),
        &live,
        &["ops/mon 10.96.4.4 80 allow", "203.0.113.9 n1 30080 unknown"],
    );

    let second = pod("shop/db-2", "n1", "10.244.1.2", json!({ "app": "db", "closed": "" }));
    let closed = global("closed", json!({ "selector": "has(closed)", "types": ["Ingress"] }));
    assert_verdicts_in(&site(), &services(&[second, closed]), &["ops/mon svc/shop/db 80 unknown"]);
    let mut unready = kubernetes("v1", "Endpoints", "shop/db", Value::Null);
    unready["subsets"] = json!([{ "notReadyAddresses": [{ "ip": "10.244.2.1" }], "ports": [{ "port": 5432 }] }]);
    assert_verdicts_in(&site(), &services(&[unready.clone()]), &["ops/mon svc/shop/db 80 deny"]);

    // A rule that names the Service matches those that are not ready too.
    let rule = json!({ "action": "Allow", "destination": { "services": { "namespace": "shop", "name": "db" } } });
    let to_service = global("out", json!({ "selector": "app == 'web'", "types": ["Egress"], "egress": [rule] }));
    assert_verdicts_in(&site(), &services(&[unready, to_service]), &["shop/web shop/db 5432 allow"]);
}

#[test]
fn the_source_survives_only_on_the_node_of_the_pod() {
    let live = services(&[only_from("web", json!({ "nets": ["203.0.113.0/24"] }))]);
    assert_verdicts_in(&site(), &live, &["203.0.113.9 n1 30080 allow", "203.0.113.9 svc/shop/web 80 unknown"]);
    let answer = site().planned().reachability_in(&live).unwrap().reach("203.0.113.9", "n2", 30080).unwrap();
    assert_has(
        &answer.to_string(),
        &[": deny", "ingress of shop/web: the source is an address of the node that was asked"],
    );

    let live = services(&[only_from("mon", json!({ "nets": ["203.0.113.0/24", "198.51.100.0/24"] }))]);
    let lines = [
        "203.0.113.9 192.0.2.100 80 allow",
        "198.51.100.9 192.0.2.100 80 deny",
        "198.51.100.9 n2 30082 allow",
        "203.0.113.9 n1 30082 deny",
    ];
    assert_verdicts_in(&site(), &live, &lines);
}

fn endpoint(interface: &str) -> Value {
    let mut endpoint = calico("HostEndpoint", "own", json!({ "node": "n2", "interfaceName": interface }));
    endpoint["metadata"]["labels"] = json!({ "own": "" });
    endpoint
}

#[test]
fn untracked_policy_sees_a_hosts_request_on_its_link() {
    let untracked = |direction: &str, action: &str| {
        let spec = json!({ "selector": "has(own)", "doNotTrack": true, "applyOnForward": true, direction: [{ "action": action }] });
        let mut own = endpoint("eth0");
        own["spec"]["expectedIPs"] = json!([super::n2().address()]);
        own["spec"]["profiles"] = json!(["projectcalico-default-allow"]);
        services(&[own, global("raw", spec)])
    };
    assert_verdicts_in(&site(), &untracked("egress", "Deny"), &["n2 shop/db 5432 allow", "n2 10.96.4.4 80 deny"]);
    assert_verdicts_in(&site(), &untracked("egress", "Allow"), &["n2 shop/db 5432 allow", "n2 10.96.4.4 80 deny"]);
}

#[test]
fn a_masqueraded_packet_that_no_forwarded_policy_decides_meets_the_hosts_own() {
    let passing = |action: &str| {
        let rule = json!([{ "action": action }]);
        let spec = json!({ "selector": "has(own)", "applyOnForward": true, "ingress": rule, "egress": rule });
        services(&[endpoint("*"), global("through", spec)])
    };
    assert_verdicts_in(&site(), &passing("Pass"), &["203.0.113.9 n2 30080 deny", "shop/db 10.96.3.3 80 allow"]);
    assert_verdicts_in(&site(), &passing("Allow"), &["203.0.113.9 n2 30080 allow"]);
}

fn folder(files: &[(&str, String)]) -> Result<Live, calico_dsl::Error> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    Live::load([&folder])
}

#[test]
fn a_folder_of_workloads_is_enough() {
    let template = |app: &str| {
        let container = json!({ "ports": [{ "name": "data", "containerPort": 8080 }] });
        json!({ "template": { "metadata": { "labels": { "app": app } }, "spec": { "serviceAccountName": app, "containers": [container] } } })
    };
    let rule = json!({ "action": "Allow", "protocol": "TCP", "source": { "serviceAccounts": { "names": ["db", "backup"] } }, "destination": { "ports": ["data"] } });
    let objects = [
        kubernetes("apps/v1", "Deployment", "shop/web", template("web")),
        kubernetes("apps/v1", "StatefulSet", "shop/db", template("db")),
        kubernetes("apps/v1", "DaemonSet", "shop/agent", template("agent")),
        kubernetes("batch/v1", "CronJob", "shop/backup", json!({ "jobTemplate": { "spec": template("backup") } })),
        service("shop/web", json!({})),
        calico("NetworkPolicy", "shop/web", json!({ "selector": "app == 'web'", "ingress": [rule] })),
    ];
    let files = [
        ("all.yaml", objects.iter().map(|it| format!("---\n{it}\n")).collect()),
        ("values.yaml", "replicas: 2\n".into()),
        ("kustomization.yaml", "resources: [all.yaml]\n".into()),
        ("cluster.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n".into()),
    ];
    let live = folder(&files).unwrap();
    let lines = [
        "shop/db shop/web 8080 allow",
        "shop/db shop/web 8081 deny",
        "shop/backup svc/shop/web 80 allow",
        "shop/agent svc/shop/web 80 deny",
    ];
    assert_verdicts_in(&site(), &live, &lines);
    let all: Vec<_> = site().planned().reachability_in(&live).unwrap().all().iter().map(ToString::to_string).collect();
    assert!(all.contains(&"shop/backup, shop/db -> shop/web: TCP 8080".to_owned()), "{all:#?}");
}

#[test]
fn sources_that_a_tool_would_rewrite_are_not_guessed_at() {
    for file in [("Chart.yaml", "apiVersion: v2\nname: shop\n"), ("kustomization.yaml", "namespace: shop\n")] {
        assert_eq!(folder(&[(file.0, file.1.into())]).unwrap_err().diagnostics()[0].code(), "dump-unrendered");
    }
}

#[test]
fn of_the_felix_configurations_that_select_a_node_the_oldest_counts() {
    let of = |name: &str, year: u16, spec: Value| {
        let mut object = calico("FelixConfiguration", name, spec);
        (object["spec"]["nodeSelector"], object["metadata"]["creationTimestamp"]) =
            ("all()".into(), format!("{year}-01-01T00:00:00Z").into());
        object
    };
    for (year, verdict) in [(2020, "deny"), (2030, "allow")] {
        let live = dump(&[of("a", year, json!({})), of("b", 2025, json!({ "allowVXLANPacketsFromWorkloads": true }))]);
        assert_verdicts_in(&site(), &live, &[&format!("shop/web shop/db 4789/udp {verdict}")]);
    }
}
