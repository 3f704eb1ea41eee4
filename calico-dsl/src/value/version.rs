//! Release numbers, and the products that a cluster states them for.

use std::fmt;
use std::str::FromStr;

use super::text::serde_as_text;
use super::{ParseError, scan};

/// A product whose version `#[cluster(..)]` states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Product {
    /// Calico.
    Calico,
    /// Kubernetes.
    Kubernetes,
}

/// A release, such as `3.32.1`. As text it may start with `v`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u16,
    minor: u16,
    patch: u16,
}

impl Version {
    /// The release `major.minor.patch`.
    pub const fn new(major: u16, minor: u16, patch: u16) -> Self {
        Self { major, minor, patch }
    }

    /// The first two numbers, which compare in release order: `version.line() >= (1, 28)`.
    pub const fn line(self) -> (u16, u16) {
        (self.major, self.minor)
    }

    /// The last number.
    pub const fn patch(self) -> u16 {
        self.patch
    }

    pub(crate) const fn parse(text: &str) -> Result<Self, ParseError> {
        let text = if let Some(rest) = scan::strip(text, "v") { rest } else { text };
        if let (major, Some(rest)) = scan::split(text, b'.')
            && let (minor, Some(patch)) = scan::split(rest, b'.')
            && let (Some(major), Some(minor), Some(patch)) =
                (scan::decimal(major, 0xffff), scan::decimal(minor, 0xffff), scan::decimal(patch, 0xffff))
        {
            return Ok(Self::new(major as u16, minor as u16, patch as u16));
        }
        Err(ParseError::new("a version is three numbers, `major.minor.patch`"))
    }
}

impl FromStr for Version {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

serde_as_text!(Version);
