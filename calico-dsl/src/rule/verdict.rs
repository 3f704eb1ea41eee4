//! Chooses the one compile error of a field, so that one mistake is one error.

use super::facts::Shape;
pub use super::facts::{Field, Role};
use super::judge::{CLUSTER_PART_IN_ROLE, Evaluator, Place, ROLE_WITHOUT_HOSTS, Versions};
use super::{Facts, Rule, Severity};
use crate::value::hidden::Message;
use crate::value::scan;

/// A broken rule, and the whole text of its error.
type Finding = (&'static Rule, Message);

/// The error of a role's field, as far as the role alone can tell.
pub const fn role_field(role: &Role, at: usize) -> Option<Message> {
    verdict(role.fields, at, None)
}

/// The error of a cluster's field, or of the role in it.
pub(crate) const fn cluster_field(fields: &[Field], at: usize, versions: &Versions) -> Option<Message> {
    verdict(fields, at, Some(versions))
}

const fn verdict(fields: &[Field], at: usize, versions: Option<&Versions>) -> Option<Message> {
    let Some((rule, message)) = finding(fields, at, versions) else { return None };
    // Five fields that miss one datastore are one mistake.
    let mut earlier = 0;
    while earlier < at {
        if matches!(finding(fields, earlier, versions), Some((other, _)) if scan::equal(other.code(), rule.code())) {
            return None;
        }
        earlier += 1;
    }
    Some(message)
}

/// Adds the problem, the detail if there is one, the fix and the code.
pub(crate) const fn describe(rule: &Rule, detail: &str, message: &mut Message) {
    let (open, close) = if detail.is_empty() { ("", "") } else { (": `", "`") };
    let mut pieces: &[&str] = &[rule.problem(), open, detail, close, "; ", rule.fix(), " [", rule.code(), "]"];
    while let [piece, rest @ ..] = pieces {
        message.push(piece);
        pieces = rest;
    }
}

/// Adds the path to the field, as `Master.monitoring.exporter`.
const fn name(place: &Place<'_>, message: &mut Message) {
    let own = place.fields[place.at].name;
    if let (Some(outer), (_, Some(field))) = (place.outer, scan::split(own, b'.')) {
        name(outer, message);
        message.push(".");
        message.push(field);
    } else {
        message.push(own);
    }
}

const fn found(rule: &'static Rule, detail: &str, evaluator: &Evaluator<'_>) -> Option<Finding> {
    let mut message = Message::EMPTY.and("`");
    if let Some((place, _)) = &evaluator.cluster {
        name(place, &mut message);
        message.push(if evaluator.role.is_some() { "`, in `" } else { "" });
    }
    if let Some(place) = &evaluator.role {
        name(place, &mut message);
    }
    message.push("`: ");
    describe(rule, detail, &mut message);
    Some((rule, message))
}

const fn finding(fields: &[Field], at: usize, versions: Option<&Versions>) -> Option<Finding> {
    let evaluator = match versions {
        Some(versions) => Evaluator { role: None, cluster: Some((Place::new(fields, at), versions)) },
        None => Evaluator { role: Some(Place::new(fields, at)), cluster: None },
    };
    first_error(fields[at].facts, &evaluator)
}

const fn first_error(facts: &Facts, evaluator: &Evaluator<'_>) -> Option<Finding> {
    match facts.shape {
        Shape::Leaf(scope, mut clauses) => {
            if let Some(rule) = evaluator.misplaced(scope) {
                return found(rule, "", evaluator);
            }
            while let [clause, rest @ ..] = clauses {
                if let Some(rule) = evaluator.broken(clause)
                    && matches!(rule.severity(), Severity::Error)
                {
                    return found(rule, clause.detail, evaluator);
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
        Shape::Nodes(_) if evaluator.role.is_some() => found(&CLUSTER_PART_IN_ROLE, "", evaluator),
        Shape::Role(_) if evaluator.role.is_none() => found(&ROLE_WITHOUT_HOSTS, "", evaluator),
        Shape::Nodes(role) | Shape::Role(role) => first_in_struct(role.fields, Some(role), evaluator),
        Shape::Bundle(fields) => first_in_struct(fields, None, evaluator),
    }
}

/// The first error of a struct's fields. `role` is the struct, if it is a role and not a bundle.
const fn first_in_struct(fields: &[Field], role: Option<&Role>, outer: &Evaluator<'_>) -> Option<Finding> {
    let mut at = 0;
    while at < fields.len() {
        let inside = match (&outer.role, &outer.cluster) {
            (None, Some((place, versions))) if role.is_none() => {
                Evaluator { role: None, cluster: Some((Place { fields, at, outer: Some(place) }, versions)) }
            }
            (place, _) => Evaluator { role: Some(Place { fields, at, outer: place.as_ref() }), cluster: outer.cluster },
        };
        // What a role has reported on its own field is not reported again.
        if let found @ Some(_) = first_error(fields[at].facts, &inside)
            && !matches!(role, Some(role) if !role.is_generic && finding(fields, at, None).is_some())
        {
            return found;
        }
        at += 1;
    }
    None
}
