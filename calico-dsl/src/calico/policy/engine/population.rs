//! Gives each pod, network set and host endpoint its class, and each node its wiring.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use super::labels::{self, ACCOUNT, ACCOUNT_NAME, Labels, Map, NAMESPACE, NAMESPACE_NAMES, ORCHESTRATOR};
use super::node_labels::Labeller;
use super::objects::{Author, Body, Item, PolicyObjects};
use super::pods::Pod;
use super::ranges::Ranges;
use super::ruleset::Table;
use super::settings::{Configurations, Settings};
use super::subject::{Subject, Subjects, Traits};
use super::truth::Truth;
use super::wiring::{Candidate, Wiring};
use crate::calico::kinds::controllers::{HostEndpointTemplate, HostEndpoints};
use crate::calico::kinds::endpoint::HostEndpointSpec;
use crate::calico::kinds::policy_rule::list;
use crate::calico::kinds::values::Switch;
use crate::calico::members::Members;
use crate::format::container::{Launcher, LauncherKind};
use crate::model::Host;
use crate::model::plan::ClusterView;

/// The label of the endpoints that kube-controllers makes.
pub(crate) const CREATED_BY: (&str, &str) = ("projectcalico.org/created-by", "calico-kube-controllers");

/// The labels of a pod, or with no account those of a namespaced set.
pub(crate) fn in_namespace(
    policy_objects: &PolicyObjects,
    own: &Map,
    namespace: &str,
    account: Option<&str>,
) -> Labels {
    let mut labels = Labels::of(own.clone());
    labels.set(NAMESPACE, namespace);
    NAMESPACE_NAMES.iter().for_each(|key| labels.set(key, namespace));
    labels.inherit(labels::OF_NAMESPACE, policy_objects.get("Namespace", "", namespace).map(|it| &it.labels));
    if let Some(account) = account {
        labels.set(ORCHESTRATOR, "k8s");
        [ACCOUNT, ACCOUNT_NAME].iter().for_each(|key| labels.set(key, account));
        labels
            .inherit(labels::OF_ACCOUNT, policy_objects.get("ServiceAccount", namespace, account).map(|it| &it.labels));
    }
    labels
}

pub(super) struct Builder<'a> {
    pub cluster: &'a ClusterView,
    pub policy_objects: &'a PolicyObjects,
    pub subjects: Subjects<'a>,
    pub holders: HashMap<IpAddr, Vec<Subject>>,
}

impl<'a> Builder<'a> {
    fn hold(&mut self, addresses: &[IpAddr], subject: &Subject) {
        addresses.iter().for_each(|address| self.holders.entry(*address).or_default().push(subject.clone()));
    }

    pub fn sets(&mut self) -> Vec<(Ranges, Subject)> {
        let set = |item: &Arc<Item>| {
            let Body::Set(ranges) = &item.body else { return None };
            let labels = match item.key.namespace.as_str() {
                "" => Labels::of(item.labels.clone()),
                namespace => in_namespace(self.policy_objects, &item.labels, namespace, None),
            };
            let traits = Traits { ports: Some(Vec::new()), profiles: None };
            Some((ranges.iter().copied().collect(), self.subjects.get(labels, traits)))
        };
        self.policy_objects
            .of_kind("GlobalNetworkSet")
            .chain(self.policy_objects.of_kind("NetworkSet"))
            .filter_map(set)
            .collect()
    }

    pub fn pods(&mut self) -> Vec<(Arc<Item>, Subject)> {
        let policy_objects = self.policy_objects;
        let pod = |item: &Arc<Item>| {
            let Body::Pod(Pod { is_on_host: false, account, addresses, ports, .. }) = &item.body else { return None };
            let labels = in_namespace(policy_objects, &item.labels, &item.key.namespace, Some(account));
            let subject = self.subjects.get(labels, Traits { ports: Some(ports.clone()), profiles: None });
            self.hold(addresses, &subject);
            Some((item.clone(), subject))
        };
        policy_objects.of_kind("Pod").filter_map(pod).collect()
    }

    /// The host endpoints that are objects, by node. Those that kube-controllers made follow from its settings instead.
    fn stated_endpoints(&mut self, knows_controller: bool) -> HashMap<&'a str, Vec<Candidate<'a>>> {
        let mut by_node = HashMap::<_, Vec<_>>::new();
        for item in self.policy_objects.of_kind("HostEndpoint") {
            let Body::Endpoint(spec) = &item.body else { continue };
            if knows_controller && item.labels.get(CREATED_BY.0).is_some_and(|value| value == CREATED_BY.1) {
                continue;
            }
            let mut labels = Labels::of(item.labels.clone());
            for profile in list(&spec.profiles).iter().filter_map(|name| self.policy_objects.get("Profile", "", name)) {
                if let Body::Profile(_, inherited) = &profile.body {
                    labels.inherit("", Some(inherited));
                }
            }
            let ports = list(&spec.ports).iter().map(|port| (port.name.clone(), port.protocol.number, port.port));
            let traits =
                Traits { ports: Some(ports.collect()), profiles: Some((list(&spec.profiles).into(), item.author)) };
            let (subject, addresses) = (self.subjects.get(labels, traits), list(&spec.expected_ips).to_vec());
            self.hold(&addresses, &subject);
            let candidate = Candidate { name: item.name.clone(), interface: spec.interface(), addresses, subject };
            by_node.entry(spec.node.as_deref().unwrap_or_default()).or_default().push(candidate);
        }
        by_node
    }

    /// An endpoint that kube-controllers makes for a node with these labels.
    fn automatic(&mut self, mut labels: Labels, more: Option<&Map>) -> Subject {
        more.into_iter().flatten().for_each(|(key, value)| labels.set(key, value));
        labels.set(CREATED_BY.0, CREATED_BY.1);
        let profiles = Some((vec![HostEndpointSpec::ALLOW.to_owned()], Author::Cluster));
        self.subjects.get(labels, Traits { ports: Some(Vec::new()), profiles })
    }

    fn of_template(&mut self, host: &Host, labels: &Labels, template: &HostEndpointTemplate) -> Option<Candidate<'a>> {
        let is_inside = |address: &IpAddr| list(&template.interface_cidrs).iter().any(|range| range.contains(*address));
        let (addresses, has_pattern) =
            (Vec::from_iter(host.addresses().filter(is_inside)), template.interface_pattern.is_some());
        let is_selected = template.node_selector.as_ref().is_none_or(|it| labels.meet(&it.expression("")) != Truth::No);
        (is_selected && (has_pattern || !addresses.is_empty())).then(|| {
            let subject = self.automatic(labels.clone(), template.labels.as_ref());
            self.hold(&addresses, &subject);
            let name = format!("{}-{}-auto-hep", host.name(), template.generate_name.as_deref().unwrap_or_default());
            // Which interfaces a pattern fits is not known.
            Candidate { name, interface: None, addresses: if has_pattern { Vec::new() } else { addresses }, subject }
        })
    }

    /// The settings and the wirings that nodes have, and each host's place among the wirings.
    pub fn nodes(&mut self) -> (Vec<Settings>, Vec<Wiring>, Vec<Option<usize>>) {
        let (cluster, policy_objects, controller) =
            (self.cluster, self.policy_objects, self.policy_objects.automatic_endpoints());
        let mut stated = self.stated_endpoints(controller.is_some());
        let HostEndpoints { auto_create, create_default_host_endpoint, templates } = controller.unwrap_or_default();
        let is_automatic = auto_create == Some(Switch::Enabled);
        let has_default = is_automatic && create_default_host_endpoint != Some(Switch::Disabled);
        let templates = templates.filter(|_| is_automatic).unwrap_or_default();
        let configurations = Configurations::new(policy_objects);

        let of_templates = templates.iter().filter_map(|template| template.node_selector.as_ref());
        let of_selectors =
            of_templates.chain(configurations.selectors()).flat_map(|it| Vec::from_iter(it.matcher().keys()));
        let of_policies = self.subjects.keys.iter().copied().filter(|_| is_automatic);
        let mut labeller = Labeller::new(cluster, policy_objects, of_policies.chain(of_selectors).collect());

        let (mut choices, mut wirings) = (Table::default(), Table::default());
        choices.place(Vec::new());
        let (mut automatic, mut last) = (None, None);
        let mut nodes = vec![None; cluster.hosts().len()];
        let launchers: Vec<_> = cluster.per_host::<Launcher>().collect();
        for (at, host, _) in cluster.get::<Members>().into_iter().flat_map(|members| members.nodes(cluster)) {
            let (labels, is_new) = labeller.of(at, host);
            if is_new && has_default {
                automatic = Some(self.automatic(labels.clone(), None));
            }
            let chosen = configurations.for_node(host, labels);
            let mut wiring = Wiring {
                all: automatic.clone(),
                automatic: automatic.clone(),
                settings: if chosen.is_empty() { 0 } else { choices.place(chosen) },
                may_drop_forwarded: launchers[at].is_some_and(|launcher| launcher.kind() == LauncherKind::Docker),
                ..Wiring::default()
            };
            let mut candidates =
                if stated.is_empty() { None } else { stated.remove(host.name().as_str()) }.unwrap_or_default();
            candidates.extend(templates.iter().filter_map(|template| self.of_template(host, labels, template)));
            if !candidates.is_empty() {
                let name = format!("{}-auto-hep", host.name());
                let (interface, addresses) = (Some("*"), Vec::new());
                candidates.extend(automatic.clone().map(|subject| Candidate { name, interface, addresses, subject }));
                wiring.bind(host, candidates);
            }
            nodes[at] = Some(match &last {
                Some((known, place)) if *known == wiring => *place,
                _ => last.insert((wiring.clone(), wirings.place(wiring))).1,
            });
        }
        let settings = choices.all.iter().map(|chosen| Settings::new(cluster, &configurations.specs(chosen)));
        (settings.collect(), wirings.all, nodes)
    }
}
