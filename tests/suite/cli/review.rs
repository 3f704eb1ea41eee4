//! `diff` for a program and for a pull request.

use serde_json::{Value, json};

use super::{Desk, assert_has};

#[test]
fn each_format_has_the_changes_the_migrations_and_the_same_status() {
    let desk = Desk::new();
    desk.run("gen", 0);
    desk.choose("block_size: 24, protected: true");

    let report: Value = serde_json::from_str(&desk.run("diff --format json", 1).stdout).unwrap();
    assert_eq!(report["migrations"][0]["code"], "migration-block-size");
    let changes = report["changes"].as_array().unwrap();
    let pools: Vec<_> =
        changes.iter().filter(|it| it["new"].as_str().is_some_and(|it| it.contains("blockSize: 24"))).collect();
    assert_eq!((pools.len(), &pools[0]["verb"], &pools[0]["is_harmless"]), (1, &json!("changed"), &json!(false)));
    assert!(report["connections"].as_array().unwrap().iter().any(|it| it["verdict"] == "deny"));

    let page = desk.run("diff --format markdown", 1).stdout;
    assert_has(
        &page,
        &["### Migrations", "### Connections", "calico-pools.yaml changed: ", "```diff\n@@", "+  blockSize: 24"],
    );
    assert_eq!(page.matches("<details>").count(), changes.len());
    assert!(!page.contains('\u{1b}'));
}

#[test]
fn a_manifests_change_is_shown_once() {
    let desk = Desk::new();
    desk.choose("daemons: true");
    desk.run("gen", 0);
    desk.run("gen --out dump", 0);
    desk.choose("daemons: true, mirror: true");
    for arguments in ["diff", "diff --live dump/cluster"] {
        let text = desk.run(arguments, 0).stdout;
        let added =
            text.lines().filter(|line| line.starts_with('+') && line.contains("m.example.com/calico/kube-controllers"));
        assert_eq!(added.count(), 1, "{text}");
    }
}
