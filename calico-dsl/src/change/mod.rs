//! What it takes, and what it does, to bring a cluster from one [`State`](crate::state::State) to another.
//!
//! The [guards](guards) compare two baselines, and find the migrations. [`reconcile`](reconcile::reconcile) finds the
//! edits, and [`effects`] says in words what each does.

// Some of what is worked out here is read by the import alone.
#![cfg_attr(not(feature = "import"), allow(dead_code))]

pub(crate) mod against_live;
pub(crate) mod baselines;
mod diff;
mod effect;
pub(crate) mod effects;
pub(crate) mod guards;
mod held;
pub(crate) mod migration;
pub(crate) mod migration_rules;
pub(crate) mod outcome;
pub(crate) mod programs;
pub(crate) mod reconcile;
mod release;
pub(crate) mod same;
pub(crate) mod warnings;

pub use diff::{Change, Diff};
pub use effect::Effect;

pub(crate) const RULES: &[&[&crate::rule::Rule]] =
    &[against_live::RULES, migration_rules::RULES, warnings::RULES, release::RULES];
