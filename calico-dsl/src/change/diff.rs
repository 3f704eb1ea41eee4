//! What a plan would change, and what each change does to a running cluster.

use serde_json::Value;

use super::baselines::Baselines;
use super::effects::{Effects, replaces_pods};
use super::migration::{Migration, has_no_machine_in_common};
use super::outcome::Outcome;
use super::reconcile::Verb;
use super::{Effect, warnings};
use crate::calico::felix::FelixSpec;
use crate::calico::kinds::Kind;
use crate::calico::policy::Flows;
use crate::calico::policy::transition::{CUT_ON_THE_WAY, Transition};
use crate::calico::rollout::NODE_UNIT;
use crate::model::Plan;
use crate::rule::Diagnostic;
use crate::state::Baseline;
use crate::state::difference::{Difference, between};
use crate::state::withheld::Screen;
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
    /// `documents` are the changes to objects and to hosts' files.
    pub(crate) fn new(
        plan: &Plan,
        baselines: &Baselines,
        documents: Vec<Change>,
        more_warnings: Vec<Diagnostic>,
        transition: Option<Transition<'_>>,
    ) -> Self {
        let (needed, nearest) = (baselines.migrations(), baselines.nearest());
        let mut migrations: Vec<_> = needed.iter().map(Migration::diagnostic).collect();
        if migrations.iter().all(|known| *known.rule() != CUT_ON_THE_WAY) {
            migrations.extend(transition.iter().flat_map(Transition::cuts));
        }
        let settings = nearest.map(|sides| settings(sides, &documents)).unwrap_or_default();
        let mut changes: Vec<_> =
            needed.into_iter().map(Migration::into_change).chain(settings).chain(documents).collect();
        if nearest.is_none() {
            changes.iter_mut().for_each(|change| change.effects = vec![Effect::Unknown]);
        }
        let flows = transition.iter().flat_map(Transition::flows).collect();
        let mut warnings = [warnings::of(baselines, plan), more_warnings].concat();
        warnings.retain(|warning| !plan.cluster().waives(warning));
        Self { changes, migrations, warnings, flows }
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

    /// The errors with which a write is refused, unless their codes are acknowledged.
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
    pub(crate) fn new(
        subject: impl Into<String>,
        old: Option<String>,
        new: Option<String>,
        mut effects: Vec<Effect>,
    ) -> Self {
        effects.sort();
        effects.dedup();
        if effects.is_empty() {
            effects.push(Effect::Harmless);
        }
        Self { subject: subject.into(), hosts: Vec::new(), old, new, effects }
    }

    pub(crate) fn on(self, hosts: Vec<Name>) -> Self {
        Self { hosts, ..self }
    }

    /// The fields of a dumped object that behave differently afterwards. `None` if there are none.
    pub(crate) fn of_outcome(outcome: &Outcome<'_>, effects: &Effects) -> Option<Self> {
        let differences = between(&outcome.old, &outcome.new, true);
        let screen = Screen::new(outcome.object.id(), &outcome.stated);
        let lines = |side: fn(&Difference) -> &Value| -> String {
            let stated = differences.iter().filter(|it| !side(it).is_null());
            stated.map(|it| format!("{}: {}\n", it.path, screen.applied(&it.keys(), side(it)))).collect()
        };
        let new = match outcome.verb {
            Some(Verb::Delete | Verb::Drain) => None,
            _ if !differences.is_empty() || outcome.live.is_none() => Some(lines(|it| &it.new)),
            _ if replaces_pods(outcome) => Some("(the pods' template is spelt in another way)\n".to_owned()),
            _ if outcome.is_respelt && FelixSpec::INFO.covers(outcome.object.id()) => {
                Some("(settings move here from calico-node's variables)\n".to_owned())
            }
            _ => return None,
        };
        Some(Self::new(outcome.object.title(), outcome.live.map(|_| lines(|it| &it.old)), new, effects.of(outcome)))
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

/// The settings whose change needs no migration. `documents` are the changes to the files and manifests that hold them.
fn settings(sides @ [old, _]: [&Baseline; 2], documents: &[Change]) -> Vec<Change> {
    let restarts_node = |effect: &&Effect| match effect {
        Effect::Restarts(service) => *service == NODE_UNIT,
        Effect::RestartsPods(workload) => workload.ends_with("/calico-node"),
        _ => false,
    };
    let restarts: Vec<_> = documents.iter().flat_map(Change::effects).filter(restarts_node).cloned().collect();
    let mut changes = Vec::new();
    let mut compare = |subject: &str, [old, new]: [Option<String>; 2], effects| {
        changes.extend((old != new).then(|| Change::new(subject, old, new, effects)));
    };
    compare("Calico version", sides.map(|side| side.release.map(|version| format!("{version}\n"))), restarts.clone());
    if !has_no_machine_in_common(sides.map(|side| side.etcd_members.iter().map(String::as_str))) {
        let members = sides.map(|side| (!side.etcd_members.is_empty()).then(|| side.etcd_members.join("\n") + "\n"));
        compare("etcd members", members, restarts);
    }
    if old.release.is_some() {
        compare("pod MTU", sides.map(|side| side.pod_mtu.map(|mtu| format!("{mtu}\n"))), vec![Effect::RecreatePods]);
    }
    changes
}
