//! What exists in a cluster, as a plan, an earlier tree or a dump tells it.
//!
//! A [`State`] has the objects, and a [`Baseline`] the settings that a roll-out alone cannot change.

// Some of what is worked out here is read by the import alone.
#![cfg_attr(not(feature = "import"), allow(dead_code))]

pub(crate) mod agreed;
mod baseline;
pub(crate) mod defaults;
pub(crate) mod difference;
pub(crate) mod expected;
pub(crate) mod found;
pub(crate) mod guarded;
pub(crate) mod keeper;
pub(crate) mod keyed;
pub(crate) mod machines;
pub(crate) mod network;
mod objects;
mod observed;
pub(crate) mod operator;
pub(crate) mod outline;
pub(crate) mod record;
pub(crate) mod reduce;
pub(crate) mod running;
mod settings;
pub(crate) mod stamp;
pub(crate) mod stored;
pub(crate) mod ties;
pub(crate) mod withheld;

pub(crate) use baseline::{Baseline, Host};
pub(crate) use guarded::Installer;
pub(crate) use objects::{Entry, State, Statement};
