//! Merges a patch into an object: as RFC 7386 says, but some lists merge item by item, and no part of a patch may miss.

use serde_json::{Map, Value};

/// The lists of a pod that merge, and the field that tells their items apart.
const KEYED: &[(&str, &str)] = &[
    ("containers", "name"),
    ("env", "name"),
    ("imagePullSecrets", "name"),
    ("initContainers", "name"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
];

/// A part of a patch that has nothing to act on.
pub(crate) struct Miss {
    pub path: String,
    pub reason: &'static str,
}

/// Returns the parts of the patch that missed. The rest is applied.
pub(crate) fn apply(object: &mut Value, patch: Value) -> Vec<Miss> {
    let mut misses = Vec::new();
    merge(object, patch, "", &mut misses);
    misses
}

fn merge(target: &mut Value, patch: Value, path: &str, misses: &mut Vec<Miss>) {
    let Value::Object(patch) = patch else { return *target = patch };
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { Map::new() };
    for (name, value) in patch {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        let key = KEYED.iter().find(|(list, _)| *list == name).map(|(_, key)| *key);
        match (value, key) {
            _ if name.starts_with('$') => misses.push(Miss { path, reason: "is not supported here" }),
            (Value::Null, _) => {
                misses
                    .extend(fields.remove(&name).is_none().then_some(Miss { path, reason: "is not there to remove" }));
            }
            (Value::Array(items), Some(key)) => {
                let mut list = if let Some(Value::Array(list)) = fields.remove(&name) { list } else { Vec::new() };
                items.into_iter().for_each(|item| merge_item(&mut list, item, key, &path, misses));
                fields.insert(name, list.into());
            }
            (value, _) => merge(fields.entry(name).or_insert(Value::Null), value, &path, misses),
        }
    }
    *target = fields.into();
}

fn merge_item(list: &mut Vec<Value>, item: Value, key: &str, list_path: &str, misses: &mut Vec<Miss>) {
    let Some(name) = item[key].as_str() else {
        return misses.push(Miss { path: format!("{list_path}[].{key}"), reason: "must say which item is meant" });
    };
    let (path, at) = (format!("{list_path}[{name}]"), list.iter().position(|known| known[key] == name));
    // Elsewhere, as in the operator's Installation, such an item only adjusts a container that another program makes.
    let pods = ["spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"];
    let is_container =
        matches!(list_path.rsplit_once('.'), Some((pod, "containers" | "initContainers")) if pods.contains(&pod));
    match (at, item["$patch"] == "delete") {
        (Some(at), true) => drop(list.remove(at)),
        (Some(at), false) => merge(&mut list[at], item, &path, misses),
        (None, true) => misses.push(Miss { path, reason: "is not there to remove" }),
        (None, false) if is_container && item["image"].is_null() => {
            misses.push(Miss { path, reason: "is not there, and a new container needs an image" });
        }
        (None, false) => {
            let mut new = Value::Null;
            merge(&mut new, item, &path, misses);
            list.push(new);
        }
    }
}
