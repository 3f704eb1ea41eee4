//! Judges whether policy lets through what the cluster needs.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::engine::ends::{End, Example};
use super::engine::evaluator::Evaluator;
use super::engine::objects::{Author, Item, Key};
use super::engine::operators;
use super::engine::path::{self, Flow, Judgement};
use super::engine::ruleset::Stage;
use super::engine::servers::Server;
use super::engine::settings::Failsafe;
use super::engine::subject::Subject;
use super::engine::trace::{Reason, Role, Step};
use super::engine::truth::Truth;
use super::fronts::Front;
use super::needs::{Need, Needs, Origin, SSH, Who};
use super::places::Place;
use super::stand_in::{Placements, StandIn, pairs};
use crate::calico::common::claims::NameService;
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
    DNS_LABELS = refusal(
        "lifeline-dns-labels",
        "policy cuts the cluster's DNS, unless the DNS pods have other labels than `k8s-app=kube-dns`",
        "select them by that label, or state their others with `ClusterDns::with_pod_label`",
        "Without a dump, the plan knows only the label by which the Service `kube-dns` selects its pods",
    );
    BROKEN = error(
        "flow-broken",
        "policy does not hold a `RequiredFlow`",
        "correct the policy that is named, or the flow",
        "The cluster states that flow",
    );
    FLOW_IN_DOUBT = refusal(
        "flow-in-doubt",
        "it cannot be shown that policy holds a `RequiredFlow`",
        "make the rule that is named cover every address and pod of the flow, or narrow the flow; with a dump, `reach` can tell more",
        "The plan does not know the addresses of tunnels, where pods run, or what others have labelled",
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
    /// The pods of the Service at whose address the cluster's DNS is.
    dns_pods: HashSet<&'s Key>,
    /// Whether the DNS pods are taken to have any labels.
    is_dns_vague: Cell<bool>,
    report: Report,
    /// The purposes, ports and rules that have been reported.
    reported: HashSet<(&'static str, u8, u16, &'static str)>,
}

pub(super) fn check(evaluator: &Evaluator<'_>, needs: &Needs) -> Report {
    let (objects, servers) = (&evaluator.policy_objects, evaluator.cluster.get::<NameService>().map(|it| &it.servers));
    let serving = objects
        .services()
        .filter(|(_, it)| servers.into_iter().flatten().any(|server| it.cluster_addresses.contains(server)));
    let mut check = Check {
        dns_pods: serving
            .flat_map(|(item, it)| it.selected(&item.key.namespace, objects))
            .map(|pod| &pod.key)
            .collect(),
        evaluator,
        placements: Placements::new(evaluator),
        classes: RefCell::default(),
        is_dns_vague: Cell::new(false),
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
        let running = |is_wanted: &dyn Fn(&Item) -> bool| {
            let mut seen = HashSet::new();
            let pods = evaluator.pods.iter().filter(|(item, subject)| is_wanted(item) && seen.insert(subject));
            Vec::from_iter(pods.map(|(item, subject)| (item.full_name(), subject.clone())))
        };
        let or_else = |known: Vec<_>, other: &dyn Fn() -> Vec<_>| if known.is_empty() { other() } else { known };
        match who {
            Who::Controller(namespace) => {
                vec![("kube-controllers".to_owned(), StandIn::controller(namespace.as_str()).subject(evaluator))]
            }
            Who::Dns => or_else(running(&|item| self.is_dns(item)), &|| {
                let mut pod = StandIn::dns();
                let stated = evaluator.cluster.get::<NameService>().into_iter().flat_map(|it| &it.pod_labels);
                pod.labels.extend(stated.map(|label| (label.key().to_owned(), label.value().to_owned())));
                let subject =
                    if self.is_dns_vague.get() { pod.with_any_labels(evaluator) } else { pod.subject(evaluator) };
                vec![(StandIn::dns().to_string(), subject)]
            }),
            Who::Described(pod) => or_else(running(&|item| pod.describes(item)), &|| {
                let workloads =
                    evaluator.policy_objects.workloads().filter(|(item, own)| !own.is_on_host && pod.describes(item));
                or_else(workloads.map(|(item, own)| of(StandIn::of(item, own))).collect(), &|| vec![of(pod.clone())])
            }),
            _ => {
                // The operator decides what its own pods need.
                let is_users = |namespace: &str| namespace != operators::TIER;
                let with_egress =
                    evaluator.ruleset.policies.iter().filter(|it| it.rules[Direction::Egress as usize].is_some());
                let with_egress = with_egress
                    .filter(|it| is_users(evaluator.ruleset.tiers.get(it.tier).map_or("", |tier| &tier.name)));
                let mut examples = StandIn::for_selectors(evaluator, with_egress.map(|policy| policy.selector));
                examples.remove(&StandIn::dns());
                let running = running(&|item| !self.is_dns(item) && is_users(&item.key.namespace));
                running.into_iter().chain(examples.into_iter().map(of)).collect()
            }
        }
    }

    fn is_dns(&self, pod: &Item) -> bool {
        StandIn::is_dns(&pod.key.namespace, &pod.labels) || self.dns_pods.contains(&pod.key)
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
            Who::Pods | Who::Dns | Who::Controller(_) | Who::Described(_) => self.placed(self.pods(who), need),
            Who::Cache(address) => {
                let ends = self.placements.nodes().iter().filter_map(|at| evaluator.loopback(*at, *address));
                ends.take(1)
                    .map(|end| Party { number: 0, name: format!("the cache at {address}"), twin: None, end })
                    .collect()
            }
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
        let is_local = matches!(need.to, Who::Cache(_));
        let flow = Flow { from: &from.end, to: &to.end, is_local, protocol: need.protocol, port: need.port };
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
        if let Origin::Declared(field, false) = need.origin {
            return self.closed(need, field, groups.into_iter().flatten().chain(self.exposed(need)).collect());
        }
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
                _ if matches!(need.origin, Origin::Declared(..)) => {
                    if holds == Truth::No {
                        &BROKEN
                    } else {
                        &FLOW_IN_DOUBT
                    }
                }
                _ if holds == Truth::Maybe || !self.is_vital(need, needs, &groups) => &IN_DOUBT,
                Author::Typed(_) | Author::Raw(_) if self.may_hold_for_other_dns_pods(need) => &DNS_LABELS,
                Author::Typed(_) | Author::Raw(_) => &CUT,
                Author::Cluster => &CUT_BY_OTHERS,
            };
            let causes = case.judgement.steps.iter().filter(|step| matches!(step.reason, Reason::Source(_)));
            self.add(rule, need, case, &Vec::from_iter(steps.into_iter().chain(causes)));
        }
        holds
    }

    fn may_hold_for_other_dns_pods(&self, need: &Need) -> bool {
        self.is_dns_vague.set(true);
        let groups = matches!(need.to, Who::Dns).then(|| self.remote_cases(need, &self.parties(&need.from, need)));
        self.is_dns_vague.set(false);
        groups.is_some_and(|groups| groups.iter().flatten().all(|case| case.judgement.passes != Truth::No))
    }

    /// The connections by which a machine outside comes to the need's pods through a NodePort or a load balancer.
    fn exposed(&self, need: &Need) -> Vec<Case> {
        let (Who::Range(range, _), Who::Described(pods)) = (&need.from, &need.to) else { return Vec::new() };
        let is_meant = |(server, port): &(Server<'_>, u16)| {
            let item = match server {
                Server::Pod(item) => Some(*item),
                Server::Address(address) => self.evaluator.pod_at.get(address).map(|at| &*self.evaluator.pods[*at].0),
            };
            *port == need.port && item.is_some_and(|item| pods.describes(item))
        };
        let mut cases = Vec::new();
        for (service, mut front) in Front::of_node_ports(self.evaluator, need.protocol) {
            front.servers.iter_mut().for_each(|servers| servers.retain(is_meant));
            let ways =
                front.ways(self.evaluator, &self.placements, &Place::Outside(*range), need.family).unwrap_or_default();
            let case = |(judgement, pod)| Case {
                names: [range.to_string(), format!("{pod} (through the {})", service.key)],
                judgement,
            };
            cases.extend(ways.into_iter().map(case));
        }
        cases
    }

    /// Whether all of these connections fail.
    fn closed(&mut self, need: &Need, field: &'static str, cases: Vec<Case>) -> Truth {
        let Some(case) = cases.iter().max_by_key(|case| case.judgement.passes) else { return Truth::Yes };
        let [from, to] = &case.names;
        let steps = case
            .judgement
            .steps
            .iter()
            .map(|it| it.describe(self.evaluator, if it.site.is_sender { from } else { to }));
        let detail =
            format!("{} from {from} to {to} must stay closed; {}", traffic(need), Vec::from_iter(steps).join("; "));
        let rule = [None, Some(&FLOW_IN_DOUBT), Some(&BROKEN)][case.judgement.passes as usize];
        self.report.findings.extend(rule.map(|rule| Diagnostic::new(rule, detail).in_field(field)));
        !case.judgement.passes
    }

    /// One example stands for all with that purpose and port.
    fn add(&mut self, rule: &'static Rule, need: &Need, case: &Case, steps: &[&Step]) {
        let port = if need.protocol == Protocol::ICMPV6 { 0 } else { need.port };
        if need.origin == Origin::Granted && !self.reported.insert((need.purpose, need.protocol, port, rule.code())) {
            return;
        }
        let [from, to] = &case.names;
        let reasons: Vec<_> =
            steps.iter().map(|it| it.describe(self.evaluator, if it.site.is_sender { from } else { to })).collect();
        let detail = format!("{}, {} from {from} to {to}; {}", need.purpose, traffic(need), reasons.join("; "));
        let field = steps.iter().map(|step| step.author(self.evaluator)).min().map_or("", Author::field);
        let finding = Diagnostic::new(rule, detail).in_field(if let Origin::Declared(own, _) = need.origin {
            own
        } else {
            field
        });
        if !self.report.findings.contains(&finding) {
            self.report.findings.push(finding);
        }
    }
}
