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
use crate::calico::kinds::controllers::HostEndpoints;
use crate::calico::kinds::endpoint::{HostEndpointSpec, SetSpec};
use crate::calico::kinds::kubernetes_policy::KubernetesPolicySpec;
use crate::calico::kinds::policy::{Direction, PolicySpec, TierSpec};
use crate::calico::kinds::policy_rule::{Protocol, RuleSpec, list};
use crate::calico::kinds::pool::TunnelMode;
use crate::format::kubernetes::Object;
use crate::format::merge;
use crate::value::Cidr;

/// The kind under which Kubernetes' NetworkPolicy is kept, which is Felix's name for it too.
pub(crate) const KUBERNETES_POLICY: &str = "KubernetesNetworkPolicy";

/// Who has stated an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Author {
    /// A typed part in that field.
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
            "" => (&["Namespace", "Node"], &["Endpoints", "Pod", "ServiceAccount"]),
            KubernetesPolicySpec::GROUP => (&[], &["NetworkPolicy"]),
            "policy.networking.k8s.io" => {
                (&["AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy"], &[])
            }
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
    Pod(Pod),
    /// The addresses behind a Service, and their protocols and ports.
    Backends(Vec<Cidr>, Vec<(u8, u16)>),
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

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pod {
    pub node: Option<String>,
    pub account: String,
    pub is_on_host: bool,
    pub addresses: Vec<IpAddr>,
    pub ports: Vec<NamedPort>,
}

/// A name, a protocol and a number.
pub(crate) type NamedPort = (String, u8, u16);

#[derive(Deserialize)]
struct Whole<S, T = ()> {
    metadata: Metadata,
    spec: Option<S>,
    status: Option<T>,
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

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodSpec {
    node_name: Option<String>,
    service_account_name: Option<String>,
    host_network: Option<bool>,
    containers: Option<Vec<HasPorts>>,
    init_containers: Option<Vec<HasPorts>>,
}

#[derive(Default, Deserialize)]
struct PodStatus {
    phase: Option<String>,
    #[serde(rename = "podIP")]
    address: Option<String>,
    #[serde(rename = "podIPs")]
    addresses: Option<Vec<HasAddress>>,
}

/// A container, or a subset of an Endpoints object.
#[derive(Deserialize)]
struct HasPorts {
    ports: Option<Vec<Port>>,
    addresses: Option<Vec<HasAddress>>,
}

#[derive(Deserialize)]
struct Port {
    name: Option<String>,
    protocol: Option<Protocol>,
    #[serde(alias = "containerPort")]
    port: u16,
}

impl Port {
    fn protocol(&self) -> u8 {
        self.protocol.map_or(Protocol::TCP, |protocol| protocol.number)
    }
}

#[derive(Deserialize)]
struct HasAddress {
    ip: IpAddr,
}

#[derive(Deserialize)]
struct Endpoints {
    subsets: Option<Vec<HasPorts>>,
}

/// The labels, and what `make` makes of the `spec`.
fn read<S: DeserializeOwned + Default>(
    object: &Object,
    make: impl FnOnce(S) -> Option<Body>,
) -> Option<(Option<Map>, Body)> {
    let whole: Whole<S, Ignored> = object.data().typed().ok()?;
    Some((whole.metadata.labels, make(whole.spec.unwrap_or_default())?))
}

fn read_pod(object: &Object) -> Option<(Option<Map>, Body)> {
    let Whole::<PodSpec, PodStatus> { metadata, spec, status } = object.data().typed().ok()?;
    let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
    let mut addresses: Vec<_> = list(&status.addresses).iter().map(|it| it.ip).collect();
    addresses.extend(status.address.and_then(|it| it.parse::<IpAddr>().ok()).filter(|it| !addresses.contains(it)));
    let ports = list(&spec.containers).iter().chain(list(&spec.init_containers)).flat_map(|it| list(&it.ports));
    let pod = Pod {
        ports: ports.filter_map(|port| Some((port.name.clone()?, port.protocol(), port.port))).collect(),
        node: spec.node_name,
        account: spec.service_account_name.unwrap_or("default".to_owned()),
        is_on_host: spec.host_network == Some(true),
        addresses,
    };
    // A pod that has ended keeps an address that another may have by now.
    let has_ended = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
    Some((metadata.labels, if has_ended { Body::Labelled } else { Body::Pod(pod) }))
}

fn read_node(object: &Object) -> Option<(Option<Map>, Body)> {
    let metadata = object.data().typed::<Whole<Ignored, Ignored>>().ok()?.metadata;
    let is_tunnel = |key: &str| key.starts_with("projectcalico.org/") && key.ends_with("TunnelAddr");
    let annotations = metadata.annotations.into_iter().flatten().filter(|(key, _)| is_tunnel(key));
    Some((metadata.labels, Body::Node(annotations.filter_map(|(_, address)| address.parse().ok()).collect())))
}

fn read_backends(object: &Object) -> Option<(Option<Map>, Body)> {
    let subsets = object.data().typed::<Endpoints>().ok()?.subsets.unwrap_or_default();
    let addresses = subsets.iter().flat_map(|it| list(&it.addresses)).map(|it| Cidr::single(it.ip));
    let ports = subsets.iter().flat_map(|it| list(&it.ports)).map(|port| (port.protocol(), port.port));
    Some((None, Body::Backends(addresses.collect(), ports.collect())))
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
            "Pod" => Some(read_pod(object)?),
            "Endpoints" => Some(read_backends(object)?),
            _ => None,
        };
        let (labels, body) = read.unwrap_or((None, Body::Unreadable));
        Some(Self { key, name: object.name().to_owned(), author, labels: labels.unwrap_or_default(), body })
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

    pub fn find(&self, key: &Key) -> Option<&Arc<Item>> {
        self.0.get(key)
    }

    pub fn get(&self, kind: &'static str, namespace: &str, name: &str) -> Option<&Arc<Item>> {
        self.find(&Key { kind, namespace: namespace.to_owned(), name: name.to_owned() })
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
