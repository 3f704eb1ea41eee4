//! Finds values by address or by range, without trying every range.

use std::net::IpAddr;

use super::{Cidr, Family};

/// Values under ranges that are apart from each other. Of ranges that overlap, a look-up may miss the outer.
#[derive(Debug)]
pub(crate) struct RangeMap<T>(Vec<(Cidr, T)>);

impl<T> FromIterator<(Cidr, T)> for RangeMap<T> {
    fn from_iter<I: IntoIterator<Item = (Cidr, T)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|(range, _)| *range);
        Self(entries)
    }
}

impl<T> RangeMap<T> {
    /// All entries, by range.
    pub(crate) fn entries(&self) -> &[(Cidr, T)] {
        &self.0
    }

    /// The entries that have an address in common with `range`.
    pub(crate) fn overlapping(&self, range: Cidr) -> impl Iterator<Item = &(Cidr, T)> {
        let (before, after) = self.0.split_at(self.0.partition_point(|(own, _)| *own < range));
        let around = before.last().filter(|(own, _)| own.covers(range));
        around.into_iter().chain(after.iter().take_while(move |(own, _)| range.covers(*own)))
    }

    /// The entry whose range holds the address.
    pub(crate) fn get(&self, address: IpAddr) -> Option<&(Cidr, T)> {
        self.overlapping(Cidr::containing(address, Family::of(address).bits()).ok()?).next()
    }
}
