//! Names of nodes and objects, of systemd units, of interfaces, and of environment variables.

use std::borrow::Cow;

use super::ParseError;
use super::scan::{self, ensure};
use super::text::text_value;

/// The name of a node or of a Kubernetes or Calico object: lower-case DNS labels joined by dots. Write one with
/// [`name!`](crate::name), or parse it at run time.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let name: Name = format!("w{}", 1).parse()?;
/// assert_eq!(name, name!("w1"));
/// assert!("Worker_1".parse::<Name>().is_err());
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Cow<'static, str>);

text_value!(Name, parse_name);

/// The name of a systemd unit, with its suffix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitName(Cow<'static, str>);

text_value!(UnitName, parse_unit);

/// The name of an environment variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(Cow<'static, str>);

text_value!(Variable, parse_variable);

/// The name of a user or a group on a host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account(Cow<'static, str>);

text_value!(Account, parse_account);

/// The name of a network interface as BIRD matches it, in which `*` stands for any text.
///
/// ```
/// let bridges: calico_dsl::value::InterfacePattern = calico_dsl::interface_pattern!("br-*");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InterfacePattern(Cow<'static, str>);

text_value!(InterfacePattern, parse_interface_pattern);

impl Name {
    /// `self.domain`. It can be too long for a name, which `plan()` reports with its host.
    pub(crate) fn under(&self, domain: &Self) -> Self {
        Self(format!("{self}.{domain}").into())
    }

    /// The name with one of this crate's own endings, such as `-metrics`.
    pub(crate) fn with_suffix(&self, suffix: &'static str) -> Self {
        Self(format!("{self}{suffix}").into())
    }

    /// Whether this is one DNS label, as the name of a namespace or of a pod's container must be.
    pub(crate) fn is_label(&self) -> bool {
        self.0.len() <= 63 && !self.0.contains('.')
    }
}

pub(super) const fn parse_name(text: &str) -> Result<&str, ParseError> {
    ensure!(!text.is_empty() && text.len() <= 253, "a name has 1 to 253 characters");
    ensure!(!scan::has_upper_case(text), "Kubernetes and Calico refuse capitals in a name; write it in lower case");
    ensure!(scan::alphanumeric_or(text, "-."), "a name holds only `a-z`, `0-9`, `-` and `.`");
    ensure!(dotted_labels(text), "each part of a name between dots starts and ends with a letter or a digit");
    Ok(text)
}

pub(super) const fn dotted_labels(text: &str) -> bool {
    let mut rest = Some(text);
    while let Some(text) = rest {
        let (label, tail) = scan::split(text, b'.');
        if !scan::alphanumeric_ends(label) || !scan::alphanumeric_or(label, "-") {
            return false;
        }
        rest = tail;
    }
    true
}

const fn parse_unit(text: &str) -> Result<&str, ParseError> {
    const KINDS: &[&str] =
        &["service", "socket", "target", "device", "mount", "automount", "swap", "path", "timer", "slice", "scope"];
    let (stem, kind) = scan::split_last(text, b'.');
    ensure!(
        matches!(kind, Some(kind) if scan::one_of(kind, KINDS)),
        "a unit's name ends in its kind, such as `.service` or `.target`"
    );
    ensure!(!matches!(stem.as_bytes(), [] | [b'@', ..]), "a unit's name needs a word before its kind");
    ensure!(text.len() <= 255, "a unit's name has at most 255 characters");
    ensure!(scan::alphanumeric_or(stem, ":-_.@\\"), "a unit's name holds only letters, digits and `:-_.@\\`");
    Ok(text)
}

const fn parse_account(text: &str) -> Result<&str, ParseError> {
    ensure!(
        text.len() <= 32
            && scan::alphanumeric_or(text, "_-.")
            && !matches!(text.as_bytes(), [] | [b'0'..=b'9' | b'-' | b'.', ..]),
        "a user's or group's name is up to 32 letters, digits and `_-.`, starting with a letter or `_`"
    );
    Ok(text)
}

const fn parse_interface_pattern(text: &str) -> Result<&str, ParseError> {
    ensure!(
        !text.is_empty() && text.len() <= 15 && scan::alphanumeric_or(text, "_.*-"),
        "a pattern for interfaces is 1 to 15 letters, digits and `_.*-`"
    );
    Ok(text)
}

const fn parse_variable(text: &str) -> Result<&str, ParseError> {
    ensure!(
        scan::alphanumeric_or(text, "_") && !matches!(text.as_bytes(), [] | [b'0'..=b'9', ..]),
        "a variable's name holds only letters, digits and `_`, and does not start with a digit"
    );
    Ok(text)
}
