//! Real API servers accept our manifests, and real controllers make pods of them.

mod calico;
mod rbac;

use calico_dsl::prelude::*;
use calico_dsl_lab::{ControlPlane, Kubernetes, Node};
use serde_json::json;

use crate::support::output::Output;
use crate::support::{clusters, datastore, example};

#[test]
fn v1_34_accepts_bgp_racks() {
    accept(Kubernetes::V1_34, &example("bgp-racks"), &["Deployment"], rbac::ON_ETCD);
}

#[test]
fn v1_34_accepts_self_hosted() {
    accept(Kubernetes::V1_34, &example("self-hosted"), &["DaemonSet", "Deployment"], rbac::ON_KUBERNETES);
}

#[test]
fn v1_34_accepts_the_parts_that_no_example_has() {
    accept(Kubernetes::V1_34, &ebpf_and_wireguard(), &["DaemonSet", "Deployment"], rbac::WITH_BGP_PASSWORD);
}

#[test]
fn v1_34_accepts_the_daemon_set_on_etcd() {
    accept(Kubernetes::V1_34, &self_hosted_on_etcd(), &["DaemonSet", "Deployment"], rbac::ON_ETCD);
}

#[test]
fn v1_17_accepts_the_old_replica_set() {
    accept(Kubernetes::V1_17, &example("docker-etcd2"), &["ReplicaSet"], &[]);
}

#[test]
fn v1_17_accepts_the_deployment_of_calico_3_1() {
    accept(Kubernetes::V1_17, &example("containerd"), &["Deployment"], rbac::OLD_CONTROLLER);
}

/// Applies a plan that has workloads of these `kinds`, each of which must get its pods.
fn accept(release: Kubernetes, plan: &Plan, kinds: &[&str], questions: &[rbac::Question]) {
    let node = Node::boot("cp1");
    let plane = ControlPlane::start(&node, release, &[]);
    plane.start_controllers();
    // A DaemonSet makes pods only for nodes, and the kubelets would have registered these.
    let nodes = plan.hosts().map(|host| {
        let metadata = json!({"name": host.name(), "labels": {"kubernetes.io/os": "linux"}});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    });
    let list = json!({"apiVersion": "v1", "kind": "List", "items": nodes.collect::<Vec<_>>()});
    plane.kubectl(["apply", "-f", "-"]).stdin(list.to_string()).run();
    let output = Output::of(plan);
    output.secret_files("cp1").iter().for_each(|path| node.write(path, "never read", 0o600));

    output.apply(&plane, "cp1").unwrap();

    for kind in kinds {
        let workloads: Vec<_> = objects(plan).filter(|object| object.kind() == *kind).collect();
        assert!(!workloads.is_empty(), "the plan has no {kind}");
        for workload in workloads {
            let wanted = workload.data().get("/spec/replicas").unwrap_or(plan.hosts().len());
            let (name, namespace) = (workload.name(), workload.namespace().unwrap());
            node.wait_for(&format!("{wanted} pods of {name}"), || {
                let pods = plane.kubectl(["get", "pods", "--output=name", "--namespace", namespace]).run();
                let count = pods.lines().filter(|pod| pod.starts_with(&format!("pod/{name}-"))).count();
                (count == wanted).then_some(()).ok_or_else(|| pods + &plane.kubectl(["get", "events", "-A"]).run())
            });
        }
    }
    rbac::check(&plane, plan, questions);
}

fn objects(plan: &Plan) -> impl Iterator<Item = &Object> {
    plan.manifests().iter().flat_map(Manifest::objects)
}

#[derive(NodeRole)]
struct Bare {
    runtime: Containerd,
}

#[derive(NodeRole)]
struct Reflector {
    runtime: Containerd,
    reflector: RouteReflector,
}

fn ebpf_and_wireguard() -> Plan {
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
    struct Lab {
        datastore: KubernetesDatastore,
        api: ApiServer,
        ranges: ClusterNetwork,
        backend: Bird,
        peers: Vec<BgpPeer>,
        v4: IpPool<Vxlan>,
        v6: IpPool<Unencapsulated>,
        mtu: LinkMtu,
        ebpf: Ebpf,
        wireguard: WireGuard,
        calico: SelfHosted,
        typha: Typha,
        policy: PolicyController,
        workers: Nodes<Bare>,
    }
    let bird = Bird::default()
        .with_as_number(4_200_000_000)
        .with_mesh_password(name!("bgp"), "mesh")
        .advertising_cluster_ips()
        .advertising_external_ips(cidr!("198.51.100.0/24"))
        .advertising_load_balancer_ips(cidr!("203.0.113.0/24"));
    let peers = vec![
        BgpPeer::router(name!("all"), ip!("10.0.0.1"), 65001).with_password(name!("bgp"), "all").keeping_next_hop(),
        BgpPeer::router(name!("one"), ip!("fd00:1::1"), 65002)
            .only_on_host(clusters::host().name().clone())
            .with_port(1179),
        BgpPeer::router(name!("rack"), ip!("10.0.1.1"), 65003).with_node_selector(selector!("rack == 'r1'")),
    ];
    let pod = PodSettings::new()
        .with_resources(Resources::new().with_cpu_request(quantity!("0.5")).with_memory_limit(quantity!("1Gi")))
        .with_toleration(taint!("dedicated=no:NoExecute"))
        .with_pull_secret(name!("mirror"));
    Lab::builder()
        .api(ApiServer::new(ip!("10.0.1.11")))
        .ranges(ClusterNetwork::new().with_service_range(cidr!("10.96.0.0/16")))
        .backend(bird)
        .peers(peers)
        .v4(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")).cross_subnet().with_block_size(24))
        .v6(IpPool::new(cidr!("fd00:244::/48")).with_nat(true).with_node_selector(selector!("has(rack)")))
        .mtu(LinkMtu::new(9000))
        .calico(SelfHosted::default().with_metrics_port(9091).with_bandwidth(true).with_pod(pod.clone()))
        .typha(
            Typha::default().with_tls(TyphaTls::new(name!("typha-certs"), name!("node-certs"))).with_pod(pod.clone()),
        )
        .policy(PolicyController::default().with_pod(pod))
        .workers(Bare::builder().build().on([clusters::host().with_as_number(65010)]))
        .build()
        .plan()
        .unwrap()
}

fn self_hosted_on_etcd() -> Plan {
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
    struct Lab {
        datastore: Etcd,
        backend: Bird,
        pool: IpPool<Ipip>,
        peer: BgpPeer,
        nftables: Nftables,
        calico: SelfHosted,
        policy: PolicyController,
        reflectors: Nodes<Reflector>,
        workers: Nodes<Bare>,
    }
    Lab::builder()
        .datastore(Etcd::on(datastore::members()).with_tls(datastore::one_file()))
        .pool(clusters::pool())
        .peer(BgpPeer::nodes(name!("reflectors"), RouteReflector::ALL))
        .reflectors(Reflector::builder().build().on([Host::new(name!("rr1"), ip!("10.0.0.2"))]))
        .workers(Bare::builder().build().on([clusters::host()]))
        .build()
        .plan()
        .unwrap()
}
