//! The text that a field's value becomes, and the values that differ from host to host.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::{NonZeroU8, NonZeroU16, NonZeroU32, NonZeroU64, NonZeroUsize};

use crate::format::Argument;
use crate::value::{
    AbsolutePath, Account, AsNumber, Cidr, Endpoint, Image, Label, Name, Quantity, Selector, Url, Version,
};

/// A type whose values can be a daemon's argument or variable. Text, numbers, `bool`, addresses and most types of
/// [`value`](crate::value) have it.
///
/// ```
/// use calico_dsl::daemon::{Setting, Value};
///
/// enum Level { Info, Debug }
///
/// impl Setting for Level {
///     fn value(&self) -> Value {
///         match self {
///             Self::Info => "info".into(),
///             Self::Debug => "debug".into(),
///         }
///     }
/// }
/// ```
pub trait Setting {
    /// What the program gets.
    fn value(&self) -> Value;

    /// For a switch, whether its flag is passed, which is then without a value.
    #[doc(hidden)]
    fn __switch(&self) -> Option<bool> {
        None
    }
}

/// Text in which the host's name or address may stand. It can be the type of a daemon's field.
///
/// ```
/// use calico_dsl::daemon::{Setting, Value};
/// use calico_dsl::prelude::*;
///
/// let peer_url = Value::concat(["https://".into(), HostAddress.with_port(2380).value()]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Name,
    Address,
    /// The address as it stands before a port: in brackets if it is IPv6.
    Authority,
}

/// What stands for the host's name and address in one form of a daemon.
pub(super) struct HostWords {
    pub name: Argument,
    pub address: Argument,
    pub is_ipv6: bool,
}

impl Value {
    /// The values one after the other.
    pub fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }

    pub(super) fn has_name(&self) -> bool {
        self.0.contains(&Piece::Name)
    }

    pub(super) fn has_address(&self) -> bool {
        self.0.contains(&Piece::Address) || self.has_socket()
    }

    pub(super) fn has_socket(&self) -> bool {
        self.0.contains(&Piece::Authority)
    }

    pub(super) fn on(&self, host: &HostWords) -> Argument {
        Argument::concat(self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.as_str().into(),
            Piece::Name => host.name.clone(),
            Piece::Authority if host.is_ipv6 => Argument::concat(["[".into(), host.address.clone(), "]".into()]),
            Piece::Address | Piece::Authority => host.address.clone(),
        }))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self(vec![Piece::Text(text)])
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// The type of a daemon's field that is each host's node name. A builder may leave the field out.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Daemon)]
/// #[daemon(name = "agent", program = "/usr/bin/agent")]
/// struct Agent {
///     #[daemon(env = "NODE_NAME")]
///     node: HostName,
/// }
///
/// let agent = Agent::builder().build();
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostName;

/// The type of a daemon's field that is each host's address: the IPv4 one if it has both. A builder may leave the field
/// out.
///
/// In a DaemonSet it is the first address that the kubelet reports.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Daemon)]
/// #[daemon(name = "agent", program = "/usr/bin/agent")]
/// struct Agent {
///     #[daemon(flag = "--advertise")]
///     address: HostAddress,
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostAddress;

impl HostAddress {
    /// That port at the host's address.
    pub const fn with_port(self, port: u16) -> HostSocket {
        HostSocket { port }
    }
}

/// A port at each host's [own address](HostAddress), as `10.0.1.11:9100` or `[fd00::11]:9100`.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Daemon)]
/// #[daemon(name = "agent", program = "/usr/bin/agent")]
/// struct Agent {
///     #[daemon(flag = "--listen", tcp)]
///     listen: HostSocket,
/// }
///
/// let agent = Agent::builder().listen(HostAddress.with_port(9100)).build();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostSocket {
    pub(super) port: u16,
}

impl Setting for Value {
    fn value(&self) -> Value {
        self.clone()
    }
}

impl Setting for HostName {
    fn value(&self) -> Value {
        Value(vec![Piece::Name])
    }
}

impl Setting for HostAddress {
    fn value(&self) -> Value {
        Value(vec![Piece::Address])
    }
}

impl Setting for HostSocket {
    fn value(&self) -> Value {
        Value(vec![Piece::Authority, Piece::Text(format!(":{}", self.port))])
    }
}

impl Setting for bool {
    fn value(&self) -> Value {
        self.to_string().into()
    }

    fn __switch(&self) -> Option<bool> {
        Some(*self)
    }
}

macro_rules! as_displayed {
    ($($type:ty),* $(,)?) => {$(
        impl Setting for $type {
            fn value(&self) -> Value {
                self.to_string().into()
            }
        }
    )*};
}

as_displayed!(String, &'static str, char, f32, f64, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
as_displayed!(NonZeroU8, NonZeroU16, NonZeroU32, NonZeroU64, NonZeroUsize);
as_displayed!(IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6);
as_displayed!(AbsolutePath, Account, AsNumber, Cidr, Endpoint, Image, Label, Name, Quantity, Selector, Url, Version);
