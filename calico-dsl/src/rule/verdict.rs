//! Chooses the one compile error of a field, so that one mistake is one error.

use super::facts::Shape;
pub use super::facts::{Field, Role};
use super::judge::{Evaluator, Versions};
use super::{Facts, Rule, Severity};
use crate::value::hidden::Message;
use crate::value::scan;

/// A broken rule, and the field of a role that breaks it if the cluster found it there.
type Finding = (&'static Rule, Option<&'static str>);

/// The error of a role's field, as far as the role alone can tell.
pub const fn role_field(role: &Role, at: usize) -> Option<Message> {
    verdict(role.fields, at, None)
}

/// The error of a cluster's field, or of the role in it.
pub(crate) const fn cluster_field(fields: &[Field], at: usize, versions: &Versions) -> Option<Message> {
    verdict(fields, at, Some(versions))
}

const fn verdict(fields: &[Field], at: usize, versions: Option<&Versions>) -> Option<Message> {
    let Some((rule, inner)) = finding(fields, at, versions) else { return None };
    // Five fields that miss one datastore are one mistake.
    let mut earlier = 0;
    while earlier < at {
        if matches!(finding(fields, earlier, versions), Some((other, _)) if scan::equal(other.code(), rule.code())) {
            return None;
        }
        earlier += 1;
    }
    let mut message = Message::EMPTY;
    message.push("`");
    message.push(fields[at].name);
    if let Some(inner) = inner {
        message.push("`, in `");
        message.push(inner);
    }
    message.push("`: ");
    describe(rule, &mut message);
    Some(message)
}

pub(crate) const fn describe(rule: &Rule, message: &mut Message) {
    let mut pieces: &[&str] = &[rule.problem(), "; ", rule.fix(), " [", rule.code(), "]"];
    while let [piece, rest @ ..] = pieces {
        message.push(piece);
        pieces = rest;
    }
}

const fn finding(fields: &[Field], at: usize, versions: Option<&Versions>) -> Option<Finding> {
    let evaluator = match versions {
        Some(versions) => Evaluator { role: None, cluster: Some((fields, at, versions)) },
        None => Evaluator { role: Some((fields, at)), cluster: None },
    };
    first_error(fields[at].facts, &evaluator)
}

const fn first_error(facts: &Facts, evaluator: &Evaluator<'_>) -> Option<Finding> {
    match facts.shape {
        Shape::Leaf(scope, mut clauses) => {
            if let Some(rule) = evaluator.misplaced(scope) {
                return Some((rule, None));
            }
            while let [clause, rest @ ..] = clauses {
                if let Some(rule) = evaluator.broken(clause)
                    && matches!(rule.severity(), Severity::Error)
                {
                    return Some((rule, None));
                }
                clauses = rest;
            }
            None
        }
        Shape::Maybe(inner) => first_error(inner, evaluator),
        Shape::OneOf(mut variants) => {
            while let [variant, rest @ ..] = variants {
                if let found @ Some(_) = first_error(variant, evaluator) {
                    return found;
                }
                variants = rest;
            }
            None
        }
        Shape::Nodes(_) if evaluator.role.is_some() => Some((&super::judge::CLUSTER_PART_IN_ROLE, None)),
        Shape::Nodes(role) => {
            let mut at = 0;
            while at < role.fields.len() {
                let inside = Evaluator { role: Some((role.fields, at)), cluster: evaluator.cluster };
                // What the role has reported on its own field is not reported again.
                if let Some((rule, _)) = first_error(role.fields[at].facts, &inside)
                    && (role.is_generic || finding(role.fields, at, None).is_none())
                {
                    return Some((rule, Some(role.fields[at].name)));
                }
                at += 1;
            }
            None
        }
    }
}
