//! Reads a folder whole, and runs writes in processes of their own.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use calico_dsl::output::{DriftKind, Tree};
use calico_dsl::rule::Diagnostic;
use calico_dsl::{Error, Plan};
use tempfile::TempDir;

pub const WRITER: &str = env!("CARGO_BIN_EXE_write-tree");

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Directory { mode: u32 },
    File { mode: u32, text: String },
    Link,
}

/// Everything below a folder, by path.
pub fn contents(root: &Path) -> BTreeMap<String, Entry> {
    let (mut entries, mut open) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(directory) = open.pop() {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let mode = metadata.mode() & 0o777;
            let entry = if metadata.is_dir() {
                open.push(path.clone());
                Entry::Directory { mode }
            } else if metadata.is_file() {
                Entry::File { mode, text: String::from_utf8_lossy(&fs::read(&path).unwrap()).into() }
            } else {
                Entry::Link
            };
            entries.insert(path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(), entry);
        }
    }
    entries
}

pub fn folder() -> TempDir {
    tempfile::tempdir().unwrap()
}

/// A copy of what an earlier release stored.
pub fn stored(fixture: &str) -> TempDir {
    let out = folder();
    for (path, entry) in contents(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1").join(fixture)) {
        if let Entry::File { text, .. } = entry {
            put(&out, &path, &text);
        }
    }
    out
}

/// A new folder that holds the plan.
pub fn written(plan: &Plan) -> TempDir {
    let folder = folder();
    plan.write(&folder).unwrap();
    folder
}

/// Writes a file as a user would, with the directories above it.
pub fn put(root: impl AsRef<Path>, path: &str, text: &str) {
    let path = root.as_ref().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn read(root: impl AsRef<Path>, path: &str) -> String {
    fs::read_to_string(root.as_ref().join(path)).unwrap()
}

pub fn drift(root: impl AsRef<Path>, plan: &Plan) -> Vec<(String, DriftKind)> {
    Tree::new(root).check(plan).unwrap().iter().map(|drift| (drift.path().to_owned(), drift.kind())).collect()
}

pub fn codes(findings: &[Diagnostic]) -> Vec<&'static str> {
    findings.iter().map(Diagnostic::code).collect()
}

/// The error of a write that must fail and leave the folder as it was.
pub fn refused(root: impl AsRef<Path>, plan: &Plan) -> Error {
    let before = contents(root.as_ref());
    let error = plan.write(&root).unwrap_err();
    assert_eq!(contents(root.as_ref()), before);
    error
}

/// The writer of that generation, after the shell has run `prepare`.
pub fn writer_after(prepare: &str, root: &Path, generation: u32) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{prepare} && exec \"$@\""), "sh", WRITER]).arg(root).arg(generation.to_string());
    command
}

/// A writer that has planned, and starts when its input is closed.
pub fn ready_writer(root: &Path, generation: u32) -> Child {
    let mut command = Command::new(WRITER);
    command.arg(root).arg(generation.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}
