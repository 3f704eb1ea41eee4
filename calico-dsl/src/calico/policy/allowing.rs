//! The objects that follow from the plan: sets for the groups that rules name, the rules that protect the
//! hosts, and the policy that holds the lifelines open while a roll-out changes the others.

use std::collections::BTreeSet;

use super::declare::declared::{Declared, Header};
use super::declare::endpoint::HostEndpoint;
use super::declare::global::IS_HOST;
use super::declare::grammar::InterfaceName;
use super::declare::group::Group;
use super::declare::protection::HostProtection;
use super::declare::rule::by_family;
use super::declare::tier::Tier;
use super::engine::ruleset::DNS;
use super::failsafes::Failsafes;
use super::needs::{Need, Needs, Origin, Who};
use crate::calico::kinds::endpoint::SetSpec;
use crate::calico::kinds::policy::{Direction, GlobalSpec, PolicySpec};
use crate::calico::kinds::policy_rule::{Action, Entity, Icmp, PortSpec, Protocol, RuleSpec};
use crate::calico::kinds::{Kind, unless_empty};
use crate::calico::members::Members;
use crate::format::kubernetes::Object;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::value::{Cidr, Name, Selector};
use crate::{cidr, label, name, selector};

/// The tier that a roll-out puts up for a moment.
pub(crate) const SCAFFOLD: Name = name!("calico-dsl-rollout");
const LOOPBACK: [Cidr; 2] = [cidr!("127.0.0.0/8"), cidr!("::1/128")];
/// Calico 3.33 takes no more in one list.
const MOST_RANGES: usize = 256;

/// A group that a rule names, and that has no address.
pub(super) struct EmptyGroup(pub Group);

/// Publishes the objects that protect the hosts, and the sets that any rule names.
pub(crate) fn derive(cluster: &mut ClusterView) {
    let mut groups: Vec<_> =
        cluster.all::<Claim<Declared>>().flat_map(|it| it.groups.iter().map(|group| (*group, it.field))).collect();
    let protection = cluster.get::<Claim<HostProtection>>().cloned();
    let Some(needs) = (protection.is_some() || !groups.is_empty()).then(|| Needs::new(cluster)).flatten() else {
        return;
    };
    if let Some(protection) = protection {
        let declared = protect(cluster, &needs, &protection);
        groups.extend(declared.iter().flat_map(|it| &it.groups).map(|group| (*group, protection.field)));
        let failsafes = Failsafes::new(cluster, &needs, &protection);
        let mut publisher = cluster.publisher(protection.field);
        publisher.publish(failsafes);
        declared.into_iter().for_each(|declared| publisher.claim(declared));
    }
    groups.sort_by_key(|(group, _)| *group);
    groups.dedup_by_key(|(group, _)| *group);
    for (group, field) in groups {
        let spec: SetSpec = SetSpec { nets: unless_empty(needs.addresses(cluster, group).cidrs().map(Into::into)) };
        let (mut header, mut publisher) = (Header::new(group.set_name(), None), cluster.publisher(field));
        header.labels.insert(Group::KEY.to_owned(), group.set_name());
        publisher.claim(header.declare(SetSpec::<true>::NAME, &spec));
        if spec.nets.is_none() {
            publisher.claim(EmptyGroup(group));
        }
    }
    cluster.publisher("").publish(needs);
}

fn selecting(condition: &str) -> Option<Selector> {
    Some(selector!("all()").within(condition))
}

fn pods() -> Entity {
    Entity { selector: selecting("has(projectcalico.org/namespace)"), ..Entity::ANY }
}

fn in_ranges(ranges: &[Cidr]) -> Entity {
    Entity { nets: Some(ranges.into()), ..Entity::ANY }
}

/// Writes the rules that allow needs.
struct Writer<'a> {
    /// The sides of a rule that together match a group.
    of_group: &'a mut dyn FnMut(Group) -> Vec<Entity>,
    spec: PolicySpec,
}

impl Writer<'_> {
    fn entities(&mut self, who: &Who) -> Vec<Entity> {
        let pod = |namespace: &str, (key, value): (&str, &str)| {
            let selector = selecting(&format!("projectcalico.org/namespace == '{namespace}' && {key} == '{value}'"));
            vec![Entity { selector, ..Entity::ANY }]
        };
        match who {
            Who::Hosts(group, _) | Who::Range(_, Some(group)) => (self.of_group)(*group),
            Who::OneOf(_) | Who::Itself => (self.of_group)(Group::Hosts),
            Who::Range(range, None) if range.prefix_length() == 0 => vec![Entity::ANY],
            Who::Range(range, None) => vec![in_ranges(&[*range])],
            Who::Loopback(_) => vec![in_ranges(&LOOPBACK)],
            Who::Cache(address) => vec![in_ranges(&[Cidr::single(*address)])],
            Who::Pods | Who::Described(_) => vec![pods()],
            Who::Dns => pod(DNS.0, DNS.1),
            Who::Controller(namespace) => pod(namespace.as_str(), ("k8s-app", "calico-kube-controllers")),
        }
    }

    fn add(&mut self, direction: Direction, rule: RuleSpec) {
        let new = by_family(rule).into_iter().filter(|rule| !self.spec.rules(direction).contains(rule));
        self.spec.add(direction, Vec::from_iter(new));
    }

    /// Allows the need's port between these two.
    fn allow(&mut self, direction: Direction, need: &Need, port: u16, [source, mut destination]: [Entity; 2]) {
        let protocol = Protocol::new(need.protocol);
        let icmp = (need.protocol == Protocol::ICMPV6).then(|| Icmp { kind: port.try_into().ok(), code: None });
        destination.ports = protocol.has_ports().then(|| vec![PortSpec::Range(port, port)]);
        let (protocol, source, destination) = (Some(protocol), Some(source), Some(destination));
        let ip_version = icmp.map(|_| 6);
        self.add(
            direction,
            RuleSpec { protocol, icmp, ip_version, source, destination, ..RuleSpec::new(Action::Allow) },
        );
    }

    /// The rules of a policy for hosts. Each names only the far end, so that it also holds for a floating address.
    fn for_hosts<'n>(&mut self, needs: impl Iterator<Item = &'n Need>, directions: &[Direction]) {
        for need in needs {
            let is_by_host = |who: &Who| matches!(who, Who::Hosts(..) | Who::Range(_, Some(Group::ControlPlane)));
            let ways = [(&need.from, &need.to, need.port)]
                .into_iter()
                .chain(need.back.map(|port| (&need.to, &need.from, port)));
            for ((from, to, port), &direction) in ways.flat_map(|way| directions.iter().map(move |it| (way, it))) {
                if let Who::Loopback(_) = to {
                    self.add(
                        direction,
                        RuleSpec { destination: Some(in_ranges(&LOOPBACK)), ..RuleSpec::new(Action::Allow) },
                    );
                } else if need.protocol == Protocol::ICMPV6 {
                    self.allow(direction, need, port, [Entity::ANY; 2]);
                } else if direction.choose(need.is_served, is_by_host(from)) {
                    for far in self.entities(direction.choose(from, to)) {
                        self.allow(
                            direction,
                            need,
                            port,
                            direction.choose([far.clone(), Entity::ANY], [Entity::ANY, far]),
                        );
                    }
                }
            }
        }
    }

    fn for_pods<'n>(&mut self, needs: impl Iterator<Item = &'n Need>) {
        for need in needs.filter(|need| matches!(need.from, Who::Pods | Who::Dns | Who::Controller(_))) {
            let (sources, destinations) = (self.entities(&need.from), self.entities(&need.to));
            for ends in sources.iter().flat_map(|from| destinations.iter().map(move |to| [from.clone(), to.clone()])) {
                self.allow(Direction::Egress, need, need.port, ends.clone());
                if matches!(need.to, Who::Dns) {
                    self.allow(Direction::Ingress, need, need.port, ends);
                }
            }
        }
    }
}

fn protect(cluster: &ClusterView, needs: &Needs, protection: &HostProtection) -> Vec<Declared> {
    let directions = &Direction::BOTH[..if protection.closes_egress { 2 } else { 1 }];
    let (allow, mut groups) = (|| RuleSpec::new(Action::Allow), BTreeSet::from([Group::Hosts]));
    let selector = selecting(&format!("{IS_HOST} && !has(calico-dsl/loopback)"));
    let policy = |name: &str, spec: &PolicySpec| {
        Header::new(format_args!("{}-{name}", Group::PREFIX), None).declare(GlobalSpec::NAME, spec)
    };
    let mut of_group = |group: Group| {
        groups.insert(group);
        vec![group.entity()]
    };
    let spec = PolicySpec { order: Some(0.into()), selector: selector.clone(), ..PolicySpec::default() };
    let mut writer = Writer { of_group: &mut of_group, spec };
    writer.for_hosts(
        needs.all.iter().filter(|need| need.origin == Origin::Granted && need.protocol != Protocol::ICMPV6),
        directions,
    );
    for (direction, (version, protocol)) in
        directions.iter().flat_map(|it| [(4, Protocol::ICMP), (6, Protocol::ICMPV6)].map(|icmp| (*it, icmp)))
    {
        writer
            .add(direction, RuleSpec { ip_version: Some(version), protocol: Some(Protocol::new(protocol)), ..allow() });
    }
    if protection.closes_egress {
        // The API server calls webhooks and aggregated APIs, and the pods' own policy still applies.
        writer.add(Direction::Egress, RuleSpec { destination: Some(pods()), ..allow() });
    }
    let lifelines = policy("lifelines", &writer.spec);
    let mut all = vec![Declared { groups: groups.into_iter().collect(), ..lifelines }];
    if protection.trusts_hosts {
        // With no order it comes after the user's policies, which can so close a port between hosts.
        let mut spec = PolicySpec { selector, ..PolicySpec::default() };
        for &direction in directions {
            let (source, destination) =
                direction.choose((Some(Group::Hosts.entity()), None), (None, Some(Group::Hosts.entity())));
            spec.add(direction, [RuleSpec { source, destination, ..allow() }]);
        }
        all.push(policy("trusted-hosts", &spec));
    } else {
        // A user's policy for all hosts selects these endpoints too, and would close them.
        let mut spec = PolicySpec {
            order: Some(0.into()),
            selector: selecting(&format!("{IS_HOST} && has(calico-dsl/loopback)")),
            ..PolicySpec::default()
        };
        Direction::BOTH.into_iter().for_each(|direction| spec.add(direction, [allow()]));
        all.push(policy("loopback", &spec));
        let nodes = cluster.get::<Members>().into_iter().flat_map(|members| members.nodes(cluster));
        let endpoint = |host| {
            HostEndpoint::unlabelled(host, InterfaceName::__parsed("lo")).with_label(label!("calico-dsl/loopback="))
        };
        all.extend(nodes.map(|(_, host, _)| endpoint(host).declared()));
    }
    all
}

/// A tier that passes on all else, and in it the policies that allow these needs. It uses no set, since a set's
/// addresses would count for other policies' selectors too.
pub(super) fn scaffold(cluster: &ClusterView, needs: &Needs, held: &[&Need], order: f64) -> Vec<Object> {
    let mut of_group = |group| {
        let ranges: Vec<_> = needs.addresses(cluster, group).cidrs().collect();
        ranges.chunks(MOST_RANGES).map(in_ranges).collect()
    };
    let mut objects = vec![Tier::new(SCAFFOLD, order).with_pass(true).declared().object];
    for (name, selector) in [("hosts", selecting(IS_HOST)), ("pods", pods().selector)] {
        let spec = PolicySpec { tier: Some(SCAFFOLD.to_string()), selector, ..PolicySpec::default() };
        let (mut writer, held) = (Writer { of_group: &mut of_group, spec }, held.iter().copied());
        if name == "hosts" {
            writer.for_hosts(held, &Direction::BOTH)
        } else {
            writer.for_pods(held)
        }
        let header = Header::new(format_args!("{SCAFFOLD}.{name}"), None);
        objects.extend(writer.spec.types.is_some().then(|| header.declare(GlobalSpec::NAME, &writer.spec).object));
    }
    objects
}
