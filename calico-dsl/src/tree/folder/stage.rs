//! The work directory, where files are made whole before they are renamed into place.
//!
//! It holds `new`, which mirrors the folder, and `pending-N`: the record that a write was about to
//! make true. Several are left if several writes in a row were cut short.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::failed;
use crate::rule::Error;
use crate::value::Mode;

pub(super) const PENDING: &str = "pending-";
const NEW: &str = "new";
const DRAFT: &str = "draft";
const DIRECTORY: u32 = Mode::EXECUTABLE.bits();

/// Nothing is created until there is something to stage. Dropping it removes all but the pending records.
pub(super) struct Stage {
    root: PathBuf,
    work: PathBuf,
    new: PathBuf,
    /// The permission bits that the umask takes away, known once `new` is made.
    masked: OnceLock<Result<u32, Error>>,
}

impl Stage {
    /// Clears what an earlier write had staged. `work` is a real directory, or is not there.
    pub fn new(root: &Path, work: PathBuf) -> Result<Self, Error> {
        let stage = Self { root: root.to_owned(), new: work.join(NEW), work, masked: OnceLock::new() };
        stage.clear().map_err(failed("remove", &stage.work))?;
        Ok(stage)
    }

    fn clear(&self) -> io::Result<()> {
        allow(ErrorKind::NotFound, fs::remove_dir_all(&self.new))?;
        allow(ErrorKind::NotFound, fs::remove_file(self.work.join(DRAFT)))
    }

    fn masked(&self) -> Result<u32, Error> {
        let prepare = || {
            allow(ErrorKind::AlreadyExists, fs::create_dir(&self.work))?;
            set_mode(&self.work, DIRECTORY)?;
            // The umask cannot be read without setting it, but a new directory shows it.
            fs::create_dir(&self.new)?;
            let masked = !fs::metadata(&self.new)?.permissions().mode() & 0o777;
            set_mode(&self.new, DIRECTORY).map(|()| masked)
        };
        self.masked.get_or_init(|| prepare().map_err(failed("write to", &self.root))).clone()
    }

    /// Names the file's final path, since the staged one is gone when the error is read.
    fn failed<'a>(&'a self, path: &'a str) -> impl FnOnce(io::Error) -> Error + 'a {
        move |error| failed("write", &self.root.join(path))(error)
    }

    fn staged(&self, path: &str) -> PathBuf {
        let mut full = PathBuf::with_capacity(self.new.as_os_str().len() + 1 + path.len());
        full.push(&self.new);
        full.push(path);
        full
    }

    pub fn add_directory(&self, path: &str) -> Result<(), Error> {
        let (masked, full) = (self.masked()?, self.staged(path));
        allow(ErrorKind::AlreadyExists, DirBuilder::new().mode(DIRECTORY).create(&full))
            .and_then(|()| if DIRECTORY & masked == 0 { Ok(()) } else { set_mode(&full, DIRECTORY) })
            .map_err(self.failed(path))
    }

    pub fn add_file(&self, path: &str, bytes: &[u8], mode: u32) -> Result<(), Error> {
        create(&self.staged(path), bytes, mode, self.masked()?).map(drop).map_err(self.failed(path))
    }

    /// Puts the coming record on disk, under a name that is not in `taken`.
    pub fn add_pending(&self, name: &str, json: &[u8], taken: &[PathBuf]) -> Result<PathBuf, Error> {
        let names = (0..).map(|number| self.work.join(format!("{PENDING}{number}")));
        let pending = names.into_iter().find(|path| !taken.contains(path)).unwrap_or_default();
        let draft = self.work.join(DRAFT);
        create(&draft, json, Mode::READABLE.bits(), self.masked()?)
            .and_then(|file| file.sync_data())
            .and_then(|()| fs::rename(&draft, &pending))
            .map_err(self.failed(name))?;
        Ok(pending)
    }

    /// Moves all that is staged into the folder.
    pub fn install(&self) -> Result<(), Error> {
        if self.masked.get().is_some() { merge(&self.new, &self.root) } else { Ok(()) }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // What cannot be removed now, the next write removes or reports.
        let _ = self.clear().and_then(|()| fs::remove_dir(&self.work));
    }
}

/// A directory that the folder lacks takes one rename, however much it holds.
fn merge(staged: &Path, target: &Path) -> Result<(), Error> {
    let entries = fs::read_dir(staged).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    for entry in entries.map_err(failed("read", staged))? {
        let (from, to) = (entry.path(), target.join(entry.file_name()));
        let is_directory = entry.file_type().map_err(failed("read", &from))?.is_dir();
        if is_directory && fs::symlink_metadata(&to).is_ok_and(|metadata| metadata.is_dir()) {
            merge(&from, &to)?;
        } else {
            fs::rename(&from, &to).map_err(failed("write", &to))?;
        }
    }
    Ok(())
}

fn create(path: &Path, bytes: &[u8], mode: u32, masked: u32) -> io::Result<File> {
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    if mode & masked != 0 {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    file.write_all(bytes).map(|()| file)
}

/// Creates the folder and those above it.
pub(super) fn create_root(root: &Path) -> io::Result<()> {
    let missing: Vec<_> = root.ancestors().take_while(|path| !path.as_os_str().is_empty() && !path.exists()).collect();
    missing.into_iter().rev().try_for_each(|path| {
        allow(ErrorKind::AlreadyExists, fs::create_dir(path).and_then(|()| set_mode(path, DIRECTORY)))
    })
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

fn allow(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == kind { Ok(()) } else { Err(error) })
}
