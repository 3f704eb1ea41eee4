//! Who applies the manifests, with what, and in which order.

use calico_dsl::format::Command;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::support::{Export, Master, Site, assert_in_order, master, masters, site};
use crate::support::{Sketch, host, hosts, parts};

/// What the program on the applying host is told to do.
fn told(export: &Export) -> Value {
    export.json("plan.json")
}

/// What one host is told beside that.
fn own(export: &Export, host: &str) -> Value {
    export.json(&format!("files/{host}/host.json"))["applier"]["plan"].take()
}

#[test]
fn the_hosts_and_the_objects_come_in_an_order_that_makes_before_it_breaks() {
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": { "name": "a.b.io" },
    });
    let site = Site {
        policy: PolicyController::default().with_namespace(name!("calico")),
        manifests: vec![Manifest::new(name!("own"), [Object::new(definition).unwrap()])],
        peers: vec![BgpPeer::nodes(name!("all"), selector!("all()")).with_node_selector(selector!("all()"))],
        masters: Master { reflector: Some(RouteReflector::default()), ..master() }.on(masters()),
        ..site()
    };
    let export = Export::new(&site, Engine::Ansible);
    let expected = json!([
        { "hosts": ["cp1", "cp2"], "is_reflector": true },
        { "hosts": ["w1", "w2", "w3"], "is_reflector": false },
    ]);
    assert_eq!(export.json("fleet.json")["groups"], expected);
    let first_kind = |step: &Value| {
        step["secret"].get("header").unwrap_or(&step["manifest"]["objects"][0])["kind"].as_str().unwrap().to_owned()
    };
    let kinds: Vec<_> = told(&export)["steps"].as_array().unwrap().iter().map(first_kind).collect();
    assert_in_order(
        &kinds,
        &["Namespace", "Secret", "ServiceAccount", "Node", "IPPool", "BGPPeer", "Deployment", "Custom"],
    );
}

#[test]
fn each_manifest_goes_to_its_own_program() {
    let addons = Addons::default()
        .with_kubectl(Command::new(path!("/usr/bin/hyperkube")).with_argument("kubectl"))
        .with_kubeconfig(path!("/etc/kubernetes/admin.conf"));
    let site = Site { masters: Master { addons: Some(addons), ..master() }.on(masters()), ..site() };
    let told = own(&Export::new(&site, Engine::Ansible), "cp2");
    assert_eq!(told["kubectl"], json!(["/usr/bin/hyperkube", "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf"]));
    assert_eq!(
        told["calicoctl"],
        json!(["/usr/bin/calicoctl", "--config=/etc/calico/calicoctl.cfg", "--allow-version-mismatch"])
    );
    assert_eq!(told["secret_files"]["kube-system/calico-etcd-secrets"]["etcd-key"], "/etc/ssl/etcd/node-cp2-key.pem");
}

#[test]
fn without_calicoctl_a_mere_amendment_is_left_out_only_with_a_waiver() {
    let role = parts![Containerd::default(), CalicoNode::default(), Cni::default(), Addons::default()];
    let sketch = Sketch::bird("3.32").with(PolicyController::default()).role(role, hosts(1));
    let export = |plan: Plan| plan.export(Engine::Ansible, tempfile::tempdir().unwrap());
    assert_eq!(export(sketch.plan().unwrap()).unwrap_err().diagnostics()[0].code(), "export-skips-manifest");
    assert_eq!(export(sketch.planned()).unwrap().warnings(), []);
}

#[test]
fn only_ansible_gives_a_host_without_a_kubelet_its_identity() {
    let outside = parts![Containerd::default(), CalicoNode::default().outside_kubernetes()];
    let master =
        parts![Containerd::default(), Calicoctl::default().with_program(path!("/opt/calicoctl")), Addons::default()];
    let cluster = Sketch::new("3.32").with(KubernetesDatastore::default()).with(Bird::default());
    let plan = cluster.role(master, [host(1)]).role(outside, [host(2)]).planned();
    for &engine in crate::support::HOST_ENGINES {
        let report = plan.export(engine, tempfile::tempdir().unwrap()).unwrap();
        let is_warned = report.warnings().iter().any(|warning| warning.code() == "export-credentials-by-hand");
        assert_eq!(is_warned, engine != Engine::Ansible);
    }
}

#[test]
fn manifests_without_a_host_to_apply_them_are_refused() {
    let plan = Site { masters: Master { addons: None, ctl: None, ..master() }.on(masters()), ..site() }.plan().unwrap();
    for &engine in crate::support::HOST_ENGINES {
        let error = plan.export(engine, tempfile::tempdir().unwrap()).unwrap_err().to_string();
        assert!(error.starts_with("error[export-no-addons-host]") && error.contains("`Addons`"), "{error}");
    }
}

#[test]
fn the_warning_can_be_waived() {
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["export-no-addons-host"])]
    struct Waiving {
        datastore: Etcd,
        backend: Bird,
        pool: IpPool<Ipip>,
        masters: Nodes<Master>,
    }
    let Site { datastore, backend, pool, .. } = site();
    let cluster = Waiving { datastore, backend, pool, masters: Master { addons: None, ..master() }.on(masters()) };
    assert_eq!(Export::new(&cluster, Engine::Salt).warnings(), [""; 0]);
}

#[test]
fn calicoctl_is_run_from_where_it_is_installed() {
    let ctl = Some(Calicoctl::new().with_program(path!("/opt/bin/calicoctl")));
    let site = Site { masters: Master { ctl, ..master() }.on(masters()), ..site() };
    assert_eq!(own(&Export::new(&site, Engine::Ansible), "cp1")["calicoctl"][0], "/opt/bin/calicoctl");
}

#[test]
fn on_etcd_ipam_is_configured_by_flags_before_any_pool() {
    let settings = json!({
        "apiVersion": "projectcalico.org/v3", "kind": "IPAMConfiguration", "metadata": { "name": "default" },
        "spec": { "strictAffinity": true, "maxBlocksPerHost": 4 },
    });
    let site = Site { manifests: vec![Manifest::new(name!("own"), [Object::new(settings).unwrap()])], ..site() };
    let steps = told(&Export::new(&site, Engine::Ansible))["steps"].take();
    let steps = steps.as_array().unwrap();
    let at = steps.iter().position(|step| step.get("ipam").is_some()).unwrap();
    assert_eq!(
        steps[at]["ipam"]["arguments"],
        json!(["ipam", "configure", "--strictaffinity=true", "--max-blocks-per-host=4"])
    );
    assert!(steps.iter().position(|step| step["manifest"]["objects"][0]["kind"] == "IPPool") > Some(at));
    assert!(steps.iter().all(|step| step["manifest"]["objects"][0]["kind"] != "IPAMConfiguration"));
}

#[test]
fn a_default_of_the_controller_is_only_initial_until_it_is_stated() {
    let initial = |manifests| {
        let steps = told(&Export::new(&Site { manifests, ..site() }, Engine::Ansible))["steps"].take();
        let mut manifests = steps.as_array().unwrap().iter().map(|step| &step["manifest"]);
        let manifest = manifests.find(|it| it["objects"][0]["kind"] == "KubeControllersConfiguration").unwrap();
        let has = |field| {
            manifest["initial"]["default"].as_array().unwrap().contains(&json!(["spec", "controllers", "node", field]))
        };
        ["leakGracePeriod", "syncLabels"].map(has)
    };
    let settings = json!({
        "apiVersion": "projectcalico.org/v3", "kind": "KubeControllersConfiguration", "metadata": { "name": "default" },
        "spec": { "controllers": { "node": { "leakGracePeriod": "5m" } } },
    });
    assert_eq!(initial(Vec::new()), [true, true]);
    assert_eq!(initial(vec![Manifest::new(name!("own"), [Object::new(settings).unwrap()])]), [false, true]);
}
