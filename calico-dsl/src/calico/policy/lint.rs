//! Finds the rules of a plan that do not do what they say.

use std::collections::HashMap;
use std::sync::Arc;

use super::declare::group::Group;
use super::engine::evaluator::Evaluator;
use super::engine::labels::Labels;
use super::engine::objects::{Author, Body, Item};
use super::engine::pods::Pod;
use super::engine::population::in_namespace;
use super::engine::ranges::Ranges;
use super::engine::ruleset::{self, Platform, Policy, Side, Stage};
use super::engine::subject::Subject;
use super::engine::truth::Truth;
use super::engine::wiring::Wiring;
use super::stand_in::StandIn;
use crate::calico::kinds::endpoint::HostEndpointSpec;
use crate::calico::kinds::policy::{Direction, PolicySpec, TierSpec, stated};
use crate::calico::kinds::policy_rule::{Action, PortSpec, Protocol, RuleSpec};
use crate::rule::{Diagnostic, Rule, rules};
use crate::value::Family;

rules! {
    DEAD = refusal(
        "policy-rule-dead",
        "this rule never matches",
        "correct the rule, move it before the one that hides it, or remove it",
        "`felix/rules/policy.go`, and `libcalico-go/lib/backend/syncersv1/updateprocessors/rules.go`",
    );
    REDUNDANT = warning(
        "policy-rule-redundant",
        "an earlier rule already does all that this rule would",
        "remove the rule, unless it is to stay when the earlier one goes",
        "`felix/rules/policy.go`: the first rule that matches decides",
    );
    OVERRIDDEN = refusal(
        "policy-failsafe-overrides",
        "a failsafe of Felix keeps a port open to addresses for which this rule would close it",
        "give the failsafe a range, as `HostProtection::with_failsafe_ranges` does; or state Felix's whole failsafe list \
         without the port, once a policy allows all who need that port",
        "`felix/rules/static.go`: the failsafes come before all of a host's policy",
    );
    TRANSLATED = refusal(
        "policy-source-translated",
        "this rule never matches those whom it names, since their packets arrive with another source address",
        "on a host, allow the nodes' addresses with `Peer::hosts()`; on a pod, allow the tunnels' addresses with `Peer::pools()`, or \
         select the nodes' automatic host endpoints",
        "`felix/rules/nat.go`; and a host sends into a tunnel from its address there",
    );
    UNKNOWN_NAME = refusal(
        "policy-unknown-name",
        "this object names something that the plan does not have",
        "correct the name or declare what it names; or waive this if that is managed elsewhere",
        "Calico refuses a policy whose tier does not exist, and accepts a host endpoint of any node and profile",
    );
}

struct Lint<'s> {
    evaluator: &'s Evaluator<'s>,
    /// A pod of which nothing is known.
    any_pod: Subject,
    findings: Vec<Diagnostic>,
}

pub(super) fn check(evaluator: &Evaluator<'_>, platform: &Platform) -> Vec<Diagnostic> {
    let mut lint = Lint { evaluator, any_pod: StandIn::unknown(evaluator), findings: Vec::new() };
    // The rules that come before those of a policy, by tier, selector, stages and direction.
    let mut earlier = HashMap::<_, Vec<(&Item, &ruleset::Rule)>>::new();
    for policy in &evaluator.ruleset.policies {
        let Body::Policy(spec, None) = &policy.item.body else { continue };
        for direction in Direction::BOTH {
            let earlier = earlier.entry((policy.tier, policy.selector, policy.stages, direction)).or_default();
            for (rule, original) in policy.rules[direction as usize].iter().flatten().zip(spec.rules(direction)) {
                let hiding = earlier.iter().find(|(_, other)| lint.covers(other, rule));
                let hidden = hiding.map(|(item, other)| {
                    let cause = format!("rule {} of the {} decides all that it would match", other.place + 1, item.key);
                    (if other.action == rule.action { &REDUNDANT } else { &DEAD }, cause)
                });
                if let Some((broken, cause)) =
                    lint.contradiction(policy, rule, original).map(|it| (&DEAD, it)).or(hidden)
                {
                    lint.add(broken, &policy.item, format!("{} rule {}", direction.as_str(), rule.place + 1), &cause);
                }
                if let Some(cause) = lint.translated(policy, rule, original).filter(|_| direction == Direction::Ingress)
                {
                    lint.add(&TRANSLATED, &policy.item, format!("ingress rule {}", rule.place + 1), cause);
                }
                lint.failsafes(policy, direction, rule);
                earlier.extend(
                    (rule.action != Action::Log && !rule.is_vague && original.http.is_none())
                        .then_some((&*policy.item, rule)),
                );
            }
        }
        lint.whole(policy, spec, platform);
    }
    evaluator.policy_objects.of_kind("HostEndpoint").for_each(|item| lint.endpoint(item));
    lint.findings
}

impl Lint<'_> {
    /// What follows from the plan, or is not the plan's, is not the user's to mend here.
    fn add(&mut self, rule: &'static Rule, item: &Item, part: String, cause: &str) {
        if item.author != Author::Cluster && !item.name.starts_with(Group::PREFIX) {
            let detail = format!("{part} of the {}: {cause}", item.key);
            self.findings.push(Diagnostic::new(rule, detail).in_field(item.author.field()));
        }
    }

    fn ranges(&self, at: usize) -> &Ranges {
        &self.evaluator.ruleset.ranges.all[at]
    }

    fn is_within(&self, inner: usize, outer: usize) -> bool {
        self.ranges(inner).cidrs().all(|range| self.ranges(outer).holds(range) == Truth::Yes)
    }

    fn covers(&self, outer: &ruleset::Rule, inner: &ruleset::Rule) -> bool {
        fn is_implied<T: PartialEq>(outer: &Option<T>, inner: &Option<T>) -> bool {
            outer.is_none() || outer == inner
        }
        let covers_side = |(outer, inner): (&Side, &Side)| {
            is_implied(&outer.selector, &inner.selector)
                && is_implied(&outer.not_selector, &inner.not_selector)
                && is_implied(&outer.not_ranges, &inner.not_ranges)
                && is_implied(&outer.service_ports, &inner.service_ports)
                && outer.ranges.is_none_or(|outer| inner.ranges.is_some_and(|inner| self.is_within(inner, outer)))
                && (outer.ports.is_empty() || are_among(&inner.ports, &outer.ports))
                && (outer.not_ports.is_empty() || outer.not_ports == inner.not_ports)
        };
        (0..2).all(|at| {
            outer.families[at] >= inner.families[at]
                && is_implied(&outer.protocols[at], &inner.protocols[at])
                && is_implied(&outer.icmp[at], &inner.icmp[at])
        }) && outer.sides.iter().zip(&inner.sides).all(covers_side)
    }

    /// Why the rule's own conditions cannot be met.
    fn contradiction(&self, policy: &Policy, rule: &ruleset::Rule, original: &RuleSpec) -> Option<String> {
        let of_side = |side: &Side| match side.ranges {
            Some(ranges) if self.ranges(ranges).cidrs().next().is_none() => Some(
                "its Service has no endpoints; Calico knows Services only on the Kubernetes datastore, and by their namespace",
            ),
            Some(ranges) if side.not_ranges.is_some_and(|excluded| self.is_within(ranges, excluded)) => {
                Some("it leaves out all its ranges")
            }
            _ => are_among(&side.ports, &side.not_ports).then_some("it leaves out all its ports"),
        };
        let [protocol, excluded] = rule.protocols;
        let lacks = |number, family: Family| protocol == Some(number) && !rule.families[family as usize];
        let own = if protocol.is_some() && protocol == excluded {
            Some("it leaves out its own protocol")
        } else if lacks(Protocol::ICMP, Family::V4) || lacks(Protocol::ICMPV6, Family::V6) {
            Some("its ranges are not of its protocol's family")
        } else {
            rule.sides.iter().find_map(of_side)
        };
        own.map(str::to_owned).or_else(|| self.misdirected(policy, rule, original))
    }

    /// A selector that picks nothing, and that would pick something if Calico saw it as its author does.
    fn misdirected(&self, policy: &Policy, rule: &ruleset::Rule, original: &RuleSpec) -> Option<String> {
        let (evaluator, policy_objects) = (self.evaluator, &self.evaluator.policy_objects);
        rule.sides.iter().zip(original.entities()).find_map(|(side, entity)| {
            let (at, written) = (side.selector?, stated(&entity.selector)?.expression(""));
            let mut known = evaluator.pods.iter().map(|it| &it.1).chain(evaluator.sets.iter().map(|it| &it.1));
            if written.examples().iter().any(Vec::is_empty) || known.any(|it| it.selected[at] != Truth::No) {
                return None;
            }
            if evaluator.wirings.iter().flat_map(Wiring::endpoints).any(|it| it.selected[at] != Truth::No) {
                return None;
            }
            let is_confined = !policy.item.key.namespace.is_empty() && stated(&entity.namespace_selector).is_none();
            let mut global = policy_objects
                .of_kind("GlobalNetworkSet")
                .chain(policy_objects.of_kind("HostEndpoint"))
                .take_while(|_| is_confined);
            if let Some(item) = global.find(|item| Labels::of(item.labels.clone()).meet(&written) == Truth::Yes) {
                return Some(format!(
                    "in a namespaced policy, a selector reaches the {} only with `Peer::global`",
                    item.key
                ));
            }
            let is_meant = |item: &&Arc<Item>| match &item.body {
                Body::Pod(Pod { is_on_host: true, account, .. }) => {
                    in_namespace(policy_objects, &item.labels, &item.key.namespace, Some(account))
                        .meet(&evaluator.ruleset.selectors.all[at])
                        == Truth::Yes
                }
                _ => false,
            };
            policy_objects
                .of_kind("Pod")
                .find(is_meant)
                .map(|pod| format!("the {} is on its host's network, and so has no labels for Calico", pod.key))
        })
    }

    /// Why an ingress rule does not see the addresses of those whom it allows.
    fn translated(&self, policy: &Policy, rule: &ruleset::Rule, original: &RuleSpec) -> Option<&'static str> {
        let (evaluator, source) = (self.evaluator, &rule.sides[0]);
        let pools = || Family::BOTH.into_iter().flat_map(|family| evaluator.pod_pools(family));
        let picks_host =
            |at: usize| evaluator.wirings.iter().flat_map(Wiring::endpoints).any(|it| it.selected[at] != Truth::No);
        let picked = source
            .selector
            .filter(|at| rule.action == Action::Allow && !picks_host(*at) && pools().next().is_some())?;
        let sets: Vec<_> = evaluator.sets.iter().filter(|(_, set)| set.selected[picked] != Truth::No).collect();
        let is_for_pods = self.any_pod.selected[policy.selector] != Truth::No;
        if !is_for_pods
            && policy.stages == [Stage::Normal]
            && sets.is_empty()
            && self.any_pod.selected[picked] != Truth::No
        {
            let entity = original.entities()[0];
            let keys = stated(&entity.selector)
                .map(|it| Vec::from_iter(it.matcher().keys().map(str::to_owned)))
                .unwrap_or_default();
            let may_mean_hosts = stated(&entity.namespace_selector).is_none()
                && keys.iter().any(|key| key.contains("kubernetes.io/") && !key.starts_with("app."));
            let has_nat =
                pools().all(|pool| pool.has_nat == Truth::Yes) && evaluator.settings.iter().all(|it| !it.exempts_nodes);
            return (has_nat && !may_mean_hosts).then_some(
                "it selects pods, which reach other nodes from their own node's address, since their pool has NAT",
            );
        }
        let is_hosts =
            |(ranges, _): &&(Ranges, Subject)| ranges.cidrs().all(|range| evaluator.has_only_nodes_in(range));
        let has_tunnel = pools().all(|pool| pool.tunnel.is_some_and(|it| it.1 == Truth::Yes) && !pool.is_cross_subnet);
        let names_hosts = !sets.is_empty() && sets.iter().all(is_hosts) && self.any_pod.selected[picked] == Truth::No;
        (has_tunnel && names_hosts && is_for_pods && !picks_host(policy.selector))
            .then_some("it names hosts, which reach pods on other nodes from their address in the tunnel")
    }

    fn failsafes(&mut self, policy: &Policy, direction: Direction, rule: &ruleset::Rule) {
        let selects =
            |wiring: &&Wiring| wiring.endpoints().any(|endpoint| endpoint.selected[policy.selector] == Truth::Yes);
        let far = &rule.sides[direction.choose(0, 1)];
        // To let some in on a port is to mean that the others stay out.
        let admits_some = (rule.action, direction) == (Action::Allow, Direction::Ingress)
            && (far.selector.is_some()
                || far.ranges.is_some_and(|at| self.ranges(at).cidrs().all(|it| it.prefix_length() > 0)));
        let wirings = self.evaluator.wirings.iter().take_while(|_| rule.action == Action::Deny || admits_some);
        let mut failsafes = wirings
            .filter(selects)
            .flat_map(|wiring| &self.evaluator.settings[wiring.settings].failsafes[direction as usize]);
        let overriding = failsafes.find(|failsafe| {
            let port = [PortSpec::Range(failsafe.port, failsafe.port)];
            let shares_peers =
                |(open, at): (&Ranges, usize)| open.cidrs().any(|range| self.ranges(at).holds(range) != Truth::No);
            let is_wider = match &failsafe.peers {
                None => !admits_some || rule.sides[1].ports.contains(&port[0]),
                // A failsafe for some addresses beside a rule for all others is how a port is narrowed.
                Some(open) => !admits_some && far.ranges.is_some_and(|at| shares_peers((open, at))),
            };
            rule.protocols[0] == Some(failsafe.protocol)
                && are_among(&port, &rule.sides[1].ports)
                && !are_among(&port, &rule.sides[1].not_ports)
                && is_wider
        });
        if let Some(failsafe) = overriding {
            let protocol = Protocol::name_of(failsafe.protocol).unwrap_or_default();
            let cause = format!("the failsafe for {protocol} {}", failsafe.port);
            self.add(&OVERRIDDEN, &policy.item, format!("{} rule {}", direction.as_str(), rule.place + 1), &cause);
        }
    }

    fn whole(&mut self, policy: &Policy, spec: &PolicySpec, platform: &Platform) {
        let (evaluator, item) = (self.evaluator, &policy.item);
        for direction in Direction::BOTH.into_iter().filter(|it| !spec.governs(*it) && !spec.rules(*it).is_empty()) {
            self.add(&DEAD, item, format!("every {} rule", direction.as_str()), "`types` lacks that direction");
        }
        let is_selected = |endpoint: &&Subject| endpoint.selected[policy.selector] != Truth::No;
        let counts = |wiring: &Wiring| {
            [wiring.endpoints().filter(is_selected).count(), wiring.all.iter().filter(is_selected).count()]
        };
        if policy.stages == [Stage::Untracked] {
            let counts: Vec<_> = evaluator.wirings.iter().map(counts).filter(|[selected, _]| *selected > 0).collect();
            if !counts.is_empty() && counts.iter().all(|[selected, for_all]| selected == for_all) {
                self.add(
                    &DEAD,
                    item,
                    "every rule".to_owned(),
                    "a host endpoint for all interfaces ignores untracked policy",
                );
            }
        }
        let is_built_in = TierSpec::BUILT_IN
            .iter()
            .any(|(name, .., releases)| *name == spec.tier() && releases.is_in(platform.version));
        if !is_built_in && evaluator.policy_objects.get("Tier", "", spec.tier()).is_none() {
            self.add(&UNKNOWN_NAME, item, "the tier".to_owned(), &format!("`{}`", spec.tier()));
        }
    }

    fn endpoint(&mut self, item: &Item) {
        let (evaluator, Body::Endpoint(spec)) = (self.evaluator, &item.body) else { return };
        let node = spec.node.as_deref().unwrap_or_default();
        if evaluator.cluster.position(node).is_none_or(|at| evaluator.nodes[at].is_none()) {
            self.add(&UNKNOWN_NAME, item, "the node".to_owned(), &format!("no host `{node}` runs calico-node"));
        }
        let is_missing = |name: &&String| *name != HostEndpointSpec::ALLOW && evaluator.ruleset.profile(name).is_none();
        if let Some(profile) = spec.profiles.iter().flatten().find(is_missing) {
            self.add(
                &UNKNOWN_NAME,
                item,
                "a profile".to_owned(),
                &format!("`{profile}`, which denies all if it does not exist"),
            );
        }
    }
}

/// Whether there are ports, and each lies within one of the others.
fn are_among(ports: &[PortSpec], others: &[PortSpec]) -> bool {
    let is_within = |port: &PortSpec, other: &PortSpec| match (port, other) {
        (PortSpec::Range(first, last), PortSpec::Range(low, high)) => low <= first && last <= high,
        _ => port == other,
    };
    !ports.is_empty() && ports.iter().all(|port| others.iter().any(|other| is_within(port, other)))
}
