#![doc = include_str!("doc/front.md")]
//!
//! Start with the [`prelude`]. Each module builds only on those before it: [`value`], [`rule`],
//! [`format`](mod@format), [`model`], [`runtime`], [`calico`], [`kubelet`], [`daemon`], `live`, [`output`], [`catalogue`].

#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(clippy::missing_errors_doc)]

pub mod calico;
pub mod catalogue;
mod change;
#[cfg(feature = "cli")]
pub mod cli;
pub mod daemon;
mod export;
pub mod format;
#[cfg(feature = "import")]
mod import;
#[cfg(feature = "inventory")]
pub mod inventory;
pub mod kubelet;
#[cfg(feature = "live")]
pub mod live;
pub mod model;
pub mod output;
pub mod prelude;
pub mod rule;
pub mod runtime;
mod state;
mod tree;
pub mod value;

// The package `calico-dsl-tests` runs the pages' code, so it is left out of this crate's doctests.
#[cfg(all(doc, not(doctest)))]
#[cfg_attr(docsrs, doc(auto_cfg = false))]
#[doc = include_str!("doc/manual.md")]
pub mod manual {
    calico_dsl_macros::__manual!();
}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

#[doc = include_str!("doc/cluster.md")]
pub use calico_dsl_macros::Cluster;
#[doc = include_str!("doc/component.md")]
pub use calico_dsl_macros::Component;
#[doc = include_str!("doc/daemon.md")]
pub use calico_dsl_macros::Daemon;
#[doc = include_str!("doc/node_role.md")]
pub use calico_dsl_macros::NodeRole;
pub use daemon::Daemon;
pub use model::{Cluster, Component, Host, NodeRole, Nodes, Plan};
pub use rule::Error;
