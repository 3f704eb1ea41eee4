//! Components as another crate writes them, with only the public API of calico-dsl.
//!
//! Each host with a [`Probe`] runs a container that watches Calico's datastore, and [`Monitoring`] lists those
//! hosts in a ConfigMap. The image is the user's: no such program comes with this crate.

mod monitoring;
mod probe;

pub use monitoring::Monitoring;
pub use probe::Probe;
