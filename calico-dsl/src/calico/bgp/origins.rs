//! Numbers the routes that must spread: one for each pool on each group of hosts that it serves.

use std::collections::HashMap;
use std::net::IpAddr;
use std::ops::Range;

use super::spans::Spans;
use super::topology::Topology;
use super::verdict;
use crate::calico::kinds::filter::{Direction, PeerType, RuleSpec};
use crate::calico::pool::Pool;
use crate::value::{AsNumber, Family, RangeMap};

/// The blocks of one pool on the hosts of one group.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    /// `None` if the pools are managed elsewhere.
    pub pool: Option<&'a Pool>,
    pub group: usize,
}

/// The reflectors of one AS that share an id.
type Cluster = (AsNumber, IpAddr);

pub(super) struct Origins<'a> {
    pub all: Vec<Origin<'a>>,
    pub by_group: Vec<Spans>,
    /// The routes that have an AS in their path once they have left it.
    pub by_as: HashMap<AsNumber, Spans>,
    /// The routes that spread only through reflectors of one cluster id, and so bear that id within their own AS.
    pub by_cluster_id: HashMap<Cluster, Spans>,
    by_pool: RangeMap<(&'a Pool, Range<usize>)>,
}

/// The one value that all of some things have, if they agree.
#[derive(Clone, Copy, PartialEq)]
enum Shared<T> {
    Unseen,
    By(T),
    Differs,
}

impl<T: Copy + PartialEq> Shared<T> {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, any) | (any, Self::Unseen) => any,
            _ if self == other => self,
            _ => Self::Differs,
        }
    }
}

impl<'a> Origins<'a> {
    /// Only the groups for which `has_pods` holds have routes. With no `pools`, each has one of an unknown pool.
    pub fn new(topology: &Topology<'_>, family: Family, pools: &[&'a Pool], has_pods: &[bool]) -> Self {
        let (mut all, mut by_pool) = (Vec::new(), Vec::new());
        for pool in pools.iter().copied().map(Some).chain(pools.is_empty().then_some(None)) {
            let mut groups = topology.groups.select_as_declared(pool.and_then(Pool::node_selector));
            groups.retain(|group| has_pods[*group]);
            groups.sort_by_key(|group| topology.as_of(*group));
            by_pool.extend(pool.map(|pool| (pool.cidr(), (pool, all.len()..all.len() + groups.len()))));
            all.extend(groups.into_iter().map(|group| Origin { pool, group }));
        }
        let mut numbers = vec![Vec::new(); topology.groups.len()];
        all.iter().enumerate().for_each(|(number, origin)| numbers[origin.group].push(number..number + 1));
        let by_group: Vec<_> = numbers.into_iter().map(Spans::from_iter).collect();
        let (outward, first_ids) = marks(topology, family);
        let (by_as, by_cluster_id) = (index(&outward, &by_group), index(&first_ids, &by_group));
        Self { all, by_group, by_as, by_cluster_id, by_pool: by_pool.into_iter().collect() }
    }

    /// The routes that the rules are certain to reject. Only the pools that their ranges touch are looked at.
    pub fn rejected(&self, rules: &[&RuleSpec], direction: Direction, session: PeerType) -> Spans {
        let touched = rules.iter().filter_map(|rule| rule.cidr).flat_map(|range| self.by_pool.overlapping(range));
        let usual = verdict::rejects(rules, None, direction, session);
        let exceptions =
            touched.filter(|(_, (pool, _))| verdict::rejects(rules, Some(pool), direction, session) != usual);
        let exceptions = exceptions.map(|(_, (_, numbers))| numbers.clone()).collect();
        let are_known = !self.by_pool.entries().is_empty();
        if usual && are_known { self.everything().without(&exceptions) } else { exceptions }
    }

    pub fn everything(&self) -> Spans {
        std::iter::once(0..self.all.len()).collect()
    }
}

fn index<T: Copy + Eq + std::hash::Hash>(marks: &[Shared<T>], by_group: &[Spans]) -> HashMap<T, Spans> {
    let mut sets: HashMap<T, Vec<&Spans>> = HashMap::new();
    for (mark, own) in marks.iter().zip(by_group) {
        if let Shared::By(mark) = mark {
            sets.entry(*mark).or_default().push(own);
        }
    }
    sets.into_iter().map(|(mark, sets)| (mark, Spans::union(sets))).collect()
}

/// For each group, the AS that routers know it by, and the id of the reflectors that are its only way to others.
fn marks(topology: &Topology<'_>, family: Family) -> (Vec<Shared<AsNumber>>, Vec<Shared<Cluster>>) {
    let groups = &topology.groups.all;
    let of_side = |side: usize| {
        let members = topology.members(side).iter();
        let ids =
            members.clone().filter_map(|group| Some(Shared::By((topology.as_of(*group), groups[*group].cluster_id?))));
        let ids = if topology.router(side).is_some() { Shared::Differs } else { ids.fold(Shared::Unseen, Shared::and) };
        (members.map(|group| Shared::By(topology.as_of(*group))).fold(Shared::Unseen, Shared::and), ids)
    };
    let sides: Vec<_> = (0..topology.sides.len()).map(of_side).collect();
    let (mut outward, mut first_ids) = (vec![Shared::Unseen; groups.len()], vec![Shared::Unseen; groups.len()]);
    for session in topology.live_sessions(family) {
        let [near, far] = session.ends;
        for (own, other) in [(near, far), (far, near)] {
            for &group in topology.members(own) {
                let (own_as, (far_as, far_ids)) = (topology.as_of(group), sides[other]);
                first_ids[group] =
                    first_ids[group].and(if far_as == Shared::By(own_as) { far_ids } else { Shared::Differs });
                if topology.router(other).is_some() {
                    let stated = session.peer.and_then(|peer| peer.spec.local_as_number);
                    outward[group] = outward[group].and(Shared::By(stated.unwrap_or(own_as)));
                }
            }
        }
    }
    for (group, mark) in outward.iter_mut().enumerate().filter(|(_, mark)| **mark == Shared::Unseen) {
        *mark = Shared::By(topology.as_of(group));
    }
    (outward, first_ids)
}
