//! Input past a stated limit is refused before the work is done, and input within it loads.

use calico_dsl::Error;
use calico_dsl::prelude::*;

use super::{folder, ini, yaml};

#[track_caller]
fn assert_refused(outcome: Result<Inventory, Error>, limit: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.diagnostics().last().unwrap().code(), "inventory-limit", "{error}");
    assert!(error.to_string().contains(limit), "{error}");
}

#[test]
fn two_hundred_thousand_hosts_load() {
    assert_eq!(ini("[g]\n10.[1:4].[1:200].[1:250]").group("g").unwrap().len(), 200_000);
}

#[test]
fn a_huge_range_is_refused_unexpanded() {
    for pattern in ["w[0:500000]", "w[0:999]-[0:999]", "w[0:99999999999999999999999]", &"[a:z]".repeat(40)] {
        assert_refused(Inventory::from_text("hosts.ini", &format!("{pattern} x=1")), "500000 hosts");
    }
    assert_refused(Inventory::from_text("hosts.ini", &"w".repeat(254)), "253 bytes");
}

#[test]
fn a_huge_file_is_refused_unread() {
    let folder = folder(&[]);
    let path = folder.path().join("hosts");
    std::fs::File::create(&path).unwrap().set_len((256 << 20) + 1).unwrap();
    assert_refused(Inventory::load(path), "268435456 bytes");
}

#[test]
fn deep_nesting_is_refused() {
    let deep = "[".repeat(100_000);
    let groups: String = (0..200).map(|level| format!("[g{level}:children]\ng{}\n", level + 1)).collect();
    let aliases: String = (0..200).map(|level| format!("a{}: &a{0} [*a{level}]\n", level + 1)).collect();
    for (file, text) in [
        ("hosts.yaml", format!("x: {deep}")),
        ("hosts.yaml", "- ".repeat(100_000)),
        ("hosts.yaml", format!("a0: &a0 x\n{aliases}")),
        ("list.json", format!("{{\"x\": {deep}")),
        ("hosts.ini", format!("a x={deep}")),
        ("hosts.ini", format!("{groups}[g200]")),
    ] {
        assert_refused(Inventory::from_text(file, &text), "100 levels");
    }
}

#[test]
fn aliases_count_as_if_expanded() {
    let level = |level: usize| format!("    a{}: &a{0} [{}]\n", level + 1, format!("*a{level}, ").repeat(10));
    let text = |levels| format!("all:\n  vars:\n    a0: &a0 x\n{}", (0..levels).map(level).collect::<String>());
    assert!(yaml(&text(6)).group("all").unwrap().is_empty());
    assert_refused(Inventory::from_text("hosts.yaml", &text(30)), "20000000 values");
}

#[test]
fn inherited_memberships_count() {
    let parents: String = (0..2000).map(|parent| format!("[p{parent}:children]\ng\n")).collect();
    assert_refused(Inventory::from_text("hosts.ini", &format!("[g]\nw[1:6000]\n{parents}")), "10000000 memberships");
}

#[cfg(unix)]
#[test]
fn a_loop_of_folders_is_refused() {
    let folder = folder(&[("hosts", "a"), ("group_vars/all/a.yml", "x: 1")]);
    std::os::unix::fs::symlink(".", folder.path().join("group_vars/all/again")).unwrap();
    assert_refused(Inventory::load(folder.path().join("hosts")), "16 levels of folders");
}
