//! The DaemonSet, Typha and the controller. `cargo xtask upstream` compares them with upstream's manifests.

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, host, hosts, node, node_env, object, parts, pod, pod_env, tls};

fn hosted() -> Sketch {
    Sketch::hosted("3.32").with(Bird::default())
}

fn on_etcd(daemon_set: SelfHosted) -> Sketch {
    Sketch::new("3.32")
        .with(Etcd::on(hosts(1)).with_tls(tls()))
        .with(Bird::default())
        .with(daemon_set)
        .role(Vec::new(), hosts(3))
}

#[test]
fn bird_is_probed_only_where_it_runs() {
    let probe = |sketch: Sketch| {
        pod(&sketch.planned(), "DaemonSet", "calico-node")["containers"][0]["readinessProbe"]["exec"]["command"].clone()
    };
    assert_eq!(probe(hosted()), json!(["/bin/calico-node", "-felix-ready", "-bird-ready"]));
    let vxlan = Sketch::hosted("3.32").with(VxlanBackend::default()).with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")));
    assert_eq!(probe(vxlan), json!(["/bin/calico-node", "-felix-ready"]));
}

#[test]
fn the_installed_plugin_reads_the_certificates_where_the_installer_puts_them() {
    let plan = on_etcd(SelfHosted::default()).planned();
    let config = object(&plan, "ConfigMap", "calico-config")["data"]["cni_network_config"].clone();
    let plugin = serde_json::from_str::<Value>(config.as_str().unwrap()).unwrap()["plugins"][0].clone();
    assert_eq!(
        [&plugin["etcd_key_file"], &plugin["nodename"]],
        ["/etc/cni/net.d/calico-tls/etcd-key", "__KUBERNETES_NODE_NAME__"]
    );
    assert_eq!(plugin.get("policy"), None, "on etcd, policy needs the controller");
    let install = &pod(&plan, "DaemonSet", "calico-node")["initContainers"][0];
    assert!(install["volumeMounts"].as_array().unwrap().iter().any(|mount| mount["mountPath"] == "/calico-secrets"));
}

#[test]
fn a_changed_cni_file_rolls_the_daemon_set() {
    let template =
        |daemon_set| object(&on_etcd(daemon_set).planned(), "DaemonSet", "calico-node")["spec"]["template"].clone();
    assert_ne!(template(SelfHosted::default()), template(SelfHosted::default().with_bandwidth(true)));
}

#[test]
fn a_host_runs_calico_node_once() {
    let with_unit = |sketch: Sketch, role| sketch.role(role, [host(9)]);
    let unit = |node: CalicoNode| parts![Containerd::default(), node];
    with_unit(hosted(), unit(CalicoNode::default())).refused(&["node-runs-twice"]);
    with_unit(hosted(), parts![Containerd::default(), Cni::default()]).refused(&["node-runs-twice"]);
    with_unit(on_etcd(SelfHosted::default()), unit(CalicoNode::default().outside_kubernetes())).planned();
    let elsewhere = SelfHosted::default().with_pod(PodSettings::new().with_node_selector(label!("calico=pod")));
    with_unit(on_etcd(elsewhere), unit(CalicoNode::default())).planned();

    let reflector = parts![Containerd::default(), CalicoNode::default(), RouteReflector::default()];
    let peered = on_etcd(SelfHosted::default()).with(BgpPeer::nodes(name!("rr"), RouteReflector::ALL));
    assert_eq!(node_env(&with_unit(peered, reflector).planned(), "w9")["NODENAME"], "w9");
}

#[test]
fn typha_is_sized_from_the_hosts() {
    let with = |typha: Typha, count| {
        Sketch::new("3.32")
            .with(KubernetesDatastore::default())
            .with(Bird::default())
            .with(SelfHosted::default())
            .with(typha)
            .role(Vec::new(), hosts(count))
    };
    for (count, replicas) in [(1, 1), (3, 2), (60, 3), (601, 4), (5000, 20)] {
        assert_eq!(
            object(&with(Typha::default(), count).planned(), "Deployment", "calico-typha")["spec"]["replicas"],
            replicas
        );
    }
    assert!(with(Typha::default().with_replicas(4), 3).finds("typha-replicas"));
    with(Typha::default().with_replicas(0), 3).refused(&["typha-unreachable"]);
    Sketch::bird("3.32").with(Typha::default()).workers(hosts(1)).refused(&["typha-unreachable"]);
    assert!(on_etcd(SelfHosted::default()).with(Typha::default()).finds("typha-on-etcd"));
}

#[test]
fn typha_s_tls_is_whole_on_both_sides() {
    let typha = Typha::default().with_tls(TyphaTls::new(name!("server"), name!("client")));
    let plan = hosted().with(typha.clone()).planned();
    let (server, client) = (pod(&plan, "Deployment", "calico-typha"), pod(&plan, "DaemonSet", "calico-node"));
    assert_eq!(
        [&pod_env(&server)["TYPHA_CLIENTCN"], &pod_env(&client)["FELIX_TYPHACN"]],
        ["typha-client", "typha-server"]
    );
    for (pod, secret, files) in [
        (server, "server", ["TYPHA_CAFILE", "TYPHA_SERVERCERTFILE", "TYPHA_SERVERKEYFILE"]),
        (client, "client", ["FELIX_TYPHACAFILE", "FELIX_TYPHACERTFILE", "FELIX_TYPHAKEYFILE"]),
    ] {
        let mount = pod["containers"][0]["volumeMounts"]
            .as_array()
            .unwrap()
            .iter()
            .find(|mount| mount["name"] == secret)
            .unwrap();
        assert!(
            files
                .iter()
                .all(|file| pod_env(&pod)[file].as_str().unwrap().starts_with(mount["mountPath"].as_str().unwrap()))
        );
    }
    let units = Sketch::new("3.32")
        .with(KubernetesDatastore::default())
        .with(Bird::default())
        .with(typha)
        .workers(hosts(2))
        .planned();
    assert_eq!(node_env(&units, "w1")["FELIX_TYPHAKEYFILE"], "/etc/calico/typha/tls.key");
    assert!(node(&units, "w1").mounts().iter().any(|mount| mount.target().as_str() == "/etc/calico/typha"));
}

#[test]
fn ebpf_points_every_client_at_the_real_api_server() {
    let sketch = hosted()
        .with(Ebpf::default())
        .with(ApiServer::new(endpoint!("api.example.com")))
        .with(Typha::default())
        .with(PolicyController::default());
    let plan = sketch.clone().with(Nftables::default()).planned();
    for (kind, name) in
        [("DaemonSet", "calico-node"), ("Deployment", "calico-typha"), ("Deployment", "calico-kube-controllers")]
    {
        let env = pod_env(&pod(&plan, kind, name));
        assert_eq!([&env["KUBERNETES_SERVICE_HOST"], &env["KUBERNETES_SERVICE_PORT"]], ["api.example.com", "6443"]);
    }
    assert_eq!(pod_env(&pod(&plan, "DaemonSet", "calico-node"))["FELIX_BPFENABLED"], "true");
    assert_eq!(object(&plan, "FelixConfiguration", "default")["spec"], json!({ "nftablesMode": "Enabled" }));
    sketch.role(Vec::new(), [host(9).with_architecture(Architecture::S390x)]).refused(&["ebpf-architecture"]);
}

#[test]
fn workloads_take_the_operator_s_settings() {
    let settings = PodSettings::new()
        .with_resources(Resources::new().with_memory_limit(quantity!("1Gi")))
        .with_toleration(taint!("dedicated=infra:NoExecute"))
        .with_node_selector(label!("infra=yes"))
        .with_pull_secret(name!("mirror"))
        .with_env(var!("LOG_LEVEL"), "debug");
    let plan = hosted().with(PolicyController::default().with_pod(settings).with_namespace(name!("calico"))).planned();
    let pod = pod(&plan, "Deployment", "calico-kube-controllers");
    assert_eq!(pod["containers"][0]["resources"], json!({ "limits": { "memory": "1Gi" } }));
    assert_eq!(pod["tolerations"][3], json!({ "key": "dedicated", "value": "infra", "effect": "NoExecute" }));
    assert_eq!(pod["nodeSelector"], json!({ "kubernetes.io/os": "linux", "infra": "yes" }));
    assert_eq!(json!([pod["imagePullSecrets"], pod_env(&pod)["LOG_LEVEL"]]), json!([[{ "name": "mirror" }], "debug"]));
    assert_eq!(plan.manifests()[0].objects()[0].kind(), "Namespace");

    hosted().with(PolicyController::default().with_namespace(name!("a.b"))).refused(&["bad-object"]);
    let clash = PodSettings::new().with_env(var!("TYPHA_DATASTORETYPE"), "etcdv3");
    hosted().with(Typha::default().with_pod(clash)).refused(&["variable-clash"]);
}

#[test]
fn node_selectors_are_judged_by_what_is_known() {
    let pod = |label| PodSettings::new().with_node_selector(label);
    let on_arm = SelfHosted::new().with_pod(pod(label!("kubernetes.io/arch=arm64")));
    on_etcd(on_arm).workers([host(9)]).planned();
    let typha = Typha::new().with_pod(pod(label!("node-role.kubernetes.io/control-plane=")));
    let plan = hosted().with(typha).role(Vec::new(), (4..60).map(host)).planned();
    assert_eq!(object(&plan, "Deployment", "calico-typha")["spec"]["replicas"], 3);
}
