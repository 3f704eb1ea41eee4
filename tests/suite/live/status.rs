//! What `status` finds in a cluster that holds its plan but for one edit.

use calico_dsl::live::Status;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{find, live, node, resource, variables};
use crate::support::{Sketch, hosts, objects};

fn sketch() -> Sketch {
    let pool = IpPool::<Vxlan>::new(cidr!("10.244.0.0/28")).with_block_size(30).with_name(name!("pods"));
    let router =
        BgpPeer::router(name!("router"), ip!("10.0.0.1"), 65001).with_node_selector(selector!("has(kubernetes.io/os)"));
    Sketch::hosted("3.32").with(Bird::new()).with(pool).with(router).with(Typha::new())
}

fn core(kind: &str, name: &str, mut object: Value) -> Value {
    (object["apiVersion"], object["kind"]) = ("v1".into(), kind.into());
    (object["metadata"]["name"], object["metadata"]["namespace"]) = (name.into(), "kube-system".into());
    object
}

fn pod(app: &str, node: &Name) -> Value {
    let spec = json!({ "nodeName": node, "containers": [{ "name": app, "image": "calico/any:v3.32.1" }] });
    let pod = json!({ "metadata": { "labels": { "k8s-app": app } }, "spec": spec, "status": { "phase": "Running" } });
    core("Pod", &format!("{app}-{node}"), pod)
}

fn block(number: usize, node: &str, holders: &[Value]) -> Value {
    let attributes = Vec::from_iter(holders.iter().map(|it| json!({ "secondary": it })));
    let (range, places) = (format!("10.244.0.{}/30", 4 * number), Vec::from_iter(0..holders.len()));
    let spec =
        json!({ "cidr": range, "affinity": format!("host:{node}"), "allocations": places, "attributes": attributes });
    resource("IPAMBlock", &format!("block-{number}"), spec)
}

fn name(at: usize) -> String {
    hosts(3)[at].name().to_string()
}

/// The cluster after a roll-out of [`sketch`] and an edit.
fn status(edit: impl FnOnce(&mut Vec<Value>)) -> Status {
    let plan = sketch().plan().unwrap();
    let mut all = objects(&plan);
    all.iter_mut().for_each(|it| it["metadata"]["annotations"]["calico-dsl/stated"] = "[]".into());
    all.retain(|it| it["kind"] != "Node");
    for (at, host) in hosts(3).iter().enumerate() {
        let mut node = node(host);
        node["metadata"]["labels"] = json!({ "kubernetes.io/os": "linux" });
        node["metadata"]["annotations"]["projectcalico.org/IPv4VXLANTunnelAddr"] =
            format!("10.244.0.{}", 4 * at).into();
        node["status"] = json!({ "nodeInfo": { "kubeletVersion": "v1.34.3" }, "conditions": [{ "type": "Ready", "status": "True" }] });
        all.extend([
            node,
            pod("calico-node", host.name()),
            block(at, &name(at), &[json!({ "type": "vxlanTunnelAddress" })]),
        ]);
    }
    all.extend([
        pod("calico-typha", hosts(1)[0].name()),
        core("Endpoints", "calico-typha", json!({ "subsets": [{ "addresses": [{ "ip": hosts(1)[0].address() }] }] })),
        core("ConfigMap", "calico-dsl-record", json!({ "data": { "baseline": "{}" } })),
        json!({ "apiVersion": "projectcalico.org/v3", "kind": "IPPoolList", "items": [] }),
        json!({ "apiVersion": "projectcalico.org/v3", "kind": "BGPPeerList", "items": [] }),
    ]);
    edit(&mut all);
    plan.status(&live(&all))
}

#[track_caller]
fn assert_finds(code: &str, words: &str, edit: impl FnOnce(&mut Vec<Value>)) {
    let found: Vec<_> = status(edit).findings().iter().map(ToString::to_string).collect();
    assert!(found.iter().any(|it| it.contains(&format!("[{code}]")) && it.contains(words)), "{found:#?}");
}

#[test]
fn the_operators_tiers_may_wait_only_where_nothing_serves_calicos_api() {
    let waits = json!({ "conditions": [{ "type": "Degraded", "status": "True", "reason": "ResourceNotReady" }] });
    let tiers = json!({
        "apiVersion": "operator.tigera.io/v1", "kind": "TigeraStatus", "metadata": { "name": "tiers" }, "status": waits,
    });
    let is_degraded = |api: CalicoApi| {
        let status = sketch().with(api).planned().status(&live(std::slice::from_ref(&tiers)));
        super::codes(status.findings()).contains(&"operator-degraded")
    };
    assert!(is_degraded(CalicoApi::Native) && !is_degraded(CalicoApi::Calicoctl));
}

#[test]
fn on_etcd_ipams_settings_cannot_be_listed_and_are_no_finding() {
    let plan = Sketch::bird("3.32").with(Ipam::new().with_strict_affinity(true)).workers(hosts(1)).planned();
    let status = plan.status(&live(&[node(&hosts(1)[0])]));
    assert!(status.unseen().iter().any(|it| it.starts_with("IPAM's settings")), "{:?}", status.unseen());
    assert!(!status.findings().iter().any(|it| it.detail().contains("IPAM")), "{:#?}", status.findings());
}

#[test]
fn hosts_files_are_said_to_be_unseen_only_where_the_plan_has_some() {
    let mentions_files = |status: Status| status.unseen().iter().any(|it| it.starts_with("the files and units"));
    let units = Sketch::bird("3.32").workers(hosts(1)).planned();
    assert!(mentions_files(units.status(&live(&[node(&hosts(1)[0])]))));
    assert!(!mentions_files(status(|_| {})));
}

#[test]
fn other_spellings_defaults_and_applications_policies_are_no_drift() {
    let status = status(|all| {
        find(all, "BGPPeer", "router")["spec"]["nodeSelector"] = "has( kubernetes.io/os )".into();
        find(all, "IPPool", "pods")["spec"]["allowedUses"] = json!(["Tunnel", "Workload"]);
        let filled_in =
            json!({ "floatingIPs": "Disabled", "nftablesMode": "Auto", "defaultEndpointToHostAction": "Return" });
        all.push(resource("FelixConfiguration", &format!("node.{}", name(0)), filled_in));
        all.push(resource("NetworkPolicy", "db", json!({ "selector": "app == 'db'", "types": ["Ingress"] })));
    });
    assert!(status.findings().is_empty(), "{:#?}", status.findings());
    assert!(status.unseen()[0].starts_with("the BGP sessions of"));
}

#[test]
fn each_hand_edit_is_drift() {
    assert_finds("drift-field", "`spec.natOutgoing` unset where true is planned", |all| {
        find(all, "IPPool", "pods")["spec"]["natOutgoing"] = false.into();
    });
    assert_finds("drift-field", "ClusterRole calico-node has `rules[", |all| {
        find(all, "ClusterRole", "calico-node")["rules"].as_array_mut().unwrap().pop();
    });
    assert_finds("drift-missing", "BGPPeer router", |all| all.retain(|it| it["kind"] != "BGPPeer"));
    assert_finds("drift-left-over", "BGPPeer old", |all| {
        let mut old = find(all, "BGPPeer", "router").clone();
        old["metadata"]["name"] = "old".into();
        all.push(old);
    });
    assert_finds("drift-unplanned", "FELIX_VXLANPORT` set to \"1\"", |all| {
        let daemon_set = find(all, "DaemonSet", "calico-node");
        daemon_set["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
            daemon_set.to_string().into();
        variables(all).push(json!({ "name": "FELIX_VXLANPORT", "value": "1" }));
    });
    assert_finds("drift-unplanned", "`spec.listenPort` set to 180", |all| {
        find(all, "BGPConfiguration", "default")["spec"]["listenPort"] = 180.into();
    });
    assert_finds("drift-unplanned", "its own `asNumber`, 65009", |all| {
        find(all, "Node", &name(1))["metadata"]["annotations"]["projectcalico.org/ASNumber"] = "65009".into();
    });
    for (kind, object, spec) in [
        ("FelixConfiguration", format!("node.{}", name(1)), json!({ "vxlanPort": 8472 })),
        ("BGPPeer", "other".into(), json!({ "peerIP": "10.0.0.2", "asNumber": 65002 })),
        ("IPReservation", "other".into(), json!({ "reservedCIDRs": ["10.244.0.15"] })),
        ("HostEndpoint", "other".into(), json!({ "node": name(0), "interfaceName": "eth1" })),
    ] {
        assert_finds("drift-unplanned", &format!("{kind} {object}"), |all| all.push(resource(kind, &object, spec)));
    }
    assert_finds("live-unplanned-pool", "`more`", |all| {
        all.push(resource("IPPool", "more", json!({ "cidr": "10.9.0.0/16" })))
    });
    assert_finds("lifeline-cut-untyped", "`closed`", |all| {
        all.push(resource("GlobalNetworkPolicy", "closed", json!({ "selector": "all()", "types": ["Egress"] })));
    });
}

#[test]
fn a_value_that_may_be_a_credential_is_not_shown() {
    assert_finds("drift-field", "TOKEN` set to \"(hidden)\"", |all| {
        variables(all).push(json!({ "name": "TOKEN", "value": "hunter2" }))
    });
}

#[test]
fn each_fault_of_a_node_is_named() {
    let annotate = |key: &'static str, value: &'static str| {
        move |all: &mut Vec<Value>| {
            find(all, "Node", &name(1))["metadata"]["annotations"][format!("projectcalico.org/{key}")] = value.into()
        }
    };
    assert_finds("node-missing", "Kubernetes has no Node", |all| all.retain(|it| it["metadata"]["name"] != name(1)));
    assert_finds("node-missing", "has never started", annotate("IPv4Address", ""));
    assert_finds("live-other-address", "172.17.0.1, not", annotate("IPv4Address", "172.17.0.1/16"));
    assert_finds("node-tunnel-address", "none for IPv4", annotate("IPv4VXLANTunnelAddr", ""));
    assert_finds("node-tunnel-address", "is also that of", annotate("IPv4VXLANTunnelAddr", "10.244.0.0"));
    assert_finds("node-tunnel-address", "in no planned pool", annotate("IPv4VXLANTunnelAddr", "10.9.0.0"));
    assert_finds("node-unplanned", "host stray", |all| all.push(node(&Host::new(name!("stray"), ip!("10.0.9.9")))));
    assert_finds("node-not-ready", "its network: Calico is shutting down", |all| {
        let down = json!({ "type": "NetworkUnavailable", "status": "True", "message": "Calico is shutting down on this node" });
        find(all, "Node", &name(1))["status"]["conditions"] = json!([down]);
    });
    assert_finds("version-differs", "the kubelet is 1.35.0", |all| {
        find(all, "Node", &name(1))["status"]["nodeInfo"]["kubeletVersion"] = "v1.35.0".into();
    });
}

#[test]
fn each_fault_of_calicos_programs_is_named() {
    let [node, typha] = ["node", "typha"].map(|app| format!("calico-{app}-{}", name(0)));
    assert_finds("pod-missing", &name(0), |all| all.retain(|it| it["metadata"]["name"] != node));
    assert_finds("pod-not-ready", "`install-cni` waits with CrashLoopBackOff", |all| {
        let waiting = json!({ "name": "install-cni", "state": { "waiting": { "reason": "CrashLoopBackOff" } } });
        find(all, "Pod", &node)["status"] = json!({ "phase": "Pending", "initContainerStatuses": [waiting] });
    });
    assert_finds("pod-unscheduled", "calico-typha: no free ports", |all| {
        find(all, "Pod", &typha)["status"]["conditions"] =
            json!([{ "type": "PodScheduled", "status": "False", "message": "no free ports" }]);
    });
    assert_finds("version-differs", "calico-node is 3.31.0", |all| {
        find(all, "Pod", &node)["spec"]["containers"][0]["image"] = "calico/node:v3.31.0".into();
    });
    assert_finds("typha-no-endpoints", "kube-system/calico-typha", |all| {
        find(all, "Endpoints", "calico-typha")["subsets"] = Value::Null
    });
    assert_finds("operator-degraded", "`calico` is Degraded (PodFailure): it crashes", |all| {
        let status = json!({ "conditions": [{ "type": "Degraded", "status": "True", "reason": "PodFailure", "message": "it crashes" }] });
        all.push(json!({ "apiVersion": "operator.tigera.io/v1", "kind": "TigeraStatus", "metadata": { "name": "calico" }, "status": status }));
    });
    assert_finds("bgp-session-down", "the peer `router` at 10.0.0.1; BIRD says `Idle`", |all| {
        let mut kept = resource("CalicoNodeStatus", "watched", json!({ "node": name(0), "updatePeriodSeconds": 10 }));
        kept["status"] = json!({ "bgp": { "peersV4": [{ "peerIP": "10.0.0.1", "state": "Idle" }] } });
        all.push(kept);
    });
}

#[test]
fn addresses_that_run_out_or_leak_are_named() {
    let held = |time: &str| [json!({ "namespace": "shop", "pod": "web", "timestamp": format!("{time} +0000 UTC") })];
    assert_finds("ipam-no-free-block", "`pods` (10.244.0.0/28) has 3 in use", |all| all.push(block(3, &name(0), &[])));
    assert_finds("ipam-exhausted", "`pods`", |all| {
        all.push(resource("IPReservation", "all", json!({ "reservedCIDRs": ["10.244.0.0/24"] })))
    });
    assert_finds("ipam-leak", "the block 10.244.0.12/30 for the node `gone`", |all| all.push(block(3, "gone", &[])));
    assert_finds("ipam-leak", "10.244.0.8 for the pod shop/web", |all| {
        all.push(block(2, &name(2), &held("2026-01-31 12:00:00.5")))
    });
    // Its pod may have started after the pods were listed.
    assert!(status(|all| all.push(block(2, &name(2), &held("2999-01-31 12:00:00")))).findings().is_empty());
}

#[test]
fn a_roll_out_that_has_stopped_is_named_with_what_it_left() {
    assert_finds("rollout-unfinished", "ann@desk began at noon has died", |all| {
        let lease = json!({ "holder": { "by": "ann@desk", "since": "noon" }, "until": 1.5 });
        all.push(core("ConfigMap", "calico-dsl-lease", json!({ "data": { "lease": lease.to_string() } })));
    });
    assert_finds("rollout-unfinished", "temporary tier", |all| {
        all.push(resource("Tier", "calico-dsl-rollout", json!({})))
    });
    assert_finds("rollout-unfinished", "is paused", |all| {
        find(all, "DaemonSet", "calico-node")["spec"]["updateStrategy"]["type"] = "OnDelete".into();
    });
}

#[test]
fn a_dump_that_lacks_planned_kinds_is_not_called_well() {
    let status = status(|all| all.retain(|it| it["kind"] == "IPPool"));
    assert_eq!(super::codes(status.findings()), ["live-kind-missing"]);
    assert!(
        ["the Nodes", "Calico's pods", "the addresses in use"]
            .iter()
            .all(|it| status.unseen().contains(&it.to_string()))
    );
}
