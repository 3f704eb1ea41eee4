//! The kinds GlobalNetworkPolicy and NetworkPolicy, their staged twins, and Tier.

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::info::{KindInfo, PolicyGroup};
use super::kind::Kind;
use super::policy_rule::RuleSpec;
use crate::calico::release::{Feature, since};
use crate::value::Selector;

/// Declares a kind of policy with the fields that all have, and more. serde cannot refuse unknown fields beside a
/// flattened struct.
macro_rules! policy_spec {
    ($(#[$meta:meta])* $type:ident, $info:expr, $releases:expr, { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub(crate) struct $type {
            pub tier: Option<String>,
            pub order: Option<Number>,
            pub selector: Option<Selector>,
            pub service_account_selector: Option<Selector>,
            pub types: Option<Vec<Direction>>,
            pub ingress: Option<Vec<RuleSpec>>,
            pub egress: Option<Vec<RuleSpec>>,
            pub performance_hints: Option<Vec<PerformanceHint>>,
            $($fields)*
        }

        impl Kind for $type {
            const NAME: &str = $info.kind;
            const INFO: KindInfo = KindInfo { inner_defaults: POLICY_DEFAULTS, ..$info };
            const RELEASES: Feature = $releases;
            const LATER_FIELDS: &[(&str, Feature)] = &[("tier", Feature::TIERS), ("performanceHints", since(3, 27, 0))];
        }
    };
}

const POLICY_DEFAULTS: &[(&str, &str)] = &[("/spec/tier", r#""default""#), ("/spec/stagedAction", r#""Set""#)];

const fn enforced(kind: &'static str) -> KindInfo {
    KindInfo { policy_group: Some(PolicyGroup::Policies), ..KindInfo::calico(kind) }
}

const fn namespaced(info: KindInfo) -> KindInfo {
    KindInfo { is_namespaced: true, ..info }
}

policy_spec!(NamespacedSpec, namespaced(enforced("NetworkPolicy")), Feature::V3_API, {});

policy_spec!(StagedSpec, namespaced(KindInfo::calico("StagedNetworkPolicy")), Feature::STAGED_POLICIES, {
    pub staged_action: Option<StagedAction>,
});

policy_spec!(GlobalSpec, enforced("GlobalNetworkPolicy"), Feature::V3_API, {
    pub namespace_selector: Option<Selector>,
    pub apply_on_forward: Option<bool>,
    pub do_not_track: Option<bool>,
    #[serde(rename = "preDNAT")]
    pub pre_dnat: Option<bool>,
});

policy_spec!(
    /// The kind that has every field, and so can hold a policy of any of the four.
    PolicySpec, KindInfo::calico("StagedGlobalNetworkPolicy"), Feature::STAGED_POLICIES, {
    pub staged_action: Option<StagedAction>,
    pub namespace_selector: Option<Selector>,
    pub apply_on_forward: Option<bool>,
    pub do_not_track: Option<bool>,
    #[serde(rename = "preDNAT")]
    pub pre_dnat: Option<bool>,
});

impl PolicySpec {
    pub(crate) fn rules(&self, direction: Direction) -> &[RuleSpec] {
        direction.choose(&self.ingress, &self.egress).as_deref().unwrap_or_default()
    }

    /// Whether the policy applies in that direction. Where `types` is unset, this is what Calico's client fills in.
    pub(crate) fn governs(&self, direction: Direction) -> bool {
        let has = |direction| !self.rules(direction).is_empty();
        match self.types.as_deref() {
            None | Some([]) => has(direction) || (direction == Direction::Ingress && !has(Direction::Egress)),
            Some(types) => types.contains(&direction),
        }
    }

    /// Makes the policy apply in that direction, and appends the rules.
    pub(crate) fn add(&mut self, direction: Direction, rules: impl IntoIterator<Item = RuleSpec>) {
        let types = self.types.get_or_insert_default();
        types.push(direction);
        types.sort();
        types.dedup();
        let list = if direction == Direction::Ingress { &mut self.ingress } else { &mut self.egress };
        rules.into_iter().for_each(|rule| list.get_or_insert_default().push(rule));
    }

    pub(crate) fn tier(&self) -> &str {
        self.tier.as_deref().filter(|tier| !tier.is_empty()).unwrap_or(TierSpec::DEFAULT)
    }
}

/// Which way traffic passes an endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Direction {
    Ingress,
    Egress,
}

impl Direction {
    pub(crate) const BOTH: [Self; 2] = [Self::Ingress, Self::Egress];

    pub(crate) fn choose<T>(self, ingress: T, egress: T) -> T {
        if self == Self::Ingress { ingress } else { egress }
    }

    pub(crate) fn as_str(self) -> &'static str {
        self.choose("ingress", "egress")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PerformanceHint {
    AssumeNeededOnEveryNode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StagedAction {
    Set,
    Delete,
    Learn,
    Ignore,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TierSpec {
    pub order: Option<Number>,
    pub default_action: Option<TierAction>,
}

impl Kind for TierSpec {
    const NAME: &str = "Tier";
    const INFO: KindInfo =
        KindInfo { inner_defaults: &[("/spec/defaultAction", r#""Deny""#)], ..KindInfo::named_by_policy(Self::NAME) };
    const RELEASES: Feature = Feature::TIERS;
}

impl TierSpec {
    pub(crate) const DEFAULT: &str = "default";
    /// The order of the default tier, which Calico's client also gives a tier that states none.
    pub(crate) const DEFAULT_ORDER: f64 = 1e6;

    /// The tiers that Calico makes itself, each with its order, its action and the releases that have it.
    pub(crate) const BUILT_IN: [(&str, f64, TierAction, Feature); 5] = [
        (Self::DEFAULT, Self::DEFAULT_ORDER, TierAction::Deny, Feature::V3_API),
        ("adminnetworkpolicy", 1e3, TierAction::Pass, Feature::ADMIN_POLICIES),
        ("baselineadminnetworkpolicy", 1e7, TierAction::Pass, Feature::BASELINE_POLICIES),
        ("kube-admin", 1e3, TierAction::Pass, Feature::CLUSTER_POLICIES),
        ("kube-baseline", 1e7, TierAction::Pass, Feature::CLUSTER_POLICIES),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TierAction {
    Deny,
    Pass,
}

/// An order as JSON: whole if it can be, as Calico writes it back. One that is not finite is none.
pub(crate) fn order(value: f64) -> Option<Number> {
    if value.fract() == 0.0 && value.abs() < 1e15 { Some((value as i64).into()) } else { Number::from_f64(value) }
}

/// To Calico an empty selector is none.
pub(crate) fn stated(selector: &Option<Selector>) -> Option<&Selector> {
    selector.as_ref().filter(|selector| !selector.as_str().is_empty())
}
