//! The list of all kinds, and each typed one behind one signature.

use serde_json::{Value, json};

use crate::calico::common::order::Slot;
use crate::calico::felix::FelixSpec;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::kinds::controllers::ControllersSpec;
use crate::calico::kinds::endpoint::{HostEndpointSpec, SetSpec};
pub use crate::calico::kinds::fields;
use crate::calico::kinds::filter::BgpFilterSpec;
use crate::calico::kinds::info::KindInfo;
use crate::calico::kinds::installation::InstallationSpec;
use crate::calico::kinds::ipam::{IpReservationSpec, IpamSpec};
use crate::calico::kinds::kubernetes_policy::KubernetesPolicySpec;
use crate::calico::kinds::node::{KubernetesNode, NodeSpec};
use crate::calico::kinds::others::OTHERS;
use crate::calico::kinds::policy::{GlobalSpec, NamespacedSpec, PolicySpec, StagedSpec, TierSpec};
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::kinds::{API_VERSION, Kind, Resource, Unreadable};
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::{Object, ObjectId};
use crate::model::ClusterContext;
use crate::value::Version;

/// One kind of `projectcalico.org/v3` that has a struct.
#[derive(Debug)]
pub struct Schema {
    /// The kind's name.
    pub kind: &'static str,
    /// The `spec` of an object of this kind, read into the struct and written again. What is unset comes out as null.
    pub reread: fn(&Object) -> Option<Result<Value, Unreadable>>,
    pub(crate) info: KindInfo,
    releases_with: fn(&str) -> Option<Feature>,
    pub(crate) releases: Feature,
    /// The manifest that raw objects of this kind move into. With none they stay in the user's own.
    pub(crate) slot: Option<Slot>,
}

/// All typed kinds. Those of one manifest are in the order in which they are applied.
pub const SCHEMAS: &[Schema] = &[
    Schema::of::<IpamSpec>(Some(Slot::Ipam)),
    Schema::of::<IpReservationSpec>(Some(Slot::Pools)),
    Schema::of::<IpPoolSpec>(Some(Slot::Pools)),
    Schema::of::<FelixSpec>(Some(Slot::Felix)),
    Schema::of::<BgpFilterSpec>(Some(Slot::Bgp)),
    Schema::of::<BgpPeerSpec>(Some(Slot::Bgp)),
    Schema::of::<BgpConfigurationSpec>(Some(Slot::Bgp)),
    Schema::of::<ControllersSpec>(Some(Slot::ControllerSettings)),
    // A Node is amended only once it has registered, and the roll-out joins the user's fields to ours.
    Schema::of::<NodeSpec>(None),
    // These go where `policy/order.rs` puts them, and are not merged, since the order of rules matters.
    Schema::of::<TierSpec>(None),
    Schema::of::<SetSpec<true>>(None),
    Schema::of::<SetSpec<false>>(None),
    Schema::of::<GlobalSpec>(None),
    Schema::of::<NamespacedSpec>(None),
    Schema::of::<PolicySpec>(None),
    Schema::of::<StagedSpec>(None),
    Schema::of::<KubernetesPolicySpec>(None),
    Schema::of::<HostEndpointSpec>(None),
];

impl KindInfo {
    /// What holds for every kind without a row.
    pub(crate) const UNKNOWN: Self = Self::new("", "");

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        SCHEMAS.iter().map(|schema| &schema.info).chain([&KubernetesNode::INFO, &InstallationSpec::INFO]).chain(OTHERS)
    }

    pub(crate) fn of(id: ObjectId<'_>) -> &'static Self {
        Self::all().find(|info| info.covers(id)).unwrap_or(&Self::UNKNOWN)
    }
}

impl Schema {
    const fn of<S: Kind>(slot: Option<Slot>) -> Self {
        Self {
            kind: S::NAME,
            info: S::INFO,
            reread: |object| Some(Resource::<S>::read(object)?.map(|resource| json!(resource.spec))),
            releases_with: S::releases_with,
            releases: S::RELEASES,
            slot,
        }
    }

    pub(crate) fn for_object(object: &Object) -> Option<&'static Self> {
        SCHEMAS.iter().find(|schema| (object.api_version(), object.kind()) == (API_VERSION, schema.kind))
    }

    /// Whether the release has the kind.
    pub fn is_in(&self, release: Version) -> bool {
        self.releases.is_in(release)
    }

    /// Whether the release has the field at that path, given that it has the field's parent.
    pub fn has(&self, path: &str, release: Version) -> bool {
        (self.releases_with)(path).is_none_or(|feature| feature.is_in(release))
    }
}

/// Reports each field of the object that the release lacks.
pub(crate) fn check_release(context: &mut ClusterContext<'_>, release: &Release, object: &Object) {
    let (Some(schema), Some(spec)) = (Schema::for_object(object), object.data().get::<Value>("/spec")) else { return };
    for (path, _) in fields(&spec).into_iter().filter(|(_, value)| !value.is_null()) {
        if let Some(feature) = (schema.releases_with)(&path) {
            let setting = format!("`{path}` of the {} `{}`", object.kind(), object.name());
            context.accept(release.require(feature, setting));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calico::kinds::node::NodeBgp;
    use crate::format::FieldPath;

    /// A field that is unset serialises to null, so all of them show.
    fn without_row<K: Kind>(spec: K) -> Vec<String> {
        let spec = json!(spec);
        let innermost = fields(&spec).into_iter().filter(|(_, value)| !value.is_object());
        let paths: Vec<FieldPath> =
            innermost.map(|(path, _)| ["spec"].into_iter().chain(path.split('.')).collect()).collect();
        assert!(!paths.is_empty(), "{}", K::NAME);
        paths.iter().filter(|path| K::INFO.field(path).is_none()).map(FieldPath::to_string).collect()
    }

    #[test]
    fn every_field_of_the_kinds_of_settings_has_a_row() {
        let all = [
            without_row(BgpConfigurationSpec::default()),
            without_row(BgpFilterSpec::default()),
            without_row(BgpPeerSpec::default()),
            without_row(ControllersSpec::default()),
            without_row(IpamSpec::default()),
            without_row(IpReservationSpec::default()),
            without_row(IpPoolSpec::new(crate::cidr!("10.0.0.0/8"))),
            without_row(NodeSpec { bgp: Some(NodeBgp::default()), ..NodeSpec::default() }),
        ];
        assert_eq!(all.concat(), [""; 0]);
    }

    #[test]
    fn every_row_can_be_found_and_its_defaults_are_json() {
        for info in KindInfo::all() {
            let (namespace, name) = info.only.unwrap_or(("", "any"));
            let found = KindInfo::of(ObjectId::new(info.group, info.kind, namespace, name));
            assert_eq!(format!("{found:?}"), format!("{info:?}"));
            let inner = info.inner_defaults.iter().map(|(_, json)| *json);
            for json in info.fields.iter().map(|field| field.default_text()).chain(inner) {
                assert!(serde_json::from_str::<Value>(json).is_ok(), "{}: {json}", info.kind);
            }
        }
    }
}
