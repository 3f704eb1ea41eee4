//! What can be wrong with a dump, and how large one may be. `doc/live.md` states the same figures.
//!
//! A dump may hold Secrets, so a diagnostic names a file and a line and never repeats any text from there.

use std::fmt::Display;

use crate::rule::{Diagnostic, Origin, Rule, rules};

rules! {
    UNREADABLE = error(
        "dump-unreadable",
        "a dump cannot be read",
        "give the path of a readable UTF-8 text file, or of a folder of such files",
        "kubectl and calicoctl print UTF-8",
    );
    DAMAGED = error(
        "dump-damaged",
        "a dump is damaged",
        "make it again with the command `dump`, or read the cluster itself with `--context`",
        "Each API object has `apiVersion`, `kind` and `metadata.name`",
    );
    UNRENDERED = error(
        "dump-unrendered",
        "a folder holds the sources of Helm or Kustomize, and not the objects that they make",
        "render them, as with `helm template CHART | cargo run -- reach ... --live -`",
        "Names, namespaces and labels are known only after rendering",
    );
    COMMAND = error(
        "dump-command",
        "a command that reads the cluster, or downloads a manifest, has failed",
        "install that program; give kubectl or calicoctl the cluster's address and the right to list that kind",
        "A kind that could not be read is unknown, and never taken for empty",
    );
    UNWRITABLE = error(
        "dump-unwritable",
        "the dump cannot be written",
        "give `--out` a folder that you can write to",
        "The dump is one file, which replaces the last one at once",
    );
    LIMIT = error(
        "dump-limit",
        "a dump is past a limit",
        "leave out the kinds that are not needed, or split the dump into several files",
        "The limits in the API documentation of the module `live`",
    );
}

/// Why reading a file stopped, and on which line.
pub(super) struct Fault {
    rule: &'static Rule,
    line: u32,
    detail: String,
}

impl Fault {
    pub(super) fn new(rule: &'static Rule, line: u32, detail: impl Display) -> Self {
        Self { rule, line, detail: detail.to_string() }
    }

    pub(super) fn in_file(self, file: &str) -> Diagnostic {
        Diagnostic::new(self.rule, self.detail).at(Origin::new(file, self.line))
    }
}

pub(super) struct Limit {
    pub most: u64,
    of: &'static str,
}

pub(super) const FILE: Limit = Limit { most: 4 << 30, of: "bytes in one file" };
pub(super) const NESTING: Limit = Limit { most: 100, of: "levels of nesting" };
/// etcd stores at most 1.5 MiB for an object.
pub(super) const OBJECT: Limit = Limit { most: 16 << 20, of: "bytes in one object" };
pub(super) const ALIASED: Limit = Limit { most: 16 << 20, of: "bytes in one file's anchors and aliases" };

impl Limit {
    pub(super) fn check(&self, count: u64, line: u32) -> Result<(), Fault> {
        if count <= self.most { Ok(()) } else { Err(self.passed(line)) }
    }

    pub(super) fn passed(&self, line: u32) -> Fault {
        Fault::new(&LIMIT, line, format_args!("more than {} {}", self.most, self.of))
    }
}
