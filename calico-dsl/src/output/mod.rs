//! The output tree, its index, and the difference between two.
//!
//! [`Plan::write`](crate::Plan::write) is enough for most programs. A [`Tree`] also checks and compares.

pub(crate) mod against_live;
mod diff;
pub mod export;
mod folder;
mod guarded;
mod index;
mod outline;
mod report;
mod running;
mod stored;
mod tree;

pub use diff::{Change, Diff, Effect};
pub use report::{Drift, DriftKind, WriteReport};
pub use tree::Tree;

pub(crate) const RULES: &[&[&crate::rule::Rule]] =
    &[against_live::RULES, folder::RULES, diff::migration_rules::RULES, diff::warnings::RULES, diff::release::RULES];
