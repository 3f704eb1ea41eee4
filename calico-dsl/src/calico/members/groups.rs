//! Groups the hosts that run calico-node by all that a selector can tell apart, so that each selector is
//! evaluated once for a group rather than once for a host.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::IpAddr;

use indexmap::IndexMap;

use super::labels::{Labels, REFLECTOR_LABEL};
use super::membership::Members;
use crate::calico::common::claims::{NamesNode, ReflectsRoutes, SelectsNodes};
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Host};
use crate::rule::rules;
use crate::value::{AsNumber, Selector};

rules! {
    GLOBAL_SELECTOR = error(
        "selector-global",
        "a selector of nodes cannot use `global()`",
        "select the nodes with `all()` or by their labels",
        "`libcalico-go/lib/validator/v3/validator.go` and `lib/clientv3/ippool.go`; the CRD does not check it",
    );
}

pub(crate) fn check_selectors(context: &mut ClusterContext<'_>) {
    for claim in context.all::<Claim<SelectsNodes>>().filter(|claim| claim.selector.matcher().uses_global()) {
        context.in_field(claim.field, |context| context.report(&GLOBAL_SELECTOR, &claim.owner));
    }
}

/// Hosts that are alike.
pub(crate) struct Group<'a> {
    /// Only the labels that some selector reads.
    pub labels: Vec<(&'a str, &'a str)>,
    pub is_reflector: bool,
    pub cluster_id: Option<IpAddr>,
    pub as_number: Option<AsNumber>,
    pub hosts: Vec<&'a Host>,
}

pub(crate) struct Groups<'a> {
    pub all: Vec<Group<'a>>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    known_keys: HashSet<&'a str>,
    /// The groups of the hosts that a peer names, each of which stands alone.
    by_name: HashMap<&'a str, usize>,
}

/// The label keys that any resource's selector reads.
pub(crate) fn selected_keys(cluster: &ClusterView) -> BTreeSet<&str> {
    cluster.all::<Claim<SelectsNodes>>().flat_map(|claim| claim.selector.matcher().keys().collect::<Vec<_>>()).collect()
}

impl<'a> Groups<'a> {
    pub(crate) fn new(cluster: &'a ClusterView, members: &'a Members) -> Self {
        let (keys, mut names, mut addresses) = (selected_keys(cluster), HashSet::new(), HashSet::new());
        for claim in cluster.all() {
            match claim {
                NamesNode::ByName(name) => names.insert(name),
                NamesNode::ByAddress(address) => addresses.insert(*address),
            };
        }
        let all_labels = Labels::of_all(cluster);
        let cluster_ids: Vec<_> = cluster.per_host().map(|reflector| reflector.map(|ReflectsRoutes(id)| *id)).collect();
        let (mut alike, mut by_name) = (IndexMap::new(), HashMap::new());
        for (at, host, _) in members.nodes(cluster) {
            let is_reflector = all_labels[at].is_reflector;
            let labels: Vec<_> = keys.iter().filter_map(|key| Some((*key, all_labels[at].get(key)?))).collect();
            let is_named = names.contains(host.name()) || host.addresses().any(|address| addresses.contains(&address));
            let likeness = (labels, cluster_ids[at], host.as_number(), is_named.then_some(at));
            let entry = alike.entry(likeness);
            if is_named {
                by_name.insert(host.name().as_str(), entry.index());
            }
            let group = entry.or_insert_with_key(|(labels, cluster_id, as_number, _)| Group {
                labels: labels.clone(),
                is_reflector,
                cluster_id: *cluster_id,
                as_number: *as_number,
                hosts: Vec::new(),
            });
            group.hosts.push(host);
        }
        let all: Vec<_> = alike.into_values().collect();
        let mut by_label = HashMap::<_, Vec<usize>>::new();
        for (place, group) in all.iter().enumerate() {
            for label in &group.labels {
                by_label.entry(*label).or_default().push(place);
            }
        }
        let known_keys = by_label.keys().map(|(key, _)| *key).chain([REFLECTOR_LABEL]).collect();
        Self { all, by_label, known_keys, by_name }
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn hosts(&self, group: usize) -> &[&'a Host] {
        &self.all[group].hosts
    }

    /// The group of a host that a peer names.
    pub(crate) fn named(&self, host: &str) -> Option<usize> {
        self.by_name.get(host).copied()
    }

    /// The groups that a selector matches; no selector matches all. It is `None` if the selector reads a key
    /// that no host declares: something else labels the nodes then, and the answer cannot be known here.
    pub(crate) fn select(&self, selector: Option<&Selector>) -> Option<Vec<usize>> {
        selector.is_none_or(|selector| self.unknown_key(selector).is_none()).then(|| self.select_as_declared(selector))
    }

    /// The first key that the selector reads and that no host declares.
    pub(crate) fn unknown_key<'s>(&self, selector: &'s Selector) -> Option<&'s str> {
        selector.matcher().keys().find(|key| !self.known_keys.contains(key))
    }

    /// The groups, in order, that a selector matches if nodes have no labels but those that the plan knows.
    pub(crate) fn select_as_declared(&self, selector: Option<&Selector>) -> Vec<usize> {
        let Some(matcher) = selector.map(Selector::matcher) else { return (0..self.len()).collect() };
        let mut candidates: Vec<_> = match matcher.required() {
            Some(labels) => labels.iter().filter_map(|label| self.by_label.get(label)).flatten().copied().collect(),
            None => (0..self.len()).collect(),
        };
        let value =
            |group: usize, key: &str| self.all[group].labels.iter().find(|label| label.0 == key).map(|label| label.1);
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|group| matcher.matches(|key| value(*group, key)));
        candidates
    }
}
