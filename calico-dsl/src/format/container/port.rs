//! The ports on which a program listens.

use std::fmt;
use std::net::IpAddr;

use crate::value::Name;

/// A TCP or UDP port on which a program listens.
///
/// ```
/// use calico_dsl::format::container::{Container, Launcher, Port};
/// use calico_dsl::{image, name};
///
/// let cache = Container::new(name!("cache"), image!("redis:8")).with_port(Port::tcp(6379));
/// assert!(Launcher::docker().run(&cache)?.argv().unwrap().contains(&"--publish=6379:6379/tcp"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub(crate) transport: Transport,
    pub(crate) number: u16,
    pub(crate) binding: Binding,
    pub(crate) name: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Transport {
    Tcp,
    Udp,
}

/// The addresses at which a port is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    All,
    /// Each host's own address.
    Host,
    Address(IpAddr),
}

impl Transport {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Udp => "udp",
        }
    }
}

impl Port {
    /// That TCP port, at all addresses.
    pub const fn tcp(number: u16) -> Self {
        Self { transport: Transport::Tcp, number, binding: Binding::All, name: None }
    }

    /// That UDP port, at all addresses.
    pub const fn udp(number: u16) -> Self {
        Self { transport: Transport::Udp, number, binding: Binding::All, name: None }
    }

    /// The port at this address alone. `0.0.0.0` and `::` stand for all.
    #[must_use]
    pub fn at(self, address: IpAddr) -> Self {
        Self { binding: if address.is_unspecified() { Binding::All } else { Binding::Address(address) }, ..self }
    }

    /// The name by which Services and policies can refer to the port of a pod.
    #[must_use]
    pub fn with_name(self, name: Name) -> Self {
        Self { name: Some(name), ..self }
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.number
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.transport.as_str())
    }
}
