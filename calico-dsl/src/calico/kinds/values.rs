//! Values that several kinds share.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::value::scan::{ensure, number};
use crate::value::text::serde_as_text;
use crate::value::{Cidr, Family, ParseError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Switch {
    Enabled,
    Disabled,
}

impl Switch {
    pub(crate) fn of(is_on: bool) -> Self {
        if is_on { Self::Enabled } else { Self::Disabled }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum LogSeverity {
    None,
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Fatal,
    Panic,
}

/// A host's address with the prefix length of its link, as in `10.0.1.5/24`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LinkAddress {
    pub address: IpAddr,
    pub prefix_length: u8,
}

impl LinkAddress {
    /// The range that it lies in.
    pub(crate) fn range(self) -> Cidr {
        Cidr::containing(self.address, self.prefix_length).unwrap_or(Cidr::single(self.address))
    }
}

impl From<Cidr> for LinkAddress {
    fn from(range: Cidr) -> Self {
        Self { address: range.network(), prefix_length: range.prefix_length() }
    }
}

impl FromStr for LinkAddress {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const MALFORMED: ParseError = ParseError::new("this is no address, with or without a prefix length");
        let (address, prefix) = text.split_once('/').map_or((text, None), |(address, prefix)| (address, Some(prefix)));
        let address = address.parse().map_err(|_| MALFORMED)?;
        let bits = u32::from(Family::of(address).bits());
        let prefix_length = prefix.map_or(Some(bits), |prefix| number(prefix, 10, bits)).ok_or(MALFORMED)?;
        Ok(Self { address, prefix_length: prefix_length as u8 })
    }
}

impl fmt::Display for LinkAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.prefix_length)
    }
}

serde_as_text!(LinkAddress);

/// A duration as Go writes one, such as `90s` or `1h30m`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Period(String);

impl Period {
    pub(crate) fn minutes(count: u16) -> Self {
        Self(format!("{count}m"))
    }

    /// That time in whole seconds, rounded up, and no longer than Go can count.
    pub(crate) fn of(time: Duration) -> Self {
        Self(format!("{}s", time.as_secs_f64().ceil().min(MOST_SECONDS)))
    }

    pub(crate) fn seconds(&self) -> f64 {
        seconds(&self.0).unwrap_or_default()
    }

    /// The one spelling that Go gives this time, such as `1m30s` for `90s`.
    pub(crate) fn canonical(&self) -> String {
        let time = Duration::from_nanos((self.seconds() * 1e9).round() as u64);
        let rest = (time.as_nanos() % 60_000_000_000) as f64 / 1e9;
        match time.as_secs() {
            0 if !time.is_zero() => format!("{time:?}"),
            0..60 => format!("{rest}s"),
            whole @ 60..3600 => format!("{}m{rest}s", whole / 60),
            whole => format!("{}h{}m{rest}s", whole / 3600, whole / 60 % 60),
        }
    }
}

impl FromStr for Period {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        ensure!(is_duration(text), "a duration has a unit after each number, as in `90s` or `1h30m`");
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Period);

/// Go counts time in nanoseconds, in 63 bits.
pub(crate) const MOST_SECONDS: f64 = 9.2e9;

pub(crate) fn is_duration(text: &str) -> bool {
    text == "0" || seconds(text).is_some_and(|seconds| seconds <= MOST_SECONDS)
}

fn seconds(text: &str) -> Option<f64> {
    let is_number = |letter: char| letter.is_ascii_digit() || letter == '.';
    let numbers = text.split(|letter| !is_number(letter)).filter(|part| !part.is_empty());
    let units = text.split(is_number).filter(|part| !part.is_empty());
    let seconds = numbers.zip(units).map(|(number, unit)| {
        let units = [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
        Some(number.parse::<f64>().ok()? * units.iter().find(|(name, _)| *name == unit)?.1)
    });
    let alternates = text.starts_with(is_number) && !text.ends_with(is_number);
    seconds.sum::<Option<f64>>().filter(|_| alternates)
}
