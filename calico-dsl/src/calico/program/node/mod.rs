//! calico-node: its container, its settings and their checks, and the unit that runs it.

mod autodetection;
pub(crate) mod check;
pub(crate) mod command;
mod description;
pub(crate) mod detection;
pub(crate) mod felix;
pub(crate) mod unit;

pub use autodetection::Autodetection;
pub(crate) use description::{Identity, NodeSettings, is_modelled, setters};
pub use unit::CalicoNode;
