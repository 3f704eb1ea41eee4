//! `cargo xtask` over the examples, through the real binary.

use std::fs;
use std::path::Path;
use std::process::Command;

use calico_dsl_examples::ALL;

/// Runs in that folder, expects the status, and returns both streams.
#[track_caller]
fn xtask(folder: &Path, arguments: &str, status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = command.args(arguments.split(' ')).current_dir(folder).env("NO_COLOR", "1").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments}\n{text}");
    text
}

#[test]
fn gen_writes_all_examples_into_folders_and_one_into_the_folder_itself() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    assert_eq!(xtask(folder, "gen", 0).lines().count(), ALL.len());
    xtask(folder, "gen --check", 0);
    assert_eq!(xtask(folder, "diff", 0).matches(": no changes").count(), ALL.len());
    for name in ALL.iter().map(|example| example.name) {
        xtask(folder, &format!("gen {name} --out {name}"), 0);
        let index = |tree: &Path| fs::read(tree.join(name).join("index.json")).unwrap();
        assert_eq!(index(folder), index(&folder.join("out")));
    }

    fs::write(folder.join("out/containerd/hosts/w1/etc/calico/calicoctl.cfg"), "").unwrap();
    let report = xtask(folder, "gen --check", 1);
    assert_eq!(report.matches("up to date").count(), ALL.len() - 1, "{report}");
}

#[test]
fn every_example_passes_strictly_and_answers_every_command() {
    let folder = tempfile::tempdir().unwrap();
    xtask(folder.path(), "check --strict", 0);
    assert!(xtask(folder.path(), "show self-hosted w1", 0).contains("no files"));
    for name in ALL.iter().map(|example| example.name) {
        assert!(xtask(folder.path(), &format!("show {name} cp1"), 0).starts_with("==> /"), "{name}");
        assert!(xtask(folder.path(), &format!("graph {name}"), 0).contains(" hosts<br>"), "{name}");
        assert!(xtask(folder.path(), &format!("ports {name}"), 0).starts_with("PROTOCOL"), "{name}");
        xtask(folder.path(), &format!("export {name} ansible --out {name}"), 0);
        assert!(folder.path().join(name).join("site.yml").is_file());
    }
}

#[test]
fn every_example_without_racks_takes_a_bare_inventory() {
    let pillars = "a: {kubernetes: {master: {apiserver: {address: 10.0.0.1}}, pool: {address: 10.0.0.1}}}";
    for (file, text) in [
        ("all-in-one.ini", "[kube_control_plane]\na ip=10.0.0.1\n[kube_node]\na\n[etcd]\na"),
        ("no-etcd.ini", "[kube-master]\na ansible_host=10.0.0.1\n[kube-node]\nb ansible_host=10.0.0.2"),
        ("pillars.yaml", pillars),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(file), text).unwrap();
        for name in ALL.iter().map(|example| example.name).filter(|name| !["bgp-racks", "bare-metal"].contains(name)) {
            xtask(folder.path(), &format!("gen {name} --out {name} --inventory {file}"), 0);
            let hosts = folder.path().join(name).join("hosts");
            assert!(hosts.join("a").is_dir() && !hosts.join("cp1").exists(), "{file}: {name}");
        }
    }
}

#[test]
fn help_lists_the_examples_and_the_maintenance_tasks() {
    let help = xtask(Path::new("."), "--help", 0);
    assert!(help.contains("Usage: cargo xtask") && ALL.iter().all(|example| help.contains(example.name)), "{help}");
    for task in ["lab", "bench", "docs", "felix", "upstream", "package"] {
        assert!(help.contains(&format!("\n  {task} ")), "{task}");
    }
    assert!(xtask(Path::new("."), "gen contained", 2).contains("containerd"));
    xtask(Path::new("."), "ports", 2);
}

#[test]
fn show_prints_a_manifest_and_suggests_a_host_by_its_short_name() {
    let folder = tempfile::tempdir().unwrap();
    assert!(xtask(folder.path(), "show bgp-racks 20-calico-pools.yaml", 0).contains("kind: IPPool"));
    let inventory = "[kube_control_plane]\nctl01.lab.local ip=10.0.0.1\n[kube_node]\ncmp01 ip=10.0.0.2";
    fs::write(folder.path().join("hosts.ini"), inventory).unwrap();
    assert!(xtask(folder.path(), "show containerd ctl01 -i hosts.ini", 2).contains("the nearest is `ctl01.lab.local`"));
}

/// The maintenance tasks need more than Rust, so CI runs those.
#[test]
fn the_manual_s_commands_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = tempfile::tempdir().unwrap();
    fs::copy(root.join("examples/inventories/hosts.ini"), folder.path().join("hosts.ini")).unwrap();
    let pages = ["README.md", "docs/commands.md"].map(|page| fs::read_to_string(root.join(page)).unwrap()).concat();
    let commands: Vec<_> =
        pages.lines().filter_map(|line| line.strip_prefix("cargo xtask ")?.split('#').next()).collect();
    assert!(commands.len() > 1);
    for command in commands {
        xtask(folder.path(), command.trim(), 0);
    }
}
