//! Follows routes along sessions, as BIRD passes them on.
//!
//! Whatever cannot be known counts in a route's favour, so a route that does not arrive here does not arrive. Routers
//! outside the cluster pass on all that any of them hears, with its AS path.

use std::collections::HashMap;
use std::ops::Range;

use super::origins::Origins;
use super::spans::Spans;
use super::topology::{Session, Topology};
use super::verdict;
use crate::calico::kinds::filter::{Direction, PeerType};
use crate::value::{AsNumber, Family, Name};

/// What can stop a route. A run heeds one, and all before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hurdle {
    /// Only a reflector passes a route from its own AS on within that AS.
    Relaying,
    /// A reflector passes on no route that bears its cluster id.
    ClusterIds,
    /// A node takes no route from another AS that has its own in the path.
    AsPaths,
    Filters,
}

/// One direction of a session.
pub(super) struct Link<'a> {
    pub session: &'a Session<'a>,
    pub from: usize,
    pub to: usize,
    /// The AS that the sending and the receiving nodes have in this session, in place of their own.
    stand_ins: [Option<AsNumber>; 2],
    /// Whether the receiver gets by although its AS is in the path.
    pub takes_own_as: bool,
    /// What filters reject on a session within an AS, and on one between two.
    pub rejected: [Spans; 2],
}

/// The routes that a group of hosts has learned, by what it may do with them.
#[derive(Clone, Default, PartialEq)]
struct Learned {
    /// From another AS. They go on to every peer.
    external: Spans,
    /// From its own AS. A reflector passes them on to every peer.
    reflected: Spans,
    /// From its own AS. They go on only to other systems.
    kept: Spans,
}

/// What the hosts of one side send.
#[derive(Default)]
struct Offer {
    to_other_systems: Spans,
    /// To peers in the senders' own AS: the routes that enter the AS with the sender, and those that it reflects.
    within: HashMap<AsNumber, [Spans; 2]>,
}

pub(super) struct Flow<'a> {
    topology: &'a Topology<'a>,
    origins: &'a Origins<'a>,
    pub links: Vec<Link<'a>>,
}

impl<'a> Flow<'a> {
    pub fn new(topology: &'a Topology<'a>, origins: &'a Origins<'a>, family: Family) -> Self {
        let mut known = HashMap::new();
        let mut rejected = |filters: &'a [Name], direction, session| {
            let find = || origins.rejected(&topology.routing.rules(filters, direction, family), direction, session);
            known.entry((filters, direction, session)).or_insert_with(find).clone()
        };
        let mut links = Vec::new();
        for session in topology.live_sessions(family) {
            let ([near, far], spec) = (session.ends, session.peer.map(|peer| &peer.spec));
            let filters = spec.map_or(&[][..], |spec| spec.filter_names());
            let is_router = topology.router(far).is_some();
            let far_filters = if is_router || spec.is_some_and(|spec| !spec.has_reverse()) { &[] } else { filters };
            // confd reads these two only for a peer with an address.
            let addressed = spec.filter(|spec| spec.peer_ip.is_some());
            let stand_in = addressed.and_then(|spec| spec.local_as_number);
            let allows = addressed.and_then(|spec| spec.num_allowed_local_as_numbers).is_some_and(|times| times > 0);
            let by_default =
                is_router && verdict::asks_for_default(&topology.routing.rules(filters, Direction::Import, family));
            let near_filters = if by_default { &[] } else { filters };
            for (from, to, stand_ins, takes_own_as, export, import) in [
                (near, far, [stand_in, None], false, filters, far_filters),
                (far, near, [None, stand_in], allows || by_default, far_filters, near_filters),
            ] {
                let rejected = [PeerType::Internal, PeerType::External].map(|session| {
                    let sent = rejected(export, Direction::Export, session);
                    Spans::union([&sent, &rejected(import, Direction::Import, session)])
                });
                links.push(Link { session, from, to, stand_ins, takes_own_as, rejected });
            }
        }
        Self { topology, origins, links }
    }

    /// For each group, the routes that never reach all its hosts.
    pub fn missing(&self, hurdle: Hurdle) -> Vec<Spans> {
        // The last entry is that of the routers.
        let mut learned = vec![Learned::default(); self.topology.groups.len() + 1];
        loop {
            let next = self.step(&learned, hurdle);
            if next == learned {
                break;
            }
            learned = next;
        }
        let everything = self.origins.everything();
        let missing = |(group, own)| {
            let Learned { external, reflected, kept } = &learned[group];
            let is_alone = self.topology.groups.hosts(group).len() == 1;
            everything.without(&Spans::union([external, reflected, kept].into_iter().chain(is_alone.then_some(own))))
        };
        self.origins.by_group.iter().enumerate().map(missing).collect()
    }

    fn offer(&self, side: usize, learned: &[Learned]) -> Offer {
        if let Some(as_number) = self.topology.router(side) {
            let Learned { external, reflected, kept } = &learned[self.topology.groups.len()];
            let heard = Spans::union([external, reflected, kept]);
            return Offer { within: [(as_number, [heard.clone(), Spans::default()])].into(), to_other_systems: heard };
        }
        let (mut all, mut within) = (Vec::new(), HashMap::<_, [Vec<&Spans>; 2]>::new());
        for &group in self.topology.members(side) {
            let (own, Learned { external, reflected, kept }) = (&self.origins.by_group[group], &learned[group]);
            all.extend([own, external, reflected, kept]);
            let [entering, relayed] = within.entry(self.topology.as_of(group)).or_default();
            entering.extend([own, external]);
            relayed.push(reflected);
        }
        let within = within.into_iter().map(|(as_number, sets)| (as_number, sets.map(Spans::union))).collect();
        Offer { to_other_systems: Spans::union(all), within }
    }

    /// What all have learned after one more exchange on every session.
    fn step(&self, learned: &[Learned], hurdle: Hurdle) -> Vec<Learned> {
        let (topology, nothing) = (self.topology, Spans::default());
        let offers: Vec<_> = (0..topology.sides.len()).map(|side| self.offer(side, learned)).collect();
        let mut arrivals: Vec<[Vec<Range<usize>>; 3]> = vec![Default::default(); learned.len()];
        for link in &self.links {
            let offer = &offers[link.from];
            let [within, between] =
                link.rejected.each_ref().map(|it| if hurdle >= Hurdle::Filters { it } else { &nothing });
            let nodes = topology.members(link.to).iter().map(|group| (Some(*group), topology.as_of(*group)));
            for (group, own_as) in nodes.chain(topology.router(link.to).map(|as_number| (None, as_number))) {
                let [external, reflected, kept] = &mut arrivals[group.unwrap_or(topology.groups.len())];
                let own_as = link.stand_ins[1].unwrap_or(own_as);
                // A sender's stand-in may make the session one of either type.
                let is_open = link.stand_ins[0].is_some();
                if is_open || offer.within.keys().any(|as_number| *as_number != own_as) {
                    let checks_path = hurdle >= Hurdle::AsPaths && group.is_some() && !link.takes_own_as;
                    let looped = self.origins.by_as.get(&own_as).filter(|_| checks_path).unwrap_or(&nothing);
                    let rejected = if link.stand_ins[0] == Some(own_as) { within } else { between };
                    external.extend(offer.to_other_systems.without(rejected).without(looped).runs());
                }
                let Some(offered) = offer.within.get(&own_as).filter(|_| !is_open) else { continue };
                let [entering, relayed] = offered.each_ref().map(|routes| routes.without(within));
                kept.extend(entering.runs().chain(relayed.runs()));
                if let Some(id) = group.and_then(|group| topology.groups.all[group].cluster_id) {
                    let looped = self.origins.by_cluster_id.get(&(own_as, id)).filter(|_| hurdle >= Hurdle::ClusterIds);
                    reflected.extend(entering.runs().chain(relayed.without(looped.unwrap_or(&nothing)).runs()));
                }
            }
        }
        let learn = |arrived: [Vec<_>; 3]| {
            let [external, reflected, kept] = arrived.map(Spans::from_iter);
            Learned { external, reflected, kept }
        };
        arrivals.into_iter().map(learn).collect()
    }
}
