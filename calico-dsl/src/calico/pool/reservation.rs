//! Addresses inside pools that Calico must not hand out.

use std::net::IpAddr;

use super::entry::named_after;
use crate::calico::common::capability::{HAS_DATASTORE, needs};
use crate::calico::kinds::Resource;
use crate::calico::kinds::ipam::IpReservationSpec;
use crate::calico::kinds::values::LinkAddress;
use crate::calico::release::Feature;
use crate::model::{Component, Publisher};
use crate::rule::Facts;
use crate::value::{Cidr, Family, Name};

/// Addresses in a pool that Calico gives to no pod, tunnel or Service unless it asks for that very address.
///
/// An address that is already in use stays in use. It needs Calico 3.24 or later.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let appliances = IpReservation::new(cidr!("10.244.0.0/29")).with_address(ip!("10.244.7.53"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IpReservation {
    name: String,
    reserved: Vec<LinkAddress>,
}

impl IpReservation {
    /// Reserves this range.
    pub fn new(range: Cidr) -> Self {
        Self { name: named_after("reserved", range), reserved: Vec::new() }.with_range(range)
    }

    /// The resource's name; by default its first range, as in `reserved-10-244-0-0-29`.
    #[must_use]
    pub fn with_name(self, name: Name) -> Self {
        Self { name: name.to_string(), ..self }
    }

    /// Reserves this range too.
    #[must_use]
    pub fn with_range(self, range: Cidr) -> Self {
        self.with(LinkAddress { address: range.network(), prefix_length: range.prefix_length() })
    }

    /// Reserves this address too.
    #[must_use]
    pub fn with_address(self, address: IpAddr) -> Self {
        self.with(LinkAddress { address, prefix_length: Family::of(address).bits() })
    }

    /// The CRD's list is a set, so the API server refuses an item that comes twice.
    fn with(mut self, range: LinkAddress) -> Self {
        if !self.reserved.contains(&range) {
            self.reserved.push(range);
        }
        self
    }
}

impl Component for IpReservation {
    const FACTS: Facts = Facts::cluster(&[HAS_DATASTORE, needs(Feature::RESERVATIONS)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(Resource::new(&self.name, IpReservationSpec { reserved: Some(self.reserved.clone()) }));
    }
}
