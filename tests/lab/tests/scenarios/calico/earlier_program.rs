//! A program for release 1.1.0. Its arguments say whether calico-node runs in `pods` or in `units`, and add a `felix` setting.

use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
    node: Option<CalicoNode>,
    cni: Option<Cni>,
    ctl: Calicoctl,
    addons: Option<Addons>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod<P> {
    datastore: KubernetesDatastore,
    backend: Bird,
    pods: Option<P>,
    typha: Typha,
    controller: PolicyController,
    pool: IpPool<Unencapsulated>,
    protection: HostProtection,
    felix: Option<Felix>,
    nodes: Nodes<Node>,
}

fn main() -> Result<(), calico_dsl::Error> {
    let has = |wanted| std::env::args().any(|word| word == wanted);
    let has_units = has("units");
    let node = |addons| Node {
        runtime: Containerd::new(),
        node: has_units.then(CalicoNode::new),
        cni: has_units.then(Cni::new),
        ctl: Calicoctl::new(),
        addons,
    };
    let first = node(Some(Addons::new().with_kubeconfig(path!("/etc/kubernetes/admin.conf"))));
    let nodes = first.on([Host::new(name!("n1"), ip!("10.0.0.11"))]);
    let prod = Prod::builder()
        .pods((!has_units).then(SelfHosted::new))
        .felix(has("felix").then(|| Felix::new().with_usage_reporting_enabled(false)))
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .protection(HostProtection::administered_from([cidr!("10.0.0.0/29")]))
        .nodes(nodes.and(node(None).on([Host::new(name!("n2"), ip!("10.0.0.12"))])))
        .build();
    prod.plan()?.export(Engine::Ansible, "ansible")?;
    Ok(())
}
