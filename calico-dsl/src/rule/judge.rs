//! Decides whether one clause is broken. The compiler and `plan()` both ask here.

use super::clause::Kind;
use super::facts::Shape;
use super::{Capability, Clause, Facts, Field, Rule, Scope, rules};
use crate::value::Version;

rules! {
    CLUSTER_PART_IN_ROLE = error(
        "cluster-part-in-role",
        "this component belongs to the whole cluster",
        "move the field to the `#[derive(Cluster)]` struct",
        "Each value is declared once, in the scope that it holds for",
    );
    ROLE_PART_IN_CLUSTER = error(
        "role-part-in-cluster",
        "this component runs on hosts",
        "move the field to a `#[derive(NodeRole)]` struct",
        "Each value is declared once, in the scope that it holds for",
    );
    ROLE_WITHOUT_HOSTS = error(
        "role-without-hosts",
        "a role in a cluster needs hosts",
        "give the field the type `Nodes<Role>`, and the role its hosts with `on`",
        "Each value is declared once, in the scope that it holds for",
    );
}

/// The stated version of each [`Product`](crate::value::Product).
pub(crate) type Versions = [Option<Version>; 2];

/// A field among those of its struct.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(super) fields: &'a [Field],
    pub(super) at: usize,
    /// Where the struct itself stands, if it is a field of another.
    pub(super) outer: Option<&'a Place<'a>>,
}

impl<'a> Place<'a> {
    pub(crate) const fn new(fields: &'a [Field], at: usize) -> Self {
        Self { fields, at, outer: None }
    }
}

/// A field, and what it can see from where it stands.
#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    /// Its place in its own role.
    pub role: Option<Place<'a>>,
    /// Its place (or its role's) in the cluster, and the versions. A role that judges itself has none.
    pub cluster: Option<(Place<'a>, &'a Versions)>,
}

impl Field {
    /// Whether its component provides the capability on these versions.
    pub(crate) const fn provides(&self, capability: &Capability, versions: &Versions) -> bool {
        let evaluator = Evaluator { role: None, cluster: Some((Place::new(&[], 0), versions)) };
        matches!(evaluator.provides(self.facts, capability), Some(true))
    }
}

impl Evaluator<'_> {
    /// The rule that a component of this scope breaks by standing here.
    pub(super) const fn misplaced(&self, scope: Scope) -> Option<&'static Rule> {
        match (scope, &self.role) {
            (Scope::Cluster, Some(_)) => Some(&CLUSTER_PART_IN_ROLE),
            (Scope::Role, None) => Some(&ROLE_PART_IN_CLUSTER),
            _ => None,
        }
    }

    /// The clause's rule, if it is certainly broken.
    pub(super) const fn broken(&self, clause: &Clause) -> Option<&'static Rule> {
        if clause.rule.is_none() || !matches!(self.applies(clause), Some(true)) {
            return None;
        }
        let is_broken = match &clause.kind {
            Kind::Provides(capability) => matches!(self.offered(capability, Among::Earlier), Some(true)),
            Kind::Needs(capability) => matches!(self.offered(capability, Among::All), Some(false)),
            Kind::Conflicts(capability) => matches!(self.offered(capability, Among::Others), Some(true)),
            Kind::NeedsVersion(product) => {
                matches!(self.cluster, Some((.., stated)) if stated[*product as usize].is_none())
            }
            Kind::Refuses => true,
        };
        match &clause.unless {
            _ if !is_broken => None,
            Some(capability) if !matches!(self.offered(capability, Among::All), Some(false)) => None,
            _ => clause.rule,
        }
    }

    /// All the rules that a single component breaks here, each with its detail.
    pub(crate) fn all_broken(&self, facts: &Facts) -> Vec<(&'static Rule, &'static str)> {
        let Shape::Leaf(scope, clauses) = facts.shape else { return Vec::new() };
        match self.misplaced(scope) {
            Some(rule) => vec![(rule, "")],
            None => clauses.iter().filter_map(|clause| Some((self.broken(clause)?, clause.detail))).collect(),
        }
    }

    /// Whether the clause holds on the cluster's versions; `None` where only the cluster can tell.
    const fn applies(&self, clause: &Clause) -> Option<bool> {
        if let [None, None] = clause.when {
            return Some(true);
        }
        let Some((.., stated)) = self.cluster else { return None };
        let mut product = 0;
        while product < clause.when.len() {
            match (&clause.when[product], stated[product]) {
                (None, _) => {}
                (Some(range), Some(version)) if range.contains(version) => {}
                _ => return Some(false),
            }
            product += 1;
        }
        Some(true)
    }

    /// Whether a field in the capability's scope provides it; `None` where only the cluster can tell.
    const fn offered(&self, capability: &Capability, among: Among) -> Option<bool> {
        let mut place = match (capability.scope, &self.role, &self.cluster) {
            (Scope::Role, Some(place), _) | (_, _, Some((place, _))) => place,
            _ => return None,
        };
        let mut answer = Some(false);
        loop {
            match self.any_provides(place.fields, place.at, among, capability) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => answer = None,
            }
            match place.outer {
                Some(outer) => place = outer,
                None => return answer,
            }
        }
    }

    const fn any_provides(&self, fields: &[Field], own: usize, among: Among, capability: &Capability) -> Option<bool> {
        let (mut answer, mut at, bit) = (Some(false), 0, capability.bit());
        let end = if let Among::Earlier = among { own } else { fields.len() };
        while at < end {
            if fields[at].facts.provided & bit != 0 && (at != own || matches!(among, Among::All)) {
                match self.provides(fields[at].facts, capability) {
                    Some(true) => return Some(true),
                    Some(false) => {}
                    None => answer = None,
                }
            }
            at += 1;
        }
        answer
    }

    const fn provides(&self, facts: &Facts, capability: &Capability) -> Option<bool> {
        match facts.shape {
            Shape::Leaf(_, mut clauses) => {
                while let [clause, rest @ ..] = clauses {
                    if matches!(&clause.kind, Kind::Provides(provided) if provided.id == capability.id)
                        && let answer @ (Some(true) | None) = self.applies(clause)
                    {
                        return answer;
                    }
                    clauses = rest;
                }
                Some(false)
            }
            Shape::Maybe(_) => Some(false),
            Shape::OneOf(mut variants) => {
                while let [variant, rest @ ..] = variants {
                    if let answer @ (Some(false) | None) = self.provides(variant, capability) {
                        return answer;
                    }
                    variants = rest;
                }
                Some(true)
            }
            Shape::Nodes(role) | Shape::Role(role) => self.any_provides(role.fields, 0, Among::All, capability),
            Shape::Bundle(fields) => self.any_provides(fields, 0, Among::All, capability),
        }
    }
}

#[derive(Clone, Copy)]
enum Among {
    All,
    Others,
    Earlier,
}
