//! What a roll-out must know of Calico beyond the plan's files and objects, and what it prepares on hosts.

mod cluster;
pub(crate) mod credentials;
mod host;
mod ipam;
mod kernel;
mod operator;
mod preparation;

pub(crate) use cluster::{ClusterRequirements, Ctl, calicoctl, initial_fields};
pub(crate) use host::{HostRequirements, NODE_UNIT, host_files, label_keys};
pub(crate) use ipam::IpamCommand;
pub(crate) use operator::awaited_pool;
pub use preparation::HostPreparation;
