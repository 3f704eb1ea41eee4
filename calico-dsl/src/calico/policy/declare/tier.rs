//! Tiers, which order whole groups of policies.

use super::declared::{Declared, Header};
use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION};
use crate::calico::kinds::Kind;
use crate::calico::kinds::policy::{self, TierAction, TierSpec};
use crate::calico::release::{Feature, line};
use crate::model::{Component, Publisher};
use crate::rule::{Facts, rules};
use crate::value::Name;
use crate::value::hidden::Message;

const LATER: Message = line::later_or(Feature::TIERS, "order the policies within the default tier");

rules! {
    TOO_OLD = error(
        "tier-too-old",
        "this Calico release has no tiers",
        LATER.as_str(),
        "The kind Tier in `manifests/crds.yaml`",
    );
}

/// A group of policies that is read before the tiers of a higher order. It needs Calico 3.29.
///
/// The default tier has the order 1,000,000. A policy's `in_tier` brings the tier into the output, so a tier needs a
/// field of its own only if its policies are managed elsewhere.
///
/// ```
/// use calico_dsl::calico::policy::{GlobalNetworkPolicy, Rule, Tier, labels};
/// use calico_dsl::prelude::*;
///
/// let security = Tier::new(name!("security"), 100).with_pass(true);
/// let no_metadata = GlobalNetworkPolicy::for_pods(name!("no-metadata"), labels!("all()"))
///     .in_tier(&security)
///     .with_egress(Rule::deny().to(cidr!("169.254.169.254/32")));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Tier {
    pub(super) name: Name,
    spec: TierSpec,
}

impl Tier {
    /// A tier that drops the traffic of an endpoint which one of its policies selects, unless a rule allows or passes it.
    pub fn new(name: Name, order: impl Into<f64>) -> Self {
        Self { name, spec: TierSpec { order: policy::order(order.into()), default_action: Some(TierAction::Deny) } }
    }

    /// Whether traffic that no rule matches goes on to the next tier, and is not dropped.
    #[must_use]
    pub fn with_pass(mut self, passes: bool) -> Self {
        self.spec.default_action = Some(if passes { TierAction::Pass } else { TierAction::Deny });
        self
    }

    pub(crate) fn declared(&self) -> Declared {
        Header::new(&self.name, None).declare(TierSpec::NAME, &self.spec)
    }
}

impl Component for Tier {
    const FACTS: Facts = Facts::cluster(&[HAS_VERSION, HAS_DATASTORE, Feature::TIERS.needed(&TOO_OLD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.declared());
    }
}
