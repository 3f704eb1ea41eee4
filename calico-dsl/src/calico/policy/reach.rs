//! Answers whether a connection opens, for ends that are given by name or address.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;

use super::answer::{Answer, Decision, Port, Verdict};
use super::engine::ends::End;
use super::engine::evaluator::Evaluator;
use super::engine::labels::Map;
use super::engine::objects::{Body, Item, Pod};
use super::engine::path::{self, Flow};
use super::engine::subject::Subject;
use super::engine::trace::{Reason, Step};
use super::engine::truth::Truth;
use super::flows::{self, Flows};
use super::inputs;
use super::needs::Needs;
use super::stand_in::{Placements, StandIn, pairs};
use crate::calico::pool::ClusterNetwork;
use crate::format::kubernetes::Object;
use crate::model::{Manifest, Plan};
use crate::rule::{Error, nearest, rules};
use crate::value::{Cidr, Family, Label, Name};

rules! {
    UNKNOWN_END = error(
        "reach-unknown-end",
        "this end of the connection cannot be found",
        "give a planned host's name, an address, `NAMESPACE/POD` with a dump that has the pod, or `NAMESPACE/KEY=VALUE`",
        "A plan knows its hosts, and a dump the pods",
    );
    UNSUPPORTED = error(
        "reach-needs-current-calico",
        "policy is evaluated only for Calico 3.24 and later",
        "state Calico 3.24 or later, and give the cluster a datastore",
        "Earlier releases differ in their failsafes and host endpoints",
    );
}

/// What a plan's policy lets through, ready for many questions.
///
/// An end of a connection is written as one of these:
///
/// | End | Stands for |
/// |---|---|
/// | `w1` | the planned host's own processes, and its pods on the host's network |
/// | `shop/web-5d7c` | the pod of a dump, or a pod of the plan's own workload of that name |
/// | `shop/app=web+tier=front`, `shop/*` | a pod with just these labels, or with none, on another node than the other end |
/// | `192.0.2.7` | the host or pod with that address, else a machine outside |
///
/// ```
/// use calico_dsl::calico::policy::{NetworkPolicy, Peer, Rule, Verdict, labels};
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Node { runtime: Containerd }
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Site { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, db: NetworkPolicy, nodes: Nodes<Node> }
///
/// let from_web = Rule::allow().tcp(5432).from(Peer::selected(labels!("app == 'web'")));
/// let plan = Site::builder()
///     .db(NetworkPolicy::new(name!("shop"), name!("db"), labels!("app == 'db'")).with_ingress(from_web))
///     .nodes(Node::builder().build().on([Host::new(name!("n1"), ip!("10.0.0.11"))]))
///     .build()
///     .plan()?;
/// let network = plan.reachability()?;
/// assert_eq!(network.reach("shop/app=web", "shop/app=db", 5432)?.verdict(), Verdict::Allow);
/// assert_eq!(network.reach("ops/app=web", "shop/app=db", 5432)?.verdict(), Verdict::Deny);
/// # Ok::<(), calico_dsl::Error>(())
/// ```
pub struct Reachability<'a> {
    plan: &'a Plan,
    evaluator: Evaluator<'a>,
    placements: Placements,
    /// Places in the evaluator's pods.
    pods_by_address: HashMap<IpAddr, usize>,
}

/// An end, before the connection's family is chosen.
#[derive(PartialEq)]
enum Place {
    Host(usize),
    /// With its place among the evaluator's pods, its node if that is planned, and its addresses, as far as it has them.
    Pod(Subject, Option<usize>, Option<usize>, Vec<IpAddr>),
    Outside(IpAddr),
}

impl Plan {
    /// Whether policy lets a new connection through, and why. [`Reachability`] says how the ends are written.
    ///
    /// # Errors
    ///
    /// Fails as [`reachability`](Self::reachability) and [`Reachability::reach`] do.
    pub fn reach(&self, from: &str, to: &str, port: impl Into<Port>) -> Result<Answer, Error> {
        self.reachability()?.reach(from, to, port)
    }

    /// The plan's policy, prepared once for many questions.
    ///
    /// # Errors
    ///
    /// Fails for a cluster without Calico, or with one before 3.24.
    pub fn reachability(&self) -> Result<Reachability<'_>, Error> {
        Reachability::new(self, [])
    }
}

impl<'a> Reachability<'a> {
    pub(crate) fn new<'o>(plan: &'a Plan, live: impl IntoIterator<Item = &'o Object>) -> Result<Self, Error> {
        let cluster = plan.cluster();
        let platform = Needs::of(cluster).and_then(|needs| inputs::platform(cluster, &needs));
        let platform = platform.ok_or_else(|| Error::new(&UNSUPPORTED, ""))?;
        let evaluator = Evaluator::new(cluster, &platform, inputs::planned(cluster, plan.manifests(), live));
        let addresses =
            evaluator.pods.iter().enumerate().flat_map(|(at, (item, _))| {
                pod_of(item).into_iter().flat_map(|it| &it.addresses).map(move |it| (*it, at))
            });
        Ok(Self { plan, placements: Placements::new(&evaluator), pods_by_address: addresses.collect(), evaluator })
    }

    /// Whether policy lets a new connection through, and why. It does not ask whether there is a route, or a listener.
    ///
    /// The connection is of the family of an end that is an address. Otherwise it is IPv4, if both ends have that.
    ///
    /// # Errors
    ///
    /// Fails if an end cannot be found, or if the two have no family in common.
    pub fn reach(&self, from: &str, to: &str, port: impl Into<Port>) -> Result<Answer, Error> {
        let (names, port) = ([from.trim(), to.trim()], port.into());
        let answer = |verdict, decisions| Answer { from: from.to_owned(), to: to.to_owned(), port, verdict, decisions };
        let remark = |verdict, text: &str| Decision {
            end: "to",
            verdict,
            policies: Vec::new(),
            rule: None,
            text: text.to_owned(),
        };
        let plain = |verdict, text| answer(verdict, vec![remark(verdict, text)]);
        let (places, addresses) =
            ([self.find(names[0])?, self.find(names[1])?], names.map(|it| it.parse::<IpAddr>().ok()));
        let services = self.plan.cluster().get::<ClusterNetwork>().map_or(&[][..], |network| &network.services);
        let loopback = addresses[1].filter(IpAddr::is_loopback);
        match &places {
            [_, Place::Outside(address)] if services.iter().any(|range| range.contains(*address)) => {
                return Ok(plain(
                    Verdict::Unknown,
                    "this is a Service's address; ask for one of its pods, and the target port",
                ));
            }
            [Place::Pod(_, pod, ..), other] if loopback.is_some() || (pod.is_some() && *other == places[0]) => {
                return Ok(plain(Verdict::Allow, "allowed, since a pod's connection to itself does not leave the pod"));
            }
            _ => {}
        }
        let is_between_pods = places.iter().all(|place| matches!(place, Place::Pod(..)));
        let families =
            Family::BOTH.into_iter().filter(|family| addresses.iter().flatten().all(|it| Family::of(*it) == *family));
        let mut ends = families.map(|family| match (&places[0], loopback) {
            (Place::Host(at), Some(address)) => [(); 2].map(|()| Vec::from_iter(self.evaluator.loopback(*at, address))),
            _ => places.each_ref().map(|place| self.ends(place, family, is_between_pods)),
        });
        let [senders, receivers] = ends.find(|ends| ends.iter().all(|it| !it.is_empty())).ok_or_else(|| {
            Error::new(
                &UNKNOWN_END,
                format_args!("`{}` and `{}` have no address family in common on the plan's nodes", names[0], names[1]),
            )
        })?;
        let is_local = loopback.is_some() || places[0].node().is_some_and(|node| places[1].node() == Some(node));
        let (pairs, is_complete) = pairs(senders.len(), receivers.len());
        let (mut verdicts, mut decisions) = (Vec::from_iter((!is_complete).then_some(Truth::Maybe)), Vec::new());
        for (from, to) in pairs.map(|(from, to)| (&senders[from], &receivers[to])) {
            let flow = Flow { from, to, is_local, protocol: port.transport().number(), port: port.number() };
            let judgement = path::explain(&self.evaluator, flow);
            // One placement of a pod stands for those with the same verdict.
            if !verdicts.contains(&judgement.passes) {
                verdicts.push(judgement.passes);
                for decision in judgement.steps.iter().map(|step| self.decision(step, names)) {
                    decisions.extend((!decisions.contains(&decision)).then_some(decision));
                }
            }
        }
        decisions.sort_by_key(|decision| !decision.is_at_sender());
        if verdicts.contains(&Truth::Yes) && verdicts.contains(&Truth::No) {
            let text =
                "the verdict depends on the node that a pod runs on, and on its address; ask for a pod of a dump";
            decisions.push(remark(Verdict::Unknown, text));
        }
        Ok(answer(Verdict::of(Truth::one_of(verdicts)), decisions))
    }

    /// All TCP, UDP and SCTP connections that open or may open, between all hosts, pods and outside addresses.
    ///
    /// Without a dump's pods, one pod stands for each kind that a selector picks.
    pub fn all(&self) -> Vec<Flows> {
        flows::between(&[&self.evaluator])
    }

    fn decision(&self, step: &Step, [from, to]: [&str; 2]) -> Decision {
        let name = |item: &Item| {
            if item.key.namespace.is_empty() {
                item.name.clone()
            } else {
                format!("{}/{}", item.key.namespace, item.name)
            }
        };
        Decision {
            end: if step.site.is_sender { "from" } else { "to" },
            verdict: Verdict::of(step.passes()),
            policies: step.items(&self.evaluator).into_iter().map(name).collect(),
            rule: if let Reason::Rule { place, .. } = step.reason { Some(place + 1) } else { None },
            text: step.describe(&self.evaluator, if step.site.is_sender { from } else { to }),
        }
    }

    fn ends(&self, place: &Place, family: Family, is_between_pods: bool) -> Vec<End<'_>> {
        let evaluator = &self.evaluator;
        match place {
            Place::Host(at) => Vec::from_iter(evaluator.host(*at, family)),
            Place::Outside(address) => vec![evaluator.outside(Cidr::single(*address))],
            Place::Pod(pod, _, node, addresses) => match (node, addresses.iter().find(|it| Family::of(**it) == family))
            {
                (_, None) if !addresses.is_empty() => Vec::new(),
                (Some(node), Some(address)) => Vec::from_iter(evaluator.pod(pod, *node, *address)),
                (Some(node), None) => evaluator.unplaced(pod, &[*node], family),
                (None, None) => self.placements.ends(evaluator, pod, family, is_between_pods),
                (None, Some(address)) => {
                    let nodes = self.placements.ends(evaluator, pod, family, is_between_pods);
                    nodes.iter().filter_map(|end| evaluator.pod(pod, end.node()?, *address)).collect()
                }
            },
        }
    }

    fn running(&self, at: usize) -> Place {
        let (item, subject) = &self.evaluator.pods[at];
        let node = pod_of(item).and_then(|pod| self.evaluator.node_of(pod));
        Place::Pod(subject.clone(), Some(at), node, pod_of(item).map(|pod| pod.addresses.clone()).unwrap_or_default())
    }

    fn find(&self, text: &str) -> Result<Place, Error> {
        let (evaluator, cluster) = (&self.evaluator, self.plan.cluster());
        let missing = |known: &mut dyn Iterator<Item = String>| {
            let known: Vec<_> = known.collect();
            let hint = nearest(text, known.iter().map(String::as_str)).map(|it| format!("; the nearest is `{it}`"));
            Error::new(&UNKNOWN_END, format_args!("`{text}`{}", hint.unwrap_or_default()))
        };
        if let Ok(address) = text.parse::<IpAddr>() {
            let is_in_pool =
                evaluator.pod_pools(Family::of(address)).any(|pool| !pool.is_vague && pool.range.contains(address));
            return Ok(match (evaluator.host_at(address), self.pods_by_address.get(&address)) {
                (Some(at), _) => Place::Host(at),
                (_, Some(at)) => self.running(*at),
                _ if is_in_pool => Place::Pod(StandIn::unknown(evaluator), None, None, vec![address]),
                _ => Place::Outside(address),
            });
        }
        let Some((namespace, name)) = text.split_once('/') else {
            let at = cluster
                .position(&text.to_ascii_lowercase())
                .or_else(|| cluster.hosts().position(|it| it.inventory_name() == text));
            return at
                .map(Place::Host)
                .ok_or_else(|| missing(&mut cluster.hosts().map(|host| host.name().to_string())));
        };
        if let Ok(at) =
            evaluator.pods.binary_search_by(|(it, _)| (&*it.key.namespace, &*it.key.name).cmp(&(namespace, name)))
        {
            return Ok(self.running(at));
        }
        let on_host =
            evaluator.policy_objects.get("Pod", namespace, name).and_then(|item| pod_of(item)).and_then(|pod| {
                let planned = pod.node.as_ref().and_then(|node| cluster.position(node)).map(Place::Host);
                planned.or(pod.addresses.first().copied().map(Place::Outside))
            });
        let described = || {
            let pod = described(namespace, name).or_else(|| of_workload(self.plan.manifests(), namespace, name))?;
            Some(Place::Pod(pod.subject(evaluator), None, None, Vec::new()))
        };
        on_host.or_else(described).ok_or_else(|| {
            missing(&mut evaluator.pods.iter().map(|(it, _)| format!("{}/{}", it.key.namespace, it.name)))
        })
    }
}

impl Place {
    fn node(&self) -> Option<usize> {
        match self {
            Self::Host(at) => Some(*at),
            Self::Pod(_, _, node, _) => *node,
            Self::Outside(_) => None,
        }
    }
}

fn pod_of(item: &Item) -> Option<&Pod> {
    if let Body::Pod(pod) = &item.body { Some(pod) } else { None }
}

/// The pod that `KEY=VALUE+KEY=VALUE` or `*` describes.
fn described(namespace: &str, labels: &str) -> Option<StandIn> {
    let label = |text: &str| text.parse::<Label>().ok().map(|label| (label.key().to_owned(), label.value().to_owned()));
    let labels: Map = labels.split('+').filter(|_| labels != "*").map(label).collect::<Option<_>>()?;
    let namespace = Some(namespace.parse::<Name>().ok()?.to_string());
    let pod = StandIn { namespace, account: Some("default".to_owned()), labels };
    Some(if (&pod.namespace, &pod.labels) == (&StandIn::dns().namespace, &StandIn::dns().labels) {
        StandIn::dns()
    } else {
        pod
    })
}

/// A pod of one of the plan's workloads, unless those are on their hosts' network.
fn of_workload(manifests: &[Manifest], namespace: &str, name: &str) -> Option<StandIn> {
    let named = manifests
        .iter()
        .flat_map(Manifest::objects)
        .filter(|it| (it.namespace().unwrap_or("default"), it.name()) == (namespace, name));
    named.into_iter().find_map(|workload| {
        let spec = workload.pod_spec().filter(|spec| spec["hostNetwork"] != true)?;
        let labels = ["/spec/template/metadata/labels", "/spec/jobTemplate/spec/template/metadata/labels"];
        Some(StandIn {
            namespace: Some(namespace.to_owned()),
            account: Some(spec["serviceAccountName"].as_str().unwrap_or("default").to_owned()),
            labels: labels.iter().find_map(|pointer| workload.data().get(pointer)).unwrap_or_default(),
        })
    })
}

impl fmt::Debug for Reachability<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reachability").field("pods", &self.evaluator.pods.len()).finish_non_exhaustive()
    }
}
