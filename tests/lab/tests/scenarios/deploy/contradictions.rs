//! A roll-out refuses a cluster that contradicts its plan, unless the export was told that the change is meant.

use calico_dsl::format::Command;
use calico_dsl::output::Tree;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl_lab::{ControlPlane, Kubernetes};
use serde_json::{Value, json};

use super::engines::{EXPORT, INVENTORY_NAME, attempt, salt};
use super::parts::{CALICOCTL, host, machine};

#[derive(NodeRole)]
struct Master {
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: Etcd,
    backend: Bird,
    calico: SelfHosted,
    pool: IpPool<Unencapsulated>,
    masters: Nodes<Master>,
}

fn daemon_set(namespace: &str) -> Value {
    let labels = json!({"k8s-app": "calico-node"});
    let backend = json!({"configMapKeyRef": {"name": "calico-config", "key": "calico_backend"}});
    let env = json!([{"name": "DATASTORE_TYPE", "value": "kubernetes"}, {"name": "CALICO_NETWORKING_BACKEND", "valueFrom": backend}]);
    let pod = json!({"containers": [{"name": "calico-node", "image": "calico/node:v3.33.0", "env": env}]});
    json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "calico-node", "namespace": namespace},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

#[test]
fn another_installation_is_refused_until_its_migrations_are_acknowledged() {
    let node = machine();
    let plane = ControlPlane::start(&node, Kubernetes::V1_34, &[]);
    node.write("/usr/bin/calicoctl", CALICOCTL, 0o755);
    let spec = json!({"cidr": "10.244.0.0/16", "blockSize": 24, "vxlanMode": "Always"});
    let pool = json!({"apiVersion": "projectcalico.org/v3", "kind": "IPPool", "metadata": {"name": "default-pool"}, "spec": spec});
    node.write("/srv/calico/IPPool.default-pool", pool.to_string(), 0o644);
    plane
        .kubectl([
            "create",
            "configmap",
            "calico-config",
            "--namespace=kube-system",
            "--from-literal=calico_backend=vxlan",
        ])
        .run();
    plane.kubectl(["create", "namespace", "calico-system"]).run();
    for namespace in ["kube-system", "calico-system"] {
        plane.kubectl(["create", "--filename=-"]).stdin(daemon_set(namespace).to_string()).run();
    }

    let master = Master {
        ctl: Calicoctl::default().with_source(BinarySource::present()),
        addons: Addons::default().with_kubectl(Command::new(path!("/usr/local/bin/kubectl"))),
    };
    let site = Site::builder().datastore(Etcd::on([host()])).pool(IpPool::new(cidr!("10.244.0.0/16")));
    let plan = site.masters(master.on([host()])).build().plan().unwrap();
    let acknowledged = || {
        let (export, codes) = (
            tempfile::tempdir().unwrap(),
            ["datastore", "backend", "pool-range", "block-size", "encapsulation", "downgrade"],
        );
        let tree = codes.iter().fold(Tree::new(&export), |tree, code| tree.acknowledging(format!("migration-{code}")));
        tree.export(&plan, Engine::Salt).unwrap();
        node.run(["rm", "-rf", EXPORT]);
        node.copy_in(export.path(), EXPORT);
        salt(&node, INVENTORY_NAME, false).outcome
    };

    let outcome = acknowledged();
    assert!(
        !outcome.succeeded() && outcome.stdout.contains("the DaemonSet calico-system/calico-node runs Calico"),
        "{outcome}"
    );
    plane.kubectl(["delete", "daemonset", "calico-node", "--namespace=calico-system"]).run();
    let outcome = attempt(&node, Engine::Ansible, &plan).outcome;
    let findings = [
        "datastore from kubernetes to etcdv3",
        "backend from vxlan to bird",
        "name of the pool `default-pool` from default-pool to pool-10-244-0-0-16",
        "block size of the pool `default-pool` from 24 to 26",
        "encapsulation of the pool `default-pool` from vxlan (Always) to none (Never)",
        "Calico from 3.33.0 to 3.32.1",
    ];
    assert!(!outcome.succeeded() && findings.iter().all(|finding| outcome.stdout.contains(finding)), "{outcome}");
    assert!(!node.exists("/var/lib/calico-dsl") && !node.exists("/etc/calico") && !node.exists("/srv/calicoctl.log"));
    assert!(
        !plane.kubectl(["get", "serviceaccounts", "--namespace=kube-system", "--output=name"]).run().contains("calico")
    );

    // The DaemonSet was made with `kubectl create`, and its variable with `valueFrom` must give way to a `value`.
    let outcome = acknowledged();
    assert!(outcome.succeeded(), "{}", outcome.stdout);
    let env =
        plane.get(["daemonset", "calico-node", "--namespace=kube-system"])["spec"]["template"]["spec"]["containers"][0]
            ["env"]
            .take();
    assert!(env.as_array().unwrap().contains(&json!({"name": "CALICO_NETWORKING_BACKEND", "value": "bird"})), "{env}");
}
