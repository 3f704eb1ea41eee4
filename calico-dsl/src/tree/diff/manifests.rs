//! The changes to what is applied to the cluster: downloads, Secrets and manifests.

use std::collections::HashMap;

use serde_json::Value;

use super::left;
use super::steps::{Pair, Steps, subject};
use crate::calico::kinds::info::{KindInfo, Ownership};
use crate::calico::kinds::installation::RESTARTS_ALL;
use crate::change::effects::{Effects, of_impacts, restarts_pods};
use crate::change::outcome::Sides;
use crate::change::reconcile::{Edit, reconcile};
use crate::change::{Change, Effect};
use crate::format::kubernetes::{Object, ObjectId};
use crate::model::{Manifest, Plan};
use crate::state::State;
use crate::tree::folder::Folder;
use crate::tree::index::{Index, SetupStep};

const UNRECORDED: Effect = Effect::DoesNotReach("what release 1.0.0 applied");

pub(super) fn changes(folder: &Folder<Index>, plan: &Plan, steps: &Steps<'_>) -> Vec<Change> {
    // With no earlier tree, nothing runs yet.
    let old = folder.record().filter(|_| steps.pairs.iter().any(|pair| pair.texts[0] != pair.texts[1]));
    let states = old.map(|old| [steps.state(folder, old, !old.is_of_first_release()), State::of_plan(plan)]);
    let recorded = old.filter(|old| old.is_of_first_release()).map(|old| steps.state(folder, old, true));
    let judge = states.as_ref().map(|[old, new]| Judge::new(plan, [old, new], recorded.as_ref()));
    let change = |pair: &Pair<'_>| {
        let ([old_text, new_text], [before, after]) = (pair.texts.clone(), pair.steps.map(|step| step.map(subject)));
        if old_text != new_text {
            let effects = judge.as_ref().map(|judge| judge.step(pair)).unwrap_or_default();
            return Some(Change::new(after.or(before).unwrap_or_default(), old_text, new_text, effects));
        }
        let (before, after) = before.zip(after).filter(|(before, after)| before != after)?;
        Some(Change::new("manifest order", Some(before + "\n"), Some(after + "\n"), Vec::new()))
    };
    steps.pairs.iter().filter_map(change).collect()
}

/// Knows what happens to each object, in whichever manifests it is and was.
struct Judge<'a> {
    plan: &'a Plan,
    effects: HashMap<ObjectId<'a>, Vec<Effect>>,
    is_recorded: bool,
}

impl<'a> Judge<'a> {
    /// For a tree of release 1.0.0, `recorded` is its state had that release kept a record.
    fn new(plan: &'a Plan, [old, new]: [&'a State; 2], recorded: Option<&'a State>) -> Self {
        let (sides, words) = (Sides::new(old, new), Effects::new(old, new));
        // Nothing runs yet on a new host.
        let runs = |edit: &Edit<'_>| {
            let id = edit.object.id();
            let is_new = new.hosts().contains_key(id.name) && !old.hosts().contains_key(id.name);
            !is_new || KindInfo::of(id).ownership != Ownership::FieldsOfHost
        };
        let edits = reconcile(old, new).into_iter().filter(runs);
        let mut effects: HashMap<_, _> = edits.map(|edit| (edit.object.id(), words.of(&sides.of_edit(edit)))).collect();
        for (object, _) in recorded.into_iter().flat_map(|recorded| left::unrecorded(recorded, new)) {
            effects.entry(object.id()).or_default().push(UNRECORDED);
        }
        Self { plan, effects, is_recorded: recorded.is_none() }
    }

    fn step(&self, pair: &Pair<'_>) -> Vec<Effect> {
        match (pair.steps, &pair.old_objects) {
            ([Some(SetupStep::Secret { .. }), Some(SetupStep::Secret { name, .. })], _) => {
                let objects = self.plan.manifests().iter().flat_map(Manifest::objects);
                objects.filter(|object| mounts(object, name.as_str())).map(restarts_pods).collect()
            }
            ([Some(secret @ SetupStep::Secret { .. }), None], _) => {
                vec![if self.is_recorded { Effect::Deletes(subject(secret)) } else { UNRECORDED }]
            }
            ([Some(SetupStep::Remote { checksum: old, .. }), Some(SetupStep::Remote { name, checksum, .. })], _) => {
                match self.plan.remotes().iter().find(|it| it.name == *name).and_then(|it| it.workload.as_ref()) {
                    // Another file brings another operator, and with it another Calico.
                    Some(_) if old != checksum => of_impacts(RESTARTS_ALL),
                    Some(workload) => vec![restarts_pods(&workload.patch)],
                    None => Vec::new(),
                }
            }
            (_, None) => vec![Effect::AtOnce],
            (_, Some(old_objects)) => {
                let objects = pair.new_objects.iter().chain(old_objects);
                objects.filter_map(|object| self.effects.get(&object.id())).flatten().cloned().collect()
            }
        }
    }
}

fn mounts(object: &Object, secret: &str) -> bool {
    let volumes = object.data().get::<Vec<Value>>("/spec/template/spec/volumes").unwrap_or_default();
    volumes.iter().any(|volume| volume["secret"]["secretName"] == secret)
}
