//! Kubernetes objects: workloads lowered from containers, RBAC, and any `Serialize` value.

mod id;
mod object;
pub(crate) mod patch;
mod placement;
mod pod;
pub(crate) mod rbac;
mod settings;
mod update;
mod workload;

pub(crate) use id::{CALICO, CALICO_STORAGE, ObjectId, SPELLINGS, Spellings, group_of};
pub use object::Object;
pub use placement::{Affinity, Spread};
pub use pod::{PodContainer, Probe};
pub use settings::{PodSettings, Resources};
pub use update::UpdateStrategy;
pub use workload::Workload;

crate::rule::rules! {
    BAD_OBJECT = error(
        "bad-object",
        "the Kubernetes API server would refuse this object",
        "correct the object",
        "kubernetes/kubernetes, `pkg/apis/core/validation`",
    );
}
