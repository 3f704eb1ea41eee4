//! Sorts hosts into batches, and gathers the findings of all hosts.
//!
//! Hosts are grouped by all that a component can learn without asking for the host itself.

use std::hash::Hash;

use indexmap::IndexMap;

use super::batch::{Batch, Planned};
use super::run::{Reads, Runner};
use crate::model::threads;
use crate::rule::Diagnostic;
use crate::value::{Cidr, Family};

/// Below this, planning a stand-in and proving it cost more than they save.
const SMALLEST_BATCH: usize = 3;

pub(super) struct Batches {
    batches: Vec<Batch>,
    /// For each host, its batch if it has one.
    of_host: Vec<Option<u32>>,
}

/// What checking some hosts found.
#[derive(Default)]
struct Outcome {
    batches: Vec<(Batch, Vec<usize>)>,
    /// A finding, the first host that has it, and how many have it.
    findings: Vec<(Diagnostic, usize, usize)>,
}

impl Outcome {
    fn add(&mut self, findings: Vec<Diagnostic>, hosts: &[usize]) {
        self.findings.extend(findings.into_iter().map(|finding| (finding, hosts[0], hosts.len())));
    }

    fn add_each(&mut self, hosts: &[usize], findings: impl Fn(usize) -> Vec<Diagnostic> + Send + Sync) {
        for (at, findings) in hosts.iter().zip(threads::map(hosts.to_vec(), findings)) {
            self.add(findings, &[*at]);
        }
    }

    fn join(mut self, other: Self) -> Self {
        self.batches.extend(other.batches);
        self.findings.extend(other.findings);
        self
    }
}

impl Batches {
    pub(super) fn new(runner: Runner<'_>, findings: &mut Vec<Diagnostic>) -> Self {
        let cluster = runner.cluster;
        let likeness = |at: usize| {
            let host = cluster.host(at);
            let family = |family| (host.address_of(family).is_some(), host.subnet(family).map(Cidr::prefix_length));
            let stated = (host.as_number().is_some(), host.router_id().is_some());
            (cluster.roster.entries[at].role_set, Family::BOTH.map(family), stated, host.architecture())
        };
        let hosts: Vec<_> = (0..cluster.hosts().len()).collect();
        let mut outcome = check_all(runner, group(&hosts, likeness), Reads::Nothing);

        let mut this = Self { batches: Vec::new(), of_host: vec![None; cluster.hosts().len()] };
        for ((batch, hosts), number) in outcome.batches.into_iter().zip(0..) {
            hosts.into_iter().for_each(|at| this.of_host[at] = Some(number));
            this.batches.push(batch);
        }

        // A role's mistake is the same on all its hosts, so it is reported once.
        outcome.findings.sort_by_key(|(_, at, _)| *at);
        let mut distinct = IndexMap::<_, Diagnostic>::new();
        for (finding, at, count) in outcome.findings {
            distinct
                .entry((finding.code(), finding.message()))
                .and_modify(|known| known.add_hosts(count))
                .or_insert_with(|| {
                    let mut first = cluster.host(at).locate(finding);
                    first.add_hosts(count - 1);
                    first
                });
        }
        findings.extend(distinct.into_values());
        this
    }

    pub(super) fn plan(&self, runner: Runner<'_>, at: usize) -> Planned<'_> {
        plan(runner, self.of_host[at].map(|number| &self.batches[number as usize]), at)
    }
}

fn plan<'a>(runner: Runner<'_>, batch: Option<&'a Batch>, at: usize) -> Planned<'a> {
    batch.and_then(|batch| batch.spliced(runner, at)).unwrap_or_else(|| runner.alone(at).into())
}

/// Groups in the order of their first members. Neighbours are mostly alike, which saves hashing them.
fn group<K: Hash + Eq>(hosts: &[usize], key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let mut groups = IndexMap::<K, Vec<usize>>::new();
    for neighbours in hosts.chunk_by(|a, b| key(*a) == key(*b)) {
        groups.entry(key(neighbours[0])).or_default().extend(neighbours);
    }
    groups.into_values().collect()
}

fn check_all(runner: Runner<'_>, groups: Vec<Vec<usize>>, alike_in: Reads) -> Outcome {
    threads::map(groups, |hosts| check(runner, hosts, alike_in)).into_iter().fold(Outcome::default(), Outcome::join)
}

fn check(runner: Runner<'_>, mut hosts: Vec<usize>, alike_in: Reads) -> Outcome {
    let mut outcome = Outcome::default();
    if hosts.len() >= SMALLEST_BATCH {
        let reads = runner.alone(hosts[0]).reads;
        if reads.contains(&Reads::Labels) && alike_in == Reads::Nothing {
            return check_all(runner, group(&hosts, |at| runner.cluster.host(at).labels()), Reads::Labels);
        }
        if let Some((batch, members)) = Batch::new(runner, &hosts, &reads) {
            if batch.has_readers() {
                outcome.add_each(&members, |at| plan(runner, Some(&batch), at).findings);
            } else {
                outcome.add(batch.warnings.clone(), &members);
            }
            let mut inside = members.iter().peekable();
            hosts.retain(|at| inside.next_if_eq(&at).is_none());
            outcome.batches.push((batch, members));
        }
    }
    outcome.add_each(&hosts, |at| runner.alone(at).findings);
    outcome
}
