//! The hosts that our objects single out. One of them that leaves the plan loses those objects, or its place in them.

use std::collections::HashSet;
use std::net::IpAddr;

use crate::calico::kinds::Kind;
use crate::calico::kinds::bgp::BgpPeerSpec;
use crate::calico::kinds::endpoint::{HostEndpointSpec, SetSpec};
use crate::calico::kinds::values::LinkAddress;
use crate::calico::policy::SETS_OF_HOSTS;
use crate::format::kubernetes::Object;
use crate::value::{Cidr, Family, Name};

#[derive(Default)]
pub(crate) struct Ties {
    names: HashSet<Name>,
    ranges: HashSet<Cidr>,
}

impl<'a> FromIterator<&'a Object> for Ties {
    fn from_iter<I: IntoIterator<Item = &'a Object>>(objects: I) -> Self {
        let mut ties = Self::default();
        for object in objects {
            let (id, data) = (object.id(), object.data());
            if BgpPeerSpec::INFO.covers(id) || HostEndpointSpec::INFO.covers(id) {
                ties.names.extend(data.get::<Name>("/spec/node"));
                ties.ranges.extend(data.get::<IpAddr>("/spec/peerIP").map(Cidr::single));
            } else if SetSpec::<true>::INFO.covers(id) && SETS_OF_HOSTS.iter().any(|start| id.name.starts_with(start)) {
                ties.ranges
                    .extend(data.get::<Vec<LinkAddress>>("/spec/nets").into_iter().flatten().map(|it| it.range()));
            }
        }
        ties
    }
}

impl Ties {
    pub(crate) fn hold(&self, name: &Name, addresses: impl IntoIterator<Item = IpAddr>) -> bool {
        let around =
            |address| (0..=Family::of(address).choose(32, 128)).rev().flat_map(move |it| Cidr::containing(address, it));
        self.names.contains(name)
            || (!self.ranges.is_empty()
                && addresses.into_iter().flat_map(around).any(|range| self.ranges.contains(&range)))
    }
}
