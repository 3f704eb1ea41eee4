//! Reads the objects that users write themselves as Calico's kinds, and merges them with typed ones.
//!
//! A component's checks read [`with_raw`], and its output holds only what is typed: `checks/objects.rs` reports what is
//! wrong with a raw object, and moves it into the manifest of its kind.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::kinds::{Kind, Resource};
use crate::format::container::EnvValue;
use crate::format::kubernetes::Object;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::model::{Manifest, Patch};
use crate::value::Variable;

/// All resources of one kind as the cluster will hold them: the typed ones in their order, each amended by the raw
/// object of its name, and then the other raw ones, all as patches leave them. Each has the field that first declared it.
///
/// A raw object that does not fit its kind counts for nothing here.
pub(crate) fn with_raw<S: Kind>(
    cluster: &ClusterView,
    typed: impl IntoIterator<Item = Claim<Resource<S>>>,
) -> Vec<Claim<Resource<S>>> {
    let mut all: Vec<_> = typed.into_iter().collect();
    let places: HashMap<_, _> = all.iter().zip(0..).map(|(it, at)| (it.metadata.name.clone(), at)).collect();
    let mut seen = HashSet::new();
    let read = |object: &Object| Resource::<S>::read(object)?.ok();
    for manifest in cluster.all::<Claim<Manifest>>() {
        for object in manifest.objects().iter().filter(|object| S::is_kind_of(object) && seen.insert(object.name())) {
            match places.get(object.name()) {
                Some(&at) => {
                    if let Some(amended) = read(&merged(&all[at].object(), object).0) {
                        all[at] = Claim::new(all[at].field, amended);
                    }
                }
                None => all.extend(read(object).map(|it| Claim::new(manifest.field, it))),
            }
        }
    }
    for patch in cluster.all::<Claim<Patch>>().filter(|patch| S::is_kind_of(patch.object())) {
        let Some(known) = all.iter_mut().find(|it| it.metadata.name == patch.object().name()) else { continue };
        if let Some(patched) = patch.applied_to(&known.object()).and_then(|it| read(&it)) {
            *known = Claim::new(known.field, patched);
        }
    }
    all
}

/// The typed object with the raw one's fields, and the paths of the values that the raw one replaces.
///
/// Maps are merged by key, and a list gains the items that it lacks, so merging twice changes nothing.
pub(crate) fn merged(typed: &Object, raw: &Object) -> (Object, Vec<String>) {
    let [mut value, extra] = [typed, raw].map(|object| object.data().get("").unwrap_or_default());
    let mut replaced = Vec::new();
    merge(&mut value, extra, "", &mut replaced);
    (Object::build(typed.api_version(), typed.kind(), typed.name(), None, value), replaced)
}

fn merge(base: &mut Value, extra: Value, path: &str, replaced: &mut Vec<String>) {
    match (base, extra) {
        (Value::Object(base), Value::Object(extra)) => {
            for (key, value) in extra.into_iter().filter(|(_, value)| !value.is_null()) {
                let below = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                merge(base.entry(key).or_insert(Value::Null), value, &below, replaced);
            }
        }
        (Value::Array(base), Value::Array(mut extra)) => {
            extra.retain(|item| !base.contains(item));
            base.extend(extra);
        }
        (base, extra) => {
            replaced.extend((!base.is_null() && *base != extra).then(|| path.to_owned()));
            *base = extra;
        }
    }
}

/// The variables that a workload, or a patch of one, gives the container or init container of that name as text.
pub(crate) fn variables(workload: &Object, container: &str) -> Vec<(Variable, EnvValue)> {
    let lists = ["containers", "initContainers"].map(|list| format!("/spec/template/spec/{list}"));
    let containers = lists.iter().flat_map(|list| workload.data().get::<Vec<Value>>(list).unwrap_or_default());
    let entries = containers.filter(|it| it["name"] == container).filter_map(|it| it["env"].as_array().cloned());
    let read = |entry: Value| Some((entry["name"].as_str()?.parse().ok()?, entry["value"].as_str()?.into()));
    entries.flatten().filter_map(read).collect()
}
