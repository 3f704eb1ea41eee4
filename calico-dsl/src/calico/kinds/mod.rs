//! One serde struct and one [`KindInfo`](info::KindInfo) for each of Calico's kinds that a plan writes.
//! They know nothing of planning.
//!
//! A field that is `None` is left out of the object. `cargo xtask upstream` holds every field to upstream's CRDs,
//! except those of Node, which has none, and of the operator's Installation, which the lab's API server checks.

pub(crate) mod bgp;
pub(crate) mod cluster_policy;
pub(crate) mod controllers;
pub(crate) mod endpoint;
pub(crate) mod filter;
pub(crate) mod info;
pub(crate) mod installation;
pub(crate) mod ipam;
mod kind;
pub(crate) mod kubernetes_policy;
pub(crate) mod node;
pub(crate) mod others;
pub(crate) mod policy;
pub(crate) mod policy_rule;
pub(crate) mod pool;
pub(crate) mod values;

pub(crate) use kind::{API_VERSION, Kind, Metadata, Resource, drop_unset, unless_empty};
pub use kind::{Unreadable, fields};
