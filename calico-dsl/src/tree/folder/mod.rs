//! Brings a folder to a planned state, so that neither a crash nor a failure loses anything.
//!
//! A write locks the folder, stages each file that differs, and stores the coming record as pending.
//! Only then does it remove and rename, and the record is renamed last. So every file is whole at
//! any moment, and every file that we placed is named by the record or by a pending one.

mod comparison;
mod digest;
mod ledger;
mod ownership;
mod record;
mod stage;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use comparison::Place;
pub(super) use comparison::{Comparison, Cursor, Found};
pub(super) use digest::Digest;
pub(super) use ledger::write_folder;
use ownership::{Claims, Work};
pub(super) use record::{FORMAT, Record, RelativePath};
use stage::Stage;

use super::{Drift, DriftKind, WriteReport};
use crate::rule::{Diagnostic, Error, Rule, rules};

rules! {
    IO = error(
        "output-io",
        "the output folder cannot be used",
        "remove the cause and run again; every file is whole, and the next run finishes the work",
        "The operating system's own message",
    );
    FOREIGN = error(
        "output-foreign-file",
        "a file that calico-dsl did not write is where a planned file belongs",
        "move that file away, or choose another folder; nothing was changed",
        "Only files that the index names are replaced, and never through a symbolic link",
    );
    DAMAGED = error(
        "index-damaged",
        "the folder's index, which lists the files that calico-dsl wrote there, cannot be read",
        "restore the index, or write to a new folder; if you delete the index, first move away the files that differ \
         from the plan",
        "The manual's page on the output",
    );
    LATER_FORMAT = error(
        "index-later-format",
        "a later release of calico-dsl wrote this folder",
        "update calico-dsl, or write to another folder",
        "The manual's page on the output",
    );
    EDIT_REPLACED = warning(
        "output-edit-replaced",
        "a generated file had been edited by hand, and is generated again; the edited text is kept in a copy",
        "make the change in the program or the inventory, and delete the copy",
        "The file's SHA-256 was not the one in the index",
    );
    EDIT_KEPT = warning(
        "output-edit-kept",
        "a file that is no longer planned had been edited by hand, and is left where it is",
        "remove the file, unless you want to keep it",
        "The file's SHA-256 was not the one in the index",
    );
}

/// Where a folder keeps the edited files that a write has replaced.
const EDITS: &str = ".calico-dsl-edits";

/// How many paths one rule reports by name.
const MOST_NAMED: usize = 20;

fn failed<'a>(action: &'static str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |error| {
        Diagnostic::new(&IO, format_args!("cannot {action} `{}`: {error}", path.display())).caused_by(error).into()
    }
}

/// A locked folder, with what its record says.
pub(super) struct Folder<R> {
    root: PathBuf,
    /// The names of the record and of the work directory.
    name: String,
    work: String,
    record: Option<R>,
    json: Option<Vec<u8>>,
    pending: Vec<R>,
    pending_paths: Vec<PathBuf>,
    is_interrupted: bool,
    /// Stands before the lock, so that it is dropped first.
    stage: Option<Stage>,
    /// The directory itself is locked, so there is no lock file to leave behind.
    _lock: Option<File>,
}

impl<R: Record> Folder<R> {
    /// Waits for a running write. A folder that is not there counts as empty.
    pub fn open_to_read(root: &Path, name: &str) -> Result<Self, Error> {
        let lock = match File::open(root.join(".")) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            file => Some(file.and_then(|file| file.lock_shared().map(|()| file)).map_err(failed("open", root))?),
        };
        Self::load(root, name, lock)
    }

    /// Creates the folder, and waits until no one else has it open.
    pub fn open_to_write(root: &Path, name: &str) -> Result<Self, Error> {
        stage::create_root(root).map_err(failed("create", root))?;
        let lock = File::open(root.join(".")).and_then(|file| file.lock().map(|()| file));
        let mut folder = Self::load(root, name, Some(lock.map_err(failed("open", root))?))?;
        folder.stage = Some(Stage::new(root, root.join(&folder.work))?);
        Ok(folder)
    }

    fn load(root: &Path, name: &str, lock: Option<File>) -> Result<Self, Error> {
        let work = format!(".{}.work", name.trim_start_matches('.'));
        let mut cursor = Cursor::new(root);
        for path in [name, &format!("{work}/{}0", stage::PENDING)] {
            if let Place::Blocked(end) = cursor.look(path)? {
                return Err(Error::new(&FOREIGN, format_args!("`{}`", root.join(&path[..end]).display())));
            }
        }
        let json = cursor.read(name)?;
        let record = json.as_ref().map(|json| record::parse(json, &root.join(name))).transpose()?;

        let (directory, mut pending, mut pending_paths) = (root.join(&work), Vec::new(), Vec::new());
        let is_interrupted = directory.exists();
        if is_interrupted {
            for entry in fs::read_dir(&directory).map_err(failed("read", &directory))? {
                let entry = entry.map_err(failed("read", &directory))?;
                if let Some(file) = entry.file_name().to_str().filter(|file| file.starts_with(stage::PENDING))
                    && let Some(json) = cursor.read(&format!("{work}/{file}"))?
                {
                    pending.push(record::parse(&json, &entry.path())?);
                    pending_paths.push(entry.path());
                }
            }
        }
        let (root, name) = (root.to_owned(), name.to_owned());
        Ok(Self { root, name, work, record, json, pending, pending_paths, is_interrupted, stage: None, _lock: lock })
    }

    /// What the last finished write left.
    pub fn record(&self) -> Option<&R> {
        self.record.as_ref()
    }

    /// Every planned file must be offered to one comparison.
    pub fn compare(&self) -> Comparison<'_> {
        Comparison::new(&self.root, self.stage.as_ref())
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.root)
    }

    /// The work, and the record's new bytes if they differ.
    fn settle(&self, found: Found, planned: &R) -> Result<(Work, Option<Vec<u8>>), Error> {
        let json = planned.to_json().map_err(|error| failed("write", &self.root.join(&self.name))(error.into()))?;
        let json = Some(json).filter(|json| Some(json) != self.json.as_ref());
        if json.is_none() && found.differences.is_empty() && self.pending.is_empty() {
            return Ok((Work::default(), None));
        }
        Ok((Claims::new(self.record(), &self.pending).settle(&self.root, found, planned)?, json))
    }

    /// All that `commit` would change or refuse, by path.
    pub fn drift(&self, found: Found, planned: &R) -> Result<Vec<Drift>, Error> {
        let (Work { mut drift, kept, .. }, json) = self.settle(found, planned)?;
        drift.extend(kept.into_iter().map(|path| Drift { path, kind: DriftKind::Edited }));
        if json.is_some() {
            let kind = if self.json.is_some() { DriftKind::Outdated } else { DriftKind::Missing };
            drift.push(Drift { path: self.name.clone(), kind });
        }
        if self.is_interrupted {
            drift.push(Drift { path: self.work.clone(), kind: DriftKind::Interrupted });
        }
        drift.sort();
        Ok(drift)
    }

    /// Installs what the comparisons staged, and makes `planned` the record.
    pub fn commit(self, found: Found, planned: &R) -> Result<WriteReport, Error> {
        let (written, unchanged) = (found.differences.len(), found.unchanged);
        let (work, json) = self.settle(found, planned)?;
        let of_kind = |kind| work.drift.iter().filter(move |drift| drift.kind == kind).map(Drift::path);
        Error::check(self.name_paths(&FOREIGN, of_kind(DriftKind::Foreign)))?;
        let Some(stage) = &self.stage else { return Ok(WriteReport::default()) };

        let copies: Vec<_> = of_kind(DriftKind::Edited).map(|path| self.keep_copy(path)).collect::<Result<_, _>>()?;
        let pending = json.map(|json| stage.add_pending(&self.name, &json, &self.pending_paths)).transpose()?;
        for path in of_kind(DriftKind::Unplanned).map(|path| self.root.join(path)) {
            fs::remove_file(&path).map_err(failed("remove", &path))?;
        }
        for path in &work.vacated {
            // A directory that still holds something refuses, and stays.
            for (end, _) in path.rmatch_indices('/') {
                if fs::remove_dir(self.root.join(&path[..end])).is_err_and(|error| error.kind() != ErrorKind::NotFound)
                {
                    break;
                }
            }
        }
        stage.install()?;
        for path in &self.pending_paths {
            fs::remove_file(path).map_err(failed("remove", path))?;
        }
        if let Some(pending) = pending {
            let record = self.root.join(&self.name);
            fs::rename(pending, &record).map_err(failed("write", &record))?;
        }

        let mut warnings = self.name_paths(&EDIT_REPLACED, copies.iter().map(String::as_str));
        warnings.extend(self.name_paths(&EDIT_KEPT, work.kept.iter().map(String::as_str)));
        Ok(WriteReport { written, removed: of_kind(DriftKind::Unplanned).count(), unchanged, warnings })
    }

    /// Copies an edited file aside, and returns the copy's path. Each different text has a folder of its own.
    fn keep_copy(&self, path: &str) -> Result<String, Error> {
        let source = self.root.join(path);
        let digest = Digest::of_file(&source).map_err(failed("read", &source))?;
        let copy = format!("{EDITS}/{:.12}/{path}", digest.as_str());
        let target = self.root.join(&copy);
        match self.cursor().look(&copy)? {
            Place::Blocked(end) => {
                return Err(Error::new(&FOREIGN, format_args!("`{}`", self.root.join(&copy[..end]).display())));
            }
            Place::File if Digest::of_file(&target).is_ok_and(|kept| kept == digest) => {}
            Place::File | Place::Nothing => {
                let made = target.parent().map_or(Ok(()), fs::create_dir_all);
                made.and_then(|()| fs::copy(&source, &target)).map_err(failed("write", &target))?;
            }
        }
        Ok(copy)
    }

    fn name_paths<'a>(&self, rule: &'static Rule, mut paths: impl Iterator<Item = &'a str>) -> Vec<Diagnostic> {
        let named = |path| Diagnostic::new(rule, format_args!("`{}`", self.root.join(path).display()));
        let mut findings: Vec<_> = paths.by_ref().take(MOST_NAMED).map(named).collect();
        if let more @ 1.. = paths.count() {
            findings.push(Diagnostic::new(rule, format_args!("{more} more")));
        }
        findings
    }
}
