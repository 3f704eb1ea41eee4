//! Sets of addresses, and the classes of addresses that no such set tells apart.

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::truth::Truth;
use crate::value::{Cidr, Family};

/// An address as a number. All of IPv4 comes before all of IPv6.
type Point = (Family, u128);

fn point(address: IpAddr) -> Point {
    match address {
        IpAddr::V4(address) => (Family::V4, address.to_bits().into()),
        IpAddr::V6(address) => (Family::V6, address.to_bits()),
    }
}

fn address((family, bits): Point) -> IpAddr {
    family.choose(Ipv4Addr::from_bits(bits as u32).into(), Ipv6Addr::from_bits(bits).into())
}

fn host_mask(family: Family, prefix_length: u8) -> u128 {
    u128::MAX.unbounded_shr(u32::from(128 - family.bits() + prefix_length))
}

fn bounds(range: Cidr) -> (Point, Point) {
    let (family, first) = point(range.network());
    ((family, first), (family, first | host_mask(family, range.prefix_length())))
}

fn next((family, bits): Point) -> Option<Point> {
    (bits < host_mask(family, 0)).then(|| (family, bits + 1))
}

/// The fewest ranges that hold exactly the addresses from `first` to `last`.
fn cover(first: Point, last: Point) -> impl Iterator<Item = Cidr> {
    let mut start = Some(first);
    std::iter::from_fn(move || {
        let (family, bits) = start.filter(|start| *start <= last)?;
        let fits = |length: &u8| bits & host_mask(family, *length) == 0 && bits | host_mask(family, *length) <= last.1;
        let length = (0..=family.bits()).rev().take_while(fits).last()?;
        start = next((family, bits | host_mask(family, length)));
        Cidr::containing(address((family, bits)), length).ok()
    })
}

/// The smallest range that holds all of these, which are of one family.
pub(crate) fn hull(ranges: impl IntoIterator<Item = Cidr>) -> Option<Cidr> {
    ranges.into_iter().reduce(|hull, range| {
        let wider = (0..=hull.prefix_length()).rev().filter_map(|length| Cidr::containing(hull.network(), length).ok());
        wider.into_iter().find(|wider| wider.covers(range)).unwrap_or(hull)
    })
}

/// Addresses of both families, as spans that are in order and do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ranges(Vec<(Point, Point)>);

impl FromIterator<Cidr> for Ranges {
    fn from_iter<I: IntoIterator<Item = Cidr>>(ranges: I) -> Self {
        let mut spans: Vec<_> = ranges.into_iter().map(bounds).collect();
        spans.sort_unstable();
        spans.dedup_by(|later, earlier| {
            let touches = later.0 <= next(earlier.1).unwrap_or(earlier.1);
            if touches {
                earlier.1 = earlier.1.max(later.1);
            }
            touches
        });
        Self(spans)
    }
}

impl Ranges {
    /// Whether it holds an address that lies somewhere in the range.
    pub fn holds(&self, range: Cidr) -> Truth {
        let (first, last) = bounds(range);
        match self.0.get(self.0.partition_point(|span| span.1 < first)) {
            Some(span) if span.0 <= first && last <= span.1 => Truth::Yes,
            Some(span) if span.0 <= last => Truth::Maybe,
            _ => Truth::No,
        }
    }

    pub fn cidrs(&self) -> impl Iterator<Item = Cidr> {
        self.0.iter().flat_map(|(first, last)| cover(*first, *last))
    }
}

/// Numbers the addresses, so that two have one number if they are in the same sets. Those in none have 0.
pub(crate) struct Partition(
    /// Where each stretch of one number begins.
    Vec<(Point, usize)>,
);

impl Partition {
    pub fn new<'a>(sets: impl IntoIterator<Item = &'a Ranges>) -> Self {
        let mut edges = Family::BOTH.map(|family| ((family, 0), None)).to_vec();
        for (set, ranges) in sets.into_iter().enumerate() {
            let points = ranges.0.iter().flat_map(|(first, last)| [Some(*first), next(*last)]);
            edges.extend(points.flatten().map(|point| (point, Some(set))));
        }
        edges.sort_unstable();
        let (mut inside, mut numbers) = (BTreeSet::new(), HashMap::from([(BTreeSet::new(), 0)]));
        let stretch = |edges: &[(Point, Option<usize>)]| {
            for (_, set) in edges {
                match set {
                    Some(set) if inside.remove(set) => {}
                    Some(set) => _ = inside.insert(*set),
                    None => inside.clear(),
                }
            }
            if !numbers.contains_key(&inside) {
                numbers.insert(inside.clone(), numbers.len());
            }
            (edges[0].0, numbers[&inside])
        };
        Self(edges.chunk_by(|a, b| a.0 == b.0).map(stretch).collect())
    }

    pub fn number(&self, address: IpAddr) -> usize {
        let point = point(address);
        self.0[self.0.partition_point(|(start, _)| *start <= point) - 1].1
    }

    /// Every address once, in ranges of one number each.
    pub fn ranges(&self) -> impl Iterator<Item = (Cidr, usize)> {
        self.0.iter().enumerate().flat_map(|(at, &(first @ (family, _), number))| {
            let following = self.0.get(at + 1).map(|(start, _)| *start).filter(|start| start.0 == family);
            let last = following.map_or(host_mask(family, 0), |start| start.1 - 1);
            cover(first, (family, last)).map(move |range| (range, number))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{cidr, ip};

    #[test]
    fn ranges_that_touch_are_joined_and_the_families_stay_apart() {
        let given = [cidr!("10.0.0.3/32"), cidr!("10.0.0.4/30"), cidr!("10.0.0.2/32"), cidr!("255.255.255.255/32")];
        let ranges: Ranges = given.into_iter().chain([cidr!("::/0"), cidr!("fd00::/8")]).collect();
        let expected = [cidr!("10.0.0.2/31"), cidr!("10.0.0.4/30"), cidr!("255.255.255.255/32"), cidr!("::/0")];
        assert_eq!(Vec::from_iter(ranges.cidrs()), expected);
        let asked = [cidr!("10.0.0.2/31"), cidr!("10.0.0.0/29"), cidr!("10.0.0.8/29")];
        assert_eq!(asked.map(|range| ranges.holds(range)), [Truth::Yes, Truth::Maybe, Truth::No]);
    }

    #[test]
    fn addresses_in_the_same_sets_have_one_number() {
        let sets = [vec![cidr!("0.0.0.0/0")], vec![cidr!("10.0.0.0/24"), cidr!("10.0.2.0/24")]].map(Ranges::from_iter);
        let partition = Partition::new(&sets);
        let asked = [ip!("10.0.0.255"), ip!("10.0.1.0"), ip!("10.0.2.0"), ip!("255.255.255.255"), ip!("::")];
        assert_eq!(asked.map(|address| partition.number(address)), [2, 1, 2, 1, 0]);
        assert_eq!(Vec::from_iter(partition.ranges().filter(|it| it.1 == 2).map(|it| it.0)).len(), 2);
    }
}
