//! Structured data, and the writers of JSON and YAML.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::INEXPRESSIBLE;
use crate::rule::{Diagnostic, Error};

/// Whatever JSON can hold. Keys are kept sorted, so that equal data always gives equal bytes.
// Held as compact text: a tree takes ten times the memory, which counts with an object for each host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Data(Arc<str>);

impl Data {
    /// The data that `value` serialises to.
    ///
    /// # Errors
    ///
    /// Fails if `value` has no JSON form, as a map with lists for keys has none.
    pub fn new(value: impl Serialize) -> Result<Self, Error> {
        serde_json::to_value(value).map(Self::from_json).map_err(inexpressible)
    }

    pub(crate) fn from_json(mut value: Value) -> Self {
        value.sort_all_objects();
        Self(value.to_string().into())
    }

    pub(crate) fn json(&self) -> Result<Value, Error> {
        serde_json::from_str(&self.0).map_err(inexpressible)
    }

    /// Its bytes as compact JSON.
    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }

    /// The whole as a `T`, with no tree in between.
    pub(crate) fn typed<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.0)
    }

    /// The value of the key `spec`, if it is there and is a `T`, with no tree in between.
    pub(crate) fn spec<T: DeserializeOwned>(&self) -> Option<T> {
        #[derive(Deserialize)]
        struct Whole<T> {
            spec: T,
        }
        self.typed::<Whole<T>>().ok().map(|whole| whole.spec)
    }

    /// The part at a JSON pointer such as `/spec/replicas` (`""` is the whole), if it is there and is a `T`.
    pub fn get<T: DeserializeOwned>(&self, pointer: &str) -> Option<T> {
        serde_json::from_value(self.json().ok()?.pointer_mut(pointer)?.take()).ok()
    }

    /// Indented JSON.
    ///
    /// # Errors
    ///
    /// Fails if the data is nested too deeply for the JSON reader, whose limit is 128 levels.
    pub fn to_json(&self) -> Result<String, Error> {
        Ok(format!("{:#}\n", self.json()?))
    }

    /// YAML in which every string reads back as that string, in YAML 1.1 too.
    ///
    /// # Errors
    ///
    /// Fails if the data is nested too deeply for the JSON reader, whose limit is 128 levels, or if the YAML writer
    /// refuses it.
    pub fn to_yaml(&self) -> Result<String, Error> {
        yaml(&self.json()?)
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

/// The one YAML writer. Block scalars are off because folding changes runs of spaces.
pub(crate) fn yaml(value: &impl Serialize) -> Result<String, Error> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).map_err(inexpressible)
}

/// Drops the keys of an object whose value is null or an empty list or object, which is how `json!` says "unset".
pub(crate) fn without_unset(mut value: Value) -> Value {
    if let Value::Object(map) = &mut value {
        map.retain(|_, value| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            _ => true,
        });
    }
    value
}

/// Adds the keys of `extra` to `base`, descending where both have an object.
pub(crate) fn merge(base: &mut Value, extra: Value) {
    match (base, extra) {
        (Value::Object(base), Value::Object(extra)) => {
            extra.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, extra) => *base = extra,
    }
}

fn inexpressible(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Diagnostic::new(&INEXPRESSIBLE, &cause).caused_by(cause).into()
}
