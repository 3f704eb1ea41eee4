//! Pairs what an earlier plan applied to the cluster with what the new one applies.

use std::collections::HashMap;

use super::lines;
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::output::folder::Folder;
use crate::output::index::{Index, SetupStep};
use crate::output::stored;
use crate::rule::Error;

/// One step in the two plans.
pub(super) struct Pair<'a> {
    pub steps: [Option<&'a SetupStep>; 2],
    pub texts: [Option<String>; 2],
    /// The objects of the old text if it differs from the new, and `None` if it then cannot be read.
    pub old_objects: Option<Vec<Object>>,
    pub new_objects: &'a [Object],
}

impl Pair<'_> {
    /// The objects of the old text, as far as it can be read.
    pub fn earlier_objects(&self) -> &[Object] {
        if self.texts[0] == self.texts[1] { self.new_objects } else { self.old_objects.as_deref().unwrap_or_default() }
    }
}

/// What tells objects apart, whichever manifest holds them.
type Identity<'a> = (&'a str, &'a str, Option<&'a str>, &'a str);

fn identity(object: &Object) -> Identity<'_> {
    (object.group(), object.kind(), object.namespace(), object.name())
}

/// The objects of one plan. Calico's manifests and a user's may each state a part of the same one.
pub(super) struct Statements<'a>(HashMap<Identity<'a>, Vec<&'a Object>>);

impl<'a> Statements<'a> {
    pub fn new(objects: impl Iterator<Item = &'a Object>) -> Self {
        let mut all = HashMap::<_, Vec<_>>::new();
        objects.for_each(|object| all.entry(identity(object)).or_default().push(object));
        Self(all)
    }

    /// All that the plan states of that object.
    pub fn of(&self, object: &'a Object) -> &[&'a Object] {
        self.0.get(&identity(object)).map_or(&[], Vec::as_slice)
    }
}

/// Every object of a plan.
pub(super) fn planned(plan: &Plan) -> impl Iterator<Item = &Object> {
    plan.manifests().iter().flat_map(|manifest| manifest.objects())
}

pub(super) fn subject(step: &SetupStep) -> String {
    match step {
        SetupStep::Remote { name, .. } => format!("download {name}"),
        SetupStep::Secret { name, namespace, .. } => format!("Secret {namespace}/{name}"),
        SetupStep::Manifest { file, .. } => file.as_str().to_owned(),
    }
}

/// A manifest that only gets another number is still the same one.
fn counterpart<'a>(step: &SetupStep, other: &'a Index) -> Option<&'a SetupStep> {
    other.apply.iter().find(|other| match (step, other) {
        (SetupStep::Manifest { name, .. }, SetupStep::Manifest { name: other, .. }) => name == other,
        _ => subject(step) == subject(other),
    })
}

/// The planned steps and then the removed ones, as far as they are `wanted`.
pub(super) fn pairs<'a>(
    folder: &'a Folder<Index>,
    plan: &'a Plan,
    new: &'a Index,
    wanted: impl Fn(&[Option<&SetupStep>; 2]) -> bool,
) -> Result<Vec<Pair<'a>>, Error> {
    let old = folder.record();
    let planned = new.apply.iter().map(|step| [old.and_then(|old| counterpart(step, old)), Some(step)]);
    let removed = old.iter().flat_map(|old| &old.apply).filter(|step| counterpart(step, new).is_none());
    let pair = |steps @ [before, after]: [Option<&'a SetupStep>; 2]| {
        let old_text = match before {
            Some(SetupStep::Manifest { file, .. }) => {
                folder.cursor().read(file.as_str())?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            }
            other => other.map(lines),
        };
        let manifest = match after {
            Some(SetupStep::Manifest { name, .. }) => plan.manifests().iter().find(|manifest| manifest.name() == name),
            _ => None,
        };
        let new_text = manifest.map_or(Ok(after.map(lines)), |manifest| manifest.render().map(Some))?;
        let old_objects = match before {
            Some(SetupStep::Manifest { .. }) if old_text != new_text => old_text.as_deref().and_then(stored::objects),
            _ => Some(Vec::new()),
        };
        let new_objects = manifest.map_or(&[][..], |manifest| manifest.objects());
        Ok(Pair { steps, texts: [old_text, new_text], old_objects, new_objects })
    };
    planned.chain(removed.map(|step| [Some(step), None])).filter(wanted).map(pair).collect()
}
