//! How large an inventory may be. `doc/inventory.md` states the same figures.

use super::problem::{self, LIMIT};
use crate::rule::{Diagnostic, Origin};

pub(super) struct Limit {
    pub most: usize,
    of: &'static str,
}

pub(super) const BYTES: Limit = Limit { most: 256 << 20, of: "bytes in all its files" };
pub(super) const HOSTS: Limit = Limit { most: 500_000, of: "hosts" };
pub(super) const HOST_NAME: Limit = Limit { most: 253, of: "bytes in a host's name or pattern" };
pub(super) const NESTING: Limit = Limit { most: 100, of: "levels of nesting" };
pub(super) const FOLDERS: Limit = Limit { most: 16, of: "levels of folders of variables" };
pub(super) const VALUES: Limit = Limit { most: 20_000_000, of: "values, with aliases expanded" };
pub(super) const MEMBERSHIPS: Limit = Limit { most: 10_000_000, of: "memberships of hosts in groups" };

impl Limit {
    pub(super) fn check(&self, count: usize, origin: impl FnOnce() -> Origin) -> Result<(), Diagnostic> {
        if count <= self.most { Ok(()) } else { Err(self.passed(origin())) }
    }

    pub(super) fn passed(&self, origin: Origin) -> Diagnostic {
        problem::at(origin, &LIMIT, format_args!("more than {} {}", self.most, self.of))
    }
}
