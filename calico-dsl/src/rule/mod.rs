//! Rules as `const` data, the judge that applies them, and the diagnostics that result.
//!
//! A component states its [`Facts`]: a list of [`Clause`]s about [`Capability`]s. One `const fn`
//! judges them, in the compiler and again in `plan()`, where optional fields and enums are known.

mod clause;
mod definition;
mod diagnostic;
mod error;
mod facts;
pub(crate) mod judge;
mod suggestion;
pub(crate) mod verdict;

pub use clause::{Capability, Clause, VersionRange};
pub use definition::{Rule, Severity};
pub use diagnostic::{Diagnostic, Origin};
pub use error::Error;
pub use facts::Facts;

pub(crate) use definition::rules;
pub(crate) use facts::{Field, Scope};
#[cfg(feature = "inventory")]
pub(crate) use suggestion::remoteness;
pub(crate) use suggestion::{nearest, slip_of};

/// The rules of the engine itself.
pub(crate) const RULES: &[&[&Rule]] = &[judge::RULES, error::RULES];
