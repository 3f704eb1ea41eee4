//! What all kinds share: a name, metadata, and the way to and from an untyped [`Object`].

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::info::KindInfo;
use crate::calico::release::Feature;
use crate::format::kubernetes::Object;

pub(crate) const API_VERSION: &str = "projectcalico.org/v3";

/// Why an object does not fit the struct of its kind, and at which field.
pub type Unreadable = serde_path_to_error::Error<serde_json::Error>;

/// The `spec` of one kind.
pub(crate) trait Kind: Serialize + DeserializeOwned {
    const NAME: &str;
    const INFO: KindInfo;
    const API_VERSION: &str = API_VERSION;

    /// The releases that have the kind.
    const RELEASES: Feature = Feature::V3_API;

    /// The fields that some supported release lacks, by their path in the `spec`, with dots and without indices.
    const LATER_FIELDS: &[(&str, Feature)] = &[];

    fn is_kind_of(object: &Object) -> bool {
        (object.api_version(), object.kind()) == (Self::API_VERSION, Self::NAME)
    }

    /// The releases that have the field at that path, unless all from 3.24 on do.
    fn releases_with(path: &str) -> Option<Feature> {
        Self::LATER_FIELDS.iter().find(|(field, _)| *field == path).map(|(_, feature)| *feature)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub name: String,
    pub labels: Option<BTreeMap<String, String>>,
    pub annotations: Option<BTreeMap<String, String>>,
}

/// An object of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resource<S> {
    pub metadata: Metadata,
    pub spec: S,
}

impl<S: Kind> Resource<S> {
    pub(crate) fn new(name: impl Into<String>, spec: S) -> Self {
        Self { metadata: Metadata { name: name.into(), ..Metadata::default() }, spec }
    }

    /// The object as a value of this kind. `None` if it is of another.
    pub(crate) fn read(object: &Object) -> Option<Result<Self, Unreadable>> {
        S::is_kind_of(object).then(|| {
            let mut value = json!(object);
            if value["spec"].is_null() {
                value["spec"] = json!({});
            }
            serde_path_to_error::deserialize(value)
        })
    }

    /// The fields that are set and that some release lacks, each by its path and with the releases that have it.
    pub(crate) fn later_fields(&self) -> Vec<(String, Feature)> {
        let spec = json!(self.spec);
        let stated = fields(&spec).into_iter().filter(|(_, value)| !value.is_null());
        stated.filter_map(|(path, _)| S::releases_with(&path).map(|feature| (path, feature))).collect()
    }

    pub(crate) fn object(&self) -> Object {
        let mut body = json!(self);
        drop_unset(&mut body);
        Object::build(S::API_VERSION, S::NAME, &self.metadata.name, None, body)
    }
}

/// The path of every field in a `spec`, with dots and without indices, and its value.
pub fn fields(spec: &Value) -> Vec<(String, &Value)> {
    match spec {
        Value::Array(items) => items.iter().flat_map(fields).collect(),
        Value::Object(entries) => {
            let mut all = Vec::new();
            for (key, value) in entries {
                all.push((key.clone(), value));
                all.extend(fields(value).into_iter().map(|(path, value)| (format!("{key}.{path}"), value)));
            }
            all
        }
        _ => Vec::new(),
    }
}

pub(crate) fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, value| {
            drop_unset(value);
            !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}

/// The items as a list or a map, or `None` if there are none, so that the field is left out.
pub(crate) fn unless_empty<T, C: FromIterator<T>>(items: impl IntoIterator<Item = T>) -> Option<C> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| items.collect())
}
