//! Finds the changes that a running cluster does not survive without more work than a roll-out.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::guards::{Condition, Each, GUARDS, Guard, HOSTS, Test, steps};
use super::{Change, Effect};
use crate::rule::{Diagnostic, Rule};
use crate::state::Baseline;
use crate::state::keyed::{items, text};
use crate::value::Name;

/// How many items of a list a finding names.
const MOST_SHOWN: usize = 5;

/// One value that changes, and the rule that it falls under.
pub(crate) struct Migration {
    pub rule: &'static Rule,
    pub subject: String,
    old: String,
    new: Option<String>,
    /// For a guard of hosts, all that it concerns, by their new names. The values are the first one's.
    hosts: Vec<Name>,
    /// Those of the rule's steps that fit the old and the new state.
    pub steps: Vec<&'static str>,
}

impl Migration {
    pub(crate) fn detail(&self) -> String {
        format!("{} from {} to {}", self.subject, self.old, self.new.as_deref().unwrap_or("none"))
    }

    pub(crate) fn diagnostic(&self) -> Diagnostic {
        let mut finding = Diagnostic::new(self.rule, self.detail()).with_steps(self.steps.clone());
        if let [first, others @ ..] = self.hosts.as_slice() {
            finding = finding.on_host(first.clone());
            finding.add_hosts(others.len());
        }
        finding
    }

    pub(super) fn into_change(self) -> Change {
        let effects = vec![Effect::Migration(self.rule.code())];
        Change::new(self.subject, Some(self.old + "\n"), self.new.map(|new| new + "\n"), effects).on(self.hosts)
    }
}

/// The migrations from each old baseline to its new one. Of several with one subject, the first counts.
pub(crate) fn migrations<'a>(pairs: impl IntoIterator<Item = [&'a Baseline; 2]>) -> Vec<Migration> {
    let mut found = Vec::<Migration>::new();
    for [old, new] in pairs {
        let sides = [changed_part(old, new), changed_part(new, old)];
        for migration in GUARDS.iter().flat_map(|guard| guard.find(sides.each_ref())) {
            let key = |it: &Migration| (it.rule.code(), it.subject.clone());
            match found.iter_mut().find(|known| key(known) == key(&migration)) {
                Some(known) => known.hosts.extend(migration.hosts),
                None => found.push(migration),
            }
        }
    }
    for migration in &mut found {
        let mut seen = HashSet::new();
        migration.hosts.retain(|host| seen.insert(host.clone()));
    }
    found
}

/// The baseline with only the first of the hosts that the other one has just as they are.
fn changed_part(side: &Baseline, other: &Baseline) -> Value {
    let mut hosts = side.hosts_not_in(other);
    let changed: HashSet<_> = hosts.iter().map(|host| &host.name).collect();
    hosts.extend(side.hosts.iter().find(|host| !changed.contains(&host.name)));
    json!(side.with_hosts(hosts))
}

impl Guard {
    fn find(&self, sides: [&Value; 2]) -> Vec<Migration> {
        let pairs = self.each.map_or_else(|| vec![sides], |each| each.pairs(sides));
        let is_due = |pair: &[&Value; 2]| self.when.iter().all(|condition| condition.holds(sides, *pair));
        pairs.into_iter().filter(is_due).filter_map(|pair| self.migration(sides, pair)).collect()
    }

    fn migration(&self, sides: [&Value; 2], pair: [&Value; 2]) -> Option<Migration> {
        let found = pair.map(|item| match self.test {
            Test::NothingInCommon => values(item, self.path).into_iter().cloned().collect(),
            _ => at(item, self.path).clone(),
        });
        let [old, new] = found.each_ref();
        let limit = match self.test {
            Test::Above(path) | Test::Below(path) => at(pair[1], path),
            _ => &Value::Null,
        };
        let is_found = match self.test {
            Test::Changes => !old.is_null() && !new.is_null() && old != new,
            Test::ChangesOrGoes => !old.is_null() && old != new,
            Test::Goes => !old.is_null() && new.is_null(),
            Test::Gains => old.is_array() && items(new).iter().any(|item| !items(old).contains(item)),
            Test::NothingInCommon => are_apart([old, new].map(|it| items(it).iter().map(text))),
            Test::Spans([below, from]) => {
                version(old).is_some() && version(old) < version(&below.into()) && version(new) >= version(&from.into())
            }
            Test::Differs => old != new,
            Test::NoMachineInCommon => has_no_machine_in_common([old, new].map(|it| items(it).iter().map(text))),
            Test::Above(_) => version(old).zip(version(limit)).is_some_and(|(old, limit)| old > limit),
            Test::Below(_) => version(old).zip(version(limit)).is_some_and(|(old, limit)| old < limit),
        };
        let is_excepted = self.except.iter().any(|(from, to)| (old.as_str(), new.as_str()) == (Some(*from), *to));
        let names = pair.map(|item| item["name"].as_str());
        let host = names[1].or(names[0]).filter(|_| self.each.is_some_and(|each| each.list == HOSTS));
        (is_found && !is_excepted).then(|| Migration {
            rule: self.rule,
            subject: self
                .subject
                .replace("{limit}", text(limit))
                .replace("{name}", names[0].or(names[1]).unwrap_or("")),
            old: shown(old, "its settings").unwrap_or_else(|| "none".to_owned()),
            new: shown(new, "new settings"),
            hosts: host.and_then(|name| name.parse().ok()).into_iter().collect(),
            steps: steps(self.rule)
                .filter(|(_, when)| when.iter().all(|it| it.holds(sides, pair)))
                .map(|it| it.0)
                .collect(),
        })
    }
}

impl Each {
    /// An item without a partner is paired with null.
    fn pairs<'a>(self, sides: [&'a Value; 2]) -> Vec<[&'a Value; 2]> {
        let [old, new] = sides.map(|side| items(at(side, self.list)));
        let marks = |item: &'a Value| {
            self.keys.iter().flat_map(move |key| values(item, key).into_iter().map(move |value| (*key, value)))
        };
        let mut places = HashMap::new();
        for (mark, place) in new.iter().enumerate().flat_map(|(place, item)| marks(item).map(move |it| (it, place))) {
            places.entry(mark).or_insert(place);
        }
        let partners: Vec<_> = old.iter().map(|item| marks(item).find_map(|mark| places.get(&mark).copied())).collect();
        let taken: HashSet<_> = partners.iter().flatten().collect();
        let paired = old.iter().zip(&partners).map(|(old, place)| [old, place.map_or(&Value::Null, |at| &new[at])]);
        let added = new.iter().enumerate().filter(|(place, _)| !taken.contains(place));
        paired.chain(added.map(|(_, new)| [&Value::Null, new])).collect()
    }
}

impl Condition {
    fn holds(self, sides: [&Value; 2], pair: [&Value; 2]) -> bool {
        let has_any = |side, wanted: &[(&str, Option<&str>)]| {
            wanted.iter().any(|(path, it)| values(side, path).iter().any(|value| it.is_none_or(|it| *value == it)))
        };
        match self {
            Self::Was(wanted) => has_any(sides[0], wanted),
            Self::Becomes(wanted) => has_any(sides[1], wanted),
            Self::Lacks(path) => at(sides[1], path).is_null(),
            Self::Shared(path) => values(sides[0], path).iter().any(|value| values(sides[1], path).contains(value)),
            Self::Had(path) => *at(pair[0], path) == true,
            Self::Same(path) => pair.iter().any(|it| at(it, path).is_null()) || Self::Keeps(path).holds(sides, pair),
            Self::Keeps(path) => at(pair[0], path) == at(pair[1], path),
        }
    }
}

fn at<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}

/// The value at that pointer, or the items of the list there. `*` stands for each item of a list on the way.
fn values<'a>(value: &'a Value, pointer: &str) -> Vec<&'a Value> {
    match (pointer.split_once("/*"), at(value, pointer)) {
        (Some((list, rest)), _) => items(at(value, list)).iter().flat_map(|item| values(item, rest)).collect(),
        (_, Value::Null) => Vec::new(),
        (_, Value::Array(list)) => list.iter().collect(),
        (_, single) => vec![single],
    }
}

fn version(value: &Value) -> Option<Vec<u16>> {
    value.as_str()?.split('.').map(|number| number.parse().ok()).collect()
}

pub(super) fn has_no_machine_in_common<'a>(lists: [impl Iterator<Item = &'a str>; 2]) -> bool {
    fn machine(url: &str) -> &str {
        let authority = url.split_once("://").map_or(url, |(_, authority)| authority);
        authority.rsplit_once(':').map_or(authority, |(host, _)| host)
    }
    are_apart(lists.map(|urls| urls.map(machine)))
}

fn are_apart<'a>(lists: [impl Iterator<Item = &'a str>; 2]) -> bool {
    let [old, new] = lists.map(HashSet::<_>::from_iter);
    !old.is_empty() && !new.is_empty() && old.is_disjoint(&new)
}

/// `whole` stands for a value with fields of its own.
fn shown(value: &Value, whole: &str) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(list) if list.is_empty() => None,
        Value::Array(list) => {
            let first = list.iter().take(MOST_SHOWN).map(text).chain((list.len() > MOST_SHOWN).then_some("..."));
            Some(Vec::from_iter(first).join(", "))
        }
        Value::Object(_) => Some(whole.to_owned()),
        other => Some(other.to_string()),
    }
}
