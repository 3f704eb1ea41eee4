//! The steps that restart a host's services when what they read has changed.
//!
//! A stamp holds the digest of what a service was last started with, and is written after the start. So
//! a restart is still owed after a run that ended between the two, when no file is left to report a change.

use std::collections::{BTreeMap, BTreeSet};

use super::credentials::{self, Credentials};
use super::step::{Action, Content, StepId, Steps, Upload, argv, stamp_name};
use crate::calico::rollout::NODE_UNIT;
use crate::model::Profile;
use crate::rule::Error;
use crate::value::UnitName;

/// What one service reads.
#[derive(Default)]
pub(super) struct Inputs {
    /// The steps that put it in place.
    pub steps: Vec<StepId>,
    pub names: Vec<String>,
    pub files: Vec<usize>,
}

pub(super) type Readers = BTreeMap<UnitName, Inputs>;

pub(super) struct Services<'a> {
    pub profile: &'a Profile,
    /// The services whose units we install.
    pub own: &'a [UnitName],
    pub credentials: Option<Credentials>,
}

/// A service that restarts if one of the steps `triggers` reports a change.
struct Stale {
    unit: UnitName,
    stamp: Upload,
    triggers: Vec<StepId>,
}

impl Services<'_> {
    /// Adds the steps, and returns the first that needs Calico's manifests.
    pub fn restart(&self, steps: &mut Steps, readers: Readers) -> Result<StepId, Error> {
        let mut stale = Vec::new();
        for (unit, Inputs { steps: mut triggers, names, files }) in readers {
            let stamp = Upload::state(&stamp_name(&unit), Content::Stamp { names, files })?;
            triggers.push(steps.add(format!("Check whether {unit} is out of date"), Action::Compare(stamp.clone())));
            stale.push(Stale { unit, stamp, triggers });
        }
        let (own, amended): (Vec<_>, Vec<_>) = stale.iter().partition(|each| self.own.contains(&each.unit));
        // What can fail comes before anything stops. A planned kubelet may be what fetches the host's identity.
        for (unit, launcher, image) in &self.profile.images {
            for Stale { triggers, .. } in own.iter().filter(|each| each.unit == *unit) {
                steps.add_after(
                    triggers,
                    format!("Pull {image}"),
                    Action::Run(argv(&launcher.pull_if_missing(image))?.into()),
                );
            }
        }
        let has_kubelet = self.profile.kubelet().is_some();
        let mut first_of_calico = steps.list.len();
        if let Some(credentials) = self.credentials.as_ref().filter(|_| !has_kubelet) {
            credentials.ensure(steps, false)?;
        }
        // Only the old unit knows how to remove the old container, and a reload forgets it.
        for Stale { unit, triggers, .. } in &own {
            if *unit == NODE_UNIT {
                steps.add_after(triggers, "Note Calico's BGP sessions", Action::Call("before-restart"));
            }
            steps.add_after(triggers, format!("Stop {unit}"), Action::Stop(unit.clone()));
        }
        steps.add("Retire what is no longer planned", Action::Retire);
        let any: BTreeSet<_> = stale.iter().flat_map(|each| &each.triggers).copied().collect();
        if !any.is_empty() {
            steps.add_after(&Vec::from_iter(any), "Reload systemd", Action::Reload);
        }
        for Stale { unit, stamp, triggers } in amended {
            steps.add_after(triggers, format!("Restart {unit}"), Action::TryRestart(unit.clone()));
            steps.add_after(triggers, format!("Note the restart of {unit}"), Action::Write(stamp.clone()));
        }

        let start = |steps: &mut Steps, unit: &UnitName| {
            let action = match *unit == NODE_UNIT {
                true => Action::Launch(unit.clone()),
                false => Action::Start { unit: unit.clone(), enable: true },
            };
            steps.add(format!("Start {unit}"), action);
            for Stale { stamp, triggers, .. } in own.iter().filter(|each| each.unit == *unit) {
                steps.add_after(triggers, format!("Note the start of {unit}"), Action::Write(stamp.clone()));
            }
        };
        let is_calicos = |unit: &&UnitName| [&NODE_UNIT, &credentials::UNIT].contains(unit);
        self.own.iter().filter(|unit| !is_calicos(unit)).for_each(|unit| start(steps, unit));
        if has_kubelet || self.credentials.is_none() {
            first_of_calico = steps.list.len();
        }
        // calico-node starts first, so that a failure to get tokens never leaves it stopped. It retries until it has one.
        self.own.iter().filter(is_calicos).for_each(|unit| start(steps, unit));
        if let Some(credentials) = self.credentials.as_ref().filter(|_| has_kubelet) {
            credentials.ensure(steps, true)?;
        }
        if self.own.contains(&NODE_UNIT) {
            steps.add("Wait until Calico is as ready as before", Action::Call("after-restart"));
        }
        Ok(first_of_calico)
    }
}
