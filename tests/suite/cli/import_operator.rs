//! `import` on a cluster that the operator runs, and a plan for the operator against a dump.

use std::fs;
use std::process::Command;

use calico_dsl::live::Live;
use calico_dsl::output::Tree;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, hosts};

fn object(api: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": api, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

fn operators(kind: &str, spec: Value) -> Value {
    object("operator.tigera.io/v1", kind, "default", spec)
}

fn stored(kind: &str, name: &str, spec: Value) -> Value {
    object("crd.projectcalico.org/v1", kind, name, spec)
}

/// An Installation with the defaults that the operator writes back, what the operator has made of it, and a Node.
fn cluster() -> Vec<Value> {
    let pool = json!({
        "name": "default-ipv4-ippool", "cidr": "10.244.0.0/16", "encapsulation": "VXLANCrossSubnet", "natOutgoing": "Enabled",
        "nodeSelector": "all()", "blockSize": 26, "allowedUses": ["Workload", "Tunnel"], "assignmentMode": "Automatic",
        "disableBGPExport": false, "disableNewAllocations": false,
    });
    let mut installation = operators(
        "Installation",
        json!({
            "variant": "Calico",
            "controlPlaneReplicas": 2,
            "flexVolumePath": "/usr/libexec/kubernetes/kubelet-plugins/volume/exec/",
            "kubeletVolumePluginPath": "/var/lib/kubelet",
            "nodeUpdateStrategy": { "type": "RollingUpdate", "rollingUpdate": { "maxUnavailable": 1 } },
            "cni": { "type": "Calico", "ipam": { "type": "Calico" }, "binDir": "/opt/cni/bin", "confDir": "/etc/cni/net.d" },
            "logging": { "cni": { "logSeverity": "Info", "logFileMaxSize": "100Mi", "logFileMaxAgeDays": 30, "logFileMaxCount": 10 } },
            "calicoNetwork": {
                "bgp": "Disabled", "hostPorts": "Enabled", "linuxDataplane": "Iptables", "windowsDataplane": "Disabled",
                "multiInterfaceMode": "None", "linuxPolicySetupTimeoutSeconds": 0, "mtu": 1400, "ipPools": [pool],
                "nodeAddressAutodetectionV4": { "interface": "eth.*" },
            },
        }),
    );
    installation["status"] = json!({ "calicoVersion": "v3.32.1", "variant": "Calico" });
    let mut made = stored(
        "IPPool",
        "default-ipv4-ippool",
        json!({ "cidr": "10.244.0.0/16", "ipipMode": "Never", "vxlanMode": "CrossSubnet", "natOutgoing": true, "blockSize": 26 }),
    );
    made["metadata"]["labels"] = json!({ "app.kubernetes.io/managed-by": "tigera-operator" });
    let felix = json!({ "bpfEnabled": false, "healthPort": 9099, "nftablesMode": "Disabled", "vxlanPort": 4789, "vxlanVNI": 4096 });
    let mut node = object("v1", "Node", "w1", json!({}));
    node["metadata"]["labels"] = json!({ "node-role.kubernetes.io/control-plane": "" });
    node["status"] = json!({
        "addresses": [{ "type": "InternalIP", "address": "10.0.1.1" }],
        "nodeInfo": { "kubeletVersion": "v1.34.3", "containerRuntimeVersion": "containerd://2.0.0" },
    });
    let definition =
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "ippools.crd.projectcalico.org", json!({}));
    let pod = json!({ "containers": [{ "name": "calico-node", "image": "quay.io/calico/node:v3.32.1" }] });
    let mut daemon_set = object("apps/v1", "DaemonSet", "calico-node", json!({ "template": { "spec": pod } }));
    daemon_set["metadata"]["namespace"] = json!("calico-system");
    vec![
        installation,
        made,
        stored("FelixConfiguration", "default", felix),
        node,
        definition,
        daemon_set,
        operators("APIServer", json!({})),
    ]
}

fn dump(objects: &[Value]) -> String {
    json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string()
}

/// What the import prints, then the program without white space, and its patches.
#[track_caller]
fn import(objects: &[Value], status: i32) -> [String; 3] {
    import_with(objects, &[], status)
}

#[track_caller]
fn import_with(objects: &[Value], options: &[&str], status: i32) -> [String; 3] {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("dump.json"), dump(objects)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_import"));
    let output = command.args(["dump.json", "--out", "site"]).args(options).current_dir(&folder).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    let read = |file| fs::read_to_string(folder.path().join("site/src").join(file)).unwrap_or_default();
    assert_eq!(read("resources.yaml"), "");
    [printed, read("cluster.rs").split_whitespace().collect(), read("patches.yaml")]
}

#[track_caller]
fn assert_has(program: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(program.contains(part), "{part}: {program}"));
}

#[test]
fn an_install_by_the_operator_becomes_its_parts() {
    let [printed, program, patches] = import(&cluster(), 0);
    assert!(!printed.contains("IPPool: default-ipv4-ippool"), "{printed}");
    let parts =
        ["calico:Operator", "backend:VxlanBackend", "CalicoApi::Server", "LinkMtu::new(1450)", ".cross_subnet()"];
    assert_has(&program, &parts);
    assert_has(&program, &[r#"Autodetection::Interface(vec![felix::pattern!("eth.*")])"#]);
    assert!(
        !["Felix", "CalicoNode", "Registry", "with_pool_management"].iter().any(|it| program.contains(it)),
        "{program}"
    );
    let patch: Value = serde_saphyr::from_str(&patches).unwrap();
    let drivers: Vec<_> = patch["spec"].as_object().unwrap().keys().collect();
    assert_eq!(drivers, ["flexVolumePath", "kubeletVolumePluginPath"]);
}

#[test]
fn a_mirror_overrides_and_others_pools_are_kept() {
    let mut objects = cluster();
    let spec = &mut objects[0]["spec"];
    (spec["registry"], spec["imagePullSecrets"]) = (json!("mirror.example.com/all/"), json!([{ "name": "login" }]));
    let sized = json!([{ "name": "calico-typha", "resources": { "limits": { "memory": "1Gi" } } }]);
    spec["typhaDeployment"] = json!({ "spec": { "template": { "spec": { "containers": sized } } } });
    objects.push(stored("IPPool", "by-hand", json!({ "cidr": "10.245.0.0/16", "vxlanMode": "Always" })));
    objects.extend([operators("Goldmane", json!({})), operators("Whisker", json!({}))]);
    let [_, program, patches] = import(&objects, 0);
    assert_has(
        &program,
        &[r#"with_prefix(path!("/all"))"#, r#"with_pull_secret(name!("login"))"#, "with_whisker(true)"],
    );
    assert_eq!(program.matches("outside_pod_range").count(), 1);
    assert!(patches.contains("1Gi"), "{patches}");

    objects[0]["spec"]["calicoNetwork"]["ipPools"] = json!([]);
    objects[1]["metadata"]["labels"] = json!({});
    assert_has(&import(&objects, 0)[1], &["with_pool_management(false)"]);
}

#[test]
fn a_dump_without_the_pools_is_refused() {
    let mut objects = cluster();
    objects.remove(1);
    assert_has(&import(&objects, 1)[0], &["import-incomplete", "IPPools"]);
}

#[test]
fn a_dump_shows_the_migrations_of_a_plan_for_the_operator() {
    let pool = || IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")).with_name(name!("default-ipv4-ippool")).cross_subnet();
    let site = |operator: Operator, api: CalicoApi, pool: IpPool<Vxlan>| {
        let base = Sketch::new("3.32").with(KubernetesDatastore::new()).with(VxlanBackend::new());
        base.with(operator).with(api).with(pool).role(Vec::new(), hosts(1))
    };
    let migrations = |objects: &[Value], sketch: Sketch| {
        let (out, live) = (tempfile::tempdir().unwrap(), Live::from_text("dump.json", &dump(objects)).unwrap());
        let diff = Tree::new(&out).with_live(live).diff(&sketch.planned()).unwrap();
        Vec::from_iter(diff.migrations().iter().map(|it| it.code()))
    };
    let (live, same) = (cluster(), || site(Operator::new(), CalicoApi::Server, pool()));
    assert_eq!(migrations(&live, same()), [""; 0]);
    assert_eq!(migrations(&live, same().with(Nftables::new())), ["migration-data-plane"]);
    assert_eq!(migrations(&live, site(Operator::new(), CalicoApi::Native, pool())), ["migration-api"]);
    assert_eq!(
        migrations(&live, site(Operator::new(), CalicoApi::Server, pool().with_block_size(24))),
        ["migration-block-size"]
    );
    let beside = || site(Operator::new().with_pool_management(false), CalicoApi::Server, pool());
    assert_eq!(migrations(&live, beside()), ["migration-pool-owner"]);

    let pod = json!({ "containers": [{ "name": "calico-node", "env": [{ "name": "CALICO_NETWORKING_BACKEND", "value": "vxlan" }] }] });
    let mut daemon_set = object("apps/v1", "DaemonSet", "calico-node", json!({ "template": { "spec": pod } }));
    daemon_set["metadata"]["namespace"] = json!("kube-system");
    assert_eq!(migrations(&[daemon_set, live[1].clone()], beside()), ["migration-installation"]);
}

fn edited(edit: impl FnOnce(&mut Value)) -> Vec<Value> {
    let mut objects = cluster();
    edit(&mut objects[0]);
    objects
}

fn on_release(release: &str) -> Vec<Value> {
    serde_json::from_str(&json!(cluster()).to_string().replace("3.32.1", release)).unwrap()
}

#[test]
fn the_operator_s_own_pod_is_kept() {
    let container = json!({
        "name": "tigera-operator",
        "image": "registry.example.com/mirror/calico-operator:v1.42.3",
        "env": [{ "name": "HTTPS_PROXY", "value": "http://192.0.2.80:3128" }],
        "resources": { "limits": { "memory": "256Mi" } },
    });
    let pod = json!({
        "nodeSelector": { "example.com/infra": "yes" }, "dnsConfig": { "nameservers": ["192.0.2.53"] }, "containers": [container],
    });
    let mut deployment = object("apps/v1", "Deployment", "tigera-operator", json!({ "template": { "spec": pod } }));
    deployment["metadata"]["namespace"] = json!("tigera-operator");
    let [_, program, patches] = import(&[cluster(), vec![deployment]].concat(), 0);
    let image = r#"with_image(image!("registry.example.com/mirror/calico-operator:v1.42.3")"#;
    assert_has(&program, &[image, "with_own_pod(", "example.com/infra=yes", "HTTPS_PROXY", "256Mi"]);
    assert_has(&patches, &["name: tigera-operator", "192.0.2.53"]);
}

#[test]
fn registries_and_the_bootstrap_have_setters() {
    let renamed = edited(|it| {
        let spec = &mut it["spec"];
        (spec["registry"], spec["imagePath"], spec["imagePrefix"]) =
            (json!("registry.example.com"), json!("vendor"), json!("copy-"));
    });
    let [_, program, patches] = import(&renamed, 0);
    assert_has(&program, &["calico:Operator", r#"with_image_path(path!("/vendor"))"#, r#"with_image_prefix("copy-")"#]);
    assert!(!patches.contains("registry"), "{patches}");

    let mut bootstrapped = edited(|it| {
        let network = &mut it["spec"]["calicoNetwork"];
        network["linuxDataplane"] = json!("BPF");
        (network["bpfNetworkBootstrap"], network["kubeProxyManagement"]) = (json!("Enabled"), json!("Enabled"));
    });
    bootstrapped[2]["spec"] = json!({ "bpfEnabled": true });
    let [_, program, patches] = import(&bootstrapped, 0);
    assert_has(&program, &["calico:Operator", "ebpf:Ebpf", "with_kube_proxy_management(true)"]);
    assert!(!patches.contains("Bootstrap") && !program.contains("ApiServer"), "{patches}");
}

fn under_helm() -> Vec<Value> {
    edited(|it| {
        it["metadata"]["labels"] =
            json!({ "app.kubernetes.io/managed-by": "Helm", "addonmanager.kubernetes.io/mode": "Reconcile" });
        it["metadata"]["annotations"] = json!({ "meta.helm.sh/release-name": "net" });
    })
}

#[test]
fn what_another_tool_keeps_or_no_plan_can_write_stays_elsewhere() {
    let mut of_cloud = edited(|it| it["spec"] = json!({ "cni": { "type": "AmazonVPC" } }));
    of_cloud[1] = json!({ "apiVersion": "crd.projectcalico.org/v1", "kind": "IPPoolList", "items": [] });
    for (objects, reason) in [
        (under_helm(), "Helm keeps the installation"),
        (on_release("3.28.5"), "older than"),
        (of_cloud, "a cloud's CNI plugin"),
    ] {
        let [printed, program, patches] = import(&objects, 0);
        assert_has(&printed, &["warning[import-installed-elsewhere]", reason, "changes nothing"]);
        assert_has(&program, &["InstalledElsewhere::by_operator()"]);
        assert!(
            patches.is_empty() && !program.contains("admin.conf") && !printed.contains("replace Calico's pods"),
            "{program}"
        );
    }
}

#[test]
fn a_take_over_has_the_steps_and_none_of_the_other_tool_s_marks() {
    let [printed, program, patches] = import_with(&under_helm(), &["--take-over"], 1);
    assert_has(&printed, &["[migration-hand-over]", "Helm keeps it now", "never uninstall"]);
    assert_has(&program, &["calico:Operator"]);
    assert!(!patches.to_lowercase().contains("helm") && !patches.contains("addonmanager"), "{patches}");
}

#[test]
fn a_cluster_that_is_only_synced_has_no_roles() {
    let by_flux = edited(|it| it["metadata"]["labels"] = json!({ "kustomize.toolkit.fluxcd.io/name": "cni" }));
    for [printed, program, _] in [import(&by_flux, 0), import_with(&cluster(), &["--synced"], 0)] {
        assert!(!program.contains("NodeRole") && !program.contains("Inventory"), "{program}");
        assert!(printed.contains("a cluster that is synced") && !printed.contains("inventory.yaml"), "{printed}");
    }
}

#[test]
fn a_release_that_is_not_known_needs_its_pins() {
    assert_has(&import(&on_release("3.32.4"), 0)[0], &["import-installed-elsewhere", "`pin 3.32.4`"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, crate::calico::pins::text("3.32.4")).unwrap();
    let [_, program, _] = import_with(&on_release("3.32.4"), &["--pins", file.path().to_str().unwrap()], 0);
    assert_has(&program, &["calico:Operator", r#"Pins::new(include_str!("../pins.json"))"#]);
}
