//! What a row of the table means, and the macros that turn the rows into data, enums and setters.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::NONE;
use super::grammar::Grammar;
use super::table::PARAMETERS;

/// One of Felix's parameters.
pub(super) struct Parameter {
    pub name: &'static str,
    /// Its field in a FelixConfiguration; empty if it is set by variable alone.
    pub field: &'static str,
    /// The minor versions of Calico 3 that have it.
    pub lines: RangeInclusive<u16>,
    pub need: Need,
    pub grammar: Grammar,
}

/// What Felix makes of the value `none`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// It exits.
    Required,
    /// It takes the type's zero.
    Clearable,
}

/// One value of an enum.
pub(super) struct Choice {
    /// Its spelling in a variable.
    pub text: &'static str,
    /// Its spelling in a FelixConfiguration; empty if the newest schema refuses it.
    pub in_resource: &'static str,
    /// The minor versions of Calico 3 that have it, if they are fewer than its parameter's.
    pub lines: Option<RangeInclusive<u16>>,
}

impl Choice {
    pub fn exists_in(&self, minor: u16) -> bool {
        self.lines.as_ref().is_none_or(|lines| lines.contains(&minor))
    }

    /// The spelling that upstream's manual uses, which a variable takes too.
    pub fn spelling(&self) -> &'static str {
        if self.in_resource.is_empty() { self.text } else { self.in_resource }
    }
}

impl Parameter {
    /// The parameter of any release with that name. Felix ignores case.
    pub fn find(name: &str) -> Option<&'static Self> {
        PARAMETERS.iter().find(|parameter| parameter.name.eq_ignore_ascii_case(name))
    }

    /// The field and value that mean what `text` means in the variable, if there are any.
    pub fn field(&self, text: &str) -> Option<(&'static str, Value)> {
        let value = match self.grammar {
            // Of all empty lists, only these reach Felix as `none`; the others leave its default.
            Grammar::FailsafePorts if text == NONE => Value::Array(Vec::new()),
            _ if text == NONE => Value::Null,
            _ => self.grammar.read(text)?,
        };
        (!self.field.is_empty() && !value.is_null()).then_some((self.field, value))
    }
}

/// Declares the enums. Each value is `Variant "in a variable" "in a resource" [in LINES]`.
macro_rules! choices {
    ($($type:ident { $($variant:ident $text:literal $in_resource:literal $(in $lines:expr)?),* })*) => {
        pub(super) mod choices {
            use crate::calico::felix::declare::Choice;
            use crate::calico::felix::values::ToText;

            $(
                /// The values of a setting of [`Felix`](super::super::Felix).
                #[derive(Clone, Copy, Debug, PartialEq, Eq)]
                #[non_exhaustive]
                pub enum $type {
                    $(#[doc = concat!("`", $text, "`.")] $variant),*
                }

                impl $type {
                    pub(in crate::calico::felix) const CHOICES: &[Choice] = &[$(Choice {
                        text: $text,
                        in_resource: $in_resource,
                        lines: $crate::calico::felix::declare::choices!(@lines $($lines)?),
                    }),*];
                }

                impl ToText for $type {
                    fn to_text(&self) -> String {
                        Self::CHOICES[*self as usize].text.to_owned()
                    }
                }

                #[cfg(test)]
                impl crate::calico::felix::tests::Samples for $type {
                    fn samples() -> Vec<Self> {
                        vec![$(Self::$variant),*]
                    }
                }
            )*
        }
    };
    (@lines) => { None };
    (@lines $lines:expr) => { Some($lines) };
}

/// Declares [`PARAMETERS`] and the setters. Each row is `setter form(Type) "name" "field" LINES Need Grammar;`.
///
/// The form says how the setter takes its type: `one` value, `millis` for a duration that Felix reads in
/// milliseconds, `from` whatever converts to it, `maybe` a value or `None`, or a `list` of them, with
/// the lifetime of any text that its items borrow.
macro_rules! parameters {
    ($($setter:ident $form:ident($($type:tt)*) $name:literal $field:literal
        $first:literal..=$last:literal $need:ident $grammar:expr;)*) => {
        use std::net::IpAddr;
        use std::ops::RangeInclusive;
        use std::time::Duration;

        use self::choices::*;
        use super::declare::{Need, Parameter, setter};
        use super::grammar::Grammar;
        use super::{ConntrackTimer, FailsafePort, Felix, Interface, InterfaceMatch, ListenAddress, Pattern, Rate};
        use crate::value::{AbsolutePath, Cidr, Endpoint, Name, Url};

        pub(super) static PARAMETERS: &[Parameter] = {
            use Grammar::*;
            &[$(Parameter { name: $name, field: $field, lines: $first..=$last, need: Need::$need, grammar: $grammar }),*]
        };

        impl Felix {
            $(setter! {
                #[doc = concat!("Felix's `", $name, "`, known in Calico 3.", $first, " to 3.", $last, ".")]
                #[doc(alias = $name)]
                #[must_use]
                // Inlined, so that only the setters that a program calls are compiled.
                #[inline]
                $setter $name $form($($type)*)
            })*
        }

        /// Every setter called with each sample of its type.
        #[cfg(test)]
        pub(super) fn samples() -> Vec<Felix> {
            let mut all = Vec::new();
            $(all.extend(super::tests::sampled!($setter $form($($type)*)));)*
            all
        }
    };
}

macro_rules! setter {
    ($(#[$meta:meta])* $setter:ident $name:literal from($type:ty)) => {
        $(#[$meta])*
        pub fn $setter(self, value: impl Into<$type>) -> Self {
            self.one($name, value.into())
        }
    };
    ($(#[$meta:meta])* $setter:ident $name:literal maybe($type:ty)) => {
        $(#[$meta])*
        pub fn $setter(self, value: impl Into<Option<$type>>) -> Self {
            self.maybe($name, value.into())
        }
    };
    ($(#[$meta:meta])* $setter:ident $name:literal list($type:ty $(, $lifetime:lifetime)?)) => {
        $(#[$meta])*
        pub fn $setter<$($lifetime)?>(self, items: impl IntoIterator<Item = $type>) -> Self {
            self.list($name, items)
        }
    };
    ($(#[$meta:meta])* $setter:ident $name:literal $form:ident($type:ty)) => {
        $(#[$meta])*
        pub fn $setter(self, value: $type) -> Self {
            self.$form($name, value)
        }
    };
}

pub(super) use {choices, parameters, setter};
