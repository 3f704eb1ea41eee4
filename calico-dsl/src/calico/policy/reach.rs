//! Answers whether a connection opens, for ends that are given by name or address.

use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use super::answer::{Answer, Decision, Port, Verdict};
use super::engine::evaluator::Evaluator;
use super::engine::objects::{Author, Item};
use super::engine::path::{self, Flow};
use super::engine::trace::{Reason, Step};
use super::engine::truth::Truth;
use super::flows::{self, Flows};
use super::fronts::{Entrance, Front, Plain, Way, runs_proxy};
use super::inputs;
use super::needs::Needs;
use super::places::{Place, UNKNOWN_END, unknown_end};
use super::stand_in::{Placements, pairs};
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::rule::{Error, rules};
use crate::value::Family;

/// The ways that a connection can take, with remarks on them all; or a verdict that needs none.
type Ways = Result<(Vec<Way>, Vec<Plain>), Plain>;

/// The API server's default for `--service-node-port-range`.
const NODE_PORTS: RangeInclusive<u16> = 30000..=32767;

rules! {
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
/// | `shop/web-5d7c`, `shop/web` | the pod of a dump, or a pod of the workload of that name |
/// | `svc/shop/web` | that Service, as the receiver |
/// | `shop/app=web+tier=front`, `shop/*` | a pod with just these labels, or with none, on another node than the other end |
/// | `192.0.2.7` | the Service, host or pod with that address, else a machine outside |
///
/// A host's port may be a NodePort or a hostPort.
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
    evaluator: Evaluator<'a>,
    placements: Placements,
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
        Ok(Self { placements: Placements::new(&evaluator), evaluator })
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
        let remark = |(passes, text): Plain| Decision {
            end: "to",
            verdict: Verdict::of(passes),
            policies: Vec::new(),
            rule: None,
            text: text.to_owned(),
        };
        let (ways, mut remarks) = match self.ways(names, port)? {
            Ok(found) => found,
            Err(plain) => (Vec::new(), vec![plain]),
        };
        let (mut verdicts, mut decisions) = (Vec::new(), Vec::new());
        for (judgement, receiver) in &ways {
            // One way stands for those with the same verdict.
            if !verdicts.contains(&judgement.passes) {
                verdicts.push(judgement.passes);
                for decision in judgement.steps.iter().map(|step| self.decision(step, [names[0], receiver])) {
                    decisions.extend((!decisions.contains(&decision)).then_some(decision));
                }
            }
        }
        decisions.sort_by_key(|decision| !decision.is_at_sender());
        if verdicts.contains(&Truth::Yes) && verdicts.contains(&Truth::No) {
            let text = match ways.iter().all(|(_, receiver)| receiver == names[1]) {
                true => {
                    "the verdict depends on the node that a pod runs on, and on its address; ask for a pod of a dump"
                }
                false => "the verdict depends on the pod that kube-proxy picks, and on the node that is asked",
            };
            remarks.push((Truth::Maybe, text));
        }
        let verdict = Verdict::of(Truth::one_of(verdicts.into_iter().chain(remarks.iter().map(|(passes, _)| *passes))));
        decisions.extend(remarks.into_iter().map(remark));
        Ok(Answer { from: from.to_owned(), to: to.to_owned(), port, verdict, decisions })
    }

    /// The ways that the connection can take, with what else bears on its verdict; or the verdict, if policy has no say.
    fn ways(&self, names: [&str; 2], port: Port) -> Result<Ways, Error> {
        let (evaluator, addresses) = (&self.evaluator, names.map(|it| it.parse::<IpAddr>().ok()));
        let sender = Place::find(evaluator, names[0])?;
        let families =
            Family::BOTH.into_iter().filter(|family| addresses.iter().flatten().all(|it| Family::of(*it) == *family));
        let through = |front: Front<'_>| {
            let mut tried = families.clone().map(|family| front.ways(evaluator, &self.placements, &sender, family));
            let first = tried.next().unwrap_or(Err((Truth::Maybe, "the two ends have no address family in common")));
            let ways = if matches!(first, Err((Truth::Maybe, _))) {
                tried.find(Result::is_ok).unwrap_or(first)
            } else {
                first
            };
            ways.map(|ways| (ways, Vec::new()))
        };
        if let Some((namespace, name)) =
            names[1].strip_prefix("svc/").and_then(|rest| rest.split_once('/')).filter(|it| !it.1.contains('='))
        {
            return Ok(self.service(namespace, name, &sender, port)?.and_then(through));
        }
        let (receiver, loopback) = (Place::find(evaluator, names[1])?, addresses[1].filter(IpAddr::is_loopback));
        match Front::at(evaluator, &receiver, addresses[1], port) {
            Ok(None) => {}
            Ok(Some(front)) => return Ok(through(front)),
            Err(plain) => return Ok(Err(plain)),
        }
        if matches!(&sender, Place::Pod(_, pod, ..) if loopback.is_some() || (pod.is_some() && receiver == sender)) {
            return Ok(Err((Truth::Yes, "allowed, since a pod's connection to itself does not leave the pod")));
        }
        let places = [&sender, &receiver];
        let is_between_pods = places.iter().all(|place| matches!(place, Place::Pod(..)));
        let mut ends = families.clone().map(|family| match (&sender, loopback) {
            (Place::Host(at), Some(address)) => [(); 2].map(|()| Vec::from_iter(evaluator.loopback(*at, address))),
            _ => places.map(|place| place.ends(evaluator, &self.placements, family, is_between_pods)),
        });
        let [senders, receivers] = ends.find(|ends| ends.iter().all(|it| !it.is_empty())).ok_or_else(|| {
            Error::new(
                &UNKNOWN_END,
                format_args!("`{}` and `{}` have no address family in common on the plan's nodes", names[0], names[1]),
            )
        })?;
        let is_local = loopback.is_some() || sender.node().is_some_and(|node| receiver.node() == Some(node));
        let (pairs, is_complete) = pairs(senders.len(), receivers.len());
        let way = |(from, to): (usize, usize)| {
            let flow = Flow {
                from: &senders[from],
                to: &receivers[to],
                is_local,
                protocol: port.transport().number(),
                port: port.number(),
            };
            (path::explain(evaluator, flow), names[1].to_owned())
        };
        let ways: Vec<_> = pairs.map(way).collect();
        let may_be_open = ways.iter().all(|(it, _)| it.passes == Truth::No) && self.may_be_node_port(&receiver, port);
        let remarks = [
            (!is_complete, "there are too many nodes that differ to try each pair"),
            (
                may_be_open,
                "a Service may have this NodePort, which ordinary host policy does not close; give a dump with the Services",
            ),
        ];
        Ok(Ok((ways, remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| (Truth::Maybe, text)).collect())))
    }

    /// Whether a Service that is not known, or that has yet to get its number, may have that port of a node.
    fn may_be_node_port(&self, place: &Place, port: Port) -> bool {
        let services = || self.evaluator.policy_objects.services();
        let is_told = services().any(|(item, _)| item.author == Author::Cluster)
            && services().all(|(_, it)| {
                !it.has_node_ports
                    || !it.cluster_addresses.is_empty()
                    || it.ports.iter().all(|it| it.node_port.is_some())
            });
        !is_told
            && NODE_PORTS.contains(&port.number())
            && matches!(place, Place::Host(at) if runs_proxy(&self.evaluator, *at))
    }

    /// A machine outside comes to a Service through its load balancer, if it can have one.
    fn service(
        &self,
        namespace: &str,
        name: &str,
        sender: &Place,
        port: Port,
    ) -> Result<Result<Front<'_>, Plain>, Error> {
        let services = || self.evaluator.policy_objects.services();
        let found = services().find(|(item, _)| (&*item.key.namespace, &*item.name) == (namespace, name));
        let known = services().map(|(item, _)| format!("svc/{}", item.full_name()));
        let both @ (_, service) = found.ok_or_else(|| unknown_end(&format!("svc/{namespace}/{name}"), known))?;
        let (entrance, addresses) = match sender {
            _ if service.is_alias => {
                return Ok(Err((
                    Truth::Maybe,
                    "this Service is another name for a machine outside; ask for its address",
                )));
            }
            _ if service.is_headless => (Entrance::Direct, &[][..]),
            Place::Outside(_) if service.has_node_ports => (Entrance::External(true), &service.balanced[0][..]),
            _ => (Entrance::Cluster, &service.cluster_addresses[..]),
        };
        // With addresses of both families, it stands for either.
        let address = if let [only] = addresses { Some(*only) } else { None };
        Ok(Front::of_service(&self.evaluator, both, entrance, address, port)
            .ok_or((Truth::No, "lost, since the Service has no such port")))
    }

    /// All TCP, UDP and SCTP connections that open or may open, between all hosts, pods and outside addresses.
    ///
    /// Without a dump's pods, one pod stands for each kind that a selector picks.
    pub fn all(&self) -> Vec<Flows> {
        flows::between(&[&self.evaluator])
    }

    fn decision(&self, step: &Step, [from, to]: [&str; 2]) -> Decision {
        Decision {
            end: if step.site.is_sender { "from" } else { "to" },
            verdict: Verdict::of(step.passes()),
            policies: step.items(&self.evaluator).into_iter().map(Item::full_name).collect(),
            rule: if let Reason::Rule { place, .. } = step.reason { Some(place + 1) } else { None },
            text: step.describe(&self.evaluator, if step.site.is_sender { from } else { to }),
        }
    }
}

impl fmt::Debug for Reachability<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reachability").field("pods", &self.evaluator.pods.len()).finish_non_exhaustive()
    }
}
