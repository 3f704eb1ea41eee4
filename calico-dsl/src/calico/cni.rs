//! Calico's CNI plugin: its binaries, and the file that a runtime hands to it.

use serde_json::{Map, Value, json};

use super::capability::{CALICO_NODE, CNI_PLUGIN, HAS_DATASTORE, HAS_VERSION, SELF_HOSTED};
use super::datastore::covering;
use super::network::Network;
use super::release::{CalicoImage, Feature};
use super::{ApiServer, Datastore, DatastoreAccess, HostLocalIpam, LogLevel};
use crate::format::cni::{CniVersion, NetworkConfig, Plugin};
use crate::format::container::Mount;
use crate::format::{merge, without_unset};
use crate::model::plan::World;
use crate::model::{
    Binary, BinarySource, Component, Document, File, HostContext, HostPath, Published, Publisher, omittable,
};
use crate::rule::{Clause, Error, Facts, rules};
use crate::value::{AbsolutePath, Family, Image, Name};
use crate::{name, path};

rules! {
    NO_PLUGIN = warning(
        "kubelet-without-cni",
        "these hosts have a kubelet and calico-node but no CNI plugin, so they stay `NotReady`",
        "add a field of type `Cni`, or waive this if another plugin connects their pods",
        "The kubelet reports `NetworkReady=false` until the runtime finds a CNI file",
    );
    WITHOUT_NODE = warning(
        "cni-without-node",
        "the role has the CNI plugin but no calico-node, without which its pods get no routes",
        "add a field of type `CalicoNode`, or waive this if another role gives these hosts one",
        "The plugin waits for `/var/lib/calico/nodename` (`cni-plugin/pkg/plugin/plugin.go`)",
    );
}

const CONFIG_DIRECTORY: AbsolutePath = path!("/etc/cni/net.d");
const BINARY_DIRECTORY: AbsolutePath = path!("/opt/cni/bin");

/// What a user sets in the CNI file, whoever installs it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Settings {
    pub image: Option<Image>,
    pub log_level: LogLevel,
    pub network_name: Option<Name>,
    pub version: Option<CniVersion>,
    pub has_portmap: Option<bool>,
    pub has_bandwidth: bool,
    pub plugins: Vec<Plugin>,
}

/// Gives a component with a field `cni: Settings` the setters of the chain.
macro_rules! chain_setters {
    () => {
        /// The network's name: `k8s-pod-network` on today's Calico, `calico-k8s-network` on the old lines.
        #[must_use]
        pub fn with_network_name(mut self, name: $crate::value::Name) -> Self {
            self.cni.network_name = Some(name);
            self
        }

        /// The CNI version that the file declares, in place of the line's usual one.
        #[must_use]
        pub fn with_cni_version(mut self, version: $crate::format::cni::CniVersion) -> Self {
            self.cni.version = Some(version);
            self
        }

        /// Whether `portmap` is chained, for `hostPort`. As upstream has it, it is on today's Calico.
        #[must_use]
        pub fn with_portmap(mut self, is_chained: bool) -> Self {
            self.cni.has_portmap = Some(is_chained);
            self
        }

        /// Whether `bandwidth` is chained, for traffic shaping. Calico does not ship it, so it must be on the hosts.
        #[must_use]
        pub fn with_bandwidth(mut self, is_chained: bool) -> Self {
            self.cni.has_bandwidth = is_chained;
            self
        }

        /// Chains another plugin, which must be on the hosts, after the others.
        #[must_use]
        pub fn with_plugin(mut self, plugin: $crate::format::cni::Plugin) -> Self {
            self.cni.plugins.push(plugin);
            self
        }
    };
}

pub(super) use chain_setters;

impl Settings {
    fn chains_portmap(&self, network: &Network) -> bool {
        self.has_portmap.unwrap_or(network.has(Feature::Current))
    }

    /// The file for one node name. The installer's placeholders are names and paths like any other.
    pub(super) fn config(
        &self,
        world: &World,
        network: &Network,
        node: &str,
        datastore: &DatastoreAccess,
        kubeconfig: &str,
    ) -> Result<NetworkConfig, Error> {
        let (is_current, line) = (network.has(Feature::Current), network.release.line);
        let is_host_local = world.get::<HostLocalIpam>().is_some();
        let mut calico = without_unset(json!({
            if network.has(Feature::CniNodeName) { "nodename" } else { "hostname" }: node,
            "log_level": self.log_level.as_str(),
            "log_file_path": is_current.then_some("/var/log/calico/cni/cni.log"),
            "mtu": network.pod_mtu,
            "ipam": ipam(network, is_host_local),
            "policy": network.enforces_policy.then(|| json!({ "type": "k8s" })),
            "kubernetes": without_unset(json!({
                "kubeconfig": kubeconfig,
                "k8s_api_root": world.get::<ApiServer>().map(ApiServer::url),
                "node_name": is_host_local.then_some(node),
            })),
        }));
        let keys = datastore.settings.iter().filter(|(key, _)| !key.cni.is_empty());
        merge(
            &mut calico,
            keys.map(|(key, value)| (key.cni.to_owned(), value.as_str().into())).collect::<Map<_, _>>().into(),
        );

        let mut chain: Vec<_> = self.chains_portmap(network).then(Plugin::portmap).into_iter().collect();
        chain.extend(self.has_bandwidth.then(Plugin::bandwidth).into_iter().chain(self.plugins.iter().cloned()));
        if !chain.is_empty() {
            network.release.require(Feature::CniChains, "a chain of CNI plugins")?;
        }
        let least = if chain.is_empty() { CniVersion::V0_1_0 } else { CniVersion::V0_3_0 };
        let name = self.network_name.clone().unwrap_or(if is_current {
            name!("k8s-pod-network")
        } else {
            name!("calico-k8s-network")
        });
        let calico = Plugin::new(name!("calico"), calico)?.with_newest_version(line.newest_cni_version);
        let config = NetworkConfig::new(name, self.version.unwrap_or(line.cni_version.max(least)), calico);
        Ok(chain.into_iter().fold(if is_current { config.into_list() } else { config }, NetworkConfig::with_plugin))
    }
}

fn ipam(network: &Network, is_host_local: bool) -> Value {
    match (is_host_local, Family::BOTH.map(|family| network.gives_pods(family))) {
        (true, [_, false]) => json!({ "type": "host-local", "subnet": "usePodCidr" }),
        (true, [false, true]) => json!({ "type": "host-local", "subnet": "usePodCidrIPv6" }),
        (true, [true, true]) => {
            json!({ "type": "host-local", "ranges": [[{ "subnet": "usePodCidr" }], [{ "subnet": "usePodCidrIPv6" }]] })
        }
        (false, [_, false]) => json!({ "type": "calico-ipam" }),
        // The plugin wants strings here, and fails on a JSON boolean.
        (false, [ipv4, true]) => {
            json!({ "type": "calico-ipam", "assign_ipv4": ipv4.to_string(), "assign_ipv6": "true" })
        }
    }
}

/// The CNI plugin on a role's hosts: `calico`, `calico-ipam` and `/etc/cni/net.d/10-calico.conf` or `.conflist`.
///
/// Policy, the MTU and IPAM follow from the cluster's parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cni {
    cni: Settings,
    kubeconfig: Option<HostPath>,
    sources: [BinarySource; 2],
}

impl Cni {
    chain_setters!();

    /// The image that the binaries are copied from, in place of the release's.
    #[must_use]
    pub fn with_image(mut self, image: Image) -> Self {
        self.cni.image = Some(image);
        self
    }

    /// How much the plugin logs.
    #[must_use]
    pub fn with_log_level(mut self, level: LogLevel) -> Self {
        self.cni.log_level = level;
        self
    }

    /// The plugin's credentials. By default they are the service account `calico-cni-plugin`'s in
    /// `/etc/cni/net.d/calico-kubeconfig`, and on the old lines `/etc/kubernetes/kubelet.kubeconfig`.
    #[must_use]
    pub fn with_kubeconfig(self, kubeconfig: impl Into<HostPath>) -> Self {
        Self { kubeconfig: Some(kubeconfig.into()), ..self }
    }

    /// Where `calico` and `calico-ipam` come from. Unless that is the default, the standard plugins must be on the hosts.
    #[must_use]
    pub fn with_sources(self, calico: BinarySource, ipam: BinarySource) -> Self {
        Self { sources: [calico, ipam], ..self }
    }

    fn kubeconfig(&self, context: &mut HostContext<'_>, network: &Network) -> Option<AbsolutePath> {
        match &self.kubeconfig {
            Some(path) => context.resolve_spliced(path),
            None if network.has(Feature::Current) => Some(path!("/etc/cni/net.d/calico-kubeconfig")),
            None => Some(path!("/etc/kubernetes/kubelet.kubeconfig")),
        }
    }

    fn file(&self, context: &mut HostContext<'_>, network: &Network) -> Option<File> {
        let datastore = context.get::<Datastore>()?.spliced_access(context)?;
        let (node, kubeconfig) = (context.spliced_host().name(), self.kubeconfig(context, network)?);
        let config = context.accept(self.cni.config(
            context.world(),
            network,
            node.as_str(),
            &datastore,
            kubeconfig.as_str(),
        ))?;
        let path = context.accept(CONFIG_DIRECTORY.join(&format!("10-calico.{}", config.extension())))?;
        Some(File::new(path, Document::Cni(config)))
    }

    fn add_binaries(&self, context: &mut HostContext<'_>, network: &Network) {
        let release = &network.release;
        let image = release.image_or(self.cni.image.as_ref(), CalicoImage::Cni);
        let image = if self.sources.contains(&BinarySource::default()) { context.accept(image) } else { None };
        let mut programs: Vec<_> = ["calico", "calico-ipam"].into_iter().zip(self.sources.clone()).collect();
        if self.sources[0] == BinarySource::default() && context.get::<crate::format::container::Launcher>().is_some() {
            let standard = [
                ("loopback", true),
                ("host-local", context.get::<HostLocalIpam>().is_some()),
                ("portmap", self.cni.chains_portmap(network) && network.has(Feature::PortmapInImage)),
            ];
            programs.extend(
                standard.into_iter().filter(|(_, is_used)| *is_used).map(|(name, _)| (name, BinarySource::default())),
            );
        }
        for (program, source) in programs {
            let Some(path) = context.accept(BINARY_DIRECTORY.join(program)) else { continue };
            let url = release.download(CalicoImage::Cni, program, context.architecture());
            let published = Published { image: image.clone().map(|image| (image, path.clone())), url };
            context.add_binary(Binary::new(path, source).published(published));
        }
    }
}

omittable!(Cni);

impl Component for Cni {
    const FACTS: Facts = Facts::role(&[
        Clause::provides(CNI_PLUGIN),
        HAS_VERSION,
        HAS_DATASTORE,
        Clause::needs(CALICO_NODE, &WITHOUT_NODE).unless(SELF_HOSTED),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let Some(network) = Network::of(context.world()) else { return };
        self.add_binaries(context, network);
        if let Some(file) = self.file(context, network) {
            context.add_file(file);
        }
    }
}

/// What the plugin reads beyond the CNI directories, for a kubelet in a container; `None` without the plugin.
pub(crate) fn plugin_mounts(context: &mut HostContext<'_>) -> Option<Vec<Mount>> {
    let (cni, network) = (context.get::<Cni>()?, Network::of(context.world())?);
    let datastore = context.get::<Datastore>()?.spliced_access(context)?;
    let kubeconfig = covering(cni.kubeconfig(context, network)?);
    Some([Mount::read_write(path!("/var/lib/calico")), kubeconfig].into_iter().chain(datastore.mounts()).collect())
}
