//! Reads the files of a dump.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::builder::Builder;
use super::contents::Contents;
use super::problem::{self, DAMAGED, Fault, UNREADABLE, UNRENDERED};
use super::{json, noise, yaml};
use crate::rule::Diagnostic;

/// Reads a file, standard input for `-`, or a folder.
pub(super) fn read_path(contents: &mut Contents, path: &Path) -> Result<(), Diagnostic> {
    match &*path.to_string_lossy() {
        "-" => read_text(contents, "standard input", &text_of("standard input", io::stdin(), 0)?),
        _ if path.is_dir() => read_folder(contents, path),
        name => read_text(contents, name, &text_of_file(path)?),
    }
}

/// Reads one of a folder's files, unless it is another program's, in which nothing has a `kind`.
fn read_member(contents: &mut Contents, path: &Path) -> Result<(), Diagnostic> {
    let (name, text) = (path.to_string_lossy(), text_of_file(path)?);
    if path.ends_with("Chart.yaml") {
        return Err(Diagnostic::new(&UNRENDERED, name));
    }
    let is_kustomization = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("kustomization"));
    if is_kustomization && !text.contains("kind:") {
        return read_text(
            contents,
            &name,
            &format!("{text}\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"),
        );
    }
    let is_others = !["apiVersion", "kind"].iter().all(|key| text.contains(key)) && !text.trim().is_empty();
    if is_others {
        noise::removed(&text).map(drop).map_err(|fault| fault.in_file(&name))
    } else {
        read_text(contents, &name, &text)
    }
}

fn text_of_file(path: &Path) -> Result<String, Diagnostic> {
    let name = path.to_string_lossy();
    let file = File::open(path).map_err(unreadable(&name))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    text_of(&name, file, size)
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
            read_member(contents, entry.path())?;
            has_any = true;
        }
    }
    if has_any { Ok(()) } else { Err(Diagnostic::new(&UNREADABLE, format_args!("{name} holds no YAML or JSON file"))) }
}

/// `size` is 0 for a pipe.
fn text_of(name: &str, stream: impl Read, size: u64) -> Result<String, Diagnostic> {
    let within_limit = |size| problem::FILE.check(size, 1).map_err(|fault| fault.in_file(name));
    within_limit(size)?;
    let mut bytes = Vec::with_capacity(size as usize);
    within_limit(stream.take(problem::FILE.most + 1).read_to_end(&mut bytes).map_err(unreadable(name))? as u64)?;
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        Fault::new(&UNREADABLE, line as u32, "it is not UTF-8; Windows PowerShell's `>` writes UTF-16").in_file(name)
    })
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
