//! Small facts that a component publishes for components that do not know it. A reader folds all of one type.

use std::net::IpAddr;

use crate::calico::release::CalicoImage;
use crate::format::kubernetes::PodSettings;
use crate::model::plan::ClusterView;
use crate::model::{Host, Publisher};
use crate::value::{AbsolutePath, Family, Image, Label, Name, Selector};

/// Of a role: its hosts are Kubernetes nodes, which register with the host's labels and these.
pub(crate) struct RegistersLabels(pub Vec<Label>);

/// Of a role: its hosts' kubelets run at most so many pods, if that is stated.
pub(crate) struct AdmitsPods(pub Option<u16>);

/// Of a role: its hosts run calico-node from a unit.
pub(crate) struct RunsNodeUnit {
    /// Whether the hosts are stated to be no Kubernetes nodes.
    pub is_outside: bool,
    /// Whether calico-node is given `KUBECONFIG` although the datastore may need none.
    pub has_kubeconfig: bool,
}

/// A DaemonSet runs calico-node on the Kubernetes nodes that these settings admit.
pub(crate) struct RunsNodePods(pub PodSettings);

/// What the cluster states of its DNS.
pub(crate) struct NameService {
    /// The addresses at which a cache on each node answers pods.
    pub caches: Vec<IpAddr>,
    pub servers: Vec<IpAddr>,
    pub pod_labels: Vec<Label>,
}

/// The operator makes Calico's workloads and their rights, so no other component does.
pub(crate) struct UsesOperator;

/// Another tool installs Calico, whose calico-node runs in this namespace.
pub(crate) struct RunsElsewhere(pub Name);

impl RunsElsewhere {
    pub(crate) fn is_so(cluster: &ClusterView) -> bool {
        cluster.get::<Self>().is_some()
    }
}

/// Of a role: its hosts get the CNI plugin from the roll-out.
pub(crate) struct InstallsPlugin;

/// Which parts of a CNI file the user has chosen, so that a new release's defaults do not change them.
pub(crate) struct PluginChoices {
    pub states_bandwidth: bool,
    pub states_version: bool,
}

/// The user has put `bandwidth` into the CNI chain, so hosts need this program.
pub(crate) struct ChainsBandwidth(pub AbsolutePath);

/// The CNI plugin holds new pods back until Felix reports that their policy is in place.
pub(crate) struct AwaitsPolicy;

impl AwaitsPolicy {
    /// Below this, the plugin looks for Felix's reports unless it is told otherwise.
    pub(crate) const STATUS_PREFIX: AbsolutePath = crate::path!("/var/run/calico");
}

/// Of a role: a program on its hosts reads a kubeconfig, and the role names none.
pub(crate) enum UsesKubeconfig {
    /// calico-node's unit: on the Kubernetes datastore, and on etcd if it says so.
    Node { on_etcd: bool },
    /// The CNI plugin, whose file is in this directory.
    Plugin(AbsolutePath),
}

/// Of a role: a program on its hosts connects to etcd, if that is the datastore.
pub(crate) struct ReadsDatastore;

/// A workload's pods go to the nodes that these settings admit.
pub(crate) struct PlacesPods(pub PodSettings);

/// The user has named an image in place of one of the release's.
pub(crate) struct ReplacesImage(pub CalicoImage, pub Image);

impl ReplacesImage {
    pub(crate) fn claim(publisher: &mut Publisher<'_>, which: CalicoImage, named: Option<&Image>) {
        named.into_iter().for_each(|image| publisher.claim(Self(which, image.clone())));
    }
}

/// kube-controllers runs in this namespace.
pub(crate) struct RunsController(pub Name);

/// Of a role: its hosts are route reflectors with this cluster id.
pub(crate) struct ReflectsRoutes(pub IpAddr);

/// Kubernetes' policies and its Nodes' labels are copied into etcd.
pub(crate) struct CopiesFromKubernetes;

/// A resource selects nodes by their labels.
pub(crate) struct SelectsNodes {
    pub selector: Selector,
    /// The resource, as a finding names it.
    pub owner: String,
}

/// A resource singles out one node.
pub(crate) enum NamesNode {
    ByName(Name),
    ByAddress(IpAddr),
}

/// Nodes connect to this address, which belongs to what the text names.
pub(crate) struct UsesAddress(pub IpAddr, pub &'static str);

/// The nodes that a selector, a name or neither picks have BGP sessions with the far end.
pub(crate) struct OpensSessions {
    pub nodes: Option<Selector>,
    pub node: Option<Name>,
    pub far_end: FarEnd,
    /// The port on which nodes accept sessions.
    pub listen_port: u16,
}

pub(crate) enum FarEnd {
    /// The selected nodes, or all.
    Nodes(Option<Selector>),
    Address(IpAddr, u16),
}

/// A member of Calico's etcd: its name or address, and its port for clients.
pub(crate) struct ServesDatastore(pub String, pub u16);

/// Nodes connect to Typha on this port.
pub(crate) struct RunsTypha(pub u16);

/// kube-controllers is to make a host endpoint for every node.
pub(crate) struct NeedsHostEndpoints;

/// A component names this host, which need not have a role: a member of etcd.
pub(crate) struct NamesHost(pub Host);

impl NamesHost {
    /// Those that have no role, and whose data could be read.
    pub(crate) fn outside_roles(cluster: &ClusterView) -> impl Iterator<Item = &Host> {
        let hosts =
            cluster.all().map(|Self(host)| host).filter(|host| cluster.position(host.name().as_str()).is_none());
        hosts.filter(|host| !host.problems().iter().any(|problem| problem.is_error()))
    }
}

/// calico-node reads this Secret, in its own namespace.
pub(crate) struct ReadsSecret(pub Name);

/// Packets between pods grow by so many bytes, if pods have addresses of that family.
#[derive(PartialEq, Eq)]
pub(crate) struct Overhead(pub Family, pub u16);

impl Overhead {
    pub(crate) const IPIP: Self = Self(Family::V4, 20);

    pub(crate) fn vxlan(family: Family) -> Self {
        Self(family, family.choose(50, 70))
    }

    pub(crate) fn wireguard(family: Family) -> Self {
        Self(family, family.choose(60, 80))
    }
}

/// Traffic that a firewall must pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) struct Port {
    /// `tcp`, `udp`, or `ip` where the number is that of an IP protocol.
    pub protocol: &'static str,
    pub number: u16,
    pub from: &'static str,
    pub to: &'static str,
    pub purpose: &'static str,
}

impl Port {
    pub(crate) const BGP: u16 = 179;
    pub(crate) const NODES: &str = "nodes";

    pub(crate) fn tcp(number: u16, from: &'static str, to: &'static str, purpose: &'static str) -> Self {
        Self { protocol: "tcp", number, from, to, purpose }
    }

    pub(crate) fn metrics(number: u16) -> Self {
        Self::tcp(number, "Prometheus", Self::NODES, "Felix metrics")
    }

    pub(crate) fn between_nodes(protocol: &'static str, number: u16, purpose: &'static str) -> Self {
        Self { protocol, number, from: Self::NODES, to: Self::NODES, purpose }
    }
}
