//! Files that are not ours are never touched, and nothing outside the folder is.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use calico_dsl::output::DriftKind;

use super::sample::plan;
use super::support::*;

#[test]
fn a_file_of_the_user_in_a_planned_place_stops_the_whole_write() {
    for path in ["hosts/w2/etc/a", "hosts/w2/etc/a/below", "hosts/w2/etc", "hosts/w2"] {
        let out = written(&plan([1], &[("/etc/a", "old")], ""));
        put(&out, path, "mine");
        let error = refused(&out, &plan([1, 2], &[("/etc/a", "new")], ""));
        assert_eq!(codes(error.diagnostics()), ["output-foreign-file"]);
        assert!(error.to_string().contains(path.trim_end_matches("/below")), "{error}");
    }
}

#[test]
fn many_files_in_the_way_are_counted_and_not_listed() {
    let out = written(&plan(0..30, &[("/a", "old")], ""));
    fs::remove_file(out.path().join("index.json")).unwrap();
    let error = refused(&out, &plan(0..30, &[("/a", "new")], ""));
    assert_eq!(error.diagnostics().len(), 21);
    assert_eq!(error.diagnostics()[20].detail(), "10 more");
}

#[test]
fn files_of_the_user_outlive_the_host_that_they_lie_beside() {
    let out = written(&plan([1, 2], &[("/etc/a", "")], ""));
    let mine = ["README", "cluster/99-mine.yaml", "hosts/w2/etc/mine"];
    mine.iter().for_each(|path| put(&out, path, "mine"));
    let new = plan([1], &[("/etc/a", "")], "");
    assert_eq!(new.write(&out).unwrap().removed(), 1);
    assert_eq!(mine.map(|path| read(&out, path)), ["mine"; 3]);
    assert_eq!(drift(&out, &new), []);
}

#[test]
fn a_directory_becomes_a_file_only_if_all_in_it_is_ours() {
    let (old, new) = (plan([1], &[("/a/b/c", "")], ""), plan([1], &[("/a", "")], ""));
    let out = written(&old);
    put(&out, "hosts/w1/a/b/mine", "mine");
    assert_eq!(codes(refused(&out, &new).diagnostics()), ["output-foreign-file"]);
    fs::remove_file(out.path().join("hosts/w1/a/b/mine")).unwrap();
    new.write(&out).unwrap();
    assert_eq!(contents(out.path()), contents(written(&new).path()));
}

#[test]
fn a_hand_edit_is_replaced_if_the_file_is_planned_and_kept_if_it_is_not() {
    let out = written(&plan([1], &[("/stays", "ours"), ("/goes", "ours")], ""));
    put(&out, "hosts/w1/stays", "mine");
    put(&out, "hosts/w1/goes", "mine");
    let report = plan([1], &[("/stays", "ours")], "").write(&out).unwrap();
    assert_eq!(codes(report.warnings()), ["output-edit-replaced", "output-edit-kept"]);
    assert_eq!([read(&out, "hosts/w1/stays"), read(&out, "hosts/w1/goes")], ["ours", "mine"]);

    put(&out, "hosts/w1/stays", "mine again");
    plan([1], &[("/stays", "ours")], "").write(&out).unwrap();
    let copies =
        contents(&out.path().join(".calico-dsl-edits")).into_iter().filter(|it| it.0.ends_with("hosts/w1/stays"));
    let mut texts = Vec::from_iter(copies.map(|(path, _)| read(out.path().join(".calico-dsl-edits"), &path)));
    texts.sort();
    assert_eq!(texts, ["mine", "mine again"]);
}

#[test]
fn nothing_is_written_or_removed_through_a_link() {
    let old = plan([1], &[("/etc/a", "old")], "old");
    for path in ["hosts", "hosts/w1", "hosts/w1/etc", "hosts/w1/etc/a", "cluster", "index.json"] {
        // The link leads to the very files that were there, so only the link itself tells them apart.
        let (out, outside) = (written(&old), folder());
        fs::rename(out.path().join(path), outside.path().join("moved")).unwrap();
        symlink(outside.path().join("moved"), out.path().join(path)).unwrap();
        let before = contents(outside.path());

        let error = refused(&out, &plan([1], &[("/etc/a", "new")], "new"));
        assert_eq!(codes(error.diagnostics()), ["output-foreign-file"], "{path}");
        let removal = plan([], &[], "new").write(&out);
        assert_eq!(removal.is_ok(), path.starts_with("hosts"), "{path}");
        assert_eq!(contents(outside.path()), before, "{path}");
        assert_eq!(contents(out.path())[path], Entry::Link);
    }
}

#[test]
fn a_link_in_place_of_the_work_directory_is_not_followed() {
    let (out, outside) = (folder(), folder());
    put(&outside, "new/mine", "mine");
    symlink(outside.path(), out.path().join(".index.json.work")).unwrap();
    assert_eq!(codes(refused(&out, &plan([1], &[], "")).diagnostics()), ["output-foreign-file"]);

    fs::remove_file(out.path().join(".index.json.work")).unwrap();
    fs::create_dir(out.path().join(".index.json.work")).unwrap();
    symlink(outside.path().join("new"), out.path().join(".index.json.work/new")).unwrap();
    plan([1], &[("/a", "")], "").write(&out).unwrap();
    assert_eq!(Vec::from_iter(contents(outside.path()).into_keys()), ["new", "new/mine"]);
}

#[test]
fn the_folder_itself_may_be_a_link() {
    let (parent, real, plan) = (folder(), folder(), plan([1], &[("/a", "")], ""));
    symlink(real.path(), parent.path().join("out")).unwrap();
    plan.write(parent.path().join("out")).unwrap();
    assert_eq!(drift(&real, &plan), []);
}

#[test]
fn a_hard_link_to_one_of_our_files_keeps_its_text_and_mode() {
    let (out, outside) = (written(&plan([1], &[("/a", "old"), ("/b", "same")], "")), folder());
    for name in ["a", "b"] {
        fs::hard_link(out.path().join("hosts/w1").join(name), outside.path().join(name)).unwrap();
        fs::set_permissions(outside.path().join(name), fs::Permissions::from_mode(0o600)).unwrap();
    }
    let (before, new) = (contents(outside.path()), plan([1], &[("/a", "new"), ("/b", "same")], ""));
    assert!(drift(&out, &new).contains(&("hosts/w1/b".to_owned(), DriftKind::Mode)));
    new.write(&out).unwrap();
    assert_eq!((contents(outside.path()), drift(&out, &new)), (before, Vec::new()));
}

#[test]
fn an_index_cannot_name_a_path_outside_the_folder() {
    let edits = [("\"w1\"", "\"../..\""), ("\"/a\"", "\"/../../../a\""), ("cluster/", "../"), ("cluster/", "/tmp/")];
    for (right, wrong) in edits {
        let parent = folder();
        let out = parent.path().join("out");
        plan([1], &[("/a", "same")], "").write(&out).unwrap();
        put(&parent, "a", "same");
        put(&out, "index.json", &read(&out, "index.json").replace(right, wrong));
        assert_eq!(codes(refused(&out, &plan([], &[], "")).diagnostics()), ["index-damaged"], "{wrong}");
        assert_eq!(read(&parent, "a"), "same");
    }
}
