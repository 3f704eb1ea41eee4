//! Reads YAML into the store, with anchors, merge keys and Ansible's tags.

use crate::format::read::Collection;
use crate::format::read::yaml::{self, Composer, Malformed, Scalar};
use crate::inventory::limit;
use crate::inventory::problem::{self, Problems, SYNTAX};
use crate::inventory::store::{Id, Kind, Store};
use crate::rule::Diagnostic;

/// A finished value, and what it would come to with its aliases expanded.
#[derive(Clone, Copy)]
struct Finished {
    id: Id,
    values: usize,
    depth: usize,
}

/// A collection whose end is still to come.
struct Open {
    collection: Collection,
    line: u32,
    items: Vec<Id>,
    values_before: usize,
    depth: usize,
}

pub(super) fn parse(store: &mut Store, problems: &mut Problems, text: &str) -> Result<Vec<Id>, Diagnostic> {
    let mut reader = Reader { store, problems, open: Vec::new(), documents: Vec::new() };
    yaml::read(text, &mut reader)?;
    Ok(reader.documents)
}

struct Reader<'a> {
    store: &'a mut Store,
    problems: &'a mut Problems,
    open: Vec<Open>,
    documents: Vec<Id>,
}

impl Composer for Reader<'_> {
    type Value = Finished;
    type Error = Diagnostic;

    fn scalar(&mut self, scalar: Scalar<'_>, line: u32) -> Result<Finished, Diagnostic> {
        let kind = match scalar.tag {
            Some("unsafe") => Kind::Verbatim,
            Some("vault" | "vault-encrypted") => Kind::Encrypted,
            Some("float") => Kind::Float,
            Some("int" | "bool" | "null") => Kind::Plain,
            None if scalar.is_plain => Kind::Plain,
            _ => Kind::Text,
        };
        Ok(Finished { id: self.store.scalar(kind, &scalar.text, line)?, values: 1, depth: 0 })
    }

    fn start(&mut self, collection: Collection, line: u32) -> Result<(), Diagnostic> {
        self.open.push(Open { collection, line, items: Vec::new(), values_before: self.store.values_read(), depth: 1 });
        limit::NESTING.check(self.open.len(), || self.store.origin(line))
    }

    fn end(&mut self) -> Result<Option<(Finished, u32)>, Diagnostic> {
        let Some(Open { collection, line, items, values_before, depth }) = self.open.pop() else { return Ok(None) };
        let id = match collection {
            Collection::List => self.store.list(&items, line)?,
            Collection::Map => mapping(self.store, self.problems, items.as_chunks().0, line)?,
        };
        Ok(Some((Finished { id, values: self.store.values_read() - values_before, depth }, line)))
    }

    fn add(&mut self, value: Finished, _: u32) -> Result<(), Diagnostic> {
        match self.open.last_mut() {
            Some(parent) => {
                parent.items.push(value.id);
                parent.depth = parent.depth.max(value.depth + 1);
            }
            None if self.store.get(value.id).is_null() => {}
            None => self.documents.push(value.id),
        }
        Ok(())
    }

    fn admit_alias(&mut self, value: &Finished, line: u32) -> Result<(), Diagnostic> {
        self.store.count_values(value.values, line)?;
        limit::NESTING.check(self.open.len() + value.depth, || self.store.origin(line))
    }

    fn malformed(&self, why: Malformed, line: u32) -> Diagnostic {
        let origin = self.store.origin(line);
        match why {
            Malformed::TooDeep => limit::NESTING.passed(origin),
            Malformed::StrayCharacter => problem::at(origin, &SYNTAX, "a character needs quotes around it"),
            Malformed::Other(why) => problem::at(origin, &SYNTAX, why),
        }
    }
}

/// A mapping's own keys hide merged ones, and of `<<: [*a, *b]` the first hides the second.
fn mapping(store: &mut Store, problems: &mut Problems, entries: &[[Id; 2]], line: u32) -> Result<Id, Diagnostic> {
    let is_merge = |[key, _]: &[Id; 2]| store.get(*key).kind() == Kind::Plain && store.get(*key).text() == "<<";
    let (merges, own): (Vec<_>, Vec<_>) = entries.iter().copied().partition(is_merge);
    let own = store.map(own, line, |key| problems.ignore_repeated_key(key.origin()))?;
    if merges.is_empty() {
        return Ok(own);
    }
    let mut sources = Vec::new();
    for [_, value] in merges {
        match store.get(value) {
            list if list.kind() == Kind::List => sources.extend(list.items().rev()),
            single => sources.push(single),
        }
    }
    if sources.iter().any(|source| source.kind() != Kind::Map) {
        return Err(problem::at(store.origin(line), &SYNTAX, "`<<` takes a mapping or a list of mappings"));
    }
    sources.push(store.get(own));
    let merged = sources.into_iter().flat_map(|source| source.entries()).map(|(key, value)| [key.id, value.id]);
    store.map(merged.collect(), line, |_| {})
}
