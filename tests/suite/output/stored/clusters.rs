//! A rack with policy under the DaemonSet, and a cluster under the operator.

use std::time::Duration;

use calico_dsl::Error;
use calico_dsl::calico::felix::*;
use calico_dsl::calico::{HostEndpointTemplate, NextHopMode, PeerType};
use calico_dsl::prelude::*;
use serde_json::json;

use super::policy::{self, Policy};

const PODS: Cidr = cidr!("10.244.0.0/16");

/// The role of every host.
#[derive(NodeRole)]
pub struct Node {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Addons,
    preparation: HostPreparation,
}

/// One rack.
#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
pub struct Site {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: SelfHosted,
    felix: Felix,
    controller: PolicyController,
    controller_settings: ControllerSettings,
    proxy: KubeProxy,
    mirror: Registry,
    rack: Rack,
    public: LoadBalancerPool,
    reserved: IpReservation,
    ipam: Ipam,
    patch: Patch,
    policy: Vec<Policy>,
    nodes: Nodes<Node>,
}

/// The cluster's one host.
pub fn host() -> Host {
    Host::new(name!("n1"), ip!("10.0.1.11"))
}

fn rack(as_number: u32) -> Rack {
    let filter = BgpFilter::new(name!("routers"))
        .with_export(FilterRule::reject().with_interface(interface_pattern!("br-*")))
        .with_export(FilterRule::accept().within(PODS).with_prefix_lengths(24..=32).adding_community(community!("1:2")))
        .with_import(FilterRule::reject().outside(PODS).with_peer_type(PeerType::External));
    let spare = BgpPeer::router(name!("spare"), ip!("10.0.1.2"), as_number)
        .with_next_hop(NextHopMode::Keep)
        .with_node_address_as_source(false)
        .with_keepalive_time(Duration::from_secs(10))
        .with_ttl_security(1);
    Rack::new(name!("r1"), as_number)
        .with_subnet(cidr!("10.0.1.0/24"))
        .with_routers([ip!("10.0.1.1")], as_number)
        .with_peer(spare)
        .with_password(name!("bgp"), "r1")
        .with_filter(filter)
        .with_pool(IpPool::new(PODS))
}

/// The rack, in that AS.
pub fn site(as_number: u32) -> Result<Site, Error> {
    let pod = PodSettings::new()
        .with_label(label!("team=network"))
        .with_annotation(label_key!("example.com/owner"), "network")
        .with_init_resources(Resources::new().with_cpu_request(quantity!("50m")));
    let controller = PodSettings::new()
        .with_affinity(Affinity::nodes_with_key(label_key!("example.com/infra")).with_weight(10))
        .with_spread(Spread::over(label_key!("kubernetes.io/hostname")));
    let calico = SelfHosted::new()
        .with_pod(pod)
        .with_ip_forwarding(true)
        .with_cni_log_file(CniLogFile::new(path!("/var/log/calico/cni/plugin.log")).with_max_files(3));
    let storage = HostEndpointTemplate::new(name!("storage")).with_interface_regex(pattern!("^ib"));
    let patch = json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": "calico-node", "namespace": "kube-system" },
        "spec": { "minReadySeconds": 7 },
    });
    Ok(Site::builder()
        .backend(Bird::new().without_mesh().with_communities(PODS, [community!("65000:100")]))
        .calico(calico)
        // Both globs are imported, so this holds that the prelude has no macro of this name.
        .felix(Felix::default().with_interface_exclude([InterfaceMatch::Name(interface!("kube-ipvs0"))]))
        .controller(PolicyController::default().with_pod(controller))
        .controller_settings(ControllerSettings::new().with_host_endpoint_template(storage))
        .proxy(KubeProxy::Iptables)
        .mirror(Registry::new(endpoint!("mirror.example.com")).with_pull_secret(name!("login")))
        .rack(rack(as_number))
        .public(LoadBalancerPool::new(cidr!("198.51.100.0/26")))
        .reserved(IpReservation::new(cidr!("10.244.0.0/29")).with_address(ip!("10.244.0.9")))
        .ipam(Ipam::new().with_strict_affinity(true).with_max_blocks_per_host(4))
        .patch(Patch::new(patch)?)
        .policy(policy::all())
        .nodes(Node::builder().build().on([host()]))
        .build())
}

/// What Argo CD or Flux sync.
#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
pub struct Operated {
    datastore: KubernetesDatastore,
    backend: VxlanBackend,
    calico: Operator,
    api: CalicoApi,
    pool: IpPool<Vxlan>,
    nodes: Nodes<Node>,
}

/// The cluster under the operator.
pub fn operated() -> Operated {
    Operated::builder()
        .calico(Operator::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp).with_whisker(true))
        .api(CalicoApi::Server)
        .pool(IpPool::new(PODS))
        .nodes(Node::builder().build().on([host()]))
        .build()
}
