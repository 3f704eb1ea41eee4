//! The needs that do not follow from Calico's components: declared flows, a DNS cache on each node, and what the API server calls.

use std::borrow::Cow;
use std::net::IpAddr;

use super::declare::flow::{Ends, FlowEnd, RequiredFlow};
use super::declare::group::Group;
use super::engine::objects::{Body, CALLERS, Item, PolicyObjects};
use super::engine::ruleset;
use super::engine::servers::Server;
use super::needs::{DNS, List, Need, Needs, Origin, Who, places};
use super::stand_in::StandIn;
use crate::calico::common::claims::NameService;
use crate::calico::kinds::policy_rule::Protocol;
use crate::calico::pool::Addressing;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::value::Family;

impl List<'_> {
    /// Has pods ask a cache on their own node, which asks the DNS pods over TCP.
    pub fn use_caches(&mut self, caches: &[IpAddr]) {
        let is_direct = |need: &Need| need.purpose == DNS && matches!((&need.from, &need.to), (Who::Pods, Who::Dns));
        let direct: Vec<_> = self.all.extract_if(.., |need| !caches.is_empty() && is_direct(need)).collect();
        for need in direct {
            self.all.extend(caches.iter().map(|it| Need {
                to: Who::Cache(*it),
                family: Family::of(*it),
                ..need.clone()
            }));
            let onward =
                Need { purpose: "DNS from the nodes' caches", from: self.nodes.clone(), is_vital: true, ..need };
            self.all.extend((onward.protocol == Protocol::TCP).then_some(onward));
        }
    }

    pub fn add_declared(&mut self, api_servers: &[IpAddr]) {
        let cluster = self.cluster;
        let has_family = |who: &Who, family| match who {
            Who::Range(range, _) => range.family() == family,
            Who::Hosts(_, places) => places.iter().any(|at| cluster.host(*at).address_of(family).is_some()),
            _ => cluster.get::<Addressing>().is_some_and(|it| it.gives_pods(family)),
        };
        for flow in cluster.all::<Claim<RequiredFlow>>() {
            let [senders, receivers] = flow.ends.each_ref().map(|end| self.who(end, api_servers));
            for (from, to) in senders.iter().flat_map(|from| receivers.iter().map(move |to| (from, to))) {
                for family in Family::BOTH.into_iter().filter(|it| has_family(from, *it) && has_family(to, *it)) {
                    let need = self.add(flow.purpose.unwrap_or("a required flow"), from, to, flow.port.number());
                    (need.family, need.protocol, need.is_served) = (family, flow.port.transport().number(), false);
                    if flow.purpose.is_none() {
                        need.origin = Origin::Declared(flow.field, flow.is_open);
                    }
                }
            }
        }
    }

    fn who(&self, end: &FlowEnd, api_servers: &[IpAddr]) -> Vec<Who> {
        let cluster = self.cluster;
        match &end.0 {
            Ends::Ranges(ranges) => ranges.iter().map(|range| Who::Range(*range, None)).collect(),
            Ends::Hosts(group @ Group::Role(name)) => {
                vec![Who::Hosts(*group, (0..cluster.hosts().len()).filter(|at| cluster.has_role(*at, name)).collect())]
            }
            Ends::Hosts(Group::ControlPlane) if places(cluster, api_servers).is_empty() => self.each(api_servers, None),
            Ends::Hosts(Group::ControlPlane) => vec![Who::Hosts(Group::ControlPlane, places(cluster, api_servers))],
            Ends::Hosts(_) => vec![self.nodes.clone()],
            Ends::Pods { namespace, labels, account } => vec![Who::Described(StandIn {
                namespace: Some(namespace.to_string()),
                account: account.as_ref().map(ToString::to_string),
                labels: labels.iter().map(|it| (it.key().to_owned(), it.value().to_owned())).collect(),
                ..StandIn::default()
            })],
        }
    }

    fn add_calls(&mut self, objects: &PolicyObjects, api_servers: &[IpAddr]) {
        let callers = CALLERS.into_iter().flat_map(|kind| objects.of_kind(kind));
        let calls = callers
            .filter_map(|item| if let Body::Calls(calls) = &item.body { Some((item.key.kind, calls)) } else { None });
        for (kind, call) in calls.flat_map(|(kind, calls)| calls.iter().map(move |call| (kind, call))) {
            let Some(item) = objects.get("Service", &call.namespace, &call.name) else { continue };
            let Body::Service(service) = &item.body else { continue };
            let port =
                service.ports.iter().find(|it| it.port == call.port.unwrap_or(443) && it.protocol() == Protocol::TCP);
            // One pod stands for its fellows. Those that are cut off may not be ready, so the selector counts.
            let pods =
                port.and_then(|port| service.selected_servers(&call.namespace, port, objects)).unwrap_or_default();
            let Some((Server::Pod(item), port)) = pods.first() else { continue };
            let Some(to) = self.pod(item) else { continue };
            for from in self.each(api_servers, Some(Group::ControlPlane)) {
                let need =
                    self.add(if kind == "APIService" { "an API service" } else { "a webhook" }, &from, &to, *port);
                (need.is_vital, need.origin) = (call.is_vital, Origin::Called);
            }
        }
    }

    fn pod(&self, item: &Item) -> Option<Who> {
        match item.pod()? {
            pod if pod.is_on_host => Some(Who::OneOf([self.cluster.position(pod.node.as_ref()?)?].into())),
            pod => Some(Who::Described(StandIn::of(item, pod))),
        }
    }
}

/// The addresses at which pods are known to ask a cache that a DaemonSet runs.
fn caches(cluster: &ClusterView, objects: &PolicyObjects) -> Vec<IpAddr> {
    let service = objects.get("Service", ruleset::DNS.0, ruleset::DNS.1.1).map(|it| &it.body);
    let asked = match (cluster.get::<NameService>(), service) {
        (Some(stated), _) => &stated.servers[..],
        (None, Some(Body::Service(service))) => &service.cluster_addresses,
        _ => &[],
    };
    objects.workloads().flat_map(|(_, pod)| &pod.caches_at).copied().filter(|it| asked.contains(it)).collect()
}

impl Needs {
    /// These, and those that the objects bring.
    pub(super) fn beside(&self, cluster: &ClusterView, objects: &PolicyObjects) -> Cow<'_, Self> {
        let caches = caches(cluster, objects);
        if caches.is_empty() && CALLERS.iter().all(|kind| objects.of_kind(kind).next().is_none()) {
            return Cow::Borrowed(self);
        }
        let mut list = List::new(cluster, self.all.clone());
        list.use_caches(&caches);
        list.add_calls(objects, &self.api_servers.0);
        Cow::Owned(Self { all: list.all, ..self.clone() })
    }
}
