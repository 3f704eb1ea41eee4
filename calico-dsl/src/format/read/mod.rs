//! Walks through JSON and YAML value by value, and tells each value's line.
//!
//! What the values mean, how they are kept and how large they may be is up to the caller.

pub(crate) mod json;
mod lines;
pub(crate) mod yaml;

/// A value that holds other values. A map holds its keys and their values in turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Collection {
    List,
    Map,
}
