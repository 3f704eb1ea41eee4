//! Runs all of it, the command line's commands and flags included.

use std::process::Command;

use dsl::model::Document;
use dsl::output::export::Engine;
use dsl::output::Tree;
use dsl::prelude::*;

use calico_dsl_downstream::{clusters, documents};

const INVENTORY: &str =
    "[kube_control_plane]\ncp1 ip=10.0.0.11\n[kube_node]\nw1 ip=10.0.1.11\nw2 ip=10.0.1.12 docker=True\n";

fn units() -> Plan {
    clusters::units(&Inventory::from_text("hosts.ini", INVENTORY).unwrap()).unwrap().plan().unwrap()
}

#[test]
fn the_clusters_plan() {
    let plan = units();
    let host = plan.host("w2").unwrap();
    assert_eq!(host.file("/etc/motd").unwrap().document(), &Document::Text("hello, w2!".into()));
    assert!(host.unit("calico-node.service").unwrap().render().unwrap().contains("/usr/bin/docker run"));
    assert_eq!(host.container("calico-node").unwrap().image(), &image!("mirror.example.com/calico/node:v3.32.1"));
    assert_eq!(plan.warnings().iter().filter(|warning| warning.code() == "downstream-noted").count(), 2);

    let hosts = [Host::new(name!("w1"), ip!("10.0.1.11"))];
    assert!(clusters::hosted(&hosts)
        .unwrap()
        .manifests()
        .iter()
        .any(|manifest| manifest.file_name() == "31-calico-node.yaml"));
    assert!(clusters::legacy::<GoBgp>(&hosts).is_ok() && clusters::legacy::<PolicyOnly>(&hosts).is_ok());
    assert_eq!(clusters::legacy::<VxlanBackend>(&hosts).unwrap_err().diagnostics()[0].code(), "vxlan-backend-too-old");
}

#[test]
fn the_documents_render() {
    let [unit, environment, service, kind, replicas] = documents::all().unwrap();
    assert!(unit.contains("ExecStart=/bin/echo \"a b\" \"--x=${X}\"") && service.contains("/usr/bin/podman run"));
    assert_eq!([environment, kind, replicas], ["X=1\nY=\"a b\"\n", "DaemonSet", "2\n"]);
}

#[test]
fn the_output_is_written_checked_and_exported() {
    let (folder, plan) = (tempfile::tempdir().unwrap(), units());
    assert!(plan.write(folder.path().join("out")).unwrap().written() > 0);
    let tree = Tree::new(folder.path().join("out")).acknowledging("migration-backend").with_progress(|_, _| {});
    assert!(tree.check(&plan).unwrap().is_empty() && tree.diff(&plan).unwrap().is_empty());
    assert!(plan.export(Engine::Ansible, folder.path().join("ansible")).unwrap().written() > 0);
}

#[test]
fn the_command_line_takes_its_commands_and_flags() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("hosts.ini");
    std::fs::write(&file, INVENTORY).unwrap();
    assert!(Inventory::load(&file).is_ok());
    let run = |line: &str| {
        let mut program = Command::new(env!("CARGO_BIN_EXE_calico-dsl-downstream"));
        program.args(line.split(' ')).current_dir(&folder).output().unwrap().status.code()
    };
    let lines = [
        "gen --out out --acknowledge migration-backend --inventory hosts.ini",
        "gen --check --out out -i hosts.ini",
        "diff --out out",
        "check --format json",
        "show w1 calicoctl.cfg",
        "explain default-pool",
        "explain downstream-noted",
        "graph --format dot",
        "ports",
        "suite ports a",
        "export salt --out salt",
        "export ansible --out ansible",
        "export cloud-init --out cloud-init",
        "completions elvish",
    ];
    for line in lines {
        assert_eq!(run(line), Some(0), "{line}");
    }
    assert_eq!((run("check --strict"), run("no-such-command")), (Some(1), Some(2)));
}
