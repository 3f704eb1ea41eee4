//! Collects the objects of all files, and which kinds the files mention.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::problem::{DAMAGED, Fault, UNRENDERED};
use crate::calico::kinds::info::KindInfo;
use crate::calico::schema::Schema;
use crate::format::kubernetes::{Object, ObjectId, group_of};
use crate::rule::Origin;
use crate::state::{State, reduce};

/// The keys of a Kustomization that change names, namespaces or labels.
const REWRITING: [&str; 8] = [
    "commonLabels",
    "labels",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
];

#[derive(Clone, Default)]
pub(super) struct Contents {
    pub objects: Vec<(Object, Origin)>,
    /// The groups and kinds of typed lists such as `IPPoolList`, which mention their kind even when they are empty.
    pub listed: BTreeSet<(String, String)>,
}

impl Contents {
    /// Takes an object, or what is left of a list once its items have been taken. `list` is the list that holds it.
    pub(super) fn add(
        &mut self,
        mut item: Value,
        list: Option<&Value>,
        file: &Arc<str>,
        line: u32,
    ) -> Result<(), Fault> {
        let damaged = |why| Fault::new(&DAMAGED, line, why);
        if !item.is_object() {
            return Err(damaged("expected an object or a list of objects; was `-o yaml` left out?"));
        }
        // The API server's own lists state these once for all items.
        let inherited = |key: &str| list.and_then(|list| list[key].as_str());
        let api_version = item["apiVersion"].as_str().or_else(|| inherited("apiVersion"));
        let kind = item["kind"].as_str().or_else(|| inherited("kind")?.strip_suffix("List"));
        let Some((api_version, kind)) = api_version.zip(kind).filter(|(api, kind)| !api.is_empty() && !kind.is_empty())
        else {
            return Err(damaged(match item.get("items") {
                Some(_) => "this list has no `kind`, which comes after its items, so the file seems cut short",
                None => "an object has no `apiVersion` or no `kind`",
            }));
        };
        if let Some(of_items) = kind.strip_suffix("List").filter(|_| item["metadata"]["name"].is_null()) {
            let ObjectId { group, kind, .. } = ObjectId::new(group_of(api_version), of_items, "", "");
            self.listed.extend((!reduce::is_dropped(kind)).then(|| (group.to_owned(), kind.to_owned())));
            return Ok(());
        }
        if kind == "Kustomization"
            && let Some(key) = REWRITING.iter().find(|key| !item[key].is_null())
        {
            let detail = format_args!(
                "its `{key}` changes the objects; give the output of `kubectl kustomize` in place of the folder"
            );
            return Err(Fault::new(&UNRENDERED, line, detail));
        }
        // Files of settings have no name, and two of these hold credentials.
        if reduce::is_dropped(kind) || ["CalicoAPIConfig", "Config", "Kustomization"].contains(&kind) {
            return Ok(());
        }
        let group = ObjectId::new(group_of(api_version), kind, "", "").group;
        let mut of_group = KindInfo::all().filter(|info| info.group == group);
        if let Some(meant) = of_group.find(|info| info.kind != kind && info.kind.eq_ignore_ascii_case(kind)) {
            let detail = format_args!("Kubernetes takes this object's `kind` only when it is spelt `{}`", meant.kind);
            return Err(Fault::new(&DAMAGED, line, detail));
        }
        if item["metadata"].is_null() && KindInfo::all().all(|info| info.group != group) {
            return Ok(());
        }
        let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
        if let (Value::Null, Some(start)) = (&item["metadata"]["name"], item["metadata"]["generateName"].as_str()) {
            item["metadata"]["name"] = start.trim_end_matches('-').to_owned().into();
        }
        let object = Object::from_json(reduce::reduced(&api_version, &kind, item));
        if object.name().is_empty() {
            return Err(damaged("an object has no `metadata.name`"));
        }
        if let Some(field) = mistyped_field(&object) {
            let detail = format_args!("`{field}` of the {} has a type that its kind does not take", object.title());
            return Err(Fault::new(&DAMAGED, line, detail));
        }
        self.objects.push((object, Origin::new(file.clone(), line)));
        Ok(())
    }

    pub(super) fn finish(self) -> State {
        State::of_dump(self.objects, self.listed)
    }
}

/// A field of one of Calico's settings that would be read as unset, such as a number in quotes.
fn mistyped_field(object: &Object) -> Option<String> {
    let schema = Schema::for_object(object).filter(|schema| schema.slot.is_some())?;
    (schema.reread)(object)?.err()?;
    // A later release's field must not hide the others, so each is read by itself.
    object.data().get::<Map<_, _>>("/spec")?.into_iter().find_map(|(key, value)| {
        let alone =
            Object::build(object.api_version(), object.kind(), object.name(), None, json!({ "spec": { key: value } }));
        let error = (schema.reread)(&alone)?.err()?;
        // serde tells its errors apart only by their text.
        error.inner().to_string().starts_with("invalid type").then(|| error.path().to_string())
    })
}
