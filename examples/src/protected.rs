//! Calico 3.32 with closed hosts, default deny for pods, and the policies of one application.

use calico_dsl::Error;
use calico_dsl::calico::policy::{GlobalNetworkPolicy, NetworkPolicy, Peer, Rule, Tier, labels};
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/hosts.ini");

/// The bastions, of which one runs Ansible.
const BASTIONS: Cidr = cidr!("10.0.0.0/29");

#[derive(NodeRole)]
struct ControlPlane {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
}

/// One part of the cluster's policy.
#[derive(Component, Clone, Debug)]
pub enum Policy {
    /// What closes the hosts.
    Protection(HostProtection),
    /// A policy for hosts, or for pods of several namespaces.
    Global(GlobalNetworkPolicy),
    /// A policy of the application.
    Namespaced(NetworkPolicy),
    /// The application's namespace.
    Namespace(Manifest),
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Protected {
    datastore: KubernetesDatastore,
    backend: VxlanBackend,
    calico: SelfHosted,
    controller: PolicyController,
    api: CalicoApi,
    git: GitRepository,
    pool: IpPool<Vxlan>,
    policy: Vec<Policy>,
    control_plane: Nodes<ControlPlane>,
    workers: Nodes<Worker>,
}

/// All of the cluster's policy.
pub fn policy() -> Result<Vec<Policy>, Error> {
    let metrics = GlobalNetworkPolicy::for_hosts(name!("node-metrics"), labels!("all()"))
        .with_ingress(Rule::allow().tcp(9100).from(BASTIONS));

    // No later policy can open a cloud's metadata service to pods.
    let security = Tier::new(name!("security"), 100).with_pass(true);
    let no_metadata = GlobalNetworkPolicy::for_pods(name!("no-metadata"), labels!("all()"))
        .in_tier(&security)
        .with_egress(Rule::deny().tcp(80).to(cidr!("169.254.169.254/32")));

    let dns = Peer::selected(labels!("k8s-app == 'kube-dns'")).in_namespace(name!("kube-system"));
    // Flux or Argo CD must keep its way to Git and to the API server.
    let default_deny = GlobalNetworkPolicy::for_pods(name!("default-deny"), labels!("all()"))
        .in_namespaces(labels!("projectcalico.org/name not in {'kube-system', 'flux-system', 'argocd'}"))
        .closing_ingress()
        .with_egress(Rule::allow().udp(53).to(dns.clone()))
        .with_egress(Rule::allow().tcp(53).to(dns));

    let (web, db) = (labels!("app == 'web'"), labels!("app == 'db'"));
    let front = NetworkPolicy::new(name!("shop"), name!("web"), web.clone())
        .with_ingress(Rule::allow().tcp(80))
        .with_egress(Rule::allow().tcp(5432).to(Peer::selected(db.clone())));
    let back = NetworkPolicy::new(name!("shop"), name!("db"), db)
        .with_ingress(Rule::allow().tcp(5432).from(Peer::selected(web)));
    let shop =
        Object::new(serde_json::json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } }))?;

    Ok(vec![
        Policy::Protection(HostProtection::administered_from([BASTIONS])),
        Policy::Global(metrics),
        Policy::Global(no_metadata),
        Policy::Global(default_deny),
        Policy::Namespace(Manifest::new(name!("shop"), [shop])),
        Policy::Namespaced(front),
        Policy::Namespaced(back),
    ])
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let groups = Groups::of(inventory)?;
    let addons = Addons::default().with_kubeconfig(path!("/etc/kubernetes/admin.conf"));
    Ok(Protected::builder()
        .calico(SelfHosted::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp))
        .api(CalicoApi::Native)
        .git(GitRepository::new("https://git.example.com/clusters.git", path!("/calico")))
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .policy(policy()?)
        .control_plane(ControlPlane::builder().addons(addons).build().on(&groups.control_plane))
        .workers(Worker::builder().build().on(&groups.nodes))
        .build())
}
