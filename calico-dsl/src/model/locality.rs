//! Gives hosts what follows from where they stand, such as a rack, before anything reads them.

use std::collections::HashMap;
use std::sync::Arc;

use super::Host;
use super::nodes::Assignment;
use crate::value::{AsNumber, Cidr, Family, Label, RangeMap};

/// A place that a cluster component publishes. Its hosts are those with its label, and those in its subnets that have no
/// other place's label. Each gets the label, the AS and its subnets, unless it states its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Locality {
    pub label: Label,
    pub as_number: AsNumber,
    pub subnets: Vec<Cidr>,
}

/// All places, for look-up.
pub(crate) struct Localities<'a> {
    by_label: HashMap<&'a Label, &'a Locality>,
    pub by_subnet: RangeMap<&'a Locality>,
}

impl<'a> Localities<'a> {
    /// `None` if there are none.
    pub(crate) fn new(all: impl Iterator<Item = &'a Locality>) -> Option<Self> {
        let all = Vec::from_iter(all);
        let subnets = all.iter().flat_map(|place| place.subnets.iter().map(move |subnet| (*subnet, *place)));
        let by_label = all.iter().map(|place| (&place.label, *place)).collect();
        (!all.is_empty()).then(|| Self { by_label, by_subnet: subnets.collect() })
    }

    pub(crate) fn of(&self, host: &Host) -> Option<&'a Locality> {
        let by_label = host.labels().iter().find_map(|label| self.by_label.get(label).copied());
        by_label.or_else(|| host.addresses().find_map(|address| Some(self.by_subnet.get(address)?.1)))
    }

    pub(super) fn settle(&self, assignment: &mut Assignment) {
        assignment.hosts = Arc::new(assignment.hosts.iter().map(|host| self.settled(host)).collect());
    }

    fn settled(&self, given: &Host) -> Host {
        let mut host = given.clone();
        let Some(place) = self.of(given) else { return host };
        if !given.labels().iter().any(|label| label.key() == place.label.key()) {
            host = host.with_label(place.label.clone());
        }
        let open = given.addresses().filter(|address| given.subnet(Family::of(*address)).is_none());
        let subnets = open.filter_map(|address| place.subnets.iter().copied().find(|subnet| subnet.contains(address)));
        subnets.fold(host, Host::with_subnet).with_as_number(given.as_number().unwrap_or(place.as_number))
    }
}
