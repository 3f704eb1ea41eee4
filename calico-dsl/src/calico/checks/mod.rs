//! Checks that look across all parts.

pub(crate) mod dataplane;
pub(crate) mod images;
pub(crate) mod ipam;
pub(crate) mod nodes;
pub(crate) mod objects;
pub(crate) mod patches;
mod policy_limits;
pub(crate) mod pools;
pub(crate) mod promises;
pub(crate) mod ranges;
pub(crate) mod releases;
