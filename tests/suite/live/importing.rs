//! The import, through its real program.
//!
//! `programs` has what it writes, compiled into this suite, so the tests plan the written code itself.
//! `INSTA_UPDATE=always` records those files again.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use calico_dsl::Error;
use calico_dsl::output::Tree;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{TUNED, beside, find, installation, list, live, node, resource, tuned, variables};
use crate::support::{Sketch, hosts, object, objects, parts, pod, pod_env};

macro_rules! programs {
    ($($name:ident $path:literal),*) => {
        $(#[rustfmt::skip] #[path = $path] mod $name;)*

        fn plan_of(program: &str, inventory: &Inventory) -> Result<Plan, Error> {
            match program {
                $(stringify!($name) => $name::cluster(inventory)?.plan(),)*
                other => panic!("there is no program {other}"),
            }
        }
    };
}

programs!(
    bare_metal "programs/bare_metal/cluster.rs",
    bgp_racks "programs/bgp_racks/cluster.rs",
    containerd "programs/containerd/cluster.rs",
    docker_etcd2 "programs/docker_etcd2/cluster.rs",
    elsewhere "programs/elsewhere/cluster.rs",
    operator "programs/operator/cluster.rs",
    protected "programs/protected/cluster.rs",
    rkt_kubelet "programs/rkt_kubelet/cluster.rs",
    self_hosted "programs/self_hosted/cluster.rs",
    tuned "programs/tuned/cluster.rs"
);

struct Imported {
    desk: tempfile::TempDir,
    status: i32,
    /// Both streams.
    text: String,
}

impl Imported {
    fn path(&self, name: &str) -> PathBuf {
        self.desk.path().join("prod").join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}\n{}", self.text))
    }

    #[track_caller]
    fn assert(&self, status: i32, parts: &[&str]) -> &Self {
        assert!(self.status == status && parts.iter().all(|part| self.text.contains(part)), "{}", self.text);
        self
    }

    #[track_caller]
    fn assert_refused(&self, code: &str, detail: &str) {
        assert!(!self.assert(1, &[&format!("error[{code}]"), detail]).path("").exists());
    }

    /// Holds that the files are those of the program in `programs`.
    #[track_caller]
    fn assert_is(&self, program: &str) {
        let recorded = beside("programs").join(program);
        let files = |folder: &Path| -> BTreeSet<_> {
            let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            let paths = paths.filter(|path| !path.ends_with("main.rs"));
            paths.map(|path| (path.file_name().unwrap().to_owned(), fs::read_to_string(&path).unwrap())).collect()
        };
        let written = files(&self.path("src"));
        if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
            written.iter().for_each(|(name, text)| fs::write(recorded.join(name), text).unwrap());
        }
        assert_eq!(written, files(&recorded), "{program}");
    }
}

/// Imports `dump.yaml` into `prod`, in a folder with these files.
fn import_with(files: &[(&str, &str)], options: &[&str]) -> Imported {
    let desk = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(desk.path().join(name).parent().unwrap()).unwrap();
        fs::write(desk.path().join(name), text).unwrap();
    }
    let mut program = Command::new(env!("CARGO_BIN_EXE_import"));
    let output = program.current_dir(&desk).args(["dump.yaml", "--out", "prod"]).args(options).output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    Imported { desk, status: output.status.code().unwrap(), text }
}

fn import(edit: impl FnOnce(&mut Vec<Value>)) -> Imported {
    import_edited(edit, &[])
}

fn import_edited(edit: impl FnOnce(&mut Vec<Value>), options: &[&str]) -> Imported {
    let mut all = tuned();
    edit(&mut all);
    import_with(&[("dump.yaml", &list(&all))], options)
}

/// A plan's objects as a cluster holds them after a roll-out, with the pools that the operator makes.
fn after_roll_out(planned: &[Value]) -> Vec<Value> {
    let mut all = planned.to_vec();
    for object in all.iter_mut().filter(|it| it["kind"] != "Node") {
        object["metadata"]["annotations"]["calico-dsl/stated"] = json!("[]");
    }
    for installation in planned.iter().filter(|it| it["kind"] == "Installation") {
        for listed in installation["spec"]["calicoNetwork"]["ipPools"].as_array().unwrap() {
            assert_eq!([&listed["encapsulation"], &listed["natOutgoing"]], ["VXLANCrossSubnet", "Enabled"]);
            let spec = json!({ "cidr": listed["cidr"], "vxlanMode": "CrossSubnet", "natOutgoing": true });
            let mut pool = resource("IPPool", listed["name"].as_str().unwrap(), spec);
            pool["metadata"]["labels"] = json!({ "app.kubernetes.io/managed-by": "tigera-operator" });
            all.push(pool);
        }
        find(&mut all, "Installation", "default")["status"] = json!({ "calicoVersion": "v3.32.1" });
    }
    all
}

#[test]
fn each_examples_objects_are_imported_as_a_program_that_plans_them() {
    // The import leaves a cluster's own Services alone.
    for example in calico_dsl_examples::ALL.iter().filter(|example| example.name != "load-balancer") {
        let (name, (file, hosts)) = (example.name.replace('-', "_"), example.inventory);
        let kubernetes = match example.name {
            "docker-etcd2" => "1.6.4",
            "containerd" | "rkt-kubelet" => "1.11.2",
            _ => "1.34.3",
        };
        let rolled_out = objects(&example.plan(None).unwrap());
        let dump = list(&after_roll_out(&rolled_out));
        let imported = import_with(&[("dump.yaml", &dump), (file, hosts)], &["-i", file, "--kubernetes", kubernetes]);
        imported.assert(0, &[]).assert_is(&name);
        assert!(imported.read("src/main.rs").contains(&format!("\"/../{file}\"")));
        let planned = objects(&plan_of(&name, &Inventory::from_text(file, hosts).unwrap()).unwrap());
        let [rolled_out, planned] =
            [rolled_out, planned].map(|all| BTreeSet::from_iter(all.iter().map(Value::to_string)));
        assert_eq!(Vec::from_iter(rolled_out.symmetric_difference(&planned)), [""; 0], "{name}");
    }
}

#[test]
fn a_tuned_cluster_keeps_its_settings() {
    let imported = import_with(&[("dump.yaml", TUNED)], &[]);
    imported.assert(0, &["Calico 3.32.1 on 3 hosts", "NetworkPolicy: shop/web"]).assert_is("tuned");
    let plan = plan_of("tuned", &Inventory::load(imported.path("inventory.yaml")).unwrap()).unwrap();

    let node = pod(&plan, "DaemonSet", "calico-node");
    let env = pod_env(&node);
    let stated = [
        ("IP_AUTODETECTION_METHOD", "kubernetes-internal-ip"),
        ("FELIX_DEFAULTENDPOINTTOHOSTACTION", "RETURN"),
        ("FELIX_PROMETHEUSMETRICSPORT", "9091"),
        ("FELIX_IPINIPMTU", "1440"),
    ];
    stated.iter().for_each(|(name, value)| assert_eq!(env[name], *value, "{name}"));
    assert_eq!(env["FELIX_DEVICEROUTESOURCEADDRESS"]["fieldRef"]["fieldPath"], "status.hostIP");
    assert_eq!(node["containers"][0]["resources"]["limits"]["memory"], "500M");
    assert_eq!(node["containers"][1]["name"], "exporter");
    let annotations = object(&plan, "DaemonSet", "calico-node")["spec"]["template"]["metadata"]["annotations"].take();
    assert_eq!(annotations["prometheus.io/note"], r#"a "quote", {{ x }} and \ stay"#);
    let felix = object(&plan, "FelixConfiguration", "default")["spec"].take();
    assert_eq!([&felix["usageReportingEnabled"], &felix["iptablesLockProbeInterval"]], [&json!(false), &json!("75ms")]);
    assert_eq!(felix["healthTimeoutOverrides"][0]["timeout"], "90s");
    assert_eq!(object(&plan, "IPPool", "default-pool")["spec"]["blockSize"], 24);
    assert_eq!(object(&plan, "Node", "w2")["metadata"]["annotations"]["projectcalico.org/ASNumber"], "4200000001");

    // The compiled program needs no migration, and changes none of Calico's own settings but those that were variables.
    let live = calico_dsl::live::Live::from_text("tuned.yaml", TUNED).unwrap();
    let diff = calico_dsl::output::Tree::new(imported.path("out")).with_live(live).diff(&plan).unwrap();
    let of_calico = |it: &&calico_dsl::output::Change| {
        ["BGP", "IP", "Felix", "KubeC"].iter().any(|kind| it.subject().starts_with(kind))
    };
    let changes: Vec<_> =
        diff.changes().iter().filter(of_calico).map(|it| (it.subject(), it.old_text(), it.new_text())).collect();
    assert_eq!(
        changes,
        [("FelixConfiguration default", Some(""), Some("(settings move here from calico-node's variables)\n"))]
    );
    assert_eq!(diff.migrations(), []);
}

#[test]
fn a_daemon_set_on_etcd_keeps_its_certificates() {
    let tls = EtcdTls::new(path!("/pki/ca.pem")).with_client(path!("/pki/cert.pem"), path!("/pki/key.pem"));
    let site = Sketch::new("3.32").with(Etcd::on([endpoint!("10.0.0.5:2379")]).with_tls(tls)).with(Bird::new());
    let site = site.with(SelfHosted::new()).with(PolicyController::new());
    let mut all = objects(&site.with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16"))).role(parts![], hosts(2)).planned());
    all.extend(hosts(2).iter().map(node));
    let imported = |all: &[Value]| import_with(&[("dump.yaml", &list(all))], &["--kubernetes", "1.34.3"]);

    // As in Calico's own manifest, from a Secret, of which the installer keeps copies.
    let source = imported(&all).assert(0, &["import-assumed"]).read("src/cluster.rs");
    assert!(source.contains("10.0.0.5:2379") && source.contains("/etc/cni/net.d/calico-tls/etcd-ca"), "{source}");

    // As Kubespray has it, from each host's own files.
    for (kind, name) in [("DaemonSet", "calico-node"), ("Deployment", "calico-kube-controllers")] {
        let volumes = find(&mut all, kind, name)["spec"]["template"]["spec"]["volumes"].as_array_mut().unwrap();
        let volume = volumes.iter_mut().find(|it| it["secret"].is_object()).unwrap();
        *volume = json!({ "name": volume["name"], "hostPath": { "path": "/etc/calico/certs" } });
    }
    let of_kubespray = imported(&all);
    assert!(of_kubespray.assert(0, &[]).read("src/cluster.rs").contains("/etc/calico/certs/etcd-ca"));
    assert_eq!(of_kubespray.read("src/patches.yaml").matches("path: /etc/calico/certs").count(), 2);
}

#[test]
fn a_variable_that_was_set_by_hand_stays_a_variable() {
    let imported = import(|all| {
        let applied = find(all, "DaemonSet", "calico-node").to_string();
        find(all, "DaemonSet", "calico-node")["metadata"]["annotations"] =
            json!({ "kubectl.kubernetes.io/last-applied-configuration": applied });
        variables(all).push(json!({ "name": "FELIX_CHAININSERTMODE", "value": "Append" }));
    });
    let source = imported.assert(0, &[]).read("src/cluster.rs");
    assert!(
        source.contains(r#".with_env(var!("FELIX_CHAININSERTMODE"), "Append")"#)
            && !source.contains("with_chain_insert_mode")
    );
}

#[test]
fn calico_s_own_way_of_detection_needs_no_patch() {
    let imported = import(|all| {
        variables(all).retain(|it| !["IP_AUTODETECTION_METHOD", "NODEIP"].contains(&it["name"].as_str().unwrap()))
    });
    assert!(imported.assert(0, &[]).read("src/cluster.rs").contains("Autodetection::FirstFound"));
    assert!(!imported.read("src/patches.yaml").contains("AUTODETECTION") && !imported.text.contains("import-waived"));
}

#[test]
fn a_detection_method_is_not_replaced_where_it_found_another_address() {
    let imported = import(|all| find(all, "Node", "w1")["status"]["addresses"][0]["address"] = json!("192.0.2.12"));
    assert!(!imported.assert(0, &[]).read("src/cluster.rs").contains("KubernetesInternalIp"));
    let patches = imported.read("src/patches.yaml");
    assert!(patches.find("name: NODEIP").unwrap() < patches.find("can-reach=$(NODEIP)").unwrap(), "{patches}");
}

#[test]
fn what_cannot_be_stated_is_printed() {
    let imported = import(|all| {
        variables(all).push(json!({ "name": "ETCD_PASSWORD", "value": "hunter2" }));
        find(all, "BGPPeer", "peer-to-rrs")["spec"]["futureField"] = json!(7);
        find(all, "FelixConfiguration", "default")["spec"]["futureSwitch"] = json!(true);
    });
    let parts = [
        "the key `calico-node.ETCD_PASSWORD` stands for the variable `ETCD_PASSWORD`",
        "`spec.futureField` of the BGPPeer `peer-to-rrs`, from 7 to nothing",
        "the field `futureSwitch` of default",
        "not fit to roll out",
    ];
    imported.assert(1, &parts);
    assert_eq!(imported.text.matches(&format!("error[{}]", "import-difference")).count(), 1);
    let all = ["src/cluster.rs", "src/patches.yaml"].map(|name| imported.read(name)).concat() + &imported.text;
    assert!(!all.contains("hunter2"));
}

#[test]
fn no_credential_reaches_the_crate_or_the_terminal() {
    let plant = |all: &mut Vec<Value>| {
        for name in ["FOO", "ETCD_PASSWORD", "K8S_API_TOKEN"] {
            variables(all).push(json!({ "name": name, "value": "planted" }));
        }
        variables(all).push(json!({ "name": "HTTPS_PROXY", "value": "http://me:planted@proxy:3128" }));
        let node = find(all, "DaemonSet", "calico-node");
        node["metadata"]["annotations"]["example.com/hook"] = json!("https://example.com/planted");
        node["spec"]["template"]["metadata"]["annotations"]["example.com/key"] = json!("planted");
        let sidecar = json!({ "name": "logs", "image": "busybox:1", "command": ["/bin/ship", "planted"], "args": ["--token=planted"] });
        node["spec"]["template"]["spec"]["containers"].as_array_mut().unwrap().push(sidecar);
        let config = &mut find(all, "ConfigMap", "calico-config")["data"];
        config["etcd_key"] = json!("-----BEGIN PRIVATE KEY-----\nplanted\n-----END PRIVATE KEY-----");
        let template = config["cni_network_config"].as_str().unwrap();
        config["cni_network_config"] =
            template.replacen("\"log_level\"", "\"x\": \"planted\", \"log_level\"", 1).into();
    };
    let imported = import_edited(plant, &["--take-over"]);
    imported.assert(1, &["import-withheld", "`logs.IMPORTED_ARGS_1`"]);
    let files = fs::read_dir(imported.path("src")).unwrap().map(|it| fs::read_to_string(it.unwrap().path()).unwrap());
    let all = files.collect::<String>() + &imported.text;
    assert!(!all.contains("planted"), "{all}");

    let mut running = tuned();
    plant(&mut running);
    let tree = Tree::new(imported.path("out")).with_live(live(&running));
    let plan = Sketch::hosted("3.32").with(Bird::new()).planned();
    let shown = format!("{:?}", tree.diff(&plan).unwrap());
    assert!(shown.contains("(hidden)") && !shown.contains("planted"), "{shown}");
}

#[test]
fn a_rule_that_the_running_cluster_breaks_is_waived() {
    let imported = import(|all| variables(all).push(json!({ "name": "CALICO_MANAGE_CNI", "value": "false" })));
    imported.assert(0, &["import-waived", "`variable-defeats-plan`"]);
    assert!(imported.read("src/cluster.rs").contains("\"variable-defeats-plan\""));
    assert!(!imported.read(".gitignore").contains("out"));
}

#[test]
fn a_number_in_quotes_is_not_read_as_the_default() {
    let imported =
        import(|all| all.push(resource("IPPool", "more", json!({ "cidr": "10.9.0.0/16", "blockSize": "24" }))));
    imported.assert_refused("dump-damaged", "`spec.blockSize` of the IPPool more");
    assert!(imported.text.contains("dump.yaml"));
}

#[test]
fn the_users_own_inventory_is_amended_in_the_program() {
    let hosts = "[kube_control_plane]\ncp1 ip=10.0.0.11\n[kube_node]\nw1 ip=10.0.0.12\nw2 ip=10.0.0.13\n";
    let imported =
        import_with(&[("dump.yaml", TUNED), ("inventory/hosts.ini", hosts)], &["--inventory", "inventory/hosts.ini"]);
    let source = imported.assert(0, &[]).read("src/cluster.rs");
    assert!(source.contains(r#""w2" => host.with_as_number(4200000001).with_label(label!("rack=a"))"#), "{source}");
    assert!(!imported.path("inventory.yaml").exists());
}

#[test]
fn an_install_by_the_operator_gets_no_second_daemon_set() {
    let mut of_a_cloud = installation();
    of_a_cloud["spec"] = json!({ "cni": { "type": "AmazonVPC" } });
    import_edited(|all| all.push(of_a_cloud.clone()), &["--take-over"])
        .assert_refused("import-unsupported", "a cloud's");
    // Nothing reads the peers there.
    let imported = import(|all| all.push(of_a_cloud));
    imported.assert(0, &["import-installed-elsewhere", "warning[import-left-out]", "`bgp-needs-bird`"]);
    assert!(!imported.path("src/resources.yaml").exists() && !imported.read("src/cluster.rs").contains("fn read"));
    import(|all| find(all, "DaemonSet", "calico-node")["metadata"]["namespace"] = json!("calico-system"))
        .assert_refused("import-operator", "DaemonSet");
}

#[test]
fn calico_node_in_another_daemon_set_is_not_taken_for_units() {
    let rename = |all: &mut Vec<Value>| find(all, "DaemonSet", "calico-node")["metadata"]["name"] = json!("canal");
    import_edited(rename, &["--take-over"]).assert_refused("import-unsupported", "kube-system/canal");
    let imported = import(rename);
    imported.assert(0, &["import-installed-elsewhere", "kube-system/canal"]).assert_is("elsewhere");
    let plan = plan_of("elsewhere", &Inventory::load(imported.path("inventory.yaml")).unwrap()).unwrap();
    assert!(objects(&plan).iter().all(|it| it["apiVersion"] != "apps/v1"), "{:?}", objects(&plan));
}

#[test]
fn an_unknown_key_of_the_cni_file_does_not_freeze_it() {
    let imported = import(|all| {
        let template = &mut find(all, "ConfigMap", "calico-config")["data"]["cni_network_config"];
        *template = template.as_str().unwrap().replacen("\"log_level\"", "\"num_queues\": 4, \"log_level\"", 1).into();
    });
    let source = imported.assert(0, &[]).read("src/cluster.rs");
    assert!(source.contains("with_cni_keys") && source.contains("num_queues"), "{source}");
    assert!(!imported.read("src/patches.yaml").contains("cni_network_config"));
}

#[test]
fn a_variable_that_nodes_must_agree_on_stays_where_a_sync_applies_it() {
    let imported = import(|all| variables(all).push(json!({ "name": "FELIX_VXLANPORT", "value": "8472" })));
    let source = imported.assert(0, &[]).read("src/cluster.rs");
    assert!(source.contains(r#".with_env(var!("FELIX_VXLANPORT"), "8472")"#) && !source.contains("with_vxlan_port"));
}

#[test]
fn a_dump_that_lacks_the_essentials_is_refused() {
    let without = |kind: &'static str| import(move |all| all.retain(|it| it["kind"] != kind));
    without("DaemonSet").assert_refused("import-incomplete", "the DaemonSet");
    without("ConfigMap").assert_refused("import-incomplete", "the ConfigMap");
    without("Node").assert_refused("import-incomplete", "--inventory");
    import(|all| *all = vec![resource("IPPool", "pods", json!({}))])
        .assert_refused("import-incomplete", "the datastore");
    without("IPPool").assert(0, &["import-assumed", "no IPPool"]);
}

#[test]
fn the_folder_is_never_overwritten() {
    let imported = import_with(&[("dump.yaml", TUNED), ("prod/Cargo.toml", "mine")], &[]);
    assert_eq!(imported.assert(1, &["import-folder"]).read("Cargo.toml"), "mine");
    assert!(!imported.path("src").exists());
    import_with(&[("dump.yaml", &TUNED[..TUNED.find("kind: List").unwrap()])], &[])
        .assert_refused("dump-damaged", "dump.yaml:");
    import_with(&[], &["--calico", "latest"]).assert(2, &["--calico"]);
}

/// A dump can be edited by hand, so any field can have any type.
#[test]
fn fields_of_the_wrong_type_cause_no_panic() {
    for (kind, name, pointer) in [
        ("DaemonSet", "calico-node", "/spec"),
        ("DaemonSet", "calico-node", "/spec/template/spec"),
        ("DaemonSet", "calico-node", "/spec/template/spec/containers"),
        ("DaemonSet", "calico-node", "/spec/template/spec/containers/0/env"),
        ("DaemonSet", "calico-node", "/spec/template/spec/containers/1/volumeMounts/0"),
        ("ConfigMap", "calico-config", "/data"),
        ("ConfigMap", "calico-config", "/data/cni_network_config"),
        ("ClusterRole", "calico-cni-plugin", "/rules"),
        ("FelixConfiguration", "default", "/spec"),
        ("IPPool", "default-pool", "/spec"),
        ("Node", "w1", "/metadata/labels"),
    ] {
        for value in [json!("text"), json!([7])] {
            let imported = import(|all| *find(all, kind, name).pointer_mut(pointer).unwrap() = value);
            assert!(imported.status <= 1, "{pointer}: {}", imported.text);
        }
    }
}

#[test]
fn a_diff_after_the_import_shows_only_what_behaves_differently_and_the_import_names_that() {
    let mut dump = tuned();
    find(&mut dump, "ClusterRole", "calico-cni-plugin")["rules"].as_array_mut().unwrap().remove(1);
    let imported = import(|all| all.clone_from(&dump));
    imported.assert(0, &["warning[import-new-rights]", "the ClusterRole `calico-cni-plugin` gets patch pods/status"]);
    let plan = plan_of("tuned", &Inventory::load(imported.path("inventory.yaml")).unwrap()).unwrap();
    let diff = Tree::new(imported.path("out")).with_live(live(&dump)).diff(&plan).unwrap();
    let effects: BTreeSet<_> = diff.changes().iter().flat_map(|it| it.effects()).map(ToString::to_string).collect();
    assert!(effects.contains("grants new rights") && !effects.iter().any(|it| it.contains("interrupt")), "{diff:#?}");
    let node = diff.changes().iter().find(|it| it.subject() == "DaemonSet kube-system/calico-node").unwrap();
    assert_eq!(node.new_text(), Some("(the pods' template is spelt in another way)\n"));
}

#[test]
fn a_container_that_is_not_privileged_gets_no_new_seccomp_profile() {
    let imported = import(|all| {
        let pod = &mut find(all, "DaemonSet", "calico-node")["spec"]["template"]["spec"];
        pod["securityContext"] = Value::Null;
        pod["containers"].as_array_mut().unwrap().push(json!({ "name": "beside", "image": "example.com/beside:1" }));
    });
    assert!(imported.assert(0, &[]).read("src/patches.yaml").contains("securityContext: null"));
}
