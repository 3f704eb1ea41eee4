//! An inventory in memory: which reader a file goes to, and how a host's variable is found.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::graph::{Graph, HostId, UNGROUPED, canonical};
use super::problem::{self, BAD_VARIABLE, Problems, SYNTAX, UNKNOWN_GROUP, UNREADABLE, UNRESOLVED};
use super::remoteness;
use super::store::{Kind, Store, Value};
use super::typed::{Mismatch, resolved};
use super::{ansible, salt, syntax};
use crate::rule::{Diagnostic, Error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// An inventory as people write it, which can have `group_vars` and `host_vars`.
    Ansible,
    /// The output of `ansible-inventory --list`, which already holds them.
    AnsibleList,
    Salt,
}

pub(super) struct Loaded {
    pub file: Arc<str>,
    pub dialect: Dialect,
    pub graph: Graph,
    store: Store,
    warnings: Vec<Diagnostic>,
    /// Only hosts reach `plan()`, so the first host of each group takes the inventory's warnings there.
    messengers: HashSet<HostId>,
}

/// An inventory that is being read.
pub(super) struct Loader {
    pub store: Store,
    pub graph: Graph,
    pub problems: Problems,
    dialect: Dialect,
}

impl Loader {
    fn new(file: &str) -> Self {
        let (store, problems) = Default::default();
        Self { store, graph: Graph::new(file.into()), problems, dialect: Dialect::Ansible }
    }

    fn read(&mut self, file: &str, text: &str) -> Result<(), Diagnostic> {
        let text = syntax::open(&mut self.store, file, text)?;
        if syntax::is_encrypted(text) {
            let why = "it is encrypted; load the output of `ansible-inventory --list --ask-vault-pass`";
            return Err(problem::at(self.store.origin(1), &SYNTAX, why));
        }
        if ansible::ini::is_ini(file, text) {
            return ansible::ini::read(self, text);
        }
        let documents = syntax::documents(&mut self.store, &mut self.problems, text)?;
        let documents: Vec<_> = documents.into_iter().map(|id| self.store.get(id)).collect();
        let malformed = |value: Value<'_>, why| Err(problem::at(value.origin(), &SYNTAX, why));
        if let Some(other) = documents.iter().find(|document| document.kind() != Kind::Map) {
            return malformed(*other, "expected a mapping of groups, or of minions");
        }
        if documents.iter().any(|document| salt::is_pillars(*document)) {
            self.dialect = Dialect::Salt;
            return salt::read(&mut self.graph, &mut self.problems, &documents);
        }
        match documents[..] {
            [] => Ok(()),
            [one] if salt::has_role(one) => malformed(one, "this is one pillar, without the id of its minion above it"),
            [list] if list.get("_meta").is_some() => {
                self.dialect = Dialect::AnsibleList;
                ansible::list::read(&mut self.graph, &mut self.problems, list)
            }
            [groups] => {
                let groups = groups.id;
                ansible::tree::read(self, groups)
            }
            [_, second, ..] => malformed(second, "an Ansible inventory is one document, and here starts another"),
        }
    }

    fn finish(self, outcome: Result<(), Diagnostic>) -> Result<Loaded, Error> {
        let Self { mut store, mut graph, problems, dialect } = self;
        let outcome = outcome.and_then(|()| {
            ansible::read_priorities(&store, &mut graph)?;
            graph.finish()
        });
        let warnings = problems.finish(outcome)?;
        let first_hosts = graph.groups.iter().filter_map(|group| group.hosts.first().copied());
        let messengers = if warnings.is_empty() { HashSet::new() } else { first_hosts.collect() };
        store.shrink();
        Ok(Loaded { file: graph.origin(1).file().into(), dialect, graph, store, warnings, messengers })
    }
}

impl Loaded {
    pub(super) fn from_text(file: &str, text: &str) -> Result<Self, Error> {
        let mut loader = Loader::new(file);
        let outcome = loader.read(file, text);
        loader.finish(outcome)
    }

    pub(super) fn from_file(path: &Path) -> Result<Self, Error> {
        let file = path.to_string_lossy();
        if path.is_dir() {
            return Err(Error::new(&UNREADABLE, format_args!("{file} is a folder; name the inventory file in it")));
        }
        let mut loader = Loader::new(&file);
        let mut outcome = loader.read(&file, &syntax::read_file(path)?);
        if outcome.is_ok() && loader.dialect == Dialect::Ansible {
            outcome = ansible::vars_files::read(&mut loader, path.parent().unwrap_or(path));
        }
        loader.finish(outcome)
    }

    pub(super) fn warnings_for(&self, host: HostId) -> &[Diagnostic] {
        if self.messengers.contains(&host) { &self.warnings } else { &[] }
    }

    /// The key and the value of a variable. The search for `a:b` ends early at an `a` that is unresolved.
    pub(super) fn find(&self, host: HostId, path: &str) -> Option<(Value<'_>, Value<'_>)> {
        let (host, mut keys) = (&self.graph.hosts[host as usize], path.split(':'));
        let name = keys.next()?;
        let variable =
            host.inherited.iter().chain(&host.variables).rev().find_map(|id| self.store.get(*id).entry(name));
        keys.try_fold(variable?, |entry, key| if resolved(entry.1).is_ok() { entry.1.entry(key) } else { Some(entry) })
    }

    pub(super) fn read<T: DeserializeOwned>(&self, host: HostId, path: &str) -> Result<Option<T>, Diagnostic> {
        let Some((key, value)) = self.find(host, path) else { return Ok(None) };
        serde::Deserialize::deserialize(value).map_err(|mismatch| unusable(key, path, mismatch))
    }

    pub(super) fn unknown_group(&self, name: &str) -> Error {
        let wanted = canonical(&name.to_lowercase());
        let distance = |group: &&str| remoteness(&canonical(&group.to_lowercase()), &wanted);
        let groups = self.graph.groups.iter().skip(UNGROUPED + 1).map(|group| group.name.as_str());
        let hint = match groups.min_by_key(distance) {
            Some(nearest) => format!("the nearest is `{nearest}`"),
            None => "it has no groups".into(),
        };
        Error::new(&UNKNOWN_GROUP, format_args!("`{name}` is not in {}; {hint}", self.file))
    }
}

/// The diagnostic for a variable, on the line of its key.
pub(super) fn unusable(key: Value<'_>, path: &str, mismatch: Mismatch) -> Diagnostic {
    match mismatch {
        Mismatch::Template => problem::at(key.origin(), &UNRESOLVED, format_args!("`{path}`")),
        Mismatch::Other(reason) => problem::at(key.origin(), &BAD_VARIABLE, format_args!("`{path}`: {reason}")),
    }
}
