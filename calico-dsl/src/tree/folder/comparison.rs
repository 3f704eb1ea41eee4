//! Compares planned files with what is on disk, and stages those that differ.

use std::fs::{self, File, Metadata};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::stage::Stage;
use super::{Digest, failed};
use crate::rule::Error;
use crate::value::Mode;

/// What is at a path.
pub(super) enum Place {
    Nothing,
    File,
    /// The first so many bytes of the path name a link, or something else of the wrong kind.
    Blocked(usize),
}

/// Looks paths up, and remembers the last one's directories, since neighbours share most of them.
pub(in crate::tree) struct Cursor<'a> {
    root: &'a Path,
    /// The path that was looked at last.
    full: PathBuf,
    /// With a closing `/`, as is `missing`.
    real: String,
    missing: Option<String>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(root: &'a Path) -> Self {
        Self { root, full: PathBuf::new(), real: String::new(), missing: None }
    }

    fn metadata(&mut self, path: &str) -> Result<Option<Metadata>, Error> {
        self.root.clone_into(&mut self.full);
        self.full.push(path);
        match fs::symlink_metadata(&self.full) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            result => result.map(Some).map_err(failed("read", &self.full)),
        }
    }

    fn is_known_missing(&self, path: &str) -> bool {
        self.missing.as_ref().is_some_and(|missing| path.starts_with(missing))
    }

    /// Follows no symbolic link. Nothing is replaced or removed without it.
    pub(super) fn look(&mut self, path: &str) -> Result<Place, Error> {
        if self.is_known_missing(path) {
            return Ok(Place::Nothing);
        }
        for end in directory_ends(path, &self.real) {
            match self.metadata(&path[..end])? {
                Some(metadata) if metadata.is_dir() => path[..=end].clone_into(&mut self.real),
                Some(_) => return Ok(Place::Blocked(end)),
                None => {
                    self.missing = Some(path[..=end].to_owned());
                    return Ok(Place::Nothing);
                }
            }
        }
        Ok(match self.metadata(path)? {
            Some(metadata) if metadata.is_file() => Place::File,
            Some(_) => Place::Blocked(path.len()),
            None => Place::Nothing,
        })
    }

    /// The bytes at that path, if it is a plain file.
    pub fn read(&mut self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let Place::File = self.look(path)? else { return Ok(None) };
        fs::read(&self.full).map(Some).map_err(failed("read", &self.full))
    }

    /// The hash of the file that `look` has just found.
    pub(super) fn digest(&self) -> Result<Digest, Error> {
        Digest::of_file(&self.full).map_err(failed("read", &self.full))
    }
}

/// Where the directories of `path` end, leaving out those that `known` also has.
fn directory_ends<'a>(path: &'a str, known: &str) -> impl Iterator<Item = usize> + use<'a> {
    let shared = path.bytes().zip(known.bytes()).take_while(|(a, b)| a == b).count();
    path.bytes().enumerate().skip(shared).filter(|(_, byte)| *byte == b'/').map(|(end, _)| end)
}

/// How a planned file differs from what is there.
pub(super) enum Difference {
    Missing,
    Mode,
    Text(Box<Digest>),
    Blocked(usize),
}

/// What one or more comparisons found.
#[derive(Default)]
pub(in crate::tree) struct Found {
    pub(super) differences: Vec<(String, Difference)>,
    pub(super) unchanged: usize,
}

impl Found {
    pub fn append(&mut self, other: Self) {
        self.differences.extend(other.differences);
        self.unchanged += other.unchanged;
    }
}

/// One thread's share of the planned files.
pub(in crate::tree) struct Comparison<'a> {
    cursor: Cursor<'a>,
    stage: Option<&'a Stage>,
    /// The directory that was staged last, with a closing `/`.
    staged: String,
    buffer: Vec<u8>,
    found: Found,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(root: &'a Path, stage: Option<&'a Stage>) -> Self {
        Self { cursor: Cursor::new(root), stage, staged: String::new(), buffer: Vec::new(), found: Found::default() }
    }

    /// Takes one planned file.
    pub fn offer(&mut self, path: &str, bytes: &[u8], mode: Mode) -> Result<(), Error> {
        // The next run must be able to read it.
        let mode = mode.bits() | 0o400;
        // A file that is right is left alone, so its directories need no look: that halves an idle run's system calls.
        let same = self.same_text(path, bytes);
        if same.as_ref().is_some_and(|metadata| metadata.permissions().mode() & 0o7777 == mode) {
            self.found.unchanged += 1;
            return Ok(());
        }
        let difference = match self.cursor.look(path)? {
            Place::Nothing => Difference::Missing,
            Place::Blocked(end) => Difference::Blocked(end),
            Place::File if same.is_some() => Difference::Mode,
            Place::File => Difference::Text(Box::new(self.cursor.digest()?)),
        };
        self.found.differences.push((path.to_owned(), difference));
        let Some(stage) = self.stage else { return Ok(()) };
        for end in directory_ends(path, &self.staged) {
            stage.add_directory(&path[..end])?;
            path[..=end].clone_into(&mut self.staged);
        }
        stage.add_file(path, bytes, mode)
    }

    /// The file's metadata, if it holds these bytes. Any failure comes up again in the closer look that follows.
    fn same_text(&mut self, path: &str, bytes: &[u8]) -> Option<Metadata> {
        if self.cursor.is_known_missing(path) {
            return None;
        }
        let metadata = self.cursor.metadata(path).ok()?.filter(|it| it.is_file() && it.len() == bytes.len() as u64)?;
        self.buffer.resize(bytes.len(), 0);
        File::open(&self.cursor.full).and_then(|mut file| file.read_exact(&mut self.buffer)).ok()?;
        (self.buffer == bytes).then_some(metadata)
    }

    pub fn finish(self) -> Found {
        self.found
    }
}
