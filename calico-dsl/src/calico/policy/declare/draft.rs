//! What the two kinds of Calico policy share while they are built.

use super::declared::{Declared, Header};
use super::grammar::LabelSelector;
use super::group::Group;
use super::rule::Rule;
use super::tier::Tier;
use crate::calico::kinds::policy::{Direction, PolicySpec, TierSpec};
use crate::value::Name;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Draft {
    header: Header,
    pub spec: PolicySpec,
    pub tier: Option<Tier>,
    groups: Vec<Group>,
}

impl Draft {
    pub fn new(name: Name, namespace: Option<Name>, labels: &LabelSelector) -> Self {
        let spec = PolicySpec { selector: Some(labels.selector()), ..PolicySpec::default() };
        Self { header: Header::new(name, namespace), spec, tier: None, groups: Vec::new() }
    }

    pub fn add<S>(&mut self, direction: Direction, rule: Rule<S>) {
        self.groups.extend(rule.groups());
        self.spec.add(direction, rule.specs());
    }

    /// The policy as an object of that kind, after its tier.
    pub fn declared(&self, kind: &str) -> Vec<Declared> {
        let Self { mut header, mut spec, tier, groups } = self.clone();
        // Written straight to a CRD, a policy without `types` would close both directions.
        spec.types.get_or_insert(vec![Direction::Ingress]);
        spec.tier = tier.as_ref().map(|tier| tier.name.to_string());
        // Calico 3.29 to 3.31 insist on this prefix, and later releases accept it.
        let prefix = format!("{}.", spec.tier());
        if spec.tier() != TierSpec::DEFAULT && !header.name.starts_with(&prefix) {
            header.name.insert_str(0, &prefix);
        }
        tier.iter().map(Tier::declared).chain([Declared { groups, ..header.declare(kind, &spec) }]).collect()
    }
}

/// Gives a policy with a field `draft` the setters that both kinds have.
macro_rules! setters {
    () => {
        /// Its place in its tier, where a lower order is read first. Without one it comes last.
        #[must_use]
        pub fn with_order(mut self, order: impl Into<f64>) -> Self {
            self.draft.spec.order = $crate::calico::kinds::policy::order(order.into());
            self
        }

        /// Puts it into this tier, under the name `TIER.NAME`. It needs Calico 3.29.
        #[must_use]
        pub fn in_tier(mut self, tier: &$crate::calico::policy::declare::tier::Tier) -> Self {
            self.draft.tier = Some(tier.clone());
            self
        }

        /// Appends a rule for the traffic that the selected endpoints receive, and makes the policy apply to ingress.
        #[must_use]
        pub fn with_ingress<R: ForIngress>(mut self, rule: Rule<R>) -> Self {
            self.draft.add(Direction::Ingress, rule);
            self
        }

        /// Makes the policy apply to ingress even without a rule for it, so that what no policy allows is dropped.
        #[must_use]
        pub fn closing_ingress(mut self) -> Self {
            self.draft.spec.add(Direction::Ingress, []);
            self
        }

        /// Whether Felix programs it on every node in advance, which speeds up the start of the first pod that it
        /// selects there. It needs Calico 3.27.
        #[must_use]
        pub fn with_preloading(mut self, is_preloaded: bool) -> Self {
            let hint = $crate::calico::kinds::policy::PerformanceHint::AssumeNeededOnEveryNode;
            self.draft.spec.performance_hints = is_preloaded.then(|| vec![hint]);
            self
        }
    };
}

pub(super) use setters;
