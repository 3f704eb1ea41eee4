//! Builds values from a parser's events, and hands each object on as soon as it ends, so that no list is ever held whole.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::contents::Contents;
use super::problem::{self, DAMAGED, Fault};

/// What a value counts for against the limits, beside its text.
const VALUE_SIZE: u64 = 16;

/// A finished value.
#[derive(Clone)]
pub(super) struct Built {
    pub value: Value,
    pub size: u64,
    depth: usize,
}

impl Built {
    pub(super) fn scalar(value: Value) -> Self {
        Self { size: VALUE_SIZE + value.as_str().map_or(0, str::len) as u64, value, depth: 0 }
    }
}

/// A map or a list whose end is still to come.
struct Open {
    built: Built,
    line: u32,
    /// A map's key whose value is still to come.
    key: Option<String>,
    /// Whether it is an object or a list of them, and not a part of an object.
    is_outer: bool,
}

pub(super) struct Builder<'a> {
    contents: &'a mut Contents,
    file: Arc<str>,
    open: Vec<Open>,
    /// The size of all that `open` holds.
    size: u64,
    /// The items that take their kind from a list whose own comes after them, each with its line.
    waiting: Vec<(Value, u32)>,
    pub documents: usize,
}

impl<'a> Builder<'a> {
    pub(super) fn new(contents: &'a mut Contents, file: &str) -> Self {
        Self { contents, file: file.into(), open: Vec::new(), size: 0, waiting: Vec::new(), documents: 0 }
    }

    pub(super) fn awaits_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.built.value.is_object() && open.key.is_none())
    }

    /// Starts an empty map or list.
    pub(super) fn start(&mut self, empty: Value, line: u32) -> Result<(), Fault> {
        let is_outer = self.open.last().is_none_or(|parent| {
            parent.is_outer && parent.key.as_deref().map_or(empty.is_object(), |key| key == "items" && empty.is_array())
        });
        self.open.push(Open { built: Built { value: empty, size: VALUE_SIZE, depth: 1 }, line, key: None, is_outer });
        self.size += VALUE_SIZE;
        problem::NESTING.check(self.open.len() as u64, line)
    }

    /// Ends the innermost map or list, which the caller then [`add`](Self::add)s with the line returned.
    pub(super) fn end(&mut self) -> Option<(Built, u32)> {
        let Open { built, line, .. } = self.open.pop()?;
        self.size -= built.size;
        Some((built, line))
    }

    /// Takes a key, a map's value, an item of a list or a document.
    pub(super) fn add(&mut self, built: Built, line: u32) -> Result<(), Fault> {
        problem::NESTING.check((self.open.len() + built.depth) as u64, line)?;
        problem::OBJECT.check(self.size + built.size, line)?;
        // Output that was appended with `>>` has no `---`, and there the next document starts with this key.
        if let [only] = &self.open[..]
            && only.key.is_none()
            && built.value == "apiVersion"
            && only.built.value.get("apiVersion").is_some()
            && let Some((document, start)) = self.end()
        {
            self.add(document, start)?;
            self.start(Map::new().into(), line)?;
        }
        let Some((parent, above)) = self.open.split_last_mut() else {
            self.documents += usize::from(!built.value.is_null());
            for (item, line) in std::mem::take(&mut self.waiting) {
                self.contents.add(item, Some(&built.value), &self.file, line)?;
            }
            let is_spent = built.value.is_null() || built.value.is_array();
            return if is_spent { Ok(()) } else { self.contents.add(built.value, None, &self.file, line) };
        };
        let damaged = |why| Err(Fault::new(&DAMAGED, line, why));
        match (&mut parent.built.value, parent.key.take(), built.value) {
            (Value::Array(_), _, item) if parent.is_outer => {
                let list = above.last().map(|list| &list.built.value);
                if above.len() == 1 && list.is_some_and(|list| list["kind"].is_null()) && item["kind"].is_null() {
                    self.waiting.push((item, line));
                    return Ok(());
                }
                return self.contents.add(item, list, &self.file, line);
            }
            (Value::Array(items), _, item) => items.push(item),
            (Value::Object(fields), None, Value::String(key)) if fields.contains_key(&key) => {
                return damaged("a key is given twice; is a `---` missing between two objects?");
            }
            (_, None, Value::String(key)) => parent.key = Some(key),
            (Value::Object(fields), Some(key), value) => drop(fields.insert(key, value)),
            _ => return damaged("a key is not text"),
        }
        parent.built.size += built.size;
        parent.built.depth = parent.built.depth.max(built.depth + 1);
        self.size += built.size;
        Ok(())
    }
}
