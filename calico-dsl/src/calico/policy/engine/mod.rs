//! The evaluator: what Felix does with a new connection, given the objects that a cluster holds.
//!
//! A [`PolicyObjects`](objects::PolicyObjects) of objects and the plan's hosts make a [`Evaluator`](evaluator::Evaluator), in which
//! [`judge`](path::judge) takes a connection through the chains of each node on its way.

mod chain;
mod convert;
pub(super) mod ends;
pub(super) mod evaluator;
mod hop;
mod index;
pub(super) mod labels;
mod node_labels;
pub(crate) mod objects;
pub(super) mod operators;
pub(super) mod path;
pub(super) mod pods;
mod pools;
pub(super) mod population;
pub(super) mod ranges;
pub(super) mod ruleset;
pub(super) mod servers;
pub(super) mod services;
pub(super) mod settings;
pub(super) mod subject;
pub(super) mod trace;
pub(super) mod translation;
pub(super) mod truth;
pub(super) mod wiring;
