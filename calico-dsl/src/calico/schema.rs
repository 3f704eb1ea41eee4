//! Every typed kind, behind one signature: for the check of users' objects, and for `cargo xtask upstream`.

use serde_json::{Value, json};

use crate::calico::common::order::Slot;
use crate::calico::felix::FelixSpec;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::kinds::controllers::ControllersSpec;
use crate::calico::kinds::endpoint::{HostEndpointSpec, SetSpec};
pub use crate::calico::kinds::fields;
use crate::calico::kinds::filter::BgpFilterSpec;
use crate::calico::kinds::ipam::{IpReservationSpec, IpamSpec};
use crate::calico::kinds::kubernetes_policy::KubernetesPolicySpec;
use crate::calico::kinds::node::NodeSpec;
use crate::calico::kinds::policy::{GlobalSpec, NamespacedSpec, PolicySpec, StagedSpec, TierSpec};
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::kinds::{API_VERSION, Kind, Resource, Unreadable};
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::Object;
use crate::model::ClusterContext;
use crate::value::Version;

/// One kind of `projectcalico.org/v3` that has a struct.
#[derive(Debug)]
pub struct Schema {
    /// The kind's name.
    pub kind: &'static str,
    /// The `spec` of an object of this kind, read into the struct and written again. What is unset comes out as null.
    pub reread: fn(&Object) -> Option<Result<Value, Unreadable>>,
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

/// The other kinds that calicoctl applies.
pub(crate) const UNTYPED_KINDS: &[&str] = &["CalicoNodeStatus", "Profile", "WorkloadEndpoint"];

impl Schema {
    const fn of<S: Kind>(slot: Option<Slot>) -> Self {
        Self {
            kind: S::NAME,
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
