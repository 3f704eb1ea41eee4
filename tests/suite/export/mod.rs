//! The exported roll-outs as data. The lab runs them.

mod addons;
mod fleet;
mod program;
mod refusals;
mod support;
mod sync;
mod sync_order;
