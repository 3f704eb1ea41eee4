//! One rule of a policy or a profile.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::value::{Cidr, Family, Selector};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RuleSpec {
    pub action: Action,
    pub ip_version: Option<u8>,
    pub protocol: Option<Protocol>,
    pub not_protocol: Option<Protocol>,
    pub icmp: Option<Icmp>,
    #[serde(rename = "notICMP")]
    pub not_icmp: Option<Icmp>,
    pub source: Option<Entity>,
    pub destination: Option<Entity>,
    pub http: Option<Http>,
    pub metadata: Option<RuleMetadata>,
}

impl RuleSpec {
    /// A rule that matches every packet.
    pub(crate) fn new(action: Action) -> Self {
        let (ip_version, protocol, not_protocol, icmp, not_icmp, source, destination, http, metadata) =
            Default::default();
        Self { action, ip_version, protocol, not_protocol, icmp, not_icmp, source, destination, http, metadata }
    }

    /// The source and the destination.
    pub(crate) fn entities(&self) -> [&Entity; 2] {
        static ANY: Entity = Entity::ANY;
        [&self.source, &self.destination].map(|entity| entity.as_ref().unwrap_or(&ANY))
    }

    /// The lists of ranges that are not empty.
    pub(crate) fn range_lists(&self) -> impl Iterator<Item = &[Cidr]> {
        let lists = self.entities().into_iter().flat_map(|entity| [list(&entity.nets), list(&entity.not_nets)]);
        lists.filter(|list| !list.is_empty())
    }

    /// Whether Felix writes the rule for that family: each list of ranges must have one of it.
    pub(crate) fn holds_for(&self, family: Family) -> bool {
        self.ip_version.is_none_or(|version| version == family.choose(4, 6))
            && self.range_lists().all(|list| list.iter().any(|range| range.family() == family))
    }
}

/// A list that may be left out.
pub(crate) fn list<T>(items: &Option<Vec<T>>) -> &[T] {
    items.as_deref().unwrap_or_default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Action {
    Allow,
    Deny,
    Log,
    Pass,
}

/// What a rule asks of a packet's source or destination.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Entity {
    pub selector: Option<Selector>,
    pub not_selector: Option<Selector>,
    pub namespace_selector: Option<Selector>,
    pub service_accounts: Option<Accounts>,
    pub services: Option<ServiceName>,
    pub nets: Option<Vec<Cidr>>,
    pub not_nets: Option<Vec<Cidr>>,
    pub ports: Option<Vec<PortSpec>>,
    pub not_ports: Option<Vec<PortSpec>>,
}

impl Entity {
    pub(crate) const ANY: Self = Self {
        selector: None,
        not_selector: None,
        namespace_selector: None,
        service_accounts: None,
        services: None,
        nets: None,
        not_nets: None,
        ports: None,
        not_ports: None,
    };

    pub(crate) fn all_ports(&self) -> impl Iterator<Item = &PortSpec> {
        list(&self.ports).iter().chain(list(&self.not_ports))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Accounts {
    pub names: Option<Vec<String>>,
    pub selector: Option<Selector>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServiceName {
    pub name: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Icmp {
    #[serde(rename = "type")]
    pub kind: Option<u8>,
    pub code: Option<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Http {
    pub methods: Option<Vec<String>>,
    pub paths: Option<Vec<HttpPath>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HttpPath {
    pub exact: Option<String>,
    pub prefix: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleMetadata {
    pub annotations: Option<BTreeMap<String, String>>,
}

/// An IP protocol by its number, and whether it is written by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "NumberOrText", into = "NumberOrText")]
pub(crate) struct Protocol {
    pub number: u8,
    pub is_named: bool,
}

impl Protocol {
    pub(crate) const ICMP: u8 = 1;
    pub(crate) const IPIP: u8 = 4;
    pub(crate) const TCP: u8 = 6;
    pub(crate) const UDP: u8 = 17;
    pub(crate) const ICMPV6: u8 = 58;
    pub(crate) const SCTP: u8 = 132;

    const NAMES: [(u8, &str); 6] =
        [(1, "ICMP"), (6, "TCP"), (17, "UDP"), (58, "ICMPv6"), (132, "SCTP"), (136, "UDPLite")];

    /// By name, if Calico has one for it.
    pub(crate) fn new(number: u8) -> Self {
        Self { number, is_named: Self::name_of(number).is_some() }
    }

    pub(crate) fn name_of(number: u8) -> Option<&'static str> {
        Self::NAMES.iter().find(|(own, _)| *own == number).map(|(_, name)| *name)
    }

    pub(crate) fn has_ports(self) -> bool {
        [Self::TCP, Self::UDP, Self::SCTP].contains(&self.number)
    }
}

/// A range of ports, or the name that an endpoint gives one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "NumberOrText", into = "NumberOrText")]
pub(crate) enum PortSpec {
    Range(u16, u16),
    Name(String),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a number up to 65535, or a text")]
enum NumberOrText {
    Number(u16),
    Text(String),
}

impl TryFrom<NumberOrText> for Protocol {
    type Error = &'static str;

    fn try_from(value: NumberOrText) -> Result<Self, Self::Error> {
        let numbered = |number: Option<u8>| number.map(|number| Self { number, is_named: false });
        let read = match value {
            NumberOrText::Number(number) => numbered(number.try_into().ok()),
            NumberOrText::Text(text) => {
                let known = Self::NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(&text));
                known.map(|(number, _)| Self::new(*number)).or(numbered(text.parse().ok()))
            }
        };
        read.ok_or("a protocol is TCP, UDP, ICMP, ICMPv6, SCTP, UDPLite or a number up to 255")
    }
}

impl From<Protocol> for NumberOrText {
    fn from(protocol: Protocol) -> Self {
        let name = Protocol::name_of(protocol.number).filter(|_| protocol.is_named);
        name.map_or(Self::Number(protocol.number.into()), |name| Self::Text(name.to_owned()))
    }
}

impl TryFrom<NumberOrText> for PortSpec {
    type Error = &'static str;

    fn try_from(value: NumberOrText) -> Result<Self, Self::Error> {
        match value {
            NumberOrText::Number(port) => Ok(Self::Range(port, port)),
            NumberOrText::Text(text) if text.contains(char::is_alphabetic) => Ok(Self::Name(text)),
            NumberOrText::Text(text) => {
                let (low, high) = text.split_once(':').unwrap_or((&text, &text));
                let range = low.parse().ok().zip(high.parse().ok()).map(|(low, high)| Self::Range(low, high));
                range.ok_or("a port is a number up to 65535, a range such as `8000:9000`, or a name")
            }
        }
    }
}

impl From<PortSpec> for NumberOrText {
    fn from(port: PortSpec) -> Self {
        match port {
            PortSpec::Range(low, high) if low == high => Self::Number(low),
            PortSpec::Range(low, high) => Self::Text(format!("{low}:{high}")),
            PortSpec::Name(name) => Self::Text(name),
        }
    }
}
