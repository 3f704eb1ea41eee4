//! Writes any stream of files as a folder, with the guarantees of the tree.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Digest, FORMAT, Folder, Record, RelativePath};
use crate::output::WriteReport;
use crate::rule::Error;
use crate::value::Mode;

/// The record of a folder that has no index.
#[derive(Serialize, Deserialize)]
struct Ledger {
    format: u64,
    sha256: BTreeMap<RelativePath, Digest>,
}

impl Record for Ledger {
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
pub(in crate::output) fn write_folder<B: AsRef<[u8]>>(
    directory: &Path,
    kind: &str,
    files: impl IntoIterator<Item = Result<(String, B, Mode), Error>>,
) -> Result<WriteReport, Error> {
    let folder = Folder::<Ledger>::open_to_write(directory, &format!(".calico-dsl-{kind}.json"))?;
    let (mut survey, mut ledger) = (folder.survey(), Ledger { format: FORMAT, sha256: BTreeMap::new() });
    for file in files {
        let (path, bytes, mode) = file?;
        let path = RelativePath::try_from(path)?;
        survey.offer(path.as_str(), bytes.as_ref(), mode)?;
        ledger.sha256.insert(path, Digest::of(bytes.as_ref()));
    }
    let found = survey.finish();
    folder.commit(found, &ledger)
}
