//! The operator's resources. The lab gives the same to the real operator.

use std::time::Duration;

use calico_dsl::calico::felix::{ClusterRoutes, EndpointToHostAction, NftablesMode};
use calico_dsl::model::Applier;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const PODS: Cidr = cidr!("10.244.0.0/16");

fn with(calico: &'static str, operator: Operator) -> Sketch {
    Sketch::new(calico).with(KubernetesDatastore::new()).with(operator).role(Vec::new(), hosts(3))
}

/// With no pool yet.
fn bare() -> Sketch {
    with("3.32", Operator::new()).with(Bird::new())
}

fn usual() -> Sketch {
    bare().with(IpPool::<Ipip>::new(PODS))
}

#[track_caller]
fn spec(sketch: &Sketch) -> Value {
    object(&sketch.planned(), "Installation", "default")["spec"].take()
}

fn kinds(plan: &Plan) -> Vec<String> {
    objects(plan).iter().map(|object| object["kind"].as_str().unwrap().to_owned()).collect()
}

pub(super) fn downloads(plan: &Plan) -> Vec<Value> {
    let out = tempfile::tempdir().unwrap();
    plan.write(&out).unwrap();
    let index: Value = serde_json::from_slice(&std::fs::read(out.path().join("index.json")).unwrap()).unwrap();
    index["apply"].as_array().unwrap().iter().filter(|step| step["kind"] == "remote").cloned().collect()
}

fn raw(kind: &str, name: &str, spec: Value) -> Manifest {
    let object =
        json!({ "apiVersion": "projectcalico.org/v3", "kind": kind, "metadata": { "name": name }, "spec": spec });
    Manifest::new(name!("own"), [Object::new(object).unwrap()])
}

#[test]
fn the_installation_follows_from_the_other_parts() {
    let operator = Operator::new()
        .with_autodetection(Family::V4, Autodetection::Cidr(vec![cidr!("10.0.0.0/16")]))
        .with_metrics_port(9091)
        .with_portmap(false)
        .with_ip_forwarding(true)
        .with_policy_wait(Duration::from_millis(1500))
        .with_cni_binary_directory(path!("/var/lib/cni/bin"))
        .with_cni_log_file(CniLogFile::default().with_max_megabytes(2048).with_max_days(0));
    let sketch = with("3.32", operator)
        .with(VxlanBackend::new())
        .with(IpPool::<Vxlan>::new(PODS).cross_subnet().with_block_size(24))
        .with(IpPool::<Vxlan>::new(cidr!("fd00:244::/56")))
        .with(LinkMtu::new(9000))
        .with(Nftables::new());
    let pool = |name, cidr, encapsulation, nat, size| {
        json!({
            "name": name, "cidr": cidr, "encapsulation": encapsulation, "natOutgoing": nat, "blockSize": size,
            "nodeSelector": "all()", "allowedUses": ["Workload", "Tunnel"], "assignmentMode": "Automatic",
            "disableBGPExport": false, "disableNewAllocations": false,
        })
    };
    let expected = json!({
        "cni": { "type": "Calico", "ipam": { "type": "Calico" }, "binDir": "/var/lib/cni/bin" },
        "calicoNetwork": {
            "bgp": "Disabled",
            "linuxDataplane": "Nftables",
            "mtu": 8930,
            "ipPools": [
                pool("pool-10-244-0-0-16", "10.244.0.0/16", "VXLANCrossSubnet", "Enabled", 24),
                pool("pool-fd00-244---56", "fd00:244::/56", "VXLAN", "Disabled", 122),
            ],
            "nodeAddressAutodetectionV4": { "cidrs": ["10.0.0.0/16"] },
            "nodeAddressAutodetectionV6": { "firstFound": true },
            "hostPorts": "Disabled",
            "containerIPForwarding": "Enabled",
            "linuxPolicySetupTimeoutSeconds": 2,
        },
        "logging": { "cni": { "logSeverity": "Info", "logFileMaxSize": "2Gi" } },
        "nodeMetricsPort": 9091,
        "flexVolumePath": "None",
        "kubeletVolumePluginPath": "None",
    });
    assert_eq!(spec(&sketch), expected);
    // No workload, no right and no second owner of a pool or of the data plane.
    assert_eq!(kinds(&sketch.planned()), ["Installation"]);
}

#[test]
fn each_way_of_detection_has_its_field() {
    for (method, expected) in [
        ("first-found", json!({ "firstFound": true })),
        ("kubernetes-internal-ip", json!({ "kubernetes": "NodeInternalIP" })),
        ("interface=eth.*,bond0", json!({ "interface": "eth.*,bond0" })),
        ("skip-interface=virbr.*", json!({ "skipInterface": "virbr.*" })),
        ("can-reach=10.0.0.1", json!({ "canReach": "10.0.0.1" })),
    ] {
        let operator = Operator::new().with_autodetection(Family::V4, method.parse().unwrap());
        let network = &spec(&with("3.32", operator).with(Bird::new()))["calicoNetwork"];
        assert_eq!(
            (&network["nodeAddressAutodetectionV4"], network.get("nodeAddressAutodetectionV6")),
            (&expected, None)
        );
    }
    let misses = Operator::new().with_autodetection(Family::V4, Autodetection::Cidr(vec![cidr!("172.16.0.0/16")]));
    assert!(with("3.32", misses).with(Bird::new()).finds("detection-misses-address"));
}

#[test]
fn it_installs_the_release_s_own_operator_and_definitions() {
    let base = "https://raw.githubusercontent.com/projectcalico/calico/v3.32.1/manifests";
    let urls = |sketch: Sketch| Value::from_iter(downloads(&sketch.planned()).iter().map(|it| it["url"].clone()));
    assert_eq!(urls(usual()), json!([format!("{base}/operator-crds.yaml"), format!("{base}/tigera-operator.yaml")]));
    assert_eq!(urls(usual().with(CalicoApi::Native))[0], format!("{base}/v3_projectcalico_org.yaml"));
    assert!(downloads(&usual().planned()).iter().all(|step| step.get("patch").is_none()));

    // An earlier patch's operator would install that earlier Calico.
    let text = with("3.32.4", Operator::new()).with(Bird::new()).refused(&["crds-unknown", "operator-unknown"]);
    assert!(text.contains("the command `pin 3.32.4`"));
    let digest = checksum!("sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08");
    let named = Operator::new().with_manifest(
        url!("https://example.com/operator.yaml"),
        digest.clone(),
        image!("quay.io/tigera/operator:v1.42.8"),
    );
    let datastore = KubernetesDatastore::new().with_crds(url!("https://example.com/crds.yaml"), digest);
    let sketch = Sketch::new("3.32.4").with(datastore).with(named).with(Bird::new());
    assert_eq!(urls(sketch), json!(["https://example.com/crds.yaml", "https://example.com/operator.yaml"]));
}

#[test]
fn the_api_server_goldmane_and_whisker_come_on_request() {
    let asked = |operator: Operator, api| {
        let all = kinds(&with("3.32", operator).with(Bird::new()).with(api).planned());
        all.into_iter().skip_while(|kind| kind != "Installation").skip(1).collect::<Vec<_>>()
    };
    assert_eq!(asked(Operator::new(), CalicoApi::Calicoctl), [""; 0]);
    assert_eq!(asked(Operator::new().with_goldmane(true), CalicoApi::Server), ["APIServer", "Goldmane"]);
    assert_eq!(asked(Operator::new().with_whisker(true), CalicoApi::Calicoctl), ["Goldmane", "Whisker"]);
}

#[test]
fn a_pool_has_one_owner() {
    let owners = |sketch: &Sketch| {
        let plan = sketch.planned();
        let installed = spec(sketch)["calicoNetwork"]["ipPools"].as_array().unwrap().clone();
        let of_manifests = plan.manifests().iter().flat_map(|manifest| {
            let pools = manifest.objects().iter().filter(|object| object.kind() == "IPPool");
            pools.map(|pool| format!("{} in {}", pool.name(), manifest.file_name()))
        });
        installed.iter().map(|pool| pool["name"].as_str().unwrap().to_owned()).chain(of_manifests).collect::<Vec<_>>()
    };
    let all = |operator| {
        with("3.32", operator)
            .with(Bird::new())
            .with(IpPool::<Ipip>::new(PODS).with_name(name!("pods")))
            .with(
                IpPool::<Ipip>::new(cidr!("10.245.0.0/16"))
                    .with_name(name!("team"))
                    .with_namespace_selector(selector!("has(team)")),
            )
            .with(IpPool::<Ipip>::new(cidr!("172.20.0.0/16")).with_name(name!("far")).outside_pod_range())
            .with(LoadBalancerPool::new(cidr!("198.51.100.0/28")).with_name(name!("public")))
            .with(raw("IPPool", "raw", json!({ "cidr": "10.246.0.0/16", "ipipMode": "Always" })))
    };
    // The operator makes no pool in a cluster that has one, unless it has an API.
    let later = ["team", "far", "public"].map(|name| format!("{name} in 32-calico-later-pools.yaml"));
    assert_eq!(owners(&all(Operator::new())), [&["pods".to_owned(), "raw".to_owned()], &later[..]].concat());
    let left = all(Operator::new().with_pool_management(false));
    assert_eq!(
        owners(&left),
        ["pods", "team", "far", "public", "raw"].map(|name| format!("{name} in 20-calico-pools.yaml"))
    );
    assert!(!left.finds("operator-awaits-pools") && left.with(CalicoApi::Server).finds("operator-awaits-pools"));

    // Without the list, the operator would choose a range and IPIP.
    assert_eq!(owners(&bare().with(NoDefaultPools::new())), [""; 0]);
    let default = &spec(&bare())["calicoNetwork"]["ipPools"][0];
    assert_eq!((&default["cidr"], &default["encapsulation"]), (&json!("192.168.0.0/16"), &json!("None")));
}

#[test]
fn pools_that_the_operator_refuses() {
    let many = |operator, count: u8| {
        let pool = |number| IpPool::<Ipip>::new(format!("10.{}.0.0/16", 100 + number).parse().unwrap());
        (0..count).map(pool).fold(with("3.32", operator).with(Bird::new()), Sketch::with)
    };
    many(Operator::new(), 25).planned();
    assert!(many(Operator::new(), 26).refused(&["operator-pool-refused"]).contains("at most 25"));
    many(Operator::new().with_pool_management(false), 26).planned();

    let routed = with("3.32", Operator::new())
        .with(VxlanBackend::new())
        .with(IpPool::<Unencapsulated>::new(PODS).routed_outside());
    routed.refused(&["operator-pool-refused"]);
    let by_felix = routed.with(Felix::new().with_cluster_routes(ClusterRoutes::Enabled));
    assert_eq!(spec(&by_felix)["calicoNetwork"]["clusterRoutingMode"], "Felix");

    let public = LoadBalancerPool::new(cidr!("2001:db8::/120"));
    assert!(usual().with(public.clone()).refused(&["operator-pool-family"]).contains("2001:db8::/120"));
    usual().with(public.with_disabled(true)).planned();
}

#[test]
fn what_it_cannot_run_beside() {
    Sketch::bird("3.32").with(Operator::new()).refused(&["operator-on-etcd"]);
    with("3.29", Operator::new()).with(Bird::new()).refused(&["operator-too-old"]);
    usual().with(SelfHosted::new()).refused(&["part-declared-twice"]);
    let outside = parts![Containerd::new(), CalicoNode::new().outside_kubernetes()];
    usual().role(outside, [host(9)]).refused(&["operator-beside-units"]);
    usual().role(parts![Containerd::new(), Cni::new()], []).refused(&["operator-beside-units"]);

    let pool = IpPool::<Unencapsulated>::new(PODS).routed_outside();
    let policy_only = with("3.32", Operator::new().with_pool_management(false)).with(PolicyOnly::new()).with(pool);
    policy_only.refused(&["operator-backend"]);
    assert_eq!(spec(&policy_only.with(HostLocalIpam::new()))["cni"]["ipam"]["type"], "HostLocal");
}

#[test]
fn what_it_has_no_field_for_is_refused_on_the_field() {
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
    struct Site {
        datastore: KubernetesDatastore,
        backend: Bird,
        calico: Operator,
        typha: Typha,
        controller: PolicyController,
        felix: Felix,
    }
    let node = PodSettings::new().with_env(var!("GOGC"), "50").with_priority_class(name!("high"));
    let site = Site::builder()
        .calico(Operator::new().with_pod(node).with_cni_log_file(CniLogFile::new(path!("/var/log/cni.log"))))
        .typha(Typha::new().with_replicas(3).with_tls(TyphaTls::new(name!("a"), name!("b"))))
        .controller(
            PolicyController::new().with_namespace(name!("calico")).with_image(image!("example.com/own:v3.32.1")),
        )
        .felix(Felix::new().with_default_endpoint_to_host_action(EndpointToHostAction::Drop));
    let error = site.build().plan().unwrap_err();
    let found: Vec<_> = error.diagnostics().iter().filter(|it| it.is_error()).collect();
    assert!(found.iter().all(|it| it.code() == "operator-lacks-setting"), "{error}");
    let expected = [
        ("calico", "`GOGC`"),
        ("calico", "`high`"),
        ("calico", "/var/log/cni.log"),
        ("typha", "replicas"),
        ("typha", "TyphaTls"),
        ("controller", "namespace"),
        ("controller", "example.com/own"),
        ("felix", "DefaultEndpointToHostAction"),
    ];
    assert_eq!(found.len(), expected.len(), "{error}");
    for (field, detail) in expected {
        let is_named = |text: String| text.contains(&format!("`Site.{field}`")) && text.contains(detail);
        assert!(found.iter().map(ToString::to_string).any(is_named), "{field}, {detail}: {error}");
    }
    let directory = Operator::new().with_cni_config_directory(path!("/etc/cni/other"));
    with("3.30", directory).with(Bird::new()).refused(&["release-lacks-setting"]);
}

#[test]
fn typha_and_the_controller_adjust_the_operator_s_own() {
    let small = Resources::new().with_cpu_request(quantity!("100m"));
    let pod = PodSettings::new().with_resources(small).with_toleration(taint!("infra=yes:NoSchedule"));
    let node = pod.clone().with_label(label!("team=net")).with_update_strategy(UpdateStrategy::RollingPercent(10));
    let sketch = with("3.32", Operator::new().with_pod(node.with_pull_secret(name!("login"))))
        .with(Bird::new())
        .with(Typha::new().with_metrics_port(9093).with_pod(PodSettings::new().with_node_selector(label!("infra=yes"))))
        .with(PolicyController::new().with_pod(pod));
    let spec = spec(&sketch);
    let sized = |name| json!([{ "name": name, "resources": { "requests": { "cpu": "100m" } } }]);
    // A list of tolerations would replace the operator's, which for calico-node tolerate everything.
    let node = json!({ "metadata": { "labels": { "team": "net" } }, "spec": { "containers": sized("calico-node") } });
    assert_eq!(spec["calicoNodeDaemonSet"], json!({ "spec": { "template": node } }));
    assert_eq!(spec["nodeUpdateStrategy"]["rollingUpdate"]["maxUnavailable"], "10%");
    assert_eq!(
        spec["typhaDeployment"],
        json!({ "spec": { "template": { "spec": { "nodeSelector": { "infra": "yes" } } } } })
    );
    assert_eq!((&spec["typhaMetricsPort"], &spec["imagePullSecrets"]), (&json!(9093), &json!([{ "name": "login" }])));
    let controller = &spec["calicoKubeControllersDeployment"]["spec"]["template"]["spec"];
    assert_eq!(controller["containers"], sized("calico-kube-controllers"));
    let keys: Vec<_> = controller["tolerations"].as_array().unwrap().iter().map(|it| &it["key"]).collect();
    assert_eq!(keys[2..], ["node-role.kubernetes.io/control-plane", "infra"]);
    assert_eq!(kinds(&sketch.planned()), ["Installation"]);
}

#[test]
fn the_operator_owns_the_data_plane() {
    let data_plane = |sketch: Sketch| spec(&sketch)["calicoNetwork"]["linuxDataplane"].take();
    assert_eq!(data_plane(usual()), "Iptables");
    assert_eq!(data_plane(usual().with(KubeProxy::Nftables)), "Nftables");
    usual().with(Felix::new().with_nftables_mode(NftablesMode::Disabled)).planned();
    usual().with(Felix::new().with_nftables_mode(NftablesMode::Auto)).refused(&["operator-owns-setting"]);
    usual()
        .with(raw("FelixConfiguration", "default", json!({ "bpfEnabled": true })))
        .refused(&["felix-setting-clash", "operator-owns-setting"]);

    let ebpf = |calico| {
        with(calico, Operator::new()).with(Bird::new()).with(Ebpf::new()).with(ApiServer::new(ip!("10.0.0.11")))
    };
    assert_eq!(data_plane(ebpf("3.32")), "BPF");
    let endpoint = object(&ebpf("3.32").planned(), "ConfigMap", "kubernetes-services-endpoint");
    assert_eq!(endpoint["metadata"]["namespace"], "tigera-operator");
    assert_eq!(endpoint["data"], json!({ "KUBERNETES_SERVICE_HOST": "10.0.0.11", "KUBERNETES_SERVICE_PORT": "6443" }));
    ebpf("3.31").with(Nftables::new()).planned();
    ebpf("3.30").with(Nftables::new()).refused(&["operator-lacks-setting"]);
}

#[test]
fn passwords_and_metrics_are_in_the_operator_s_namespace() {
    let backend = Bird::new().with_mesh_password(name!("bgp"), "mesh");
    let plan =
        with("3.32", Operator::new().with_metrics_port(9091)).with(backend).with(MetricsServices::new()).planned();
    assert_eq!(kinds(&plan), ["Namespace", "Role", "RoleBinding", "BGPConfiguration", "Installation", "Service"]);
    let binding = object(&plan, "RoleBinding", "calico-bgp-passwords");
    let service = object(&plan, "Service", "calico-node-metrics");
    let namespaces = [&binding["metadata"], &binding["subjects"][0], &service["metadata"]].map(|it| &it["namespace"]);
    assert_eq!(namespaces, ["calico-system"; 3]);
}

#[test]
fn a_mirror_reaches_the_operator_and_its_images() {
    let digest = checksum!("sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08");
    let mirror = Registry::new(endpoint!("mirror.example.com"))
        .with_prefix(path!("/all"))
        .with_pull_secret(name!("login"))
        .with_downloads(url!("https://mirror.example.com/files"));
    let sketch = usual().with(mirror.clone());
    assert_eq!(sketch.findings(), []);
    assert_eq!(spec(&sketch)["registry"], "mirror.example.com/all/");
    let operator = downloads(&sketch.planned()).remove(1);
    assert!(operator["url"].as_str().unwrap().starts_with("https://mirror.example.com/files/"));
    let container = json!({ "name": "tigera-operator", "image": "mirror.example.com/all/tigera/operator:v1.42.3" });
    let pod = json!({ "containers": [container], "imagePullSecrets": [{ "name": "login" }] });
    assert_eq!(operator["patch"]["spec"]["template"]["spec"], pod);

    let pin =
        |mirror: Registry, name| mirror.with_digest(format!("calico/{name}:v3.32.1").parse().unwrap(), digest.clone());
    let text = usual().with(pin(mirror.clone(), "node")).refused(&["operator-digest-missing"]);
    assert!(text.contains("`calico/csi:v3.32.1`") && text.contains("`calico/typha:v3.32.1`"), "{text}");
    let names = "cni csi key-cert-provisioner kube-controllers node node-driver-registrar pod2daemon-flexvol typha";
    let pinned = usual().with(names.split(' ').fold(mirror, pin));
    let images = names.split(' ').map(|name| json!({ "image": format!("calico/{name}"), "digest": digest }));
    assert_eq!(object(&pinned.planned(), "ImageSet", "calico-v3.32.1")["spec"]["images"], Value::from_iter(images));
    assert!(pinned.finding("image-unpinned").contains("tigera/operator"));
    assert!(pinned.with(CalicoApi::Server).refused(&["operator-digest-missing"]).contains("calico/apiserver"));
}

#[test]
fn a_patch_reaches_the_installation_s_other_fields() {
    let patch = |spec: Value| {
        let header = json!({ "name": "default" });
        Patch::new(
            json!({ "apiVersion": "operator.tigera.io/v1", "kind": "Installation", "metadata": header, "spec": spec }),
        )
    };
    assert_eq!(spec(&usual().with(patch(json!({ "controlPlaneReplicas": 3 })).unwrap()))["controlPlaneReplicas"], 3);
    usual().with(patch(json!({ "calicoNetwork": { "mtu": 1200 } })).unwrap()).refused(&["patch-derived-field"]);
}

#[test]
fn native_definitions_hand_the_resources_to_kubectl() {
    let hosted = |calico| Sketch::hosted(calico).with(Bird::new()).with(IpPool::<Ipip>::new(PODS));
    let appliers = |sketch: Sketch| Vec::from_iter(sketch.planned().manifests().iter().map(Manifest::applier));
    assert!(appliers(hosted("3.32")).contains(&Applier::Calicoctl));
    let native = hosted("3.32").with(CalicoApi::Native).with(Ipam::new().with_strict_affinity(true));
    assert!(!appliers(native.clone()).contains(&Applier::Calicoctl));
    let ipam = object(&native.planned(), "IPAMConfiguration", "default");
    assert_eq!(ipam["spec"], json!({ "strictAffinity": true, "autoAllocateBlocks": true }));
    // Calico's Node has no CRD.
    assert!(appliers(native.clone().with(raw("Node", "w1", json!({})))).contains(&Applier::Calicoctl));

    let types = |spec| {
        let plan = native.clone().with(raw("GlobalNetworkPolicy", "own", spec)).planned();
        object(&plan, "GlobalNetworkPolicy", "own")["spec"]["types"].take()
    };
    assert_eq!(types(json!({ "selector": "has(a)" })), json!(["Ingress"]));
    assert_eq!(types(json!({ "selector": "has(a)", "egress": [{ "action": "Allow" }] })), json!(["Egress"]));
    assert_eq!(types(json!({ "selector": "has(a)", "types": ["Egress"] })), json!(["Egress"]));
    hosted("3.31").with(CalicoApi::Native).refused(&["release-lacks-setting"]);
    Sketch::bird("3.32").with(CalicoApi::Server).refused(&["calico-api-on-etcd"]);
    assert!(hosted("3.32").with(CalicoApi::Server).finds("calico-api-server-not-installed"));
}
