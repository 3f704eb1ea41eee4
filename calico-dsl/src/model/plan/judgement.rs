//! Judges the components' facts again, now that options and enums are known.

use std::collections::HashSet;

use crate::model::component::Leaf;
use crate::model::hidden::{ClusterAttribute, Parts};
use crate::rule::judge::{Evaluator, Place};
use crate::rule::{Diagnostic, Field};

/// A field together with the variant that it holds.
pub(super) type Identity = (&'static str, usize);

pub(super) fn identity(field: &Field) -> Identity {
    (field.name, std::ptr::from_ref(field.facts).addr())
}

/// Reports every broken clause, and returns the components that cannot be planned.
pub(super) fn judge(
    parts: &Parts<'_>,
    attribute: ClusterAttribute,
    findings: &mut Vec<Diagnostic>,
) -> HashSet<Identity> {
    let mut shapes = HashSet::new();
    let roles = parts.assignments.iter().map(|(_, assignment)| fields(&assignment.leaves()));
    let roles: Vec<_> = roles.filter(|role| shapes.insert(role.iter().map(identity).collect::<Vec<_>>())).collect();

    // To a cluster-wide question, a role's components count as fields of the cluster.
    let mut all = fields(&parts.leaves);
    let own = all.len();
    let mut seen = HashSet::new();
    all.extend(roles.iter().flatten().filter(|field| seen.insert(identity(field))));

    let versions = attribute.versions();
    let (mut refused, mut reported) = (HashSet::new(), HashSet::new());
    let mut judge = |field: &Field, role, at| {
        for (rule, detail) in
            (Evaluator { role, cluster: Some((Place::new(&all, at), &versions)) }).all_broken(field.facts)
        {
            let finding = Diagnostic::new(rule, if detail.is_empty() { String::new() } else { format!("`{detail}`") })
                .in_field(field.name);
            if finding.is_final() {
                refused.insert(identity(field));
            }
            // As in the compiler, one mistake is one finding: for the cluster, or for a role.
            let culprit = field.name.split('.').next().filter(|_| role.is_some() && rule_is_local(role, field, rule));
            if reported.insert((rule.code(), culprit)) {
                findings.push(finding);
            }
        }
    };
    all[..own].iter().enumerate().for_each(|(at, field)| judge(field, None, at));
    for role in &roles {
        for (at, field) in role.iter().enumerate() {
            let in_cluster = all.iter().position(|other| identity(other) == identity(field)).unwrap_or_default();
            judge(field, Some(Place::new(role, at)), in_cluster);
        }
    }
    refused
}

fn rule_is_local(role: Option<Place<'_>>, field: &Field, rule: &crate::rule::Rule) -> bool {
    Evaluator { role, cluster: None }.all_broken(field.facts).iter().any(|(broken, _)| *broken == rule)
}

/// A long `Vec` of one kind of part says no more than two of them do.
fn fields(leaves: &[Leaf<'_>]) -> Vec<Field> {
    let (mut once, mut twice) = (HashSet::new(), HashSet::new());
    leaves
        .iter()
        .map(|leaf| leaf.field)
        .filter(|field| once.insert(identity(field)) || twice.insert(identity(field)))
        .collect()
}
