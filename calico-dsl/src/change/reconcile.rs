//! The edits that bring a cluster from one state to another.
//!
//! The roll-out's `reconcile.py` makes the same ones, which a test holds. It takes them in stages, and these are their sum.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::Value;

use super::held::holds;
use crate::calico::kinds::info::{KindInfo, Ownership, Removal};
use crate::calico::kinds::node::KubernetesNode;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::format::FieldPath;
use crate::format::kubernetes::{CALICO, Object, ObjectId};
use crate::state::keyed::json;
use crate::state::record::Record;
use crate::state::reduce::reduced;
use crate::state::stamp::stated_fields;
use crate::state::{Entry, State};

/// One write to the cluster.
pub(crate) struct Edit<'a> {
    pub verb: Verb,
    /// The planned object, or else the old one.
    pub object: &'a Object,
    pub old: Option<&'a Entry>,
    pub planned: Option<&'a Entry>,
    /// The fields of an existing object that get another value. None if only our stamp changes.
    pub changes: BTreeSet<FieldPath>,
    /// What an object that others write too is afterwards, apart from our stamp.
    pub merged: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verb {
    Create,
    Update,
    /// A pool is disabled, and deleted once it is empty.
    Drain,
    Delete,
}

/// What the plan adds and changes in its order, and then what it takes away.
pub(crate) fn reconcile<'a>(old: &'a State, new: &'a State) -> Vec<Edit<'a>> {
    let mut planned: Vec<_> = new.entries().iter().collect();
    planned.sort_by_key(|entry| entry.statement().map(|it| it.place));
    let written = planned.into_iter().filter_map(|entry| match old.entry(entry.id()) {
        None => Some(Edit::new(Verb::Create, entry, None, Some(entry))),
        Some(held) if held.statement().is_some() && held.object == entry.object => None,
        Some(held) if KindInfo::of(entry.id()).ownership == Ownership::Whole => replace(held, entry),
        Some(held) => merge(held, Some(entry), new),
    });
    written.chain(leftovers(old, new).into_iter().filter_map(|entry| removal(entry, new))).collect()
}

impl<'a> Edit<'a> {
    fn new(verb: Verb, subject: &'a Entry, old: Option<&'a Entry>, planned: Option<&'a Entry>) -> Self {
        Self { verb, object: &subject.object, old, planned, changes: BTreeSet::new(), merged: None }
    }

    /// Whether it takes an object or a field away, where leaving that would make a difference.
    pub(crate) fn takes_away(&self) -> bool {
        let (Some(old), Some(merged)) = (self.old, &self.merged) else { return self.planned.is_none() };
        let (old, info) = (json(&old.object), KindInfo::of(self.object.id()));
        let is_default = |path: &FieldPath| info.field(path).is_some_and(|it| it.default() == *path.get(&old));
        self.changes.iter().any(|path| path.get(merged).is_null() && !is_default(path))
    }
}

/// The object in the form in which a state of that source would have it.
fn comparable(object: &Object, held: &Entry) -> Value {
    match held.statement() {
        Some(_) => json(object),
        None => reduced(object.api_version(), object.kind(), json(object)),
    }
}

fn replace<'a>(held: &'a Entry, planned: &'a Entry) -> Option<Edit<'a>> {
    let (live, stated, id) = (json(&held.object), comparable(&planned.object, held), planned.id());
    let mut wanted = stated_fields(&stated);
    // A server keeps `stringData` as `data`, and a status is its own.
    wanted.retain(|path, _| !matches!(path.keys()[..], ["stringData" | "status", ..]));
    let mut changes: BTreeSet<_> = match held.statement() {
        Some(_) => {
            let paths = wanted.into_keys().chain(stated_fields(&live).into_keys());
            paths.filter(|path| path.get(&live) != path.get(&stated)).collect()
        }
        None => {
            wanted.into_iter().filter(|(path, it)| !holds(path.get(&live), it, path)).map(|(path, _)| path).collect()
        }
    };
    if changes.is_empty() && held.was_applied_as(&planned.object) {
        return None;
    }
    // Calico's resources are replaced, so they lose what the plan leaves out.
    let known = KindInfo::of(id).fields.iter().filter(|_| id.group == CALICO).map(|it| (it.path(), it.default()));
    let is_lost =
        |path: &FieldPath, default| path.get(&stated).is_null() && ![&Value::Null, default].contains(&path.get(&live));
    changes
        .extend(Vec::from_iter(known).iter().filter(|(path, default)| is_lost(path, default)).map(|it| it.0.clone()));
    Some(Edit { changes, ..Edit::new(Verb::Update, planned, Some(held), Some(planned)) })
}

/// Takes away the fields that a roll-out stated before and the plan does not, and sets those that the plan states.
fn merge<'a>(held: &'a Entry, planned: Option<&'a Entry>, new: &State) -> Option<Edit<'a>> {
    let (id, live, owned) = (held.id(), json(&held.object), held.owned());
    let (ownership, stated) = (KindInfo::of(id).ownership, planned.map(|it| json(&it.object)).unwrap_or_default());
    let initial = planned.and_then(Entry::statement).map_or(&[][..], |it| &it.initial);
    let mut wanted = stated_fields(&stated);
    wanted.retain(|path, _| !initial.iter().any(|initial| path.starts_with(initial)));
    let declared = new.hosts().get(id.name).into_iter().flatten().map(String::as_str);
    let is_kept = |path: &FieldPath| match path.keys()[..] {
        ["metadata", "labels", key] if ownership == Ownership::FieldsOfHost => {
            declared.clone().chain(KubernetesNode::KUBELET_LABELS).any(|kept| kept == key)
        }
        _ => false,
    };

    let (mut merged, mut changes, mut ours) = (live.clone(), BTreeSet::new(), BTreeSet::new());
    for path in owned.iter().filter(|path| !wanted.contains_key(path)) {
        if is_kept(path) {
            ours.insert(path.clone());
        } else if ![&Value::Null, path.get(&stated)].contains(&path.get(&live)) {
            path.remove(&mut merged);
            changes.insert(path.clone());
        }
    }
    for (path, value) in wanted {
        let is_missing = path.get(&merged).is_null() && ownership != Ownership::FieldsUnlessEmpty;
        if is_missing || !holds(path.get(&merged), value, &path) {
            path.put(&mut merged, value.clone());
            changes.insert(path.clone());
        }
        ours.insert(path);
    }
    let edit = Edit::new(Verb::Update, planned.unwrap_or(held), Some(held), planned);
    (!changes.is_empty() || ours != owned).then_some(Edit { changes, merged: Some(merged), ..edit })
}

/// What earlier roll-outs applied and the plan no longer has, in the order in which it goes: what uses before what is
/// used, and otherwise backwards, so that the policies which hold the lifelines go last.
pub(crate) fn leftovers<'a>(old: &'a State, new: &State) -> Vec<&'a Entry> {
    let record = Record::for_plan(old, new);
    let recorded: Option<HashMap<ObjectId<'_>, usize>> = record.applied().map(|ids| ids.zip(1..).collect());
    let is_leftover = |entry: &&Entry| {
        let id = entry.id();
        let is_concerned = match KindInfo::of(id).ownership {
            // A host that has left the plan may still run, and needs its AS and its labels until it is retired.
            Ownership::FieldsOfHost => new.hosts().contains_key(id.name),
            // A copy of one of our objects has our stamp too.
            _ => recorded.as_ref().is_none_or(|recorded| recorded.contains_key(&id)),
        };
        is_concerned && new.entry(id).is_none() && entry.is_ours()
    };
    let mut found: Vec<_> = old.entries().iter().filter(is_leftover).collect();
    found.sort_by_cached_key(|entry| {
        let in_record = recorded.as_ref().and_then(|recorded| recorded.get(&entry.id()).copied());
        Reverse((KindInfo::of(entry.id()).rank, entry.statement().map(|it| it.place), in_record))
    });
    found
}

fn removal<'a>(held: &'a Entry, new: &State) -> Option<Edit<'a>> {
    let edit = |verb| Edit::new(verb, held, Some(held), None);
    match KindInfo::of(held.id()).on_removal {
        Removal::Keep => None,
        Removal::Delete | Removal::Uninstall => Some(edit(Verb::Delete)),
        Removal::DropFields => merge(held, None, new),
        Removal::Drain => {
            let switch = FieldPath::of_pointer(IpPoolSpec::DISABLED);
            let is_enabled = *switch.get(&json(&held.object)) != true;
            Some(Edit { changes: is_enabled.then_some(switch).into_iter().collect(), ..edit(Verb::Drain) })
        }
    }
}
