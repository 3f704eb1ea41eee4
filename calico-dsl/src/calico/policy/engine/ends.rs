//! The two ends of a connection: where each is, and what policy can see of its address.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use super::evaluator::Evaluator;
use super::pools::Pool;
use super::ranges::hull;
use super::settings::Settings;
use super::subject::Subject;
use super::truth::Truth;
use super::wiring::Wiring;
use crate::value::{Cidr, Family};

/// The place of a host that stands for its class, and that of a second host of the class if there is one.
pub(crate) type Example = (usize, Option<usize>);

#[derive(Clone, Debug)]
pub(crate) struct Address {
    /// It is somewhere in here.
    pub range: Cidr,
    /// The endpoints and sets whose selectors' addresses it may be among.
    pub holders: Vec<(Subject, Truth)>,
    /// Whether it is a node's own address.
    pub is_node: Truth,
}

/// A node that runs Felix, in one family.
#[derive(Clone)]
pub(crate) struct Station<'s> {
    /// Its place in the plan.
    pub at: usize,
    pub wiring: &'s Wiring,
    pub settings: &'s Settings,
    pub address: Address,
    pub subnet: Option<Cidr>,
    /// The source of what the node itself sends into a tunnel.
    pub tunnel: Address,
}

#[derive(Clone)]
pub(crate) struct End<'s> {
    /// `None` for a machine without Felix.
    pub station: Option<Station<'s>>,
    pub pod: Option<Subject>,
    pub address: Address,
    pub pool: Option<Pool>,
}

impl End<'_> {
    pub fn node(&self) -> Option<usize> {
        self.station.as_ref().map(|station| station.at)
    }
}

impl Evaluator<'_> {
    /// An address in the range that belongs to this endpoint, and to no other.
    pub fn address_in(&self, range: Cidr, owner: Option<&Subject>) -> Address {
        let sets = self.sets.iter().map(|(ranges, set)| (set, ranges.holds(range))).filter(|it| it.1 != Truth::No);
        let holders = sets.chain(owner.map(|owner| (owner, Truth::Yes))).map(|(it, holds)| (it.clone(), holds));
        Address { range, holders: holders.collect(), is_node: Truth::No }
    }

    pub fn address(&self, address: IpAddr) -> Address {
        let wiring = self.host_at(address).and_then(|at| self.nodes[at]).map(|wiring| &self.wirings[wiring]);
        let mut known = self.address_in(Cidr::single(address), wiring.and_then(|wiring| wiring.automatic.as_ref()));
        known.holders.extend(self.holders.get(&address).into_iter().flatten().map(|it| (it.clone(), Truth::Yes)));
        Address { is_node: wiring.is_some().into(), ..known }
    }

    fn station(&self, at: usize, family: Family) -> Option<Station<'_>> {
        let (host, wiring) = (self.cluster.host(at), &self.wirings[self.nodes[at]?]);
        let mut shown = self.tunnel_addresses(host).iter().filter(|address| Family::of(**address) == family);
        let settings = &self.settings[wiring.settings];
        let is_encrypted = settings.wireguard[family as usize].is_some();
        let tunnel = match (shown.next(), shown.next()) {
            (Some(address), None) if !is_encrypted => {
                let mut known = self.address(*address);
                known.holders.extend(wiring.automatic.clone().map(|endpoint| (endpoint, Truth::Yes)));
                known
            }
            _ => {
                let ranges = self.pod_pools(family).map(|pool| pool.range);
                let range = hull(ranges).unwrap_or(Cidr::whole(family));
                let mut vague = self.address_in(range, wiring.automatic.as_ref());
                // One of the node's own endpoints may expect the address that its tunnel has.
                if wiring.endpoints().any(|endpoint| Some(endpoint) != wiring.automatic.as_ref()) {
                    let inside = self
                        .holders
                        .iter()
                        .filter(|(address, _)| range.contains(**address) && self.host_at(**address).is_none());
                    let own =
                        inside.flat_map(|(_, holders)| holders).filter(|it| wiring.endpoints().any(|own| own == *it));
                    vague.holders.extend(own.map(|endpoint| (endpoint.clone(), Truth::Maybe)));
                }
                vague
            }
        };
        let (address, subnet) = (self.address(host.address_of(family)?), host.subnet(family));
        Some(Station { at, wiring, settings, address, subnet, tunnel })
    }

    /// A cluster that is only synced names no hosts, and its pods still run somewhere.
    fn any_station(&self, family: Family) -> Option<Station<'_>> {
        let settings = self.settings.first().filter(|_| self.nodes.is_empty())?;
        let address = Address { is_node: Truth::Yes, ..self.address_in(Cidr::whole(family), None) };
        Some(Station { at: 0, wiring: &self.of_any_node, settings, tunnel: address.clone(), address, subnet: None })
    }

    pub fn pod_pools(&self, family: Family) -> impl Iterator<Item = &Pool> {
        self.pools.iter().filter(move |pool| pool.is_for_pods && pool.range.family() == family)
    }

    /// `None` if the host has no address of that family.
    pub fn host(&self, at: usize, family: Family) -> Option<End<'_>> {
        let address = self.address(self.cluster.host(at).address_of(family)?);
        Some(End { station: self.station(at, family), pod: None, address, pool: None })
    }

    /// A host, as it calls itself through `localhost`.
    pub fn loopback(&self, at: usize, address: IpAddr) -> Option<End<'_>> {
        let host = self.host(at, Family::of(address))?;
        Some(End { address: self.address(address), ..host })
    }

    /// A machine that is somewhere in the range. It may be one of the hosts, whose own policy is then left out.
    pub fn outside(&self, range: Cidr) -> End<'_> {
        let mut address = self.address_in(range, None);
        if range == Cidr::single(range.network()) {
            address = self.address(range.network());
        } else if self.has_node_in(range) {
            address.is_node = Truth::Maybe;
            let endpoints = self.wirings.iter().flat_map(Wiring::endpoints);
            address.holders.extend(endpoints.map(|endpoint| (endpoint.clone(), Truth::Maybe)));
        }
        End { station: None, pod: None, address, pool: None }
    }

    /// A pod on the node at that place, with that address.
    pub fn pod(&self, subject: &Subject, at: usize, address: IpAddr) -> Option<End<'_>> {
        let (family, mut known) = (Family::of(address), self.address(address));
        known.holders.push((subject.clone(), Truth::Yes));
        let pool = self.pod_pools(family).find(|pool| pool.range.contains(address)).copied();
        Some(End { station: Some(self.station(at, family)?), pod: Some(subject.clone()), address: known, pool })
    }

    /// A pod whose address is not known, on each of these nodes and in each pool that makes a difference.
    pub fn unplaced(&self, subject: &Subject, nodes: &[usize], family: Family) -> Vec<End<'_>> {
        let (mut pools, mut seen) = (Vec::new(), HashSet::new());
        for pool in self.pod_pools(family) {
            let ranges = self.ruleset.ranges.all.iter().chain(self.sets.iter().map(|(ranges, _)| ranges));
            let likeness = (
                pool.tunnel,
                pool.is_cross_subnet,
                pool.has_nat,
                Vec::from_iter(ranges.map(|it| it.holds(pool.range))),
            );
            pools.extend(seen.insert(likeness).then(|| (*pool, self.address_in(pool.range, Some(subject)))));
        }
        let mut ends = Vec::new();
        for station in nodes.iter().filter_map(|at| self.station(*at, family)).chain(self.any_station(family)) {
            ends.extend(pools.iter().cloned().map(|(pool, address)| End {
                station: Some(station.clone()),
                pod: Some(subject.clone()),
                address,
                pool: Some(pool),
            }));
        }
        ends
    }

    /// Of these hosts, the first of each class.
    pub fn one_of_each(&self, hosts: impl IntoIterator<Item = usize>) -> Vec<Example> {
        let (mut firsts, mut places) = (Vec::<Example>::new(), HashMap::new());
        let mut last = None;
        for at in hosts {
            let class = self.classes[at];
            // A class that has been seen twice in a row has all that is asked for.
            if last == Some((class, true)) {
                continue;
            }
            let place = *places.entry(class).or_insert(firsts.len());
            last = Some((class, place < firsts.len()));
            match firsts.get_mut(place) {
                Some((_, second)) => _ = second.get_or_insert(at),
                None => firsts.push((at, None)),
            }
        }
        firsts
    }
}
