//! Small values: AS numbers, file modes and CPU architectures.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::text::serde_as_text;
use super::{ParseError, scan};

/// A BGP autonomous system number. As text it is decimal, or dotted as in `65000.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct AsNumber(u32);

impl AsNumber {
    /// The AS with that number.
    pub const fn new(number: u32) -> Self {
        Self(number)
    }

    /// The plain number.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl From<u32> for AsNumber {
    fn from(number: u32) -> Self {
        Self(number)
    }
}

impl FromStr for AsNumber {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let half = |text| scan::number(text, 10, 0xffff);
        let number = match text.split_once('.') {
            Some((high, low)) => half(high).zip(half(low)).map(|(high, low)| high << 16 | low),
            None => scan::number(text, 10, u32::MAX),
        };
        number.map(Self).ok_or(ParseError::new("an AS number is at most 4294967295, or dotted with halves up to 65535"))
    }
}

impl<'de> Deserialize<'de> for AsNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "an AS number is a whole number up to 4294967295, or dotted text")]
        enum Written {
            Plain(u32),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Plain(number) => Ok(Self(number)),
            Written::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

impl fmt::Display for AsNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The permissions of a file or directory. As text it is octal, such as `0644`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode(u16);

impl Mode {
    /// `0644`: everyone reads, the owner writes.
    pub const READABLE: Self = Self(0o644);
    /// `0600`: for the owner alone.
    pub const PRIVATE: Self = Self(0o600);
    /// `0755`: a program or a directory.
    pub const EXECUTABLE: Self = Self(0o755);

    /// The permission bits.
    pub const fn bits(self) -> u32 {
        self.0 as u32
    }
}

impl FromStr for Mode {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bits = scan::number(text, 8, 0o777).ok_or(ParseError::new("a mode is octal, from 0000 to 0777"))?;
        Ok(Self(bits as u16))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

serde_as_text!(Mode);

/// A host's CPU architecture. As text it has Go's spelling, as in release downloads.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let host = Host::new(name!("w1"), ip!("10.0.1.11")).with_architecture(Architecture::Arm64);
/// assert_eq!(host.architecture().to_string(), "arm64");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64.
    #[default]
    Amd64,
    /// 64-bit Arm.
    Arm64,
    /// Little-endian 64-bit POWER.
    Ppc64le,
    /// IBM Z.
    S390x,
}

impl FromStr for Architecture {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "amd64" | "x86_64" => Ok(Self::Amd64),
            "arm64" | "aarch64" => Ok(Self::Arm64),
            "ppc64le" => Ok(Self::Ppc64le),
            "s390x" => Ok(Self::S390x),
            _ => Err(ParseError::new("an architecture is `amd64`, `arm64`, `ppc64le` or `s390x`")),
        }
    }
}

impl Architecture {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
            Self::Ppc64le => "ppc64le",
            Self::S390x => "s390x",
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

serde_as_text!(Architecture);
