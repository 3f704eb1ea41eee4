//! The stored form of a baseline's settings that follow from a plan's documents.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agreed::{AGREED, DEFAULT};
use super::running::felix_settings;
use super::stored;
use super::ties::Ties;
use crate::calico::felix::FelixSpec;
use crate::calico::kinds::Kind;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::kinds::installation::{InstallationSpec, InstalledPool};
use crate::calico::kinds::others::{CALICO_CONFIG, NODE_DAEMON_SET};
use crate::calico::policy::transition;
use crate::calico::rollout::NODE_UNIT;
use crate::calico::{CalicoApi, InstalledElsewhere, KubeProxy};
use crate::format::kubernetes::Object;
use crate::model::{Document, HostPlan, Manifest, Plan};
use crate::value::{AsNumber, Name, Version};

/// Part of the index's format, so fields are only ever added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Guarded {
    /// Whether a DaemonSet runs calico-node, and whether units do.
    pub has_daemon_set: bool,
    pub has_units: bool,
    /// Whether another tool installs that DaemonSet, or the operator.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_elsewhere: bool,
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
    pub felix: BTreeMap<String, String>,
    pub kubernetes: Option<Version>,
    /// kube-proxy's mode in lower case, if it is stated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_proxy: Option<String>,
    /// The hosts that would lose something by leaving the plan. Release 1.1.0 did not keep them.
    pub tied_hosts: Option<BTreeSet<Name>>,
    /// The connections that a roll-out cuts on its way if it has to apply all policies.
    pub hazards: Option<Vec<String>>,
}

/// What runs calico-node. Beside pods, hosts outside Kubernetes may have units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Installer {
    #[serde(rename = "units")]
    Units,
    #[serde(rename = "a DaemonSet")]
    DaemonSet,
    #[serde(rename = "the operator")]
    Operator,
}

impl Guarded {
    pub(crate) fn of(plan: &Plan) -> Self {
        let api = Some(CalicoApi::of(plan.cluster())).filter(|api| *api != CalicoApi::Calicoctl);
        let objects = || plan.manifests().iter().flat_map(Manifest::objects);
        let ties: Ties = objects().collect();
        let tied = plan.hosts().filter(|host| ties.hold(host.name(), host.addresses()));
        let elsewhere = plan.cluster().get::<InstalledElsewhere>();
        let mut guarded = Self {
            is_elsewhere: elsewhere.is_some(),
            has_daemon_set: elsewhere.is_some_and(|it| !it.is_operated),
            installed_pools: elsewhere.filter(|it| it.is_operated).map(|_| Vec::new()),
            api,
            kubernetes: Some(plan.cluster().attribute.kubernetes),
            kube_proxy: plan.cluster().get().map(|mode: &KubeProxy| format!("{mode:?}").to_lowercase()),
            tied_hosts: Some(tied.map(|host| host.name().clone()).collect()),
            hazards: Some(transition::hazards(plan)),
            ..Self::default()
        };
        objects().for_each(|object| guarded.add_object(object));
        for host in plan.cluster().one_of_each_role_set().filter_map(|at| plan.host(plan.cluster().host(at).name())) {
            guarded.add_host(&host);
        }
        guarded
    }

    pub(crate) fn installer(&self) -> Option<Installer> {
        let operator = self.installed_pools.as_ref().map(|_| Installer::Operator);
        operator.or(self.has_daemon_set.then_some(Installer::DaemonSet)).or(self.has_units.then_some(Installer::Units))
    }

    pub(crate) fn add_object(&mut self, object: &Object) {
        let (id, data) = (object.id(), object.data());
        if BgpConfigurationSpec::INFO.covers(id) && id.name == "default" {
            self.as_number = data.get("/spec/asNumber");
        } else if BgpPeerSpec::INFO.covers(id) {
            self.routers.extend(data.get::<String>("/spec/peerIP"));
        } else if FelixSpec::INFO.covers(id) && id.name == "default" {
            self.add_felix(&Value::Null, &data.get("/spec").unwrap_or_default());
        } else if NODE_DAEMON_SET.covers(id) {
            self.has_daemon_set = true;
            self.add_felix(&stored::variables(object).into_iter().collect(), &Value::Null);
        } else if CALICO_CONFIG.covers(id) {
            self.add_network(stored::cni_template(object));
        } else if let Some(installation) = InstallationSpec::of(object) {
            self.add_installation(installation);
        }
    }

    fn add_host(&mut self, host: &HostPlan) {
        self.has_units |= host.services().contains(&NODE_UNIT) || host.handed_over().contains(&NODE_UNIT);
        let variables = host.container("calico-node").into_iter().flat_map(|container| container.env());
        let variables = variables.filter_map(|(name, value)| Some((name.as_str(), value.as_text()?)));
        self.add_felix(&variables.collect(), &Value::Null);
        for file in host.files() {
            if let Document::Cni(network) = file.document()
                && let Some(plugin) = network.plugins().first().filter(|it| it.program().as_str() == "calico")
            {
                self.ipam = plugin.settings().get("/ipam/type");
            }
        }
    }

    /// The operator overwrites the data plane that Felix's own settings state.
    fn add_installation(&mut self, installation: InstallationSpec) {
        self.ipam = Some(installation.cni.ipam.kind.program().to_owned());
        let network = installation.calico_network;
        for agreed in &AGREED {
            match agreed.under(network.linux_dataplane) {
                Some(DEFAULT) => drop(self.felix.remove(&agreed.parameter.to_string())),
                Some(value) => drop(self.felix.insert(agreed.parameter.to_string(), value.to_owned())),
                None => {}
            }
        }
        self.installed_pools = Some(network.ip_pools.unwrap_or_default());
    }

    pub(crate) fn add_network(&mut self, network: Option<Value>) {
        if let Some(plugin) = network.as_ref().map(stored::first_plugin).filter(|plugin| plugin["type"] == "calico") {
            self.ipam = plugin["ipam"]["type"].as_str().map(str::to_owned);
        }
    }

    /// Takes calico-node's variables, or the `spec` of the default FelixConfiguration.
    pub(crate) fn add_felix(&mut self, variables: &Value, spec: &Value) {
        let settings = felix_settings(variables, spec);
        self.felix.extend(AGREED.iter().filter_map(|it| Some((it.parameter.to_string(), it.among(&settings)?))));
    }
}
