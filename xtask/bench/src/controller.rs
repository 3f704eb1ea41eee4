//! What one host costs the machine that runs Ansible, in a small fleet and in a large one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;

use crate::measure::{Cost, compare, cost, medians, tmpfs_folder};

/// Two runs are limited to so many hosts. Their difference leaves out what a run costs once.
const LIMITS: [u32; 2] = [10, 110];

/// Stands in for ssh, and answers as a host that has nothing to change. No connection is made.
const SSH: &str = r#"#!/bin/sh
cat >/dev/null
echo '{"answer": {"is_due": false, "lacks_identity": false, "felix": true, "was_ready": true}}'
"#;

#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["export-no-addons-host"])]
struct Site {
    datastore: Etcd,
    backend: Bird,
    pool: IpPool<Ipip>,
    nodes: Nodes<Node>,
}

fn export(folder: &Path, hosts: u32) -> Result<()> {
    let host =
        |number: u32| Ok(Host::new(format!("w{number}").parse()?, ((10 << 24) + 256 + number).to_be_bytes().into()));
    let nodes = Node::builder().build().on((1..=hosts).map(host).collect::<Result<Vec<_>>>()?);
    let site = Site::builder().datastore(Etcd::on([ip!("10.0.0.2")])).pool(IpPool::new(cidr!("100.64.0.0/10")));
    site.nodes(nodes).build().plan()?.export(Engine::Ansible, folder)?;
    fs::write(folder.join("hosts.ini"), format!("[nodes]\nw[1:{hosts}]\n"))?;
    fs::write(folder.join("ssh"), SSH)?;
    Ok(fs::set_permissions(folder.join("ssh"), fs::Permissions::from_mode(0o755))?)
}

fn play(folder: &Path, limit: u32) -> Result<Cost> {
    cost(|| {
        let output = Command::new("ansible-playbook")
            .args(["--inventory=hosts.ini", "site.yml", "--extra-vars=ansible_become=false"])
            .arg(format!("--limit=nodes[0:{}]", limit - 1))
            .envs([("ANSIBLE_PIPELINING", "true"), ("ANSIBLE_PYTHON_INTERPRETER", "/usr/bin/python3")])
            .env("ANSIBLE_SSH_EXECUTABLE", folder.join("ssh"))
            .current_dir(folder)
            .output()
            .context("this needs ansible-playbook")?;
        let printed = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status.success() && printed.contains(&format!("ok: [w{limit}]")), "{printed}");
        Ok(())
    })
}

pub fn run() -> Result<()> {
    let [small, large] = [tmpfs_folder()?, tmpfs_folder()?];
    export(small.path(), 500)?;
    export(large.path(), 5000)?;
    let [few, many] = LIMITS;
    let [a, b, c, d] = medians(3, || {
        Ok([play(small.path(), few)?, play(small.path(), many)?, play(large.path(), few)?, play(large.path(), many)?])
    })?;
    let each = |first: Cost, second: Cost| -> Duration { second.cpu.saturating_sub(first.cpu) / (many - few) };
    compare("Ansible's CPU for one unchanged host of 5,000", each(c, d), "one of 500", each(a, b), Some(1.0));
    Ok(())
}
