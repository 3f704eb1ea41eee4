//! What a write puts in a folder, and what a check finds there.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::{Arc, Mutex};

use calico_dsl::output::{DriftKind, Tree};
use serde_json::{Value, json};

use super::sample::{LARGE, generation, plan};
use super::support::*;

#[test]
fn the_tree_holds_hosts_manifests_and_the_index_and_nothing_else() {
    let out = written(&plan([1], &[("/etc/a", "abc"), ("/etc/secret", "@")], "note"));
    let modes: Vec<_> = contents(out.path())
        .into_iter()
        .map(|(path, entry)| match entry {
            Entry::Directory { mode } | Entry::File { mode, .. } => format!("{mode:o} {path}"),
            Entry::Link => path,
        })
        .collect();
    let expected = [
        "755 cluster",
        "644 cluster/50-notes.yaml",
        "755 hosts",
        "755 hosts/w1",
        "755 hosts/w1/etc",
        "644 hosts/w1/etc/a",
        "600 hosts/w1/etc/secret",
        "644 index.json",
    ];
    assert_eq!(modes, expected);
    assert_eq!(read(&out, "hosts/w1/etc/secret"), "w1");

    let index: Value = serde_json::from_str(&read(&out, "index.json")).unwrap();
    assert_eq!(index["format"], 1);
    // The test vector of FIPS 180.
    assert_eq!(index["hosts"][0]["sha256"][0], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(
        index["profiles"]["Worker"]["files"][1],
        json!({ "path": "/etc/secret", "mode": "0600", "owner": "root", "group": "root", "restarts": [] })
    );
}

#[test]
fn hosts_that_are_alike_share_one_profile() {
    let out = written(&plan(0..300, &[("/etc/a", "@")], ""));
    let index: Value = serde_json::from_str(&read(&out, "index.json")).unwrap();
    assert_eq!(index["profiles"].as_object().unwrap().len(), 1);
    assert_eq!(index["hosts"].as_array().unwrap().len(), 300);
}

#[test]
fn a_second_run_touches_nothing() {
    let (plan, out) = (generation(0), written(&generation(0)));
    let stamps = || {
        let paths = contents(out.path()).into_keys().chain([String::new()]);
        let metadata = paths.map(|path| fs::metadata(out.path().join(path)).unwrap());
        metadata.map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).collect::<Vec<_>>()
    };
    let before = stamps();
    let report = plan.write(&out).unwrap();
    assert_eq!((report.written(), report.removed(), report.unchanged()), (0, 0, 81));
    assert_eq!(stamps(), before);
    assert_eq!(drift(&out, &plan), []);
}

#[test]
fn an_update_writes_only_what_changed() {
    let out = written(&plan([1, 2], &[("/etc/a", "a"), ("/etc/b", "b"), ("/opt/c", "c")], ""));
    let inode = || fs::metadata(out.path().join("hosts/w1/etc/a")).unwrap().ino();
    let before = inode();
    let report = plan([1, 3], &[("/etc/a", "a"), ("/etc/b", "B")], "").write(&out).unwrap();
    assert_eq!(report.to_string(), "3 written, 4 removed, 2 unchanged");
    assert_eq!(inode(), before);
}

#[test]
fn an_updated_tree_equals_a_new_one() {
    let out = folder();
    for plan in [generation(0), generation(1), generation(8), plan([], &[], ""), generation(3)] {
        Tree::new(&out).acknowledging("migration-other-cluster").write(&plan).unwrap();
        assert_eq!(contents(out.path()), contents(written(&plan).path()));
    }
}

#[test]
fn a_check_names_each_kind_of_drift_and_writes_nothing() {
    let files = [("/edited", "x"), ("/missing", "x"), ("/mode", "x"), ("/outdated", "x"), ("/unplanned", "x")];
    let out = written(&plan([1], &files, ""));
    put(&out, "hosts/w1/edited", "y");
    put(&out, "hosts/w1/foreign", "mine");
    fs::remove_file(out.path().join("hosts/w1/missing")).unwrap();
    fs::set_permissions(out.path().join("hosts/w1/mode"), fs::Permissions::from_mode(0o666)).unwrap();
    let before = contents(out.path());

    let new = plan([1], &[files[0], files[1], files[2], ("/outdated", "z"), ("/foreign", "x")], "");
    let expected = [
        ("hosts/w1/edited", DriftKind::Edited),
        ("hosts/w1/foreign", DriftKind::Foreign),
        ("hosts/w1/missing", DriftKind::Missing),
        ("hosts/w1/mode", DriftKind::Mode),
        ("hosts/w1/outdated", DriftKind::Outdated),
        ("hosts/w1/unplanned", DriftKind::Unplanned),
        ("index.json", DriftKind::Outdated),
    ];
    assert_eq!(drift(&out, &new), expected.map(|(path, kind)| (path.to_owned(), kind)));
    assert_eq!(contents(out.path()), before);
}

#[test]
fn a_check_and_a_diff_do_not_create_the_folder() {
    let (parent, plan) = (folder(), plan([1], &[("/a", "")], ""));
    let out = parent.path().join("out");
    assert_eq!(drift(&out, &plan).iter().filter(|(_, kind)| *kind == DriftKind::Missing).count(), 3);
    assert!(Tree::new(&out).diff(&plan).unwrap().changes().iter().all(|change| change.old_text().is_none()));
    assert!(!out.exists());
}

#[test]
fn progress_rises_to_the_number_of_hosts() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let (seen, out) = (calls.clone(), folder());
    let tree = Tree::new(&out).with_progress(move |done, total| seen.lock().unwrap().push((done, total)));
    tree.write(&plan(0..300, &[], "")).unwrap();
    let calls = calls.lock().unwrap();
    assert!(calls.len() > 1 && calls.is_sorted());
    assert_eq!(calls.last(), Some(&(300, 300)));
}

#[test]
fn neither_the_umask_nor_the_number_of_threads_changes_the_tree() {
    let trees = ["umask 022", "umask 077 && export RAYON_NUM_THREADS=1", "umask 000 && export RAYON_NUM_THREADS=7"];
    let trees = trees.map(|prepare| {
        let parent = folder();
        for generation in [1, LARGE] {
            assert!(writer_after(prepare, &parent.path().join("a/b"), generation).output().unwrap().status.success());
        }
        contents(parent.path())
    });
    assert!(trees[0] == trees[1] && trees[0] == trees[2]);
    assert_eq!(trees[0]["a/b"], Entry::Directory { mode: 0o755 });
}
