//! The output tree, the difference between it and a plan, and the exports.
//!
//! [`Plan::write`](crate::Plan::write) is enough for most programs. A [`Tree`] also checks and compares.
//!
#![doc = include_str!("doc/output.md")]

pub use crate::change::{Change, Diff, Effect};
pub use crate::tree::{Drift, DriftKind, Tree, WriteReport};

/// Roll-outs for Salt, Ansible, cloud-init and Ignition, and folders for Argo CD, Flux and Helm.
///
/// [`Plan::export`](crate::Plan::export) writes one for an [`Engine`](export::Engine).
///
#[doc = include_str!("doc/export.md")]
pub mod export {
    pub use crate::export::{Engine, GitRepository};
}
