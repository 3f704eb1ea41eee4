//! What a write did, and what a check found.

use std::fmt;

use crate::rule::Diagnostic;

/// What a write did. The counts leave out the index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WriteReport {
    pub(super) written: usize,
    pub(super) removed: usize,
    pub(super) unchanged: usize,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl WriteReport {
    /// How many files were created or replaced.
    pub fn written(&self) -> usize {
        self.written
    }

    /// How many files were removed because they are no longer planned.
    pub fn removed(&self) -> usize {
        self.removed
    }

    /// How many files were already right, and were not touched.
    pub fn unchanged(&self) -> usize {
        self.unchanged
    }

    /// What the operator should know of this write. The plan's own warnings are not repeated.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

impl fmt::Display for WriteReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} written, {} removed, {} unchanged", self.written, self.removed, self.unchanged)
    }
}

/// One way in which a folder differs from the plan.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Drift {
    pub(super) path: String,
    pub(super) kind: DriftKind,
}

/// How a path differs from the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DriftKind {
    /// A planned file is not there.
    Missing,
    /// The file is as an earlier plan had it.
    Outdated,
    /// The file was changed after it was written.
    Edited,
    /// The file has the right text and other permissions.
    Mode,
    /// An earlier plan had the file, and this one does not.
    Unplanned,
    /// Something that we did not write is in a planned file's way.
    Foreign,
    /// A write was cut short.
    Interrupted,
}

impl Drift {
    /// The path below the folder, such as `hosts/w1/etc/calico/calicoctl.cfg`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// How it differs.
    pub fn kind(&self) -> DriftKind {
        self.kind
    }
}

impl fmt::Display for DriftKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Missing => "missing",
            Self::Outdated => "out of date",
            Self::Edited => "edited by hand",
            Self::Mode => "other permissions",
            Self::Unplanned => "no longer planned",
            Self::Foreign => "not ours, and in the way",
            Self::Interrupted => "left by a write that was cut short",
        })
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.kind)
    }
}
