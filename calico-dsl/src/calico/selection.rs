//! Groups the hosts that run calico-node by all that a selector can tell apart, so that each selector is
//! evaluated once for a group rather than once for a host.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::bgp::REFLECTOR_LABEL;
use super::network::Network;
use super::{BgpPeer, RegistersLabels, RouteReflector};
use crate::model::Host;
use crate::model::plan::World;
use crate::value::{AsNumber, Label, Selector};

/// Hosts that are alike.
pub(crate) struct Group<'a> {
    /// Only the labels that some selector reads.
    pub labels: Vec<(&'a str, &'a str)>,
    pub is_reflector: bool,
    pub as_number: Option<AsNumber>,
    pub hosts: Vec<&'a Host>,
}

pub(super) struct Groups<'a> {
    pub all: Vec<Group<'a>>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    known_keys: HashSet<&'a str>,
    /// The groups of the hosts that a peer names, each of which stands alone.
    by_name: HashMap<&'a str, usize>,
}

/// The label keys that the selectors of pools and peers read.
pub(super) fn keys<'a>(world: &'a World, network: &'a Network) -> BTreeSet<&'a str> {
    let of_pools = network.pools.iter().filter_map(|pool| pool.nodes.as_ref());
    let selectors = of_pools.chain(world.all::<BgpPeer>().flat_map(BgpPeer::selectors));
    selectors.flat_map(|selector| selector.matcher().keys().collect::<Vec<_>>()).collect()
}

/// The labels of one node, from wherever they come.
#[derive(Clone, Copy)]
pub(super) struct Labels<'a> {
    host: &'a Host,
    of_role: &'a [Label],
    is_reflector: bool,
}

impl<'a> Labels<'a> {
    pub(super) fn new(
        host: &'a Host,
        kubelet: Option<&'a RegistersLabels>,
        reflector: Option<&RouteReflector>,
    ) -> Self {
        Self { host, of_role: kubelet.map_or(&[], |kubelet| &kubelet.0), is_reflector: reflector.is_some() }
    }

    /// For each host, in the plan's order.
    pub(super) fn of_all(world: &'a World) -> Vec<Self> {
        let parts = world.per_host().zip(world.per_host());
        world.hosts().zip(parts).map(|(host, (kubelet, reflector))| Self::new(host, kubelet, reflector)).collect()
    }

    /// A label of the host, or of its role's kubelet.
    pub(super) fn declared(&self, key: &str) -> Option<&'a str> {
        self.host.labels().iter().chain(self.of_role).find(|label| label.key() == key).map(Label::value)
    }

    /// A declared label, or one that any kubelet or a `RouteReflector` adds.
    pub(super) fn get(&self, key: &str) -> Option<&'a str> {
        self.declared(key).or_else(|| match key {
            "kubernetes.io/hostname" => Some(self.host.name().as_str()),
            "kubernetes.io/os" => Some("linux"),
            "kubernetes.io/arch" => Some(self.host.architecture().as_str()),
            REFLECTOR_LABEL if self.is_reflector => Some("true"),
            _ => None,
        })
    }
}

impl<'a> Groups<'a> {
    pub(super) fn new(world: &'a World, network: &'a Network) -> Self {
        let keys = keys(world, network);
        let names: HashSet<_> = world.all::<BgpPeer>().filter_map(BgpPeer::host).collect();
        let addresses: HashSet<_> = world.all::<BgpPeer>().filter_map(BgpPeer::address).collect();
        let all_labels = Labels::of_all(world);
        let (all, by_label, by_name) = Default::default();
        let mut groups = Self { all, by_label, by_name, known_keys: HashSet::from([REFLECTOR_LABEL]) };
        let mut places = HashMap::new();
        for (at, host, _) in network.nodes(world) {
            let is_reflector = all_labels[at].is_reflector;
            let labels: Vec<_> = keys.iter().filter_map(|key| Some((*key, all_labels[at].get(key)?))).collect();
            let is_named = names.contains(host.name()) || host.addresses().any(|address| addresses.contains(&address));
            let likeness = (labels, is_reflector, host.as_number(), is_named.then_some(at));
            let place = *places.entry(likeness).or_insert_with_key(|(labels, ..)| {
                for label in labels {
                    groups.known_keys.insert(label.0);
                    groups.by_label.entry(*label).or_default().push(groups.all.len());
                }
                groups.all.push(Group {
                    labels: labels.clone(),
                    is_reflector,
                    as_number: host.as_number(),
                    hosts: Vec::new(),
                });
                groups.all.len() - 1
            });
            groups.all[place].hosts.push(host);
            if is_named {
                groups.by_name.insert(host.name().as_str(), place);
            }
        }
        groups
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn hosts(&self, group: usize) -> &[&'a Host] {
        &self.all[group].hosts
    }

    /// The group of a host that a peer names.
    pub(super) fn named(&self, host: &str) -> Option<usize> {
        self.by_name.get(host).copied()
    }

    /// The groups that a selector matches; no selector matches all. It is `None` if the selector reads a key
    /// that no host declares: something else labels the nodes then, and the answer cannot be known here.
    pub(super) fn select(&self, selector: Option<&Selector>) -> Option<Vec<usize>> {
        let Some(matcher) = selector.map(Selector::matcher) else { return Some((0..self.len()).collect()) };
        if matcher.keys().any(|key| !self.known_keys.contains(key)) {
            return None;
        }
        let mut candidates: Vec<_> = match matcher.required() {
            Some(labels) => labels.iter().filter_map(|label| self.by_label.get(label)).flatten().copied().collect(),
            None => (0..self.len()).collect(),
        };
        let value =
            |group: usize, key: &str| self.all[group].labels.iter().find(|label| label.0 == key).map(|label| label.1);
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|group| matcher.matches(|key| value(*group, key)));
        Some(candidates)
    }
}
