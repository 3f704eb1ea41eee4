//! What planning produces: files, directories, binaries and manifests.

pub(super) mod binary;
mod file;
pub(super) mod host_plan;
pub(super) mod host_review;
mod kinds;
pub(super) mod manifest;
pub(super) mod object_review;
pub(super) mod patch;

pub use binary::{Binary, BinarySource};
pub use file::{Directory, Document, File, Owner, SetupStep};
pub use host_plan::HostPlan;
pub use manifest::{Applier, Manifest};
pub use patch::Patch;

pub(crate) use binary::{Fetch, Published};
pub(crate) use file::FileEntry;
pub(crate) use host_plan::Profile;
pub(crate) use manifest::{Additions, FileSecret, Remote, RemoteWorkload};
