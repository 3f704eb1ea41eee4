//! The output tree: its folder, its index, and its difference from a plan.

mod diff;
mod earlier;
mod folder;
mod index;
mod report;
mod writing;

pub use report::{Drift, DriftKind, WriteReport};
pub use writing::Tree;

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[folder::RULES, diff::left::RULES];
