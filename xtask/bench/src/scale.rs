//! From an inventory file to a tree, at 10,000 and at 100,000 hosts, each run in a process of its own.

use std::fmt::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use calico_dsl::prelude::Inventory;
use tempfile::TempDir;

use crate::measure::{compare, cost, limit, medians, peak_memory, tmpfs_folder};
use crate::workload::{self, HOSTS, MASTERS};

/// `--one-run INVENTORY OUT` does the work once, which also suits a profiler.
pub const ONE_RUN: &str = "--one-run";

/// Prints how many hosts there were, and the peak of resident memory in KiB.
pub fn one_run(inventory: &str, out: &str) -> Result<()> {
    let inventory = Inventory::load(inventory)?;
    let plan = workload::plan_with_bgp(&inventory)?;
    plan.write(out)?;
    println!("{} {}", plan.hosts().len(), peak_memory()?);
    Ok(())
}

/// In YAML as Kubespray lays it out, with each host under `all` and again in its group.
fn inventory(hosts: u32) -> Result<String> {
    let (machines, mut text) = (workload::machines(hosts), "all:\n  hosts:\n".to_owned());
    for workload::Machine { name, address } in &machines {
        writeln!(text, "    {name}:\n      ansible_host: {address}\n      ip: {address}")?;
    }
    text += "  children:\n";
    let (masters, workers) = machines.split_at(MASTERS as usize);
    for (group, machines) in [("kube_control_plane", masters), ("kube_node", workers)] {
        writeln!(text, "    {group}:\n      hosts:")?;
        machines.iter().try_for_each(|machine| writeln!(text, "        {}:", machine.name))?;
    }
    Ok(text)
}

pub fn run() -> Result<()> {
    let (inputs, sizes, mut peaks) = (tmpfs_folder()?, [HOSTS, 10 * HOSTS], [0.0_f64; 2]);
    let file = |hosts: u32| inputs.path().join(format!("{hosts}.yaml"));
    for hosts in sizes {
        std::fs::write(file(hosts), inventory(hosts)?)?;
    }
    let mut once = |size: usize, out: &TempDir| {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(ONE_RUN).arg(file(sizes[size])).arg(out.path()).stderr(Stdio::inherit());
        let report = String::from_utf8(command.output()?.stdout)?;
        let (hosts, peak) = report.trim().split_once(' ').context("the run failed")?;
        ensure!(hosts.parse() == Ok(sizes[size]), "it planned {hosts} hosts");
        peaks[size] = peaks[size].max(peak.parse::<f64>()? / 1024.0);
        Ok(())
    };
    let mut first_run = |size: usize| {
        let out = tmpfs_folder()?;
        let first = cost(|| once(size, &out))?;
        // A second run, over the tree of the first, also holds the old index, which counts for the peak of memory.
        once(size, &out).map(|()| first)
    };
    let [small, large] = medians(5, || Ok([first_run(0)?, first_run(1)?]))?;
    let measure = "100,000 hosts from an inventory to tmpfs, with BGP checks, CPU";
    compare(measure, large.cpu, "10,000 hosts", small.cpu, Some(12.0));
    compare("The same, wall", large.wall, "10,000 hosts", small.wall, Some(12.0));
    compare("The same, CPU outside the kernel", large.user, "10,000 hosts", small.user, None);
    limit("Peak memory at 10,000 hosts", peaks[0], 64.0, " MiB");
    limit("Peak memory at 100,000 hosts", peaks[1], 400.0, " MiB");
    Ok(())
}

/// Looks up every group of an inventory that has one for each host.
pub fn groups() -> Result<()> {
    let load = |count: u32| {
        let text: String = (0..count).map(|number| format!("[rack_{number}]\nworker-{number}\n")).collect();
        Inventory::from_text("hosts.ini", &text).map(|inventory| (inventory, count))
    };
    let find_all = |(inventory, count): &(Inventory, u32)| {
        let groups = (0..*count).filter_map(|number| inventory.find_group(&format!("rack-{number}")));
        ensure!(groups.map(|group| group.len()).sum::<usize>() == *count as usize, "a group was not found");
        Ok(())
    };
    let (small, large) = (load(HOSTS / 10)?, load(HOSTS)?);
    let [small, large] = medians(21, || Ok([cost(|| find_all(&small))?, cost(|| find_all(&large))?]))?;
    compare("`find_group` for each of 10,000 groups, CPU", large.cpu, "1,000 groups", small.cpu, Some(15.0));
    Ok(())
}

#[test]
fn the_inventory_plans_with_bgp() -> Result<()> {
    let plan = workload::plan_with_bgp(&Inventory::from_text("hosts.yaml", &inventory(12)?)?)?;
    assert_eq!(plan.hosts().len(), 12);
    Ok(())
}
