//! Which flags and configuration fields each release of the kubelet has, and what values they take.

mod fields;
mod flags;
mod gates;
mod limits;

pub(super) use limits::faults;

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::rule::{Diagnostic, rules};
use crate::value::Version;

rules! {
    REFUSED = error(
        "kubelet-refuses-setting",
        "the kubelet of this release has no such setting",
        "remove the setting, or use the setting that replaced it",
        "The kubelet exits on an unknown flag, and ignores an unknown field",
    );
    UNCHECKED = warning(
        "kubelet-unchecked-setting",
        "this setting is not one that is known for the kubelet of this release",
        "check it against `kubelet --help` or the reference of `KubeletConfiguration`",
        "Flags and fields are known in full for 1.22 to 1.36",
    );
    UNLISTED_GATE = warning(
        "kubelet-unlisted-gate",
        "this feature gate has lately become stable or been withdrawn, and the kubelet exits once it no longer knows it",
        "remove the gate",
        "The gates that `kubelet --help` lists on 1.22 to 1.37",
    );
    UNKNOWN_GATE = refusal(
        "kubelet-unknown-gate",
        "the kubelet of this release has no such feature gate to switch, and exits on it",
        "correct the name, or remove a gate whose feature has become stable",
        "The gates that `kubelet --help` lists on 1.22 to 1.37",
    );
    BAD_VALUE = error(
        "kubelet-bad-value",
        "the kubelet refuses this value",
        "correct the value",
        "The kubelet's `config/v1beta1/types.go`, its `--help` and `ValidateKubeletConfiguration`",
    );
}

/// The releases of which every flag and every field is listed.
const COMPLETE: RangeInclusive<u16> = 22..=37;

/// For about so many releases a stable feature's gate is still known, and locked on.
const LOCKED_RELEASES: u16 = 3;

/// The two ways to tell the kubelet something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Table {
    Flags,
    Fields,
}

#[derive(Clone, Copy)]
enum Kind {
    Switch,
    Integer,
    Number,
    Duration,
    Text,
    Texts,
    TextMap,
    List,
    Object,
}

/// A flag or a field. Releases are minor versions of Kubernetes 1.
#[derive(Clone, Copy)]
struct Entry {
    name: &'static str,
    kind: Kind,
    /// For a flag, the field that means the same.
    field: Option<&'static str>,
    since: u16,
    /// The first release without it, and what to do there.
    before: Option<(u16, &'static str)>,
}

const fn entry(name: &'static str, kind: Kind) -> Entry {
    Entry { name, kind, field: None, since: 0, before: None }
}

impl Entry {
    const fn field(self, field: &'static str) -> Self {
        Self { field: Some(field), ..self }
    }

    const fn since(self, since: u16) -> Self {
        Self { since, ..self }
    }

    const fn before(self, release: u16, instead: &'static str) -> Self {
        Self { before: Some((release, instead)), ..self }
    }
}

impl Table {
    fn entries(self) -> &'static [Entry] {
        if self == Self::Flags { flags::FLAGS } else { fields::FIELDS }
    }

    fn find(self, name: &str) -> Option<&'static Entry> {
        self.entries().iter().find(|entry| entry.name == name)
    }

    /// The name as a message shows it.
    pub(super) fn show(self, name: &str) -> String {
        format!("`{}{name}`", if self == Self::Flags { "--" } else { "" })
    }

    /// What is wrong with giving this value to the kubelet of that release. A flag's value is text.
    pub(super) fn check(self, name: &str, value: &Value, version: Version) -> Option<Diagnostic> {
        let (shown, release) = (self.show(name), version.line().1);
        let refused = |why: &str| Some(Diagnostic::new(&REFUSED, format_args!("{shown} on 1.{release}; {why}")));
        let Some(entry) = self.find(name) else {
            let likeness = |entry: &&Entry| strsim::levenshtein(&entry.name.to_lowercase(), &name.to_lowercase());
            let nearest = self.entries().iter().min_by_key(likeness).filter(|entry| likeness(entry) <= 2);
            let hint = nearest.map(|entry| format!("; did you mean {}?", self.show(entry.name))).unwrap_or_default();
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
            let rule = if COMPLETE.contains(&release) || !is_name { &REFUSED } else { &UNCHECKED };
            return Some(Diagnostic::new(rule, format_args!("{shown} on 1.{release}{hint}")));
        };
        match entry.before {
            Some((gone, instead)) if release >= gone => refused(instead),
            _ if release < entry.since => {
                refused(&format!("it came with a later release, and 1.{} has it", entry.since))
            }
            _ if entry.kind.admits(value, self) => None,
            _ => Some(Diagnostic::new(&BAD_VALUE, format_args!("{shown} takes {}, not {value}", entry.kind.name()))),
        }
    }
}

/// What is wrong with switching this feature gate on the kubelet of that release.
pub(super) fn check_gate(gate: &str, is_on: bool, version: Version) -> Option<Diagnostic> {
    if !gate.starts_with(char::is_uppercase) || !gate.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Some(Diagnostic::new(&BAD_VALUE, format_args!("{gate:?} is not the name of a feature gate")));
    }
    let release = version.line().1;
    let lists = gates::GATES.iter().filter(|(_, names)| names.split(' ').any(|name| name == gate));
    let last = lists.filter(|(releases, _)| *releases.start() <= release).map(|(releases, _)| *releases.end()).max();
    let rule = match last {
        _ if !gates::KNOWN.contains(&release) => return None,
        Some(last) if release <= last => return None,
        Some(last) if is_on && release <= last + LOCKED_RELEASES => &UNLISTED_GATE,
        _ => &UNKNOWN_GATE,
    };
    Some(Diagnostic::new(rule, format_args!("`{gate}={is_on}` on 1.{release}")))
}

/// The field that means the same as the flag.
pub(super) fn field_of(flag: &str) -> Option<&'static str> {
    Table::Flags.find(flag)?.field
}

/// As [`field_of`], if the configuration file of that release has the field.
pub(super) fn field_in(flag: &str, version: Version) -> Option<&'static str> {
    let release = version.line().1;
    let is_there = |field: &&str| Table::Fields.find(field).is_some_and(|entry| entry.since <= release);
    field_of(flag).filter(is_there).filter(|_| super::invocation::is_current(version))
}

/// Whether the table lists the fields inside this one, as it does for `authentication`.
pub(super) fn is_section(field: &str) -> bool {
    fields::FIELDS.iter().any(|entry| entry.name.strip_prefix(field).is_some_and(|rest| rest.starts_with('.')))
}

impl Kind {
    fn admits(self, value: &Value, table: Table) -> bool {
        match (self, value) {
            // Go's `strconv.ParseBool`.
            (Self::Switch, Value::String(text)) if table == Table::Flags => {
                "true True TRUE t T 1 false False FALSE f F 0".split(' ').any(|word| word == text)
            }
            (Self::Integer, Value::String(text)) if table == Table::Flags => text.parse::<i64>().is_ok(),
            (Self::Integer, Value::Number(number)) => number.is_i64(),
            (Self::Duration, Value::String(text)) => is_duration(text),
            (Self::Texts, Value::Array(items)) => items.iter().all(Value::is_string),
            (Self::TextMap, Value::Object(entries)) => entries.values().all(Value::is_string),
            (Self::Switch, Value::Bool(_))
            | (Self::Number, Value::Number(_))
            | (Self::Text, Value::String(_))
            | (Self::List, Value::Array(_))
            | (Self::Object, Value::Object(_)) => true,
            _ => false,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Switch => "true or false",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::Duration => "a duration such as \"1m30s\"",
            Self::Text => "text",
            Self::Texts => "a list of texts",
            Self::TextMap => "a map of texts",
            Self::List => "a list",
            Self::Object => "a map",
        }
    }
}

/// The grammar of Go's `time.ParseDuration`.
fn is_duration(text: &str) -> bool {
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let is_unit = |unit: &str| ["", "ns", "us", "µs", "μs", "ms", "s", "m", "h"].contains(&unit);
    let is_number = |number: &str| number.is_empty() || number.parse::<f64>().is_ok();
    let has_both_ends = text.starts_with(is_numeric) && !text.ends_with(is_numeric);
    text == "0" || has_both_ends && text.split(is_numeric).all(is_unit) && text.split(|c| !is_numeric(c)).all(is_number)
}
