//! Reads the files of a dump.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::builder::Builder;
use super::contents::Contents;
use super::problem::{self, DAMAGED, Fault, UNREADABLE};
use super::{json, noise, yaml};
use crate::rule::Diagnostic;

/// Reads a file, standard input for `-`, or a folder.
pub(super) fn read_path(contents: &mut Contents, path: &Path) -> Result<(), Diagnostic> {
    let name = path.to_string_lossy();
    if name == "-" {
        return read_stream(contents, "standard input", io::stdin(), 0);
    }
    if path.is_dir() {
        return read_folder(contents, path);
    }
    let file = File::open(path).map_err(unreadable(&name))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    read_stream(contents, &name, file, size)
}

fn unreadable(name: &str) -> impl Fn(io::Error) -> Diagnostic {
    move |cause| Diagnostic::new(&UNREADABLE, format_args!("{name}: {cause}")).caused_by(cause)
}

/// Reads the YAML and JSON files in and below a folder, by name. Hidden ones are passed over.
fn read_folder(contents: &mut Contents, folder: &Path) -> Result<(), Diagnostic> {
    let name = folder.to_string_lossy();
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut has_any = false;
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|cause| unreadable(&name)(cause.into()))?;
        let extension = entry.path().extension().unwrap_or_default();
        if entry.file_type().is_file() && ["json", "yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            read_path(contents, entry.path())?;
            has_any = true;
        }
    }
    if has_any { Ok(()) } else { Err(Diagnostic::new(&UNREADABLE, format_args!("{name} holds no YAML or JSON file"))) }
}

/// `size` is 0 for a pipe.
fn read_stream(contents: &mut Contents, name: &str, stream: impl Read, size: u64) -> Result<(), Diagnostic> {
    let within_limit = |size| problem::FILE.check(size, 1).map_err(|fault| fault.in_file(name));
    within_limit(size)?;
    let mut bytes = Vec::with_capacity(size as usize);
    within_limit(stream.take(problem::FILE.most + 1).read_to_end(&mut bytes).map_err(unreadable(name))? as u64)?;
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        Fault::new(&UNREADABLE, line as u32, "it is not UTF-8; Windows PowerShell's `>` writes UTF-16").in_file(name)
    })?;
    read_text(contents, name, text)
}

pub(super) fn read_text(contents: &mut Contents, name: &str, text: &str) -> Result<(), Diagnostic> {
    let text = noise::removed(text.trim_start_matches('\u{feff}')).map_err(|fault| fault.in_file(name))?;
    let mut builder = Builder::new(contents, name);
    // JSON documents that `---` joins are YAML.
    let is_json = text.trim_start().starts_with(['{', '[']) && !text.contains("\n---");
    let read = if is_json { json::read } else { yaml::read };
    read(&mut builder, &text).map_err(|fault| fault.in_file(name))?;
    match builder.documents {
        0 => Err(Fault::new(&DAMAGED, 1, "it is empty, as after a command that failed").in_file(name)),
        _ => Ok(()),
    }
}
