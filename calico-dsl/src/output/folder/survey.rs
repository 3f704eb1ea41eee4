//! Compares planned files with what is on disk, and stages those that differ. It follows no symbolic link.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::stage::Stage;
use super::{Digest, failed};
use crate::rule::Error;
use crate::value::Mode;

/// What is at a path.
pub(super) enum Place {
    Nothing,
    File(Metadata),
    /// The first so many bytes of the path name a link, or something else of the wrong kind.
    Blocked(usize),
}

/// Looks paths up, and remembers the last one's directories, since neighbours share most of them.
pub(in crate::output) struct Cursor<'a> {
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

    pub(super) fn look(&mut self, path: &str) -> Result<Place, Error> {
        if self.missing.as_ref().is_some_and(|missing| path.starts_with(missing)) {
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
            Some(metadata) if metadata.is_file() => Place::File(metadata),
            Some(_) => Place::Blocked(path.len()),
            None => Place::Nothing,
        })
    }

    /// The bytes at that path, if it is a plain file.
    pub fn read(&mut self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let Place::File(_) = self.look(path)? else { return Ok(None) };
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

/// What one or more surveys found.
#[derive(Default)]
pub(in crate::output) struct Found {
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
pub(in crate::output) struct Survey<'a> {
    cursor: Cursor<'a>,
    stage: Option<&'a Stage>,
    /// The directory that was staged last, with a closing `/`.
    staged: String,
    buffer: Vec<u8>,
    found: Found,
}

impl<'a> Survey<'a> {
    pub(super) fn new(root: &'a Path, stage: Option<&'a Stage>) -> Self {
        Self { cursor: Cursor::new(root), stage, staged: String::new(), buffer: Vec::new(), found: Found::default() }
    }

    /// Takes one planned file.
    pub fn offer(&mut self, path: &str, bytes: &[u8], mode: Mode) -> Result<(), Error> {
        // The next run must be able to read it.
        let mode = mode.bits() | 0o400;
        let difference = match self.cursor.look(path)? {
            Place::Nothing => Difference::Missing,
            Place::Blocked(end) => Difference::Blocked(end),
            Place::File(metadata) => {
                let is_same = metadata.len() == bytes.len() as u64
                    && self.holds(bytes).map_err(failed("read", &self.cursor.full))?;
                match is_same {
                    false => Difference::Text(Box::new(self.cursor.digest()?)),
                    true if metadata.permissions().mode() & 0o7777 != mode => Difference::Mode,
                    true => {
                        self.found.unchanged += 1;
                        return Ok(());
                    }
                }
            }
        };
        self.found.differences.push((path.to_owned(), difference));
        let Some(stage) = self.stage else { return Ok(()) };
        for end in directory_ends(path, &self.staged) {
            stage.add_directory(&path[..end])?;
            path[..=end].clone_into(&mut self.staged);
        }
        stage.add_file(path, bytes, mode)
    }

    fn holds(&mut self, bytes: &[u8]) -> io::Result<bool> {
        self.buffer.resize(bytes.len(), 0);
        File::open(&self.cursor.full)?.read_exact(&mut self.buffer)?;
        Ok(self.buffer == bytes)
    }

    pub fn finish(self) -> Found {
        self.found
    }
}
