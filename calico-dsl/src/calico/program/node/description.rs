//! The calico-node container. The units and the DaemonSet both run this one description.

use super::autodetection::Autodetection;
use crate::calico::common::LogLevel;
use crate::calico::common::claims::{Port, ReplacesImage};
use crate::calico::dataplane::Backend;
use crate::calico::datastore::{Datastore, DatastoreAccess};
use crate::calico::felix;
use crate::calico::pool::{self, Addressing, HostLocalIpam};
use crate::calico::release::{CalicoImage, Feature, Release};
use crate::format::container::{Container, EnvValue, Mount};
use crate::model::Publisher;
use crate::model::plan::ClusterView;
use crate::rule::Error;
use crate::value::{Family, Image, Variable};
use crate::{name, path, var};

/// What a user sets on calico-node, however it is run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct NodeSettings {
    pub image: Option<Image>,
    pub log_level: LogLevel,
    pub autodetection: [Option<Autodetection>; 2],
    pub metrics_port: Option<u16>,
    pub has_api_access: bool,
    pub mounts: Vec<Mount>,
    pub env: Vec<(Variable, EnvValue)>,
}

/// Gives a component with a field `node: NodeSettings` the setters of those settings. It must import `Autodetection`.
macro_rules! setters {
    () => {
        /// The image of calico-node, in place of the release's.
        #[must_use]
        pub fn with_image(mut self, image: $crate::value::Image) -> Self {
            self.node.image = Some(image);
            self
        }

        /// How much calico-node logs while it starts.
        #[must_use]
        pub fn with_log_level(mut self, level: $crate::calico::common::LogLevel) -> Self {
            self.node.log_level = level;
            self
        }

        /// Has calico-node detect its address of that family in this way.
        #[must_use]
        pub fn with_autodetection(mut self, family: $crate::value::Family, method: Autodetection) -> Self {
            self.node.autodetection[family as usize] = Some(method);
            self
        }

        /// Serves Felix's Prometheus metrics on this port; Calico's usual one is 9091.
        #[must_use]
        pub fn with_metrics_port(mut self, port: u16) -> Self {
            self.node.metrics_port = Some(port);
            self
        }

        /// Gives calico-node another mount. One at the place of a different mount is refused.
        #[must_use]
        pub fn with_mount(mut self, mount: $crate::format::container::Mount) -> Self {
            self.node.mounts.push(mount);
            self
        }

        /// Gives calico-node another variable. One that a typed setting stands for is refused.
        #[must_use]
        pub fn with_env(
            mut self,
            variable: $crate::value::Variable,
            value: impl Into<$crate::format::container::EnvValue>,
        ) -> Self {
            self.node.env.push((variable, value.into()));
            self
        }
    };
}

pub(crate) use setters;

/// What differs between a unit on one host and the DaemonSet.
pub(crate) struct Identity {
    pub name: EnvValue,
    pub is_kubernetes_node: bool,
    /// For each family the address, or `autodetect`; `None` if the node has none.
    pub addresses: [Option<String>; 2],
    pub as_number: Option<String>,
    pub router_id: Option<String>,
    pub datastore: DatastoreAccess,
}

impl NodeSettings {
    pub(crate) fn publish(&self, publisher: &mut Publisher<'_>) {
        ReplacesImage::claim(publisher, CalicoImage::Node, self.image.as_ref());
        self.metrics_port.into_iter().for_each(|port| publisher.publish(Port::metrics(port)));
        self.env.iter().for_each(|(variable, value)| felix::publish_variable(publisher, variable, value));
    }

    pub(crate) fn image(&self, release: &Release) -> Result<Image, Error> {
        release.image_or(self.image.as_ref(), CalicoImage::Node)
    }

    /// On etcd, this is how a unit gets to Typha, BGP passwords and its Node.
    pub(crate) fn has_kubeconfig(&self) -> bool {
        self.has_api_access || self.env.iter().any(|(variable, _)| variable.as_str() == "KUBECONFIG")
    }

    pub(crate) fn detects(&self, family: Family) -> bool {
        self.autodetection[family as usize].is_some()
    }

    /// The container, without the user's extras and Felix's variables.
    pub(crate) fn container(
        &self,
        cluster: &ClusterView,
        release: &Release,
        addressing: &Addressing,
        identity: Identity,
    ) -> Result<Container, Error> {
        let Identity { name, is_kubernetes_node, addresses: [ipv4, ipv6], as_number, router_id, datastore } = identity;
        let [ipv4_method, ipv6_method] =
            self.autodetection.clone().map(|method| method.map(|method| method.to_string()));
        let when = |condition: bool, text: &str| condition.then(|| text.to_owned());
        let (backend, is_on_kubernetes) =
            (cluster.get::<Backend>().copied(), cluster.get().is_some_and(Datastore::is_kubernetes));
        let speaks_bgp = backend.is_some_and(Backend::speaks_bgp);
        let router_id = router_id.or_else(|| when(ipv4.is_none() && speaks_bgp, "hash"));
        let variables = [
            (var!("IP"), ipv4.or_else(|| Some("none".to_owned()))),
            (var!("IP_AUTODETECTION_METHOD"), ipv4_method),
            (var!("IP6"), ipv6),
            (var!("IP6_AUTODETECTION_METHOD"), ipv6_method),
            (var!("CALICO_NETWORKING_BACKEND"), backend.map(|backend| backend.as_str().to_owned())),
            // It is stored on the node, where it would override the cluster's number for good.
            (var!("AS"), as_number),
            (var!("CALICO_ROUTER_ID"), router_id),
            (var!("CALICO_STARTUP_LOGLEVEL"), Some(self.log_level.as_str().to_uppercase())),
            (var!("CLUSTER_TYPE"), Some("k8s,bgp".to_owned())),
            (var!("WAIT_FOR_DATASTORE"), when(is_on_kubernetes, "true")),
            (var!("USE_POD_CIDR"), when(is_on_kubernetes && cluster.get::<HostLocalIpam>().is_some(), "true")),
        ];
        // The controller deletes a Calico node whose Kubernetes Node is gone, so a host outside must name none.
        let is_linked = is_kubernetes_node && !is_on_kubernetes && release.has(Feature::V3_API);
        Ok(Container::new(name!("calico-node"), self.image(release)?)
            .on_host_network()
            .privileged()
            .with_env(var!("NODENAME"), name.clone())
            .with_envs(is_linked.then_some((var!("CALICO_K8S_NODE_REF"), name)))
            .with_envs(variables.into_iter().filter_map(|(variable, value)| Some((variable, value?))))
            .with_envs(pool::output::variables(release, addressing))
            .with_envs(datastore.env())
            .with_mounts([
                Mount::read_only(path!("/lib/modules")),
                Mount::read_write(path!("/var/run/calico")),
                // The CNI plugin reads the node's name here.
                Mount::read_write(path!("/var/lib/calico")),
                // Felix and kube-proxy take turns at iptables by it.
                Mount::read_write(path!("/run/xtables.lock")).file(),
            ])
            .with_mounts(datastore.mounts()))
    }

    /// Adds the user's extras. They come last, so that a clash names them.
    pub(crate) fn extend(&self, container: Container) -> Container {
        // These are refused where the part that they follow from can be named, and need no second error.
        let is_reported = |name: &Variable| {
            is_modelled(name) || (name.as_str().starts_with("FELIX_") && container.env().any(|(own, _)| own == name))
        };
        let env: Vec<_> = self.env.iter().filter(|(name, _)| !is_reported(name)).cloned().collect();
        container.with_envs(env).with_mounts(self.mounts.iter().cloned())
    }
}

/// Variables that typed settings stand for, whether or not they are written for this host.
const MODELLED: &[Variable] = &[
    var!("NODENAME"),
    var!("IP"),
    var!("IP6"),
    var!("IP_AUTODETECTION_METHOD"),
    var!("IP6_AUTODETECTION_METHOD"),
    var!("AS"),
    var!("CALICO_ROUTER_ID"),
    var!("CALICO_NETWORKING"),
    var!("CALICO_K8S_NODE_REF"),
    var!("CALICO_LIBNETWORK_ENABLED"),
    var!("USE_POD_CIDR"),
    var!("ETCD_CA_CERT_FILE"),
    var!("ETCD_CERT_FILE"),
    var!("ETCD_KEY_FILE"),
    var!("ETCD_DISCOVERY_SRV"),
];

pub(super) fn is_of_pool(variable: &Variable) -> bool {
    ["CALICO_IPV4POOL_", "CALICO_IPV6POOL_"].iter().any(|prefix| variable.as_str().starts_with(prefix))
}

pub(crate) fn is_modelled(variable: &Variable) -> bool {
    is_of_pool(variable) || MODELLED.contains(variable)
}
