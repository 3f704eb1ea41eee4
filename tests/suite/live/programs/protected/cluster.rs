//! Calico as it ran in this cluster when it was imported.

use calico_dsl::Error;
use calico_dsl::prelude::*;
use serde_json::Value;

/// The first of these hosts applies the manifests.
#[derive(NodeRole)]
struct ControlPlane {
    runtime: Containerd,
    ctl: Calicoctl,
    addons: Addons,
}

/// Calico's pods bring all that they need. The hosts are declared so that they are checked.
#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: KubernetesDatastore,
    backend: VxlanBackend,
    calico: SelfHosted,
    controller: PolicyController,
    pool: IpPool<Vxlan>,
    felix: Felix,
    controller_settings: ControllerSettings,
    resources: Manifest,
    objects: Manifest,
    control_plane: Nodes<ControlPlane>,
    nodes: Nodes<Node>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let control_plane = inventory.group("kube_control_plane")?;
    let nodes = control_plane.union(&inventory.group("kube_node")?);
    let site = Site::builder()
        .calico(calico())
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .felix(felix())
        .controller_settings(ControllerSettings::new().with_host_endpoints(true))
        .resources(resources()?)
        .objects(objects()?)
        .control_plane(ControlPlane::builder().build().on(&control_plane))
        .nodes(Node::builder().build().on(&nodes));
    Ok(site.build())
}

fn calico() -> SelfHosted {
    SelfHosted::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp)
}

fn felix() -> Felix {
    Felix::new()
        .with_failsafe_inbound_host_ports([
            felix::FailsafePort::tcp(22).with_net(cidr!("10.0.0.0/29")),
            felix::FailsafePort::udp(68),
            felix::FailsafePort::tcp(2379).with_net(cidr!("10.0.1.5/32")),
            felix::FailsafePort::tcp(2379).with_net(cidr!("10.0.1.6/32")),
            felix::FailsafePort::tcp(2379).with_net(cidr!("10.0.1.11/32")),
            felix::FailsafePort::tcp(2379).with_net(cidr!("10.0.1.12/31")),
            felix::FailsafePort::tcp(2379).with_net(cidr!("10.0.2.5/32")),
            felix::FailsafePort::tcp(2379).with_net(cidr!("10.0.2.11/32")),
            felix::FailsafePort::tcp(2379).with_net(cidr!("10.0.2.12/31")),
            felix::FailsafePort::tcp(2380).with_net(cidr!("10.0.1.5/32")),
            felix::FailsafePort::tcp(2380).with_net(cidr!("10.0.1.6/32")),
            felix::FailsafePort::tcp(2380).with_net(cidr!("10.0.1.11/32")),
            felix::FailsafePort::tcp(2380).with_net(cidr!("10.0.1.12/31")),
            felix::FailsafePort::tcp(2380).with_net(cidr!("10.0.2.5/32")),
            felix::FailsafePort::tcp(2380).with_net(cidr!("10.0.2.11/32")),
            felix::FailsafePort::tcp(2380).with_net(cidr!("10.0.2.12/31")),
            felix::FailsafePort::tcp(6443),
        ])
        .with_failsafe_outbound_host_ports([
            felix::FailsafePort::udp(53),
            felix::FailsafePort::udp(67),
            felix::FailsafePort::tcp(2379),
            felix::FailsafePort::tcp(2380),
            felix::FailsafePort::tcp(6443),
        ])
}

fn resources() -> Result<Manifest, Error> {
    Ok(
        Manifest::new(
            name!("imported-resources"),
            read(include_str!("resources.yaml"), Object::new)?,
        ),
    )
}

fn objects() -> Result<Manifest, Error> {
    Ok(
        Manifest::new(
            name!("imported-objects"),
            read(include_str!("objects.yaml"), Object::new)?,
        ),
    )
}

/// Each document of a YAML file, as an object or a patch.
fn read<T>(yaml: &str, make: fn(Value) -> Result<T, Error>) -> Result<Vec<T>, Error> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml).map_err(Error::other)?;
    documents.into_iter().map(make).collect()
}
