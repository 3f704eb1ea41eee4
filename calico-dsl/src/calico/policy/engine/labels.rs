//! The labels of an endpoint as Felix sees them, of which some may be unknown.

use std::collections::BTreeMap;

use super::truth::Truth;
use crate::value::selector::Expression;

pub(crate) const NAMESPACE: &str = "projectcalico.org/namespace";
pub(crate) const ACCOUNT: &str = "projectcalico.org/serviceaccount";
pub(crate) const ORCHESTRATOR: &str = "projectcalico.org/orchestrator";
/// What stands before the keys that a pod inherits from its namespace, and from its service account.
pub(crate) const OF_NAMESPACE: &str = "pcns.";
pub(crate) const OF_ACCOUNT: &str = "pcsa.";
/// The inherited labels that hold the namespace's name.
pub(crate) const NAMESPACE_NAMES: [&str; 2] = ["pcns.projectcalico.org/name", "pcns.kubernetes.io/metadata.name"];
pub(crate) const ACCOUNT_NAME: &str = "pcsa.projectcalico.org/name";

pub(crate) type Map = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Labels {
    pub known: Map,
    /// What the other keys begin with that it may have.
    pub open: Vec<&'static str>,
    /// Keys that it has, with a value that is not known.
    pub unread: Vec<&'static str>,
}

impl Labels {
    pub fn of(known: Map) -> Self {
        Self { known, ..Self::default() }
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.known.insert(key.to_owned(), value.to_owned());
    }

    /// Adds the labels of a namespace or an account, or notes that they are not known.
    pub fn inherit(&mut self, prefix: &'static str, labels: Option<&Map>) {
        self.open.extend(labels.is_none().then_some(prefix));
        for (key, value) in labels.into_iter().flatten() {
            self.known.entry([prefix, key].concat()).or_insert_with(|| value.clone());
        }
    }

    /// Whether it may have a label with that key, although none is known.
    pub fn may_have(&self, key: &str) -> bool {
        self.unread.contains(&key) || self.open.iter().any(|start| key.starts_with(start))
    }

    pub fn meet(&self, selector: &Expression) -> Truth {
        let is_unread = |key: &String| self.unread.contains(&key.as_str());
        let otherwise = |key: &String| if self.may_have(key) { Truth::Maybe } else { Truth::No };
        match selector {
            Expression::All | Expression::Global => Truth::Yes,
            Expression::Has(key) => Truth::from(self.known.contains_key(key) || is_unread(key)).or(|| otherwise(key)),
            Expression::Compare(key, by, operands) => match self.known.get(key) {
                Some(value) => operands.iter().any(|operand| by.holds(value, operand)).into(),
                None => otherwise(key),
            },
            Expression::Not(inner) => !self.meet(inner),
            Expression::And(a, b) => self.meet(a).and(|| self.meet(b)),
            Expression::Or(a, b) => self.meet(a).or(|| self.meet(b)),
        }
    }
}
