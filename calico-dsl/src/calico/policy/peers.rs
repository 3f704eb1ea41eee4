//! Sorts senders into crowds that a pod cannot tell apart, so that the cost of all connections is not that of all pairs.
//!
//! Most selectors pick a few pods. Two pods are *acquainted* if such a selector in the rules of one picks the other. All
//! senders that a receiver is not acquainted with are treated alike, as far as the rest of their rules and their addresses are.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::engine::ends::End;
use super::engine::evaluator::Evaluator;
use super::engine::ruleset::{Rule, Side, Stage, Table};
use super::engine::truth::Truth;
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::PortSpec;
use crate::value::{Cidr, Family};

/// The place of an evaluator, and that of one of its selectors.
type Selector = (usize, usize);

/// For a class of pods, its ends under each evaluator. `None` for any other class.
pub(super) type Class<'c> = Option<&'c [[Vec<End<'c>>; 2]]>;

/// Classes are given by their places.
pub(super) struct Peers {
    /// For each class of pods, the senders that it is acquainted with, in order. `None` where each pair must be judged.
    acquainted: Vec<Option<Vec<usize>>>,
    crowds: Vec<Vec<usize>>,
}

/// The ends of a class as a pod sees them, each with the place of its evaluator.
fn ends<'c>(class: &Class<'c>) -> impl Iterator<Item = (usize, &'c End<'c>)> + use<'c> {
    class.unwrap_or_default().iter().enumerate().flat_map(|(at, [_, ends])| ends.iter().map(move |end| (at, end)))
}

/// The selectors that may pick the end's address.
fn picks(end: &End<'_>) -> BTreeMap<usize, Truth> {
    let mut all = BTreeMap::new();
    for (holder, holds) in &end.address.holders {
        for (selector, picks) in &holder.picked {
            let known = all.entry(*selector).or_insert(Truth::No);
            *known = (*picks).min(*holds).max(*known);
        }
    }
    all
}

/// The policies that may apply to a pod, each with its tier, whether it does, and its rules.
fn policies<'e>(
    evaluator: &'e Evaluator<'_>,
    end: &'e End<'_>,
    direction: Direction,
) -> impl Iterator<Item = (usize, Truth, &'e [Rule])> {
    end.pod.iter().flat_map(move |pod| pod.chain(Stage::Normal, direction)).map(move |(at, applies)| {
        let policy = &evaluator.ruleset.policies[*at];
        (policy.tier, *applies, policy.rules[direction as usize].as_deref().unwrap_or_default())
    })
}

/// Whether a connection between pods depends on no more than their own policies and addresses.
fn is_plain(evaluator: &Evaluator<'_>, family: Family) -> bool {
    let mut rules = evaluator.ruleset.policies.iter().flat_map(|policy| policy.rules.iter().flatten().flatten());
    let names_source_port = |rule: &Rule| {
        rule.sides[0].ports.iter().chain(&rule.sides[0].not_ports).any(|it| matches!(it, PortSpec::Name(_)))
    };
    let has_endpoints = evaluator.wirings.iter().any(|it| it.endpoints().next().is_some());
    let depends_on_node =
        has_endpoints && (family == Family::V6 || evaluator.settings.iter().any(|it| it.encrypts_hosts));
    !depends_on_node && !evaluator.wirings.iter().any(|it| it.polices_transit()) && !rules.any(names_source_port)
}

impl Peers {
    /// Senders for which `mark` differs are in different crowds.
    pub fn new(
        evaluators: &[&Evaluator<'_>],
        classes: &[Class<'_>],
        family: Family,
        mark: impl Fn(usize) -> bool,
    ) -> Self {
        let is_plain = evaluators.iter().all(|evaluator| is_plain(evaluator, family));
        let is_sorted =
            |class: &Class<'_>| is_plain && class.is_some() && ends(class).all(|(_, end)| end.pool.is_some());
        let pods = || classes.iter().enumerate().filter(|(_, class)| is_sorted(class));
        let mut picked = HashMap::<Selector, BTreeSet<usize>>::new();
        for (at, class) in pods() {
            let selectors =
                ends(class).flat_map(|(evaluator, end)| picks(end).into_keys().map(move |it| (evaluator, it)));
            selectors.for_each(|selector| _ = picked.entry(selector).or_default().insert(at));
        }
        let is_narrow = |selector: Selector| picked.get(&selector).is_none_or(|all| all.len().pow(2) <= classes.len());

        let mut acquainted: Vec<_> = classes.iter().map(|class| is_sorted(class).then(Vec::new)).collect();
        for (at, class) in pods() {
            for ((evaluator, end), direction) in ends(class).flat_map(|end| Direction::BOTH.map(|it| (end, it))) {
                let far = policies(evaluators[evaluator], end, direction)
                    .flat_map(|it| it.2)
                    .map(|it| &it.sides[direction.choose(0, 1)]);
                let named = far.flat_map(|side| [side.selector, side.not_selector]).flatten().map(|it| (evaluator, it));
                for other in named.filter(|it| is_narrow(*it)).filter_map(|it| picked.get(&it)).flatten() {
                    let (sender, receiver) = direction.choose((*other, at), (at, *other));
                    acquainted[receiver].iter_mut().for_each(|senders| senders.push(sender));
                }
            }
        }
        for senders in acquainted.iter_mut().flatten() {
            senders.sort_unstable();
            senders.dedup();
        }

        let likeness = |(evaluator, end): (usize, &End<'_>)| {
            let (own, range) = (evaluators[evaluator], end.address.range);
            let is_narrow = |selector: &usize| is_narrow((evaluator, *selector));
            // What is left of a rule towards a pod that the sender is not acquainted with.
            let left = |rule: &Rule| {
                let [near, far] = rule.sides.clone();
                let far = Side { not_selector: far.not_selector.filter(|it| !is_narrow(it)), ..far };
                let is_own =
                    [near.selector, near.not_selector].map(|it| it.and_then(|it| picks(end).get(&it).copied()));
                (!far.selector.as_ref().is_some_and(is_narrow))
                    .then(|| (Rule { place: 0, sides: [near, far], ..rule.clone() }, is_own))
            };
            let rules = policies(own, end, Direction::Egress)
                .map(|(tier, applies, rules)| (tier, applies, Vec::from_iter(rules.iter().filter_map(left))));
            let address = if range == Cidr::single(range.network()) {
                Ok(own.partition.number(range.network()))
            } else {
                Err(range)
            };
            let broad = picks(end).into_iter().filter(|(selector, _)| !is_narrow(selector));
            (
                evaluator,
                end.node().map(|at| own.classes[at]),
                end.pool,
                address,
                Vec::from_iter(broad),
                Vec::from_iter(rules),
            )
        };
        let (mut table, mut crowds) = (Table::default(), Vec::<Vec<_>>::new());
        for (at, class) in classes.iter().enumerate() {
            let key =
                if is_sorted(class) { Ok((mark(at), Vec::from_iter(ends(class).map(likeness)))) } else { Err(at) };
            match crowds.get_mut(table.place(key)) {
                Some(crowd) => crowd.push(at),
                None => crowds.push(vec![at]),
            }
        }
        Self { acquainted, crowds }
    }

    /// Visits all senders of a receiver, in sets that are treated alike. `visit` gets one of a set, and a way to list it.
    pub fn for_each_crowd(&self, receiver: usize, mut visit: impl FnMut(usize, &dyn Fn() -> Vec<usize>)) {
        let Some(acquainted) = &self.acquainted[receiver] else {
            return (0..self.acquainted.len()).for_each(|sender| visit(sender, &|| vec![sender]));
        };
        acquainted.iter().for_each(|sender| visit(*sender, &|| vec![*sender]));
        for crowd in &self.crowds {
            let strangers = || crowd.iter().copied().filter(|sender| acquainted.binary_search(sender).is_err());
            strangers().take(1).for_each(|first| visit(first, &|| strangers().collect()));
        }
    }
}
