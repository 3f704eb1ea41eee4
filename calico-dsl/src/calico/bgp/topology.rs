//! Which nodes have sessions with which.
//!
//! A session joins two sides, each a set of groups of hosts. Sides are shared between sessions and
//! never multiplied out, so a mesh or an `all()` costs as much as its hosts, not as their pairs.

use std::collections::HashMap;
use std::net::IpAddr;

use super::routing::{Peer, Routing};
use crate::calico::dataplane::Backend;
use crate::calico::kinds::bgp::DEFAULT_AS;
use crate::calico::members::{Groups, Members};
use crate::model::Host;
use crate::model::plan::ClusterView;
use crate::value::{AsNumber, Family, Selector};

/// One end of some sessions.
pub(crate) enum Side {
    /// Places in [`Topology::groups`], in order.
    Nodes(Vec<usize>),
    /// A router outside the cluster.
    #[cfg_attr(not(feature = "live"), expect(dead_code, reason = "only `status` and the graph name it"))]
    Router(IpAddr, AsNumber),
}

/// Every host of one side peers with every host of the other.
pub(crate) struct Session<'a> {
    /// `None` for the mesh.
    pub peer: Option<&'a Peer>,
    /// Places in [`Topology::sides`]. The first is that of the peer's own nodes.
    pub ends: [usize; 2],
    /// A key that the peer selects by and that no host declares. The ends are as if no node had it.
    pub(super) unknown_key: Option<&'a str>,
}

impl Session<'_> {
    /// A session to an address carries only that family's routes. One between selected nodes carries both.
    pub(crate) fn carries(&self, family: Family) -> bool {
        self.peer.and_then(|peer| peer.spec.address()).is_none_or(|address| Family::of(address) == family)
    }
}

pub(crate) struct Topology<'a> {
    pub groups: Groups<'a>,
    pub sides: Vec<Side>,
    pub sessions: Vec<Session<'a>>,
    pub cluster_as: AsNumber,
    pub(super) routing: &'a Routing,
    /// The peers for a host that does not run calico-node.
    pub(super) hostless: Vec<&'a Peer>,
}

#[derive(PartialEq, Eq, Hash)]
enum SideKey<'a> {
    Host(&'a str),
    Nodes(Option<&'a Selector>),
    Router(IpAddr, AsNumber),
}

impl<'a> Topology<'a> {
    /// `None` if the cluster does not speak BGP.
    pub(crate) fn of(cluster: &'a ClusterView) -> Option<Self> {
        let members = cluster.get::<Members>().filter(|_| cluster.get().copied().is_some_and(Backend::speaks_bgp))?;
        let (groups, routing) = (Groups::new(cluster, members), cluster.get::<Routing>()?);
        let cluster_as = routing.configuration.as_number.unwrap_or(DEFAULT_AS);
        let (mut sides, mut sessions, mut hostless) = (Vec::new(), Vec::new(), Vec::new());
        if routing.configuration.has_mesh() {
            sides.push(Side::Nodes((0..groups.len()).filter(|group| !groups.all[*group].is_reflector).collect()));
            sessions.push(Session { peer: None, ends: [0, 0], unknown_key: None });
        }
        let named =
            groups.all.iter().map(|group| group.hosts[0]).filter(|host| groups.named(host.name().as_str()).is_some());
        let hosts: HashMap<_, _> =
            named.flat_map(|host| host.addresses().map(move |address| (address, host.name().as_str()))).collect();
        let mut places = HashMap::new();
        for peer in &routing.peers {
            let mut place = |key| {
                *places.entry(key).or_insert_with_key(|key| {
                    sides.push(match key {
                        SideKey::Host(host) => Side::Nodes(vec![groups.named(host)?]),
                        SideKey::Nodes(selector) => Side::Nodes(groups.select_as_declared(*selector)),
                        SideKey::Router(address, as_number) => Side::Router(*address, *as_number),
                    });
                    Some(sides.len() - 1)
                })
            };
            let spec = &peer.spec;
            let local = spec.node.as_ref().map_or(SideKey::Nodes(spec.local_nodes()), |it| SideKey::Host(it.as_str()));
            let Some(local) = place(local) else {
                hostless.push(peer);
                continue;
            };
            let remote = match (spec.remote_nodes(), spec.address()) {
                (Some(selector), _) => SideKey::Nodes(Some(selector)),
                (None, Some(address)) => match hosts.get(&address) {
                    Some(host) => SideKey::Host(host),
                    None => SideKey::Router(address, spec.as_number.unwrap_or(cluster_as)),
                },
                // A session with a node's own pods joins no two hosts.
                (None, None) => continue,
            };
            let unknown_key = spec.node_selectors().find_map(|selector| groups.unknown_key(selector));
            sessions.extend(place(remote).map(|remote| Session {
                peer: Some(peer),
                ends: [local, remote],
                unknown_key,
            }));
        }
        Some(Self { groups, sides, sessions, cluster_as, routing, hostless })
    }

    pub(crate) fn members(&self, side: usize) -> &[usize] {
        if let Side::Nodes(groups) = &self.sides[side] { groups } else { &[] }
    }

    pub(crate) fn hosts(&self, groups: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &'a Host> {
        groups.into_iter().flat_map(|group| self.groups.hosts(group).iter().copied())
    }

    pub(super) fn as_of(&self, group: usize) -> AsNumber {
        self.groups.all[group].as_number.unwrap_or(self.cluster_as)
    }

    /// The AS of the router that a side is.
    pub(super) fn router(&self, side: usize) -> Option<AsNumber> {
        if let Side::Router(_, as_number) = self.sides[side] { Some(as_number) } else { None }
    }

    /// Whether there is something at both ends.
    pub(super) fn is_live(&self, session: &Session<'_>) -> bool {
        session.ends.iter().all(|side| self.router(*side).is_some() || !self.members(*side).is_empty())
    }

    pub(super) fn live_sessions(&self, family: Family) -> impl Iterator<Item = &Session<'a>> {
        self.sessions.iter().filter(move |session| self.is_live(session) && session.carries(family))
    }

    /// The groups outside the largest connected part, in order. Outside routers are taken to reach each other.
    pub(super) fn cut_off(&self, family: Family) -> Vec<usize> {
        let (outside, first_side) = (self.groups.len(), self.groups.len() + 1);
        let mut sets = Sets((0..first_side + self.sides.len()).collect());
        let mut is_live = vec![false; self.sides.len()];
        for [a, b] in self.live_sessions(family).map(|session| session.ends) {
            sets.join(first_side + a, first_side + b);
            (is_live[a], is_live[b]) = (true, true);
        }
        let mut has_session = vec![false; self.groups.len()];
        for side in (0..self.sides.len()).filter(|side| is_live[*side]) {
            if self.router(side).is_some() {
                sets.join(outside, first_side + side);
            }
            for group in self.members(side) {
                sets.join(*group, first_side + side);
                has_session[*group] = true;
            }
        }
        let mut sizes = vec![0; sets.0.len()];
        for group in (0..self.groups.len()).filter(|group| has_session[*group]) {
            sizes[sets.root(group)] += self.groups.hosts(group).len();
        }
        let main = (0..sizes.len()).max_by_key(|root| sizes[*root]);
        (0..self.groups.len()).filter(|group| !has_session[*group] || Some(sets.root(*group)) != main).collect()
    }
}

/// Disjoint sets, with path halving.
struct Sets(Vec<usize>);

impl Sets {
    fn root(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }

    fn join(&mut self, a: usize, b: usize) {
        let root = self.root(a);
        self.0[root] = self.root(b);
    }
}
