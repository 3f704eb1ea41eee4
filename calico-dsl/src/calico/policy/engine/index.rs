//! Finds the selectors that may pick an endpoint, and the policies with a selector, without trying all.

use std::collections::HashMap;

use super::labels::{Labels, NAMESPACE, NAMESPACE_NAMES};
use crate::value::selector::{Comparison, Expression};

/// Selectors and policies are given by their places in the ruleset.
#[derive(Default)]
pub(super) struct Index {
    /// The selectors that need one of some values of a label, by its key and then by value.
    by_label: HashMap<String, HashMap<String, Vec<usize>>>,
    others: Vec<usize>,
    /// For each selector, the policies that apply to what it picks.
    pub policies: Vec<Vec<usize>>,
}

/// A label, and the values of which an endpoint needs one to be picked. A namespace tells the most.
fn needed(selector: &Expression) -> Option<(&String, &[String])> {
    match selector {
        Expression::Compare(key, Comparison::Equal | Comparison::In, values) => Some((key, values)),
        Expression::And(a, b) => {
            let is_namespace = |key: &str| key == NAMESPACE || NAMESPACE_NAMES.contains(&key);
            needed(a).into_iter().chain(needed(b)).max_by_key(|(key, _)| is_namespace(key))
        }
        _ => None,
    }
}

impl Index {
    /// `of_policies` has the place of each policy's own selector.
    pub fn new(selectors: &[Expression], of_policies: impl Iterator<Item = usize>) -> Self {
        let mut index = Self { policies: vec![Vec::new(); selectors.len()], ..Self::default() };
        for (at, selector) in selectors.iter().enumerate() {
            let Some((key, values)) = needed(selector) else {
                index.others.push(at);
                continue;
            };
            let by_value = index.by_label.entry(key.clone()).or_default();
            values.iter().for_each(|value| by_value.entry(value.clone()).or_default().push(at));
        }
        of_policies.enumerate().for_each(|(at, selector)| index.policies[selector].push(at));
        index
    }

    /// In order.
    pub fn candidates(&self, labels: &Labels) -> Vec<usize> {
        let mut found = self.others.clone();
        for (key, by_value) in &self.by_label {
            match labels.known.get(key) {
                Some(value) => found.extend(by_value.get(value).into_iter().flatten()),
                None if labels.may_have(key) => found.extend(by_value.values().flatten()),
                None => {}
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
