//! Pairs what an earlier plan applied to the cluster with what the new one applies.

use super::lines;
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::rule::Error;
use crate::state::{State, stored};
use crate::tree::earlier;
use crate::tree::folder::Folder;
use crate::tree::index::{Index, SetupStep};

/// One step in the two plans.
pub(in crate::tree) struct Pair<'a> {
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

/// The planned steps, and then the removed ones.
pub(in crate::tree) struct Steps<'a> {
    pub pairs: Vec<Pair<'a>>,
    old: Option<&'a Index>,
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

impl<'a> Steps<'a> {
    pub fn new(folder: &'a Folder<Index>, plan: &'a Plan, new: &'a Index) -> Result<Self, Error> {
        Ok(Self { pairs: pairs(folder, plan, new)?, old: folder.record() })
    }

    /// The earlier plan's steps in their order, each with its objects.
    pub fn earlier(&self) -> impl Iterator<Item = (&'a SetupStep, &[Object])> {
        self.old.into_iter().flat_map(|old| &old.apply).filter_map(|step| {
            Some((step, self.pairs.iter().find(|pair| pair.steps[0] == Some(step))?.earlier_objects()))
        })
    }

    /// What the earlier plan has left in the cluster, if its roll-out did or did not keep a record.
    pub fn state(&self, folder: &Folder<Index>, old: &Index, is_recorded: bool) -> State {
        earlier::state(folder, old, self.earlier(), is_recorded)
    }
}

fn pairs<'a>(folder: &'a Folder<Index>, plan: &'a Plan, new: &'a Index) -> Result<Vec<Pair<'a>>, Error> {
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
    planned.chain(removed.map(|step| [Some(step), None])).map(pair).collect()
}
