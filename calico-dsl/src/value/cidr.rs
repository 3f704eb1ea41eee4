//! Address ranges.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use super::address::parse_ip;
use super::message::Message;
use super::scan::{self, attempt};
use super::text::serde_as_text;
use super::{Family, ParseError};

/// A range of addresses, such as `10.244.0.0/16`, whose address has no bits set beyond the prefix. Write one with
/// [`cidr!`](crate::cidr), or parse it at run time.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let pods = cidr!("10.244.0.0/16");
/// assert!(pods.contains(ip!("10.244.3.7")) && pods.covers("10.244.1.0/24".parse()?));
/// assert!("10.244.0.1/16".parse::<Cidr>().is_err());
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cidr {
    network: IpAddr,
    prefix: u8,
}

impl Cidr {
    /// The range of that prefix length in which `address` lies.
    ///
    /// # Errors
    ///
    /// Fails if `prefix` is above 32 for IPv4, or above 128 for IPv6.
    pub const fn containing(address: IpAddr, prefix: u8) -> Result<Self, ParseError> {
        if prefix > Family::of(address).bits() {
            return Err(PREFIX);
        }
        let network = match address {
            IpAddr::V4(ip) => IpAddr::V4(Ipv4Addr::from_bits(ip.to_bits() & !u32::MAX.unbounded_shr(prefix as u32))),
            IpAddr::V6(ip) => IpAddr::V6(Ipv6Addr::from_bits(ip.to_bits() & !u128::MAX.unbounded_shr(prefix as u32))),
        };
        Ok(Self { network, prefix })
    }

    /// Whether an address in this range is the first or the last of an IPv4 subnet that has others.
    pub(crate) fn reserves(self, address: IpAddr) -> bool {
        let IpAddr::V4(address) = address else { return false };
        let last = u32::MAX.unbounded_shr(self.prefix_length().into());
        let number = address.to_bits() & last;
        self.prefix_length() < 31 && (number == 0 || number == last)
    }

    /// The range of that one address.
    pub(crate) const fn single(address: IpAddr) -> Self {
        Self { network: address, prefix: Family::of(address).bits() }
    }

    /// Every address of the family.
    pub(crate) const fn whole(family: Family) -> Self {
        Self { network: family.choose(IpAddr::V4(Ipv4Addr::UNSPECIFIED), IpAddr::V6(Ipv6Addr::UNSPECIFIED)), prefix: 0 }
    }

    #[doc(hidden)]
    pub const fn __parse(text: &str) -> Result<Self, ParseError> {
        let (address, Some(prefix)) = scan::split(text, b'/') else {
            return Err(ParseError::new("a range ends in a prefix length, as in `10.244.0.0/16`"));
        };
        let address = attempt!(parse_ip(address));
        let Some(prefix) = scan::decimal(prefix, 128) else { return Err(PREFIX) };
        let range = attempt!(Self::containing(address, prefix as u8));
        if bits(range.network) == bits(address) { Ok(range) } else { Err(ParseError::host_bits(range)) }
    }

    /// The first address.
    pub const fn network(self) -> IpAddr {
        self.network
    }

    /// The number after the `/`.
    pub const fn prefix_length(self) -> u8 {
        self.prefix
    }

    /// IPv4 or IPv6.
    pub const fn family(self) -> Family {
        Family::of(self.network)
    }

    /// Whether the address lies in this range.
    pub fn contains(self, address: IpAddr) -> bool {
        Self::containing(address, self.prefix) == Ok(self)
    }

    /// How many addresses of this range come before that one.
    #[cfg(feature = "cli")]
    pub(crate) fn offset_of(self, address: IpAddr) -> Option<u128> {
        self.contains(address).then(|| bits(address) - bits(self.network))
    }

    /// The address that so many of this range come before.
    #[cfg(feature = "live")]
    pub(crate) fn nth(self, offset: u128) -> Option<IpAddr> {
        let address = match self.network {
            IpAddr::V4(first) => Ipv4Addr::from_bits(first.to_bits().checked_add(offset.try_into().ok()?)?).into(),
            IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits().checked_add(offset)?).into(),
        };
        self.contains(address).then_some(address)
    }

    /// How many addresses it has, or `u128::MAX` for all of IPv6.
    pub(crate) fn size(self) -> u128 {
        2_u128.saturating_pow((self.family().bits() - self.prefix).into())
    }

    /// Whether all of `other` lies in this range.
    pub fn covers(self, other: Self) -> bool {
        self.prefix <= other.prefix && self.contains(other.network)
    }

    /// Whether the two ranges have an address in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.covers(other) || other.covers(self)
    }

    /// `Display` for the compiler. Of an IPv6 address it shortens only the closing zeros.
    pub(super) const fn describe(self, message: &mut Message) {
        let (width, radix, separator) = self.family().choose((8, 10, "."), (16, 16, ":"));
        let (mut rest, mut left) = (bits(self.network), self.family().bits() as u32);
        while left > 0 {
            left -= width;
            message.push_number((rest >> left) as u32, radix);
            rest &= !(u128::MAX << left);
            if left > 0 && rest == 0 && self.network.is_ipv6() {
                message.push("::");
                break;
            }
            message.push(if left > 0 { separator } else { "" });
        }
        message.push("/");
        message.push_number(self.prefix as u32, 10);
    }
}

const PREFIX: ParseError = ParseError::new("a prefix length is 0 to 32 for IPv4, and 0 to 128 for IPv6");

const fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits() as u128,
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl FromStr for Cidr {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::__parse(text)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.network, self.prefix)
    }
}

serde_as_text!(Cidr);
