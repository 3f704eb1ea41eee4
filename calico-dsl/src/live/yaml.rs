//! Reads a dump in YAML, with the types that kubectl gives unquoted values.

use serde_json::{Map, Value};

use super::builder::{Builder, Built};
use super::problem::{self, DAMAGED, Fault};
use crate::format::read::Collection;
use crate::format::read::yaml::{self, Composer, Malformed, Scalar};

pub(super) fn read(builder: &mut Builder<'_>, text: &str) -> Result<(), Fault> {
    yaml::read(text, &mut Reader { builder, aliased: 0 })
}

struct Reader<'a, 'b> {
    builder: &'a mut Builder<'b>,
    /// The size of all that anchors and aliases have copied.
    aliased: u64,
}

impl Composer for Reader<'_, '_> {
    type Value = Built;
    type Error = Fault;

    fn scalar(&mut self, Scalar { text, is_plain, tag }: Scalar<'_>, _: u32) -> Result<Built, Fault> {
        let is_text = !is_plain || tag == Some("str") || self.builder.awaits_key();
        let typed = if is_text { None } else { unquoted(&text) };
        Ok(Built::scalar(typed.unwrap_or_else(|| text.into_owned().into())))
    }

    fn start(&mut self, collection: Collection, line: u32) -> Result<(), Fault> {
        match collection {
            Collection::List => self.builder.start(Value::Array(Vec::new()), line),
            Collection::Map => self.builder.start(Map::new().into(), line),
        }
    }

    fn end(&mut self) -> Result<Option<(Built, u32)>, Fault> {
        let Some((mut built, line)) = self.builder.end() else { return Ok(None) };
        merge_keys(&mut built.value);
        Ok(Some((built, line)))
    }

    fn add(&mut self, built: Built, line: u32) -> Result<(), Fault> {
        self.builder.add(built, line)
    }

    /// An anchor keeps a whole copy, as an alias makes one.
    fn admit_anchor(&mut self, built: &Built, line: u32) -> Result<(), Fault> {
        self.admit_alias(built, line)
    }

    fn admit_alias(&mut self, built: &Built, line: u32) -> Result<(), Fault> {
        self.aliased += built.size;
        problem::ALIASED.check(self.aliased, line)
    }

    fn malformed(&self, why: Malformed, line: u32) -> Fault {
        match why {
            Malformed::TooDeep => problem::NESTING.passed(line),
            Malformed::StrayCharacter => Fault::new(&DAMAGED, line, "a character cannot stand here in YAML"),
            Malformed::Other(why) => Fault::new(&DAMAGED, line, why),
        }
    }
}

/// The value of an unquoted scalar in YAML 1.1, unless it is text.
fn unquoted(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || first == '-') => None,
        _ => match text.strip_prefix('0').filter(|rest| !rest.is_empty() && !rest.starts_with('.')) {
            Some(rest) => {
                let (digits, radix) = rest.strip_prefix('x').map_or((rest, 8), |digits| (digits, 16));
                // `from_str_radix` takes a leading `+`, and `0+7` is no number.
                u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+')).map(Value::from)
            }
            None => text.parse().ok().map(Value::Number),
        },
    }
}

/// A map's own keys hide those that `<<` brings.
fn merge_keys(map: &mut Value) {
    let Some(fields) = map.as_object_mut() else { return };
    let sources = match fields.remove("<<") {
        Some(Value::Array(sources)) => sources,
        source => Vec::from_iter(source),
    };
    for source in sources {
        if let Value::Object(source) = source {
            source.into_iter().for_each(|(key, value)| _ = fields.entry(key).or_insert(value));
        }
    }
}
