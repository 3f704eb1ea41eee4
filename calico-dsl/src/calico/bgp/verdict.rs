//! What a peer's filters do to the routes of a pool's blocks, as far as the plan can know.

use crate::calico::kinds::filter::{Action, Direction, Operator, PeerType, RuleSpec};
use crate::calico::pool::Pool;

/// Whether the rules, in order, reject every block of the pool. No pool stands for one that is apart from all their ranges.
pub(super) fn rejects(rules: &[&RuleSpec], pool: Option<&Pool>, direction: Direction, session: PeerType) -> bool {
    let decision = |rule: &&RuleSpec| match (matches(rule, pool, direction, session), rule.action) {
        (Some(false), _) | (None, Action::Reject) => None,
        (_, action) => Some(action),
    };
    rules.iter().find_map(decision) == Some(Action::Reject)
}

/// Whether a rule asks for the default route, which then stands in for all others.
pub(super) fn asks_for_default(rules: &[&RuleSpec]) -> bool {
    let is_for_default = |rule: &&RuleSpec| {
        let Some(range) = rule.cidr.filter(|range| range.prefix_length() == 0) else { return false };
        match (rule.action, rule.match_operator) {
            (Action::Accept, Some(Operator::Equal)) | (Action::Reject, Some(Operator::NotEqual)) => true,
            (Action::Accept, Some(Operator::In)) => rule.lengths(range) == (0, 0),
            _ => false,
        }
    };
    rules.iter().any(is_for_default)
}

/// `None` if the rule matches some of the blocks, or if that depends on how a route came.
fn matches(rule: &RuleSpec, pool: Option<&Pool>, direction: Direction, session: PeerType) -> Option<bool> {
    let by_prefix = matches_prefix(rule, pool);
    if by_prefix == Some(false) || rule.peer_type.is_some_and(|own| own != session) {
        return Some(false);
    }
    let depends = (rule.source.is_some() && direction == Direction::Export)
        || rule.interface.is_some()
        || rule.communities.is_some()
        || rule.as_path_prefix.is_some()
        || rule.priority.is_some();
    by_prefix.filter(|_| !depends)
}

fn matches_prefix(rule: &RuleSpec, pool: Option<&Pool>) -> Option<bool> {
    let Some((range, operator)) = rule.cidr.zip(rule.match_operator) else { return Some(true) };
    let (shortest, longest) = match operator {
        Operator::In | Operator::NotIn => rule.lengths(range),
        Operator::Equal | Operator::NotEqual => (range.prefix_length(), range.prefix_length()),
    };
    let is_inside = match pool.filter(|pool| range.overlaps(pool.cidr())) {
        Some(pool) if (shortest..=longest).contains(&pool.block_size()) => range.covers(pool.cidr()).then_some(true)?,
        _ => false,
    };
    Some(is_inside == matches!(operator, Operator::In | Operator::Equal))
}
