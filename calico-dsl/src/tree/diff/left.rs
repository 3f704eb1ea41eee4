//! What has left the plan, and a roll-out does not take away.

use super::steps::{self, Steps};
use crate::calico::kinds::info::{KindInfo, Removal};
use crate::change::reconcile::reconcile;
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::rule::{Diagnostic, Error, rules};
use crate::state::State;
use crate::tree::earlier::is_command;
use crate::tree::folder::Folder;
use crate::tree::index::{Index, SetupStep};

rules! {
    LEFT_APPLIED = warning(
        "manifest-left-applied",
        "objects are no longer planned, and a roll-out leaves them in the cluster",
        "delete them by hand once nothing uses them; deleting a namespace or a CRD deletes all that is in it",
        "A roll-out deletes no CRD, namespace, persistent volume or claim, since they hold others' data",
    );
    UNRECORDED = warning(
        "removal-unrecorded",
        "objects or fields are no longer planned, and stay in the cluster because calico-dsl 1.0.0 applied them and \
         kept no record",
        "first export and roll out the earlier plan with this release of calico-dsl, which records them; then roll \
         out the new plan",
        "A roll-out removes only what carries the annotation `calico-dsl/stated`",
    );
}

pub(in crate::tree) fn warnings(folder: &Folder<Index>, plan: &Plan, new: &Index) -> Result<Vec<Diagnostic>, Error> {
    let is_changed = |old: &&Index| old.is_of_first_release() || old.apply.iter().any(|it| !new.apply.contains(it));
    let Some(old) = folder.record().filter(is_changed) else { return Ok(Vec::new()) };
    let (steps, planned, mut warnings) = (Steps::new(folder, plan, new)?, State::of_plan(plan), Vec::new());
    for (step, objects) in steps.earlier() {
        let stays = |it: &&Object| KindInfo::of(it.id()).on_removal == Removal::Keep || is_command(step, it);
        let left = objects.iter().filter(|it| planned.entry(it.id()).is_none());
        let kept: Vec<_> = left.filter(stays).map(Object::title).collect();
        if !kept.is_empty() {
            let detail = format_args!("{} of `{}`", kept.join(", "), steps::subject(step));
            warnings.push(Diagnostic::new(&LEFT_APPLIED, detail));
        }
    }
    if old.is_of_first_release() {
        let recorded = steps.state(folder, old, true);
        let mut names: Vec<_> = unrecorded(&recorded, &planned).into_iter().map(|(_, name)| name).collect();
        let secrets = steps.pairs.iter().filter_map(|pair| match pair.steps {
            [Some(secret @ SetupStep::Secret { .. }), None] => Some(steps::subject(secret)),
            _ => None,
        });
        names.extend(secrets);
        warnings.extend((!names.is_empty()).then(|| Diagnostic::new(&UNRECORDED, names.join(", "))));
    }
    Ok(warnings)
}

/// What a roll-out would take away if the earlier one had kept a record, each with its name.
pub(super) fn unrecorded<'a>(recorded: &'a State, planned: &'a State) -> Vec<(&'a Object, String)> {
    let edits = reconcile(recorded, planned).into_iter().filter(|edit| edit.takes_away());
    let part = |is_merged: bool| if is_merged { "fields of " } else { "" };
    edits.map(|edit| (edit.object, format!("{}{}", part(edit.merged.is_some()), edit.object.title()))).collect()
}
