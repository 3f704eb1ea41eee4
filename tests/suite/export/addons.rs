//! Who applies the manifests, with what, and in which order.

use calico_dsl::format::Command;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::support::{Export, Master, Site, assert_in_order, master, masters, site};

const TASKS: &str = "tasks/group-master-applier-addons.yml";

fn argv(export: &Export, name: &str) -> Value {
    let tasks = export.list(TASKS);
    let task = tasks.iter().find(|task| task["name"] == name).unwrap_or_else(|| panic!("no task `{name}`"));
    task["ansible.builtin.command"]["argv"].clone()
}

#[test]
fn the_first_host_applies_all_and_the_nodes_resources_come_last() {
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
    let plays: Vec<_> = export.list("site.yml").iter().map(|play| json!([play["hosts"][0], play["tags"][0]])).collect();
    let expected = [["cp1", "hosts"], ["cp1", "addons"], ["cp2", "hosts"], ["w1", "hosts"], ["cp1", "addons"]];
    assert_eq!(json!(plays), json!(expected));
    let order = [
        "Apply 05-calico-namespace.yaml",
        "Apply the Secret calico/calico-etcd-secrets",
        "Apply 20-calico-pools.yaml",
        "Apply 32-calico-controller.yaml",
        "Apply 50-own.yaml",
        "Wait for the definitions in 50-own.yaml",
    ];
    assert_in_order(&export.names(TASKS), &order);
    assert_in_order(&export.names("tasks/group-master-applier-nodes.yml"), &["Apply 40-calico-nodes.yaml"]);
    assert!(!export.text(TASKS).contains("40-calico-nodes"));
}

#[test]
fn each_manifest_goes_to_its_own_program() {
    let addons = Addons::default()
        .with_kubectl(Command::new(path!("/usr/bin/hyperkube")).with_argument("kubectl"))
        .with_kubeconfig(path!("/etc/kubernetes/admin.conf"));
    let site = Site { masters: Master { addons: Some(addons), ..master() }.on(masters()), ..site() };
    let export = Export::new(&site, Engine::Ansible);
    let controller = "--filename=/etc/kubernetes/addons/32-calico-controller.yaml";
    assert_eq!(
        argv(&export, "Apply 32-calico-controller.yaml"),
        json!(["/usr/bin/hyperkube", "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "apply", controller])
    );
    let (pools, config) =
        ("--filename=/etc/kubernetes/addons/20-calico-pools.yaml", "--config=/etc/calico/calicoctl.cfg");
    assert_eq!(
        argv(&export, "Apply 20-calico-pools.yaml"),
        json!(["/usr/bin/calicoctl", "apply", pools, config, "--allow-version-mismatch"])
    );
    let secret = argv(&export, "Apply the Secret kube-system/calico-etcd-secrets");
    assert!(secret.as_array().unwrap().contains(&json!("/etc/ssl/etcd/node-cp1-key.pem")), "{secret}");
}

#[test]
fn manifests_without_a_host_to_apply_them_are_a_warning() {
    let site = Site { masters: Master { addons: None, ctl: None, ..master() }.on(masters()), ..site() };
    for &engine in Engine::ALL {
        let export = Export::new(&site, engine);
        assert_eq!(export.warnings(), ["export-no-addons-host"]);
        assert!(export.report.warnings()[0].to_string().contains("`Addons`"));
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
    assert_eq!(argv(&Export::new(&site, Engine::Ansible), "Apply 20-calico-pools.yaml")[0], "/opt/bin/calicoctl");
}
