//! The operator's own pod, its images, and what it accepts in an Installation.

use std::time::Duration;

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::operator::downloads;
use crate::support::{Sketch, hosts, object};

fn operated(release: &'static str, operator: Operator) -> Sketch {
    let parts = Sketch::new(release).with(KubernetesDatastore::new()).with(Bird::new()).with(operator);
    parts.with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16"))).role(Vec::new(), hosts(2))
}

fn patch(api: &str, kind: &str, name: &str, spec: Value) -> Patch {
    Patch::new(json!({ "apiVersion": api, "kind": kind, "metadata": { "name": name }, "spec": spec })).unwrap()
}

fn network(sketch: &Sketch) -> Value {
    object(&sketch.planned(), "Installation", "default")["spec"]["calicoNetwork"].take()
}

#[test]
fn its_own_pod_takes_settings_and_patches() {
    let pod = PodSettings::new()
        .with_env(var!("HTTPS_PROXY"), "http://192.0.2.80:3128")
        .with_node_selector(label!("infra=yes"));
    let operator = Operator::new().with_image(image!("example.com/operator:v1.42.3-fips")).with_own_pod(pod);
    let dns = json!({ "nameservers": ["192.0.2.53"] });
    let sketch = operated("3.32", operator).with(patch(
        "apps/v1",
        "Deployment",
        "tigera-operator",
        json!({ "template": { "spec": { "dnsConfig": dns } } }),
    ));
    let container = json!({
        "name": "tigera-operator",
        "image": "example.com/operator:v1.42.3-fips",
        "env": [{ "name": "HTTPS_PROXY", "value": "http://192.0.2.80:3128" }],
    });
    let selector = json!({ "infra": "yes", "kubernetes.io/os": "linux" });
    assert_eq!(
        downloads(&sketch.plan().unwrap())[1]["patch"]["spec"]["template"]["spec"],
        json!({ "containers": [container], "dnsConfig": dns, "nodeSelector": selector })
    );
    operated("3.32", Operator::new().with_image(image!("example.com/operator:v1.40.0")))
        .refused(&["operator-other-version"]);
}

#[test]
fn a_mirror_may_rename_the_images() {
    let mirror =
        Registry::new(endpoint!("registry.example.com")).with_image_path(path!("/vendor")).with_image_prefix("copy-");
    let plan = operated("3.32", Operator::new()).with(mirror.clone()).planned();
    let spec = object(&plan, "Installation", "default")["spec"].take();
    assert_eq!(
        [&spec["registry"], &spec["imagePath"], &spec["imagePrefix"]],
        ["registry.example.com/", "vendor", "copy-"]
    );
    let hosted = Sketch::hosted("3.32").with(Bird::new()).with(mirror).planned();
    let node = crate::support::pod(&hosted, "DaemonSet", "calico-node");
    assert_eq!(node["containers"][0]["image"], "registry.example.com/vendor/copy-node:v3.32.1");
}

#[test]
fn ebpf_finds_the_api_server_by_itself() {
    let managing = || Operator::new().with_kube_proxy_management(true);
    let found = network(&operated("3.31", managing()).with(Ebpf::new()));
    assert_eq!([&found["bpfNetworkBootstrap"], &found["kubeProxyManagement"]], ["Enabled"; 2]);
    let told = operated("3.31", Operator::new()).with(Ebpf::new()).with(ApiServer::new(ip!("10.0.1.1")));
    assert_eq!(network(&told)["bpfNetworkBootstrap"], Value::Null);
    operated("3.30", Operator::new()).with(Ebpf::new()).refused(&["ebpf-needs-api-server"]);
}

#[test]
fn what_the_release_s_operator_refuses_does_not_plan() {
    let waiting = || Operator::new().with_policy_wait(Duration::from_secs(10));
    let patched = |release, spec| {
        operated(release, Operator::new()).with(patch("operator.tigera.io/v1", "Installation", "default", spec))
    };
    let on_delete = PodSettings::new().with_update_strategy(UpdateStrategy::OnDelete);
    for (sketch, words) in [
        (operated("3.30", waiting()).with(Nftables::new()), "`with_policy_wait` beside `Nftables`"),
        (operated("3.32", Operator::new().with_kube_proxy_management(true)), "without `Ebpf`"),
        (operated("3.32", Operator::new()).with(Ebpf::new()).with(KubeProxy::Absent), "without an `ApiServer`"),
        (operated("3.32", Operator::new().with_pod(on_delete)), "OnDelete"),
        (patched("3.32", json!({ "nonPrivileged": "Enabled" })), "nonPrivileged"),
        (patched("3.32", json!({ "flexVolumePath": "volumes" })), "flexVolumePath"),
        (patched("3.32", json!({ "controlPlaneReplicas": 0 })), "controlPlaneReplicas"),
    ] {
        assert!(sketch.refused(&["operator-refuses-installation"]).contains(words), "{words}");
    }
    assert_eq!(network(&operated("3.31", waiting()).with(Nftables::new()))["linuxPolicySetupTimeoutSeconds"], 10);
    patched("3.31", json!({ "nonPrivileged": "Enabled" })).planned();
}

#[test]
fn felix_s_health_port_goes_where_the_operator_reads_it() {
    let plan = operated("3.32", Operator::new()).with(Felix::new().with_health_port(9199)).plan().unwrap();
    assert_eq!(object(&plan, "FelixConfiguration", "default")["spec"]["healthPort"], 9199);
}
