//! The objects of a cluster that decide what policy does, each read once.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::convert;
use super::labels::Map;
use super::pods::Pod;
use super::services::{Call, ProxySettings, Service, Subset};
use crate::calico::kinds::cluster_policy::ClusterPolicySpec;
use crate::calico::kinds::controllers::HostEndpoints;
use crate::calico::kinds::endpoint::{HostEndpointSpec, SetSpec};
use crate::calico::kinds::kubernetes_policy::KubernetesPolicySpec;
use crate::calico::kinds::policy::{Direction, PolicySpec, TierSpec};
use crate::calico::kinds::policy_rule::{RuleSpec, list};
use crate::calico::kinds::pool::TunnelMode;
use crate::format::kubernetes::Object;
use crate::format::merge;
use crate::value::Cidr;

/// The kind under which Kubernetes' NetworkPolicy is kept, which is Felix's name for it too.
pub(crate) const KUBERNETES_POLICY: &str = "KubernetesNetworkPolicy";

/// The kinds that make pods from a template.
pub(crate) const WORKLOADS: [&str; 6] = ["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "StatefulSet"];

/// The kinds that have the API server call a Service.
pub(crate) const CALLERS: [&str; 3] = ["APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// Who has stated an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Author {
    /// A typed component in that field.
    Typed(&'static str),
    /// A manifest in that field.
    Raw(&'static str),
    /// A dump, or an earlier tree.
    Cluster,
}

impl Author {
    pub fn field(self) -> &'static str {
        if let Self::Typed(field) | Self::Raw(field) = self { field } else { "" }
    }
}

/// What tells objects apart, whichever release has stored them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
}

impl Key {
    /// `None` for a kind that has no bearing on policy.
    pub fn of(object: &Object) -> Option<Self> {
        let (kinds, namespaced): (&[_], &[_]) = match object.group() {
            "projectcalico.org" => (
                &[
                    "FelixConfiguration",
                    "GlobalNetworkPolicy",
                    "GlobalNetworkSet",
                    "HostEndpoint",
                    "IPPool",
                    "KubeControllersConfiguration",
                    "Profile",
                    "Tier",
                ],
                &["NetworkPolicy", "NetworkSet"],
            ),
            "" if (object.namespace(), object.name()) == (Some("kube-system"), "kube-proxy") => {
                (&[], &["ConfigMap", "ServiceAccount"])
            }
            "" => (&["Namespace", "Node"], &["Endpoints", "Pod", "Service", "ServiceAccount"]),
            "apps" | "batch" => (&[], &WORKLOADS),
            "admissionregistration.k8s.io" | "apiregistration.k8s.io" => (&CALLERS, &[]),
            KubernetesPolicySpec::GROUP => (&[], &["NetworkPolicy"]),
            ClusterPolicySpec::GROUP => (&ClusterPolicySpec::KINDS, &[]),
            _ => return None,
        };
        let mut kind = *kinds.iter().chain(namespaced).find(|kind| **kind == object.kind())?;
        let namespace = if namespaced.contains(&kind) { object.namespace().unwrap_or("default") } else { "" };
        let mut name = object.name();
        if object.group() == KubernetesPolicySpec::GROUP {
            kind = KUBERNETES_POLICY;
        } else if let Some(copied) = name.strip_prefix("knp.default.").filter(|_| kind == "NetworkPolicy") {
            // On etcd, this is the controller's copy of one of Kubernetes' policies.
            (kind, name) = (KUBERNETES_POLICY, copied);
        } else if kind.ends_with("Policy") {
            name = name.strip_prefix("default.").unwrap_or(name);
        }
        Some(Self { kind, namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.kind == KUBERNETES_POLICY { "Kubernetes NetworkPolicy" } else { self.kind };
        write!(f, "{kind} `{}{}{}`", self.namespace, if self.namespace.is_empty() { "" } else { "/" }, self.name)
    }
}

#[derive(Debug)]
pub(crate) struct Item {
    pub key: Key,
    /// The name as it is written, which breaks ties of order.
    pub name: String,
    pub author: Author,
    pub labels: Map,
    /// When a FelixConfiguration was made, if it exists yet.
    pub created: Option<String>,
    pub body: Body,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Body {
    /// With the places in the original of the rules of a converted policy.
    Policy(Box<PolicySpec>, Option<[Vec<usize>; 2]>),
    Profile(Box<PolicySpec>, Map),
    Tier(TierSpec),
    Set(Vec<Cidr>),
    Endpoint(HostEndpointSpec),
    Pool(Pool),
    /// A `spec` of which several authors each state some fields.
    Settings(Value),
    /// The addresses of the node's tunnels.
    Node(Vec<IpAddr>),
    /// A pod, or the template of a workload.
    Pod(Pod),
    Service(Service),
    /// What stands behind a Service.
    Backends(Vec<Subset>),
    Calls(Vec<Call>),
    Proxy(ProxySettings),
    /// Only the labels matter.
    Labelled,
    /// It may allow or deny anything.
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pool {
    pub cidr: Cidr,
    pub ipip_mode: Option<TunnelMode>,
    pub vxlan_mode: Option<TunnelMode>,
    pub nat_outgoing: Option<bool>,
    pub allowed_uses: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Whole<S> {
    metadata: Metadata,
    spec: Option<S>,
}

#[derive(Deserialize)]
struct Metadata {
    labels: Option<Map>,
    annotations: Option<Map>,
}

type Ignored = serde::de::IgnoredAny;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProfileSpec {
    ingress: Option<Vec<RuleSpec>>,
    egress: Option<Vec<RuleSpec>>,
    labels_to_apply: Option<Map>,
}

/// The labels, and what `make` makes of the `spec`.
fn read<S: DeserializeOwned + Default>(
    object: &Object,
    make: impl FnOnce(S) -> Option<Body>,
) -> Option<(Option<Map>, Body)> {
    let whole: Whole<S> = object.data().typed().ok()?;
    Some((whole.metadata.labels, make(whole.spec.unwrap_or_default())?))
}

fn read_node(object: &Object) -> Option<(Option<Map>, Body)> {
    let metadata = object.data().typed::<Whole<Ignored>>().ok()?.metadata;
    let is_tunnel = |key: &str| key.starts_with("projectcalico.org/") && key.ends_with("TunnelAddr");
    let annotations = metadata.annotations.into_iter().flatten().filter(|(key, _)| is_tunnel(key));
    Some((metadata.labels, Body::Node(annotations.filter_map(|(_, address)| address.parse().ok()).collect())))
}

impl Item {
    pub fn read(object: &Object, author: Author) -> Option<Self> {
        let key = Key::of(object)?;
        let read = match key.kind {
            KUBERNETES_POLICY if object.group() == KubernetesPolicySpec::GROUP => read(object, |original| {
                convert::to_calico(&original).ok().map(|(spec, places)| Body::Policy(spec.into(), Some(places)))
            }),
            "GlobalNetworkPolicy" | "NetworkPolicy" | KUBERNETES_POLICY => {
                read(object, |spec| Some(Body::Policy(spec, None)))
            }
            "Profile" => read(object, |ProfileSpec { ingress, egress, labels_to_apply }| {
                let spec = PolicySpec { ingress, egress, types: Some(Direction::BOTH.into()), ..PolicySpec::default() };
                Some(Body::Profile(spec.into(), labels_to_apply.unwrap_or_default()))
            }),
            "Tier" => read(object, |spec| Some(Body::Tier(spec))),
            "GlobalNetworkSet" | "NetworkSet" => {
                read(object, |spec: SetSpec| Some(Body::Set(list(&spec.nets).iter().map(|it| it.range()).collect())))
            }
            "HostEndpoint" => read(object, |spec| Some(Body::Endpoint(spec))),
            "IPPool" => Some(read(object, |spec: Option<_>| spec.map(Body::Pool))?),
            "FelixConfiguration" | "KubeControllersConfiguration" => read(object, |spec| Some(Body::Settings(spec))),
            "Namespace" | "ServiceAccount" => Some(read(object, |_: Ignored| Some(Body::Labelled))?),
            "Node" => Some(read_node(object)?),
            "Service" => Some((None, Body::Service(Service::read(object)?))),
            "Endpoints" => Some((None, Body::Backends(object.data().get("/subsets").unwrap_or_default()))),
            "ConfigMap" => Some((None, Body::Proxy(ProxySettings::read(object)?))),
            kind if CALLERS.contains(&kind) => Some((None, Body::Calls(Call::read(object)))),
            kind if ClusterPolicySpec::KINDS.contains(&kind) => read(object, |original| {
                convert::of_cluster(kind, &original).map(|(spec, places)| Body::Policy(spec.into(), Some(places)))
            }),
            // A pod that has ended keeps an address that another may have by now.
            _ => Some(Pod::read(object).map(|(labels, pod)| (labels, pod.map_or(Body::Labelled, Body::Pod)))?),
        };
        let (labels, body) = read.unwrap_or((None, Body::Unreadable));
        let created =
            (key.kind == "FelixConfiguration").then(|| object.data().get("/metadata/creationTimestamp")).flatten();
        Some(Self { key, name: object.name().to_owned(), author, labels: labels.unwrap_or_default(), created, body })
    }

    pub fn pod(&self) -> Option<&Pod> {
        if let Body::Pod(pod) = &self.body { Some(pod) } else { None }
    }

    /// Whether it is a workload or what leads to one, which changes no verdict between two pods.
    pub fn only_describes_pods(&self) -> bool {
        WORKLOADS.contains(&self.key.kind) || matches!(self.body, Body::Service(_) | Body::Calls(_) | Body::Proxy(_))
    }

    /// With its namespace, if it has one.
    pub fn full_name(&self) -> String {
        if self.key.namespace.is_empty() { self.name.clone() } else { format!("{}/{}", self.key.namespace, self.name) }
    }

    /// Whether it says the same as the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.labels == other.labels && self.body == other.body
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PolicyObjects(
    BTreeMap<Key, Arc<Item>>,
    /// Whether it has ever held a Node. Most have none, and each host would look for its own.
    bool,
);

impl PolicyObjects {
    /// Puts the object in the place of any with its name. Of an object that others write too, their fields stay.
    pub fn add(&mut self, object: &Object, author: Author) {
        let Some(mut item) = Item::read(object, author) else { return };
        if let Some(known) = self.0.get(&item.key) {
            item.created = item.created.or(known.created.clone());
            match (&known.body, &mut item.body) {
                (Body::Settings(known), Body::Settings(stated)) => {
                    let stated_alone = std::mem::replace(stated, known.clone());
                    merge(stated, stated_alone);
                }
                (Body::Node(known), Body::Node(stated)) => stated.extend(known),
                _ => {}
            }
            if matches!(item.body, Body::Node(_) | Body::Labelled) {
                item.labels = known.labels.clone().into_iter().chain(item.labels).collect();
            }
        }
        self.insert(item.into());
    }

    pub fn insert(&mut self, item: Arc<Item>) {
        self.1 |= item.key.kind == "Node";
        self.0.insert(item.key.clone(), item);
    }

    pub fn remove(&mut self, key: &Key) {
        self.0.remove(key);
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Item) -> bool) {
        self.0.retain(|_, item| is_kept(item));
    }

    pub fn items(&self) -> impl Iterator<Item = &Arc<Item>> {
        self.0.values()
    }

    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Arc<Item>> {
        let first = Key { kind, namespace: String::new(), name: String::new() };
        self.0.range(first..).map(|(_, item)| item).take_while(move |item| item.key.kind == kind)
    }

    pub fn in_namespace<'s>(&'s self, kind: &'static str, namespace: &str) -> impl Iterator<Item = &'s Item> + use<'s> {
        let first = Key { kind, namespace: namespace.to_owned(), name: String::new() };
        let items = self.0.range(first.clone()..).map(|(_, item)| &**item);
        items.take_while(move |item| item.key.kind == kind && item.key.namespace == first.namespace)
    }

    pub fn find(&self, key: &Key) -> Option<&Arc<Item>> {
        self.0.get(key)
    }

    pub fn get(&self, kind: &'static str, namespace: &str, name: &str) -> Option<&Arc<Item>> {
        self.find(&Key { kind, namespace: namespace.to_owned(), name: name.to_owned() })
    }

    pub fn workloads(&self) -> impl Iterator<Item = (&Item, &Pod)> {
        WORKLOADS.into_iter().flat_map(|kind| self.of_kind(kind)).filter_map(|item| Some((&**item, item.pod()?)))
    }

    pub fn services(&self) -> impl Iterator<Item = (&Item, &Service)> {
        self.of_kind("Service")
            .filter_map(|item| if let Body::Service(it) = &item.body { Some((&**item, it)) } else { None })
    }

    pub fn node(&self, name: &str) -> Option<&Arc<Item>> {
        self.1.then(|| self.get("Node", "", name))?
    }

    /// What kube-controllers is told about automatic host endpoints, if its settings are known.
    pub fn automatic_endpoints(&self) -> Option<HostEndpoints> {
        let Body::Settings(spec) = &self.get("KubeControllersConfiguration", "", "default")?.body else { return None };
        Some(HostEndpoints::deserialize(&spec["controllers"]["node"]["hostEndpoint"]).unwrap_or_default())
    }

    /// Whether anything in it can drop a packet.
    pub fn has_policy(&self) -> bool {
        self.items().any(|item| matches!(item.body, Body::Policy(..) | Body::Endpoint(_) | Body::Unreadable))
    }
}
