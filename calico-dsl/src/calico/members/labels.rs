//! The labels that a node has.

use crate::calico::common::claims::{ReflectsRoutes, RegistersLabels};
use crate::model::Host;
use crate::model::plan::ClusterView;
use crate::value::Label;

/// The label that every route reflector has, with the value `true`.
pub(crate) const REFLECTOR_LABEL: &str = "route-reflector";

/// The keys that [`Labels::get`] knows although nobody declares them.
pub(crate) const BUILT_IN_KEYS: [&str; 4] =
    ["kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch", REFLECTOR_LABEL];

/// The labels of one node, from wherever they come.
#[derive(Clone, Copy)]
pub(crate) struct Labels<'a> {
    host: &'a Host,
    of_role: &'a [Label],
    pub(super) is_reflector: bool,
}

impl<'a> Labels<'a> {
    pub(crate) fn new(
        host: &'a Host,
        kubelet: Option<&'a RegistersLabels>,
        reflector: Option<&ReflectsRoutes>,
    ) -> Self {
        Self { host, of_role: kubelet.map_or(&[], |kubelet| &kubelet.0), is_reflector: reflector.is_some() }
    }

    /// For each host, in the plan's order.
    pub(crate) fn of_all(cluster: &'a ClusterView) -> Vec<Self> {
        let parts = cluster.per_host().zip(cluster.per_host());
        cluster.hosts().zip(parts).map(|(host, (kubelet, reflector))| Self::new(host, kubelet, reflector)).collect()
    }

    /// A label of the host, or of its role's kubelet.
    pub(crate) fn declared(&self, key: &str) -> Option<&'a str> {
        self.host.labels().iter().chain(self.of_role).find(|label| label.key() == key).map(Label::value)
    }

    pub(crate) fn declared_keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.host.labels().iter().chain(self.of_role).map(Label::key)
    }

    /// A declared label, or one that any kubelet or a `RouteReflector` adds.
    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        self.declared(key).or_else(|| match key {
            "kubernetes.io/hostname" => Some(self.host.name().as_str()),
            "kubernetes.io/os" => Some("linux"),
            "kubernetes.io/arch" => Some(self.host.architecture().as_str()),
            REFLECTOR_LABEL if self.is_reflector => Some("true"),
            _ => None,
        })
    }
}
