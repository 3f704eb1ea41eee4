//! The CNI plugin's keys and directories, from a role and from the DaemonSet.

use std::process::Command;
use std::time::Duration;

use calico_dsl::format::cni::Plugin;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl::value::AbsolutePath;
use serde_json::{Value, json};

use crate::support::{Sketch, hosts, object, objects, parts, plugin, pod, text, tls};

const CONFIG: AbsolutePath = path!("/var/lib/rancher/k3s/agent/etc/cni/net.d");
const BINARIES: AbsolutePath = path!("/var/lib/rancher/k3s/data/cni");

fn units(calico: &'static str, cni: Cni) -> Sketch {
    Sketch::bird(calico).role(parts![Containerd::new(), CalicoNode::new(), cni], hosts(2))
}

fn hosted(calico: SelfHosted) -> Plan {
    Sketch::new("3.32").with(Etcd::on(hosts(1)).with_tls(tls())).with(Bird::new()).with(calico).planned()
}

fn installed(plan: &Plan) -> Value {
    let config = &object(plan, "ConfigMap", "calico-config")["data"]["cni_network_config"];
    serde_json::from_str::<Value>(config.as_str().unwrap()).unwrap()["plugins"][0].clone()
}

#[test]
fn both_installations_write_the_same_keys() {
    let log = || CniLogFile::new(path!("/var/log/cni.log")).with_max_megabytes(5).with_max_days(2).with_max_files(3);
    let wait = Duration::from_millis(2500);
    let cni = Cni::new().with_ip_forwarding(true).with_policy_wait(wait).with_cni_log_file(log());
    let daemon_set = SelfHosted::new().with_ip_forwarding(true).with_policy_wait(wait).with_cni_log_file(log());
    let expected = json!({
        "container_settings": { "allow_ip_forwarding": true }, "policy_setup_timeout_seconds": 3,
        "log_file_path": "/var/log/cni.log", "log_file_max_size": 5, "log_file_max_age": 2, "log_file_max_count": 3,
    });
    let silent = plugin(&units("3.32", Cni::new().with_cni_log_file(None)).planned(), "w1");
    for entry in [plugin(&units("3.32", cni).planned(), "w1"), installed(&hosted(daemon_set))] {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!((&entry[key], silent.get(key)), (value, None), "{key}");
        }
    }
    units("2.6", Cni::new().with_ip_forwarding(true)).refused(&["release-lacks-setting"]);
    units("3.3", Cni::new().with_cni_log_file(log())).refused(&["release-lacks-setting"]);
    units("3.27", Cni::new().with_policy_wait(wait)).refused(&["release-lacks-setting"]);
}

#[test]
fn the_plugin_waits_where_felix_reports() {
    let waiting = |calico| units(calico, Cni::new().with_policy_wait(Duration::from_secs(10)));
    let prefix = |plan| objects(&plan).iter().find_map(|it| it["spec"].get("endpointStatusPathPrefix").cloned());
    assert_eq!(prefix(waiting("3.29").planned()), Some(json!("/var/run/calico")));
    assert_eq!(prefix(waiting("3.30").planned()), None);

    let at = |path: Option<AbsolutePath>| waiting("3.29").with(Felix::new().with_endpoint_status_path_prefix(path));
    let moved = at(Some(path!("/var/lib/calico")));
    assert_eq!(plugin(&moved.planned(), "w1")["endpoint_status_dir"], "/var/lib/calico/endpoint-status");
    assert!(!moved.finds("cni-policy-wait-blind"));
    assert!(at(None).finds("cni-policy-wait-blind") && at(Some(path!("/srv"))).finds("cni-policy-wait-blind"));
}

#[test]
fn a_role_takes_the_layout_of_k3s() {
    let cni = Cni::new().with_cni_config_directory(CONFIG).with_cni_binary_directory(BINARIES).with_bandwidth(true);
    let plan = units("3.32", cni).planned();
    assert_eq!(plugin(&plan, "w1")["kubernetes"]["kubeconfig"], format!("{CONFIG}/calico-kubeconfig"));
    let host = plan.host("w1").unwrap();
    assert!(host.file(format!("{CONFIG}/10-calico.conflist")).is_some());
    assert!(host.binaries().iter().all(|binary| binary.path().parent() == Some(BINARIES)));
    let from_image = BinarySource::image(image!("quay.io/calico/cni:v3.32.1"), path!("/opt/cni/bin/calico"));
    assert_eq!(*host.binaries()[0].source(), from_image);

    let out = tempfile::tempdir().unwrap();
    plan.export(Engine::Ansible, out.path()).unwrap();
    let has = |text: &str| Command::new("grep").args(["-rqF", text]).arg(out.path()).status().unwrap().success();
    assert!(has(&format!("{BINARIES}/bandwidth")) && has(&format!("Write {CONFIG}")));
    assert!(!has("/opt/cni/bin/bandwidth") && !has(" /etc/cni/net.d") && !has("'/etc/cni/net.d"));
}

#[test]
fn the_daemon_set_takes_the_layout_of_k3s() {
    let plan = hosted(SelfHosted::new().with_cni_config_directory(CONFIG).with_cni_binary_directory(BINARIES));
    assert_eq!(installed(&plan)["etcd_key_file"], format!("{CONFIG}/calico-tls/etcd-key"));
    let pod = pod(&plan, "DaemonSet", "calico-node");
    let list = |value: &Value| value.as_array().unwrap().clone();
    let source = |container: &Value, target: &str| {
        let mount = list(&container["volumeMounts"]).into_iter().find(|mount| mount["mountPath"] == target).unwrap();
        list(&pod["volumes"]).into_iter().find(|volume| volume["name"] == mount["name"]).unwrap()["hostPath"]["path"]
            .clone()
    };
    let installer = &pod["initContainers"][0];
    assert_eq!(source(installer, "/host/opt/cni/bin"), BINARIES.as_str());
    assert_eq!(source(installer, "/host/etc/cni/net.d"), CONFIG.as_str());
    assert_eq!(source(&pod["containers"][0], "/host/etc/cni/net.d"), CONFIG.as_str());
    assert!(list(&installer["env"]).contains(&json!({ "name": "CNI_NET_DIR", "value": CONFIG })));
}

#[test]
fn an_old_kubelet_is_told_the_directories() {
    let cni = Cni::new().with_cni_config_directory(CONFIG).with_cni_binary_directory(BINARIES);
    let plan =
        Sketch::bird("3.1").role(parts![Docker::new(), CalicoNode::new(), cni, Kubelet::new()], hosts(1)).planned();
    let flags = text(&plan, "w1", "kubelet.env");
    assert!(
        flags.contains(&format!("--cni-conf-dir={CONFIG}")) && flags.contains(&format!("--cni-bin-dir={BINARIES}"))
    );
}

#[test]
fn a_plugin_is_chained_once() {
    let calico =
        Plugin::new(name!("calico"), json!({ "container_settings": { "allow_ip_forwarding": true } })).unwrap();
    assert!(units("3.32", Cni::new().with_plugin(calico)).refused(&["cni-calico-twice"]).contains("`with_cni_keys`"));
    let own_portmap = Cni::new().with_plugin(Plugin::portmap());
    assert!(units("3.32", own_portmap.clone()).finds("cni-plugin-twice"));
    assert!(!units("3.32", own_portmap.with_portmap(false)).finds("cni-plugin-twice"));
}

#[test]
fn a_key_without_a_setter_leaves_the_rest_to_the_plan() {
    let keyed = |keys| units("3.32", Cni::new().with_cni_keys(keys));
    let plan = keyed(json!({ "num_queues": 4, "ipam": { "ipv4_pools": ["a"] } })).with(LinkMtu::new(1300)).planned();
    let calico = plugin(&plan, "w1");
    assert_eq!(
        [&calico["num_queues"], &calico["ipam"]["ipv4_pools"][0], &calico["ipam"]["type"]],
        [&json!(4), &json!("a"), &json!("calico-ipam")]
    );
    assert!(calico["mtu"].as_u64().unwrap() <= 1300);
    for keys in [json!({ "mtu": 1400 }), json!({ "ipam": { "type": "host-local" } }), json!(["mtu"]), json!(null)] {
        keyed(keys).refused(&["cni-key-derived"]);
    }
}
