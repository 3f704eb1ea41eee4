//! Calico's policy for one namespace.

use super::declared::{CURRENT, Declared};
use super::draft::{Draft, setters};
use super::grammar::LabelSelector;
use super::rule::Rule;
use super::shape::{ForEgress, ForIngress};
use crate::calico::kinds::Kind;
use crate::calico::kinds::policy::{Direction, NamespacedSpec};
use crate::model::{Component, Publisher};
use crate::rule::Facts;
use crate::value::Name;

/// Calico's rules for the pods of one namespace. It needs Calico 3.24 or later.
///
/// The namespace must exist, or be an object of a [`Manifest`](crate::model::Manifest).
///
/// ```
/// use calico_dsl::calico::policy::{NetworkPolicy, Peer, Rule, labels};
/// use calico_dsl::prelude::*;
///
/// let database = NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'"))
///     .with_ingress(Rule::allow().tcp(5432).from(Peer::selected(labels!("app == 'web'"))));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct NetworkPolicy {
    draft: Draft,
}

impl NetworkPolicy {
    /// A policy for the pods of that namespace with such labels.
    pub fn new(namespace: Name, name: Name, labels: LabelSelector) -> Self {
        Self { draft: Draft::new(name, Some(namespace), &labels) }
    }

    /// Keeps it to the pods whose service account has such labels.
    #[must_use]
    pub fn with_account_labels(mut self, labels: LabelSelector) -> Self {
        self.draft.spec.service_account_selector = Some(labels.selector());
        self
    }

    setters!();

    /// Appends a rule for the traffic that the selected pods send, and makes the policy apply to egress.
    #[must_use]
    pub fn with_egress<R: ForEgress>(mut self, rule: Rule<R>) -> Self {
        self.draft.add(Direction::Egress, rule);
        self
    }

    /// Makes the policy apply to egress even without a rule for it, so that what no policy allows is dropped.
    #[must_use]
    pub fn closing_egress(mut self) -> Self {
        self.draft.spec.add(Direction::Egress, []);
        self
    }

    pub(super) fn declared(&self, kind: &str) -> Vec<Declared> {
        self.draft.declared(kind)
    }
}

impl Component for NetworkPolicy {
    const FACTS: Facts = Facts::cluster(CURRENT);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.declared(NamespacedSpec::NAME).into_iter().for_each(|declared| publisher.claim(declared));
    }
}
