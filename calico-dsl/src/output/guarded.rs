//! The settings in a plan's documents that a roll-out alone cannot change, beyond those of the cluster's summary.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stored::{self, Options};
use crate::calico::CalicoApi;
use crate::calico::felix::Parameter;
use crate::calico::kinds::installation::{DataPlane, InstallationSpec, InstalledPool, PluginKind};
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::rule::Error;
use crate::value::{AbsolutePath, AsNumber, UnitName};

/// Felix's parameters on which all nodes must agree, each with the values that mean the same as leaving it out.
const AGREED: [(Parameter, &[&str]); 9] = [
    (Parameter::BPFEnabled, &["false"]),
    (Parameter::IptablesBackend, &["auto"]),
    (Parameter::NFTablesMode, &["auto", "disabled"]),
    (Parameter::VXLANPort, &["4789"]),
    (Parameter::VXLANVNI, &["4096"]),
    (Parameter::WireguardEnabled, &["false"]),
    (Parameter::WireguardEnabledV6, &["false"]),
    (Parameter::WireguardListeningPort, &["51820"]),
    (Parameter::WireguardListeningPortV6, &["51821"]),
];

/// Part of the index's format, so fields are only ever added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Guarded {
    /// Whether a DaemonSet runs calico-node, and whether units do.
    pub has_daemon_set: bool,
    pub has_units: bool,
    /// The pools in the operator's Installation, if that runs calico-node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installed_pools: Option<Vec<InstalledPool>>,
    /// What serves Calico's resources, unless that is calicoctl.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<CalicoApi>,
    /// The IPAM plugin that Calico's CNI plugin calls.
    pub ipam: Option<String>,
    pub as_number: Option<AsNumber>,
    /// The addresses that BGP peers name.
    pub routers: BTreeSet<String>,
    /// Those of [`AGREED`] that do not have their default, in lower case.
    felix: BTreeMap<String, String>,
}

impl Guarded {
    pub fn of(plan: &Plan) -> Result<Self, Error> {
        let api = Some(CalicoApi::of(plan.cluster())).filter(|api| *api != CalicoApi::Calicoctl);
        let mut guarded = Self { api, ..Self::default() };
        plan.manifests().iter().flat_map(|manifest| manifest.objects()).for_each(|object| guarded.add_object(object));
        for at in plan.cluster().one_of_each_role_set() {
            let rendered = plan.render_host(at)?;
            guarded.has_units |= rendered.profile.handed_over.contains(&stored::CALICO_NODE);
            for (file, text) in rendered.profile.files.iter().zip(&rendered.contents) {
                guarded.add_file(&file.path, &file.restarts, text);
            }
        }
        Ok(guarded)
    }

    /// The parameter's value, unless it has its default.
    pub fn felix(&self, parameter: Parameter) -> Option<&str> {
        self.felix.get(&parameter.to_string()).map(String::as_str)
    }

    pub fn add_object(&mut self, object: &Object) {
        match (object.kind(), object.name()) {
            ("BGPConfiguration", "default") => self.as_number = object.data().get("/spec/asNumber"),
            ("BGPPeer", _) => self.routers.extend(object.data().get::<String>("/spec/peerIP")),
            ("FelixConfiguration", "default") => {
                self.add_felix(&object.data().get("/spec").unwrap_or_default(), Parameter::of_field);
            }
            ("Installation", "default") => self.add_installation(object),
            _ if stored::is_calico_node(object) => {
                self.has_daemon_set = true;
                self.add_variables(&stored::variables(object));
            }
            _ => self.add_network(stored::cni_template(object)),
        }
    }

    /// Takes a host's file, which those services read.
    pub fn add_file(&mut self, path: &AbsolutePath, readers: &[UnitName], text: &str) {
        if readers.contains(&stored::CALICO_NODE) {
            self.has_units = true;
            self.add_variables(&stored::options(path, text));
        }
        self.add_network(stored::cni_file(path, text));
    }

    /// The operator overwrites the data plane that Felix's own settings state.
    pub fn add_installation(&mut self, object: &Object) {
        let Some(InstallationSpec { calico_network: network, cni, .. }) = InstallationSpec::of(object) else { return };
        self.installed_pools = Some(network.ip_pools.unwrap_or_default());
        self.ipam = Some(if cni.ipam.kind == PluginKind::HostLocal { "host-local" } else { "calico-ipam" }.to_owned());
        for parameter in [Parameter::BPFEnabled, Parameter::NFTablesMode] {
            self.felix.remove(&parameter.to_string());
        }
        let switched = match network.linux_dataplane {
            DataPlane::Iptables => None,
            DataPlane::Nftables => Some((Parameter::NFTablesMode, "enabled")),
            DataPlane::Ebpf => Some((Parameter::BPFEnabled, "true")),
        };
        self.felix.extend(switched.map(|(parameter, value)| (parameter.to_string(), value.to_owned())));
    }

    fn add_network(&mut self, network: Option<Value>) {
        if let Some(plugin) = network.as_ref().map(stored::first_plugin).filter(|plugin| plugin["type"] == "calico") {
            self.ipam = plugin["ipam"]["type"].as_str().map(str::to_owned);
        }
    }

    fn add_variables(&mut self, variables: &Options) {
        self.add_felix(variables, |name| Parameter::of_variable(&name.parse().ok()?));
    }

    fn add_felix(&mut self, options: &Options, parameter: impl Fn(&str) -> Option<Parameter>) {
        for (parameter, value) in options.iter().filter_map(|(name, value)| Some((parameter(name)?, value))) {
            self.add_setting(parameter, value);
        }
    }

    /// Replaces all of Felix's settings.
    pub fn set_felix(&mut self, settings: BTreeMap<Parameter, Value>) {
        self.felix.clear();
        settings.iter().for_each(|(parameter, value)| self.add_setting(*parameter, value));
    }

    pub fn add_setting(&mut self, parameter: Parameter, value: &Value) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
        if AGREED.iter().any(|(agreed, defaults)| *agreed == parameter && !defaults.contains(&text.as_str())) {
            self.felix.insert(parameter.to_string(), text);
        }
    }
}
