//! What raw objects and patches tell Felix.

use serde_json::Value;

use super::configuration::FelixSpec;
use super::parameter::Parameter;
use super::stated::publish_variable;
use crate::calico::common::claims::Overhead;
use crate::calico::kinds::others::NODE_DAEMON_SET;
use crate::calico::kinds::{Kind, Resource};
use crate::calico::raw::{variables, with_raw};
use crate::model::Patch;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::value::Family;

/// One field, with its value as text.
pub(crate) struct RawField(pub Parameter, pub String);

/// Lets other components see the fields of the `default` FelixConfiguration, and the variables that patches give the DaemonSet.
pub(crate) fn publish_raw(cluster: &mut ClusterView) {
    let patches: Vec<_> = cluster.all::<Claim<Patch>>().cloned().collect();
    for patch in patches.iter().filter(|patch| NODE_DAEMON_SET.covers(patch.object().id())) {
        for (variable, value) in variables(patch.object(), "calico-node") {
            publish_variable(&mut cluster.publisher(patch.field), &variable, &value);
        }
    }
    // The typed settings are known already, so a blank object stands for them.
    let patch = patches.iter().find(|patch| FelixSpec::is_kind_of(patch.object()));
    let blank = patch.map(|patch| Claim::new(patch.field, Resource::new("default", FelixSpec::default())));
    let all = with_raw(cluster, blank);
    let Some(default) = all.iter().find(|configuration| configuration.metadata.name == "default") else { return };
    let mut publisher = cluster.publisher(default.field);
    for (parameter, value) in default.spec.settings.iter().filter(|(_, value)| !value.is_null()) {
        publisher.claim(RawField(*parameter, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        match parameter {
            _ if *value != Value::Bool(true) => {}
            Parameter::WireguardEnabled => publisher.publish(Overhead::wireguard(Family::V4)),
            Parameter::WireguardEnabledV6 => publisher.publish(Overhead::wireguard(Family::V6)),
            Parameter::BPFEnabled => Family::BOTH.into_iter().for_each(|it| publisher.publish(Overhead::vxlan(it))),
            _ => {}
        }
    }
}

impl Parameter {
    /// Its field in that object.
    pub(crate) fn in_raw(self, cluster: &ClusterView) -> Option<&Claim<RawField>> {
        cluster.all::<Claim<RawField>>().find(|field| field.0 == self)
    }
}
