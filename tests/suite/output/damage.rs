//! A bad index, or a folder that takes no more, gives a clear error and loses nothing.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output};

use calico_dsl::output::Tree;

use super::sample::{LARGE, generation};
use super::support::*;

#[test]
fn a_damaged_index_is_refused_by_write_check_and_diff() {
    let (out, new) = (written(&generation(0)), generation(1));
    let index = read(&out, "index.json");
    let first_host = index.lines().find(|line| line.contains("{\"name\":\"w0\"")).unwrap();
    let damaged = [
        String::new(),
        "[]".to_owned(),
        "{\"name\": \"another program's index\"}".to_owned(),
        index[..index.len() / 2].to_owned(),
        format!("<<<<<<< HEAD\n{index}"),
        index.replace("\"format\": 1", "\"format\": 0"),
        index.replace("\"profile\":\"Worker\"", "\"profile\":\"Gone\""),
        index.replace("\"sha256\":[\"", "\"sha256\":[\"0"),
        index.replace("\"sha256\":[", &format!("\"sha256\":[\"{}\",", "0".repeat(64))),
        index.replace(first_host, &first_host.repeat(2)),
    ];
    for text in damaged {
        put(&out, "index.json", &text);
        let tree = Tree::new(&out);
        for error in [refused(&out, &new), tree.check(&new).unwrap_err(), tree.diff(&new).unwrap_err()] {
            assert_eq!(codes(error.diagnostics()), ["index-damaged"], "{text}");
            assert!(error.to_string().contains("index.json"));
        }
    }
}

#[test]
fn an_index_of_a_later_format_is_refused_whatever_else_it_holds() {
    let out = written(&generation(0));
    for text in [read(&out, "index.json").replace("\"format\": 1", "\"format\": 2"), "{\"format\":7}".to_owned()] {
        put(&out, "index.json", &text);
        assert_eq!(codes(refused(&out, &generation(1)).diagnostics()), ["index-later-format"]);
    }
}

#[test]
fn an_index_with_other_line_ends_or_more_keys_still_reads() {
    let out = written(&generation(0));
    let index = read(&out, "index.json").replace("\"profile\"", "\"later\":1,\"profile\"").replace('\n', "\r\n");
    put(&out, "index.json", &index);
    generation(1).write(&out).unwrap();
    assert_eq!(contents(out.path()), contents(written(&generation(1)).path()));
}

#[test]
fn a_deleted_index_comes_back_if_the_files_equal_the_plan() {
    let out = written(&generation(0));
    let before = contents(out.path());
    fs::remove_file(out.path().join("index.json")).unwrap();
    assert_eq!(generation(0).write(&out).unwrap().written(), 0);
    assert_eq!(contents(out.path()), before);
}

#[test]
fn a_file_in_place_of_the_folder_is_an_error() {
    let parent = folder();
    put(&parent, "out", "mine");
    let out = parent.path().join("out");
    for error in [generation(0).write(&out).unwrap_err(), Tree::new(&out).check(&generation(0)).unwrap_err()] {
        assert_eq!(codes(error.diagnostics()), ["output-io"]);
    }
    assert_eq!(read(&parent, "out"), "mine");
}

fn assert_failed(output: &Output, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && message.contains("output-io") && message.contains(cause), "{message}");
}

/// Permissions do not stop root, so root runs the writer as another user, from where that user can reach it.
fn unprivileged_writer(parent: &Path) -> impl Fn(u32) -> Output {
    const NOBODY: u32 = 65534;
    let is_root = parent.metadata().unwrap().uid() == 0;
    let program = if is_root { parent.join("write-tree") } else { WRITER.into() };
    if is_root {
        // Copied by another process: one of ours that forks meanwhile would keep the copy open for writing.
        assert!(Command::new("cp").arg(WRITER).arg(&program).status().unwrap().success());
        chown(&program, Some(NOBODY), None).unwrap();
        chown(parent, Some(NOBODY), None).unwrap();
    }
    move |generation| {
        let mut command = Command::new(&program);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.arg(parent.join("out")).arg(generation.to_string()).output().unwrap()
    }
}

#[test]
fn a_read_only_folder_is_an_error_only_if_something_must_change() {
    let parent = folder();
    let (write, out) = (unprivileged_writer(parent.path()), parent.path().join("out"));
    assert!(write(0).status.success());
    let before = contents(&out);
    fs::set_permissions(&out, fs::Permissions::from_mode(0o555)).unwrap();
    assert!(write(0).status.success());
    assert_failed(&write(1), "Permission denied");
    assert_eq!(contents(&out), before);
    fs::set_permissions(&out, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_write_that_a_read_only_directory_stops_halfway_is_finished_later() {
    let parent = folder();
    let (write, out) = (unprivileged_writer(parent.path()), parent.path().join("out"));
    assert!(write(0).status.success());
    let set_mode = |mode| fs::set_permissions(out.join("hosts/w12/etc"), fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    assert_failed(&write(1), "hosts/w12/etc");
    set_mode(0o755);
    assert!(write(2).status.success());
    assert_eq!(contents(&out), contents(written(&generation(2)).path()));
}

/// A limit on the size of files fails a write partway, as a full disk does, and needs no mount.
#[test]
fn a_write_that_fails_in_a_file_or_in_the_index_changes_nothing() {
    // Shells count in blocks of 512 or of 1,024 bytes.
    for (blocks, culprit) in [(2, "hosts/"), (32, "index.json")] {
        let out = written(&generation(0));
        let before = contents(out.path());
        let output = writer_after(&format!("trap '' XFSZ && ulimit -f {blocks}"), out.path(), LARGE).output().unwrap();
        assert_failed(&output, "File too large");
        assert_failed(&output, culprit);
        assert_eq!(contents(out.path()), before);
    }
}

struct Mounted<'a>(&'a Path);

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        assert!(Command::new("umount").arg(self.0).status().unwrap().success() || std::thread::panicking());
    }
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_full_disk_changes_nothing() {
    let out = folder();
    let mount = |options: &str| {
        let status = Command::new("mount").args(["-t", "tmpfs", "-o", options, "tmpfs"]).arg(out.path()).status();
        assert!(status.unwrap().success());
    };
    mount("size=16m");
    let _mounted = Mounted(out.path());
    generation(LARGE - 1).write(&out).unwrap();
    let limits = [
        ("size=1m", "No space left"),
        ("size=16m,nr_inodes=300", "No space left"),
        ("ro,nr_inodes=9000", "Read-only file system"),
    ];
    for (limit, cause) in limits {
        mount(&format!("remount,{limit}"));
        let error = refused(&out, &generation(LARGE));
        assert_eq!(codes(error.diagnostics()), ["output-io"]);
        assert!(error.to_string().contains(cause), "{error}");
    }
    mount("remount,rw");
    generation(LARGE).write(&out).unwrap();
    assert_eq!(drift(&out, &generation(LARGE)), []);
}
