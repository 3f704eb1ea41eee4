//! The fields in which two [keyed](super::keyed) objects differ.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::Value;

use super::keyed::entries;
use crate::calico::kinds::values::Period;
use crate::format::FieldPath;
use crate::value::{AsNumber, Cidr, Image, Quantity, Selector};

/// The maps that stand for lists. Their entries differ one by one, even where a side has none.
const KEYED: &[&str] = &["containers", "data", "env", "initContainers", "rules", "volumeMounts"];

/// One field, which is null on a side that lacks it.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub path: FieldPath,
    pub old: Value,
    pub new: Value,
}

impl Difference {
    pub(crate) fn keys(&self) -> Vec<&str> {
        self.path.keys()
    }
}

/// Whether the entries of the map with that key are replaced whole: a variable's source, or a mount with its volume.
pub(crate) fn has_whole_entries(key: &str) -> bool {
    ["env", "volumeMounts"].contains(&key)
}

/// Each difference at the highest level at which one side lacks the field, or else in each value that is no map.
pub(crate) fn between(old: &Value, new: &Value, down_to_values: bool) -> Vec<Difference> {
    let mut found = Vec::new();
    descend(&mut Vec::new(), [old, new], down_to_values, &mut found);
    found
}

fn descend<'a>(
    path: &mut Vec<&'a str>,
    sides @ [old, new]: [&'a Value; 2],
    is_deep: bool,
    found: &mut Vec<Difference>,
) {
    let key = path.last().copied().unwrap_or_default();
    let is_whole = !is_deep && path.iter().rev().nth(1).is_some_and(|parent| has_whole_entries(parent));
    let is_open = is_deep || path.len() < 2 || KEYED.contains(&key);
    let keys: BTreeSet<_> = sides.into_iter().flat_map(entries).map(|(key, _)| key).collect();
    if !is_whole && !keys.is_empty() && sides.iter().all(|side| side.is_object() || (side.is_null() && is_open)) {
        for key in keys {
            path.push(key);
            descend(path, [&old[key], &new[key]], is_deep, found);
            path.pop();
        }
    } else if !is_same(key, old, new) && (path.len() >= 2 || sides.iter().any(|it| !it.is_null() && !it.is_object())) {
        found.push(Difference { path: path.iter().copied().collect(), old: old.clone(), new: new.clone() });
    }
}

/// Whether two values of a field with that key mean the same. Servers respell quantities and durations.
pub(crate) fn is_same(key: &str, one: &Value, other: &Value) -> bool {
    one == other
        || match key {
            "cpu" | "memory" | "ephemeral-storage" => alike([one, other], |it: Quantity| (it.amount() * 1e3).round()),
            "image" => alike([one, other], |it: Image| {
                [Some(it.registry()), Some(it.repository()), it.tag(), it.digest()].map(|part| part.map(str::to_owned))
            }),
            "cidr" => alike([one, other], |it: Cidr| it),
            "peerIP" => alike([one, other], |it: IpAddr| it),
            "asNumber" => alike([one, other], |it: AsNumber| it),
            "nodeSelector" | "peerSelector" | "selector" | "namespaceSelector" if one.is_string() => {
                alike([one, other], |it: Selector| it.expression(""))
            }
            _ if key.starts_with("logSeverity") => alike([one, other], |it: String| it.to_lowercase()),
            _ => one.is_string() && other.is_string() && alike([one, other], |it: Period| it.seconds()),
        }
}

/// Whether both values can be read as a `T`, and mean the same.
pub(crate) fn alike<T: std::str::FromStr, M: PartialEq>(sides: [&Value; 2], meaning: impl Fn(T) -> M) -> bool {
    let spelt = sides.map(|side| side.as_str().map_or_else(|| side.to_string(), str::to_owned));
    matches!(spelt.map(|text| text.parse().ok().map(&meaning)), [Some(one), Some(other)] if one == other)
}
