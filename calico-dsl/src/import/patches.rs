//! Patches that give Kubernetes' objects of a plan back what the dump has and no setter states.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::change::outcome::Outcome;
use crate::format::without_unset;
use crate::state::difference::Difference;
use crate::state::keyed::{CONFIG_MAP, container_key, entries, items, json, text};
use crate::state::network::TEMPLATE;
use crate::state::withheld::HIDDEN;

/// Sets the field at that path, and makes the maps above it.
pub(super) fn put(target: &mut Value, path: &[&str], value: Value) {
    *path.iter().fold(target, |map, key| &mut map[*key]) = value;
}

pub(super) fn header(outcome: &Outcome<'_>) -> Value {
    let object = outcome.object;
    let metadata = without_unset(json!({ "name": object.name(), "namespace": object.namespace() }));
    json!({ "apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata })
}

/// `None` if it would change nothing. What may be a credential stays out, and is reported as a difference.
pub(super) fn patch(outcome: &Outcome<'_>, differences: &[Difference]) -> Option<Value> {
    let (mut patch, mut pod) = (header(outcome), Pod::new(outcome)?);
    for difference in differences.iter().filter(|it| !it.old.to_string().contains(HIDDEN)) {
        match difference.keys()[..] {
            ["spec", "template", "spec", list @ ("containers" | "initContainers"), key, ref below @ ..] => {
                pod.restore(list, key, below, &difference.old);
            }
            // The template is one text, and a patch would keep it from following the plan.
            ["data", TEMPLATE, ..] if outcome.object.name() == CONFIG_MAP => {}
            ["rules", ..] => {}
            // The plan's own annotation stands beside the others.
            ref path @ ["spec", "template", "metadata", "annotations"] if difference.old.is_null() => {
                entries(&difference.new).for_each(|(key, _)| put(&mut patch, &[path, &[key]].concat(), Value::Null));
            }
            ref path => put(&mut patch, path, difference.old.clone()),
        }
    }
    pod.finish(&mut patch);
    (patch != header(outcome)).then_some(patch)
}

/// The lists of a pod, which a patch merges item by item.
struct Pod {
    live: Value,
    planned: Value,
    /// By list and key, the patches of containers.
    containers: BTreeMap<(String, String), Value>,
    volumes: BTreeMap<String, Value>,
}

fn find<'a>(list: &'a Value, field: &str, wanted: &str) -> &'a Value {
    items(list).iter().find(|item| item[field] == wanted).unwrap_or(&Value::Null)
}

fn container<'a>(pod: &'a Value, list: &str, key: &str) -> &'a Value {
    items(&pod[list]).iter().find(|it| container_key(it) == key).unwrap_or(&Value::Null)
}

fn push(list: &mut Value, item: Value) {
    *list = [items(list), &[item]].concat().into();
}

/// `item`, which also takes away the fields that only `other` has.
fn replacing(mut item: Value, other: &Value) -> Value {
    for (key, _) in entries(other) {
        item[key] = item[key].clone();
    }
    item
}

impl Pod {
    fn new(outcome: &Outcome<'_>) -> Option<Self> {
        let [live, planned] = [outcome.live?, outcome.object].map(|it| json(it)["spec"]["template"]["spec"].clone());
        Some(Self { live, planned, containers: BTreeMap::new(), volumes: BTreeMap::new() })
    }

    /// Restores the field at `below` of a container, whose live value in the keyed form is `old`.
    fn restore(&mut self, list: &str, key: &str, below: &[&str], old: &Value) {
        let [live, planned] = [&self.live, &self.planned].map(|pod| container(pod, list, key).clone());
        let name = planned.get("name").unwrap_or(&live["name"]);
        let mut patch =
            self.containers.remove(&(list.to_owned(), key.to_owned())).unwrap_or_else(|| json!({ "name": name }));
        match below {
            [] if old.is_null() => patch["$patch"] = "delete".into(),
            [] => {
                for (field, value) in entries(old) {
                    match field {
                        "env" => entries(value)
                            .for_each(|(name, value)| push(&mut patch["env"], variable(name, value, &planned))),
                        "volumeMounts" => entries(value)
                            .for_each(|(path, _)| push(&mut patch[field], self.mount(path, &live, &planned))),
                        _ => patch[field] = value.clone(),
                    }
                }
            }
            ["env", name] => push(&mut patch["env"], variable(name, old, &planned)),
            ["volumeMounts", path] => push(&mut patch["volumeMounts"], self.mount(path, &live, &planned)),
            _ => put(&mut patch, below, old.clone()),
        }
        // A variable can name only those before it.
        if let Some(Value::Array(variables)) = patch.get_mut("env") {
            variables.sort_by_key(|it| items(&live["env"]).iter().position(|known| known["name"] == it["name"]));
        }
        self.containers.insert((list.to_owned(), key.to_owned()), patch);
    }

    fn mount(&mut self, path: &str, live: &Value, planned: &Value) -> Value {
        let mut mount = find(&live["volumeMounts"], "mountPath", path).clone();
        if mount.is_null() {
            return json!({ "mountPath": path, "$patch": "delete" });
        }
        let mut volume = find(&self.live["volumes"], "name", text(&mount["name"])).clone();
        let ours = find(&self.planned["volumes"], "name", text(&mount["name"]));
        if *ours != volume && volume.is_object() {
            if !ours.is_null() {
                let name = Value::from(format!("{}-imported", text(&mount["name"])));
                (mount["name"], volume["name"]) = (name.clone(), name);
            }
            self.volumes.insert(text(&volume["name"]).to_owned(), volume);
        }
        replacing(mount, find(&planned["volumeMounts"], "mountPath", path))
    }

    fn finish(mut self, patch: &mut Value) {
        // A Secret that no container reads any more must not stay on the nodes.
        let is_read = |volume: &Value| {
            ["containers", "initContainers"].into_iter().any(|list| {
                items(&self.planned[list]).iter().any(|planned| {
                    let patch = self
                        .containers
                        .get(&(list.to_owned(), container_key(planned).to_owned()))
                        .unwrap_or(&Value::Null);
                    let stays =
                        |mount: &&Value| find(&patch["volumeMounts"], "mountPath", text(&mount["mountPath"])).is_null();
                    let mut mounts =
                        items(&planned["volumeMounts"]).iter().filter(stays).chain(items(&patch["volumeMounts"]));
                    patch["$patch"].is_null() && mounts.any(|mount| mount["name"] == volume["name"])
                })
            })
        };
        let idle = items(&self.planned["volumes"]).iter().filter(|it| it["secret"].is_object() && !is_read(it));
        let idle: Vec<_> = idle.map(|volume| json!({ "name": volume["name"], "$patch": "delete" })).collect();
        let mut containers = Vec::from_iter(std::mem::take(&mut self.containers));
        containers
            .sort_by_key(|((list, key), _)| items(&self.live[list]).iter().position(|it| container_key(it) == key));
        let volumes = self.volumes.into_values().chain(idle).map(|volume| ("volumes".to_owned(), volume));
        for (list, item) in containers.into_iter().map(|((list, _), item)| (list, item)).chain(volumes) {
            push(&mut patch["spec"]["template"]["spec"][list], item);
        }
    }
}

fn variable(name: &str, value: &Value, planned: &Value) -> Value {
    let item = match value {
        Value::Null => return json!({ "name": name, "$patch": "delete" }),
        Value::String(_) => json!({ "name": name, "value": value }),
        _ => {
            json!({ "name": name, "valueFrom": replacing(value.clone(), &find(&planned["env"], "name", name)["valueFrom"]) })
        }
    };
    replacing(item, find(&planned["env"], "name", name))
}
