//! The kubelet beside Calico's parts.

use calico_dsl::Error;
use calico_dsl::prelude::*;
use serde_json::Value;

use super::reader::{Service, text};
use super::rkt::{ALWAYS, CNI, DEBIAN, HYPERKUBE, assert_mounts};
use super::{assert_refused, w1};

#[derive(NodeRole)]
struct InRkt {
    runtime: Docker,
    node: CalicoNode,
    cni: Cni,
    kubelet: RktKubelet,
}

#[derive(Cluster)]
#[cluster(calico = "3.1.3", kubernetes = "1.11.2", waive = ["kubelet-no-dns"])]
struct Old {
    datastore: Etcd,
    backend: Bird,
    workers: Nodes<InRkt>,
}

#[derive(NodeRole)]
struct OnCriO {
    pods: CriO,
    services: Podman,
    node: CalicoNode,
    cni: Cni,
    kubelet: Kubelet,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["kubelet-no-dns"])]
struct Current {
    datastore: Etcd,
    backend: Bird,
    workers: Nodes<OnCriO>,
}

fn etcd() -> Etcd {
    Etcd::on([endpoint!("10.0.0.11:2379")])
}

fn old(datastore: Etcd, kubelet: RktKubelet, host: Host) -> Result<Plan, Error> {
    Old::builder().datastore(datastore).workers(InRkt::builder().kubelet(kubelet).build().on([host])).build().plan()
}

/// Kubespray's template did not parse at all. These are the mounts of its repaired form, for the same input.
#[test]
fn the_roles_cni_gives_the_network_plugin() {
    let plan = old(etcd(), RktKubelet::default().with_signed_image(HYPERKUBE.parse().unwrap()), w1()).unwrap();
    assert_eq!(assert_mounts(&plan, &[ALWAYS, DEBIAN, CNI, "/var/lib/calico"]).image, HYPERKUBE);
    assert_eq!(Service::of(&plan).flags()["network-plugin"], "cni");
}

#[test]
fn the_plugin_sees_the_datastores_certificates() {
    for (ca, extra) in [("/srv/etcd/ca.pem", " /srv/etcd:ro"), ("/etc/ssl/etcd/ssl/ca.pem", "")] {
        let plan = old(etcd().with_tls(EtcdTls::new(ca.parse().unwrap())), RktKubelet::default(), w1()).unwrap();
        assert_mounts(&plan, &[ALWAYS, DEBIAN, CNI, &format!("/var/lib/calico{extra}")]);
    }
}

#[test]
fn another_network_beside_calicos_is_refused() {
    let on = |plugin| old(etcd(), RktKubelet::default().with_network_plugin(plugin), w1());
    assert_refused(on(NetworkPlugin::Cloud), "kubelet-two-networks", &["Cloud"]);
    assert_refused(on(NetworkPlugin::Weave), "kubelet-two-networks", &["Weave"]);
    assert!(on(NetworkPlugin::Canal).is_ok());
}

/// With a short name in one place and a full one in another, Calico once made two nodes of a host.
#[test]
fn the_kubelet_calico_node_and_the_plugin_get_one_name() {
    let host = Host::new(name!("worker-02"), ip!("10.0.1.12")).with_domain(name!("example.com"));
    let current = Current::builder().datastore(etcd()).workers(OnCriO::builder().build().on([&host])).build().plan();
    let plans =
        [(old(etcd(), RktKubelet::default(), host), "conf", "/nodename"), (current, "conflist", "/plugins/0/nodename")];
    for (plan, extension, pointer) in plans {
        let plan = plan.unwrap();
        assert_eq!(Service::of(&plan).flags()["hostname-override"], "worker-02.example.com");
        let node = text(&plan, "/etc/systemd/system/calico-node.service").unwrap();
        assert!(node.contains(" NODENAME=worker-02.example.com "), "{node}");
        let cni: Value =
            serde_json::from_str(&text(&plan, &format!("/etc/cni/net.d/10-calico.{extension}")).unwrap()).unwrap();
        assert_eq!(cni.pointer(pointer).unwrap(), "worker-02.example.com");
    }
}

#[test]
fn the_example_gives_each_host_one_kubelet() {
    let text = "[kube_control_plane]\na ip=10.0.0.1\nb ip=10.0.0.2\n[kube_node]\nb\nc ip=10.0.0.3\n";
    let inventory = Inventory::from_text("hosts.ini", text).unwrap();
    let plan = calico_dsl_examples::rkt_kubelet::cluster(&inventory).unwrap().plan().unwrap();
    assert_eq!(plan.warnings(), []);
    let words = ["--register-with-taints=", "master=true", "node=true", "memory=512M"];
    for (host, expected) in
        [("a", [true, true, false, true]), ("b", [false, true, true, true]), ("c", [false, false, true, false])]
    {
        let file = plan.host(host).unwrap().file("/etc/kubernetes/kubelet.env").unwrap().document().render().unwrap();
        assert_eq!(words.map(|word| file.contains(word)), expected, "{file}");
    }
}
