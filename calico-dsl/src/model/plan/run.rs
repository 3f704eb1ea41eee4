//! Calls the components of one host, and renders what they add.

use std::borrow::Cow;
use std::cell::Cell;

use super::view::ClusterView;
use crate::model::artifact::host_review;
use crate::model::{File, Host, HostContext, HostPlan, Manifest, NetworkDirectory};
use crate::rule::Diagnostic;

/// How much of a host a component looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::model) enum Reads {
    Nothing,
    Labels,
    Host,
    /// What other components added, in which the host's name and addresses stand.
    Documents,
}

/// What all hosts are planned from.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub cluster: &'a ClusterView,
    pub manifests: &'a [Manifest],
}

/// What some of a host's components added, before anything is derived from it.
pub(super) struct Draft {
    pub plan: HostPlan,
    pub findings: Vec<Diagnostic>,
    /// For each of the host's components, in the order in which they are called.
    pub reads: Vec<Reads>,
}

/// A finished host.
pub(super) struct Run<'a> {
    pub plan: HostPlan,
    /// In the order of the plan's files.
    pub texts: Vec<Cow<'a, str>>,
    pub findings: Vec<Diagnostic>,
    pub reads: Vec<Reads>,
}

impl Runner<'_> {
    /// Plans the host at that place by itself.
    pub(super) fn alone(self, at: usize) -> Run<'static> {
        self.finish(at, self.call(at, self.cluster.host(at), HostPlan::default(), |_| true), |_| None)
    }

    /// Has the chosen components of the host at that place add to `plan`. They are shown `host`.
    pub(super) fn call(self, at: usize, host: &Host, mut plan: HostPlan, is_chosen: impl Fn(usize) -> bool) -> Draft {
        let Self { cluster, manifests } = self;
        let roles = cluster.roles(at);
        let leaves: Vec<_> = roles
            .iter()
            .flat_map(|&role| cluster.assignments[role].leaves().into_iter().map(move |leaf| (role, leaf)))
            .map(|(role, leaf)| (role, leaf, Cell::new(Reads::Nothing)))
            .collect();
        let mut findings = Vec::new();
        for is_amending in [false, true] {
            for (number, (role, leaf, reads)) in leaves.iter().enumerate() {
                if !is_chosen(number) || !cluster.admits(leaf) {
                    continue;
                }
                let (role, field, findings, plan) = (*role, leaf.field.name, &mut findings, &mut plan);
                let context = &mut HostContext { cluster, role, roles, field, host, reads, manifests, findings, plan };
                if is_amending { leaf.hooks.amend_host(context) } else { leaf.hooks.plan_host(context) }
            }
        }
        Draft { plan, findings, reads: leaves.iter().map(|(.., reads)| reads.get()).collect() }
    }

    /// Derives the rest of a draft, and renders each file for which `ready` has no text.
    pub(super) fn finish<'t>(self, at: usize, draft: Draft, ready: impl Fn(&File) -> Option<Cow<'t, str>>) -> Run<'t> {
        let Draft { mut plan, mut findings, reads } = draft;
        let texts = plan.finish(self.cluster.role_names(at), ready, &mut findings);
        let networks = self.cluster.of_host(at).chain(self.cluster.all()).map(|NetworkDirectory(directory)| directory);
        findings.extend(host_review::review(&plan, networks));
        Run { plan, texts, findings, reads }
    }
}
