//! BGP filters.

use crate::calico::kinds::filter::{Action, BgpFilterSpec, Direction, Operator, RuleSpec};
use crate::calico::{BgpFilter, FilterRule};
use crate::import::code::{Code, call, set};
use crate::value::{Family, Name};

/// `None` if a rule cannot be stated. A list of rules holds only as a whole.
pub(super) fn filter(name: Name, spec: &BgpFilterSpec) -> Option<Code<BgpFilter>> {
    let mut filter = call!(BgpFilter::new(name));
    set!(filter.with_export <- rules(spec, Direction::Export)?);
    set!(filter.with_import <- rules(spec, Direction::Import)?);
    Some(filter)
}

fn rules(spec: &BgpFilterSpec, direction: Direction) -> Option<Vec<Code<FilterRule>>> {
    let [ipv4, ipv6] = Family::BOTH.map(|family| spec.rules(direction, family));
    if ipv4 == ipv6 {
        return ipv4.iter().map(|it| rule(it, None)).collect();
    }
    let of_family = |family| spec.rules(direction, family).iter().map(move |it| rule(it, Some(family)));
    Family::BOTH.into_iter().flat_map(of_family).collect()
}

fn rule(spec: &RuleSpec, family: Option<Family>) -> Option<Code<FilterRule>> {
    let mut rule =
        if spec.action == Action::Accept { call!(FilterRule::accept()) } else { call!(FilterRule::reject()) };
    match (spec.match_operator, spec.cidr) {
        (Some(Operator::In), Some(range)) => set!(rule.within(range)),
        (Some(Operator::NotIn), Some(range)) => set!(rule.outside(range)),
        (Some(Operator::Equal), Some(range)) => set!(rule.exactly(range)),
        (Some(Operator::NotEqual), Some(range)) => set!(rule.other_than(range)),
        (None, None) => set!(rule.with_family <- family),
        _ => return None,
    }
    set!(rule.with_prefix_lengths(lengths.min?..=lengths.max?) for lengths in spec.prefix_length);
    set!(rule.with_learned_only(true) if spec.source.is_some());
    set!(rule.with_interface <- spec.interface.clone());
    set!(rule.with_peer_type <- spec.peer_type);
    set!(rule.with_community <- spec.communities.iter().flat_map(|it| it.values));
    set!(rule.with_as_path_prefix <- spec.as_path_prefix.clone());
    set!(rule.with_priority <- spec.priority);
    for operation in spec.operations() {
        set!(rule.adding_community <- operation.add_community.map(|it| it.value));
        set!(rule.prepending_as_path <- operation.prepend_as_path.clone().map(|it| it.prefix));
        set!(rule.setting_priority <- operation.set_priority.map(|it| it.value));
    }
    Some(rule)
}
