//! The way to one field of a document.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The keys that lead to a field. A list counts as one value, so a path holds no index.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FieldPath(Vec<String>);

impl FieldPath {
    /// The path that a JSON pointer such as `/spec/cidr` names.
    pub(crate) fn of_pointer(pointer: &str) -> Self {
        pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect()
    }

    /// Every value in the document that is set, and is no map with entries.
    pub(crate) fn leaves(document: &Value) -> BTreeMap<Self, &Value> {
        let (mut found, mut open) = (BTreeMap::new(), vec![(Self::default(), document)]);
        while let Some((path, value)) = open.pop() {
            match value {
                Value::Null => {}
                Value::Object(map) if !map.is_empty() => {
                    open.extend(map.iter().map(|(key, value)| (path.join(key), value)));
                }
                _ => drop(found.insert(path, value)),
            }
        }
        found
    }

    pub(crate) fn join(&self, key: &str) -> Self {
        self.0.iter().map(String::as_str).chain([key]).collect()
    }

    pub(crate) fn keys(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }

    /// Whether this is the other field, or one inside it.
    pub(crate) fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// The field's value, which is null if it is not there.
    pub(crate) fn get<'a>(&self, document: &'a Value) -> &'a Value {
        self.0.iter().fold(document, |value, key| &value[key])
    }

    /// Sets the field, and makes the maps above it.
    pub(crate) fn put(&self, document: &mut Value, value: Value) {
        let field = self.0.iter().fold(document, |parent, key| {
            if !parent.is_object() {
                *parent = Map::new().into();
            }
            &mut parent[key]
        });
        *field = value;
    }

    /// Removes the field, and the maps below the top level that held nothing else.
    pub(crate) fn remove(&self, document: &mut Value) {
        let Some((last, above)) = self.0.split_last() else { return };
        if let Some(Value::Object(parent)) = above.iter().try_fold(&mut *document, |map, key| map.get_mut(key))
            && parent.remove(last).is_some()
            && parent.is_empty()
            && above.len() > 1
        {
            Self(above.to_vec()).remove(document);
        }
    }
}

impl<S: Into<String>> FromIterator<S> for FieldPath {
    fn from_iter<I: IntoIterator<Item = S>>(keys: I) -> Self {
        Self(keys.into_iter().map(Into::into).collect())
    }
}

/// As in `spec.template.metadata.annotations[prometheus.io/port]`.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, key) in self.0.iter().enumerate() {
            match key.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter)) {
                true => write!(f, "{}{key}", if at == 0 { "" } else { "." })?,
                false => write!(f, "[{}]", key.escape_debug())?,
            }
        }
        Ok(())
    }
}
