//! The kind BGPFilter.

use serde::{Deserialize, Serialize};

use super::info::Impact::FiltersRoutes;
use super::info::{FieldInfo, KindInfo, Rank};
use super::kind::Kind;
use crate::calico::release::{Feature, since};
use crate::value::{AsNumber, Cidr, Community, Family, InterfacePattern};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BgpFilterSpec {
    pub export_v4: Option<Vec<RuleSpec>>,
    pub import_v4: Option<Vec<RuleSpec>>,
    pub export_v6: Option<Vec<RuleSpec>>,
    pub import_v6: Option<Vec<RuleSpec>>,
}

/// Which way a route passes a session, as the node sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Export,
    Import,
}

impl BgpFilterSpec {
    pub(crate) fn rules(&self, direction: Direction, family: Family) -> &[RuleSpec] {
        let rules = match direction {
            Direction::Export => family.choose(&self.export_v4, &self.export_v6),
            Direction::Import => family.choose(&self.import_v4, &self.import_v6),
        };
        rules.as_deref().unwrap_or_default()
    }
}

impl Kind for BgpFilterSpec {
    const NAME: &str = "BGPFilter";
    const INFO: KindInfo = KindInfo {
        rank: Rank::Named,
        on_creation: &[],
        on_deletion: &[FiltersRoutes],
        fields: &[
            FieldInfo::new("/spec/exportV4", "[]", &[FiltersRoutes]),
            FieldInfo::new("/spec/exportV6", "[]", &[FiltersRoutes]),
            FieldInfo::new("/spec/importV4", "[]", &[FiltersRoutes]),
            FieldInfo::new("/spec/importV6", "[]", &[FiltersRoutes]),
        ],
        ..KindInfo::calico(Self::NAME)
    };
    const RELEASES: Feature = Feature::BGP_FILTERS;

    /// The rules of all four lists have the same fields.
    fn releases_with(path: &str) -> Option<Feature> {
        match path.split_once('.').map(|(_, field)| field) {
            None => Some(Feature::BGP_FILTERS),
            Some("source" | "interface") => Some(Feature::FILTERS_BEYOND_RANGES),
            Some("prefixLength") => Some(since(3, 29, 0)),
            Some("peerType" | "communities" | "asPathPrefix" | "priority" | "operations") => Some(since(3, 32, 0)),
            Some(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RuleSpec {
    pub action: Action,
    pub cidr: Option<Cidr>,
    pub match_operator: Option<Operator>,
    pub prefix_length: Option<PrefixLengths>,
    pub source: Option<Source>,
    pub interface: Option<InterfacePattern>,
    pub peer_type: Option<PeerType>,
    pub communities: Option<CommunityMatch>,
    pub as_path_prefix: Option<Vec<AsNumber>>,
    pub priority: Option<u32>,
    pub operations: Option<Vec<Operation>>,
}

impl RuleSpec {
    /// A rule that matches every route.
    pub(crate) fn new(action: Action) -> Self {
        Self {
            action,
            cidr: None,
            match_operator: None,
            prefix_length: None,
            source: None,
            interface: None,
            peer_type: None,
            communities: None,
            as_path_prefix: None,
            priority: None,
            operations: None,
        }
    }

    /// The shortest and the longest prefix that `In` matches, as confd works them out.
    pub(crate) fn lengths(&self, range: Cidr) -> (u8, u8) {
        let PrefixLengths { min, max } = self.prefix_length.unwrap_or_default();
        (min.unwrap_or(0).max(range.prefix_length()), max.unwrap_or(u8::MAX).min(range.family().bits()))
    }

    pub(crate) fn operations(&self) -> &[Operation] {
        self.operations.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Action {
    Accept,
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    In,
    NotIn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PrefixLengths {
    pub min: Option<u8>,
    pub max: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Source {
    RemotePeers,
}

/// Whether a BGP session stays within one AS.
///
/// ```
/// use calico_dsl::calico::{FilterRule, PeerType};
///
/// let nothing_to_other_systems = FilterRule::reject().with_peer_type(PeerType::External);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PeerType {
    /// The peer is in the node's own AS.
    #[serde(rename = "iBGP")]
    Internal,
    /// The peer is in another AS.
    #[serde(rename = "eBGP")]
    External,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommunityMatch {
    pub values: [Community; 1],
}

/// One change to a route. Exactly one field is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Operation {
    pub add_community: Option<Operand<Community>>,
    #[serde(rename = "prependASPath")]
    pub prepend_as_path: Option<AsPath>,
    pub set_priority: Option<Operand<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Operand<T> {
    pub value: T,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AsPath {
    pub prefix: Vec<AsNumber>,
}
