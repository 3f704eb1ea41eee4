//! What a raw `default` FelixConfiguration tells Felix.

use serde_json::Value;

use super::configuration::FelixSpec;
use super::parameter::Parameter;
use crate::calico::common::claims::Overhead;
use crate::calico::raw::with_raw;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::value::Family;

/// One field, with its value as text.
pub(crate) struct RawField(pub Parameter, pub String);

/// Lets other parts see the object's fields.
pub(crate) fn publish_raw(cluster: &mut ClusterView) {
    let all = with_raw::<FelixSpec>(cluster, []);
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
