//! What all of Calico's components share: capabilities, claims, the order of manifests and the registry.

pub(crate) mod capability;
pub(crate) mod claims;
mod log_level;
pub(crate) mod order;
pub(crate) mod pins;
mod registry;

pub use log_level::LogLevel;
pub use pins::Pins;
pub use registry::Registry;
