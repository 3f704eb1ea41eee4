//! Does once what is the same for hosts that are alike.
//!
//! The components that never ask for the host are planned for a stand-in, and each host's name and addresses are
//! spliced into their files. Only the components that do ask are called for each host, and add to that.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::run::{Reads, Run, Runner};
use super::splice::{self, Stencils};
use crate::model::{HostPlan, Profile};
use crate::rule::Diagnostic;

pub(super) struct Batch {
    stencils: Stencils,
    /// The warnings of the components that were planned for the stand-in.
    pub warnings: Vec<Diagnostic>,
    rest: Rest,
}

enum Rest {
    /// The stand-in's profile is every host's.
    Nothing(Arc<Profile>),
    /// What was added for the stand-in, and for each component whether it is still to be called.
    Readers(Box<HostPlan>, Vec<bool>),
}

/// All that planning one host gives, without its typed documents.
#[derive(PartialEq)]
pub(super) struct Planned<'a> {
    pub profile: Arc<Profile>,
    pub texts: Vec<Cow<'a, str>>,
    pub findings: Vec<Diagnostic>,
}

impl<'a> From<Run<'a>> for Planned<'a> {
    fn from(run: Run<'a>) -> Self {
        Self { profile: Arc::new(run.plan.into_profile()), texts: run.texts, findings: run.findings }
    }
}

impl Batch {
    /// The batch of hosts that are alike, and those of them that it is right for. `reads` is from a run on one of them.
    pub(super) fn new(runner: Runner<'_>, hosts: &[usize], reads: &[Reads]) -> Option<(Self, Vec<usize>)> {
        if reads.contains(&Reads::Documents) {
            return None;
        }
        let (cluster, at) = (runner.cluster, *hosts.first()?);
        let is_reader: Vec<_> = reads.iter().map(|reads| *reads == Reads::Host).collect();
        let stand_in = splice::stand_in(cluster.host(at));
        let draft = runner.call(at, &stand_in, HostPlan::default(), |component| !is_reader[component]);
        let unfinished = is_reader.contains(&true).then(|| draft.plan.clone());
        let model = runner.finish(at, draft, |_| None);
        // An error can cost a file, and with it the text that tells which hosts must be planned alone.
        if model.findings.iter().any(Diagnostic::is_final) {
            return None;
        }
        let stencils = Stencils::cut(&model, &stand_in)?;
        let rest = match unfinished {
            Some(plan) => Rest::Readers(Box::new(plan), is_reader),
            None => Rest::Nothing(Arc::new(model.plan.into_profile())),
        };
        let batch = Self { stencils, warnings: model.findings, rest };

        let members: Vec<_> = hosts.iter().copied().filter(|at| !batch.stencils.mention(cluster.host(*at))).collect();
        // A name can break a limit of length, and can change the order of paths that are sorted. What holds for the
        // longest, the first and the last name holds for those between.
        let longest = members.iter().max_by_key(|at| cluster.host(**at).name().as_str().len());
        let witnesses = BTreeSet::from([members.first()?, members.last()?, longest?]);
        let is_proved = witnesses.into_iter().all(|at| {
            let alone = Planned::from(runner.alone(*at));
            !alone.texts.iter().any(|text| batch.stencils.has_mark(text)) && batch.spliced(runner, *at) == Some(alone)
        });
        is_proved.then_some((batch, members))
    }

    /// Whether its hosts can have findings beyond its warnings.
    pub(super) fn has_readers(&self) -> bool {
        matches!(self.rest, Rest::Readers(..))
    }

    /// The member at that place. It is `None` where only planning the host alone is sure to be right.
    pub(super) fn spliced(&self, runner: Runner<'_>, at: usize) -> Option<Planned<'_>> {
        let host = runner.cluster.host(at);
        let (shared, is_reader) = match &self.rest {
            Rest::Readers(shared, is_reader) => (shared, is_reader),
            Rest::Nothing(profile) => {
                let texts = self.stencils.fill_all(host);
                return Some(Planned { profile: profile.clone(), texts, findings: self.warnings.clone() });
            }
        };
        let draft = runner.call(at, host, HostPlan::clone(shared), |component| is_reader[component]);
        let mut run = runner.finish(at, draft, |file| self.stencils.fill(file.path(), host));
        // Setup steps and findings stand in the order of their components, which is lost if both kinds have some.
        let interleaves = |shared: usize, all: usize| 0 < shared && shared < all;
        run.findings.extend_from_slice(&self.warnings);
        let is_in_doubt = interleaves(shared.setup_steps().len(), run.plan.setup_steps().len())
            || interleaves(self.warnings.len(), run.findings.len())
            // These may have to do with a document of the stand-in's.
            || run.reads.contains(&Reads::Documents)
            || run.findings.iter().any(Diagnostic::is_final);
        (!is_in_doubt).then(|| run.into())
    }
}
