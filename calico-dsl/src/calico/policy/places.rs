//! Finds the host, the pod or the machine that a name or an address stands for.

use std::net::IpAddr;

use super::engine::ends::End;
use super::engine::evaluator::Evaluator;
use super::engine::labels::Map;
use super::engine::objects::{Item, WORKLOADS};
use super::engine::subject::Subject;
use super::stand_in::{Placements, StandIn};
use crate::rule::{Error, nearest, rules};
use crate::value::{Cidr, Family, Label, Name};

rules! {
    UNKNOWN_END = error(
        "reach-unknown-end",
        "this end of the connection cannot be found",
        "give a planned host's name, an address, `NAMESPACE/KEY=VALUE`, or with a dump that has it `NAMESPACE/POD`, \
         `NAMESPACE/WORKLOAD` or `svc/NAMESPACE/SERVICE`",
        "A plan knows its hosts, and a dump the pods, the workloads and the Services",
    );
}

/// An end, before the connection's family is chosen.
#[derive(PartialEq)]
pub(super) enum Place {
    Host(usize),
    /// Whichever node runs a workload that is on its host's network.
    AnyHost,
    /// With its place among the evaluator's pods, its node if that is planned, and its addresses, as far as it has them.
    Pod(Subject, Option<usize>, Option<usize>, Vec<IpAddr>),
    Outside(Cidr),
}

pub(super) fn unknown_end(text: &str, known: impl Iterator<Item = String>) -> Error {
    let known: Vec<_> = known.collect();
    let hint = nearest(text, known.iter().map(String::as_str)).map(|it| format!("; the nearest is `{it}`"));
    Error::new(&UNKNOWN_END, format_args!("`{text}`{}", hint.unwrap_or_default()))
}

impl Place {
    pub fn find(evaluator: &Evaluator<'_>, text: &str) -> Result<Self, Error> {
        let (cluster, objects) = (evaluator.cluster, &evaluator.policy_objects);
        if let Ok(address) = text.parse() {
            return Ok(Self::at(evaluator, address));
        }
        let Some((namespace, name)) = text.split_once('/') else {
            let at = cluster.position(&text.to_ascii_lowercase());
            let at = at.or_else(|| cluster.hosts().position(|it| it.inventory_name() == text));
            return at
                .map(Self::Host)
                .ok_or_else(|| unknown_end(text, cluster.hosts().map(|it| it.name().to_string())));
        };
        let mut named = ["Pod"].into_iter().chain(WORKLOADS).filter_map(|kind| objects.get(kind, namespace, name));
        let described = || Some(Self::Pod(described(namespace, name)?.subject(evaluator), None, None, Vec::new()));
        let known = || evaluator.pods.iter().map(|(it, _)| &**it).chain(objects.workloads().map(|(it, _)| it));
        named
            .find_map(|item| Self::of(evaluator, item))
            .or_else(described)
            .ok_or_else(|| unknown_end(text, known().map(Item::full_name)))
    }

    pub fn at(evaluator: &Evaluator<'_>, address: IpAddr) -> Self {
        let is_in_pool =
            evaluator.pod_pools(Family::of(address)).any(|pool| !pool.is_vague && pool.range.contains(address));
        match (evaluator.host_at(address), evaluator.pod_at.get(&address)) {
            (Some(at), _) => Self::Host(at),
            (_, Some(at)) => Self::running(evaluator, *at),
            _ if is_in_pool => Self::Pod(StandIn::unknown(evaluator), None, None, vec![address]),
            _ => Self::Outside(Cidr::single(address)),
        }
    }

    /// For a pod or a workload.
    pub fn of(evaluator: &Evaluator<'_>, item: &Item) -> Option<Self> {
        let pod = item.pod()?;
        if let Ok(at) = evaluator.pods.binary_search_by(|(it, _)| it.key.cmp(&item.key)) {
            return Some(Self::running(evaluator, at));
        }
        if !pod.is_on_host {
            return Some(Self::Pod(
                StandIn::of(item, pod).subject(evaluator),
                None,
                evaluator.node_of(pod),
                Vec::new(),
            ));
        }
        let planned = pod.node.as_ref().and_then(|node| evaluator.cluster.position(node)).map(Self::Host);
        Some(planned.or(pod.addresses.first().map(|it| Self::Outside(Cidr::single(*it)))).unwrap_or(Self::AnyHost))
    }

    fn running(evaluator: &Evaluator<'_>, at: usize) -> Self {
        let (item, subject) = &evaluator.pods[at];
        let node = item.pod().and_then(|pod| evaluator.node_of(pod));
        Self::Pod(subject.clone(), Some(at), node, item.pod().map(|pod| pod.addresses.clone()).unwrap_or_default())
    }

    pub fn node(&self) -> Option<usize> {
        match self {
            Self::Host(at) => Some(*at),
            Self::Pod(_, _, node, _) => *node,
            Self::AnyHost | Self::Outside(_) => None,
        }
    }

    /// Wherever it may be, as far as that can matter.
    pub fn ends<'s>(
        &self,
        evaluator: &'s Evaluator<'_>,
        placements: &Placements,
        family: Family,
        is_between_pods: bool,
    ) -> Vec<End<'s>> {
        match self {
            Self::Pod(pod, _, None, addresses) if addresses.is_empty() => {
                placements.ends(evaluator, pod, family, is_between_pods)
            }
            Self::Pod(_, _, None, _) | Self::AnyHost => {
                placements.nodes().iter().flat_map(|at| self.on(evaluator, *at, family)).collect()
            }
            Self::Host(at) | Self::Pod(_, _, Some(at), _) => self.on(evaluator, *at, family),
            Self::Outside(range) => Vec::from_iter((range.family() == family).then(|| evaluator.outside(*range))),
        }
    }

    /// As it is on the node at that place.
    pub fn on<'s>(&self, evaluator: &'s Evaluator<'_>, node: usize, family: Family) -> Vec<End<'s>> {
        match self {
            Self::Pod(pod, .., addresses) if addresses.is_empty() => evaluator.unplaced(pod, &[node], family),
            Self::Pod(pod, .., addresses) => {
                let own = addresses.iter().find(|it| Family::of(**it) == family);
                Vec::from_iter(own.and_then(|address| evaluator.pod(pod, node, *address)))
            }
            _ => Vec::from_iter(evaluator.host(node, family)),
        }
    }
}

/// The pod that `KEY=VALUE+KEY=VALUE` or `*` describes.
fn described(namespace: &str, labels: &str) -> Option<StandIn> {
    let label = |text: &str| text.parse::<Label>().ok().map(|label| (label.key().to_owned(), label.value().to_owned()));
    let labels: Map = labels.split('+').filter(|_| labels != "*").map(label).collect::<Option<_>>()?;
    let namespace = Some(namespace.parse::<Name>().ok()?.to_string());
    let (pod, dns) =
        (StandIn { namespace, account: Some("default".to_owned()), labels, ..StandIn::default() }, StandIn::dns());
    Some(if (&pod.namespace, &pod.labels) == (&dns.namespace, &dns.labels) { dns } else { pod })
}
