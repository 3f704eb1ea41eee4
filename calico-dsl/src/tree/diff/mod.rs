//! Compares a plan with an earlier tree, and with a dump if there is one.

mod hosts;
pub(super) mod left;
mod likeness;
mod manifests;
pub(super) mod policy;
mod steps;

use std::collections::HashSet;

pub(super) use hosts::{Comparison, HostChanges};
pub(super) use steps::Steps;

use super::earlier;
use super::folder::Folder;
use super::index::{Index, manifest_path};
use crate::calico::release::Release;
use crate::change::against_live::not_compared;
use crate::change::baselines::Baselines;
use crate::change::effects::Effects;
use crate::change::outcome::outcomes;
use crate::change::same::respell;
use crate::change::{Change, Diff};
use crate::model::{Manifest, Plan};
use crate::rule::Error;
use crate::state::State;
use crate::state::found::Found;
use crate::state::running::Running;

/// `new` is the index of `plan`, and `hosts` has the changes of the hosts in it.
///
/// Beside a dump, the earlier tree stands in for hosts' files, and for manifests that the dump tells nothing of.
pub(super) fn of(
    folder: &Folder<Index>,
    plan: &Plan,
    new: &Index,
    mut hosts: HostChanges,
    dump: Option<&State>,
) -> Result<Diff, Error> {
    let (steps, earlier) = (Steps::new(folder, plan, new)?, earlier::baseline(folder));
    let mut applied = manifests::changes(folder, plan, &steps);
    let (baselines, mut documents, warnings) = match dump {
        None => (Baselines::new(plan, earlier, None), Vec::new(), left::warnings(folder, plan, new)?),
        Some(live) => {
            let planned = State::of_plan(plan);
            let (mut outcomes, effects) = (outcomes(live, &planned), Effects::new(live, &planned));
            let baselines = Baselines::new(plan, earlier, Some((live, &outcomes)));
            if let Some(release) = plan.cluster().get::<Release>() {
                respell(&Found::of(Running::of(live), release.version()), &mut outcomes);
            }
            let is_told = |it: &&Manifest| it.objects().iter().all(|it| live.mentions(it.id().group, it.id().kind));
            let told: HashSet<_> = plan.manifests().iter().filter(is_told).map(manifest_path).collect();
            applied.retain(|change| !told.contains(change.subject()));
            let changes = outcomes.iter().filter(|it| it.is_known).filter_map(|it| Change::of_outcome(it, &effects));
            (baselines, changes.collect(), Vec::from_iter(not_compared(plan, &outcomes)))
        }
    };
    if let Some([old, planned]) = baselines.of_folder() {
        let comparison = Comparison::new(folder.record(), new, plan);
        hosts.append(HostChanges::of_removed(&mut folder.cursor(), &comparison, &old.departed(planned))?);
    }
    if folder.record().is_some() || dump.is_none() {
        documents.extend(applied.into_iter().chain(hosts.into_changes()));
    }
    Ok(Diff::new(
        plan,
        &baselines,
        documents,
        warnings,
        policy::transition(plan, folder.record().map(|_| &steps), dump),
    ))
}

/// An entry of the index, as lines to compare.
fn lines(entry: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(entry).unwrap_or_else(|error| error.to_string()) + "\n"
}
