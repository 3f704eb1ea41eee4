//! What a user sets on Calico's CNI plugin, and the file that follows from it.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::cni_log::CniLogFile;
use crate::calico::common::LogLevel;
use crate::calico::common::claims::{AwaitsPolicy, ChainsBandwidth, PluginChoices, ReplacesImage};
use crate::calico::dataplane::ApiServer;
use crate::calico::datastore::DatastoreAccess;
use crate::calico::felix::Parameter;
use crate::calico::mtu::PodMtu;
use crate::calico::policy::inputs::knows_pods;
use crate::calico::pool::{Addressing, HostLocalIpam};
use crate::calico::release::{CalicoImage, Feature, Release};
use crate::format::cni::{CniVersion, NetworkConfig, Plugin};
use crate::format::{FieldPath, merge, without_unset};
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Publisher};
use crate::rule::{Error, rules};
use crate::value::{AbsolutePath, Family, Image, Name};
use crate::{name, path};

rules! {
    SECOND_CALICO = error(
        "cni-calico-twice",
        "`with_plugin` adds a second Calico to the chain, which has no IPAM and fails for every pod",
        "remove that `with_plugin` call, and set Calico's own keys with their setters or with `with_cni_keys`",
        "`cni-plugin/pkg/plugin/plugin.go`: each entry of a chain is run by itself",
    );
    DERIVED_KEY = error(
        "cni-key-derived",
        "`with_cni_keys` takes a map of keys that the plan does not work out itself",
        "remove that key, and use its setter or the component that it follows from, such as `LinkMtu`",
        "A second value would contradict the tunnels' MTU, the pools or the datastore",
    );
    TWICE = refusal(
        "cni-plugin-twice",
        "`with_plugin` adds a plugin that the chain already has, so it runs twice for each pod",
        "remove that `with_plugin` call, or switch the built-in entry off with `with_portmap(false)` or \
         `with_bandwidth(false)`",
        "containernetworking/cni, `libcni/api.go`",
    );
    NO_STATUS = refusal(
        "cni-policy-wait-blind",
        "the CNI plugin may never see that Felix has a pod's policy in place, and every pod then waits for the whole \
         time of `with_policy_wait`",
        "remove `EndpointStatusPathPrefix` from `Felix`, or mount that directory with `with_mount` and waive this",
        "`cni-plugin/pkg/k8s/k8s.go` watches the files that Felix writes there",
    );
}

pub(super) const CONFIG_DIRECTORY: AbsolutePath = path!("/etc/cni/net.d");
pub(super) const BINARY_DIRECTORY: AbsolutePath = path!("/opt/cni/bin");

/// What a user sets in the CNI file, whoever installs it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CniSettings {
    pub image: Option<Image>,
    pub plugins_image: Option<Image>,
    pub log_level: LogLevel,
    pub network_name: Option<Name>,
    pub version: Option<CniVersion>,
    pub has_portmap: Option<bool>,
    pub has_bandwidth: Option<bool>,
    pub plugins: Vec<Plugin>,
    pub keys: Vec<Value>,
    pub has_ip_forwarding: bool,
    pub policy_wait: Duration,
    /// The outer `None` leaves it to the release.
    pub log_file: Option<Option<CniLogFile>>,
    pub config_directory: Option<AbsolutePath>,
    pub binary_directory: Option<AbsolutePath>,
}

/// Gives a component with a field `cni: CniSettings` the setters of those settings.
macro_rules! setters {
    () => {
        /// The network's name: by default `k8s-pod-network` from Calico 3.24, and `calico-k8s-network` on 3.3 and earlier.
        #[must_use]
        pub fn with_network_name(mut self, name: $crate::value::Name) -> Self {
            self.cni.network_name = Some(name);
            self
        }

        /// The CNI version that the file declares, in place of the one in the release's own manifests.
        #[must_use]
        pub fn with_cni_version(mut self, version: $crate::format::cni::CniVersion) -> Self {
            self.cni.version = Some(version);
            self
        }

        /// Whether `portmap` is chained, for `hostPort`. On by default from Calico 3.24, as in Calico's own
        /// manifests; off for older releases.
        #[must_use]
        pub fn with_portmap(mut self, is_chained: bool) -> Self {
            self.cni.has_portmap = Some(is_chained);
            self
        }

        /// Whether `bandwidth` is chained, for traffic shaping. On by default in Calico 3.24 to 3.29, whose
        /// image has it. With any other release it must be on the hosts.
        #[must_use]
        pub fn with_bandwidth(mut self, is_chained: bool) -> Self {
            self.cni.has_bandwidth = Some(is_chained);
            self
        }

        /// The image that holds `portmap` and the other standard plugins. Before Calico 3.33 that is by default the
        /// image of Calico's own plugin.
        #[must_use]
        pub fn with_plugins_image(mut self, image: $crate::value::Image) -> Self {
            self.cni.plugins_image = Some(image);
            self
        }

        /// Chains another plugin, which must be on the hosts, after the others.
        #[must_use]
        pub fn with_plugin(mut self, plugin: $crate::format::cni::Plugin) -> Self {
            self.cni.plugins.push(plugin);
            self
        }

        /// Adds keys without a setter to Calico's own entry in the CNI file, such as `{"ipam": {"ipv4_pools": ["a"]}}`.
        /// Maps merge. A key that the plan works out, such as `mtu`, is refused.
        #[must_use]
        pub fn with_cni_keys(mut self, keys: impl serde::Serialize) -> Self {
            self.cni.keys.push(serde_json::to_value(keys).unwrap_or_default());
            self
        }

        /// Whether pods may forward packets, as routers and k3s's service load balancer do. Off by default.
        #[must_use]
        pub fn with_ip_forwarding(mut self, is_allowed: bool) -> Self {
            self.cni.has_ip_forwarding = is_allowed;
            self
        }

        /// Holds a new pod back until Felix has its policy in place, for at most this long, in whole seconds rounded
        /// up. By default, and with a zero duration, pods start at once. This needs Calico 3.28 or later.
        #[must_use]
        pub fn with_policy_wait(mut self, longest: std::time::Duration) -> Self {
            self.cni.policy_wait = longest;
            self
        }

        /// The plugin's log file, by default `/var/log/calico/cni/cni.log`. With `None` it logs only to the runtime.
        #[must_use]
        pub fn with_cni_log_file(
            mut self,
            file: impl Into<Option<$crate::calico::program::cni_log::CniLogFile>>,
        ) -> Self {
            self.cni.log_file = Some(file.into());
            self
        }

        /// Where the hosts' runtime looks for CNI files; `/etc/cni/net.d` by default. The plugin's kubeconfig goes there too.
        #[must_use]
        pub fn with_cni_config_directory(mut self, directory: $crate::value::AbsolutePath) -> Self {
            self.cni.config_directory = Some(directory);
            self
        }

        /// Where the hosts' runtime looks for CNI plugins; `/opt/cni/bin` by default.
        #[must_use]
        pub fn with_cni_binary_directory(mut self, directory: $crate::value::AbsolutePath) -> Self {
            self.cni.binary_directory = Some(directory);
            self
        }
    };
}

pub(crate) use setters;

impl CniSettings {
    pub(crate) fn config_directory(&self) -> AbsolutePath {
        self.config_directory.clone().unwrap_or(CONFIG_DIRECTORY)
    }

    pub(crate) fn binary_directory(&self) -> AbsolutePath {
        self.binary_directory.clone().unwrap_or(BINARY_DIRECTORY)
    }

    pub(super) fn chains_portmap(&self, release: &Release) -> bool {
        self.has_portmap.unwrap_or(release.line.defaults.chains_plugins)
    }

    pub(super) fn chains_bandwidth(&self, release: &Release) -> bool {
        self.has_bandwidth.unwrap_or(release.line.defaults.chains_plugins && release.has(Feature::BANDWIDTH_IN_IMAGE))
    }

    /// The image that holds the standard plugins.
    pub(crate) fn plugins_image(&self, release: &Release) -> Result<Image, Error> {
        let shared = self.image.as_ref().filter(|_| !release.has(Feature::ONE_IMAGE));
        release.image_or(self.plugins_image.as_ref().or(shared), CalicoImage::CniPlugins)
    }

    pub(crate) fn publish(&self, publisher: &mut Publisher<'_>) {
        ReplacesImage::claim(publisher, CalicoImage::Cni, self.image.as_ref());
        publisher.publish(crate::model::NetworkDirectory(self.config_directory()));
        publisher.publish(PluginChoices {
            states_bandwidth: self.has_bandwidth.is_some(),
            states_version: self.version.is_some(),
        });
        if let (Some(true), Ok(program)) = (self.has_bandwidth, self.binary_directory().join("bandwidth")) {
            publisher.publish(ChainsBandwidth(program));
        }
        if !self.policy_wait.is_zero() {
            publisher.publish(AwaitsPolicy);
        }
    }

    pub(crate) fn check(&self, context: &mut ClusterContext<'_>, release: &Release) {
        for (is_used, feature, setter) in [
            (self.has_ip_forwarding, Feature::CNI_IP_FORWARDING, "`with_ip_forwarding`"),
            (!self.policy_wait.is_zero(), Feature::CNI_POLICY_WAIT, "`with_policy_wait`"),
            (matches!(self.log_file, Some(Some(_))), Feature::CNI_LOG_FILE, "`with_cni_log_file`"),
        ] {
            if is_used {
                context.accept(release.require(feature, setter));
            }
        }
        for plugin in &self.plugins {
            let is_built_in = match plugin.program().as_str() {
                "calico" if plugin.settings().get::<Value>("/ipam").is_none() => {
                    context.report(&SECOND_CALICO, "");
                    continue;
                }
                "calico" => true,
                "portmap" => self.chains_portmap(release),
                "bandwidth" => self.chains_bandwidth(release),
                _ => false,
            };
            if is_built_in {
                context.report(&TWICE, format_args!("`{}`", plugin.program()));
            }
        }
        let is_shared = |prefix: AbsolutePath| {
            [AwaitsPolicy::STATUS_PREFIX, path!("/var/lib/calico")].iter().any(|mount| prefix.starts_with(mount))
        };
        if let Some(prefix) = self.status_prefix(context.cluster()).filter(|it| !it.parse().is_ok_and(is_shared)) {
            context.report(&NO_STATUS, format_args!("`EndpointStatusPathPrefix` is `{prefix}`"));
        }
    }

    /// Where the user has Felix write the files that the plugin waits for, if it waits.
    fn status_prefix<'a>(&self, cluster: &'a ClusterView) -> Option<&'a str> {
        Parameter::EndpointStatusPathPrefix.stated(cluster).filter(|_| !self.policy_wait.is_zero())
    }

    pub(crate) fn policy_wait_seconds(&self) -> u32 {
        self.policy_wait.as_millis().div_ceil(1000).min(i32::MAX as u128) as u32
    }

    /// The keys that follow from these settings alone.
    fn own_keys(&self, cluster: &ClusterView, release: &Release) -> Value {
        let seconds = self.policy_wait_seconds();
        let status =
            self.status_prefix(cluster).and_then(|it| it.parse::<AbsolutePath>().ok()?.join("endpoint-status").ok());
        let mut keys = without_unset(json!({
            "log_level": self.log_level.as_str(),
            "container_settings": self.has_ip_forwarding.then(|| json!({ "allow_ip_forwarding": true })),
            "policy_setup_timeout_seconds": (seconds > 0).then_some(seconds),
            "endpoint_status_dir": status,
        }));
        let usual = || release.has(Feature::CNI_LOG_FILE).then(CniLogFile::default);
        self.log_file.clone().unwrap_or_else(usual).into_iter().for_each(|file| merge(&mut keys, file.keys()));
        keys
    }

    /// The file for one node name. The installer's placeholders are names and paths like any other.
    pub(crate) fn config(
        &self,
        cluster: &ClusterView,
        release: &Release,
        addressing: &Addressing,
        node: &str,
        datastore: &DatastoreAccess,
        kubeconfig: &str,
    ) -> Result<NetworkConfig, Error> {
        let line = release.line;
        // Without pods' labels, which the plugin then reads, no policy is enforced.
        let enforces_policy = knows_pods(cluster);
        let is_host_local = cluster.get::<HostLocalIpam>().is_some();
        let mut calico = without_unset(json!({
            if release.has(Feature::CNI_NODE_NAME) { "nodename" } else { "hostname" }: node,
            "mtu": cluster.get().copied().map(PodMtu::bytes),
            "ipam": ipam(addressing, is_host_local),
            "policy": enforces_policy.then(|| json!({ "type": "k8s" })),
            "kubernetes": without_unset(json!({
                "kubeconfig": kubeconfig,
                "k8s_api_root": cluster.get::<ApiServer>().map(ApiServer::url),
                "node_name": is_host_local.then_some(node),
            })),
        }));
        merge(&mut calico, self.own_keys(cluster, release));
        let keys =
            datastore.settings.iter().filter_map(|(key, value)| Some((key.cni?.to_owned(), value.as_str().into())));
        merge(&mut calico, keys.collect::<Map<_, _>>().into());
        for more in &self.keys {
            if !more.is_object() {
                return Err(Error::new(&DERIVED_KEY, "this is no map"));
            }
            for (path, value) in FieldPath::leaves(more) {
                if !path.get(&calico).is_null() || matches!(path.keys()[..], ["mtu" | "type", ..]) {
                    return Err(Error::new(&DERIVED_KEY, format_args!("`{path}`")));
                }
                path.put(&mut calico, value.clone());
            }
        }

        let mut chain: Vec<_> = self.chains_portmap(release).then(Plugin::portmap).into_iter().collect();
        chain.extend(
            self.chains_bandwidth(release).then(Plugin::bandwidth).into_iter().chain(self.plugins.iter().cloned()),
        );
        if !chain.is_empty() {
            release.require(Feature::CNI_CHAINS, "a chain of CNI plugins")?;
        }
        let least = if chain.is_empty() { CniVersion::V0_1_0 } else { CniVersion::V0_3_0 };
        let usual = if release.has(Feature::CNI_1_0) { CniVersion::V1_0_0 } else { line.cni_version };
        let name = self.network_name.as_ref().unwrap_or(&line.defaults.network_name).clone();
        let calico = Plugin::new(name!("calico"), calico)?.with_newest_version(line.newest_cni_version);
        let config = NetworkConfig::new(name, self.version.unwrap_or(usual.max(least)), calico);
        Ok(chain
            .into_iter()
            .fold(if line.defaults.chains_plugins { config.into_list() } else { config }, NetworkConfig::with_plugin))
    }
}

fn ipam(addressing: &Addressing, is_host_local: bool) -> Value {
    match (is_host_local, Family::BOTH.map(|family| addressing.assigns(family))) {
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
