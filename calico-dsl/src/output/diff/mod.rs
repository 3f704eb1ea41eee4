//! What a plan would change in an earlier tree, and what each change does to a running cluster.

mod class;
mod cluster;
mod effect;
mod felix;
mod hosts;
mod kinds;
mod likeness;
mod live;
pub(super) mod migration;
pub(super) mod migration_rules;
mod objects;
mod operator;
pub(super) mod policy;
mod policy_limits;
mod programs;
pub(super) mod release;
mod steps;
pub(super) mod warnings;

pub use effect::Effect;
pub(super) use hosts::{Comparison, HostChanges};

use std::collections::HashSet;

use self::migration::Migration;
use super::folder::Folder;
use super::index::Index;
use super::outline::Outline;
use super::{against_live, running};
use crate::calico::policy::Flows;
use crate::calico::policy::transition::Transition;
use crate::live::outcome::outcomes;
use crate::live::running::Running;
use crate::model::Plan;
use crate::rule::{Diagnostic, Error};
use crate::value::Name;

/// The changes from a tree to a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff {
    changes: Vec<Change>,
    migrations: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    flows: Vec<Flows>,
}

impl Diff {
    /// `hosts` has the changes of the hosts that `plan` has.
    pub(super) fn new(folder: &Folder<Index>, plan: &Plan, new: &Index, mut hosts: HostChanges) -> Result<Self, Error> {
        let mut documents = cluster::applied(folder, plan, new)?;
        let Some((index, old)) = folder.record().zip(Outline::of_tree(folder)) else {
            documents.extend(hosts.into_changes());
            return Ok(Self { changes: documents, migrations: Vec::new(), warnings: Vec::new(), flows: Vec::new() });
        };
        let planned = Outline::of_plan(plan)?;
        let departed = warnings::departed(&old, &planned);
        hosts.append(HostChanges::of_removed(&mut folder.cursor(), index, new, &departed)?);
        documents.extend(hosts.into_changes());

        Ok(Self::between(&old, &planned, plan, documents, warnings::left_applied(folder, plan, new)?))
    }

    /// The same against a dump. The folder's earlier tree stands in for hosts' files, and for manifests that the dump
    /// tells nothing of.
    pub(super) fn of_running(
        folder: &Folder<Index>,
        plan: &Plan,
        new: &Index,
        mut hosts: HostChanges,
        running: &Running<'_>,
    ) -> Result<Self, Error> {
        let outcomes = outcomes(plan, running);
        let earlier = Outline::of_tree(folder);
        let [old, planned] = running::outlines(plan, running, &outcomes, earlier.as_ref())?;
        let mut documents = live::changes(&outcomes);
        if let Some((index, earlier)) = folder.record().zip(earlier) {
            let known: HashSet<_> = outcomes.iter().filter(|it| it.is_known).map(|it| it.object.kind()).collect();
            let told =
                plan.manifests().iter().filter(|it| it.objects().iter().all(|object| known.contains(object.kind())));
            let told: HashSet<_> = told.map(super::index::manifest_path).collect();
            documents.extend(cluster::applied(folder, plan, new)?.into_iter().filter(|it| !told.contains(&it.subject)));
            let departed = warnings::departed(&earlier, &planned);
            hosts.append(HostChanges::of_removed(&mut folder.cursor(), index, new, &departed)?);
            documents.extend(hosts.into_changes());
        }
        let mut diff = Self::between(&old, &planned, plan, documents, against_live::not_compared(&outcomes));
        // The dump has the pods' MTU in the CNI file, and the earlier tree's may be out of date.
        diff.changes.retain(|change| change.subject != "pod MTU" || running.config_map.is_none());
        Ok(diff)
    }

    fn between(
        old: &Outline,
        new: &Outline,
        plan: &Plan,
        documents: Vec<Change>,
        more_warnings: impl IntoIterator<Item = Diagnostic>,
    ) -> Self {
        let needed = migration::needed(old, new, plan);
        let migrations = needed.iter().map(Migration::diagnostic).collect();
        let settings = cluster::settings(&old.cluster, &new.cluster, &documents);
        let changes = needed.into_iter().map(Migration::into_change).chain(settings).chain(documents).collect();
        let mut warnings = warnings::between(old, new, plan);
        warnings.extend(more_warnings);
        warnings.retain(|warning| !plan.cluster().waives(warning));
        Self { changes, migrations, warnings, flows: Vec::new() }
    }

    pub(super) fn with_policy(mut self, plan: &Plan, Transition { flows, warnings }: Transition) -> Self {
        self.warnings.extend(warnings.into_iter().filter(|warning| !plan.cluster().waives(warning)));
        Self { flows, ..self }
    }

    /// The connections that policy treats otherwise than before. Without a dump's pods, one pod stands for each kind
    /// that a selector picks.
    pub fn flows(&self) -> &[Flows] {
        &self.flows
    }

    /// Whether the plan changes nothing.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The cluster's changes, with migrations first, and then the hosts' by subject.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The errors with which a write is refused, unless their codes are acknowledged. Each is also a change.
    pub fn migrations(&self) -> &[Diagnostic] {
        &self.migrations
    }

    /// What the operator must see to, beyond rolling the changes out.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

/// One thing that changes: in the cluster, or alike on some hosts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    subject: String,
    hosts: Vec<Name>,
    old: Option<String>,
    new: Option<String>,
    effects: Vec<Effect>,
}

impl Change {
    fn new(subject: impl Into<String>, old: Option<String>, new: Option<String>, mut effects: Vec<Effect>) -> Self {
        effects.sort();
        effects.dedup();
        if effects.is_empty() {
            effects.push(Effect::Harmless);
        }
        Self { subject: subject.into(), hosts: Vec::new(), old, new, effects }
    }

    /// A file's path on its hosts, a manifest's path in the tree, or words such as `pod MTU`.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// The hosts on which it changes alike, apart from their own names and addresses. None for the cluster.
    pub fn hosts(&self) -> &[Name] {
        &self.hosts
    }

    /// The text before, on the first of the hosts; `None` for something new.
    pub fn old_text(&self) -> Option<&str> {
        self.old.as_deref()
    }

    /// The text after, on the first of the hosts; `None` for something removed.
    pub fn new_text(&self) -> Option<&str> {
        self.new.as_deref()
    }

    /// What rolling it out does: [`Effect::Harmless`] alone, or one or more of the others.
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }
}

/// An entry of the index, as lines to compare.
fn lines(entry: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(entry).unwrap_or_else(|error| error.to_string()) + "\n"
}
