//! Plans hosts that are alike only once.
//!
//! Hosts are grouped by all that a component can learn without asking for the host itself. One of
//! each group is planned. If no component asked, its result stands for the group, with each host's
//! name and addresses spliced in. Otherwise every host of the group is planned by itself.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use rayon::prelude::*;

use super::splice::{self, Stencil};
use super::{RenderedHost, World};
use crate::model::{Host, HostContext, HostPlan, Manifest, Profile};
use crate::rule::Diagnostic;
use crate::value::{Cidr, Family};

/// Below this, planning a stand-in as well costs more than it saves.
const SMALLEST_BATCH: usize = 3;

/// How much of a host its components looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::model) enum Reads {
    Nothing,
    Labels,
    Host,
}

/// One pass of a host's components.
pub(super) struct Run {
    pub plan: HostPlan,
    pub texts: Vec<String>,
    findings: Vec<Diagnostic>,
    reads: Reads,
}

impl Run {
    /// Plans `host` with the roles of the host at that place.
    pub(super) fn new(world: &World, manifests: &[Manifest], at: usize, host: &Host) -> Self {
        let (mut plan, mut findings, reads) = (HostPlan::default(), Vec::new(), Cell::new(Reads::Nothing));
        let roles = world.roles(at);
        let leaves: Vec<_> = roles
            .iter()
            .flat_map(|&role| world.assignments[role].leaves().into_iter().map(move |leaf| (role, leaf)))
            .collect();
        for is_amending in [false, true] {
            for (role, leaf) in leaves.iter().filter(|(_, leaf)| world.admits(leaf)) {
                let (role, field, findings, plan) = (*role, leaf.field.name, &mut findings, &mut plan);
                let context =
                    &mut HostContext { world, role, roles, field, host, reads: &reads, manifests, findings, plan };
                if is_amending { leaf.hooks.amend_host(context) } else { leaf.hooks.plan_host(context) }
            }
        }
        let texts = plan.finish(world.role_names(at), &mut findings);
        Self { plan, texts, findings, reads: reads.get() }
    }
}

struct Batch {
    profile: Arc<Profile>,
    stencils: Vec<Stencil>,
}

pub(super) struct Batches {
    batches: Vec<Batch>,
    /// For each host, its batch if it has one.
    of_host: Vec<Option<u32>>,
}

/// What checking one group of hosts found.
#[derive(Default)]
struct Outcome {
    batches: Vec<(Batch, Vec<usize>)>,
    /// A finding, the first host that has it, and how many have it.
    findings: Vec<(Diagnostic, usize, usize)>,
}

impl Outcome {
    fn join(mut self, other: Self) -> Self {
        self.batches.extend(other.batches);
        self.findings.extend(other.findings);
        self
    }
}

impl Batches {
    pub(super) fn new(world: &World, manifests: &[Manifest], findings: &mut Vec<Diagnostic>) -> Self {
        let likeness = |at: usize| {
            let host = world.host(at);
            let family = |family| (host.address_of(family).is_some(), host.subnet(family).map(Cidr::prefix_length));
            let stated = (host.as_number().is_some(), host.router_id().is_some());
            (world.roster.entries[at].role_set, Family::BOTH.map(family), stated, host.architecture())
        };
        let groups = group(0..world.hosts().len(), likeness);
        let mut outcome = check_all(world, manifests, groups, Reads::Nothing);

        let mut this = Self { batches: Vec::new(), of_host: vec![None; world.hosts().len()] };
        for ((batch, hosts), number) in outcome.batches.into_iter().zip(0..) {
            hosts.into_iter().for_each(|at| this.of_host[at] = Some(number));
            this.batches.push(batch);
        }

        // A role's mistake is the same on all its hosts, so it is reported once.
        outcome.findings.sort_by_key(|(_, at, _)| *at);
        let mut places: HashMap<_, usize> = HashMap::new();
        for (finding, at, count) in outcome.findings {
            let mut others = count;
            let place = *places.entry((finding.code(), finding.message())).or_insert_with(|| {
                others -= 1;
                findings.push(world.host(at).locate(finding));
                findings.len() - 1
            });
            findings[place].add_hosts(others);
        }
        this
    }

    pub(super) fn render<'a>(&'a self, world: &'a World, manifests: &[Manifest], at: usize) -> RenderedHost<'a> {
        let host = world.host(at);
        if let Some(batch) = self.of_host[at].map(|number| &self.batches[number as usize]) {
            return RenderedHost {
                host,
                profile: batch.profile.clone(),
                contents: splice::fill(&batch.stencils, host),
            };
        }
        let run = Run::new(world, manifests, at, host);
        RenderedHost {
            host,
            profile: Arc::new(run.plan.into_profile()),
            contents: run.texts.into_iter().map(Cow::Owned).collect(),
        }
    }
}

/// Groups in the order of their first members. Neighbours are mostly alike, which saves hashing them.
fn group<K: Hash + Eq + Clone>(hosts: impl Iterator<Item = usize>, key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let (mut groups, mut places, mut last) = (Vec::<Vec<usize>>::new(), HashMap::new(), None);
    for at in hosts {
        let key = key(at);
        let place = match &last {
            Some((same, place)) if *same == key => *place,
            _ => *places.entry(key.clone()).or_insert(groups.len()),
        };
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(at);
        last = Some((key, place));
    }
    groups
}

fn check_all(world: &World, manifests: &[Manifest], groups: Vec<Vec<usize>>, alike_in: Reads) -> Outcome {
    groups.into_par_iter().map(|hosts| check(world, manifests, hosts, alike_in)).reduce(Outcome::default, Outcome::join)
}

fn check(world: &World, manifests: &[Manifest], hosts: Vec<usize>, alike_in: Reads) -> Outcome {
    let (at, host) = (hosts[0], world.host(hosts[0]));
    let mut first = Run::new(world, manifests, at, host);
    let shared = |findings: Vec<Diagnostic>| findings.into_iter().map(|finding| (finding, at, hosts.len())).collect();
    if hosts.len() == 1 {
        return Outcome { batches: Vec::new(), findings: shared(first.findings) };
    }
    if first.reads == Reads::Labels && alike_in == Reads::Nothing {
        return check_all(world, manifests, group(hosts.into_iter(), |at| world.host(at).labels()), Reads::Labels);
    }
    if first.reads <= alike_in && hosts.len() >= SMALLEST_BATCH {
        let model = Run::new(world, manifests, at, &splice::stand_in(host));
        let findings = std::mem::take(&mut first.findings);
        if model.findings == findings
            && let Some(stencils) = splice::cut(&model, &first, host)
            && let profile = model.plan.into_profile()
            && profile == first.plan.into_profile()
        {
            let findings = shared(findings);
            return Outcome { batches: vec![(Batch { profile: Arc::new(profile), stencils }, hosts)], findings };
        }
    }
    check_all(world, manifests, hosts.into_iter().map(|at| vec![at]).collect(), Reads::Host)
}
