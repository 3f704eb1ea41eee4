//! Filters on the routes that a session carries.

use std::ops::RangeInclusive;

use super::rules::WITH_BIRD;
use crate::calico::common::capability::HAS_DATASTORE;
use crate::calico::kinds::filter::{
    Action, AsPath, BgpFilterSpec, CommunityMatch, Operand, Operation, Operator, PeerType, PrefixLengths, RuleSpec,
    Source,
};
use crate::calico::kinds::{Resource, unless_empty};
use crate::model::{Component, Publisher};
use crate::rule::Facts;
use crate::value::{AsNumber, Cidr, Community, Family, InterfacePattern, Name};

/// Rules for the routes that nodes send to a peer, and take from it. It needs Calico 3.26.
///
/// The first rule that matches a route decides. A route that no rule matches is imported, and is exported if Calico
/// would export it without a filter: address blocks and advertised service addresses.
///
/// A [`BgpPeer`](super::BgpPeer) or a [`Rack`](super::Rack) takes the filter by value, and brings it into the output.
/// A filter needs a field of its own only if peers that are managed elsewhere name it.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let filter = BgpFilter::new(name!("upstream"))
///     .with_export(FilterRule::reject().within(cidr!("10.96.0.0/16")))
///     .with_import(FilterRule::reject().outside(cidr!("10.244.0.0/16")));
/// let peer = BgpPeer::router(name!("router"), ip!("10.0.0.1"), 65000).with_filter(filter);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BgpFilter {
    pub(super) name: Name,
    export: Vec<FilterRule>,
    import: Vec<FilterRule>,
}

impl BgpFilter {
    /// A filter with no rules.
    pub fn new(name: Name) -> Self {
        Self { name, export: Vec::new(), import: Vec::new() }
    }

    /// Appends a rule for the routes that a node sends.
    ///
    /// A route that an export rule accepts skips all that Calico does by itself. It gets none of the communities of
    /// [`Bird::with_communities`](super::Bird::with_communities), and is sent even if it is one pod's address inside a
    /// block. So prefer to reject what must not leave.
    #[must_use]
    pub fn with_export(mut self, rule: FilterRule) -> Self {
        self.export.push(rule);
        self
    }

    /// Appends a rule for the routes that a node receives.
    #[must_use]
    pub fn with_import(mut self, rule: FilterRule) -> Self {
        self.import.push(rule);
        self
    }

    fn resource(&self) -> Resource<BgpFilterSpec> {
        let of = |rules: &[FilterRule], family| {
            unless_empty(rules.iter().filter(|rule| rule.holds_for(family)).map(|rule| rule.spec.clone()))
        };
        let spec = BgpFilterSpec {
            export_v4: of(&self.export, Family::V4),
            import_v4: of(&self.import, Family::V4),
            export_v6: of(&self.export, Family::V6),
            import_v6: of(&self.import, Family::V6),
        };
        Resource::new(self.name.as_str(), spec)
    }
}

impl Component for BgpFilter {
    const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, WITH_BIRD]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.resource());
    }
}

/// One rule of a [`BgpFilter`]. It matches the routes that meet all its conditions.
///
/// A rule has at most one range, and holds for that range's family. A rule without a range holds for both families,
/// and needs Calico 3.27.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let no_single_addresses = FilterRule::reject().within(cidr!("10.244.0.0/16")).with_prefix_lengths(27..=32);
/// let tagged = FilterRule::accept().exactly(cidr!("192.0.2.0/24")).adding_community(community!("65001:200"));
/// ```
///
/// | `FilterRule` | Matches or does | From |
/// |---|---|---|
/// | `within`, `outside`, `exactly`, `other_than` | The route's range. The rule then applies only to that range's address family | 3.26 |
/// | No range | Every route of both families, or only of the family given to `with_family` | 3.27 |
/// | `with_learned_only`, `with_interface` | Where the route came from, and where it leads | 3.27 |
/// | `with_prefix_lengths` | Narrows what counts as within the range | 3.29 |
/// | `with_peer_type`, `with_community`, `with_as_path_prefix`, `with_priority` | The session's type, and the route's attributes | 3.32 |
/// | `adding_community`, `prepending_as_path`, `setting_priority` | Changes a route that the rule accepts | 3.32 |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterRule {
    spec: RuleSpec,
    family: Option<Family>,
}

impl FilterRule {
    /// Lets the routes that it matches pass.
    pub fn accept() -> Self {
        Self { spec: RuleSpec::new(Action::Accept), family: None }
    }

    /// Drops the routes that it matches.
    pub fn reject() -> Self {
        Self { spec: RuleSpec::new(Action::Reject), family: None }
    }

    fn comparing(mut self, operator: Operator, range: Cidr) -> Self {
        (self.spec.match_operator, self.spec.cidr) = (Some(operator), Some(range));
        self
    }

    /// Matches the route to this range, and the routes to its parts.
    #[must_use]
    pub fn within(self, range: Cidr) -> Self {
        self.comparing(Operator::In, range)
    }

    /// Matches the routes of this range's family that [`within`](Self::within) does not.
    #[must_use]
    pub fn outside(self, range: Cidr) -> Self {
        self.comparing(Operator::NotIn, range)
    }

    /// Matches the route to this range alone.
    #[must_use]
    pub fn exactly(self, range: Cidr) -> Self {
        self.comparing(Operator::Equal, range)
    }

    /// Matches the routes of this range's family that [`exactly`](Self::exactly) does not.
    #[must_use]
    pub fn other_than(self, range: Cidr) -> Self {
        self.comparing(Operator::NotEqual, range)
    }

    /// Counts only prefixes of these lengths as [`within`](Self::within) the range. This needs Calico 3.29 or later.
    #[must_use]
    pub fn with_prefix_lengths(mut self, lengths: RangeInclusive<u8>) -> Self {
        self.spec.prefix_length = Some(PrefixLengths { min: Some(*lengths.start()), max: Some(*lengths.end()) });
        self
    }

    /// Keeps a rule without a range to one family.
    #[must_use]
    pub fn with_family(self, family: Family) -> Self {
        Self { family: Some(family), ..self }
    }

    /// Whether the rule matches only routes that the node has learned from a BGP peer. This needs Calico 3.27 or later.
    #[must_use]
    pub fn with_learned_only(mut self, is_learned_only: bool) -> Self {
        self.spec.source = is_learned_only.then_some(Source::RemotePeers);
        self
    }

    /// Matches routes that lead out of such an interface. This needs Calico 3.27 or later.
    #[must_use]
    pub fn with_interface(mut self, interface: InterfacePattern) -> Self {
        self.spec.interface = Some(interface);
        self
    }

    /// Matches only on sessions of this type. This needs Calico 3.32 or later.
    #[must_use]
    pub fn with_peer_type(mut self, peer_type: PeerType) -> Self {
        self.spec.peer_type = Some(peer_type);
        self
    }

    /// Matches routes that carry this community. This needs Calico 3.32 or later.
    #[must_use]
    pub fn with_community(mut self, community: Community) -> Self {
        self.spec.communities = Some(CommunityMatch { values: [community] });
        self
    }

    /// Matches routes whose AS path begins with these numbers. This needs Calico 3.32 or later.
    #[must_use]
    pub fn with_as_path_prefix(mut self, path: impl IntoIterator<Item: Into<AsNumber>>) -> Self {
        self.spec.as_path_prefix = unless_empty(path.into_iter().map(Into::into));
        self
    }

    /// Matches routes of this priority, which is the kernel's metric. This needs Calico 3.32 or later.
    #[must_use]
    pub fn with_priority(mut self, priority: u32) -> Self {
        self.spec.priority = Some(priority);
        self
    }

    fn doing(mut self, operation: Operation) -> Self {
        self.spec.operations.get_or_insert_default().push(operation);
        self
    }

    /// Adds a community to the routes that it accepts. This needs Calico 3.32 or later.
    #[must_use]
    pub fn adding_community(self, community: Community) -> Self {
        self.doing(Operation { add_community: Some(Operand { value: community }), ..Operation::default() })
    }

    /// Puts these numbers before the AS path of the routes that it accepts. This needs Calico 3.32 or later.
    #[must_use]
    pub fn prepending_as_path(self, path: impl IntoIterator<Item: Into<AsNumber>>) -> Self {
        let prefix = path.into_iter().map(Into::into).collect();
        self.doing(Operation { prepend_as_path: Some(AsPath { prefix }), ..Operation::default() })
    }

    /// Gives the routes that it accepts this priority, of which a lower one wins. This needs Calico 3.32 or later.
    #[must_use]
    pub fn setting_priority(self, priority: u32) -> Self {
        self.doing(Operation { set_priority: Some(Operand { value: priority }), ..Operation::default() })
    }

    /// A stated family comes first, so that a range of the other is reported and not passed over.
    fn holds_for(&self, family: Family) -> bool {
        self.family.or(self.spec.cidr.map(Cidr::family)).is_none_or(|own| own == family)
    }
}
