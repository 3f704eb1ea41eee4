//! Collects the objects of all files, and which kinds the files mention.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::problem::{DAMAGED, Fault};
use crate::format::kubernetes::{Object, ObjectId, group_of};
use crate::rule::Origin;
use crate::state::{State, reduce};

#[derive(Default)]
pub(super) struct Contents {
    pub objects: Vec<(Object, Origin)>,
    /// The groups and kinds of typed lists such as `IPPoolList`, which mention their kind even when they are empty.
    pub listed: BTreeSet<(String, String)>,
}

impl Contents {
    /// Takes an object, or what is left of a list once its items have been taken. `list` is the list that holds it.
    pub(super) fn add(&mut self, item: Value, list: Option<&Value>, file: &Arc<str>, line: u32) -> Result<(), Fault> {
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
        // Files of settings have no name, and two of these hold credentials.
        if reduce::is_dropped(kind) || ["CalicoAPIConfig", "Config", "Kustomization"].contains(&kind) {
            return Ok(());
        }
        let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
        let object = Object::from_json(reduce::reduced(&api_version, &kind, item));
        if object.name().is_empty() {
            return Err(damaged("an object has no `metadata.name`"));
        }
        self.objects.push((object, Origin::new(file.clone(), line)));
        Ok(())
    }

    pub(super) fn finish(self) -> State {
        State::of_dump(self.objects, self.listed)
    }
}
