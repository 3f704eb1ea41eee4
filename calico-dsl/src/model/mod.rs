//! Components, hosts and the plan: what a cluster is made of, and what comes out of it.
//!
//! To write a component of your own, implement [`Component`].
//!
#![doc = include_str!("../doc/extending.md")]

mod addons;
mod artifact;
pub(crate) mod builder;
mod claims;
mod component;
mod context;
mod host;
mod host_path;
mod locality;
mod need;
mod nodes;
pub(crate) mod pass;
pub(crate) mod plan;
mod printable;
mod site;
mod supply;
pub(crate) mod threads;
mod values;

pub use addons::Addons;
pub use artifact::{
    Applier, Binary, BinarySource, Directory, Document, File, HostPlan, Manifest, Owner, Patch, SetupStep,
};
pub use component::{Cluster, Component, NodeRole, Omittable};
pub use context::{ClusterContext, HostContext};
pub use host::Host;
pub use host_path::HostPath;
pub(crate) use locality::{Localities, Locality};
pub(crate) use need::{KernelModule, KubeletKubeconfig, Need};
pub use nodes::Nodes;
pub use plan::{Plan, RenderedHost};
pub use values::Publisher;

pub(crate) use artifact::{Fetch, FileEntry, FileSecret, Profile, Published, Remote, RemoteWorkload};
pub(crate) use claims::{KubeletPorts, Listener, NetworkDirectory, ReadsStaticPods, RunsStaticPod};
pub(crate) use component::omittable;
pub(crate) use supply::{AirGap, Supply};

pub(crate) mod hidden {
    pub use super::component::Parts;
    pub use super::site::Site;
    pub use super::values::ClusterAttribute;
}

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[
    artifact::binary::RULES,
    artifact::host_plan::RULES,
    artifact::host_review::RULES,
    artifact::manifest::RULES,
    artifact::object_review::RULES,
    artifact::patch::RULES,
    plan::roster::RULES,
    plan::waivers::RULES,
    supply::RULES,
];
