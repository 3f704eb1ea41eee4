//! Calico's policy for the whole cluster.

use std::marker::PhantomData;

use super::declared::{CURRENT, Declared};
use super::draft::{Draft, setters};
use super::grammar::LabelSelector;
use super::rule::Rule;
use super::shape::{BeforeDnat, ForEgress, ForIngress, Normal, Untracked, WithEgress};
use crate::calico::kinds::Kind;
use crate::calico::kinds::policy::{Direction, GlobalSpec};
use crate::model::{Component, Publisher};
use crate::rule::Facts;
use crate::selector;
use crate::value::Name;

/// The condition that is true of host endpoints, and of no pod.
pub(crate) const IS_HOST: &str = "!has(projectcalico.org/namespace)";

/// Rules for pods of any namespace, or for hosts. It needs Calico 3.24 or later.
///
/// Once a policy selects an endpoint for a direction, the endpoint's tier drops what no rule allows in that direction.
///
/// ```
/// use calico_dsl::calico::policy::{GlobalNetworkPolicy, Peer, Rule, labels};
/// use calico_dsl::prelude::*;
///
/// let dns = Peer::selected(labels!("k8s-app == 'kube-dns'")).in_namespace(name!("kube-system"));
/// let default_deny = GlobalNetworkPolicy::for_pods(name!("default-deny"), labels!("all()"))
///     .in_namespaces(labels!("projectcalico.org/name != 'kube-system'"))
///     .closing_ingress()
///     .with_egress(Rule::allow().udp(53).to(dns.clone()))
///     .with_egress(Rule::allow().tcp(53).to(dns));
///
/// let no_node_ports = GlobalNetworkPolicy::before_dnat(name!("no-node-ports"), labels!("all()"))
///     .with_ingress(Rule::deny().tcp(30000..=32767));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GlobalNetworkPolicy<S = Normal> {
    draft: Draft,
    shape: PhantomData<S>,
}

impl GlobalNetworkPolicy {
    /// A policy for the pods and the host endpoints with such labels.
    pub fn new(name: Name, labels: LabelSelector) -> Self {
        Self { draft: Draft::new(name, None, &labels), shape: PhantomData }
    }

    /// A policy for the pods with such labels, and for no host.
    pub fn for_pods(name: Name, labels: LabelSelector) -> Self {
        let mut policy = Self::new(name, labels);
        policy.draft.spec.namespace_selector = Some(selector!("has(projectcalico.org/name)"));
        policy
    }

    /// A policy for the host endpoints with such labels, and for no pod. An automatic endpoint has its node's labels.
    pub fn for_hosts(name: Name, labels: LabelSelector) -> Self {
        Self::of_hosts(name, &labels)
    }

    /// Keeps it to the pods of the namespaces with such labels. A namespace's name is its label `projectcalico.org/name`.
    #[must_use]
    pub fn in_namespaces(mut self, labels: LabelSelector) -> Self {
        self.draft.spec.namespace_selector = Some(labels.of_named());
        self
    }

    /// Keeps it to the pods whose service account has such labels.
    #[must_use]
    pub fn with_account_labels(mut self, labels: LabelSelector) -> Self {
        self.draft.spec.service_account_selector = Some(labels.of_named());
        self
    }

    /// Whether it also applies to what the selected hosts forward, such as their pods' traffic. No failsafe covers that.
    #[must_use]
    pub fn with_forwarded(mut self, is_applied: bool) -> Self {
        self.draft.spec.apply_on_forward = is_applied.then_some(true);
        self
    }
}

impl GlobalNetworkPolicy<BeforeDnat> {
    /// A policy for all that enters the host endpoints with such labels, by its original destination, as for node
    /// ports. What no rule matches goes on to the other policies. It comes before Felix's own allowance for tunnels.
    pub fn before_dnat(name: Name, labels: LabelSelector) -> Self {
        let mut policy = Self::of_hosts(name, &labels);
        (policy.draft.spec.pre_dnat, policy.draft.spec.apply_on_forward) = (Some(true), Some(true));
        policy
    }
}

impl GlobalNetworkPolicy<Untracked> {
    /// A policy for each packet of the host endpoints with such labels, before connection tracking. What it allows in
    /// one direction needs a rule for the replies in the other. An endpoint for all interfaces ignores it.
    pub fn untracked(name: Name, labels: LabelSelector) -> Self {
        let mut policy = Self::of_hosts(name, &labels);
        (policy.draft.spec.do_not_track, policy.draft.spec.apply_on_forward) = (Some(true), Some(true));
        policy
    }
}

impl<S> GlobalNetworkPolicy<S> {
    fn of_hosts(name: Name, labels: &LabelSelector) -> Self {
        let mut draft = Draft::new(name, None, labels);
        draft.spec.selector = Some(labels.selector().within(IS_HOST));
        Self { draft, shape: PhantomData }
    }

    setters!();

    /// Appends a rule for the traffic that the selected endpoints send, and makes the policy apply to egress.
    #[must_use]
    pub fn with_egress<R: ForEgress>(mut self, rule: Rule<R>) -> Self
    where
        S: WithEgress,
    {
        self.draft.add(Direction::Egress, rule);
        self
    }

    /// Makes the policy apply to egress even without a rule for it, so that what no policy allows is dropped.
    #[must_use]
    pub fn closing_egress(mut self) -> Self
    where
        S: WithEgress,
    {
        self.draft.spec.add(Direction::Egress, []);
        self
    }

    pub(super) fn declared(&self, kind: &str) -> Vec<Declared> {
        self.draft.declared(kind)
    }
}

impl<S: Send + Sync + 'static> Component for GlobalNetworkPolicy<S> {
    const FACTS: Facts = Facts::cluster(CURRENT);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        self.declared(GlobalSpec::NAME).into_iter().for_each(|declared| publisher.claim(declared));
    }
}
