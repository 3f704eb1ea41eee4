//! The changes to a dumped cluster's objects, field by field.

use std::collections::BTreeSet;

use serde_json::Value;

use super::objects::{self, Fate};
use super::{Change, Effect, programs};
use crate::format::kubernetes::Object;
use crate::live::difference::{Difference, between};
use crate::live::keyed::{CONFIG_MAP, entries, items, json};
use crate::live::network::TEMPLATE;
use crate::live::outcome::Outcome;
use crate::live::running::main_container;
use crate::output::stored::{self, Options};

pub(super) fn changes(outcomes: &[Outcome<'_>]) -> Vec<Change> {
    let peers = outcomes.iter().flat_map(|it| [Some(it.object), it.live]).flatten();
    let peering_labels = objects::peering_labels(peers);
    outcomes.iter().filter(|it| it.is_known).filter_map(|it| change(it, &peering_labels)).collect()
}

fn change(outcome: &Outcome<'_>, peering_labels: &BTreeSet<String>) -> Option<Change> {
    let Outcome { object, old, new, .. } = outcome;
    let (subject, fate) = (objects::title(object), objects::fate(object));
    let (differences, mut effects) = match outcome.live {
        None => (between(old, new, true), objects::created(object)),
        Some(_) if !outcome.is_planned && fate != Fate::LosesFields => {
            let [old, _] = lines(&between(old, &Value::Null, true));
            return (fate != Fate::Stays).then(|| Change::new(subject, Some(old), None, objects::deleted(object)));
        }
        Some(live) => (between(old, new, true), changed(outcome, live, peering_labels)),
    };
    let [old_text, mut new_text] = lines(&differences);
    if outcome.live.is_some_and(|live| outcome.is_planned && is_respelt(live, object)) {
        effects.push(Effect::RestartsPods(objects::workload(object)));
        if differences.is_empty() {
            new_text = "(the pods' template is spelt in another way)\n".to_owned();
        }
    } else if differences.is_empty() && outcome.live.is_some() {
        return None;
    }
    Some(Change::new(subject, outcome.live.map(|_| old_text), Some(new_text), effects))
}

/// For each side, a line for each of the fields that it has.
fn lines(differences: &[Difference]) -> [String; 2] {
    [0, 1].map(|side| {
        let values = differences.iter().map(|it| (it.field(), [&it.old, &it.new][side]));
        values.filter(|(_, value)| !value.is_null()).map(|(field, value)| format!("{field}: {value}\n")).collect()
    })
}

fn changed(outcome: &Outcome<'_>, live: &Object, peering_labels: &BTreeSet<String>) -> Vec<Effect> {
    let (object, sides) = (outcome.object, [&outcome.old, &outcome.new]);
    let (mut fields, mut effects) = (sides.map(|side| objects::leaves(side.clone())), Vec::new());
    // What is only spelt differently gets one spelling.
    let differing: BTreeSet<_> = between(sides[0], sides[1], true).iter().map(pointer).collect();
    let [old, new] = &mut fields;
    old.retain(|pointer, _| differing.contains(pointer));
    old.extend(
        new.iter()
            .filter(|(pointer, _)| !differing.contains(*pointer))
            .map(|(key, value)| (key.clone(), value.clone())),
    );

    let mut take =
        |prefix: &str| fields.iter_mut().for_each(|side| side.retain(|pointer, _| !pointer.starts_with(prefix)));
    if outcome.is("ConfigMap", CONFIG_MAP) {
        take(&format!("/data/{TEMPLATE}"));
        effects.extend(programs::of_network(sides.map(|side| Some(side["data"][TEMPLATE].clone()))));
    } else if stored::is_calico_node(object) {
        let variables = |side| {
            entries(&main_container(side, "calico-node")["env"]).map(|(name, value)| (name.to_owned(), value.clone()))
        };
        let [old, new] = sides.map(|side| variables(side).collect::<Options>());
        effects.extend(programs::of_calico_node([&old, &new]));
    } else if ["ClusterRole", "Role"].contains(&object.kind()) {
        take("/rules/");
        let loses = |it: &Difference| items(&it.old).iter().any(|verb| !items(&it.new).contains(verb));
        effects
            .extend(between(&sides[0]["rules"], &sides[1]["rules"], true).iter().any(loses).then_some(Effect::AtOnce));
    }
    // The variables that these two objects spell out have been judged above, with their sources resolved.
    let both = if stored::is_calico_node(object) { [None, None] } else { [Some(live), Some(object)] };
    effects.extend(objects::changed(object, both, [&fields[0], &fields[1]], peering_labels));
    effects
}

fn pointer(difference: &Difference) -> String {
    difference.path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

/// Whether applying the workload changes its template as Kubernetes sees it, which replaces the pods.
fn is_respelt(live: &Object, planned: &Object) -> bool {
    /// Resources are compared with the other fields, since the API server respells them.
    fn holds(live: &Value, stated: &Value) -> bool {
        match stated {
            Value::Object(_) => entries(stated).all(|(key, value)| key == "resources" || holds(&live[key], value)),
            Value::Array(list) => list.iter().all(|item| items(live).iter().any(|other| holds(other, item))),
            _ => live == stated || (live.is_null() && (*stated == false || *stated == "")),
        }
    }
    let template = |object| json(object)["spec"]["template"].clone();
    ["DaemonSet", "Deployment", "StatefulSet"].contains(&planned.kind()) && !holds(&template(live), &template(planned))
}
