//! Reads a dump in YAML, with the types that kubectl gives unquoted values.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarKind, ScanError};

use super::builder::{Builder, Built};
use super::problem::{self, DAMAGED, Fault};

pub(super) fn read(builder: &mut Builder<'_>, text: &str) -> Result<(), Fault> {
    let (mut open_anchors, mut anchors, mut aliased) = (Vec::new(), HashMap::<usize, Built>::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| malformed(&error))?;
        let line = span.start.line() as u32;
        let (anchor, built, line) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = style.kind() != ScalarKind::Plain || tag.is_some_and(|tag| tag.suffix() == "str");
                let typed = if is_text || builder.awaits_key() { None } else { unquoted(&value) };
                (anchor_id, Built::scalar(typed.unwrap_or_else(|| value.into_owned().into())), line)
            }
            Event::Alias { anchor_id, .. } => {
                let inside = || Fault::new(&DAMAGED, line, "an alias stands inside its own anchor");
                let built = anchors.get(&anchor_id).ok_or_else(inside)?;
                aliased += built.size;
                problem::ALIASED.check(aliased, line)?;
                (0, built.clone(), line)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                builder.start(if is_map { Map::new().into() } else { Value::Array(Vec::new()) }, line)?;
                open_anchors.push(anchor_id);
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some((mut built, line)) = builder.end() else { continue };
                merge_keys(&mut built.value);
                (open_anchors.pop().unwrap_or_default(), built, line)
            }
            _ => continue,
        };
        if anchor != 0 {
            aliased += built.size;
            problem::ALIASED.check(aliased, line)?;
            anchors.insert(anchor, built.clone());
        }
        builder.add(built, line)?;
    }
    Ok(())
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
                u64::from_str_radix(digits, radix).ok().map(Value::from)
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

fn malformed(error: &ScanError) -> Fault {
    let line = error.marker().line() as u32;
    match error.kind() {
        // The parser's own text would show the character.
        ErrorKind::UnexpectedCharacter { .. } => Fault::new(&DAMAGED, line, "a character cannot stand here in YAML"),
        ErrorKind::RecursionLimitExceeded => problem::NESTING.passed(line),
        kind => Fault::new(&DAMAGED, line, kind),
    }
}
