//! An inventory in memory, and how a host's variable is found in it.

use std::collections::HashSet;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::graph::{Graph, HostId, UNGROUPED, canonical};
use super::problem::UNKNOWN_GROUP;
use super::store::{Scope, Store, Value};
use super::typed::{resolved, unusable};
use crate::rule::{Diagnostic, Error, remoteness};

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

impl Loaded {
    pub(super) fn new(dialect: Dialect, graph: Graph, mut store: Store, warnings: Vec<Diagnostic>) -> Self {
        let first_hosts = graph.groups.values().filter_map(|group| group.hosts.first().copied());
        let messengers = if warnings.is_empty() { HashSet::new() } else { first_hosts.collect() };
        store.shrink();
        Self { file: graph.origin(1).file().into(), dialect, graph, store, warnings, messengers }
    }

    pub(super) fn warnings_for(&self, host: HostId) -> &[Diagnostic] {
        if self.messengers.contains(&host) { &self.warnings } else { &[] }
    }

    /// The key and the value of a variable. The search for `a:b` ends early at an `a` that is unresolved.
    pub(super) fn find(&self, host: HostId, path: &str) -> Option<(Value<'_>, Value<'_>)> {
        let (host, mut keys) = (&self.graph.hosts[host as usize], path.split(':'));
        let scope = [&host.inherited[..], &host.variables];
        // Only Ansible reads `{{ name }}` as another variable.
        let references = if self.dialect == Dialect::Salt { Scope::default() } else { scope };
        let (key, value) = self.store.variable(scope, keys.next()?)?;
        keys.try_fold((key, value.followed(references)), |entry, key| match resolved(entry.1) {
            Ok(map) => map.entry(key).map(|(key, value)| (key, value.followed(references))),
            Err(_) => Some(entry),
        })
    }

    pub(super) fn read<T: DeserializeOwned>(&self, host: HostId, path: &str) -> Result<Option<T>, Diagnostic> {
        let Some((key, value)) = self.find(host, path) else { return Ok(None) };
        serde::Deserialize::deserialize(value).map_err(|mismatch| unusable(key, path, mismatch))
    }

    pub(super) fn unknown_group(&self, name: &str) -> Error {
        let wanted = canonical(&name.to_lowercase());
        let distance = |group: &&str| remoteness(&canonical(&group.to_lowercase()), &wanted);
        let groups = self.graph.groups.values().skip(UNGROUPED + 1).map(|group| group.name.as_str());
        let hint = match groups.min_by_key(distance) {
            Some(nearest) => format!("the nearest is `{nearest}`"),
            None => "it has no groups".into(),
        };
        Error::new(&UNKNOWN_GROUP, format_args!("`{name}` is not in {}; {hint}", self.file))
    }
}
