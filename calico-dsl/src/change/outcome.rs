//! An object before and after its [`Edit`], in a form in which only what behaves differently differs.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::reconcile::{Edit, Verb, leftovers, reconcile};
use crate::format::FieldPath;
use crate::format::kubernetes::{CALICO, Object};
use crate::state::defaults::without_defaults;
use crate::state::difference::has_whole_entries;
use crate::state::keeper::remove_marks_of_sync;
use crate::state::keyed::{CONFIG_MAP, Surroundings, entries, json, text};
use crate::state::reduce::{LAST_APPLIED, reduced};
use crate::state::{Entry, State};

/// An object of the plan, or one that an earlier roll-out stated. All fields are keyed, and without defaults.
pub(crate) struct Outcome<'a> {
    /// The planned object, or else the live one.
    pub object: &'a Object,
    pub live: Option<&'a Object>,
    pub is_planned: bool,
    /// Whether the old state tells if the object exists.
    pub is_known: bool,
    /// What the roll-out does to it, if anything, and the fields that this changes.
    pub verb: Option<Verb>,
    pub changes: BTreeSet<FieldPath>,
    /// The fields now, those that the plan states, and those after the roll-out.
    pub old: Value,
    pub stated: Value,
    pub new: Value,
    /// Whether `old` has been given [the plan's spelling](super::same::respell) of some fields.
    pub is_respelt: bool,
}

impl Outcome<'_> {
    pub(crate) fn is(&self, kind: &str, name: &str) -> bool {
        (self.object.kind(), self.object.name()) == (kind, name)
    }
}

/// Those of all planned objects, and of all that earlier roll-outs have left, by identity.
pub(crate) fn outcomes<'a>(old: &'a State, new: &'a State) -> Vec<Outcome<'a>> {
    let sides = Sides::new(old, new);
    let mut edits: HashMap<_, _> = reconcile(old, new).into_iter().map(|edit| (edit.object.id(), edit)).collect();
    let outcome = |entry: &'a Entry| match edits.remove(&entry.id()) {
        Some(edit) => sides.of_edit(edit),
        None => sides.unchanged(&entry.object, old.entry(entry.id()), new.entry(entry.id())),
    };
    let mut all: Vec<_> = new.entries().iter().chain(leftovers(old, new)).map(outcome).collect();
    all.sort_by_key(|outcome| outcome.object.id());
    all
}

/// Two states, and what their objects refer to.
pub(crate) struct Sides<'a> {
    old: &'a State,
    before: Surroundings,
    after: Surroundings,
}

impl<'a> Sides<'a> {
    pub(crate) fn new(old: &'a State, new: &'a State) -> Self {
        let find = |group, kind, name| [old, new].map(|side| side.find(group, kind, "kube-system", name));
        let (maps, [was, is]) = (find("", "ConfigMap", CONFIG_MAP), find("apps", "DaemonSet", "calico-node"));
        Self {
            old,
            before: Surroundings::new(maps[0], was),
            after: Surroundings::new(maps.into_iter().flatten(), is.or(was)),
        }
    }

    fn unchanged(&self, object: &'a Object, old: Option<&'a Entry>, planned: Option<&Entry>) -> Outcome<'a> {
        let normal = |around: &Surroundings, entry: Option<&Entry>| {
            entry.map(|it| without_defaults(around.keyed(kept(&it.object)))).unwrap_or_default()
        };
        let id = object.id();
        Outcome {
            object,
            live: old.map(|entry| &entry.object),
            is_planned: planned.is_some(),
            is_known: self.old.mentions(id.group, id.kind),
            verb: None,
            changes: BTreeSet::new(),
            old: normal(&self.before, old),
            stated: normal(&self.after, planned),
            new: normal(&self.after, old),
            is_respelt: false,
        }
    }

    pub(crate) fn of_edit(&self, Edit { verb, object, old, planned, changes, merged }: Edit<'a>) -> Outcome<'a> {
        let outcome = self.unchanged(object, old, planned);
        let dumped = old.filter(|it| it.statement().is_none() && object.id().group != CALICO);
        let new = match (merged, dumped, planned.and_then(Entry::statement)) {
            (Some(merged), ..) => {
                without_defaults(self.after.keyed(reduced(object.api_version(), object.kind(), merged)))
            }
            (None, Some(live), Some(statement)) => {
                let [live, last] = [json(&live.object), last_applied(&live.object, statement.is_calicos)];
                let [live, last] = [live, last].map(|fields| self.before.keyed(fields));
                without_defaults(applied(&live, &last, &self.after.keyed(kept(object)), ""))
            }
            _ => outcome.stated.clone(),
        };
        Outcome { verb: Some(verb), changes, new, ..outcome }
    }
}

/// What a dump would keep of the object.
fn kept(object: &Object) -> Value {
    reduced(object.api_version(), object.kind(), json(object))
}

/// The fields that `kubectl apply` takes for its own. On a workload of Calico's that has no record of them, the roll-out
/// first records all.
pub(crate) fn last_applied(live: &Object, is_calicos: bool) -> Value {
    let mut recorded = live.annotation(LAST_APPLIED).and_then(|text| serde_json::from_str(&text).ok());
    // The next sync states them again.
    recorded.iter_mut().for_each(remove_marks_of_sync);
    recorded.filter(Value::is_object).unwrap_or_else(|| match live.kind() {
        "DaemonSet" | "Deployment" if is_calicos => json!({ "spec": json(live)["spec"] }),
        _ => json!({}),
    })
}

/// What `kubectl apply` makes of a field with that key: it sets what is stated, and removes what was stated last time.
fn applied(live: &Value, last: &Value, stated: &Value, key: &str) -> Value {
    // Lists are replaced, and of a strategy only the stated keys are retained.
    let is_replaced =
        ["rules", "strategy"].contains(&key) || (key == "updateStrategy" && !text(&stated["type"]).is_empty());
    if !live.is_object() || !stated.is_object() || is_replaced {
        return stated.clone();
    }
    let staying = entries(live).filter(|(name, _)| last[name].is_null()).map(|(name, value)| (name, value.clone()));
    let set = entries(stated).map(|(name, value)| match has_whole_entries(key) {
        true => (name, value.clone()),
        false => (name, applied(&live[name], &last[name], value, name)),
    });
    staying.chain(set).collect()
}
