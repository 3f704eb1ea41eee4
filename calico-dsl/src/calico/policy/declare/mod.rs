//! The types in which users write policy. They only turn into objects, which is all that the rest reads.

pub(super) mod cluster;
pub(super) mod declared;
pub(super) mod draft;
pub(super) mod endpoint;
pub(super) mod flow;
pub(super) mod global;
pub(super) mod grammar;
pub(super) mod group;
pub(super) mod http;
pub(super) mod kubernetes;
pub(super) mod namespaced;
pub(super) mod peer;
pub(super) mod ports;
pub(super) mod protection;
pub(super) mod rule;
pub(super) mod sets;
pub mod shape;
pub(super) mod staged;
pub(super) mod tier;
