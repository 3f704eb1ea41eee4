//! Writes any stream of files as a folder, with the guarantees of the tree.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Digest, FORMAT, Folder, Record, RelativePath};
use crate::rule::Error;
use crate::tree::WriteReport;
use crate::value::Mode;

/// The record of a folder that has no index.
#[derive(Serialize, Deserialize)]
struct Ledger<N> {
    format: u64,
    /// What the writer keeps of the plan. Release 1.0.0 kept nothing.
    plan: Option<N>,
    sha256: BTreeMap<RelativePath, Digest>,
}

impl<N: Serialize + DeserializeOwned> Record for Ledger<N> {
    fn format(&self) -> u64 {
        self.format
    }

    fn files(&self) -> impl Iterator<Item = (String, Digest)> {
        self.sha256.iter().map(|(path, digest)| (path.as_str().to_owned(), *digest))
    }

    fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        Ok((serde_json::to_string_pretty(self)? + "\n").into())
    }
}

/// Makes `directory` hold `files`, each a relative path with its bytes and mode, and no others of an earlier call.
///
/// They are listed in `.calico-dsl-<kind>.json`, so several kinds can share a folder. An error from `files`
/// leaves the folder as it was. It is quickest if a directory's files follow each other.
///
/// `note` is given what the last call kept of its plan, before anything is written, and returns what this one keeps.
pub(in crate::tree) fn write_folder<B: AsRef<[u8]>, N: Serialize + DeserializeOwned>(
    directory: &Path,
    kind: &str,
    note: impl FnOnce(Option<&N>) -> Result<N, Error>,
    files: impl IntoIterator<Item = Result<(String, B, Mode), Error>>,
) -> Result<WriteReport, Error> {
    let folder = Folder::<Ledger<N>>::open_to_write(directory, &format!(".calico-dsl-{kind}.json"))?;
    let plan = Some(note(folder.record().and_then(|ledger| ledger.plan.as_ref()))?);
    let (mut comparison, mut ledger) = (folder.compare(), Ledger { format: FORMAT, plan, sha256: BTreeMap::new() });
    for file in files {
        let (path, bytes, mode) = file?;
        let path = RelativePath::try_from(path)?;
        comparison.offer(path.as_str(), bytes.as_ref(), mode)?;
        ledger.sha256.insert(path, Digest::of(bytes.as_ref()));
    }
    let found = comparison.finish();
    folder.commit(found, &ledger)
}
