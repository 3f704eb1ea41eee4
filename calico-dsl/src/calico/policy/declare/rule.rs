//! One rule of a Calico policy. Its type says which further conditions it can take, and in which direction it can stand.

use std::marker::PhantomData;
use std::num::NonZeroU8;

use super::group::Group;
use super::http::HttpMethod;
use super::peer::Peer;
use super::ports::Ports;
use super::shape::{AnyProtocol, FromService, ToService, WithHttp, WithIcmp, WithNumber, WithPeers, WithPorts};
use crate::calico::kinds::policy_rule::{Action, Entity, Http, HttpPath, Icmp, Protocol, RuleSpec, ServiceName};
use crate::value::{AbsolutePath, Cidr, Family, Name};

/// One rule of a Calico policy: an action for the packets that meet all its conditions.
///
/// Ports come with their protocol, and an ICMP code with its type, so a rule that Calico would refuse for the lack of
/// one cannot be written.
///
/// ```
/// use calico_dsl::calico::policy::{Peer, Rule, labels};
/// use calico_dsl::prelude::*;
///
/// let from_web = Rule::allow().tcp(5432).from(Peer::selected(labels!("app == 'web'")));
/// let no_metadata = Rule::deny().to(cidr!("169.254.169.254/32"));
/// let ping = Rule::allow().icmp().of_type(8);
/// let api = Rule::allow().to_service(name!("default"), name!("kubernetes"));
///
/// // `into` gives rules of different protocols one type.
/// let rules: Vec<Rule> = vec![from_web.into(), ping.into(), no_metadata];
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Rule<S = AnyProtocol> {
    spec: RuleSpec,
    /// The groups of the source and of the destination.
    /// The sources and the destinations, of which one each must match. With none, any does.
    peers: [Vec<Peer>; 2],
    shape: PhantomData<S>,
}

impl Rule {
    fn new(action: Action) -> Self {
        Self { spec: RuleSpec::new(action), peers: Default::default(), shape: PhantomData }
    }

    /// Lets the packets pass this endpoint. No later rule or policy sees them.
    pub fn allow() -> Self {
        Self::new(Action::Allow)
    }

    /// Drops the packets.
    pub fn deny() -> Self {
        Self::new(Action::Deny)
    }

    /// Logs the packets, and goes on to the next rule.
    pub fn log() -> Self {
        Self::new(Action::Log)
    }

    /// Skips the rest of the tier, for the next tier or else the endpoint's profiles.
    pub fn pass() -> Self {
        Self::new(Action::Pass)
    }

    /// Allows HTTP requests to these ports. Only Calico's integration with Istio looks at methods and paths; without
    /// it the rule allows every connection to the ports.
    pub fn allow_http(ports: impl Into<Ports>) -> Rule<WithHttp> {
        Self::allow().tcp(ports).reshaped()
    }

    fn with_protocol<S>(mut self, number: u8) -> Rule<S> {
        self.spec.protocol = Some(Protocol::new(number));
        self.reshaped()
    }

    fn with_ports(mut self, number: u8, ports: Ports) -> Rule<WithPorts> {
        self.destination().ports = ports.0;
        self.with_protocol(number)
    }

    /// Matches TCP to these ports.
    pub fn tcp(self, ports: impl Into<Ports>) -> Rule<WithPorts> {
        self.with_ports(Protocol::TCP, ports.into())
    }

    /// Matches UDP to these ports.
    pub fn udp(self, ports: impl Into<Ports>) -> Rule<WithPorts> {
        self.with_ports(Protocol::UDP, ports.into())
    }

    /// Matches SCTP to these ports.
    pub fn sctp(self, ports: impl Into<Ports>) -> Rule<WithPorts> {
        self.with_ports(Protocol::SCTP, ports.into())
    }

    /// Matches ICMP, which is for IPv4.
    pub fn icmp(self) -> Rule<WithIcmp> {
        self.with_family(Family::V4).with_protocol(Protocol::ICMP)
    }

    /// Matches ICMPv6.
    pub fn icmpv6(self) -> Rule<WithIcmp> {
        self.with_family(Family::V6).with_protocol(Protocol::ICMPV6)
    }

    /// Matches the IP protocol with this number, such as 112 for VRRP.
    pub fn protocol(self, number: NonZeroU8) -> Rule<WithNumber> {
        self.with_protocol(number.get())
    }

    /// Matches all IP protocols but the one with this number.
    pub fn except_protocol(mut self, number: NonZeroU8) -> Rule<WithNumber> {
        self.spec.not_protocol = Some(Protocol { number: number.get(), is_named: false });
        self.reshaped()
    }

    /// Keeps it to one family.
    #[must_use]
    pub fn with_family(mut self, family: Family) -> Self {
        self.spec.ip_version = Some(family.choose(4, 6));
        self
    }

    /// Matches the addresses and the ports of a Service's endpoints. It needs the Kubernetes datastore.
    pub fn to_service(self, namespace: Name, name: Name) -> Rule<ToService> {
        self.with_end(1, service(namespace, name)).reshaped()
    }
}

macro_rules! into_plain_rule {
    ($($shape:ty),*) => {$(
        impl From<Rule<$shape>> for Rule {
            fn from(rule: Rule<$shape>) -> Self {
                rule.reshaped()
            }
        }
    )*};
}

// The other shapes hold for one direction only, which a plain rule would forget.
into_plain_rule!(WithPorts, WithIcmp, WithNumber);

fn service(namespace: Name, name: Name) -> Peer {
    let service = ServiceName { name: Some(name.to_string()), namespace: Some(namespace.to_string()) };
    Peer { entity: Entity { services: Some(service), ..Entity::ANY }, group: None }
}

impl<S> Rule<S> {
    /// Matches packets from this peer, and those that were given before.
    #[must_use]
    pub fn from(self, source: impl Into<Peer>) -> Self
    where
        S: WithPeers,
    {
        self.with_end(0, source.into())
    }

    /// Matches packets to this peer, and those that were given before.
    #[must_use]
    pub fn to(self, destination: impl Into<Peer>) -> Self
    where
        S: WithPeers,
    {
        self.with_end(1, destination.into())
    }

    /// Matches packets from the addresses of a Service's endpoints. It needs the Kubernetes datastore.
    pub fn from_service(self, namespace: Name, name: Name) -> Rule<FromService>
    where
        S: WithPeers,
    {
        self.with_end(0, service(namespace, name)).reshaped()
    }

    fn reshaped<T>(self) -> Rule<T> {
        Rule { spec: self.spec, peers: self.peers, shape: PhantomData }
    }

    fn source(&mut self) -> &mut Entity {
        self.spec.source.get_or_insert_default()
    }

    fn destination(&mut self) -> &mut Entity {
        self.spec.destination.get_or_insert_default()
    }

    fn with_end(mut self, end: usize, peer: Peer) -> Self {
        self.peers[end].push(peer);
        self
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = Group> + use<S> {
        Vec::from_iter(self.peers.iter().flatten().filter_map(|peer| peer.group)).into_iter()
    }

    /// One of Calico's rules for each source with each destination.
    pub(super) fn specs(self) -> Vec<RuleSpec> {
        let [sources, destinations] = [0, 1].map(|end| {
            let Entity { ports, not_ports, .. } = self.spec.entities()[end];
            let all = self.peers[end]
                .iter()
                .map(|peer| peer.entity.clone())
                .chain(self.peers[end].is_empty().then_some(Entity::ANY));
            Vec::from_iter(
                all.map(|entity| Some(Entity { ports: ports.clone(), not_ports: not_ports.clone(), ..entity })),
            )
        });
        let pairs = sources.iter().flat_map(|source| destinations.iter().map(move |it| (source.clone(), it.clone())));
        pairs
            .flat_map(|(source, destination)| by_family(RuleSpec { source, destination, ..self.spec.clone() }))
            .collect()
    }
}

/// The rule as Calico takes it, which is with ranges of one family only, and with none twice.
///
/// A rule that only excludes ranges of one family still holds for the other, though Felix would skip it there.
pub(crate) fn by_family(mut rule: RuleSpec) -> Vec<RuleSpec> {
    for entity in [&mut rule.source, &mut rule.destination] {
        entity.take_if(|entity| *entity == Entity::ANY);
    }
    if rule.range_lists().next().is_none() {
        return vec![rule];
    }
    let of_family = |family: Family| {
        let (mut part, version) = (rule.clone(), family.choose(4, 6));
        let keep = |ranges: &mut Vec<Cidr>| {
            ranges.retain(|range| range.family() == family);
            ranges.sort();
            ranges.dedup();
            ranges.is_empty()
        };
        for entity in [&mut part.source, &mut part.destination].into_iter().flatten() {
            entity.not_nets.take_if(keep);
            if entity.nets.as_mut().is_some_and(keep) {
                return None;
            }
        }
        let has_no_ranges = part.range_lists().next().is_none();
        part.ip_version = has_no_ranges.then_some(version);
        rule.ip_version.is_none_or(|own| own == version).then_some(part)
    };
    let parts: Vec<_> = Family::BOTH.into_iter().filter_map(of_family).collect();
    // What fits neither family stays as it is, and is reported.
    if parts.is_empty() { vec![rule] } else { parts }
}

impl Rule<WithPorts> {
    /// Leaves out these destination ports.
    #[must_use]
    pub fn except_ports(mut self, ports: impl Into<Ports>) -> Self {
        self.destination().not_ports = Some(ports.into().listed());
        self
    }

    /// Matches only these source ports, as the rule for the replies of untracked traffic must.
    #[must_use]
    pub fn with_source_ports(mut self, ports: impl Into<Ports>) -> Self {
        self.source().ports = ports.into().0;
        self
    }

    /// Leaves out these source ports.
    #[must_use]
    pub fn except_source_ports(mut self, ports: impl Into<Ports>) -> Self {
        self.source().not_ports = Some(ports.into().listed());
        self
    }
}

impl Rule<WithIcmp> {
    /// Matches messages of this type.
    #[must_use]
    pub fn of_type(mut self, kind: u8) -> Self {
        self.spec.icmp = Some(Icmp { kind: Some(kind), code: None });
        self
    }

    /// Matches messages of this type and code.
    #[must_use]
    pub fn of_type_and_code(mut self, kind: u8, code: u8) -> Self {
        self.spec.icmp = Some(Icmp { kind: Some(kind), code: Some(code) });
        self
    }

    /// Leaves out messages of this type.
    #[must_use]
    pub fn except_type(mut self, kind: u8) -> Self {
        self.spec.not_icmp = Some(Icmp { kind: Some(kind), code: None });
        self
    }

    /// Leaves out messages that have both this type and this code.
    #[must_use]
    pub fn except_type_and_code(mut self, kind: u8, code: u8) -> Self {
        self.spec.not_icmp = Some(Icmp { kind: Some(kind), code: Some(code) });
        self
    }
}

impl Rule<WithHttp> {
    fn http(&mut self) -> &mut Http {
        self.spec.http.get_or_insert_default()
    }

    /// Matches requests with this method, or with one that an earlier call named.
    #[must_use]
    pub fn with_method(mut self, method: HttpMethod) -> Self {
        let method = method.as_str();
        let methods = self.http().methods.get_or_insert_default();
        methods.retain(|known| known != method);
        methods.push(method.to_owned());
        self
    }

    /// Matches requests for this path, or for one that an earlier call named.
    #[must_use]
    pub fn with_path(mut self, path: AbsolutePath) -> Self {
        self.http().paths.get_or_insert_default().push(HttpPath { exact: Some(path.to_string()), prefix: None });
        self
    }

    /// Matches requests whose path begins so, or for one that an earlier call named.
    #[must_use]
    pub fn with_path_prefix(mut self, prefix: AbsolutePath) -> Self {
        self.http().paths.get_or_insert_default().push(HttpPath { exact: None, prefix: Some(prefix.to_string()) });
        self
    }
}
