//! Checks filters: their rules, the peers that name them, and what they do to services and communities.

use super::routing::{Filter, Peer, Routing};
use super::rules::{BAD_SETTING, INEFFECTIVE, holding};
use crate::calico::kinds::filter::{Action, Direction, Operation, Operator, RuleSpec};
use crate::calico::release::{Feature, Release};
use crate::model::ClusterContext;
use crate::rule::rules;
use crate::value::{Cidr, Family};

rules! {
    MISSING = refusal(
        "bgp-filter-missing",
        "a peer names a filter that the plan does not have, and without it the sessions are not filtered",
        "correct the name, or declare the `BgpFilter`; waive this if it is managed elsewhere",
        "confd passes over a filter that does not exist (`confd/pkg/backends/calico/bgp_processor.go`)",
    );
    REJECTS_SERVICES = refusal(
        "bgp-filter-rejects-services",
        "a range of services is advertised, but the filters of every router reject it",
        "let the range pass a router's filter, or do not advertise it",
        "confd puts a peer's filters before Calico's own (`confd/pkg/backends/calico/bgp_processor.go`)",
    );
    SKIPS_COMMUNITIES = refusal(
        "bgp-filter-skips-communities",
        "routes that an export rule accepts leave without the communities of their range",
        "reject what must not leave instead of accepting the rest, or from Calico 3.32 tag them with `FilterRule::adding_community`",
        "`accept` ends a filter before `apply_communities()` runs (`bird_ipam.cfg.template`)",
    );
}

/// The most operations of a rule, and the most numbers that one prepends.
const MOST_ITEMS: usize = 10;

pub(super) fn check(context: &mut ClusterContext<'_>, release: &Release, routing: &Routing) {
    for peer in &routing.peers {
        for name in peer.spec.filter_names().iter().filter(|name| routing.filter(name).is_none()) {
            let detail = format_args!("the peer `{}` names `{name}`", peer.metadata.name);
            context.in_field(peer.field, |context| context.report(&MISSING, detail));
        }
    }
    check_services(context, routing);
    for filter in routing.filters.iter().filter(|_| release.has(Feature::BGP_FILTERS)) {
        for direction in [Direction::Export, Direction::Import] {
            for family in Family::BOTH {
                context
                    .in_field(filter.field, |context| check_list(context, release, routing, filter, direction, family));
            }
        }
    }
}

fn check_list(
    context: &mut ClusterContext<'_>,
    release: &Release,
    routing: &Routing,
    filter: &Filter,
    direction: Direction,
    family: Family,
) {
    let rules = filter.spec.rules(direction, family);
    let list = if direction == Direction::Export { "export" } else { "import" };
    for (at, rule) in rules.iter().enumerate() {
        let title = format!("{family} {list} rule {} of the filter `{}`", at + 1, filter.metadata.name);
        faults(rule, family).for_each(|fault| context.report(&BAD_SETTING, format_args!("{title} {fault}")));
        if rule.cidr.is_none() {
            context
                .accept(release.require(Feature::FILTERS_BEYOND_RANGES, format_args!("{title}, which has no range,")));
        }
        if let Some(earlier) = rules[..at].iter().position(|earlier| takes_all(earlier, bounds(rule))) {
            context.report(&INEFFECTIVE, format_args!("{title} matches only what rule {} has decided", earlier + 1));
        }
        if direction == Direction::Export
            && let Some(range) = untagged(routing, &rules[..at], rule, family)
        {
            context.report(&SKIPS_COMMUNITIES, format_args!("{title} accepts routes in {range}"));
        }
    }
}

/// What calicoctl or BIRD refuses.
fn faults(rule: &RuleSpec, family: Family) -> impl Iterator<Item = &str> {
    let operations = rule.operations();
    let takes_lengths = matches!(rule.match_operator, Some(Operator::In | Operator::NotIn));
    let has_bad_lengths = |range: Cidr| {
        let ((shortest, longest), stated) = (rule.lengths(range), rule.prefix_length.and_then(|it| it.max));
        shortest > longest || stated > Some(family.bits())
    };
    let is_one = |it: &Operation| {
        u8::from(it.add_community.is_some())
            + u8::from(it.prepend_as_path.is_some())
            + u8::from(it.set_priority.is_some())
            == 1
    };
    let mut paths = operations.iter().filter_map(|it| it.prepend_as_path.as_ref());
    let mut priorities = operations.iter().filter_map(|it| Some(it.set_priority?.value)).chain(rule.priority);
    holding([
        (rule.cidr.is_some() != rule.match_operator.is_some(), "has only one of `cidr` and `matchOperator`"),
        (rule.cidr.is_some_and(|range| range.family() != family), "has a range of the other family"),
        (rule.prefix_length.is_some() && !takes_lengths, "has prefix lengths, which need `within` or `outside`"),
        (rule.cidr.is_some_and(has_bad_lengths), "has prefix lengths that do not fit its range"),
        (!operations.is_empty() && rule.action == Action::Reject, "changes routes that it rejects"),
        (operations.len() > MOST_ITEMS, "has more than 10 operations"),
        (!operations.iter().all(is_one), "has an operation that is not exactly one change"),
        (paths.any(|path| !(1..=MOST_ITEMS).contains(&path.prefix.len())), "must prepend 1 to 10 AS numbers"),
        (priorities.any(|it| !(1..i32::MAX as u32).contains(&it)), "has a priority outside 1 to 2147483646"),
    ])
}

/// Whether the rule goes by nothing but a range, if that.
fn is_plain(rule: &RuleSpec) -> bool {
    let RuleSpec { action, cidr, match_operator, operations, .. } = rule.clone();
    *rule == RuleSpec { cidr, match_operator, operations, ..RuleSpec::new(action) }
}

/// Whether the rule matches every route within the range; `None` stands for all routes.
fn takes_all(rule: &RuleSpec, range: Option<Cidr>) -> bool {
    let covers = match (rule.cidr, rule.match_operator) {
        (Some(own), Some(Operator::In)) => range.map_or(own.prefix_length() == 0, |range| own.covers(range)),
        (Some(own), Some(Operator::NotIn)) => range.is_some_and(|range| !own.overlaps(range)),
        (own, _) => own.is_none(),
    };
    covers && is_plain(rule)
}

/// The range outside which the rule matches nothing.
fn bounds(rule: &RuleSpec) -> Option<Cidr> {
    rule.cidr.filter(|_| matches!(rule.match_operator, Some(Operator::In | Operator::Equal)))
}

/// Whether the rule's own range lets it match some route within that range.
fn may_match(rule: &RuleSpec, range: Cidr) -> bool {
    match (rule.cidr, rule.match_operator) {
        (Some(own), Some(Operator::NotIn)) => !own.covers(range) || rule.prefix_length.is_some(),
        _ => bounds(rule).is_none_or(|own| own.overlaps(range)),
    }
}

/// Looks for an advertised range of services that no router hears of.
fn check_services(context: &mut ClusterContext<'_>, routing: &Routing) {
    for range in routing.configuration.service_ranges() {
        let rejects = |peer: &Peer| {
            let rules = routing.rules(peer.spec.filter_names(), Direction::Export, range.family());
            let first = rules.into_iter().find(|rule| may_match(rule, range));
            first.is_some_and(|rule| rule.action == Action::Reject && takes_all(rule, Some(range)))
        };
        let mut routers =
            routing.peers.iter().filter(|peer| peer.spec.address().map(Family::of) == Some(range.family()));
        if let Some(peer) = routers.clone().next().filter(|_| routers.all(rejects)) {
            let detail = format_args!("{range}, as at the peer `{}`", peer.metadata.name);
            context.in_field(peer.field, |context| context.report(&REJECTS_SERVICES, detail));
        }
    }
}

/// A range with communities, some of whose routes the export rule accepts without adding any.
fn untagged(routing: &Routing, earlier: &[RuleSpec], rule: &RuleSpec, family: Family) -> Option<Cidr> {
    let tags = rule.operations().iter().any(|it| it.add_community.is_some());
    if rule.action == Action::Reject || rule.source.is_some() || tags {
        return None;
    }
    let ranges = routing.configuration.advertisements().iter().filter_map(|it| it.cidr);
    let mut met = ranges.filter(|range| range.family() == family).filter(|range| may_match(rule, *range));
    met.find(|range| !earlier.iter().any(|rule| takes_all(rule, Some(*range))))
}
