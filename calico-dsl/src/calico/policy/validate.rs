//! What Calico's validator refuses in a policy, and that types cannot rule out or that a raw object can hold.

use super::declare::grammar::{InterfaceName, PortName};
use crate::calico::kinds::cluster_policy::{ClusterPolicySpec, ClusterPort, Numbers};
use crate::calico::kinds::endpoint::{EndpointPort, HostEndpointSpec};
use crate::calico::kinds::kubernetes_policy::KubernetesPolicySpec;
use crate::calico::kinds::policy::{Direction, PolicySpec, StagedAction, TierSpec, stated};
use crate::calico::kinds::policy_rule::{Action, Entity, PortSpec, Protocol, RuleSpec, list};
use crate::calico::kinds::{API_VERSION, Kind};
use crate::calico::release::Feature;
use crate::format::kubernetes::Object;
use crate::rule::rules;
use crate::value::{Family, Name, Selector, Version};

rules! {
    INVALID = error(
        "policy-invalid",
        "Calico or Kubernetes would refuse this object during the roll-out",
        "correct the object",
        "`libcalico-go/lib/validator/v3/validator.go`, and Kubernetes' `pkg/apis/networking/validation`",
    );
}

/// Each is a fault if its condition holds.
fn failing<const N: usize>(checks: [(bool, &'static str); N]) -> impl Iterator<Item = String> {
    checks.into_iter().filter(|(is_wrong, _)| *is_wrong).map(|(_, fault)| fault.to_owned())
}

fn has_global(selector: &Option<Selector>) -> bool {
    stated(selector).is_some_and(|selector| selector.matcher().uses_global())
}

fn is_bad_port(port: &PortSpec) -> bool {
    match port {
        PortSpec::Range(low, high) => *low == 0 || low > high,
        PortSpec::Name(_) => false,
    }
}

/// What is wrong with the object. An empty list matches everything, so in a typed one it is a mistake.
pub(super) fn faults(object: &Object, release: Version, is_typed: bool) -> Vec<String> {
    let is_calicos = object.api_version() == API_VERSION;
    let faults = match object.kind() {
        kind if kind == KubernetesPolicySpec::NAME
            || (kind, object.group()) == ("NetworkPolicy", KubernetesPolicySpec::GROUP) =>
        {
            object.data().spec().map(|spec| of_kubernetes(&spec, is_typed))
        }
        kind if object.group() == ClusterPolicySpec::GROUP => Some(of_cluster(kind, object.data().spec().as_ref())),
        _ if !is_calicos => None,
        "Tier" => object.data().spec().map(|spec| of_tier(object.name(), &spec, release)),
        "HostEndpoint" => object.data().spec().map(|spec| of_endpoint(&spec)),
        "NetworkSet" => {
            let is_labelled = object.data().get::<String>("/metadata/labels/projectcalico.org~1namespace").is_some();
            Some(failing([(is_labelled, "Calico sets the label `projectcalico.org/namespace` itself")]).collect())
        }
        kind if kind.ends_with("NetworkPolicy") => {
            object.data().spec().map(|spec| of_policy(object, &spec, release, is_typed))
        }
        _ => None,
    };
    let is_bad_namespace = object.namespace().is_some_and(|it| !it.parse().is_ok_and(|name: Name| name.is_label()));
    let of_names = failing([(is_bad_namespace, "a namespace's name has at most 63 characters, and no dot")]);
    faults.into_iter().flatten().chain(of_names).collect()
}

fn of_tier(name: &str, spec: &TierSpec, release: Version) -> Vec<String> {
    let order = spec.order.as_ref().and_then(|order| order.as_f64()).unwrap_or(TierSpec::DEFAULT_ORDER);
    let built_in = TierSpec::BUILT_IN.iter().find(|(own, .., releases)| *own == name && releases.is_in(release));
    let is_fixed = Feature::CLUSTER_POLICIES.is_in(release);
    let faults = failing([
        (name.contains('.') || name.len() > 63, "a tier's name has at most 63 characters, and no dot"),
        (built_in.is_some_and(|(_, own, ..)| *own != order), "a tier that Calico makes keeps its order"),
        (
            built_in.zip(spec.default_action).is_some_and(|((_, _, own, _), action)| is_fixed && *own != action),
            "a tier that Calico makes keeps its default action",
        ),
    ]);
    faults.collect()
}

fn of_endpoint(spec: &HostEndpointSpec) -> Vec<String> {
    let is_bad = |it: &EndpointPort| it.port == 0 || !it.protocol.has_ports() || it.name.parse::<PortName>().is_err();
    let faults = failing([
        (spec.node.as_ref().is_none_or(String::is_empty), "it needs a `node`"),
        (
            spec.interface().is_none() && list(&spec.expected_ips).is_empty(),
            "it needs `interfaceName` or `expectedIPs`",
        ),
        (
            spec.interface().is_some_and(|name| name != "*" && name.parse::<InterfaceName>().is_err()),
            "an interface is `*`, or 1 to 15 letters, digits and `_.-`",
        ),
        (list(&spec.ports).iter().any(is_bad), "a port needs a port's name, TCP, UDP or SCTP, and a number above 0"),
    ]);
    faults.collect()
}

fn of_kubernetes(spec: &KubernetesPolicySpec, is_typed: bool) -> Vec<String> {
    let ingress = list(&spec.ingress).iter().map(|rule| (&rule.from, &rule.ports));
    let mut faults = Vec::new();
    for (peers, ports) in ingress.chain(list(&spec.egress).iter().map(|rule| (&rule.to, &rule.ports))) {
        let mut blocks = list(peers).iter().filter_map(|peer| peer.ip_block.as_ref());
        let is_outside = blocks.any(|block| {
            let whole = block.cidr.range();
            list(&block.except).iter().any(|part| part.range() == whole || !whole.covers(part.range()))
        });
        let is_bad = list(ports).iter().any(|entry| match (&entry.port, entry.end_port) {
            (Some(PortSpec::Range(low, _)), Some(high)) => is_bad_port(&PortSpec::Range(*low, high)),
            (port, end) => end.is_some() || port.as_ref().is_some_and(is_bad_port),
        });
        faults.extend(failing([
            (is_outside, "an exception must be a part of its range, and not all of it"),
            (is_bad, "a port is 1 to 65535, and a range rises"),
            (is_typed && ports.as_ref().is_some_and(Vec::is_empty), "a list of ports is empty, which would match all"),
        ]));
    }
    faults
}

/// The limits are those of the CRDs.
fn of_cluster(kind: &str, spec: Option<&ClusterPolicySpec>) -> Vec<String> {
    let Some(spec) = spec else {
        return vec!["its `spec` lacks a field, or has one that its kind does not".to_owned()];
    };
    let rules = || Direction::BOTH.into_iter().flat_map(|direction| spec.rules(direction));
    let ports = || rules().flat_map(|rule| list(&rule.protocols));
    let is_bad = |port: &ClusterPort| match port {
        ClusterPort::Tcp(to) | ClusterPort::Udp(to) | ClusterPort::Sctp(to) => match to.destination_port {
            Some(Numbers::Range { start, end }) => start == 0 || start >= end,
            numbers => numbers == Some(Numbers::Number(0)),
        },
        _ => false,
    };
    let most = if kind == ClusterPolicySpec::NAME { 25 } else { 100 };
    let is_long = Direction::BOTH.iter().any(|it| spec.rules(*it).len() > most)
        || rules().any(|rule| rule.peers().count() > most || list(&rule.protocols).len() > most);
    let faults = failing([
        (kind == ClusterPolicySpec::NAME && spec.tier.is_none(), "it needs a `tier`"),
        (kind != ClusterPolicySpec::BASELINE && spec.priority.is_none_or(|it| it > 1000), "a priority is 0 to 1000"),
        (rules().any(|rule| rule.peers().next().is_none()), "a rule needs a peer"),
        (
            spec.rules(Direction::Ingress).iter().flat_map(|it| it.peers()).any(|it| it.networks.is_some()),
            "only an egress rule can name a range",
        ),
        (rules().any(|rule| rule.protocols.as_ref().is_some_and(Vec::is_empty)), "a list of ports is empty"),
        (ports().any(is_bad), "a port is 1 to 65535, and a range rises"),
        (is_long, "a list has at most 25 rules, peers or ports, or in the admin kinds 100"),
        (
            rules().flat_map(|it| it.peers()).any(|it| it.nodes.is_some() || it.domain_names.is_some()),
            "Calico does not read `nodes` and `domainNames`; it skips such a rule if that accepts, and otherwise denies all",
        ),
        (ports().any(|it| matches!(it, ClusterPort::NamedPort(_))), "Calico takes a `namedPort` for all traffic"),
    ]);
    faults.collect()
}

fn of_policy(object: &Object, spec: &PolicySpec, release: Version, is_typed: bool) -> Vec<String> {
    if spec.staged_action == Some(StagedAction::Delete) {
        return Vec::new();
    }
    let (is_untracked, is_early) = (spec.do_not_track == Some(true), spec.pre_dnat == Some(true));
    let has_egress = !spec.rules(Direction::Egress).is_empty() || spec.governs(Direction::Egress);
    let (types, name) = (list(&spec.types), object.name());
    let is_named_for_tier = match name.split_once('.') {
        _ if name.starts_with("knp.default.") || name.starts_with("ossg.default.") => true,
        Some((_, rest)) if rest.contains('.') => false,
        _ if Feature::FREE_POLICY_NAMES.is_in(release) => true,
        Some((prefix, _)) => prefix == spec.tier(),
        None => spec.tier() == TierSpec::DEFAULT,
    };
    let mut faults = Vec::from_iter(failing([
        (!is_named_for_tier && is_typed, "a policy's name has no dot but the one after its tier's name"),
        (
            [&spec.selector, &spec.namespace_selector, &spec.service_account_selector].into_iter().any(has_global),
            "`global()` can only be the `namespaceSelector` of a rule",
        ),
        (types.len() > 2 || matches!(types, [a, b] if a == b), "`types` has a direction twice"),
        (is_untracked && is_early, "`preDNAT` and `doNotTrack` exclude each other"),
        (
            (is_untracked || is_early) && spec.apply_on_forward != Some(true),
            "`preDNAT` and `doNotTrack` need `applyOnForward`",
        ),
        (is_early && has_egress, "a policy with `preDNAT` has no egress"),
    ]));
    for direction in Direction::BOTH {
        for (number, rule) in (1..).zip(spec.rules(direction)) {
            let own = of_rule(rule, direction, object.kind().contains("Global"), release, is_typed);
            faults.extend(own.into_iter().map(|fault| format!("{} rule {number}: {fault}", direction.as_str())));
        }
    }
    faults
}

fn of_rule(rule: &RuleSpec, direction: Direction, is_global: bool, release: Version, is_typed: bool) -> Vec<String> {
    let [source, destination] = rule.entities();
    let any = |test: &dyn Fn(&Entity) -> bool| test(source) || test(destination);
    let ports = || source.all_ports().chain(destination.all_ports());
    let needs_protocol =
        |port: &PortSpec| matches!(port, PortSpec::Range(..)) || !Feature::BARE_PORT_NAMES.is_in(release);
    let names = |number| [rule.protocol, rule.not_protocol].contains(&Some(Protocol::new(number)));
    let has_family = |family| rule.range_lists().flatten().any(|range| range.family() == family);
    let is_icmp = [Protocol::ICMP, Protocol::ICMPV6].map(|it| Some(Protocol::new(it))).contains(&rule.protocol);
    let is_beside_service = |it: &Entity| {
        let has_selector =
            [&it.selector, &it.not_selector, &it.namespace_selector].into_iter().any(|it| stated(it).is_some());
        let has_ranges = !list(&it.nets).is_empty() || !list(&it.not_nets).is_empty();
        it.services.is_some() && (has_selector || has_ranges || it.service_accounts.is_some())
    };
    let is_whole_global = |it: &Entity| {
        stated(&it.namespace_selector).is_none_or(|it| it.as_str().replace([' ', '\t'], "") == "global()")
    };
    let has_empty_list =
        |it: &Entity| it.nets.as_ref().is_some_and(Vec::is_empty) || it.ports.as_ref().is_some_and(Vec::is_empty);
    let faults = failing([
        (
            rule.protocol.map_or_else(|| ports().any(needs_protocol), |it| !it.has_ports() && ports().next().is_some()),
            "ports need the protocol TCP, UDP or SCTP",
        ),
        (ports().any(is_bad_port), "a port is 1 to 65535, and a range rises"),
        (is_typed && any(&has_empty_list), "a list of ports or ranges is empty, which would match all"),
        (
            [rule.protocol, rule.not_protocol].iter().flatten().any(|it| it.number == 0),
            "a protocol's number is 1 to 255",
        ),
        (rule.ip_version.is_some_and(|version| ![4, 6].contains(&version)), "`ipVersion` is 4 or 6"),
        (rule.icmp.is_some() && !is_icmp, "`icmp` needs the protocol ICMP or ICMPv6"),
        (
            [rule.icmp, rule.not_icmp]
                .iter()
                .flatten()
                .any(|it| it.kind == Some(255) || (it.kind.is_none() && it.code.is_some())),
            "an ICMP type is 0 to 254, and a code needs one",
        ),
        (
            (names(Protocol::ICMP) && rule.ip_version == Some(6))
                || (names(Protocol::ICMPV6) && rule.ip_version == Some(4)),
            "ICMP is for IPv4, and ICMPv6 for IPv6",
        ),
        (
            Family::BOTH.into_iter().filter(|it| has_family(*it) || rule.ip_version == Some(it.choose(4, 6))).count()
                > 1,
            "its ranges and its protocol must all be of one family",
        ),
        (
            is_typed && any(&|it| list(&it.not_nets).iter().any(|range| range.prefix_length() == 0)),
            "it leaves out every address",
        ),
        (
            any(&|it| has_global(&it.selector) || (has_global(&it.namespace_selector) && !is_whole_global(it))),
            "`global()` must be the whole `namespaceSelector`",
        ),
        (any(&is_beside_service), "`services` excludes selectors, accounts and ranges"),
        (destination.services.is_some() && destination.all_ports().next().is_some(), "a Service brings its own ports"),
        (
            direction.choose(destination, source).services.is_some(),
            "a Service can only be an ingress rule's source, or an egress rule's destination",
        ),
        (
            any(&|it| {
                it.services.as_ref().is_some_and(|it| it.name.is_none() || (is_global && it.namespace.is_none()))
            }),
            "a Service needs a name, and in a global policy a namespace",
        ),
        (
            rule.http.is_some()
                && (direction == Direction::Egress
                    || rule.action != Action::Allow
                    || rule.protocol.is_some_and(|it| it.number != Protocol::TCP)),
            "`http` is only for ingress rules that allow TCP",
        ),
        (
            rule.http
                .iter()
                .flat_map(|it| list(&it.paths))
                .flat_map(|it| it.exact.iter().chain(&it.prefix))
                .any(|path| !path.starts_with('/') || path.contains(['?', '#', ' '])),
            "a path starts with `/`, and has no `?`, `#` or space",
        ),
    ]);
    faults.collect()
}
