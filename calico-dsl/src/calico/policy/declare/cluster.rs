//! Kubernetes' ClusterNetworkPolicy.

use super::declared::Header;
use super::kubernetes::KubernetesSelector;
use super::ports::Ports;
use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION};
use crate::calico::kinds::cluster_policy::{
    ClusterAction, ClusterPeer, ClusterPolicySpec, ClusterPort, ClusterRuleSpec, ClusterTier, Destination,
    NamespacedPods, Numbers,
};
use crate::calico::kinds::policy_rule::PortSpec;
use crate::calico::release::{Feature, line};
use crate::model::{Component, Publisher};
use crate::rule::{Facts, rules};
use crate::value::hidden::Message;
use crate::value::{Cidr, Name};

const LATER: Message = line::later_or(Feature::CLUSTER_POLICIES, "write it as a `GlobalNetworkPolicy`");

rules! {
    TOO_OLD = error(
        "cluster-policy-too-old",
        "this Calico release does not enforce ClusterNetworkPolicy",
        LATER.as_str(),
        "Calico's release notes of 3.32.0",
    );
}

/// Kubernetes' ClusterNetworkPolicy, by which a cluster's administrators decide before or after the namespaces' own
/// policies. It needs Calico 3.32 or later, on the Kubernetes datastore.
///
/// The first rule that matches decides. Traffic that none matches goes on to the next policy.
///
/// ```
/// use calico_dsl::calico::policy::{ClusterNetworkPolicy, ClusterRule, KubernetesSelector};
/// use calico_dsl::prelude::*;
///
/// let tenants = ClusterNetworkPolicy::admin(name!("tenants"), 10, label!("tenant=yes"))
///     .with_ingress(ClusterRule::accept().with_namespaces(KubernetesSelector::namespace(name!("monitoring"))).tcp(9090))
///     .with_egress(ClusterRule::deny().with_range(cidr!("169.254.169.254/32")));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterNetworkPolicy(Header, ClusterPolicySpec);

impl ClusterNetworkPolicy {
    /// A policy for the pods of such namespaces, which is read before every NetworkPolicy. Of two, the one with the lower
    /// `priority`, from 0 to 1000, comes first.
    pub fn admin(name: Name, priority: u16, namespaces: impl Into<KubernetesSelector>) -> Self {
        let subject = ClusterPeer { namespaces: Some(namespaces.into().0), ..ClusterPeer::default() };
        let spec = ClusterPolicySpec {
            tier: Some(ClusterTier::Admin),
            priority: Some(priority),
            subject,
            ..ClusterPolicySpec::default()
        };
        Self(Header::new(name, None), spec)
    }

    /// The same, but it is read only for pods that no NetworkPolicy selects.
    pub fn baseline(name: Name, priority: u16, namespaces: impl Into<KubernetesSelector>) -> Self {
        let Self(header, spec) = Self::admin(name, priority, namespaces);
        Self(header, ClusterPolicySpec { tier: Some(ClusterTier::Baseline), ..spec })
    }

    /// Narrows it to the pods with such labels.
    #[must_use]
    pub fn only_for(mut self, pods: impl Into<KubernetesSelector>) -> Self {
        let subject = &mut self.1.subject;
        let namespaces = subject.namespaces.take().or(subject.pods.take().map(|it| it.namespace_selector));
        subject.pods =
            Some(NamespacedPods { namespace_selector: namespaces.unwrap_or_default(), pod_selector: pods.into().0 });
        self
    }

    /// Adds a rule for traffic to the pods. Its peers must be pods.
    #[must_use]
    pub fn with_ingress(mut self, rule: ClusterRule) -> Self {
        self.1.ingress.get_or_insert_default().push(ClusterRuleSpec { from: Some(rule.peers), ..rule.spec });
        self
    }

    /// Adds a rule for traffic from the pods.
    #[must_use]
    pub fn with_egress(mut self, rule: ClusterRule) -> Self {
        self.1.egress.get_or_insert_default().push(ClusterRuleSpec { to: Some(rule.peers), ..rule.spec });
        self
    }
}

impl Component for ClusterNetworkPolicy {
    const FACTS: Facts = Facts::cluster(&[HAS_VERSION, HAS_DATASTORE, Feature::CLUSTER_POLICIES.needed(&TOO_OLD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        let api_version = format!("{}/v1alpha2", ClusterPolicySpec::GROUP);
        publisher.claim(self.0.declare_in(&api_version, ClusterPolicySpec::NAME, &self.1));
    }
}

/// A rule of a [`ClusterNetworkPolicy`], for traffic with any of its peers, of which it needs one. With no port it matches
/// all traffic. A named port is of whichever protocol the pod declares it for.
///
/// ```
/// use calico_dsl::calico::policy::{ClusterRule, KubernetesSelector};
/// use calico_dsl::prelude::*;
///
/// let dns = ClusterRule::accept().with_pods_in(KubernetesSelector::namespace(name!("kube-system")), label!("k8s-app=kube-dns")).udp(53);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterRule {
    spec: ClusterRuleSpec,
    peers: Vec<ClusterPeer>,
}

impl ClusterRule {
    fn new(action: ClusterAction) -> Self {
        Self { spec: ClusterRuleSpec { name: None, action, from: None, to: None, protocols: None }, peers: Vec::new() }
    }

    /// Allows the traffic, whatever later policies say.
    pub fn accept() -> Self {
        Self::new(ClusterAction::Accept)
    }

    /// Drops the traffic, whatever later policies say.
    pub fn deny() -> Self {
        Self::new(ClusterAction::Deny)
    }

    /// Skips the rest of its tier, and leaves the traffic to the policies after that.
    pub fn pass() -> Self {
        Self::new(ClusterAction::Pass)
    }

    fn with_peer(mut self, peer: ClusterPeer) -> Self {
        self.peers.push(peer);
        self
    }

    /// Adds the pods of the namespaces with such labels.
    #[must_use]
    pub fn with_namespaces(self, namespaces: impl Into<KubernetesSelector>) -> Self {
        self.with_peer(ClusterPeer { namespaces: Some(namespaces.into().0), ..ClusterPeer::default() })
    }

    /// Adds the pods with such labels in the namespaces with such labels.
    #[must_use]
    pub fn with_pods_in(self, namespaces: impl Into<KubernetesSelector>, pods: impl Into<KubernetesSelector>) -> Self {
        let pods = NamespacedPods { namespace_selector: namespaces.into().0, pod_selector: pods.into().0 };
        self.with_peer(ClusterPeer { pods: Some(pods), ..ClusterPeer::default() })
    }

    /// Adds the addresses of a range. Only an egress rule can have one.
    #[must_use]
    pub fn with_range(self, range: Cidr) -> Self {
        self.with_peer(ClusterPeer { networks: Some(vec![range.into()]), ..ClusterPeer::default() })
    }

    fn with_ports(mut self, protocol: fn(Destination) -> ClusterPort, ports: Ports) -> Self {
        let of = |numbers| protocol(Destination { destination_port: Some(numbers) });
        self.spec.protocols.get_or_insert_default().extend(ports.listed().into_iter().map(|port| match port {
            PortSpec::Range(start, end) if start == end => of(Numbers::Number(start)),
            PortSpec::Range(start, end) => of(Numbers::Range { start, end }),
            PortSpec::Name(name) => ClusterPort::DestinationNamedPort(name),
        }));
        self
    }

    /// Adds these TCP ports.
    #[must_use]
    pub fn tcp(self, ports: impl Into<Ports>) -> Self {
        self.with_ports(ClusterPort::Tcp, ports.into())
    }

    /// Adds these UDP ports.
    #[must_use]
    pub fn udp(self, ports: impl Into<Ports>) -> Self {
        self.with_ports(ClusterPort::Udp, ports.into())
    }

    /// Adds these SCTP ports.
    #[must_use]
    pub fn sctp(self, ports: impl Into<Ports>) -> Self {
        self.with_ports(ClusterPort::Sctp, ports.into())
    }
}
