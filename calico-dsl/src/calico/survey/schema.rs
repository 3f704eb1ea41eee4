//! Every typed kind, behind one signature: for the check of users' objects, and for `cargo xtask upstream`.

use serde_json::{Value, json};

use crate::calico::common::order::Step;
use crate::calico::felix::FelixSpec;
use crate::calico::release::{Feature, Release};
use crate::calico::resource::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::resource::controllers::ControllersSpec;
use crate::calico::resource::endpoint::{HostEndpointSpec, SetSpec};
pub use crate::calico::resource::fields;
use crate::calico::resource::filter::BgpFilterSpec;
use crate::calico::resource::ipam::{IpReservationSpec, IpamSpec};
use crate::calico::resource::kubernetes_policy::KubernetesPolicySpec;
use crate::calico::resource::node::NodeSpec;
use crate::calico::resource::policy::{GlobalSpec, NamespacedSpec, PolicySpec, StagedSpec, TierSpec};
use crate::calico::resource::pool::IpPoolSpec;
use crate::calico::resource::{API_VERSION, Kind, Resource, Unreadable};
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
    pub(super) releases: Feature,
    /// The manifest that raw objects of this kind move into. With none they stay in the user's own.
    pub(crate) step: Option<Step>,
}

/// All typed kinds. Those of one manifest are in the order in which they are applied.
pub const SCHEMAS: &[Schema] = &[
    Schema::of::<IpamSpec>(Some(Step::Ipam)),
    Schema::of::<IpReservationSpec>(Some(Step::Pools)),
    Schema::of::<IpPoolSpec>(Some(Step::Pools)),
    Schema::of::<FelixSpec>(Some(Step::Felix)),
    Schema::of::<BgpFilterSpec>(Some(Step::Bgp)),
    Schema::of::<BgpPeerSpec>(Some(Step::Bgp)),
    Schema::of::<BgpConfigurationSpec>(Some(Step::Bgp)),
    Schema::of::<ControllersSpec>(Some(Step::ControllerSettings)),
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
pub(super) const UNTYPED_KINDS: &[&str] = &["CalicoNodeStatus", "Profile", "WorkloadEndpoint"];

impl Schema {
    const fn of<S: Kind>(step: Option<Step>) -> Self {
        Self {
            kind: S::NAME,
            reread: |object| Some(Resource::<S>::read(object)?.map(|resource| json!(resource.spec))),
            releases_with: S::releases_with,
            releases: S::RELEASES,
            step,
        }
    }

    pub(super) fn for_object(object: &Object) -> Option<&'static Self> {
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
pub(super) fn check_release(context: &mut ClusterContext<'_>, release: &Release, object: &Object) {
    let (Some(schema), Some(spec)) = (Schema::for_object(object), object.data().get::<Value>("/spec")) else { return };
    for (path, _) in fields(&spec).into_iter().filter(|(_, value)| !value.is_null()) {
        if let Some(feature) = (schema.releases_with)(&path) {
            let setting = format!("`{path}` of the {} `{}`", object.kind(), object.name());
            context.accept(release.require(feature, setting));
        }
    }
}
