//! What a running cluster holds, read from dumps that the user's kubectl or calicoctl has made.
//!
//! This module needs the feature `live`.

mod builder;
mod checks;
mod contents;
mod dump;
mod file;
mod json;
mod problem;
mod yaml;

pub use dump::Live;

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[problem::RULES];
