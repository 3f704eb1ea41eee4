//! `status`: the nodes, the pools and each finding. And `dump`, which saves what `status` would read.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;

use serde_json::json;

use super::check::entry;
use super::console::{self, Console, GREEN, RED, count, paint, table};
use crate::live::status::NodeRow;
use crate::live::{Live, Status};
use crate::rule::{Diagnostic, Error};

/// The text has at most so many nodes, and so many findings of one code.
const MOST: usize = 20;

pub(super) fn dump(console: &mut Console, live: &Live, folder: &Path) -> Result<(), Error> {
    console.print(format_args!("{}: {}\n", live.write(folder)?.display(), count(live.objects().len(), "object")));
    Ok(())
}

pub(super) fn run(console: &mut Console, status: &Status, as_json: bool) {
    let findings = status.findings();
    if !findings.is_empty() {
        console.fail(console::Status::Findings);
    }
    if as_json {
        let findings = Vec::from_iter(findings.iter().map(|finding| entry("", finding)));
        let report =
            json!({ "nodes": status.nodes, "pools": status.pools, "findings": findings, "unseen": status.unseen() });
        return console.print_raw(format!("{report:#}\n"));
    }
    console.print(nodes(status) + &pools(status));
    let mut shown = HashMap::<_, usize>::new();
    let is_shown = |it: &&Diagnostic| *shown.entry(it.code()).and_modify(|count| *count += 1).or_insert(1) <= MOST;
    let first: Vec<_> = findings.iter().filter(is_shown).collect();
    first.iter().for_each(|finding| console.print(console::described(finding)));
    status.unseen().iter().for_each(|what| console.print(format_args!("not seen: {what}\n")));
    let more = if first.len() < findings.len() { "; `--format json` has them all" } else { "" };
    console.print(match findings.len() {
        0 => format!("{}\n", paint(GREEN, "All that was seen is as planned, and well.")),
        number => format!("{}{more}\n", paint(RED.bold(), count(number, "finding"))),
    });
}

fn nodes(status: &Status) -> String {
    let mut all: Vec<_> = status.nodes.iter().collect();
    all.sort_by_key(|(_, row)| !row.has_findings);
    let ready = |is_ready: Option<bool>| is_ready.map_or("-", |it| if it { "ready" } else { "not ready" }).to_owned();
    let listed = |all: &[IpAddr]| match all {
        [] => "-".to_owned(),
        _ => Vec::from_iter(all.iter().map(IpAddr::to_string)).join(","),
    };
    let cells = |(name, row): &(_, &NodeRow)| {
        let sessions = row.sessions.map_or_else(|| "-".to_owned(), |[up, planned]| format!("{up}/{planned}"));
        let verdict = if row.has_findings { "see below" } else { "none" }.to_owned();
        [
            format!("{name}"),
            ready(row.is_kubelet_ready),
            ready(row.is_calico_ready),
            listed(&row.addresses),
            listed(&row.tunnel_addresses),
            sessions,
            verdict,
        ]
    };
    let head = ["NODE", "KUBELET", "CALICO", "ADDRESS", "TUNNEL", "BGP", "FINDINGS"].map(str::to_owned);
    let rows = Vec::from_iter([head].into_iter().chain(all.iter().take(MOST).map(cells)));
    match all.get(MOST..).unwrap_or_default() {
        _ if all.is_empty() => String::new(),
        [] => table(&rows) + "\n",
        rest => {
            let troubled = rest.iter().filter(|(_, row)| row.has_findings).count();
            format!("{}and {} more, {troubled} of them with findings\n\n", table(&rows), rest.len())
        }
    }
}

fn pools(status: &Status) -> String {
    let figure = |number: u64| if number > u32::MAX.into() { "plenty".to_owned() } else { number.to_string() };
    let pools = status
        .pools
        .iter()
        .map(|it| [it.name.clone(), it.range.to_string(), figure(it.used), figure(it.free), figure(it.free_blocks)]);
    let head = ["POOL", "RANGE", "USED", "FREE", "FREE BLOCKS"].map(str::to_owned);
    if status.pools.is_empty() { String::new() } else { table(&Vec::from_iter([head].into_iter().chain(pools))) + "\n" }
}
