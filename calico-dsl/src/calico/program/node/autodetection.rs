//! How calico-node finds its own address.

use std::fmt;
use std::str::FromStr;

use crate::calico::felix::Pattern;
use crate::calico::release::Feature;
use crate::value::scan::ensure;
use crate::value::text::serde_as_text;
use crate::value::{Cidr, Endpoint, Family, ParseError};

/// How calico-node finds its node's address at each start. `with_autodetection` of
/// [`CalicoNode`](crate::calico::CalicoNode) and of [`SelfHosted`](crate::calico::SelfHosted) takes one.
///
/// As text it has the form of Calico's `IP_AUTODETECTION_METHOD`, such as `interface=eth.*`.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let calico = SelfHosted::new().with_autodetection(Family::V4, Autodetection::Cidr(vec![cidr!("10.0.0.0/16")]));
/// ```
///
/// | Method | What `plan()` does |
/// |---|---|
/// | `FirstFound` | Accepts the method, though a host with a second link or a bridge may detect the wrong address |
/// | `KubernetesInternalIp` | Accepts the method. A `Kubelet` in the plan registers the host's planned addresses |
/// | `Cidr` | Refuses hosts outside the ranges, and a range that overlaps a tunnelled pool |
/// | `CanReach` | Refuses a loopback destination |
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Autodetection {
    /// The first address on an interface that is not a known virtual one.
    #[default]
    FirstFound,
    /// The address from which this destination is reached.
    CanReach(Endpoint),
    /// The first address on an interface that one of these regular expressions matches.
    Interface(Vec<Pattern>),
    /// As `FirstFound`, without the interfaces that one of these regular expressions matches.
    SkipInterface(Vec<Pattern>),
    /// The first address in one of these ranges.
    Cidr(Vec<Cidr>),
    /// The Kubernetes Node's `InternalIP`.
    KubernetesInternalIp,
}

impl Autodetection {
    /// The releases that have it, unless all do.
    pub(super) fn feature(&self) -> Option<Feature> {
        match self {
            Self::FirstFound | Self::CanReach(_) | Self::Interface(_) => None,
            Self::SkipInterface(_) => Some(Feature::SKIP_INTERFACE),
            Self::Cidr(_) => Some(Feature::CIDR_DETECTION),
            Self::KubernetesInternalIp => Some(Feature::INTERNAL_IP_DETECTION),
        }
    }

    /// Why calico-node would exit on it, if it would.
    pub(crate) fn fault(&self, family: Family) -> Option<&'static str> {
        match self {
            Self::CanReach(destination) if destination.port().is_some() => Some("takes no port"),
            Self::CanReach(destination)
                if destination.host().parse().is_ok_and(|address| Family::of(address) != family) =>
            {
                Some("names an address of the other family")
            }
            Self::Interface(patterns) | Self::SkipInterface(patterns) if patterns.is_empty() => Some("needs a pattern"),
            Self::Interface(patterns) | Self::SkipInterface(patterns)
                if patterns.iter().any(|each| each.as_str().contains(',')) =>
            {
                Some("has a comma in a pattern, where Calico splits the list")
            }
            Self::Cidr(ranges) if !ranges.iter().any(|range| range.family() == family) => {
                Some("needs a range of that family")
            }
            _ => None,
        }
    }
}

impl FromStr for Autodetection {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (method, list) = text.split_once('=').unwrap_or((text, ""));
        let items = list.split(',').map(str::trim);
        ensure!(list.is_empty() != text.contains('='), "a detection method needs a value after `=`");
        match (method, list) {
            ("first-found", "") => Ok(Self::FirstFound),
            ("kubernetes-internal-ip", "") => Ok(Self::KubernetesInternalIp),
            (_, "") => Err(ParseError::new(
                "this is not a detection method; for an interface such as eth1, write `interface=eth1`",
            )),
            ("can-reach", _) => Ok(Self::CanReach(list.parse()?)),
            ("interface", _) => Ok(Self::Interface(items.map(str::parse).collect::<Result<_, _>>()?)),
            ("skip-interface", _) => Ok(Self::SkipInterface(items.map(str::parse).collect::<Result<_, _>>()?)),
            ("cidr", _) => Ok(Self::Cidr(items.map(str::parse).collect::<Result<_, _>>()?)),
            _ => Err(ParseError::new(
                "the methods with a value are `can-reach`, `interface`, `skip-interface` and `cidr`",
            )),
        }
    }
}

impl fmt::Display for Autodetection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FirstFound => f.write_str("first-found"),
            Self::CanReach(destination) => write!(f, "can-reach={}", destination.host()),
            Self::Interface(patterns) => write!(f, "interface={}", list(patterns)),
            Self::SkipInterface(patterns) => write!(f, "skip-interface={}", list(patterns)),
            Self::Cidr(ranges) => {
                write!(f, "cidr={}", list(ranges))
            }
            Self::KubernetesInternalIp => f.write_str("kubernetes-internal-ip"),
        }
    }
}

fn list(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

serde_as_text!(Autodetection);
