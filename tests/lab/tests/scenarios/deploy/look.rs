//! Every engine looks first, names all that is missing, and changes nothing.

use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl_lab::Node;

use super::engines::{INVENTORY_NAME, ansible, attempt, deliver};
use super::first_boot::{SETUP, boot};
use super::parts::{host, machine, plan_on};

#[derive(NodeRole)]
struct Master {
    runtime: Containerd,
    kubelet: Kubelet,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["kubelet-no-dns"])]
struct Site {
    datastore: Etcd,
    backend: Bird,
    pool: IpPool<Ipip>,
    masters: Nodes<Master>,
}

#[test]
fn all_that_a_host_lacks_is_named_at_once() {
    let node = Node::boot("w1");
    node.run(["mv", "/usr/bin/ctr", "/usr/local/bin"]);
    node.write("/etc/systemd/system/kubelet.service.d/10-kubeadm.conf", "[Service]\n", 0o644);
    // A kernel that lists its options, and has none.
    node.shell("mkdir -p /lib/modules/$(uname -r); mount -t tmpfs none /sys/module; [ ! -e /proc/config.gz ] || mount --bind /dev/null /proc/config.gz");
    let datastore = Etcd::on([host()]).with_tls(EtcdTls::new(path!("/etc/ssl/etcd/ca.pem")));
    let site = Site::builder().datastore(datastore).pool(IpPool::new(cidr!("10.244.0.0/16")));
    let plan = site.masters(Master::builder().build().on([host()])).build().plan().unwrap();
    let findings = [
        "no interface has the planned address 10.0.1.11",
        "there is no program /usr/bin/ctr (but there is /usr/local/bin/ctr); install it, or name it with `Containerd::with_program`",
        "there is no program /usr/bin/kubectl; install it, or name it with `Addons::with_kubectl`",
        "there is no program /usr/local/bin/kubelet",
        "there is no file /etc/ssl/etcd/ca.pem",
        "there is no file /etc/kubernetes/kubelet.conf",
        "the kernel has no module ipip",
    ];
    let names_all = |text: String| {
        findings.iter().all(|it| text.contains(&format!("{INVENTORY_NAME}: {it}"))).then_some(()).ok_or(text)
    };
    for engine in [Engine::Salt, Engine::Ansible] {
        let outcome = attempt(&node, engine, &plan).outcome;
        assert!(!outcome.succeeded() && outcome.stdout.contains("10-kubeadm.conf is someone else's"), "{outcome}");
        names_all(outcome.stdout).unwrap();
        assert!(!node.exists("/var/lib/calico-dsl") && node.property("containerd", "ActiveState") == "inactive");
    }
    boot(&node, Engine::CloudInit, &plan);
    node.wait_for("the first boot's findings", || names_all(node.journal(SETUP)));
    assert_eq!(node.property("containerd", "ActiveState"), "inactive");
}

#[test]
fn a_planned_host_that_the_inventory_lacks_fails_the_playbook() {
    let node = machine();
    deliver(&node, Engine::Ansible, &plan_on([host(), Host::new(name!("w2"), ip!("10.0.1.12"))], None, []));
    for (inventory, finding) in [
        (&[INVENTORY_NAME][..], "w2: the inventory has no such host"),
        (&[], "Rack1_W1: the inventory has no such host"),
    ] {
        let outcome = ansible(&node, inventory, true).outcome;
        assert!(!outcome.succeeded() && outcome.stdout.contains(finding), "{outcome}");
    }
}
