//! Works out all that the kubelet of one host is told, as flags and as configuration fields.

mod extras;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::options::{self, BAD_VALUE, REFUSED, Table};
use super::settings::KubeletSettings;
use super::{CgroupDriver, CloudProvider, ClusterDns, NetworkPlugin, NodeResource, dns, labels};
use crate::calico::ClusterNetwork;
use crate::format::container::Mount;
use crate::format::{Command, Data, merge};
use crate::model::Supply;
use crate::model::{HostContext, HostPath};
use crate::rule::rules;
use crate::runtime::PodRuntime;
use crate::value::{AbsolutePath, Family, Quantity, Version};
use crate::{path, quantity};

rules! {
    TWO_NETWORKS = error(
        "kubelet-two-networks",
        "the host gets Calico's CNI plugin, and the kubelet names another pod network",
        "remove `with_network_plugin`, or the role's `Cni`",
        "The kubelet uses one plugin: kubenet, or the first file in `/etc/cni/net.d`",
    );
    NO_NETWORK = refusal(
        "kubelet-no-network",
        "pods get addresses from Docker's bridge, which other hosts cannot reach",
        "add a field of type `Cni` to the role, or name another network with `with_network_plugin`",
        "Without `--network-plugin` the kubelet leaves networking to Docker",
    );
}

/// The default files of a kubelet that reads a configuration file, below its directory.
pub(super) const KUBECONFIG: &str = "kubelet.conf";
pub(super) const CLIENT_CA: &str = "pki/ca.crt";

/// Whether the kubelet of that release reads a configuration file.
pub(super) fn is_current(version: Version) -> bool {
    version.line() >= (1, 22)
}

/// Whether the kubelet of that release has dockershim, with which it drives Docker and calls the network plugin itself.
pub(super) fn has_dockershim(version: Version) -> bool {
    version.line() < (1, 24)
}

/// The feature gate that turns the kubelet's own code for clouds off. It is on by default from 1.29.
const NO_CLOUDS: &str = "DisableCloudProviders";

/// What the kubelet of one host is told.
pub(super) struct Invocation<'a> {
    settings: &'a KubeletSettings,
    version: Version,
    /// By name without the dashes.
    flags: BTreeMap<String, String>,
    /// By dotted path. Empty up to 1.12, where a flag says everything.
    fields: BTreeMap<String, Value>,
    /// The host's paths that the flags name, and those that the network plugin reads.
    pub paths: Vec<Mount>,
}

impl<'a> Invocation<'a> {
    /// Reports what is wrong with the settings, and leaves that out.
    pub fn new(settings: &'a KubeletSettings, runtime: &PodRuntime, context: &mut HostContext<'_>) -> Self {
        let (flags, fields, paths) = Default::default();
        let mut this = Self { settings, version: context.kubernetes_version(), flags, fields, paths };
        this.identity(context);
        this.credentials(context);
        this.pods(runtime, context);
        this.resources(context);
        this.network(runtime, context);
        this.cloud(context);
        if !this.is_current() {
            this.flags_era_defaults(runtime, context);
        }
        this.extras(context);
        if let Some(pause) = this.stated("pod-infra-container-image").and_then(|image| image.parse().ok()) {
            context.add_supply(Supply::Image(pause));
        }
        for finding in options::faults(|flag| this.stated(flag), this.version) {
            context.report(finding.rule(), finding.detail());
        }
        this
    }

    /// Whether the kubelet reads a configuration file.
    pub fn is_current(&self) -> bool {
        is_current(self.version)
    }

    /// The command that makes the kubelet's resolver file, unless the user has named one.
    pub fn resolver_link(&self) -> Option<Command> {
        (self.stated("resolv-conf")? == dns::RESOLVERS).then(dns::link_resolvers)
    }

    /// The flags by name, each with its whole argument.
    pub fn flags(&self) -> impl Iterator<Item = (&str, String)> {
        self.flags.iter().map(|(flag, value)| (flag.as_str(), format!("--{flag}={value}")))
    }

    /// The `KubeletConfiguration`.
    pub fn configuration(&self) -> Data {
        let mut whole = json!({ "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration" });
        for (field, value) in &self.fields {
            merge(&mut whole, field.rsplit('.').fold(value.clone(), |inner, key| json!({ key: inner })));
        }
        Data::from_json(whole)
    }

    fn stated(&self, flag: &str) -> Option<String> {
        self.flags.get(flag).cloned().or_else(|| self.fields.get(options::field_of(flag)?).map(flag_text))
    }

    /// Sets the flag, or the field that has taken its place. An empty list or map sets nothing.
    fn set(&mut self, flag: &str, value: impl serde::Serialize) {
        let value = json!(value);
        match options::field_in(flag, self.version) {
            _ if value == json!(null) || value == json!([]) || value == json!({}) => {}
            Some(field) => drop(self.fields.insert(field.to_owned(), value)),
            None => drop(self.flags.insert(flag.to_owned(), flag_text(&value))),
        }
    }

    /// As [`set`](Self::set), for a flag that some releases lack.
    fn set_checked(&mut self, flag: &str, value: impl ToString, context: &mut HostContext<'_>) {
        match Table::Flags.check(flag, &value.to_string().into(), self.version) {
            Some(finding) => context.report(finding.rule(), finding.detail()),
            None => self.set(flag, value.to_string()),
        }
    }

    /// Sets a flag that names a file which the kubelet only reads.
    fn set_file(&mut self, flag: &str, path: Option<AbsolutePath>) {
        self.set(flag, &path);
        self.paths.extend(path.map(|path| Mount::read_only(path).existing()));
    }

    /// The stated path, or else the default below the configuration directory.
    fn path_or(&self, stated: &Option<AbsolutePath>, current: &str, old: &str) -> Option<AbsolutePath> {
        stated.clone().or_else(|| self.below(if self.is_current() { current } else { old }))
    }

    /// `None` only if the directory's own path is too long, which adding the kubelet's file reports.
    fn below(&self, relative: &str) -> Option<AbsolutePath> {
        self.settings.directory.join(relative).ok()
    }

    /// Whether `--node-ip` may name both families. Where it may not, the kubelet exits.
    fn takes_two_addresses(&self) -> bool {
        let (gates, line) = (&self.settings.feature_gates, self.version.line());
        // Each of the two gates is beta in one release, and locked on after it.
        let is_off = |gate: &str, beta_in| line == beta_in && gates.get(gate).or(gates.get("AllBeta")) == Some(&false);
        match self.settings.cloud_provider {
            None => self.is_current() && !is_off("IPv6DualStack", (1, 22)),
            Some(CloudProvider::External) => line >= (1, 29) && !is_off("CloudDualStackNodeIPs", (1, 29)),
            Some(_) => false,
        }
    }

    fn uses_dockershim(&self, runtime: &PodRuntime) -> bool {
        has_dockershim(self.version) && runtime.docker_directory.is_some()
    }

    fn identity(&mut self, context: &mut HostContext<'_>) {
        let (host, is_current) = (context.spliced_host(), self.is_current());
        self.set("hostname-override", host.name().to_string());
        let mut addresses: Vec<_> =
            Family::BOTH.into_iter().filter_map(|family| Some(host.address_of(family)?.to_string())).collect();
        // The first address gives every pod its primary family, which must be the cluster's.
        if is_current && context.get::<ClusterNetwork>().and_then(ClusterNetwork::primary_family) == Some(Family::V6) {
            addresses.reverse();
        }
        addresses.truncate(if self.takes_two_addresses() { 2 } else { 1 });
        self.set("node-ip", addresses);
        self.set("node-labels", labels::node_labels(&self.settings.labels, is_current, context));
        let is_flag = options::field_in("register-with-taints", self.version).is_none();
        let taints = labels::node_taints(&self.settings.taints, context).into_iter().map(|taint| {
            let (key, value, effect) = (taint.key(), taint.value(), json!(taint.effect()));
            match value {
                // Old kubelets want the `=` even before an empty value.
                _ if is_flag => json!(format!("{key}={value}:{}", flag_text(&effect))),
                "" => json!({ "key": key, "effect": effect }),
                _ => json!({ "key": key, "value": value, "effect": effect }),
            }
        });
        self.set("register-with-taints", taints.collect::<Vec<_>>());
    }

    fn credentials(&mut self, context: &mut HostContext<'_>) {
        let settings = self.settings;
        let kubeconfig = self.path_or(&settings.kubeconfig, KUBECONFIG, "node-kubeconfig.yaml");
        // kubeadm's kubeconfig names a certificate of one year, which only the kubelet itself renews.
        let is_kubeadms = kubeconfig.as_ref().is_some_and(|path| path.components().next_back() == Some(KUBECONFIG));
        let rotates = self.is_current() && (is_kubeadms || settings.bootstrap_kubeconfig.is_some());
        self.set("rotate-certificates", rotates.then_some(true));
        if settings.bootstrap_kubeconfig.is_some() {
            self.set("kubeconfig", &kubeconfig);
            self.paths.extend(kubeconfig.and_then(|path| path.parent()).map(Mount::read_write));
            self.set_file("bootstrap-kubeconfig", settings.bootstrap_kubeconfig.clone());
        } else {
            self.set_file("kubeconfig", kubeconfig);
        }
        self.set_file("client-ca-file", self.path_or(&settings.client_ca, CLIENT_CA, "ssl/ca.pem"));
        let by_name = |ssl: AbsolutePath| [".pem", "-key.pem"].map(|end| HostPath::per_host(ssl.clone(), "node-", end));
        let default = self.below("ssl").filter(|_| !self.is_current()).map(by_name);
        let files = settings.serving_certificate.clone().or(default).into_iter().flatten();
        for (flag, file) in ["tls-cert-file", "tls-private-key-file"].into_iter().zip(files) {
            let path = context.resolve_spliced(&file);
            self.set(flag, &path);
            // A mount that named the host would keep hosts from being planned together.
            let visible = file.fixed().cloned().or_else(|| path?.parent());
            self.paths.extend(visible.map(|path| Mount::read_only(path).existing()));
        }
    }

    fn pods(&mut self, runtime: &PodRuntime, context: &mut HostContext<'_>) {
        let (settings, is_current) = (self.settings, self.is_current());
        if !self.uses_dockershim(runtime) {
            // A kubelet that has dockershim uses it by default.
            self.set("container-runtime", has_dockershim(self.version).then_some("remote"));
            self.set("container-runtime-endpoint", format!("unix://{}", runtime.socket));
        }
        // From 1.38 the kubelet takes the driver from the runtime alone.
        let usual = if is_current { CgroupDriver::Systemd } else { CgroupDriver::Cgroupfs };
        let driver = settings.cgroup_driver.or((self.version.line() < (1, 38)).then_some(usual));
        self.set("cgroup-driver", driver.map(CgroupDriver::name));
        self.set("pod-manifest-path", self.below("manifests"));
        let flexvolumes = (!is_current).then_some(path!("/var/lib/kubelet/volume-plugins"));
        let flexvolumes = settings.flexvolume_directory.clone().or(flexvolumes);
        self.set("volume-plugin-dir", &flexvolumes);
        self.paths.extend(flexvolumes.map(Mount::read_write));
        if let Some(image) = &settings.pause_image {
            self.set_checked("pod-infra-container-image", image, context);
        }
        self.set("v", settings.verbosity);
        let gates = settings.feature_gates.iter();
        for finding in gates.filter_map(|(gate, is_on)| options::check_gate(gate, *is_on, self.version)) {
            context.report(finding.rule(), finding.detail());
        }
        self.set("feature-gates", &settings.feature_gates);
    }

    fn resources(&mut self, context: &mut HostContext<'_>) {
        let settings = self.settings;
        self.set("max-pods", settings.max_pods);
        let defaults = [(NodeResource::Cpu, quantity!("100m")), (NodeResource::Memory, quantity!("256M"))];
        let mut kube: BTreeMap<_, _> = defaults.into_iter().filter(|_| !self.is_current()).collect();
        kube.extend(settings.kube_reserved.clone());
        for (flag, reserved) in [("kube-reserved", &kube), ("system-reserved", &settings.system_reserved)] {
            if !self.is_current() && reserved.contains_key(&NodeResource::Pid) {
                context.report(&REFUSED, format_args!("`pid` in `--{flag}`; it came with a later release"));
            }
            let named = reserved.iter().map(|(resource, amount)| (resource.name(), amount));
            self.set(flag, named.collect::<BTreeMap<_, &Quantity>>());
        }
    }

    fn network(&mut self, runtime: &PodRuntime, context: &mut HostContext<'_>) {
        self.set("resolv-conf", self.is_current().then_some(dns::RESOLVERS));
        if let Some(dns) = context.get::<ClusterDns>() {
            self.set("cluster-dns", dns.servers());
            self.set("cluster-domain", dns.domain());
        }
        let (plugin, calico) = (self.settings.network_plugin, crate::calico::cni::plugin_mounts(context));
        match plugin {
            // Calico's plugin can work on flannel's network.
            None | Some(NetworkPlugin::Canal | NetworkPlugin::Flannel) => {}
            Some(other) if calico.is_some() => context.report(&TWO_NETWORKS, format_args!("`{other:?}`")),
            Some(_) => {}
        }
        let runtime_calls_plugin = self.is_current() && !self.uses_dockershim(runtime);
        if plugin == Some(NetworkPlugin::Cloud) && runtime_calls_plugin && has_dockershim(self.version) {
            context.report(&REFUSED, "`--network-plugin=kubenet`; it works only with `Docker`");
        } else if plugin == Some(NetworkPlugin::Cloud) {
            self.set_checked("network-plugin", "kubenet", context);
            self.set("hairpin-mode", "promiscuous-bridge");
        } else if runtime_calls_plugin {
            // The kubelet has nothing to know.
        } else if self.is_current() || plugin.is_some() || calico.is_some() {
            // From 1.22 the role need not name a plugin: as with the other runtimes, a DaemonSet may install it.
            self.set("network-plugin", "cni");
            let directories = crate::calico::cni::directories(context);
            self.set("cni-conf-dir", &directories[0]);
            self.set("cni-bin-dir", &directories[1]);
            for (directory, usual) in directories.into_iter().zip([path!("/etc/cni"), path!("/opt/cni")]) {
                self.paths.push(Mount::read_only(if directory.starts_with(&usual) { usual } else { directory }));
            }
            self.paths.push(Mount::read_write(path!("/var/lib/cni")));
            let is_calico = calico.is_some() || plugin == Some(NetworkPlugin::Canal);
            self.paths.extend(is_calico.then(|| Mount::read_write(path!("/var/lib/calico"))));
            self.paths.extend(calico.into_iter().flatten());
        } else if runtime.docker_directory.is_some() {
            context.report(&NO_NETWORK, "");
        }
    }

    fn cloud(&mut self, context: &mut HostContext<'_>) {
        let Some(provider) = self.settings.cloud_provider else { return };
        if provider.removed_in().is_some_and(|line| self.version.line() >= line) {
            let instead = format_args!("a cloud controller manager and `CloudProvider::{:?}`", CloudProvider::External);
            return context.report(&REFUSED, format_args!("`--cloud-provider={}`; use {instead}", provider.name()));
        }
        if provider != CloudProvider::External && self.is_current() {
            let mut gates = self.settings.feature_gates.clone();
            if self.version.line() >= (1, 29) {
                gates.entry(NO_CLOUDS.to_owned()).or_insert(false);
            }
            if gates.get(NO_CLOUDS) == Some(&true) {
                context
                    .report(&BAD_VALUE, format_args!("`--cloud-provider={}` with `{NO_CLOUDS}` on", provider.name()));
            }
            self.set("feature-gates", gates);
        }
        self.set("cloud-provider", provider.name());
        self.set("cloud-config", self.below("cloud_config").filter(|_| provider.reads_config()));
    }

    /// What Kubespray passed to the kubelets of 1.8 to 1.12, whose own defaults leave their ports open to anyone.
    fn flags_era_defaults(&mut self, runtime: &PodRuntime, context: &HostContext<'_>) {
        let has_old_flags = self.version.line() < (1, 12);
        let pause = format!("gcr.io/google_containers/pause-{}:3.0", context.architecture());
        let address = context.spliced_host().address().to_string();
        let always = [
            ("address", address.as_str()),
            ("allow-privileged", "true"),
            ("anonymous-auth", "false"),
            ("authentication-token-webhook", "true"),
            ("cgroups-per-qos", "true"),
            ("enforce-node-allocatable", ""),
            ("fail-swap-on", "true"),
            ("logtostderr", "true"),
            ("max-pods", "110"),
            ("node-status-update-frequency", "10s"),
            ("pod-infra-container-image", &pause),
            ("read-only-port", "0"),
            ("resolv-conf", "/etc/resolv.conf"),
            ("v", "2"),
        ];
        let cadvisor = has_old_flags.then_some(("cadvisor-port", "0"));
        let docker =
            (has_old_flags && runtime.docker_directory.is_some()).then_some(("docker-disable-shared-pid", "true"));
        for (flag, value) in always.into_iter().chain(cadvisor).chain(docker) {
            self.flags.entry(flag.to_owned()).or_insert_with(|| value.to_owned());
        }
    }
}

/// A value as flags take it: lists and `key=value` pairs joined by commas.
fn flag_text(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(flag_text).collect(),
        Value::Object(entries) => entries.iter().map(|(key, value)| format!("{key}={}", flag_text(value))).collect(),
        other => return other.to_string(),
    };
    parts.join(",")
}
