//! The ports that a rule names.

use std::ops::{RangeFull, RangeInclusive};

use super::grammar::PortName;
use crate::calico::kinds::policy_rule::PortSpec;

/// One or more ports: a number, a range, a [`PortName`], an array or a `Vec` of one of those, or `..` for all.
///
/// ```
/// use calico_dsl::calico::policy::{Ports, Rule, port_name};
///
/// let web = Rule::allow().tcp([80, 443]);
/// let mixed = Rule::allow().tcp(Ports::from(8000..=8999).and(port_name!("metrics")));
/// ```
///
/// A list that is empty is an error in `plan()`, and never stands for all ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ports(
    /// `None` for all.
    pub(super) Option<Vec<PortSpec>>,
);

impl Ports {
    /// These ports and those.
    #[must_use]
    pub fn and(self, more: impl Into<Self>) -> Self {
        Self(self.0.zip(more.into().0).map(|(own, more)| [own, more].concat()))
    }

    /// The ports as a list, which for all is one range.
    pub(super) fn listed(self) -> Vec<PortSpec> {
        self.0.unwrap_or(vec![PortSpec::Range(1, u16::MAX)])
    }
}

impl From<u16> for Ports {
    fn from(port: u16) -> Self {
        (port..=port).into()
    }
}

impl From<RangeInclusive<u16>> for Ports {
    fn from(ports: RangeInclusive<u16>) -> Self {
        Self(Some(vec![PortSpec::Range(*ports.start(), *ports.end())]))
    }
}

impl From<RangeFull> for Ports {
    fn from(_: RangeFull) -> Self {
        Self(None)
    }
}

impl From<PortName> for Ports {
    fn from(name: PortName) -> Self {
        Self(Some(vec![PortSpec::Name(name.to_string())]))
    }
}

impl<P: Into<Ports>, const N: usize> From<[P; N]> for Ports {
    fn from(all: [P; N]) -> Self {
        all.into_iter().collect()
    }
}

impl<P: Into<Ports>> From<Vec<P>> for Ports {
    fn from(all: Vec<P>) -> Self {
        all.into_iter().collect()
    }
}

impl<P: Into<Ports>> FromIterator<P> for Ports {
    fn from_iter<I: IntoIterator<Item = P>>(all: I) -> Self {
        all.into_iter().fold(Self(Some(Vec::new())), Self::and)
    }
}
