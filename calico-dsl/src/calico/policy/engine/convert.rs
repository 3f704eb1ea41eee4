//! Turns Kubernetes' policies into Calico's, as `libcalico-go/lib/backend/k8s/conversion` does.

use crate::calico::kinds::cluster_policy::{
    ClusterAction, ClusterPeer, ClusterPolicySpec, ClusterPort, ClusterRuleSpec, ClusterTier, Destination, Numbers,
};
use crate::calico::kinds::kubernetes_policy::{KubernetesPolicySpec, LabelQuery, Operator, PeerSpec, PortEntry};
use crate::calico::kinds::policy::{Direction, PolicySpec};
use crate::calico::kinds::policy_rule::{Action, Entity, PortSpec, Protocol, RuleSpec, list};
use crate::calico::kinds::unless_empty;
use crate::value::{ParseError, Selector};

/// The policy, and for each direction the place in the original of each of its rules.
pub(super) fn to_calico(original: &KubernetesPolicySpec) -> Result<(PolicySpec, [Vec<usize>; 2]), ParseError> {
    let selector = Some(pods(original.pod_selector.as_ref())?);
    let mut spec = PolicySpec { order: Some(1000.into()), selector, ..PolicySpec::default() };
    let ingress: Vec<_> = list(&original.ingress).iter().map(|rule| (list(&rule.from), list(&rule.ports))).collect();
    let egress: Vec<_> = list(&original.egress).iter().map(|rule| (list(&rule.to), list(&rule.ports))).collect();
    let (mut places, stated) = ([Vec::new(), Vec::new()], list(&original.policy_types));
    // This is the API server's default.
    let types = match stated {
        [] => &Direction::BOTH[..if egress.is_empty() { 1 } else { 2 }],
        stated => stated,
    };
    for direction in Direction::BOTH {
        for (place, (peers, ports)) in direction.choose(&ingress, &egress).iter().enumerate() {
            let rules = rules(direction, peers, ports)?;
            places[direction as usize].extend(rules.iter().map(|_| place));
            spec.add(direction, rules);
        }
    }
    spec.types = Some(types.to_vec());
    Ok((spec, places))
}

fn rules(direction: Direction, peers: &[PeerSpec], ports: &[PortEntry]) -> Result<Vec<RuleSpec>, ParseError> {
    let mut entities = peers.iter().map(entity).collect::<Result<Vec<_>, _>>()?;
    entities.extend(peers.is_empty().then_some(Entity::ANY));
    let mut services: Vec<_> = ports.iter().map(service).collect();
    services.extend(ports.is_empty().then_some((None, None)));
    Ok(combined(direction, Action::Allow, &entities, &services))
}

/// A protocol and a port, of which either may be any.
type Traffic = (Option<Protocol>, Option<PortSpec>);

/// A rule for each peer with each kind of traffic.
fn combined(direction: Direction, action: Action, peers: &[Entity], services: &[Traffic]) -> Vec<RuleSpec> {
    let rule = |(peer, (protocol, port)): (&Entity, &Traffic)| {
        let (source, mut destination) = direction.choose((peer.clone(), Entity::ANY), (Entity::ANY, peer.clone()));
        destination.ports = port.clone().map(|port| vec![port]);
        RuleSpec { protocol: *protocol, source: Some(source), destination: Some(destination), ..RuleSpec::new(action) }
    };
    peers.iter().flat_map(|peer| services.iter().map(move |service| (peer, service))).map(rule).collect()
}

/// The same for a ClusterNetworkPolicy, or for one of the admin kinds. `None` if it cannot be read.
pub(super) fn of_cluster(kind: &str, original: &ClusterPolicySpec) -> Option<(PolicySpec, [Vec<usize>; 2])> {
    let (tier, order) = match (kind, original.tier) {
        (ClusterPolicySpec::ADMIN, _) => ("adminnetworkpolicy", original.priority?),
        (ClusterPolicySpec::BASELINE, _) => ("baselineadminnetworkpolicy", 1000),
        (_, tier) => (if tier? == ClusterTier::Admin { "kube-admin" } else { "kube-baseline" }, original.priority?),
    };
    let subject = cluster_peer(&original.subject)?;
    let mut spec = PolicySpec {
        tier: Some(tier.to_owned()),
        order: Some(order.into()),
        selector: subject.selector.or(pods(None).ok()),
        namespace_selector: subject.namespace_selector,
        ..PolicySpec::default()
    };
    let mut places = [Vec::new(), Vec::new()];
    for direction in Direction::BOTH {
        for (place, rule) in original.rules(direction).iter().enumerate() {
            let rules = cluster_rules(direction, rule);
            places[direction as usize].extend(rules.iter().map(|_| place));
            spec.add(direction, rules);
        }
    }
    spec.types = unless_empty(Direction::BOTH.into_iter().filter(|it| !places[*it as usize].is_empty()));
    Some((spec, places))
}

fn cluster_rules(direction: Direction, rule: &ClusterRuleSpec) -> Vec<RuleSpec> {
    let action = match rule.action {
        ClusterAction::Accept => Action::Allow,
        ClusterAction::Deny => Action::Deny,
        ClusterAction::Pass => Action::Pass,
    };
    let mut services: Vec<_> = list(&rule.protocols).iter().map(cluster_port).collect();
    services.extend(services.is_empty().then_some((None, None)));
    match rule.peers().map(cluster_peer).collect::<Option<Vec<_>>>() {
        Some(peers) => combined(direction, action, &peers, &services),
        // A rule with a peer that Calico lacks allows nothing, and otherwise denies everything.
        None => Vec::from_iter((action != Action::Allow).then(|| RuleSpec::new(Action::Deny))),
    }
}

fn cluster_peer(peer: &ClusterPeer) -> Option<Entity> {
    let (namespace, selector) = match (&peer.pods, &peer.namespaces) {
        (Some(both), _) => (&both.namespace_selector, Some(pods(Some(&both.pod_selector)).ok()?)),
        (None, Some(namespace)) => (namespace, None),
        (None, None) => {
            let nets = unless_empty(list(&peer.networks).iter().map(|it| it.range()))?;
            return Some(Entity { nets: Some(nets), ..Entity::ANY });
        }
    };
    Some(Entity { selector, namespace_selector: Some(namespaces(namespace).ok()?), ..Entity::ANY })
}

fn cluster_port(port: &ClusterPort) -> Traffic {
    let of = |protocol, to: &Destination| {
        let ports = to.destination_port.map(|numbers| match numbers {
            Numbers::Number(port) => PortSpec::Range(port, port),
            Numbers::Range { start, end } => PortSpec::Range(start, end),
        });
        (Some(Protocol::new(protocol)), ports)
    };
    let tcp = Some(Protocol::new(Protocol::TCP));
    match port {
        ClusterPort::Tcp(to) => of(Protocol::TCP, to),
        ClusterPort::Udp(to) => of(Protocol::UDP, to),
        ClusterPort::Sctp(to) => of(Protocol::SCTP, to),
        ClusterPort::DestinationNamedPort(name) => (None, Some(PortSpec::Name(name.clone()))),
        ClusterPort::PortNumber { protocol, port } => (protocol.or(tcp), Some(PortSpec::Range(*port, *port))),
        ClusterPort::PortRange { protocol, start, end } => (protocol.or(tcp), Some(PortSpec::Range(*start, *end))),
        // Calico does not read the admin kinds' named ports, and so matches all traffic.
        ClusterPort::NamedPort(_) => (None, None),
    }
}

fn service(entry: &PortEntry) -> Traffic {
    let port = match (&entry.port, entry.end_port) {
        (Some(PortSpec::Range(low, _)), Some(high)) => Some(PortSpec::Range(*low, high)),
        (port, _) => port.clone(),
    };
    (Some(entry.protocol.unwrap_or(Protocol::new(Protocol::TCP))), port)
}

fn entity(peer: &PeerSpec) -> Result<Entity, ParseError> {
    if let Some(block) = &peer.ip_block {
        let not_nets = unless_empty(list(&block.except).iter().map(|it| it.range()));
        return Ok(Entity { nets: Some(vec![block.cidr.range()]), not_nets, ..Entity::ANY });
    }
    let namespaces = peer.namespace_selector.as_ref().map(namespaces);
    let selector = Some(pods(peer.pod_selector.as_ref())?);
    Ok(Entity { selector, namespace_selector: namespaces.transpose()?, ..Entity::ANY })
}

fn namespaces(query: &LabelQuery) -> Result<Selector, ParseError> {
    match terms(query).join(" && ") {
        none if none.is_empty() => "all()".parse(),
        text => text.parse(),
    }
}

fn pods(query: Option<&LabelQuery>) -> Result<Selector, ParseError> {
    let is_pod = "projectcalico.org/orchestrator == 'k8s'".to_owned();
    [vec![is_pod], query.map(terms).unwrap_or_default()].concat().join(" && ").parse()
}

/// A label's key and value hold no quotes, and Calico joins them into a selector just so.
fn terms(query: &LabelQuery) -> Vec<String> {
    let equal = query.match_labels.iter().flatten().map(|(key, value)| format!("{key} == '{value}'"));
    let others = list(&query.match_expressions).iter().map(|requirement| {
        let (key, values) = (&requirement.key, list(&requirement.values).join("', '"));
        match requirement.operator {
            Operator::In => format!("{key} in {{'{values}'}}"),
            Operator::NotIn => format!("{key} not in {{'{values}'}}"),
            Operator::Exists => format!("has({key})"),
            Operator::DoesNotExist => format!("!has({key})"),
        }
    });
    equal.chain(others).collect()
}
