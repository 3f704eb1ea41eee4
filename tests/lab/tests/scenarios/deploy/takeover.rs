//! A host and a cluster that release 1.0.0 rolled out to are taken over, and nothing that is unchanged restarts.

use std::path::Path;

use calico_dsl::format::Command;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl_lab::{ControlPlane, Kubernetes};

use super::engines::{EXPORT, INVENTORY_NAME, ansible, roll_out};
use super::parts::{CALICOCTL, Part, host, machine, sleeper};

#[derive(NodeRole)]
struct Master {
    ctl: Calicoctl,
    addons: Addons,
    services: Part,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: Etcd,
    backend: Bird,
    calico: SelfHosted,
    controller: PolicyController,
    pool: IpPool<Unencapsulated>,
    masters: Nodes<Master>,
}

/// With both services, this is the program whose export by release 1.0.0 is in `fixtures/format-1/ansible`.
fn plan(services: &'static [&str]) -> Plan {
    let master = Master {
        ctl: Calicoctl::default().with_source(BinarySource::present()),
        addons: Addons::default().with_kubectl(Command::new(path!("/usr/local/bin/kubectl"))),
        services: Part::new(|context| {
            services.iter().for_each(|name| context.add_service(sleeper(name, "/bin/sleep")))
        }),
    };
    let tls = EtcdTls::new(path!("/etc/ssl/etcd/ca.pem"))
        .with_client(path!("/etc/ssl/etcd/client.pem"), path!("/etc/ssl/etcd/client.key"));
    let site = Site {
        datastore: Etcd::on([host()]).with_tls(tls),
        backend: Bird::default(),
        calico: SelfHosted::default(),
        controller: PolicyController::default(),
        pool: IpPool::new(cidr!("10.244.0.0/16")),
        masters: master.on([host()]),
    };
    site.plan().unwrap()
}

#[test]
fn ansible_takes_over() {
    takes_over(Engine::Ansible);
}

#[test]
fn salt_takes_over() {
    takes_over(Engine::Salt);
}

fn takes_over(engine: Engine) {
    let node = machine();
    let plane = ControlPlane::start(&node, Kubernetes::V1_34, &[]);
    node.write("/usr/bin/calicoctl", CALICOCTL, 0o755);
    for name in ["ca.pem", "client.pem", "client.key"] {
        node.write(&format!("/etc/ssl/etcd/{name}"), name, 0o600);
    }
    node.copy_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/format-1/ansible"), EXPORT);
    let first = ansible(&node, &[INVENTORY_NAME], false).outcome;
    assert!(first.succeeded(), "{first}");
    let running = || {
        let pods = |kind, name| plane.get([kind, name, "--namespace=kube-system"])["spec"]["template"].take();
        let service = node.property("kept.service", "InvocationID");
        let mut node_pods = pods("daemonset", "calico-node");
        // That release left the method to calico-node.
        node_pods["spec"]["containers"][0]["env"]
            .as_array_mut()
            .unwrap()
            .retain(|it| it["name"] != "IP_AUTODETECTION_METHOD");
        (service, node_pods, pods("deployment", "calico-kube-controllers"))
    };
    let before = running();
    assert_eq!(node.property("dropped.service", "ActiveState"), "active");

    roll_out(&node, engine, &plan(&["kept.service"]));
    assert_eq!(running(), before);
    assert_eq!(node.property("dropped.service", "ActiveState"), "inactive");
    assert!(!node.exists("/etc/systemd/system/dropped.service"));
    assert_eq!(roll_out(&node, engine, &plan(&["kept.service"])).changed, [""; 0]);
}
