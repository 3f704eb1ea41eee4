//! Where a component stands: the path of fields that leads to it, and its line in the user's program.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use crate::rule::Origin;

/// A field of a role, a bundle or a cluster.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// `Struct.field`.
    pub name: &'static str,
    /// The file that declares it.
    pub file: &'static str,
    /// Its line, counted from 1.
    pub line: u32,
}

impl Site {
    pub(super) fn origin(&self) -> Origin {
        Origin::in_source(self.file, self.line)
    }
}

/// The path to the field `inner` of a struct that stands in the field `outer`.
///
/// Each path is made once and never freed. A program has only as many as its types have fields.
pub(super) fn nested(outer: &'static str, inner: &'static str) -> &'static str {
    static PATHS: Mutex<BTreeMap<[&str; 2], &str>> = Mutex::new(BTreeMap::new());
    let field = inner.split_once('.').map_or(inner, |(_, field)| field);
    let mut paths = PATHS.lock().unwrap_or_else(PoisonError::into_inner);
    paths.entry([outer, field]).or_insert_with(|| format!("{outer}.{field}").leak())
}
