//! The labels that nodes have, from the plan and from a dump.

use std::collections::{BTreeSet, HashSet};

use super::labels::Labels;
use super::objects::PolicyObjects;
use crate::calico::members;
use crate::model::Host;
use crate::model::plan::ClusterView;

/// Installers and clouds put such labels on nodes, so the plan's silence about one says nothing.
const OF_OTHERS: [&str; 6] = [
    "beta.kubernetes.io/",
    "failure-domain.beta.kubernetes.io/",
    "node-restriction.kubernetes.io/",
    "node-role.kubernetes.io/",
    "node.kubernetes.io/",
    "topology.kubernetes.io/",
];

/// Works out those labels of the nodes that some selector reads.
pub(super) struct Labeller<'a> {
    policy_objects: &'a PolicyObjects,
    planned: Vec<members::Labels<'a>>,
    /// The keys that some node has.
    keys: Vec<String>,
    /// What the keys begin with that no host declares, and that others may set.
    open: Vec<&'static str>,
    /// The last node's values for the keys, whether a dump has shown it, and its labels.
    last: Option<(Vec<Option<&'a str>>, bool, Labels)>,
}

impl<'a> Labeller<'a> {
    pub fn new(cluster: &'a ClusterView, policy_objects: &'a PolicyObjects, keys: BTreeSet<&str>) -> Self {
        let planned = members::Labels::of_all(cluster);
        let mut known: Vec<_> =
            policy_objects.of_kind("Node").flat_map(|node| node.labels.keys().map(String::as_str)).collect();
        let declared: HashSet<_> = planned.iter().flat_map(members::Labels::declared_keys).collect();
        known.extend(members::BUILT_IN_KEYS.iter().chain(&declared));
        known.sort_unstable();
        let is_open = |prefix: &&str| keys.iter().any(|key| key.starts_with(prefix) && !declared.contains(key));
        let open = OF_OTHERS.into_iter().filter(is_open).collect();
        let keys = keys.into_iter().filter(|key| known.binary_search(key).is_ok()).map(str::to_owned).collect();
        Self { policy_objects, planned, keys, open, last: None }
    }

    /// The labels of a node, and whether they differ from those of the one that was asked for before.
    pub fn of(&mut self, at: usize, host: &Host) -> (&Labels, bool) {
        let (node, planned) = (self.policy_objects.node(host.name().as_str()), self.planned[at]);
        let value = |key: &String| {
            let stored = node.and_then(|node| node.labels.get(key)).map(String::as_str);
            // What an earlier plan or the cluster says of a node is how it is before the roll-out.
            stored.or_else(|| planned.get(key))
        };
        let is_shown = node.is_some_and(|node| node.labels.contains_key("kubernetes.io/hostname"));
        let is_same = |(values, was_shown, _): &(Vec<_>, bool, _)| {
            *was_shown == is_shown && self.keys.iter().map(value).eq(values.iter().copied())
        };
        self.last.take_if(|last| !is_same(last));
        let is_new = self.last.is_none();
        let (.., labels) = self.last.get_or_insert_with(|| {
            let values: Vec<_> = self.keys.iter().map(value).collect();
            let known = self.keys.iter().zip(&values).filter_map(|(key, value)| Some((key.clone(), (*value)?.into())));
            let open = if is_shown { Vec::new() } else { self.open.clone() };
            let labels = Labels { known: known.collect(), open, unread: Vec::new() };
            (values, is_shown, labels)
        });
        (labels, is_new)
    }
}
