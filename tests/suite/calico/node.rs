//! calico-node's unit, and the CNI file beside it.

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, calicoctl, host, hosts, node, node_env, object, objects, parts, plugin, text};

#[test]
fn every_runtime_gets_the_same_container() {
    let host = host(1).with_domain(name!("example.com")).with_address(ip!("fd00::1"));
    let settings = CalicoNode::default().with_env(var!("NOTE"), "a b");
    let plans = [parts![Containerd::default()], parts![Docker::default()], parts![Podman::default(), CriO::default()]]
        .map(|mut role| {
            role.push(settings.clone().into());
            Sketch::etcd("3.3").with(GoBgp::default()).role(role, [host.clone()]).planned()
        });
    assert!(plans.iter().all(|plan| node(plan, "w1.example.com") == node(&plans[0], "w1.example.com")));
    let env = node_env(&plans[0], "w1.example.com");
    assert_eq!(
        [&env["NODENAME"], &env["IP6"], &env["CALICO_NETWORKING_BACKEND"]],
        ["w1.example.com", "fd00::1", "gobgp"]
    );
    assert!(text(&plans[2], "w1.example.com", ".service").contains("ExecStart=/usr/bin/podman run"));
}

#[test]
fn an_unmanaged_unit_leaves_only_the_other_files() {
    let host =
        Sketch::bird("3.1").workers_with(CalicoNode::default().unmanaged(), hosts(1)).planned().host("w1").unwrap();
    assert_eq!(
        host.files().iter().map(|file| file.path().as_str()).collect::<Vec<_>>(),
        ["/etc/calico/calicoctl.cfg", "/etc/cni/net.d/10-calico.conf"]
    );
    assert!(
        host.services().is_empty()
            && !host.directories().iter().any(|directory| directory.path().as_str() == "/var/lib/calico")
    );
}

#[test]
fn a_certificate_may_be_named_after_its_host() {
    let own = |suffix| HostPath::per_host(path!("/etc/ssl/etcd"), "node-", suffix);
    let tls = EtcdTls::new(path!("/etc/calico/ca.pem")).with_client(own(".pem"), own("-key.pem"));
    let etcd = Etcd::on([endpoint!("etcd.example.com"), endpoint!("10.0.0.2:4001")]).with_tls(tls);
    let plan = Sketch::new("3.32").with(etcd).with(Bird::default()).workers(hosts(4)).planned();
    let key = "/etc/ssl/etcd/node-w4-key.pem";
    assert_eq!([&plugin(&plan, "w4")["etcd_key_file"], &calicoctl(&plan, "w4")["spec"]["etcdKeyFile"]], [key, key]);
    let env = node_env(&plan, "w4");
    assert_eq!(
        [&env["ETCD_KEY_FILE"], &env["ETCD_ENDPOINTS"]],
        [key, "https://etcd.example.com:2379,https://10.0.0.2:4001"]
    );
    // Mounting all of /etc/calico would hide the image's own templates.
    let container = node(&plan, "w4");
    let targets: Vec<_> = container
        .mounts()
        .iter()
        .map(|mount| mount.target().as_str())
        .filter(|target| target.starts_with("/etc"))
        .collect();
    assert_eq!(targets, ["/etc/calico/ca.pem", "/etc/ssl/etcd"]);
}

#[test]
fn bad_members_are_refused() {
    Sketch::new("3.32").with(Etcd::on([host(1), host(1)])).refused(&["etcd-bad-member"]);
    Sketch::new("3.32").with(Etcd::on(hosts(1)).with_port(0)).refused(&["etcd-bad-member"]);
}

#[test]
fn extras_cannot_undo_what_is_modelled() {
    let with = |node| Sketch::bird("3.32").workers_with(node, hosts(1));
    for variable in
        [var!("NODENAME"), var!("AS"), var!("ETCD_KEY_FILE"), var!("CALICO_NETWORKING"), var!("NO_DEFAULT_POOLS")]
    {
        with(CalicoNode::default().with_env(variable, "x")).refused(&["variable-clash"]);
    }
    with(CalicoNode::default().with_mount(Mount::read_write(path!("/lib/modules")))).refused(&["mount-clash"]);
    with(CalicoNode::default().with_env(var!("A"), "\0")).refused(&["inexpressible-value"]);
    with(CalicoNode::default().with_mount(Mount::secret(name!("a"), path!("/a")))).refused(&["inexpressible-value"]);
}

#[test]
fn the_cni_file_follows_the_role_and_the_cluster() {
    let cni = Cni::default()
        .with_portmap(true)
        .with_bandwidth(true)
        .with_log_level(LogLevel::Debug)
        .with_kubeconfig(path!("/etc/k.conf"));
    let sketch =
        Sketch::bird("2.6").with(LinkMtu::new(1500).with_pod_mtu(1440)).role(parts![Docker::default(), cni], hosts(1));
    assert!(sketch.finds("cni-without-node"));
    let file: Value = serde_json::from_str(&text(&sketch.planned(), "w1", "10-calico.conflist")).unwrap();
    let types: Vec<_> = file["plugins"].as_array().unwrap().iter().map(|plugin| &plugin["type"]).collect();
    assert_eq!(types, ["calico", "portmap", "bandwidth"]);
    let calico = &file["plugins"][0];
    assert_eq!(
        json!([file["cniVersion"], calico["mtu"], calico["log_level"], calico["kubernetes"]]),
        json!(["0.3.0", 1440, "debug", { "kubeconfig": "/etc/k.conf" }])
    );
}

#[test]
fn on_the_kubernetes_datastore_a_unit_gets_a_kubeconfig_and_policy_is_on() {
    let plan = Sketch::new("3.32")
        .with(KubernetesDatastore::default())
        .with(Bird::default())
        .with(HostLocalIpam::default())
        .workers(hosts(1))
        .planned();
    let env = node_env(&plan, "w1");
    assert_eq!(
        [&env["DATASTORE_TYPE"], &env["KUBECONFIG"], &env["USE_POD_CIDR"]],
        ["kubernetes", "/etc/calico/kubeconfig", "true"]
    );
    assert!(node(&plan, "w1").mounts().iter().any(|mount| mount.target().as_str() == env["KUBECONFIG"]));
    let plugin = plugin(&plan, "w1");
    assert_eq!(
        json!([plugin["policy"], plugin["ipam"]]),
        json!([{ "type": "k8s" }, { "type": "host-local", "subnet": "usePodCidr" }])
    );
    assert_eq!(
        calicoctl(&plan, "w1")["spec"],
        json!({ "datastoreType": "kubernetes", "kubeconfig": "/etc/calico/kubeconfig" })
    );
    assert_eq!(object(&plan, "ClusterRoleBinding", "calico-node")["subjects"][0]["name"], "calico-node");
    assert!(Sketch::bird("3.32").with(HostLocalIpam::default()).finds("host-local-on-etcd"));
}

#[test]
fn detection_methods_are_checked() {
    let with = |family, method: &str| {
        Sketch::bird("3.32")
            .workers_with(CalicoNode::default().with_autodetection(family, method.parse().unwrap()), hosts(1))
    };
    let env = node_env(&with(Family::V6, "interface=eth.*, bond0").planned(), "w1");
    assert_eq!(
        [&env["IP"], &env["IP6"], &env["IP6_AUTODETECTION_METHOD"]],
        ["10.0.1.1", "autodetect", "interface=eth.*,bond0"]
    );
    for method in ["cidr=fd00::/8", "can-reach=fd00::1", "can-reach=a.example:53", "kubernetes-internal-ip"] {
        with(Family::V4, method).refused(&["node-bad-setting"]);
    }
    assert!("interface=*eth".parse::<Autodetection>().is_err());
}

#[test]
fn a_felix_setting_goes_to_one_place() {
    let felix = Felix::new().with_prometheus_metrics_port(9100);
    let plan = Sketch::bird("3.32").with(felix.clone()).workers(hosts(1)).planned();
    assert_eq!(object(&plan, "FelixConfiguration", "default")["spec"], json!({ "prometheusMetricsPort": 9100 }));
    assert!(!node_env(&plan, "w1").contains_key("FELIX_PROMETHEUSMETRICSPORT"));

    let local = Sketch::bird("3.32").with(Felix::new().with_health_enabled(true)).workers(hosts(1)).planned();
    assert_eq!(node_env(&local, "w1")["FELIX_HEALTHENABLED"], "true");
    assert!(!objects(&local).iter().any(|object| object["kind"] == "FelixConfiguration"));

    for node in [
        CalicoNode::default().with_metrics_port(9091),
        CalicoNode::default().with_env(var!("FELIX_PrometheusMetricsPort"), "1"),
    ] {
        Sketch::bird("3.32").with(felix.clone()).workers_with(node, hosts(1)).refused(&["felix-setting-clash"]);
    }
    Sketch::bird("3.32")
        .with(WireGuard::default())
        .with(Felix::new().with_wireguard_enabled(false))
        .refused(&["felix-setting-clash"]);
}

#[test]
fn a_host_outside_kubernetes_gets_the_node_that_its_datastore_needs() {
    let role = parts![Docker::default(), CalicoNode::default().outside_kubernetes()];
    let sketch = Sketch::hosted("3.32").with(Bird::default()).role(role, [host(9)]);
    assert_eq!(object(&sketch.planned(), "Node", "w9")["apiVersion"], "v1");
    assert!(sketch.planned().manifests().iter().any(|manifest| manifest.file_name() == "15-calico-outside-nodes.yaml"));
    let ebpf = sketch.with(Ebpf::default()).with(ApiServer::new(ip!("10.0.0.10"))).planned();
    assert!(text(&ebpf, "w9", ".service").contains("--cgroupns=host"));
}

#[test]
fn the_plugin_has_its_account_without_policy_too() {
    let plan = Sketch::bird("3.31").workers(hosts(1)).planned();
    assert_eq!(
        object(&plan, "ClusterRole", "calico-cni-plugin")["rules"][0]["resources"],
        json!(["pods", "nodes", "namespaces"])
    );
}

#[test]
fn a_unit_on_etcd_reaches_the_api_with_a_kubeconfig() {
    let node = CalicoNode::default().with_env(var!("KUBECONFIG"), "/etc/calico/kubeconfig");
    let plan = Sketch::bird("3.30").with(Typha::default()).workers_with(node, hosts(2)).planned();
    let endpoints = json!({ "apiGroups": [""], "resources": ["endpoints"], "verbs": ["get"] });
    assert!(object(&plan, "ClusterRole", "calico-node")["rules"].as_array().unwrap().contains(&endpoints));
}

#[test]
fn a_kubelet_needs_the_plugin_and_a_dns_address_that_is_served() {
    let role = parts![Containerd::new(), CalicoNode::new(), Kubelet::new()];
    assert!(Sketch::bird("3.32").role(role, hosts(1)).finds("kubelet-without-cni"));
    let ranges = ClusterNetwork::new().with_service_range(cidr!("fd00:96::/112"));
    let warns = |server| {
        Sketch::bird("3.32").with(ranges.clone()).with(ClusterDns::at(server)).finds("cluster-dns-outside-services")
    };
    assert_eq!([ip!("10.96.0.10"), ip!("fd00:96::a"), ip!("169.254.25.10")].map(warns), [true, false, false]);
    Sketch::bird("3.32")
        .workers_with(CalicoNode::new().with_metrics_port(179), hosts(1))
        .refused(&["node-bad-setting"]);
}

#[test]
fn one_extra_variable_is_one_error() {
    for variable in [var!("NODENAME"), var!("FELIX_IPV6SUPPORT"), var!("CLUSTER_TYPE")] {
        let error = Sketch::bird("3.32")
            .workers_with(CalicoNode::new().with_env(variable, "true"), hosts(3))
            .plan()
            .unwrap_err();
        assert_eq!(error.diagnostics().iter().filter(|each| each.is_error()).count(), 1, "{error}");
    }
}
