//! All connections at once: those that one state of a cluster lets through, or those on which two states differ.
//!
//! Each receiver is judged against one of each crowd of senders, and once for each stretch of ports that no rule on its way tells apart.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::answer::{Transport, Verdict};
use super::engine::ends::End;
use super::engine::evaluator::Evaluator;
use super::engine::objects::{Author, Body, Item};
use super::engine::path::{self, Flow};
use super::engine::ruleset::{Stage, Table};
use super::engine::subject::Subject;
use super::engine::truth::Truth;
use super::peers::Peers;
use super::stand_in::{Placements, StandIn, pairs};
use crate::calico::kinds::policy::Direction;
use crate::value::{Cidr, Family};
use crate::{cidr, ip};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
struct Stretch {
    protocol: Transport,
    first: u16,
    last: u16,
}

/// What several flows have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
struct Outcome {
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier_verdict: Option<Verdict>,
    ports: Vec<Stretch>,
    same_node: Option<bool>,
}

/// The connections from each of some senders to each of some receivers, on some ports. It prints as one line, which
/// names only the first few of each.
///
/// ```
/// use calico_dsl::calico::policy::{Flows, Transport};
///
/// /// Whether the flows include SSH to that host.
/// fn has_ssh(flows: &Flows, host: &str) -> bool {
///     let is_ssh = flows.ports().any(|(transport, ports)| transport == Transport::Tcp && ports.contains(&22));
///     is_ssh && flows.to().iter().any(|name| name == host)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Flows {
    from: Vec<String>,
    to: Vec<String>,
    #[serde(flatten)]
    outcome: Outcome,
    /// 4 or 6.
    ip_version: Option<u8>,
}

impl Flows {
    /// The senders: hosts' names, `namespace/pod`, ranges, or words such as `other addresses`.
    pub fn from(&self) -> &[String] {
        &self.from
    }

    /// The receivers, in the same form.
    pub fn to(&self) -> &[String] {
        &self.to
    }

    /// The ports.
    pub fn ports(&self) -> impl Iterator<Item = (Transport, RangeInclusive<u16>)> {
        self.outcome.ports.iter().map(|it| (it.protocol, it.first..=it.last))
    }

    /// What the plan's policy does with them.
    pub fn verdict(&self) -> Verdict {
        self.outcome.verdict
    }

    /// In a diff, what policy did with them before.
    pub fn earlier_verdict(&self) -> Option<Verdict> {
        self.outcome.earlier_verdict
    }

    /// The family, if it holds for only one of two.
    pub fn family(&self) -> Option<Family> {
        self.ip_version.map(|version| if version == 4 { Family::V4 } else { Family::V6 })
    }

    /// `Some(true)` if it holds only for ends on one node, and `Some(false)` if only for ends that are not.
    pub fn is_on_one_node(&self) -> Option<bool> {
        self.outcome.same_node
    }
}

impl fmt::Display for Flows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_NAMED: usize = 5;
        let some = |names: &[String]| match names.split_at_checked(MOST_NAMED) {
            Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
            _ => names.join(", "),
        };
        let of_protocol = |stretches: &[Stretch]| {
            let each = stretches.iter().map(|it| match (it.first, it.last) {
                (1, u16::MAX) => "all".to_owned(),
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("{first}-{last}"),
            });
            format!("{} {}", stretches[0].protocol, Vec::from_iter(each).join(","))
        };
        let ports: Vec<_> = self.outcome.ports.chunk_by(|a, b| a.protocol == b.protocol).map(of_protocol).collect();
        write!(f, "{} -> {}: {}", some(&self.from), some(&self.to), ports.join("; "))?;
        self.family().iter().try_for_each(|family| write!(f, " (over {family})"))?;
        self.outcome
            .same_node
            .iter()
            .try_for_each(|it| f.write_str(if *it { " (on one node)" } else { " (between nodes)" }))
    }
}

/// Ends that none of the evaluators tells apart.
struct Class<'s> {
    names: Vec<String>,
    /// For each evaluator, where one of them may be: as a host or an outside address sees that, and as a pod does.
    ends: Vec<[Vec<End<'s>>; 2]>,
    /// The places of the nodes that they are on, as far as those are known.
    nodes: BTreeSet<usize>,
    is_pod: bool,
    is_outside: bool,
}

impl<'s> Class<'s> {
    /// `None` unless each evaluator has an end for it.
    fn of(ends: impl Iterator<Item = Option<End<'s>>>, is_outside: bool) -> Option<Self> {
        let ends: Vec<_> = ends.map(|end| end.map(|end| [vec![end.clone()], vec![end]])).collect::<Option<_>>()?;
        Some(Self { names: Vec::new(), nodes: BTreeSet::new(), is_pod: ends[0][0][0].pod.is_some(), is_outside, ends })
    }
}

fn hosts<'s>(evaluators: &[&'s Evaluator<'_>], family: Family) -> impl Iterator<Item = Class<'s>> {
    let mut classes = BTreeMap::new();
    for (at, host) in evaluators[0].cluster.hosts().enumerate() {
        let class = classes.entry(Vec::from_iter(evaluators.iter().map(|evaluator| evaluator.classes[at])));
        if let Some(class) = class.or_insert_with(|| Class::of(evaluators.iter().map(|it| it.host(at, family)), false))
        {
            class.names.push(host.name().to_string());
            class.nodes.insert(at);
        }
    }
    classes.into_values().flatten()
}

fn running_pods<'s>(evaluators: &[&'s Evaluator<'_>], family: Family) -> Vec<Class<'s>> {
    let subjects: Vec<HashMap<_, _>> =
        evaluators.iter().map(|it| it.pods.iter().map(|(item, pod)| (&item.key, pod)).collect()).collect();
    let (mut classes, mut places) = (Vec::new(), HashMap::new());
    for (item, _) in &evaluators[0].pods {
        let Body::Pod(pod) = &item.body else { continue };
        let address = pod.addresses.iter().copied().find(|address| Family::of(*address) == family);
        let own: Option<Vec<&Subject>> = subjects.iter().map(|subjects| subjects.get(&item.key).copied()).collect();
        let (Some(address), Some(node), Some(own)) = (address, evaluators[0].node_of(pod), own) else { continue };
        let likeness = Vec::from_iter(
            evaluators.iter().map(|it| (it.classes[node], it.partition.number(address), it.holders.get(&address))),
        );
        let place = *places.entry((own.clone(), likeness)).or_insert_with(|| {
            classes.push(Class::of(
                evaluators.iter().zip(own).map(|(evaluator, own)| evaluator.pod(own, node, address)),
                false,
            ));
            classes.len() - 1
        });
        if let Some(class) = &mut classes[place] {
            class.names.push(format!("{}/{}", item.key.namespace, item.name));
            class.nodes.insert(node);
        }
    }
    classes.into_iter().flatten().collect()
}

fn stand_ins<'s>(evaluators: &[&'s Evaluator<'_>], family: Family) -> Vec<Class<'s>> {
    let of_scene =
        |evaluator: &&Evaluator<'_>| StandIn::for_selectors(evaluator, 0..evaluator.ruleset.selectors.all.len());
    let objects = &evaluators[0].policy_objects;
    let stated =
        objects.workloads().chain(evaluators[0].pods.iter().filter_map(|(item, _)| Some((&**item, item.pod()?))));
    let stated: Vec<_> = stated.filter(|(_, pod)| !pod.is_on_host).collect();
    let mut pods: BTreeSet<_> = match stated.iter().any(|(item, _)| item.author == Author::Cluster) {
        true => stated.into_iter().map(|(item, pod)| StandIn::of(item, pod)).collect(),
        false => evaluators.iter().flat_map(of_scene).collect(),
    };
    pods.insert(StandIn::dns());
    let placements: Vec<_> = evaluators.iter().map(|evaluator| Placements::new(evaluator)).collect();
    let class = |pod: StandIn| {
        let ends = evaluators.iter().zip(&placements).map(|(evaluator, placements)| {
            let subject = pod.subject(evaluator);
            [false, true].map(|is_to_pod| placements.ends(evaluator, &subject, family, is_to_pod))
        });
        Class {
            names: vec![pod.to_string()],
            ends: ends.collect(),
            nodes: BTreeSet::new(),
            is_pod: true,
            is_outside: false,
        }
    };
    pods.into_iter().map(class).filter(|class| class.ends.iter().all(|[ends, _]| !ends.is_empty())).collect()
}

fn outside<'s>(evaluators: &[&'s Evaluator<'_>], family: Family) -> impl Iterator<Item = Class<'s>> {
    let likeness = |address| Vec::from_iter(evaluators.iter().map(|evaluator| evaluator.partition.number(address)));
    let is_outside = |range: &Cidr| {
        let is_taken = |evaluator: &&Evaluator<'_>| {
            evaluator.host_at(range.network()).is_some()
                || evaluator.pod_pools(family).any(|pool| !pool.is_vague && pool.range.covers(*range))
        };
        range.family() == family
            && !evaluators.iter().any(is_taken)
            && ![cidr!("127.0.0.0/8"), cidr!("::1/128")].iter().any(|it| it.covers(*range))
    };
    let all: BTreeSet<_> = evaluators
        .iter()
        .flat_map(|evaluator| evaluator.partition.ranges())
        .map(|it| it.0)
        .filter(is_outside)
        .collect();
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    // Of ranges that hold each other, the inner ones are those that the other evaluator tells apart.
    let innermost = all.iter().filter(|range| all.range(**range..).nth(1).is_none_or(|next| !range.covers(*next)));
    innermost.for_each(|range| classes.entry(likeness(range.network())).or_default().push(*range));
    let of_strangers = likeness(family.choose(ip!("240.0.0.1"), ip!("4000::1")));
    classes.into_iter().filter_map(move |(likeness, ranges)| {
        let class = Class::of(
            evaluators.iter().map(|evaluator| Some(evaluator.outside(Cidr::single(ranges[0].network())))),
            true,
        )?;
        let names = if likeness == of_strangers {
            vec!["other addresses".to_owned()]
        } else {
            ranges.iter().map(Cidr::to_string).collect()
        };
        Some(Class { names, ..class })
    })
}

/// For each pair of verdicts that is of interest, the ports that have it.
fn sweep(evaluators: &[&Evaluator<'_>], from: &Class<'_>, to: &Class<'_>, is_local: bool) -> Vec<Outcome> {
    let (view, mut outcomes) = (usize::from(from.is_pod && to.is_pod), Vec::<Outcome>::new());
    for protocol in Transport::ALL {
        let mut next = Some(1);
        while let Some(port) = next {
            let (mut last, mut verdicts) = (u16::MAX, [None; 2]);
            for (at, evaluator) in evaluators.iter().enumerate() {
                let (senders, receivers) = (&from.ends[at][view], &to.ends[at][view]);
                let passes = pairs(senders.len(), receivers.len()).0.map(|(from, to)| {
                    let flow =
                        Flow { from: &senders[from], to: &receivers[to], is_local, protocol: protocol.number(), port };
                    let judgement = path::judge(evaluator, flow);
                    last = last.min(judgement.until);
                    judgement.passes
                });
                verdicts[at] = Some(Verdict::of(Truth::one_of(passes)));
            }
            next = last.checked_add(1);
            let [Some(verdict), earlier_verdict] = verdicts else { continue };
            if verdict == earlier_verdict.unwrap_or(Verdict::Deny) {
                continue;
            }
            let known = outcomes.iter().position(|it| (it.verdict, it.earlier_verdict) == (verdict, earlier_verdict));
            let ports = match known {
                Some(at) => &mut outcomes[at].ports,
                None => {
                    &mut outcomes
                        .push_mut(Outcome { verdict, earlier_verdict, ports: Vec::new(), same_node: None })
                        .ports
                }
            };
            match ports.last_mut() {
                Some(before) if before.protocol == protocol && before.last == port - 1 => before.last = last,
                _ => ports.push(Stretch { protocol, first: port, last }),
            }
        }
    }
    outcomes
}

fn outcomes(evaluators: &[&Evaluator<'_>], from: &Class<'_>, to: &Class<'_>) -> Vec<Outcome> {
    let is_together = !from.nodes.is_disjoint(&to.nodes) && from.ends[0][0][0].station.is_some();
    let is_apart = from.nodes.len() != 1 || from.nodes != to.nodes;
    let polices = |class: &Class<'_>| {
        class.ends.iter().flat_map(|it| &it[1]).flat_map(|it| &it.station).any(|it| it.wiring.polices_transit())
    };
    if !is_together || !is_apart || (from.is_pod && to.is_pod && !polices(from)) {
        return sweep(evaluators, from, to, !is_apart);
    }
    let [together, apart] = [true, false].map(|is_local| sweep(evaluators, from, to, is_local));
    if together == apart {
        return apart;
    }
    let marked = |outcomes: Vec<Outcome>, is_local| {
        outcomes.into_iter().map(move |it| Outcome { same_node: Some(is_local), ..it })
    };
    marked(apart, false).chain(marked(together, true)).collect()
}

/// For each class, whether the evaluators may differ on what it sends, and on what it receives.
fn touched(evaluators: &[&Evaluator<'_>], classes: &[Class<'_>]) -> Vec<[bool; 2]> {
    let is_changed = |at: usize, item: &Item| {
        evaluators
            .get(1 - at)
            .is_none_or(|other| other.policy_objects.find(&item.key).is_none_or(|it| !it.is_like(item)))
    };
    let is_all = evaluators.iter().enumerate().any(|(at, evaluator)| {
        evaluator.wirings.iter().any(|it| it.polices_transit())
            || evaluator.policy_objects.items().any(|item| {
                !matches!(item.body, Body::Policy(..)) && !item.only_describes_pods() && is_changed(at, item)
            })
    });
    let changed = |(at, evaluator): (usize, &&Evaluator<'_>)| {
        Vec::from_iter(evaluator.ruleset.policies.iter().map(|it| is_changed(at, &it.item)))
    };
    let changed: Vec<_> = evaluators.iter().enumerate().map(changed).collect();
    let is_touched = |class: &Class<'_>, direction| {
        let has_changed = |([ends, _], changed): (&[Vec<End<'_>>; 2], &Vec<bool>)| match &ends[0].pod {
            Some(pod) => pod.chain(Stage::Normal, direction).iter().any(|(policy, _)| changed[*policy]),
            None => !class.is_outside,
        };
        is_all || evaluators.len() == 1 || class.ends.iter().zip(&changed).any(has_changed)
    };
    classes.iter().map(|class| [Direction::Egress, Direction::Ingress].map(|it| is_touched(class, it))).collect()
}

/// With one evaluator, all that it may let through. With a second, which is the earlier, all on which they differ.
pub(super) fn between(evaluators: &[&Evaluator<'_>]) -> Vec<Flows> {
    let mut lines = BTreeMap::<_, Vec<Family>>::new();
    let is_used = |family: &Family| evaluators[0].cluster.hosts().any(|host| host.address_of(*family).is_some());
    let families: Vec<_> = Family::BOTH.into_iter().filter(is_used).collect();
    for &family in &families {
        let pods = if evaluators[0].pod_at.is_empty() {
            stand_ins(evaluators, family)
        } else {
            running_pods(evaluators, family)
        };
        let classes: Vec<_> = hosts(evaluators, family).chain(pods).chain(outside(evaluators, family)).collect();
        let (touched, mut table) = (touched(evaluators, &classes), Table::default());
        let peers = Peers::new(
            evaluators,
            &Vec::from_iter(classes.iter().map(|it| it.is_pod.then_some(&it.ends[..]))),
            family,
            |at| touched[at][0],
        );
        // Senders are joined where they have a receiver and an outcome in common, and then receivers likewise.
        let mut by_senders = BTreeMap::<_, Vec<usize>>::new();
        for (to, receiver) in classes.iter().enumerate() {
            let mut by_outcome = BTreeMap::<_, Vec<usize>>::new();
            peers.for_each_crowd(to, |first, all| {
                if (touched[first][0] || touched[to][1]) && !(classes[first].is_outside && receiver.is_outside) {
                    for outcome in outcomes(evaluators, &classes[first], receiver) {
                        by_outcome.entry(table.place(outcome)).or_default().extend(all());
                    }
                }
            });
            by_outcome.values_mut().for_each(|senders| senders.sort_unstable());
            by_outcome.into_iter().for_each(|key| by_senders.entry(key).or_default().push(to));
        }
        let names = |places: &[usize]| {
            let mut names: Vec<_> = places.iter().flat_map(|at| classes[*at].names.iter().cloned()).collect();
            names.sort_unstable();
            names
        };
        for ((outcome, from), to) in by_senders {
            let outcome = &table.all[outcome];
            lines.entry((outcome.verdict, names(&to), names(&from), outcome.clone())).or_default().push(family);
        }
    }
    let flows = |((_, to, from, outcome), own): ((_, _, _, Outcome), Vec<Family>)| Flows {
        from,
        to,
        outcome,
        ip_version: (own != families).then(|| own[0].choose(4, 6)),
    };
    lines.into_iter().map(flows).collect()
}
