//! Calico's parts: datastores, backends, calico-node, the CNI plugin, calicoctl, controllers, pools and BGP.

mod access;
mod api_server;
mod backend;
pub(crate) mod bgp;
pub(crate) mod calicoctl;
mod capability;
pub(crate) mod cni;
mod controller;
mod dataplane;
mod datastore;
pub mod felix;
mod felix_routing;
mod log_level;
mod mtu;
mod network;
mod node;
mod node_resources;
mod order;
mod pods;
mod pool;
#[cfg(feature = "cli")]
pub(crate) mod ports;
pub(crate) mod release;
mod selection;
mod self_hosted;
pub(crate) mod summary;
mod typha;

pub use api_server::ApiServer;
pub use backend::{Backend, GoBgp, PolicyOnly, VxlanBackend};
pub use bgp::{BgpPeer, Bird, RouteReflector};
pub use calicoctl::Calicoctl;
pub use capability::{BACKEND, CALICO_NODE, CNI_PLUGIN, DATASTORE, ETCD};
pub use cni::Cni;
pub use controller::PolicyController;
pub use dataplane::{Ebpf, Nftables, WireGuard};
pub use datastore::{Datastore, DatastoreAccess, Etcd, EtcdMember, EtcdTls, EtcdV2, KubernetesDatastore};
pub use felix::Felix;
pub use log_level::LogLevel;
pub use mtu::LinkMtu;
pub use node::{Autodetection, CalicoNode};
pub use pool::{ClusterNetwork, Encapsulation, HostLocalIpam, IpPool, Ipip, NoDefaultPools, Unencapsulated, Vxlan};
pub use release::{CalicoImage, Registry, Release};
pub use self_hosted::SelfHosted;
pub use typha::{Typha, TyphaTls};

/// Published by a kubelet: the host is a Kubernetes node, and registers with the host's labels and these.
pub(crate) struct RegistersLabels(pub Vec<crate::value::Label>);

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[
    backend::RULES,
    bgp::RULES,
    bgp::topology::RULES,
    capability::RULES,
    cni::RULES,
    controller::RULES,
    dataplane::RULES,
    datastore::etcd::RULES,
    datastore::kubernetes::RULES,
    felix_routing::RULES,
    mtu::RULES,
    node::RULES,
    node::check::RULES,
    pool::RULES,
    pool::check::RULES,
    release::RULES,
    typha::RULES,
];
