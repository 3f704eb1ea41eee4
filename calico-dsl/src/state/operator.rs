//! What a dump tells of the operator's install, and of what serves Calico's API.

use super::keyed::{self, items};
use super::objects::State;
use crate::calico::CalicoApi;
use crate::calico::kinds::installation::{InstallationSpec, InstalledPool, OPERATOR, PluginKind};
use crate::calico::kinds::values::Switch;
use crate::format::kubernetes::Object;

/// The Installation that the operator reads.
pub(crate) struct Installation<'a> {
    pub object: &'a Object,
    pub spec: InstallationSpec,
}

impl<'a> Installation<'a> {
    /// `None` also for one that cannot be read.
    pub(crate) fn of(live: &'a State) -> Option<Self> {
        let object = live.find(OPERATOR, "Installation", "", "default")?;
        Some(Self { object, spec: InstallationSpec::of(object)? })
    }

    /// The value of `CALICO_NETWORKING_BACKEND` that the operator gives calico-node.
    pub(crate) fn backend(&self) -> &'static str {
        match (self.spec.calico_network.bgp, self.spec.cni.ipam.kind) {
            _ if self.spec.cni.kind == PluginKind::OfCloud => "none",
            (None | Some(Switch::Enabled), _) => "bird",
            (Some(Switch::Disabled), PluginKind::Calico) => "vxlan",
            (Some(Switch::Disabled), _) => "none",
        }
    }

    pub(crate) fn pools(&self) -> &[InstalledPool] {
        self.spec.calico_network.ip_pools.as_deref().unwrap_or_default()
    }

    pub(crate) fn holds(&self, pool: &str) -> bool {
        self.pools().iter().any(|it| it.name == pool)
    }
}

/// Whether Calico's objects are stored in native CRDs. Only the definitions or the operator's DaemonSet tell.
pub(crate) fn is_native(live: &State) -> Option<bool> {
    let has = |name| live.find("apiextensions.k8s.io", "CustomResourceDefinition", "", name).is_some();
    if has("ippools.projectcalico.org") || has("ippools.crd.projectcalico.org") {
        return Some(has("ippools.projectcalico.org"));
    }
    let node = keyed::json(live.find("apps", "DaemonSet", "calico-system", "calico-node")?);
    let mut variables = items(&node["spec"]["template"]["spec"]["containers"][0]["env"]).iter();
    Some(variables.any(|it| it["name"] == "CALICO_API_GROUP" && it["value"] == "projectcalico.org/v3"))
}

/// As far as the dump shows it.
pub(crate) fn api(live: &State) -> CalicoApi {
    match is_native(live) {
        Some(true) => CalicoApi::Native,
        _ if live.find(OPERATOR, "APIServer", "", "default").is_some() => CalicoApi::Server,
        _ => CalicoApi::Calicoctl,
    }
}
