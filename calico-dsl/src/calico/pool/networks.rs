//! The hosts' networks, in a form that finds those in a range without a look at every host.

use std::collections::BTreeMap;

use crate::model::Host;
use crate::value::{Cidr, Family};

/// The hosts by their stated subnets, or else by their bare addresses.
pub(super) struct HostNetworks<'a>(BTreeMap<Cidr, Vec<&'a Host>>);

impl<'a> HostNetworks<'a> {
    pub(super) fn new(hosts: impl Iterator<Item = &'a Host>) -> Self {
        let mut networks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for host in hosts {
            for address in host.addresses() {
                let family = Family::of(address);
                if let Some(network) = host.subnet(family).or(Cidr::containing(address, family.bits()).ok()) {
                    networks.entry(network).or_default().push(host);
                }
            }
        }
        Self(networks)
    }

    /// The hosts whose network overlaps the range.
    pub(super) fn overlapping(&self, range: Cidr) -> impl Iterator<Item = &'a Host> {
        let wider = (0..range.prefix_length()).filter_map(move |length| Cidr::containing(range.network(), length).ok());
        let inside = self.0.range(range..).take_while(move |(network, _)| range.covers(**network));
        wider.filter_map(|network| self.0.get(&network)).chain(inside.map(|(_, hosts)| hosts)).flatten().copied()
    }
}
