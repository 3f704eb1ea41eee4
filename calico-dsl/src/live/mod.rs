//! What a running cluster holds, as the user's kubectl or calicoctl prints it, and whether that is as planned.
//!
//! This module needs the feature `live`.
//!
#![doc = include_str!("../doc/live.md")]

mod builder;
mod checks;
#[cfg(feature = "cli")]
mod clients;
mod contents;
mod dump;
#[cfg(feature = "cli")]
mod fetch;
mod file;
mod json;
mod noise;
mod problem;
#[cfg(feature = "cli")]
mod reports;
pub(crate) mod status;
mod yaml;

#[cfg(feature = "cli")]
pub(crate) use clients::Call;
pub use dump::Live;
pub use status::Status;

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[problem::RULES, status::RULES];
