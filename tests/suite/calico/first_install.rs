//! What real Calico needs to come up unaided, and to follow a change of its nodes. The lab has shown each of these.

use calico_dsl::format::systemd::Phase;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, host, hosts, node, node_env, object, objects, parts, text};

fn of_kind(plan: &Plan, api: &str, kind: &str) -> Vec<Value> {
    objects(plan).into_iter().filter(|object| object["apiVersion"] == api && object["kind"] == kind).collect()
}

fn on_kubernetes() -> Sketch {
    Sketch::new("3.32").with(KubernetesDatastore::default()).with(Bird::default())
}

#[test]
fn the_controller_does_not_wait_for_a_daemon_set_that_it_cannot_find() {
    let settings =
        |cluster: Sketch| of_kind(&cluster.planned(), "projectcalico.org/v3", "KubeControllersConfiguration").pop();
    let (usual, hosted) = (PolicyController::default(), Sketch::hosted("3.32").with(Bird::default()));
    let elsewhere = hosted.clone().with(usual.clone().with_namespace(name!("calico")));
    for cluster in [Sketch::bird("3.32").with(usual.clone()).workers(hosts(2)), elsewhere] {
        let controllers = settings(cluster).unwrap()["spec"]["controllers"].take();
        assert_eq!(controllers["policyMigration"], json!({ "enabled": "Disabled" }));
        // Without it, kube-controllers never releases a leaked address.
        assert!(controllers["node"]["leakGracePeriod"].is_string());
    }
    assert_eq!(settings(hosted.with(usual.clone())), None);
    assert_eq!(settings(Sketch::bird("3.31").with(usual).workers(hosts(2))), None);
}

#[test]
fn a_users_own_controller_settings_still_plan() {
    let own = json!({
        "apiVersion": "projectcalico.org/v3", "kind": "KubeControllersConfiguration", "metadata": { "name": "default" },
        "spec": { "controllers": { "node": { "hostEndpoint": { "autoCreate": "Enabled" } } } },
    });
    let cluster = Sketch::bird("3.32").with(PolicyController::default()).workers(hosts(1));
    let plan = cluster.with(Manifest::new(name!("own"), [Object::new(own).unwrap()])).planned();
    let [settings] = &of_kind(&plan, "projectcalico.org/v3", "KubeControllersConfiguration")[..] else { panic!() };
    let controllers = &settings["spec"]["controllers"];
    assert_eq!(
        [&controllers["node"]["hostEndpoint"]["autoCreate"], &controllers["policyMigration"]["enabled"]],
        ["Enabled", "Disabled"]
    );
}

#[test]
fn hosts_may_ask_only_for_the_tokens_that_the_roll_out_provides() {
    let names = |cluster: Sketch| {
        let roles = of_kind(&cluster.planned(), "rbac.authorization.k8s.io/v1", "Role");
        roles
            .iter()
            .find(|role| role["metadata"]["name"] == "calico-credentials")
            .map(|role| role["rules"][0]["resourceNames"].clone())
    };
    assert_eq!(names(on_kubernetes().workers(hosts(1))), Some(json!(["calico-cni-plugin", "calico-node"])));
    assert_eq!(names(Sketch::bird("3.32").workers(hosts(1))), Some(json!(["calico-cni-plugin"])));
    let own = parts![Containerd::default(), CalicoNode::default(), Cni::default().with_kubeconfig(path!("/etc/own"))];
    let datastore = KubernetesDatastore::default().with_kubeconfig(path!("/etc/own"));
    assert_eq!(names(Sketch::new("3.32").with(datastore).with(Bird::default()).role(own, hosts(1))), None);
    assert_eq!(names(Sketch::hosted("3.32").with(Bird::default())), None);
}

#[test]
fn docker_does_not_start_without_a_source_that_it_would_invent() {
    let plan = on_kubernetes().role(parts![Docker::default(), CalicoNode::default()], hosts(1)).planned();
    let unit = plan.host("w1").unwrap().unit("calico-node.service").unwrap().clone();
    let check = unit.commands(Phase::StartPre).last().unwrap();
    assert!(!check.ignores_failure());
    assert_eq!(check.argv().unwrap(), ["/usr/bin/stat", "--printf=", "/etc/calico/kubeconfig"]);
}

#[test]
fn calicoctl_on_the_applying_host_has_the_administrators_credentials() {
    let plan = on_kubernetes()
        .role(parts![Containerd::default(), Calicoctl::default(), Addons::default()], hosts(1))
        .planned();
    assert_eq!(crate::support::calicoctl(&plan, "w1")["spec"]["kubeconfig"], "/root/.kube/config");
}

#[test]
fn a_unit_waits_for_felix_and_runs_calicos_shutdown() {
    let plan = Sketch::bird("3.32").workers(hosts(1)).planned();
    assert_eq!(node_env(&plan, "w1")["FELIX_HEALTHENABLED"], "true");
    assert_eq!(
        node(&plan, "w1").readiness().unwrap().argv().unwrap(),
        ["/bin/calico-node", "-felix-ready", "-bird-live"]
    );
    assert_eq!(node(&plan, "w1").pre_stop().unwrap().argv().unwrap(), ["/bin/calico-node", "-shutdown"]);

    let silent = Sketch::bird("3.32").with(Felix::new().with_health_enabled(false)).workers(hosts(1)).planned();
    assert_eq!(node(&silent, "w1").readiness().unwrap().argv().unwrap(), ["/bin/calico-node", "-bird-live"]);
}

#[test]
fn a_host_outside_kubernetes_that_has_a_kubeconfig_gets_the_node_that_calico_looks_for() {
    let by_hand = CalicoNode::default().with_env(var!("KUBECONFIG"), "/etc/calico/own");
    for unit in [CalicoNode::default().with_api_access(true), by_hand] {
        let plan =
            Sketch::bird("3.32").role(parts![Containerd::default(), unit.outside_kubernetes()], hosts(1)).planned();
        assert!(node_env(&plan, "w1").contains_key("KUBECONFIG"));
        assert_eq!(of_kind(&plan, "v1", "Node").len(), 1);
        object(&plan, "ClusterRole", "calico-node");
    }
}

#[test]
fn calico_3_31_on_etcd_is_warned_of_unless_it_reaches_the_api() {
    let warns = |release, unit| Sketch::bird(release).workers_with(unit, hosts(1)).finds("node-startup-loops");
    assert!(warns("3.31", CalicoNode::default()));
    assert!(!warns("3.31", CalicoNode::default().with_api_access(true)));
    assert!(!warns("3.30", CalicoNode::default()) && !warns("3.32", CalicoNode::default()));
}

#[test]
fn labels_that_anything_selects_on_reach_nodes_that_have_registered_long_ago() {
    let labelled =
        host(1).with_label(label!("rack=a")).with_label(label!("tier=edge")).with_label(label!("unread=yes"));
    let role = parts![Containerd::default(), Kubelet::default(), CalicoNode::default(), Cni::default()];
    let peer = BgpPeer::router(name!("rack"), ip!("10.0.1.254"), 65001).with_node_selector(selector!("rack == 'a'"));
    let controller = PolicyController::default().with_pod(PodSettings::new().with_node_selector(label!("tier=edge")));
    for (cluster, calico_nodes) in [(on_kubernetes(), 0), (Sketch::bird("3.32"), 1)] {
        let plan = cluster.with(peer.clone()).with(controller.clone()).role(role.clone(), [labelled.clone()]).planned();
        assert_eq!(of_kind(&plan, "v1", "Node")[0]["metadata"]["labels"], json!({ "rack": "a", "tier": "edge" }));
        let own = of_kind(&plan, "projectcalico.org/v3", "Node");
        assert!(own.len() == calico_nodes && own.iter().all(|node| node["metadata"]["labels"]["rack"] == "a"));
    }
}

#[test]
fn a_units_as_number_is_stated_on_its_node_so_that_it_can_be_taken_back() {
    let plan = on_kubernetes().workers([host(1).with_as_number(65010)]).planned();
    assert_eq!(object(&plan, "Node", "w1")["metadata"]["annotations"]["projectcalico.org/ASNumber"], "65010");
}

#[test]
fn a_lone_typha_is_replaced_only_once_its_successor_is_ready() {
    let unavailable = |replicas| {
        let plan =
            Sketch::hosted("3.32").with(Bird::default()).with(Typha::default().with_replicas(replicas)).planned();
        object(&plan, "Deployment", "calico-typha")["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"].take()
    };
    assert_eq!([1, 2, 3].map(unavailable), [0, 1, 1]);
}

#[test]
fn a_host_is_prepared_for_just_what_the_plan_uses() {
    let role = parts![Containerd::default(), HostPreparation::default(), CalicoNode::default()];
    let plain =
        on_kubernetes().with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16"))).role(role.clone(), hosts(1)).planned();
    assert_eq!(text(&plain, "w1", "modules-load.d"), "nf_conntrack\nip_set\nipip\n");
    assert_eq!(text(&plain, "w1", "/etc/sysctl.d"), "net.ipv4.ip_forward = 1\n");
    for file in ["NetworkManager", "00-calico-dsl.network"] {
        assert!(
            ["cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico"]
                .iter()
                .all(|link| text(&plain, "w1", file).contains(link))
        );
    }

    let cluster = on_kubernetes()
        .with(IpPool::<Vxlan>::new(cidr!("fd00:10::/56")))
        .with(Nftables::default())
        .with(WireGuard::default());
    let other = cluster.role(role, [host(1).with_address(ip!("fd00::1"))]).planned();
    assert_eq!(text(&other, "w1", "modules-load.d"), "nf_conntrack\nnf_tables\nvxlan\nwireguard\n");
    assert_eq!(text(&other, "w1", "/etc/sysctl.d"), "net.ipv6.conf.all.forwarding = 1\n");
}
