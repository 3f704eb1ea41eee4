//! Ranges of addresses with labels, which rules select as they select pods.

use std::collections::BTreeSet;

use super::declared::{CURRENT, Header};
use crate::calico::kinds::endpoint::SetSpec;
use crate::calico::kinds::{Kind, unless_empty};
use crate::model::{Component, Publisher};
use crate::rule::Facts;
use crate::value::{Cidr, Label, Name};

fn spec(ranges: impl IntoIterator<Item = Cidr>) -> SetSpec {
    let ranges: BTreeSet<_> = ranges.into_iter().collect();
    SetSpec { nets: unless_empty(ranges.into_iter().map(Into::into)) }
}

/// Ranges that the rules of any policy can select by label. It needs Calico 3.24 or later.
///
/// ```
/// use calico_dsl::calico::policy::{GlobalNetworkSet, Peer, labels};
/// use calico_dsl::prelude::*;
///
/// let office = GlobalNetworkSet::new(name!("office"), [cidr!("192.0.2.0/24")]).with_label(label!("zone=office"));
/// let from_office = Peer::global(labels!("zone == 'office'"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GlobalNetworkSet(Header, SetSpec);

impl GlobalNetworkSet {
    /// A set of these ranges, which may be of both families.
    pub fn new(name: Name, ranges: impl IntoIterator<Item = Cidr>) -> Self {
        Self(Header::new(name, None), spec(ranges))
    }

    /// Sets a label.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.0.add_label(&label);
        self
    }
}

impl Component for GlobalNetworkSet {
    const FACTS: Facts = Facts::cluster(CURRENT);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.0.declare(SetSpec::<true>::NAME, &self.1));
    }
}

/// Ranges that rules select as if they were pods of one namespace. It needs Calico 3.24 or later.
///
/// ```
/// use calico_dsl::calico::policy::NetworkSet;
/// use calico_dsl::prelude::*;
///
/// let bank = NetworkSet::new(name!("shop"), name!("bank"), [cidr!("198.51.100.0/28")]).with_label(label!("app=bank"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct NetworkSet(Header, SetSpec);

impl NetworkSet {
    /// A set of these ranges, which may be of both families.
    pub fn new(namespace: Name, name: Name, ranges: impl IntoIterator<Item = Cidr>) -> Self {
        Self(Header::new(name, Some(namespace)), spec(ranges))
    }

    /// Sets a label.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.0.add_label(&label);
        self
    }
}

impl Component for NetworkSet {
    const FACTS: Facts = Facts::cluster(CURRENT);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.0.declare(SetSpec::<false>::NAME, &self.1));
    }
}
