//! Judges whether policy lets through what the cluster needs.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::engine::ends::{End, Example};
use super::engine::evaluator::Evaluator;
use super::engine::objects::{Author, Key};
use super::engine::path::{self, Flow, Judgement};
use super::engine::ruleset::Stage;
use super::engine::settings::Failsafe;
use super::engine::subject::Subject;
use super::engine::trace::{Reason, Role, Step};
use super::engine::truth::Truth;
use super::needs::{Need, Needs, SSH, Who};
use super::stand_in::{Placements, StandIn, pairs};
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::{Action, Protocol};
use crate::rule::{Diagnostic, Rule, rules};
use crate::value::Cidr;

const ALLOW_IT: &str = "allow that connection in the policy that is named, or in one that is read before it. For hosts, \
    `HostProtection` does so. For pods' DNS, add the egress rule `Rule::allow().udp(53).to(Peer::selected(labels!(\"k8s-app == \
    'kube-dns'\")).in_namespace(name!(\"kube-system\")))`, and the same for TCP";

rules! {
    CUT = error(
        "lifeline-cut",
        "policy cuts a connection that the cluster needs",
        ALLOW_IT,
        "`felix/rules/endpoints.go`: a tier drops what none of the policies that select an endpoint allows",
    );
    CUT_BY_OTHERS = refusal(
        "lifeline-cut-untyped",
        "an object that is already in the cluster, and that the plan does not state, cuts a connection that the cluster needs",
        ALLOW_IT,
        "`felix/rules/endpoints.go`: a tier drops what none of the policies that select an endpoint allows",
    );
    IN_DOUBT = warning(
        "lifeline-in-doubt",
        "policy may cut a connection that the cluster needs, or cuts one that it may do without, such as DNS for some pods",
        "allow that connection for every address and pod that it may concern; or check it with `reach --live`, and waive this",
        "The plan does not know the addresses of tunnels, where pods run, or what others have labelled",
    );
    NO_FAILSAFE = warning(
        "lifeline-no-failsafe",
        "only a policy keeps this connection open, so it drops if Felix has host endpoints before that policy, or the policy is wrong",
        "add its port to `Felix::with_failsafe_inbound_host_ports` and `with_failsafe_outbound_host_ports`, whose lists replace the \
         defaults; or remove those lists, and let `HostProtection` write them. Where hosts are too many to list, give \
         `HostProtection::with_failsafe_ranges` their subnets",
        "`FailsafeInboundHostPorts` and `FailsafeOutboundHostPorts` in `felix/config/config_params.go`",
    );
}

/// What the check has found.
#[derive(Default)]
pub(super) struct Report {
    pub findings: Vec<Diagnostic>,
    /// For each need, `No` if it is cut for some who need it, and `Yes` if it holds for all.
    pub holds: Vec<Truth>,
    /// The policies with a rule that lets a lifeline through.
    pub keepers: HashSet<Key>,
}

/// One of those who stand at one end of a need.
struct Party<'s> {
    /// Parties with one number are the places where one and the same may be.
    number: usize,
    name: String,
    /// Another host of its class.
    twin: Option<usize>,
    end: End<'s>,
}

/// One connection that has been judged.
struct Case {
    names: [String; 2],
    judgement: Judgement,
}

struct Check<'s> {
    evaluator: &'s Evaluator<'s>,
    placements: Placements,
    /// For each list of hosts by where it lies in memory, the first two of each class. Most needs share a few lists.
    classes: RefCell<HashMap<*const [usize], Vec<Example>>>,
    report: Report,
    /// The purposes, ports and rules that have been reported.
    reported: HashSet<(&'static str, u8, u16, &'static str)>,
}

pub(super) fn check(evaluator: &Evaluator<'_>, needs: &Needs) -> Report {
    let mut check = Check {
        evaluator,
        placements: Placements::new(evaluator),
        classes: RefCell::default(),
        report: Report::default(),
        reported: HashSet::new(),
    };
    for need in &needs.all {
        let holds = check.need(need, needs);
        check.report.holds.push(holds);
    }
    check.report
}

/// How a message names a need's protocol and port.
pub(super) fn traffic(need: &Need) -> String {
    match need.protocol {
        Protocol::IPIP => "IP protocol 4".to_owned(),
        Protocol::ICMPV6 => "ICMPv6".to_owned(),
        protocol => format!("{} {}", Protocol::name_of(protocol).unwrap_or_default(), need.port),
    }
}

impl<'s> Check<'s> {
    fn name(&self, at: usize) -> String {
        self.evaluator.cluster.host(at).name().to_string()
    }

    /// The places of the hosts that stand at this end.
    fn hosts<'w>(&self, who: &'w Who) -> Cow<'w, [usize]> {
        match who {
            Who::Hosts(_, places) | Who::OneOf(places) => places[..].into(),
            Who::Range(range, _) if *range == Cidr::single(range.network()) => {
                self.evaluator.host_at(range.network()).into_iter().collect()
            }
            _ => Vec::new().into(),
        }
    }

    fn one_of_each(&self, who: &Who) -> Vec<Example> {
        let compute = || self.evaluator.one_of_each(self.hosts(who).iter().copied());
        match who {
            Who::Hosts(_, places) | Who::OneOf(places) => {
                self.classes.borrow_mut().entry(Arc::as_ptr(places)).or_insert_with(compute).clone()
            }
            _ => compute(),
        }
    }

    /// The pods at this end, each with its name.
    fn pods(&self, who: &Who) -> Vec<(String, Subject)> {
        let evaluator = self.evaluator;
        let of = |pod: StandIn| (pod.to_string(), pod.subject(evaluator));
        let running = |is_dns: bool| {
            let (mut seen, mut all) = (HashSet::new(), Vec::new());
            for (item, subject) in
                evaluator.pods.iter().filter(|(it, _)| StandIn::is_dns(&it.key.namespace, &it.labels) == is_dns)
            {
                all.extend(
                    seen.insert(subject).then(|| (format!("{}/{}", item.key.namespace, item.name), subject.clone())),
                );
            }
            all
        };
        match who {
            Who::Controller(namespace) => {
                vec![("kube-controllers".to_owned(), StandIn::controller(namespace.as_str()).subject(evaluator))]
            }
            Who::Dns => Some(running(true)).filter(|pods| !pods.is_empty()).unwrap_or_else(|| vec![of(StandIn::dns())]),
            _ => {
                let with_egress =
                    evaluator.ruleset.policies.iter().filter(|it| it.rules[Direction::Egress as usize].is_some());
                let mut examples = StandIn::for_selectors(evaluator, with_egress.map(|policy| policy.selector));
                examples.remove(&StandIn::dns());
                running(false).into_iter().chain(examples.into_iter().map(of)).collect()
            }
        }
    }

    fn placed(&self, pods: Vec<(String, Subject)>, need: &Need) -> Vec<Party<'s>> {
        let mut parties = Vec::new();
        for (number, (name, pod)) in pods.into_iter().enumerate() {
            let ends = self.placements.ends(self.evaluator, &pod, need.family, matches!(need.to, Who::Dns));
            parties.extend(ends.into_iter().map(|end| Party { number, name: name.clone(), twin: None, end }));
        }
        parties
    }

    fn parties(&self, who: &Who, need: &Need) -> Vec<Party<'s>> {
        let (evaluator, hosts) = (self.evaluator, self.hosts(who));
        match who {
            Who::Pods | Who::Dns | Who::Controller(_) => self.placed(self.pods(who), need),
            Who::Range(range, _) if hosts.is_empty() => {
                let name = match range.prefix_length() {
                    0 => "any address".to_owned(),
                    _ if *range == Cidr::single(range.network()) => range.network().to_string(),
                    _ => range.to_string(),
                };
                vec![Party { number: 0, name, twin: None, end: evaluator.outside(*range) }]
            }
            _ => {
                let party = |(at, twin)| {
                    let number = if matches!(who, Who::OneOf(_)) { 0 } else { at };
                    Some(Party { number, name: self.name(at), twin, end: evaluator.host(at, need.family)? })
                };
                self.one_of_each(who).into_iter().filter_map(party).collect()
            }
        }
    }

    /// The connections of hosts to themselves.
    fn local_cases(&self, need: &Need) -> Vec<Vec<Case>> {
        let (evaluator, senders, receivers) = (self.evaluator, self.hosts(&need.from), self.hosts(&need.to));
        let nodes = match need.to {
            Who::Itself | Who::Loopback(_) => self.one_of_each(&need.from),
            _ if need.device.is_some() || need.back.is_some() => Vec::new(),
            // Another host serves as well.
            Who::OneOf(_) if receivers.len() > 1 => Vec::new(),
            _ => {
                let [few, many] =
                    if senders.len() < receivers.len() { [senders, receivers] } else { [receivers, senders] };
                evaluator.one_of_each(few.iter().copied().filter(|at| many.binary_search(at).is_ok()))
            }
        };
        let case = |(at, _)| {
            let (end, target) = match need.to {
                Who::Loopback(address) => (evaluator.loopback(at, address)?, address.to_string()),
                _ => (evaluator.host(at, need.family)?, "its own address".to_owned()),
            };
            let flow = Flow { from: &end, to: &end, is_local: true, protocol: need.protocol, port: need.port };
            Some(vec![Case { names: [self.name(at), target], judgement: path::explain(evaluator, flow) }])
        };
        nodes.into_iter().filter(|(at, _)| evaluator.nodes[*at].is_some()).filter_map(case).collect()
    }

    fn between(&self, need: &Need, from: &Party<'_>, to: &Party<'_>) -> Option<Case> {
        let (evaluator, mut names) = (self.evaluator, [from.name.clone(), to.name.clone()]);
        let is_host = |party: &Party<'_>| party.end.pod.is_none();
        if is_host(from) && is_host(to) && from.name == to.name {
            let (end, twin) = to.twin.map(|at| (1, at)).or(from.twin.map(|at| (0, at)))?;
            names[end] = self.name(twin);
        }
        let flow = Flow { from: &from.end, to: &to.end, is_local: false, protocol: need.protocol, port: need.port };
        let mut judgement = match need.device {
            Some(device) => {
                path::explain_tunnel(evaluator, device, from.end.station.as_ref()?, to.end.station.as_ref()?)
            }
            None if need.protocol == Protocol::ICMPV6 => path::explain_discovery(evaluator, from.end.station.as_ref()?),
            None => path::explain(evaluator, flow),
        };
        if let Some(port) = need.back.filter(|_| judgement.passes != Truth::Yes) {
            let back = path::explain(evaluator, Flow { from: &to.end, to: &from.end, port, ..flow });
            if back.passes > judgement.passes {
                names.reverse();
                judgement = back;
            }
        }
        Some(Case { names, judgement })
    }

    /// The connections between two nodes, in groups of which each concerns one sender and one receiver.
    fn remote_cases(&self, need: &Need, senders: &[Party<'_>]) -> Vec<Vec<Case>> {
        let (receivers, mut groups) = (self.parties(&need.to, need), BTreeMap::<_, Vec<_>>::new());
        let (pairs, is_complete) = pairs(senders.len(), receivers.len());
        for (from, to) in pairs.map(|(from, to)| (&senders[from], &receivers[to])) {
            let is_placed = from.end.pod.is_some() || to.end.pod.is_some() || matches!(need.to, Who::OneOf(_));
            if let Some(mut case) = self.between(need, from, to) {
                // A placement that has not been tried may work.
                if is_placed && !is_complete {
                    case.judgement.passes = case.judgement.passes.max(Truth::Maybe);
                }
                groups.entry((from.number, to.number)).or_default().push(case);
            }
        }
        groups.into_values().collect()
    }

    /// Whether it is known that the cluster cannot do with this need cut for some.
    fn is_vital(&self, need: &Need, needs: &Needs, groups: &[Vec<Case>]) -> bool {
        match need.from {
            // A pod may be meant to do without DNS, but not every pod.
            Who::Pods if need.is_vital => {
                let is_allowed_out = |step: &Step| step.site.is_sender && matches!(step.reason, Reason::Rule { .. });
                let is_spared =
                    |case: &Case| case.judgement.passes != Truth::No && case.judgement.steps.iter().any(is_allowed_out);
                let whichever = self.placed(vec![(String::new(), StandIn::whichever(self.evaluator))], need);
                !groups.iter().flatten().any(is_spared)
                    && self.remote_cases(need, &whichever).iter().flatten().all(|it| it.judgement.passes == Truth::No)
            }
            // Nobody has said which port SSH is on, and any failsafe that we cannot account for may be that port.
            Who::Range(range, None) if need.purpose == SSH && range.prefix_length() == 0 && need.port == 22 => {
                let defaults = Failsafe::defaults(Direction::Ingress);
                let is_known =
                    |port| defaults.iter().any(|it| it.port == port) || needs.all.iter().any(|it| it.port == port);
                let mut failsafes =
                    self.evaluator.settings.iter().flat_map(|it| &it.failsafes[Direction::Ingress as usize]);
                failsafes.all(|it| it.protocol != Protocol::TCP || is_known(it.port))
            }
            _ => need.is_vital,
        }
    }

    fn need(&mut self, need: &Need, needs: &Needs) -> Truth {
        let mut groups = self.remote_cases(need, &self.parties(&need.from, need));
        let remote = groups.len();
        groups.extend(self.local_cases(need));
        let verdict = |group: &Vec<Case>| Truth::one_of(group.iter().map(|case| case.judgement.passes));
        let holds = groups.iter().map(verdict).min().unwrap_or(Truth::Yes);

        for (at, case) in groups.iter().enumerate().flat_map(|(at, group)| group.iter().map(move |case| (at, case))) {
            for step in case.judgement.steps.iter().filter(|_| case.judgement.passes != Truth::No) {
                let Reason::Rule { policy, action: action @ (Action::Allow | Action::Pass), .. } = step.reason else {
                    continue;
                };
                self.report.keepers.insert(self.evaluator.ruleset.policies[policy].item.key.clone());
                let is_only_guard = action == Action::Allow
                    && step.is_certain
                    && (step.site.stage, step.site.role) == (Stage::Normal, Role::Request);
                if need.wants_failsafe && at < remote && is_only_guard && holds == Truth::Yes {
                    self.add(&NO_FAILSAFE, need, case, &[step]);
                }
            }
        }
        let cases = groups.iter().filter(|group| verdict(group) == holds).flatten();
        let blocked = cases.filter(|case| case.judgement.passes != Truth::Yes).map(|case| {
            let steps: Vec<_> = case.judgement.steps.iter().filter(|step| step.may_drop()).collect();
            (steps.iter().map(|step| step.author(self.evaluator)).min().unwrap_or(Author::Cluster), case, steps)
        });
        if let Some((author, case, steps)) = blocked.min_by_key(|(author, ..)| *author == Author::Cluster) {
            let rule = match author {
                _ if holds == Truth::Maybe || !self.is_vital(need, needs, &groups) => &IN_DOUBT,
                Author::Typed(_) | Author::Raw(_) => &CUT,
                Author::Cluster => &CUT_BY_OTHERS,
            };
            self.add(rule, need, case, &steps);
        }
        holds
    }

    /// One example stands for all with that purpose and port.
    fn add(&mut self, rule: &'static Rule, need: &Need, case: &Case, steps: &[&Step]) {
        let port = if need.protocol == Protocol::ICMPV6 { 0 } else { need.port };
        if !self.reported.insert((need.purpose, need.protocol, port, rule.code())) {
            return;
        }
        let [from, to] = &case.names;
        let reasons: Vec<_> =
            steps.iter().map(|it| it.describe(self.evaluator, if it.site.is_sender { from } else { to })).collect();
        let detail = format!("{}, {} from {from} to {to}; {}", need.purpose, traffic(need), reasons.join("; "));
        let field = steps.iter().map(|step| step.author(self.evaluator)).min().map_or("", Author::field);
        self.report.findings.push(Diagnostic::new(rule, detail).in_field(field));
    }
}
