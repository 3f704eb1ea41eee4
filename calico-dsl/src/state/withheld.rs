//! Keeps credentials inside a dump. Text leaves it only from a place that is known to hold settings.

use std::collections::HashSet;

use serde_json::Value;

use super::keyed::{CONFIG_MAP, entries, items, text};
use super::settings;
use crate::calico::kinds::info::KindInfo;
use crate::format::kubernetes::{CALICO, ObjectId, rbac};

/// What stands in the place of text that may be a credential.
pub(crate) const HIDDEN: &str = "(hidden)";

/// The groups whose fields are all typed, apart from [`FREE_TEXT`].
const TYPED_GROUPS: [&str; 7] =
    ["", "admissionregistration.k8s.io", "apps", "batch", "networking.k8s.io", "policy", rbac::GROUP];

/// The fields of Kubernetes' and the operator's kinds below which a user can write anything.
const FREE_TEXT: [&str; 10] = [
    "annotations",
    "args",
    "binaryData",
    "command",
    "data",
    "env",
    "httpHeaders",
    "options",
    "stringData",
    "volumeAttributes",
];

/// Judges the text of one object, in the form of the API or [keyed](super::keyed).
pub(crate) struct Screen<'a> {
    id: ObjectId<'a>,
    /// What the plan itself states, and so is no secret of the dump.
    stated: HashSet<&'a str>,
}

impl<'a> Screen<'a> {
    pub(crate) fn new(id: ObjectId<'a>, stated: &'a Value) -> Self {
        fn collect<'v>(value: &'v Value, texts: &mut HashSet<&'v str>) {
            texts.extend(value.as_str());
            entries(value).map(|(_, inner)| inner).chain(items(value)).for_each(|inner| collect(inner, texts));
        }
        let mut screen = Self { id, stated: HashSet::new() };
        collect(stated, &mut screen.stated);
        screen
    }

    /// The value at those keys, with [`HIDDEN`] for all text that may be a credential.
    pub(crate) fn applied(&self, keys: &[&str], value: &Value) -> Value {
        match value {
            Value::String(text) if !self.passes(keys, text) => HIDDEN.into(),
            Value::Object(fields) => {
                fields.iter().map(|(key, inner)| (key, self.applied(&[keys, &[key]].concat(), inner))).collect()
            }
            Value::Array(list) => {
                // As in the keyed form, a variable stands under its name and a plugin under its type.
                let label = match keys.last() {
                    Some(&"env") => Some("name"),
                    Some(&"plugins") => Some("type"),
                    _ => None,
                };
                let of_item = |item: &Value| {
                    let below = [keys, &Vec::from_iter(label.map(|it| text(&item[it])))].concat();
                    self.applied(&below, item)
                };
                list.iter().map(of_item).collect()
            }
            _ => value.clone(),
        }
    }

    /// Whether the text at those keys is known to be a setting.
    pub(crate) fn passes(&self, keys: &[&str], text: &str) -> bool {
        let Self { id, stated } = self;
        if stated.contains(text) || settings::is_trivial(text) || (id.group == CALICO && keys.first() == Some(&"spec"))
        {
            return true;
        }
        let is_known = match keys.iter().position(|key| FREE_TEXT.contains(key)).map(|at| &keys[at..]) {
            Some(["env", name] | ["env", name, "value"]) => settings::is_variable(name),
            // The others say where a value comes from.
            Some(["env", ..]) => true,
            Some(["args" | "command"]) => settings::is_word(text),
            Some(["annotations", key]) => settings::is_annotation(key),
            Some(["data", _, "plugins", program, ..]) if settings::is_standard_plugin(program) => true,
            Some(["data", .., key]) if id.name == CONFIG_MAP => settings::is_key(key, text),
            Some(["data", key]) => settings::is_variable(key),
            Some(_) => false,
            None => {
                matches!(keys, ["apiVersion" | "kind" | "metadata", ..])
                    || TYPED_GROUPS.contains(&id.group)
                    || KindInfo::all().any(|info| info.group == id.group)
            }
        };
        is_known && !may_carry_more(keys, text)
    }
}

/// Whether it has several lines, as a key has, or is a URL with a login or a query.
fn may_carry_more(keys: &[&str], text: &str) -> bool {
    let has_login = text.contains('@') && keys.last() != Some(&"image") && text.contains(':');
    let has_query = text.split_once('?').is_some_and(|(address, query)| address.contains('/') && query.contains('='));
    text.trim().contains('\n') || has_login || has_query
}
