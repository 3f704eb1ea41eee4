//! Faults from public bug reports, restated. The inputs are reconstructions, and the expected results are model-labelled.
//!
//! Those about the kubelet, Felix's names and a previous render are tested with their subjects.

use calico_dsl::format::cni::{CniVersion, Plugin};
use calico_dsl::prelude::*;
use calico_dsl::value::Cidr;
use serde_json::json;

use crate::support::{
    Sketch, calicoctl, host, hosts, node, node_env, object, objects, parts, plugin, pod, pod_env, text, tls,
};

fn units() -> [Plan; 3] {
    let node = CalicoNode::default;
    let roles =
        [parts![Containerd::default(), node()], parts![Docker::default(), node()], parts![Podman::default(), node()]];
    roles.map(|role| Sketch::bird("3.32").role(role, hosts(1)).planned())
}

#[test]
fn the_cni_file_is_strict_json() {
    assert_eq!(plugin(&Sketch::bird("3.1").workers(hosts(1)).planned(), "w1")["log_level"], "info");
}

#[test]
fn a_unit_is_one_whole_command_that_restarts_and_clears_its_name() {
    for plan in units() {
        let unit = text(&plan, "w1", ".service").replace(" \\\n ", "");
        let values = |key: &str| unit.lines().filter_map(|line| line.strip_prefix(key)).collect::<Vec<_>>();
        assert_eq!((values("Restart="), values("RestartSec=")), (vec!["always"], vec!["10s"]));
        let [start] = values("ExecStart=")[..] else { panic!("{unit}") };
        assert!(
            start.contains(" CALICO_NETWORKING_BACKEND=bird ")
                && start.trim_end_matches(" calico-node").ends_with("/node:v3.32.1")
        );
        let before = values("ExecStartPre=-").join("\n");
        assert!(
            before.contains(" rm -f calico-node")
                || (before.contains("t delete -f calico-node") && before.contains("c rm calico-node"))
        );
        assert!(before.lines().any(|line| line.starts_with("/bin/mkdir") && line.contains(" /var/lib/calico")));
        assert!(node(&plan, "w1").mounts().contains(&Mount::read_write(path!("/var/lib/calico"))));
    }
}

#[test]
fn a_variable_never_lands_among_the_mounts() {
    let typha = Typha::default().with_tls(TyphaTls::new(name!("server"), name!("client")));
    let pod = pod(
        &Sketch::hosted("3.32").with(Bird::default()).with(typha).with(HostLocalIpam::default()).planned(),
        "Deployment",
        "calico-typha",
    );
    assert_eq!(pod_env(&pod)["USE_POD_CIDR"], "true");
    assert_eq!(
        pod["containers"][0]["volumeMounts"],
        json!([{ "name": "server", "mountPath": "/typha-tls", "readOnly": true }])
    );
    assert_eq!(pod["volumes"][0]["name"], "server");
}

#[test]
fn numbers_and_booleans_in_a_pod_are_strings() {
    let env = pod_env(&pod(
        &Sketch::hosted("3.32").with(Bird::default()).with(LinkMtu::new(1440)).planned(),
        "DaemonSet",
        "calico-node",
    ));
    assert_eq!([&env["FELIX_IPINIPMTU"], &env["FELIX_HEALTHENABLED"]], ["1440", "true"]);
}

#[test]
fn the_ipip_switch_follows_from_the_pools() {
    let switch =
        |sketch: Sketch| object(&sketch.planned(), "FelixConfiguration", "default")["spec"]["ipipEnabled"].clone();
    assert_eq!(
        switch(Sketch::hosted("3.32").with(VxlanBackend::default()).with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")))),
        false
    );
    assert_eq!(switch(Sketch::bird("3.32").with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))), true);
}

#[test]
fn every_client_gets_the_same_bracketed_endpoints_and_certificates() {
    let etcd = Etcd::on([ip!("2001:db8::1"), ip!("2001:db8::2"), ip!("2001:db8::3")]).with_tls(tls());
    let plan = Sketch::new("3.3")
        .with(etcd)
        .with(Bird::default())
        .with(PolicyController::default())
        .workers(hosts(2))
        .planned();
    let controller = pod(&plan, "Deployment", "calico-kube-controllers");
    let keys = [
        (
            "ETCD_ENDPOINTS",
            "etcd_endpoints",
            "etcdEndpoints",
            "https://[2001:db8::1]:2379,https://[2001:db8::2]:2379,https://[2001:db8::3]:2379",
        ),
        ("ETCD_CA_CERT_FILE", "etcd_ca_cert_file", "etcdCACertFile", "/var/lib/etcd/ca.pem"),
        ("ETCD_CERT_FILE", "etcd_cert_file", "etcdCertFile", "/var/lib/etcd/etcd-client.pem"),
        ("ETCD_KEY_FILE", "etcd_key_file", "etcdKeyFile", "/var/lib/etcd/etcd-client.pem"),
    ];
    for (variable, cni, config, value) in keys {
        let of_node = json!(node_env(&plan, "w2")[variable]);
        assert_eq!(
            [
                &of_node,
                &plugin(&plan, "w2")[cni],
                &calicoctl(&plan, "w2")["spec"][config],
                &pod_env(&controller)[variable]
            ],
            [value; 4]
        );
    }
    assert_eq!(controller["containers"][0]["volumeMounts"][0]["mountPath"], "/var/lib/etcd");
    assert!(
        node(&plan, "w2")
            .mounts()
            .iter()
            .any(|mount| mount.target().as_str() == "/var/lib/etcd" && mount.is_read_only())
    );
}

#[test]
fn only_an_ipv6_api_server_gets_brackets() {
    let cases = [
        ("[fd00:10:96::1]:443", "https://[fd00:10:96::1]:443"),
        ("10.96.0.1:443", "https://10.96.0.1:443"),
        ("api", "https://api:6443"),
    ];
    for (endpoint, url) in cases {
        let server = ApiServer::new(endpoint.parse::<calico_dsl::value::Endpoint>().unwrap());
        assert_eq!(
            plugin(&Sketch::bird("3.32").with(server).workers(hosts(1)).planned(), "w1")["kubernetes"]["k8s_api_root"],
            url
        );
    }
}

#[test]
fn a_router_id_cannot_be_shared_through_the_daemon_set() {
    let shared = SelfHosted::default().with_env(var!("CALICO_ROUTER_ID"), "192.0.2.1");
    Sketch::bird("3.32").with(shared).refused(&["variable-clash"]);
    let same = || hosts(3).into_iter().map(|host| host.with_router_id(ip!("192.0.2.1")));
    assert!(
        Sketch::bird("3.32")
            .with(SelfHosted::default())
            .role(Vec::new(), same())
            .refused(&["router-id"])
            .contains("hash")
    );
    Sketch::bird("3.32").workers(same()).refused(&["router-id"]);
}

#[test]
fn one_field_names_the_node_everywhere() {
    let named = [
        (Host::new(name!("worker-02"), ip!("10.0.1.2")).with_domain(name!("example.com")), "worker-02.example.com"),
        (Host::new(name!("node1"), ip!("10.0.1.2")).with_name(name!("k8s-a.example.com")), "k8s-a.example.com"),
    ];
    for (host, name) in named {
        let plan = Sketch::bird("3.32")
            .role(parts![Containerd::default(), CalicoNode::default(), Cni::default(), Kubelet::default()], [host])
            .planned();
        assert_eq!(
            [node_env(&plan, name)["NODENAME"].as_str(), plugin(&plan, name)["nodename"].as_str().unwrap()],
            [name; 2]
        );
        assert!(
            plan.host(name)
                .unwrap()
                .unit("kubelet.service")
                .unwrap()
                .render()
                .unwrap()
                .contains(&format!("--hostname-override={name}"))
        );
    }
}

#[test]
fn host_bits_are_shown_rather_than_masked() {
    assert!("10.149.0.0/12".parse::<Cidr>().unwrap_err().to_string().ends_with("10.144.0.0/12"));
}

#[test]
fn a_pool_lies_in_the_pod_range_unless_it_says_otherwise() {
    let (sketch, pool) = (Sketch::hosted("3.32").with(Bird::default()), IpPool::<Ipip>::new(cidr!("192.168.0.0/16")));
    let sketch = sketch.with(ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16")));
    sketch.clone().with(pool.clone()).refused(&["pool-outside-pod-range"]);
    sketch.clone().with(pool.outside_pod_range()).planned();
}

#[test]
fn a_pool_smaller_than_a_block_is_refused_however_it_is_delivered() {
    for line in ["2.6", "3.32"] {
        Sketch::bird(line).with(IpPool::<Ipip>::new(cidr!("10.0.0.0/32"))).refused(&["pool-block-size"]);
    }
    let by_hand = CalicoNode::default().with_env(var!("CALICO_IPV4POOL_CIDR"), "10.0.0.0/32");
    assert!(Sketch::bird("3.32").workers_with(by_hand, hosts(1)).refused(&["variable-clash"]).contains("IpPool"));
}

#[test]
fn pods_and_tunnels_get_one_mtu_from_the_link() {
    let ipip = Sketch::bird("2.6")
        .with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))
        .with(LinkMtu::new(1446))
        .workers(hosts(1))
        .planned();
    assert_eq!(
        (plugin(&ipip, "w1")["mtu"].as_u64(), node_env(&ipip, "w1")["FELIX_IPINIPMTU"].as_str()),
        (Some(1426), "1426")
    );
    let wireguard =
        Sketch::bird("3.32").with(WireGuard::default()).with(LinkMtu::new(9000)).workers(hosts(1)).planned();
    assert_eq!(
        (plugin(&wireguard, "w1")["mtu"].as_u64(), node_env(&wireguard, "w1")["FELIX_WIREGUARDMTU"].as_str()),
        (Some(8940), "8940")
    );
    let forced = Sketch::bird("3.32")
        .with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")))
        .with(LinkMtu::new(1500).with_pod_mtu(1500));
    assert!(forced.refused(&["mtu-too-large"]).contains("1500 exceeds 1450"));
}

#[test]
fn cross_subnet_hosts_state_their_prefix() {
    let sketch = Sketch::bird("3.3").with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")).cross_subnet());
    assert!(sketch.clone().workers([host(10), host(11)]).finds("subnet-unknown"));
    let stated = sketch.workers([10, 11].map(|number| host(number).with_subnet(cidr!("10.0.1.0/24"))));
    assert!(!stated.finds("subnet-unknown"));
    assert_eq!(node_env(&stated.planned(), "w10")["IP"], "10.0.1.10/24");
}

#[test]
fn an_ipip_pool_does_not_survive_a_switch_to_the_vxlan_backend() {
    let with =
        |line| Sketch::hosted(line).with(VxlanBackend::default()).with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")));
    with("3.30").refused(&["ipip-needs-bgp", "pool-unrouted"]);
    with("3.32").refused(&["pool-unrouted"]);
}

#[test]
fn the_controller_s_user_can_read_its_key() {
    let sketch = Sketch::new("3.32")
        .with(Etcd::on(hosts(1)).with_tls(tls()))
        .with(Bird::default())
        .with(PolicyController::default());
    let pod = pod(&sketch.workers(hosts(1)).planned(), "Deployment", "calico-kube-controllers");
    assert_eq!(pod["volumes"][0]["secret"], json!({ "secretName": "calico-etcd-secrets", "defaultMode": 288 }));
    assert_eq!(pod["securityContext"]["fsGroup"], 999);
}

#[test]
fn the_token_right_and_the_budget_suit_both_datastores() {
    for sketch in [Sketch::hosted("3.32"), Sketch::etcd("3.32").with(SelfHosted::default())] {
        let plan = sketch.with(Bird::default()).with(PolicyController::default()).planned();
        let token = json!({ "apiGroups": [""], "resources": ["serviceaccounts/token"], "resourceNames": ["calico-cni-plugin"], "verbs": ["create"] });
        assert!(object(&plan, "ClusterRole", "calico-node")["rules"].as_array().unwrap().contains(&token));
        assert!(objects(&plan).iter().all(|object| !object["apiVersion"].as_str().unwrap().starts_with("crd.")));
        assert_eq!(object(&plan, "PodDisruptionBudget", "calico-kube-controllers")["apiVersion"], "policy/v1");
    }
}

#[test]
fn calico_2_refuses_etcd_v3() {
    Sketch::new("2.6").with(Etcd::on(hosts(1))).refused(&["etcd-v3-on-calico-2"]);
}

#[test]
fn the_cni_version_is_one_that_every_plugin_speaks() {
    let old = Plugin::new(name!("tuning"), json!({})).unwrap().with_newest_version(CniVersion::V0_2_0);
    let with = |cni: Cni| {
        Sketch::bird("3.32")
            .role(parts![Containerd::default(), CalicoNode::default(), cni], hosts(1))
            .refused(&["cni-version"])
    };
    assert!(with(Cni::default().with_plugin(old)).contains("`tuning` stops at 0.2.0"));
    assert!(with(Cni::default().with_cni_version(CniVersion::V1_1_0)).contains("`calico` stops at 1.0.0"));
}

#[test]
fn a_short_image_is_pulled_and_run_by_its_full_name() {
    let node = CalicoNode::default().with_image(image!("calico/node:v3.14.1"));
    let unit = text(&Sketch::bird("3.32").workers_with(node, hosts(1)).planned(), "w1", ".service");
    assert_eq!((unit.matches(" docker.io/calico/node:v3.14.1").count(), unit.matches("calico/node:").count()), (2, 2));
}

#[test]
fn a_control_plane_that_is_not_peered_is_named() {
    let workers = [3, 4].map(|number| host(number).with_label(label!("worker=true")));
    let message = Sketch::etcd("3.32")
        .with(Bird::default().without_mesh())
        .with(BgpPeer::nodes(name!("workers"), RouteReflector::ALL).with_node_selector(selector!("has(worker)")))
        .role(parts![Containerd::default(), CalicoNode::default(), RouteReflector::default()], hosts(2))
        .workers(workers)
        .workers([Host::new(name!("cp1"), ip!("10.0.0.11"))])
        .refused(&["bgp-unreachable"]);
    assert!(message.contains("host cp1\n"), "{message}");
}

#[test]
fn a_bare_interface_is_not_a_detection_method() {
    assert!("eth1".parse::<Autodetection>().unwrap_err().to_string().contains("interface=eth1"));
}
