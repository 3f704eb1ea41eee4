//! What an operator may set on the kubelet, however it is started.

use std::collections::BTreeMap;

use super::options::Table;
use super::{CgroupDriver, CloudProvider, NetworkPlugin, NodeResource};
use crate::format::Data;
use crate::model::HostPath;
use crate::path;
use crate::rule::Error;
use crate::value::{AbsolutePath, Image, Label, Quantity, Taint, Url};

/// `None` stands for the default of the cluster's Kubernetes release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct KubeletSettings {
    pub directory: AbsolutePath,
    pub kubeconfig: Option<AbsolutePath>,
    pub bootstrap_kubeconfig: Option<AbsolutePath>,
    pub client_ca: Option<AbsolutePath>,
    /// The certificate, then its key.
    pub serving_certificate: Option<[HostPath; 2]>,
    pub cgroup_driver: Option<CgroupDriver>,
    pub network_plugin: Option<NetworkPlugin>,
    pub cloud_provider: Option<CloudProvider>,
    pub flexvolume_directory: Option<AbsolutePath>,
    pub pause_image: Option<Image>,
    pub max_pods: Option<u16>,
    pub verbosity: Option<u8>,
    pub labels: Vec<Label>,
    pub taints: Vec<Taint>,
    pub kube_reserved: BTreeMap<NodeResource, Quantity>,
    pub system_reserved: BTreeMap<NodeResource, Quantity>,
    pub feature_gates: BTreeMap<String, bool>,
    /// The proxy, and the destinations that are reached without it.
    pub proxy: Option<(Url, Vec<String>)>,
    /// Flags and fields that have no setter. A value that cannot be serialised is reported by `plan()`.
    pub extras: Vec<(Table, String, Result<Data, Error>)>,
}

impl Default for KubeletSettings {
    fn default() -> Self {
        Self {
            directory: path!("/etc/kubernetes"),
            kubeconfig: None,
            bootstrap_kubeconfig: None,
            client_ca: None,
            serving_certificate: None,
            cgroup_driver: None,
            network_plugin: None,
            cloud_provider: None,
            flexvolume_directory: None,
            pause_image: None,
            max_pods: None,
            verbosity: None,
            labels: Vec::new(),
            taints: Vec::new(),
            kube_reserved: BTreeMap::new(),
            system_reserved: BTreeMap::new(),
            feature_gates: BTreeMap::new(),
            proxy: None,
            extras: Vec::new(),
        }
    }
}

/// The setters of [`KubeletSettings`], for the `impl` block of a type that keeps them in a field `settings`.
macro_rules! setters {
    () => {
        /// Where the kubelet's own files are; `/etc/kubernetes` by default. Other default paths lie below it.
        #[must_use]
        pub fn with_config_directory(mut self, directory: $crate::value::AbsolutePath) -> Self {
            self.settings.directory = directory;
            self
        }

        /// The kubelet's credentials for the API server: `kubelet.conf` by default, and up to Kubernetes 1.12
        /// `node-kubeconfig.yaml`.
        #[must_use]
        pub fn with_kubeconfig(mut self, path: $crate::value::AbsolutePath) -> Self {
            self.settings.kubeconfig = Some(path);
            self
        }

        /// Credentials with which it asks for a certificate, and then writes its kubeconfig itself.
        #[must_use]
        pub fn with_bootstrap_kubeconfig(mut self, path: $crate::value::AbsolutePath) -> Self {
            self.settings.bootstrap_kubeconfig = Some(path);
            self
        }

        /// The authority that signs its clients: `pki/ca.crt` by default, and up to Kubernetes 1.12 `ssl/ca.pem`.
        #[must_use]
        pub fn with_client_ca(mut self, path: $crate::value::AbsolutePath) -> Self {
            self.settings.client_ca = Some(path);
            self
        }

        /// The certificate that the kubelet serves. By default it makes its own; up to Kubernetes 1.12 it reads
        /// `ssl/node-<name>.pem` and `ssl/node-<name>-key.pem`.
        #[must_use]
        pub fn with_serving_certificate(
            mut self,
            certificate: impl Into<$crate::model::HostPath>,
            key: impl Into<$crate::model::HostPath>,
        ) -> Self {
            self.settings.serving_certificate = Some([certificate.into(), key.into()]);
            self
        }

        /// The runtime's cgroup driver: systemd by default, and up to Kubernetes 1.12 cgroupfs. From 1.38 none is stated
        /// by default, and the kubelet asks its runtime, which must be containerd 2.0 or CRI-O 1.28, or a later one.
        #[must_use]
        pub fn with_cgroup_driver(mut self, driver: $crate::kubelet::CgroupDriver) -> Self {
            self.settings.cgroup_driver = Some(driver);
            self
        }

        /// A pod network other than Calico's.
        #[must_use]
        pub fn with_network_plugin(mut self, plugin: $crate::kubelet::NetworkPlugin) -> Self {
            self.settings.network_plugin = Some(plugin);
            self
        }

        /// The cloud that the hosts run in.
        #[must_use]
        pub fn with_cloud_provider(mut self, provider: $crate::kubelet::CloudProvider) -> Self {
            self.settings.cloud_provider = Some(provider);
            self
        }

        /// Where flexvolume drivers are. Up to Kubernetes 1.12 the default is `/var/lib/kubelet/volume-plugins`.
        #[must_use]
        pub fn with_flexvolume_directory(mut self, directory: $crate::value::AbsolutePath) -> Self {
            self.settings.flexvolume_directory = Some(directory);
            self
        }

        /// The image that holds a pod's namespaces. From Kubernetes 1.35 only the runtime can be told that.
        #[must_use]
        pub fn with_pause_image(mut self, image: $crate::value::Image) -> Self {
            self.settings.pause_image = Some(image);
            self
        }

        /// The most pods on one node; 110 by default.
        #[must_use]
        pub fn with_max_pods(mut self, pods: u16) -> Self {
            self.settings.max_pods = Some(pods);
            self
        }

        /// How much the kubelet logs: 0 by default, and 2 up to Kubernetes 1.12.
        #[must_use]
        pub fn with_verbosity(mut self, level: u8) -> Self {
            self.settings.verbosity = Some(level);
            self
        }

        /// Registers every node of the role with this label, beside those of its `Host`.
        #[must_use]
        pub fn with_label(mut self, label: $crate::value::Label) -> Self {
            self.settings.labels.push(label);
            self
        }

        /// Registers every node of the role with this taint.
        #[must_use]
        pub fn with_taint(mut self, taint: $crate::value::Taint) -> Self {
            self.settings.taints.push(taint);
            self
        }

        /// Keeps this much back for Kubernetes' own daemons. Up to Kubernetes 1.12 the defaults are `100m` and `256M`.
        #[must_use]
        pub fn with_kube_reserved(
            mut self,
            resource: $crate::kubelet::NodeResource,
            amount: $crate::value::Quantity,
        ) -> Self {
            self.settings.kube_reserved.insert(resource, amount);
            self
        }

        /// Keeps this much back for the operating system.
        #[must_use]
        pub fn with_system_reserved(
            mut self,
            resource: $crate::kubelet::NodeResource,
            amount: $crate::value::Quantity,
        ) -> Self {
            self.settings.system_reserved.insert(resource, amount);
            self
        }

        /// Switches a feature gate on or off. On 1.22 to 1.37, one that the release lacks is refused.
        #[must_use]
        pub fn with_feature_gate(mut self, gate: impl Into<String>, is_on: bool) -> Self {
            self.settings.feature_gates.insert(gate.into(), is_on);
            self
        }

        /// Sends the service's HTTP and HTTPS requests through a proxy, but for the hosts, domains and
        /// ranges in `except`. They go into the drop-in `http-proxy.conf`.
        #[must_use]
        pub fn with_proxy(
            mut self,
            proxy: $crate::value::Url,
            except: impl IntoIterator<Item = impl std::fmt::Display>,
        ) -> Self {
            self.settings.proxy = Some((proxy, except.into_iter().map(|each| each.to_string()).collect()));
            self
        }

        /// Passes `--flag=value`, for a flag that has no setter; the dashes may be left out of `flag`.
        ///
        /// `plan()` refuses a flag that the release lacks, a value of the wrong type, and a flag that has a setter.
        #[must_use]
        pub fn with_flag(mut self, flag: impl AsRef<str>, value: impl std::fmt::Display) -> Self {
            // The kubelet reads `_` in a flag's name as `-`.
            let flag = flag.as_ref().trim_start_matches('-').replace('_', "-");
            let value = $crate::format::Data::new(value.to_string());
            self.settings.extras.push(($crate::kubelet::options::Table::Flags, flag, value));
            self
        }
    };
}

pub(super) use setters;
