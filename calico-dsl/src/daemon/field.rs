//! What each key on a daemon's field asks of the field's type. The traits' messages are the compile errors.

use std::fmt::Display;
use std::net::SocketAddr;

use serde::Serialize;

use super::value::{HostAddress, HostName, HostSocket, Setting, Value};
use crate::format::container::{Binding, Port};
use crate::model::builder::{Blank, Resolve};
use crate::model::{BinarySource, HostPath};
use crate::value::{AbsolutePath, Image};

/// A field with `flag` or `argument`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no form as an argument",
    label = "no form as an argument",
    note = "use text, a number, `bool` or an address, or an `Option` or `Vec` of one",
    note = "for a type of your own, implement `calico_dsl::daemon::Setting`"
)]
pub trait Repeated {
    fn values(&self) -> Vec<Value>;

    fn switch(&self) -> Option<bool> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<T: Setting> Repeated for T {
    fn values(&self) -> Vec<Value> {
        vec![self.value()]
    }

    fn switch(&self) -> Option<bool> {
        self.__switch()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Setting> Repeated for Option<T> {
    fn values(&self) -> Vec<Value> {
        self.iter().map(T::value).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Setting> Repeated for Vec<T> {
    fn values(&self) -> Vec<Value> {
        self.iter().map(T::value).collect()
    }
}

/// A field with `env`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no form as a variable",
    label = "no form as a variable",
    note = "use text, a number, `bool` or an address, or an `Option` of one; a `Vec` needs `join = \",\"`",
    note = "for a type of your own, implement `calico_dsl::daemon::Setting`"
)]
pub trait Single {
    fn single(&self) -> Option<Value>;
}

#[diagnostic::do_not_recommend]
impl<T: Setting> Single for T {
    fn single(&self) -> Option<Value> {
        Some(self.value())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Setting> Single for Option<T> {
    fn single(&self) -> Option<Value> {
        self.as_ref().map(T::value)
    }
}

/// A field with `mount`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a path of the host",
    label = "cannot be mounted",
    note = "a field with `mount` is an `AbsolutePath`, a `HostPath`, or an `Option` of one"
)]
pub trait Mounted {
    fn source(&self) -> Option<HostPath>;
}

#[diagnostic::do_not_recommend]
impl Mounted for AbsolutePath {
    fn source(&self) -> Option<HostPath> {
        Some(self.clone().into())
    }
}

#[diagnostic::do_not_recommend]
impl Mounted for HostPath {
    fn source(&self) -> Option<HostPath> {
        Some(self.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Mounted> Mounted for Option<T> {
    fn source(&self) -> Option<HostPath> {
        self.as_ref()?.source()
    }
}

/// A field with `yaml` or `json`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as YAML or JSON",
    label = "not `Serialize`",
    note = "add `#[derive(serde::Serialize)]` to the type, or write it through `Display` with `text`"
)]
pub trait Structured: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Structured for T {}

/// A field with `text`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as text",
    label = "not `Display`",
    note = "use `String`, implement `Display` for the type, or write it through serde with `yaml` or `json`"
)]
pub trait Printable: Display {}

#[diagnostic::do_not_recommend]
impl<T: Display> Printable for T {}

/// A field with `image` or `source`, which has exactly one type.
#[diagnostic::on_unimplemented(message = "this field must be of type `{T}`", label = "not `{T}`")]
pub trait Exactly<T> {
    fn get(&self) -> T;
}

#[diagnostic::do_not_recommend]
impl Exactly<Image> for Image {
    fn get(&self) -> Image {
        self.clone()
    }
}

#[diagnostic::do_not_recommend]
impl Exactly<BinarySource> for BinarySource {
    fn get(&self) -> BinarySource {
        self.clone()
    }
}

/// The type of a daemon's field with `tcp` or `udp`, whose value tells where the daemon listens.
///
/// `u16`, `SocketAddr` and [`HostSocket`] have it, as do an `Option` and a `Vec` of one. With it, the type of a
/// configuration file states its ports once.
///
/// ```
/// use calico_dsl::daemon::Listens;
/// use calico_dsl::format::container::Port;
///
/// struct Config { frontends: Vec<u16> }
///
/// impl Listens for Config {
///     fn ports(&self) -> Vec<Port> {
///         self.frontends.ports()
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` tells no port",
    label = "tells no port",
    note = "a field with `tcp` or `udp` is a `u16`, a `SocketAddr` or a `HostSocket`, or implements `calico_dsl::daemon::Listens`"
)]
pub trait Listens {
    /// The ports. The field's `tcp` or `udp` decides their protocol.
    fn ports(&self) -> Vec<Port>;
}

#[diagnostic::do_not_recommend]
impl Listens for u16 {
    fn ports(&self) -> Vec<Port> {
        vec![Port::tcp(*self)]
    }
}

#[diagnostic::do_not_recommend]
impl Listens for SocketAddr {
    fn ports(&self) -> Vec<Port> {
        vec![Port::tcp(self.port()).at(self.ip())]
    }
}

#[diagnostic::do_not_recommend]
impl Listens for HostSocket {
    fn ports(&self) -> Vec<Port> {
        vec![Port { binding: Binding::Host, ..Port::tcp(self.port) }]
    }
}

#[diagnostic::do_not_recommend]
impl<T: Listens> Listens for Option<T> {
    fn ports(&self) -> Vec<Port> {
        self.iter().flat_map(T::ports).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Listens> Listens for Vec<T> {
    fn ports(&self) -> Vec<Port> {
        self.iter().flat_map(T::ports).collect()
    }
}

/// A type whose default tells the program nothing, or is its only value, so that a builder may leave its field out.
pub trait Blankable: Default {}

impl Blankable for bool {}
impl Blankable for HostName {}
impl Blankable for HostAddress {}
impl<T> Blankable for Option<T> {}
impl<T> Blankable for Vec<T> {}

impl<T: Blankable> Resolve<T> for Blank {
    fn resolve(self) -> T {
        T::default()
    }
}
