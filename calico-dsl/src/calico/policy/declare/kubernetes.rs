//! Kubernetes' own NetworkPolicy.

use super::declared::{CURRENT, Declared, Header};
use super::ports::Ports;
use crate::calico::kinds::kubernetes_policy::{
    EgressSpec, IngressSpec, IpBlock, KubernetesPolicySpec, LabelQuery, Operator, PeerSpec, PortEntry, Requirement,
};
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::{PortSpec, Protocol, list};
use crate::calico::kinds::{Kind, unless_empty};
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Facts, rules};
use crate::value::{Cidr, Label, LabelKey, Name};

rules! {
    NO_PEER = error(
        "policy-rule-without-peer",
        "a `KubernetesRule` has no peer, and Kubernetes would take that for every address",
        "give it a peer, or leave the rule out where its list of peers is empty; if every address is meant, start it with \
         `KubernetesRule::anyone()`",
        "`NetworkPolicyIngressRule` in `k8s.io/api/networking/v1`",
    );
}

/// Kubernetes' NetworkPolicy, which only allows. Calico reads it at the order 1000 of the default tier.
///
/// It needs Calico 3.24 or later, and on etcd a [`PolicyController`](crate::calico::PolicyController). The namespace
/// must exist, or be an object of a [`Manifest`](crate::model::Manifest).
///
/// ```
/// use calico_dsl::calico::policy::{KubernetesNetworkPolicy, KubernetesRule};
/// use calico_dsl::prelude::*;
///
/// let database = KubernetesNetworkPolicy::new(name!("shop"), name!("db"), label!("app=db"))
///     .with_ingress(KubernetesRule::new().with_pods(label!("app=web")).tcp(5432))
///     .closing_egress();
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct KubernetesNetworkPolicy(Header, KubernetesPolicySpec);

impl KubernetesNetworkPolicy {
    /// A policy for the pods of that namespace with such labels. With no direction it closes their ingress.
    pub fn new(namespace: Name, name: Name, pods: impl Into<KubernetesSelector>) -> Self {
        let spec = KubernetesPolicySpec { pod_selector: Some(pods.into().0), ..KubernetesPolicySpec::default() };
        Self(Header::new(name, Some(namespace)), spec)
    }

    /// Allows traffic to the selected pods, and closes the rest of their ingress.
    #[must_use]
    pub fn with_ingress(mut self, rule: KubernetesRule) -> Self {
        self.1.ingress.get_or_insert_default().push(IngressSpec { from: rule.peers, ports: rule.ports });
        self.closing_ingress()
    }

    /// Allows traffic from the selected pods, and closes the rest of their egress.
    #[must_use]
    pub fn with_egress(mut self, rule: KubernetesRule) -> Self {
        self.1.egress.get_or_insert_default().push(EgressSpec { to: rule.peers, ports: rule.ports });
        self.closing_egress()
    }

    /// Drops the traffic to the selected pods that no policy allows.
    #[must_use]
    pub fn closing_ingress(self) -> Self {
        self.closing(Direction::Ingress)
    }

    /// Drops the traffic from the selected pods that no policy allows.
    #[must_use]
    pub fn closing_egress(self) -> Self {
        self.closing(Direction::Egress)
    }

    fn closing(mut self, direction: Direction) -> Self {
        let known = self.1.policy_types.take().unwrap_or_default();
        self.1.policy_types =
            unless_empty(Direction::BOTH.into_iter().filter(|it| *it == direction || known.contains(it)));
        self
    }

    fn spec(&self) -> KubernetesPolicySpec {
        let policy_types = self.1.policy_types.clone().or(Some(vec![Direction::Ingress]));
        KubernetesPolicySpec { policy_types, ..self.1.clone() }
    }

    pub(super) fn declared_as_staged(&self) -> Declared {
        self.0.declare(KubernetesPolicySpec::NAME, &self.spec())
    }
}

impl Component for KubernetesNetworkPolicy {
    const FACTS: Facts = Facts::cluster(CURRENT);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.0.declare_in("networking.k8s.io/v1", "NetworkPolicy", &self.spec()));
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let mut peers =
            list(&self.1.ingress).iter().map(|it| &it.from).chain(list(&self.1.egress).iter().map(|it| &it.to));
        if peers.any(|peers| peers.as_ref().is_some_and(Vec::is_empty)) {
            context.report(&NO_PEER, format_args!("in the policy `{}`", self.0.name));
        }
    }
}

/// What a [`KubernetesNetworkPolicy`] allows: traffic with any of its peers, to any of its ports. With no port it
/// allows all traffic.
///
/// ```
/// use calico_dsl::calico::policy::{KubernetesRule, KubernetesSelector};
/// use calico_dsl::prelude::*;
///
/// let dns = KubernetesRule::new()
///     .with_pods_in(KubernetesSelector::namespace(name!("kube-system")), label!("k8s-app=kube-dns"))
///     .udp(53)
///     .tcp(53);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct KubernetesRule {
    /// `None` for every address.
    peers: Option<Vec<PeerSpec>>,
    ports: Option<Vec<PortEntry>>,
}

impl Default for KubernetesRule {
    fn default() -> Self {
        Self::new()
    }
}

impl KubernetesRule {
    /// A rule to which you add peers. `plan()` refuses one that has none.
    pub fn new() -> Self {
        Self { peers: Some(Vec::new()), ports: None }
    }

    /// A rule for every address.
    pub fn anyone() -> Self {
        Self { peers: None, ports: None }
    }

    fn with_peer(mut self, peer: PeerSpec) -> Self {
        self.peers.iter_mut().for_each(|peers| peers.push(peer.clone()));
        self
    }

    /// Adds the pods of the policy's own namespace with such labels.
    #[must_use]
    pub fn with_pods(self, pods: impl Into<KubernetesSelector>) -> Self {
        self.with_peer(PeerSpec { pod_selector: Some(pods.into().0), ..PeerSpec::default() })
    }

    /// Adds the pods with such labels in the namespaces with such labels.
    #[must_use]
    pub fn with_pods_in(self, namespaces: impl Into<KubernetesSelector>, pods: impl Into<KubernetesSelector>) -> Self {
        let (namespace_selector, pod_selector) = (Some(namespaces.into().0), Some(pods.into().0));
        self.with_peer(PeerSpec { pod_selector, namespace_selector, ip_block: None })
    }

    /// Adds the addresses of a range, apart from these parts of it.
    #[must_use]
    pub fn with_range(self, range: Cidr, except: impl IntoIterator<Item = Cidr>) -> Self {
        let block = IpBlock { cidr: range.into(), except: unless_empty(except.into_iter().map(Into::into)) };
        self.with_peer(PeerSpec { ip_block: Some(block), ..PeerSpec::default() })
    }

    fn with_ports(mut self, protocol: u8, ports: Ports) -> Self {
        let entry = |port, end_port| PortEntry { protocol: Some(Protocol::new(protocol)), port, end_port };
        let of = |port| match port {
            PortSpec::Range(low, high) => entry(Some(PortSpec::Range(low, low)), (high != low).then_some(high)),
            name => entry(Some(name), None),
        };
        let entries = ports.0.map_or(vec![entry(None, None)], |ports| ports.into_iter().map(of).collect());
        self.ports.get_or_insert_default().extend(entries);
        self
    }

    /// Adds these TCP ports.
    #[must_use]
    pub fn tcp(self, ports: impl Into<Ports>) -> Self {
        self.with_ports(Protocol::TCP, ports.into())
    }

    /// Adds these UDP ports.
    #[must_use]
    pub fn udp(self, ports: impl Into<Ports>) -> Self {
        self.with_ports(Protocol::UDP, ports.into())
    }

    /// Adds these SCTP ports.
    #[must_use]
    pub fn sctp(self, ports: impl Into<Ports>) -> Self {
        self.with_ports(Protocol::SCTP, ports.into())
    }
}

/// Kubernetes' label selector, all of whose conditions must hold. A [`Label`] converts to one.
///
/// ```
/// use calico_dsl::calico::policy::KubernetesSelector;
/// use calico_dsl::prelude::*;
///
/// let serving = KubernetesSelector::all().with_label(label!("app=web")).without_key(label_key!("canary"));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KubernetesSelector(pub(super) LabelQuery);

impl KubernetesSelector {
    /// Matches everything.
    pub fn all() -> Self {
        Self::default()
    }

    /// Matches the namespace of this name.
    pub fn namespace(name: Name) -> Self {
        Self::all().requiring("kubernetes.io/metadata.name", Operator::In, Some(name.as_str()))
    }

    /// A value joins those that earlier calls gave for the key.
    fn requiring(mut self, key: &str, operator: Operator, value: Option<&str>) -> Self {
        let all = self.0.match_expressions.get_or_insert_default();
        match all.iter_mut().find(|known| known.key == key && known.operator == operator) {
            Some(known) => known.values.iter_mut().for_each(|values| values.extend(value.map(str::to_owned))),
            None => {
                all.push(Requirement { key: key.to_owned(), operator, values: value.map(|it| vec![it.to_owned()]) })
            }
        }
        self
    }

    /// Needs this label, or another value that an earlier call gave for its key.
    #[must_use]
    pub fn with_label(self, label: Label) -> Self {
        self.requiring(label.key(), Operator::In, Some(label.value()))
    }

    /// Needs the label to be absent, or to have another value.
    #[must_use]
    pub fn without_label(self, label: Label) -> Self {
        self.requiring(label.key(), Operator::NotIn, Some(label.value()))
    }

    /// Needs a label with this key.
    #[must_use]
    pub fn with_key(self, key: LabelKey) -> Self {
        self.requiring(key.as_str(), Operator::Exists, None)
    }

    /// Needs no label to have this key.
    #[must_use]
    pub fn without_key(self, key: LabelKey) -> Self {
        self.requiring(key.as_str(), Operator::DoesNotExist, None)
    }
}

impl From<Label> for KubernetesSelector {
    fn from(label: Label) -> Self {
        Self::all().with_label(label)
    }
}
