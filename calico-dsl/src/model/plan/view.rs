//! What stays fixed while components are planned: versions, hosts, roles and published values.

use std::any::Any;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::judgement::{Identity, identity};
use super::roster::Roster;
use crate::model::component::Leaf;
use crate::model::hidden::{ClusterAttribute, Parts};
use crate::model::nodes::Assignment;
use crate::model::pass::Claim;
use crate::model::values::Values;
use crate::model::{Host, Localities, Locality, Manifest, Publisher};
use crate::rule::{Capability, Diagnostic, Field};

/// The cluster as every component sees it.
pub(crate) struct ClusterView {
    pub(crate) attribute: ClusterAttribute,
    pub(super) assignments: Vec<Assignment>,
    pub(super) roster: Roster,
    cluster_values: Values,
    role_values: Vec<Values>,
    /// Each field of the cluster and of its roles, once.
    fields: IndexMap<Identity, Field>,
    refused: HashSet<Identity>,
}

impl ClusterView {
    pub(super) fn new(
        parts: &Parts<'_>,
        attribute: ClusterAttribute,
        refused: HashSet<Identity>,
        unpublished: Vec<Claim<Manifest>>,
        findings: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut all_fields = IndexMap::new();
        let mut publish = |leaves: &[Leaf<'_>]| {
            let mut values = Values::default();
            for leaf in leaves {
                leaf.hooks.publish(&mut Publisher { values: &mut values, attribute, field: leaf.field.name });
                all_fields.entry(identity(&leaf.field)).or_insert(leaf.field);
            }
            values
        };
        let (fields, mut assignments): (Vec<_>, Vec<_>) = parts.assignments.iter().cloned().unzip();
        let cluster_values = publish(&parts.leaves);
        if let Some(places) = Localities::new(cluster_values.all::<Claim<Locality>>().map(|place| &**place)) {
            assignments.iter_mut().for_each(|assignment| places.settle(assignment));
        }
        let mut cluster = Self {
            attribute,
            cluster_values,
            role_values: assignments.iter().map(|assignment| publish(&assignment.leaves())).collect(),
            roster: Roster::new(&assignments, &fields, findings),
            assignments,
            fields: all_fields,
            refused,
        };
        unpublished.into_iter().for_each(|manifest| cluster.add_fact(manifest));
        attribute.passes.facts.iter().for_each(|derive| derive(&mut cluster));
        cluster
    }

    pub(in crate::model) fn add_fact<T: Any + Send + Sync>(&mut self, fact: T) {
        self.cluster_values.add(fact);
    }

    /// Lets a step of [`Passes::facts`](crate::model::pass::Passes::facts) publish on behalf of that field.
    pub(crate) fn publisher(&mut self, field: &'static str) -> Publisher<'_> {
        Publisher { values: &mut self.cluster_values, attribute: self.attribute, field }
    }

    /// The first field that provides the capability and breaks no rule.
    pub(crate) fn provider(&self, capability: &Capability) -> Option<&'static str> {
        let mut admitted = self.fields.values().filter(|field| !self.refused.contains(&identity(field)));
        admitted.find(|field| field.provides(capability, &self.attribute.versions())).map(|field| field.name)
    }

    /// A component whose needs are not met is not planned, so it can rely on them.
    pub(super) fn admits(&self, leaf: &Leaf<'_>) -> bool {
        !self.refused.contains(&identity(&leaf.field))
    }

    /// Whether the cluster waives the finding, which it cannot do for an error.
    pub(crate) fn waives(&self, finding: &Diagnostic) -> bool {
        !finding.is_final() && self.attribute.waived.contains(&finding.code())
    }

    /// The values of that type that cluster components published.
    pub(crate) fn all<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.cluster_values.all()
    }

    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.all().next()
    }

    pub(in crate::model) fn role_values<T: Any>(&self, role: usize) -> impl Iterator<Item = &T> {
        self.role_values[role].all()
    }

    /// The values of that type that any role published, whether or not it has hosts.
    pub(crate) fn in_roles<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.role_values.iter().flat_map(Values::all)
    }

    pub(crate) fn hosts(&self) -> impl ExactSizeIterator<Item = &Host> {
        self.roster.entries.iter().map(|entry| entry.host(&self.assignments))
    }

    pub(in crate::model) fn role_hosts(&self, role: usize) -> &[Host] {
        &self.assignments[role].hosts
    }

    pub(crate) fn host(&self, at: usize) -> &Host {
        self.roster.entries[at].host(&self.assignments)
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.roster.entries.binary_search_by(|entry| entry.host(&self.assignments).name().as_str().cmp(name)).ok()
    }

    pub(super) fn roles(&self, at: usize) -> &[usize] {
        &self.roster.role_sets[self.roster.entries[at].role_set as usize]
    }

    /// The names of the role structs of the host at that place.
    pub(crate) fn role_names(&self, at: usize) -> Vec<&'static str> {
        self.roles(at).iter().map(|role| self.assignments[*role].role_name).collect()
    }

    /// Whether the host at that place has the role struct of that name, by itself or as a field of another.
    pub(crate) fn has_role(&self, at: usize, name: &str) -> bool {
        let mut assignments = self.roles(at).iter().map(|role| &self.assignments[*role]);
        assignments.any(|it| it.role_name == name || it.inner_roles.contains(&name))
    }

    /// The place of the first host with each combination of roles.
    pub(crate) fn one_of_each_role_set(&self) -> impl Iterator<Item = usize> {
        let mut is_seen = vec![false; self.roster.role_sets.len()];
        let entries = self.roster.entries.iter().enumerate();
        entries
            .filter(move |(_, entry)| !std::mem::replace(&mut is_seen[entry.role_set as usize], true))
            .map(|(at, _)| at)
    }

    /// For each host in order, the first value of that type that one of its roles published.
    pub(crate) fn per_host<T: Any>(&self) -> impl Iterator<Item = Option<&T>> {
        let of_set = |roles: &Vec<usize>| roles.iter().find_map(|role| self.role_values(*role).next());
        let values: Vec<_> = self.roster.role_sets.iter().map(of_set).collect();
        self.roster.entries.iter().map(move |entry| values[entry.role_set as usize])
    }

    /// All values of that type that the roles of the host at that place published.
    pub(crate) fn of_host<T: Any>(&self, at: usize) -> impl Iterator<Item = &T> {
        self.roles(at).iter().flat_map(|role| self.role_values(*role))
    }

    pub(crate) fn hosts_with<T: Any>(&self) -> impl Iterator<Item = (&Host, &T)> {
        self.hosts().zip(self.per_host()).filter_map(|(host, value)| Some((host, value?)))
    }
}
