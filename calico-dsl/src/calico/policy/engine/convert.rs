//! Turns Kubernetes' NetworkPolicy into Calico's, as `libcalico-go/lib/backend/k8s/conversion` does.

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
    let rule = |(peer, (protocol, port)): (&Entity, &(_, Option<PortSpec>))| {
        let (source, mut destination) = direction.choose((peer.clone(), Entity::ANY), (Entity::ANY, peer.clone()));
        destination.ports = port.clone().map(|port| vec![port]);
        RuleSpec {
            protocol: *protocol,
            source: Some(source),
            destination: Some(destination),
            ..RuleSpec::new(Action::Allow)
        }
    };
    Ok(entities.iter().flat_map(|peer| services.iter().map(move |service| (peer, service))).map(rule).collect())
}

fn service(entry: &PortEntry) -> (Option<Protocol>, Option<PortSpec>) {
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
    let namespaces = peer.namespace_selector.as_ref().map(|query| match terms(query).join(" && ") {
        none if none.is_empty() => "all()".parse(),
        text => text.parse(),
    });
    let selector = Some(pods(peer.pod_selector.as_ref())?);
    Ok(Entity { selector, namespace_selector: namespaces.transpose()?, ..Entity::ANY })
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
