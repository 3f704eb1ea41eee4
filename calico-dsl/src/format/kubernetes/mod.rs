//! Kubernetes objects: workloads made of containers, Services and other common kinds, and any `Serialize` value.

pub(crate) mod api;
pub(crate) mod check;
mod id;
mod object;
pub(crate) mod patch;
mod placement;
mod pod;
pub(crate) mod rbac;
mod service;
mod settings;
mod simple;
mod update;
mod workload;

pub(crate) use id::{CALICO, CALICO_STORAGE, ObjectId, SPELLINGS, Spellings, group_of};
pub use object::Object;
pub use placement::{Affinity, Spread};
pub use pod::{PodContainer, Probe};
pub use service::Service;
pub use settings::{PodSettings, Resources};
pub use simple::{ConfigMap, Namespace, ServiceAccount};
pub use update::UpdateStrategy;
pub use workload::{Pod, Workload};

crate::rule::rules! {
    BAD_OBJECT = error(
        "bad-object",
        "the Kubernetes API server would refuse this object",
        "correct the object",
        "kubernetes/kubernetes, `pkg/apis/core/validation`",
    );
    STATIC_REFERENCE = refusal(
        "static-pod-reference",
        "a static pod cannot refer to a Secret, a ConfigMap or another object",
        "mount a file of the host instead, or run the pod from a `DaemonSet`",
        "Kubernetes' manual, \"Create static Pods\"; from 1.34 the kubelet's gate `PreventStaticPodAPIReferences`",
    );
}
