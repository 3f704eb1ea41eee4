//! A real kubelet starts from our unit and configuration, and runs pods on our network and from our DaemonSet.

use calico_dsl::prelude::*;
use calico_dsl_lab::{Node, Registry, StandInImage, cni, stand_in};
use serde_json::{Value, json};

use crate::support::clusters::{self, NAME};
use crate::support::output::Output;
use crate::support::worker;

#[test]
fn becomes_ready_as_planned_and_networks_a_pod_through_our_conflist() {
    #[derive(NodeRole)]
    struct Worker {
        runtime: Containerd,
        kubelet: Kubelet,
        node: CalicoNode,
        cni: Cni,
    }
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
    struct Lab {
        registry: calico_dsl::prelude::Registry,
        datastore: Etcd,
        backend: Bird,
        pool: IpPool<Ipip>,
        dns: ClusterDns,
        workers: Nodes<Worker>,
    }
    let kubelet = worker::kubelet()
        .with_label(label!("tier=no"))
        .with_taint(taint!("dedicated=lab:NoSchedule"))
        .with_max_pods(42)
        .with_kube_reserved(NodeResource::Memory, quantity!("100Mi"))
        .with_system_reserved(NodeResource::Memory, quantity!("28Mi"));
    let worker = Worker::builder().kubelet(kubelet).cni(Cni::default().with_bandwidth(true)).build();
    let cluster = Lab::builder()
        .registry(clusters::registry())
        .datastore(clusters::plain_etcd())
        .pool(clusters::pool())
        .dns(ClusterDns::at(ip!("10.96.0.10")).with_domain(name!("lab.internal")))
        .workers(worker.on([clusters::host()]))
        .build();

    let node = clusters::machine(Node::boot_for_kubelet);
    cni::install(&node);
    let serve = "cat /etc/resolv.conf; /bin/busybox httpd -p 80 -h /www </dev/null >/dev/null 2>&1";
    let image = StandInImage::new().file("/www/index.html", "from the pod", 0o644).probe(serve);
    Registry::start(&node).push("web:lab", &image);
    let plane = worker::start(&node, &Output::of(&cluster.plan().unwrap()));
    worker::await_condition(&node, &plane, &["node", NAME, "--for=condition=Ready"]);

    let registered = plane.get(["node", NAME]);
    let (labels, status) = (&registered["metadata"]["labels"], &registered["status"]);
    assert_eq!([&labels["rack"], &labels["tier"]], ["r1", "no"]);
    let taint = json!({"key": "dedicated", "value": "lab", "effect": "NoSchedule"});
    assert!(registered["spec"]["taints"].as_array().unwrap().contains(&taint));
    let addresses: Vec<_> = status["addresses"].as_array().unwrap().iter().map(|entry| &entry["address"]).collect();
    assert_eq!(addresses, ["10.0.1.11", "fd00:1::11", NAME]);
    assert_eq!(status["capacity"]["pods"], "42");
    assert_eq!(kibibytes(&status["capacity"]["memory"]) - kibibytes(&status["allocatable"]["memory"]), 128 * 1024);

    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "annotations": {"kubernetes.io/ingress-bandwidth": "10M"}},
        "spec": {
            "tolerations": [taint],
            "containers": [{
                "name": "web",
                "image": format!("{}/web:lab", Registry::ADDRESS),
                "ports": [{"containerPort": 80, "hostPort": 8080}],
            }],
        },
    });
    plane.kubectl(["create", "-f", "-"]).stdin(pod.to_string()).run();
    let resolver = worker::first_run(&node, &plane, "web").probed;
    assert!(resolver.contains("nameserver 10.96.0.10") && resolver.contains("svc.lab.internal"), "{resolver}");
    assert_eq!(node.run(["curl", "-fsS", "--max-time", "30", "http://10.0.1.11:8080/"]), "from the pod");
    assert!(node.run(["tc", "qdisc"]).contains("rate 10Mbit"));

    let calls = cni::calls(&node);
    assert_eq!((calls[0].command.as_str(), calls[0].arguments["K8S_POD_NAME"].as_str()), ("ADD", "web"));
    let received = &calls[0].configuration;
    assert_eq!(received["name"], "k8s-pod-network");
    assert_eq!(received["nodename"], NAME);
    assert_eq!(received["etcd_endpoints"], "http://10.0.1.11:2379");
    assert_eq!(received["ipam"]["type"], "calico-ipam");
}

#[test]
fn runs_our_daemon_set_before_there_is_a_network() {
    #[derive(NodeRole)]
    struct Worker {
        runtime: Containerd,
        kubelet: Kubelet,
    }
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["kubelet-no-dns"])]
    struct Lab {
        registry: calico_dsl::prelude::Registry,
        datastore: KubernetesDatastore,
        backend: VxlanBackend,
        pool: IpPool<Vxlan>,
        calico: SelfHosted,
        workers: Nodes<Worker>,
    }
    let worker = Worker::builder().kubelet(worker::kubelet().with_taint(taint!("dedicated=lab:NoExecute"))).build();
    let cluster = Lab::builder()
        .registry(clusters::registry())
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .workers(worker.on([clusters::host()]))
        .build();

    // Calico's installer fills in the template in its variable, and writes it through the mount.
    let install = r#"printf %s "$CNI_NETWORK_CONFIG" | sed "s/__KUBERNETES_NODE_NAME__/$KUBERNETES_NODE_NAME/" \
        >"/host/etc/cni/net.d/$CNI_CONF_NAME""#;
    let installer = StandInImage::new().file("/opt/cni/bin/install", stand_in::program("", install), 0o755).file(
        "/opt/cni/bin/calico-ipam",
        stand_in::program("", ""),
        0o755,
    );
    let calico = StandInImage::new().file("/bin/calico-node", stand_in::program("", ""), 0o755);
    let node = clusters::machine(Node::boot_for_kubelet);
    cni::install(&node);
    let registry = Registry::start(&node);
    registry.push("calico/cni:v3.32.1", &installer);
    registry.push("calico/node:v3.32.1", &calico);
    let output = Output::of(&cluster.plan().unwrap());
    let plane = worker::start(&node, &output);
    output.apply(&plane, NAME).unwrap();

    let run = worker::first_run(&node, &plane, "calico-node");
    assert_eq!(run.environment["NODENAME"], NAME);
    assert_eq!(run.environment["CALICO_NETWORKING_BACKEND"], "vxlan");
    assert!(run.mounts["/lib/modules"].read_only && !run.mounts["/var/lib/calico"].read_only);
    node.run(["test", "-f", "/run/xtables.lock"]);
    assert_eq!(worker::first_run(&node, &plane, "upgrade-ipam").argv, ["/opt/cni/bin/calico-ipam", "-upgrade"]);
    assert_eq!(worker::first_run(&node, &plane, "ebpf-bootstrap").argv, ["/bin/calico-node", "-init", "-best-effort"]);
    worker::await_condition(&node, &plane, &["pod", "--all", "--namespace=kube-system", "--for=condition=Ready"]);

    // A node is Ready only once its runtime has loaded a CNI file.
    worker::await_condition(&node, &plane, &["node", NAME, "--for=condition=Ready"]);
    let installed: Value = serde_json::from_str(&node.read("/etc/cni/net.d/10-calico.conflist")).unwrap();
    assert_eq!(installed["plugins"][0]["nodename"], NAME);
}

fn kibibytes(amount: &Value) -> u64 {
    amount.as_str().unwrap().strip_suffix("Ki").unwrap().parse().unwrap()
}
