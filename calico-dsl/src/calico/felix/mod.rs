//! Felix's parameters as typed settings.
//!
//! Felix ignores a name that it does not know, and replaces most bad values by the default. Here each
//! parameter is a method of [`Felix`] and each set of values a type, so neither mistake gets that far.
//!
#![doc = include_str!("../../doc/felix.md")]

pub(crate) mod check;
mod choice;
mod choices;
mod configuration;
mod grammar;
mod impact;
mod meaning;
mod parameter;
mod part;
mod pattern;
mod raw;
#[cfg(test)]
mod samples;
#[cfg(feature = "import")]
mod setter;
mod settings;
mod stated;
mod table;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use check::check_variable;
pub use choices::*;
pub(crate) use configuration::FelixSpec;
pub(crate) use parameter::Parameter;
pub use pattern::Pattern;
pub(crate) use raw::publish_raw;
pub use settings::Felix;
pub(crate) use settings::Setting;
pub(crate) use stated::{publish_settings, publish_variable};
pub use values::{ConntrackTimer, FailsafePort, Interface, InterfaceMatch, ListenAddress, Rate};

#[doc(inline)]
pub use crate::{__felix_interface as interface, __felix_pattern as pattern};

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[check::RULES];

/// An [`Interface`](crate::calico::felix::Interface), checked by the compiler.
///
/// ```
/// let value = calico_dsl::calico::felix::interface!("docker+");
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __felix_interface {
    ($text:expr) => {
        $crate::__literal!(
            $crate::calico::felix::Interface,
            $crate::calico::felix::Interface::__parse($text),
            $crate::calico::felix::Interface::__parsed
        )
    };
}

/// A [`Pattern`](crate::calico::felix::Pattern), checked by the compiler.
///
/// ```
/// let value = calico_dsl::calico::felix::pattern!("^(eth|bond).*");
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __felix_pattern {
    ($text:expr) => {
        $crate::__literal!(
            $crate::calico::felix::Pattern,
            $crate::calico::felix::Pattern::__parse($text),
            $crate::calico::felix::Pattern::__parsed
        )
    };
}
