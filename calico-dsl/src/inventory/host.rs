//! Makes a `Host` of a host's variables. Whatever is wrong with them goes with it to `plan()`.

use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr};

use super::graph::HostId;
use super::loaded::{Dialect, Loaded, unusable};
use super::problem::{self, BAD_VARIABLE, NO_ADDRESS};
use super::store::{Kind, Value};
use super::syntax::scalar::{Scalar, as_text};
use super::typed::{Mismatch, resolved};
use crate::model::Host;
use crate::rule::{Diagnostic, Origin, Rule};
use crate::value::hidden::parse_ip;
use crate::value::{AsNumber, Cidr, Label, Name, ParseError};

impl Loaded {
    pub(super) fn host(&self, id: HostId) -> Host {
        let record = &self.graph.hosts[id as usize];
        let mut reader = Reader {
            inventory: self,
            id,
            origin: self.graph.origin(record.line),
            problems: Vec::new(),
            subnets: Vec::new(),
        };
        let settings = match self.dialect {
            Dialect::Ansible | Dialect::AnsibleList => super::ansible::settings(&mut reader),
            Dialect::Salt => super::salt::settings(&mut reader),
        };
        let name = settings.name.unwrap_or_else(|| stand_in(&record.name));
        let mut addresses = settings.addresses.into_iter().flatten();
        let first = addresses.next().unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let mut host = addresses.fold(Host::new(name, first), Host::with_address);
        host = reader.subnets.into_iter().fold(host, Host::with_subnet);
        host = settings.as_number.into_iter().fold(host, Host::with_as_number);
        host = settings.labels.into_iter().fold(host, Host::with_label);
        if host.name().as_str() != &*record.name {
            host = host.with_inventory_name(record.name.clone());
        }
        let problems = reader.problems.into_iter().map(|problem| problem.on_host(host.name().clone()));
        let problems = problems.chain(self.warnings_for(id).iter().cloned()).collect();
        host.with_origin(reader.origin).with_problems(problems)
    }
}

/// A name for a host whose own cannot be used, close enough to recognise in a diagnostic.
fn stand_in(name: &str) -> Name {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-");
    node_name(name).or_else(|_| node_name(&joined)).unwrap_or(const { Name::__parsed("unnamed") })
}

/// The kubelet registers its node under the lower case of whatever name it is given.
pub(super) fn node_name(text: &str) -> Result<Name, ParseError> {
    text.to_ascii_lowercase().parse()
}

/// What a dialect found. A part is missing if it is not set or is bad.
pub(super) struct Settings {
    pub name: Option<Name>,
    pub addresses: [Option<IpAddr>; 2],
    pub as_number: Option<AsNumber>,
    pub labels: Vec<Label>,
}

/// Reads one host's variables, and notes the bad ones.
pub(super) struct Reader<'a> {
    inventory: &'a Loaded,
    id: HostId,
    origin: Origin,
    problems: Vec<Diagnostic>,
    /// Of the addresses that were written with a prefix.
    subnets: Vec<Cidr>,
}

impl<'a> Reader<'a> {
    pub(super) fn inventory_name(&self) -> &'a str {
        &self.inventory.graph.hosts[self.id as usize].name
    }

    pub(super) fn value(&self, path: &str) -> Option<Value<'a>> {
        self.inventory.find(self.id, path).map(|(_, value)| value)
    }

    /// Whether the variable has a value other than null or empty text.
    pub(super) fn is_set(&self, path: &str) -> bool {
        self.value(path)
            .is_some_and(|value| !value.is_null() && (value.kind() != Kind::Text || !value.text().trim().is_empty()))
    }

    pub(super) fn report(&mut self, rule: &'static Rule, detail: impl Display) {
        self.problems.push(problem::at(self.origin.clone(), rule, detail));
    }

    pub(super) fn report_no_address(&mut self, variables: &str) {
        self.report(&NO_ADDRESS, format_args!("set {variables}"));
    }

    /// The scalar at `path`, parsed. `None` if it is not there, or is bad and has been reported.
    pub(super) fn parse<T, E: Display>(&mut self, path: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
        let (key, value) = self.inventory.find(self.id, path)?;
        let parsed = scalar(value, |text| parse(text.trim()));
        parsed.map_err(|mismatch| self.problems.push(unusable(key, path, mismatch))).ok()
    }

    /// As a fraction, `65001.0` could mean 65001, and `65000.1` is what Ansible makes of `65000.10`.
    pub(super) fn as_number(&mut self, path: &str) -> Option<AsNumber> {
        let is_fraction = matches!(Scalar::of(self.value(path)?), Scalar::Float(_));
        let parse = |text: &str| match is_fraction {
            true => Err("it reads as a fraction; write a whole number, or a dotted one as quoted text".to_owned()),
            false => text.parse().map_err(|error: ParseError| error.to_string()),
        };
        self.is_set(path).then(|| self.parse(path, parse)).flatten()
    }

    pub(super) fn address(&mut self, path: &str) -> Option<IpAddr> {
        let (address, subnet) = self.parse(path, with_prefix)?;
        self.subnets.extend(subnet);
        Some(address)
    }

    /// The address at `path`, which must not contradict the host's `first` one.
    pub(super) fn ipv6_address(&mut self, path: &str, first: Option<IpAddr>) -> Option<IpAddr> {
        let parse = |text: &str| match with_prefix(text).map_err(|error| error.to_string())? {
            (IpAddr::V4(_), _) => Err("expected an IPv6 address".to_owned()),
            (address, _) if first.is_some_and(|first| first.is_ipv6() && first != address) => {
                Err("the host already has another IPv6 address".to_owned())
            }
            both => Ok(both),
        };
        let (address, subnet) = self.is_set(path).then(|| self.parse(path, parse))??;
        self.subnets.extend(subnet);
        Some(address)
    }

    /// The node name that the inventory's own name for the host gives.
    pub(super) fn own_name(&mut self, otherwise: &str) -> Option<Name> {
        let name = self.inventory_name();
        let report =
            |error| self.report(&BAD_VARIABLE, format_args!("`{name}`: {error}; rename it or set {otherwise}"));
        node_name(name).map_err(report).ok()
    }

    pub(super) fn labels(&mut self, path: &str) -> Vec<Label> {
        let Some((key, labels)) = self.inventory.find(self.id, path).filter(|_| self.is_set(path)) else {
            return Vec::new();
        };
        if labels.kind() != Kind::Map || resolved(labels).is_err() {
            let mismatch = resolved(labels).err().unwrap_or(Mismatch::Other("expected a mapping of labels".into()));
            self.problems.push(unusable(key, path, mismatch));
            return Vec::new();
        }
        let label = |(key, value): (Value<'_>, Value<'_>)| {
            let label = resolved(key).and_then(|key| match key.text() {
                text if text.contains('=') => Err(Mismatch::Other("a label's key has no `=`".into())),
                text => scalar(value, |value| format!("{text}={value}").parse::<Label>()),
            });
            label.map_err(|mismatch| self.problems.push(unusable(key, path, mismatch))).ok()
        };
        labels.entries().filter_map(label).collect()
    }
}

/// An address, and its subnet if it is written as `10.0.1.11/24`.
fn with_prefix(text: &str) -> Result<(IpAddr, Option<Cidr>), ParseError> {
    let Some((address, prefix)) = text.split_once('/') else { return Ok((parse_ip(text)?, None)) };
    let address = parse_ip(address)?;
    Ok((address, Some(Cidr::containing(address, prefix.parse().unwrap_or(u8::MAX))?)))
}

fn scalar<T, E: Display>(value: Value<'_>, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T, Mismatch> {
    if !resolved(value)?.is_scalar() {
        return Err(Mismatch::Other("expected one value, not a list or a mapping".into()));
    }
    let text = if value.is_null() { "".into() } else { as_text(value) };
    parse(&text).map_err(|error| Mismatch::Other(error.to_string()))
}
