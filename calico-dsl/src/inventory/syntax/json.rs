//! Reads JSON into the store.

use serde_json::Value;

use crate::format::read::Collection;
use crate::format::read::json::{self, Event, Stop};
use crate::inventory::limit;
use crate::inventory::problem::{self, Problems, SYNTAX};
use crate::inventory::store::{Id, Kind, Store};
use crate::rule::Diagnostic;

pub(super) fn parse(store: &mut Store, problems: &mut Problems, text: &str) -> Result<Vec<Id>, Diagnostic> {
    // Each collection whose end is still to come, with its first line and what it holds so far.
    let (mut documents, mut open) = (Vec::new(), Vec::<(Collection, u32, Vec<Id>)>::new());
    let outcome = json::read(text, |event, line| {
        let value = match event {
            Event::Text(text) => store.scalar(Kind::Text, text, line)?,
            Event::Literal(value) => literal(store, &value, line)?,
            Event::Start(collection) => {
                open.push((collection, line, Vec::new()));
                return limit::NESTING.check(open.len(), || store.origin(line));
            }
            Event::End => match open.pop() {
                Some((Collection::List, start, items)) => store.list(&items, start)?,
                Some((Collection::Map, start, items)) => match tagged(store, &items) {
                    Some((kind, text)) => store.scalar(kind, &text, line)?,
                    None => {
                        let entries = items.as_chunks().0.to_vec();
                        store.map(entries, start, |key| problems.ignore_repeated_key(key.origin()))?
                    }
                },
                None => return Ok(()),
            },
        };
        open.last_mut().map_or(&mut documents, |(_, _, items)| items).push(value);
        Ok(())
    });
    match outcome {
        Ok(()) => Ok(documents),
        Err(Stop::Malformed(error)) => Err(problem::at(store.origin(error.line() as u32), &SYNTAX, error)),
        Err(Stop::Refused(refusal)) => Err(refusal),
    }
}

fn literal(store: &mut Store, value: &Value, line: u32) -> Result<Id, Diagnostic> {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(float) => store.scalar(Kind::Float, &format!("{float:?}"), line),
        None if value.is_null() => store.scalar(Kind::Plain, "", line),
        None => store.scalar(Kind::Plain, &value.to_string(), line),
    }
}

/// The scalar that a map of one key stands for, which is how `ansible-inventory` writes `!unsafe` and `!vault`.
fn tagged(store: &Store, items: &[Id]) -> Option<(Kind, String)> {
    let [key, value] = *items else { return None };
    match store.get(key).text() {
        "__ansible_unsafe" => Some((Kind::Verbatim, store.get(value).text().to_owned())),
        "__ansible_vault" => Some((Kind::Encrypted, String::new())),
        _ => None,
    }
}
