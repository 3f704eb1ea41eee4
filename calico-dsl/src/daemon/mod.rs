//! Your own programs as structs. [`#[derive(Daemon)]`](derive@crate::Daemon) declares one.
//!
//! As a field of a role a daemon is a systemd unit. [`StaticPod`] and [`DaemonSet`] run the same declaration as pods.
//! [Daemons](crate::manual::daemons) is the manual's page.

mod container;
pub(crate) mod declaration;
pub(crate) mod description;
mod faults;
mod field;
mod pods;
mod ports;
mod rights;
mod unit;
mod value;

pub use field::Listens;
pub use pods::{DaemonSet, StaticPod};
pub use value::{HostAddress, HostName, HostSocket, Setting, Value};

use crate::rule::{Capability, Clause, Rule};

/// A program that hosts run. Only [`#[derive(Daemon)]`](derive@crate::Daemon) implements this trait.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Daemon)]
/// #[daemon(name = "haproxy", program = "/usr/sbin/haproxy")]
/// struct Haproxy;
///
/// // A role with this one and without `Haproxy` does not compile.
/// #[derive(Daemon)]
/// #[daemon(name = "keepalived", program = "/usr/sbin/keepalived", needs = [Haproxy::RUNS])]
/// struct Keepalived;
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a daemon", note = "add `#[derive(Daemon)]` to the struct")]
pub trait Daemon: Send + Sync + Sized + 'static {
    /// What a role provides that has this daemon, as a unit or as a static pod. Another daemon's `needs` can name it.
    const RUNS: Capability = Capability::role(Self::__DECLARATION.name);

    #[doc(hidden)]
    const __DECLARATION: &'static declaration::Declaration;

    /// For each [`Form`](declaration::Form).
    #[doc(hidden)]
    const __CLAUSES: [&'static [Clause]; 3];

    #[doc(hidden)]
    fn __describe(&self, to: &mut description::Description);
}

pub(crate) const RULES: &[&[&Rule]] =
    &[declaration::RULES, faults::RULES, pods::RULES, ports::RULES, rights::RULES, unit::RULES];
