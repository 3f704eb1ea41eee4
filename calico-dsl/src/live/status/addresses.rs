//! The addresses and blocks that are free, and those that have leaked.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rules::{EXHAUSTED, LEAK, NO_BLOCK};
use super::{Report, Subject, some};
use crate::calico::kinds::ipam::IpReservationSpec;
use crate::format::kubernetes::CALICO;
use crate::state::keyed::{items, text};
use crate::value::{Cidr, Family, RangeMap};

/// An address that was given out later than this before the dump may be that of a pod which the dump has missed.
const CLOCK_SKEW: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PoolRow {
    pub name: String,
    pub range: Cidr,
    pub used: u64,
    /// These two stop at `u64::MAX`.
    pub free: u64,
    pub free_blocks: u64,
}

/// The `spec` of an IPAMBlock.
#[derive(Deserialize)]
struct Block {
    cidr: Cidr,
    affinity: Option<String>,
    /// For each address that is given out, its place in `attributes`.
    allocations: Option<Vec<Option<usize>>>,
    attributes: Option<Vec<Attributes>>,
}

#[derive(Deserialize)]
struct Attributes {
    secondary: Option<BTreeMap<String, String>>,
}

impl Block {
    /// Each address that is given out, with what is noted of its holder.
    fn held(&self) -> impl Iterator<Item = (IpAddr, Option<&BTreeMap<String, String>>)> {
        self.allocations.iter().flatten().zip(0..).filter_map(|(place, offset)| {
            let place = (*place)?;
            Some((self.cidr.nth(offset)?, self.attributes.as_ref().and_then(|all| all.get(place)?.secondary.as_ref())))
        })
    }
}

pub(super) fn check(subject @ Subject { live, .. }: Subject<'_>, report: &mut Report) {
    if !live.mentions(CALICO, "IPAMBlock") {
        return report.unseen("the addresses in use");
    }
    let blocks = live.of_kind(CALICO, "IPAMBlock").filter_map(|it| it.data().spec::<Block>());
    let blocks: RangeMap<_> = blocks.map(|block| (block.cidr, block)).collect();
    pools(subject, &blocks, report);
    if live.mentions("", "Pod") && live.mentions("", "Node") {
        leaks(subject, &blocks, report);
    } else {
        report.unseen("leaked addresses, which only the Nodes and all pods tell");
    }
}

/// The reserved ranges, of which none lies in another.
fn reserved(subject: Subject<'_>) -> RangeMap<()> {
    let stated = subject.found.all::<IpReservationSpec>().flat_map(|(_, spec)| spec.reserved.unwrap_or_default());
    let mut ranges: Vec<_> = stated.map(|it| it.range()).collect();
    ranges.sort();
    ranges.dedup_by(|later, first| first.covers(*later));
    ranges.into_iter().map(|range| (range, ())).collect()
}

fn pools(subject @ Subject { found, .. }: Subject<'_>, blocks: &RangeMap<Block>, report: &mut Report) {
    let (reserved, mut giving) = (reserved(subject), BTreeMap::<_, Vec<_>>::new());
    for setting in found.settings.iter().filter(|it| it.object.kind() == "IPPool") {
        let spec = &setting.fields["spec"];
        let Ok(range) = text(&spec["cidr"]).parse::<Cidr>() else { continue };
        let prefix = spec["blockSize"].as_u64().and_then(|it| it.try_into().ok());
        let Some(block) = prefix.and_then(|it| Cidr::containing(range.network(), it).ok()) else { continue };
        let own = || blocks.overlapping(range).map(|(_, block)| block);
        let (used, unreserved) = own().flat_map(Block::held).fold((0, 0), |(used, unreserved), (address, _)| {
            (used + 1, unreserved + u128::from(reserved.get(address).is_none()))
        });
        let barred: u128 = reserved.overlapping(range).map(|(it, ())| it.size().min(range.size())).sum();
        let claimed = own().filter(|it| it.affinity.is_some()).count() as u128;
        let left = |all: u128, taken| u64::try_from(all.saturating_sub(taken)).unwrap_or(u64::MAX);
        let (free, free_blocks) =
            (left(range.size(), barred.saturating_add(unreserved)), left(range.size() / block.size(), claimed));
        let row = PoolRow { name: setting.object.name().to_owned(), range, used, free, free_blocks };
        if gives_pods_addresses(spec) {
            giving.entry((range.family() == Family::V6, text(&spec["nodeSelector"]))).or_default().push(row.clone());
        }
        report.pools.push(row);
    }
    // A node takes from any pool that selects it.
    for ((is_v6, selector), own) in &giving {
        let all = || own.iter().chain(giving.get(&(*is_v6, "")).into_iter().flatten().filter(|_| !selector.is_empty()));
        let names = Vec::from_iter(
            own.iter().map(|it| format!("the pool `{}` ({}) has {} in use", it.name, it.range, it.used)),
        );
        if all().all(|pool| pool.free == 0) {
            report.find(&EXHAUSTED, some(&names));
        } else if all().all(|pool| pool.free_blocks == 0) {
            report.find(&NO_BLOCK, some(&names));
        }
    }
}

fn gives_pods_addresses(spec: &Value) -> bool {
    let uses = items(&spec["allowedUses"]);
    (uses.is_empty() || uses.iter().any(|it| it == "Workload"))
        && spec["disabled"] != true
        && spec["assignmentMode"] != "Manual"
}

fn leaks(subject @ Subject { live, found, .. }: Subject<'_>, blocks: &RangeMap<Block>, report: &mut Report) {
    // On etcd, Calico may have another name for a node than Kubernetes has.
    let names = found.machines.iter().flat_map(|it| [it.name.as_str(), text(&it.calico["metadata"]["name"])]);
    let (nodes, settled): (HashSet<_>, _) = (names.collect(), subject.time().checked_sub(CLOCK_SKEW));
    let (mut of_pods, mut of_nodes) = (Vec::new(), Vec::new());
    for (range, block) in blocks.entries() {
        if let Some(node) =
            block.affinity.as_ref().and_then(|it| it.strip_prefix("host:")).filter(|it| !nodes.contains(it))
        {
            of_nodes.push(format!("the block {range} for the node `{node}`"));
            continue;
        }
        for (address, holder) in block.held() {
            let noted = |key| holder.and_then(|all| all.get(key)).map(String::as_str);
            // A virtual machine keeps its address from one pod to the next.
            let Some((namespace, name)) = noted("namespace").zip(noted("pod")).filter(|_| noted("vmi-name").is_none())
            else {
                continue;
            };
            if live.find("", "Pod", namespace, name).is_none() && noted("timestamp").and_then(time_of) < settled {
                of_pods.push(format!("{address} for the pod {namespace}/{name}"));
            }
        }
    }
    [of_nodes, of_pods].iter().filter(|all| !all.is_empty()).for_each(|all| report.find(&LEAK, some(all)));
}

/// A time as Go prints one in UTC: `2026-01-31 12:00:00.123 +0000 UTC`.
fn time_of(text: &str) -> Option<SystemTime> {
    humantime::parse_rfc3339_weak(text.strip_suffix(" +0000 UTC")?).ok()
}
