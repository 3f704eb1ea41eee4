//! The folder that gets the crate. Nothing in it is ever replaced.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::{fs, iter};

use super::problem::FOLDER;
use crate::rule::{Diagnostic, Error};

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Diagnostic::new(&FOLDER, format_args!("{}: {cause}", path.display())).caused_by(cause).into()
}

pub(crate) fn check_is_free(folder: &Path) -> Result<(), Error> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::new(&FOLDER, format_args!("{} is not empty", folder.display()))),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(failed(folder)(cause)),
    }
}

/// The folder's path without links, though its last parts need not exist.
fn resolved(folder: &Path) -> Result<PathBuf, Error> {
    let whole = std::path::absolute(folder).map_err(failed(folder))?;
    let existing =
        whole.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(whole.strip_prefix(above).ok()?)));
    Ok(existing.unwrap_or(whole))
}

/// The name of the package: the folder's, as far as Cargo takes it.
pub(super) fn package(folder: &Path) -> Result<String, Error> {
    let name = resolved(folder)?.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words: Vec<_> =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("-");
    // Cargo keeps these for its own folders, and the last is the library.
    let is_reserved = ["build", "deps", "examples", "incremental", "calico-dsl"].contains(&name.as_str());
    let is_usable = name.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_reserved;
    Ok(if is_usable { name } else { "cluster".to_owned() })
}

/// The way from the folder to a file.
pub(super) fn way_to(folder: &Path, file: &Path) -> Result<String, Error> {
    let beside = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (from, to) = (resolved(folder)?, resolved(beside)?.join(file.file_name().unwrap_or_default()));
    let shared = iter::zip(from.components(), to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    Ok(up.chain(to.components().skip(shared)).collect::<PathBuf>().to_string_lossy().into_owned())
}

/// Writes all files, or leaves the folder as it was.
pub(super) fn write(folder: &Path, files: &[(String, String)]) -> Result<(), Error> {
    check_is_free(folder)?;
    let mut made = Vec::new();
    let outcome = files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        create(&path, text, &mut made).map_err(failed(&path))
    });
    for path in made.iter().rev().filter(|_| outcome.is_err()) {
        // The error that stopped the import is the one to report.
        let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
    }
    outcome
}

/// Adds each folder that it makes, and the file, to `made`.
fn create(path: &Path, text: &str, made: &mut Vec<PathBuf>) -> io::Result<()> {
    let lacking: Vec<_> =
        path.ancestors().skip(1).take_while(|it| !it.as_os_str().is_empty() && !it.exists()).collect();
    for folder in lacking.into_iter().rev() {
        fs::create_dir_all(folder)?;
        made.push(folder.to_owned());
    }
    let mut file = fs::File::create_new(path)?;
    made.push(path.to_owned());
    file.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_fails_leaves_nothing() {
        let desk = tempfile::tempdir().unwrap();
        let files = ["src/main.rs", "src/main.rs/below-a-file"].map(|name| (name.to_owned(), String::new()));
        assert!(write(&desk.path().join("new/prod"), &files).is_err());
        assert_eq!(fs::read_dir(&desk).unwrap().count(), 0);
    }
}
