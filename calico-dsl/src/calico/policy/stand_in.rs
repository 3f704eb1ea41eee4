//! Pods that stand for those of which no dump tells: the cluster's own, and one for each kind that a selector picks.

use std::collections::BTreeSet;
use std::fmt;

use super::engine::ends::End;
use super::engine::evaluator::Evaluator;
use super::engine::labels::{
    ACCOUNT, ACCOUNT_NAME, Labels, Map, NAMESPACE, NAMESPACE_NAMES, OF_ACCOUNT, OF_NAMESPACE, ORCHESTRATOR,
};
use super::engine::objects::Item;
use super::engine::pods::{NamedPort, Pod};
use super::engine::population::in_namespace;
use super::engine::ruleset::{DNS, DNS_PORTS};
use super::engine::subject::{Subject, Traits};
use super::engine::truth::Truth;
use super::engine::wiring::Wiring;
use crate::value::Family;

/// Stands for the name of a namespace that no policy mentions.
const ELSEWHERE: &str = "any-other-namespace";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StandIn {
    pub namespace: Option<String>,
    pub account: Option<String>,
    /// All that it has, with those that it inherits from its namespace and its account under their prefixes.
    pub labels: Map,
    /// `None` if they are not known.
    pub ports: Option<Vec<NamedPort>>,
    /// The kind and the name of the workload or the pod that it stands for.
    pub origin: Option<(&'static str, String)>,
}

impl StandIn {
    fn of_system(namespace: &str, account: &str, (key, value): (&str, &str)) -> Self {
        Self {
            namespace: Some(namespace.into()),
            account: Some(account.into()),
            labels: [(key.into(), value.into())].into(),
            ..Self::default()
        }
    }

    pub fn dns() -> Self {
        let ports = Some(DNS_PORTS.map(|(name, protocol, port)| (name.to_owned(), protocol, port)).into());
        Self { ports, ..Self::of_system(DNS.0, "coredns", DNS.1) }
    }

    /// For a workload or a pod.
    pub fn of(item: &Item, pod: &Pod) -> Self {
        Self {
            namespace: Some(item.key.namespace.clone()),
            account: Some(pod.account.clone()),
            labels: item.labels.clone(),
            ports: Some(pod.ports.clone()),
            origin: Some((item.key.kind, item.name.clone())),
        }
    }

    /// Whether the pod or the workload is in its namespace, and has its account and all its labels.
    pub fn describes(&self, item: &Item) -> bool {
        self.namespace.as_ref().is_none_or(|it| *it == item.key.namespace)
            && item.pod().is_some_and(|pod| self.account.as_ref().is_none_or(|it| *it == pod.account))
            && self.labels.iter().all(|(key, value)| item.labels.get(key) == Some(value))
    }

    pub fn controller(namespace: &str) -> Self {
        Self::of_system(namespace, "calico-kube-controllers", ("k8s-app", "calico-kube-controllers"))
    }

    pub fn is_dns(namespace: &str, labels: &Map) -> bool {
        namespace == DNS.0 && labels.get(DNS.1.0).is_some_and(|value| value == DNS.1.1)
    }

    fn with(labels: &[(&str, &str)]) -> Self {
        let mut pod = Self::default();
        for &(key, value) in labels {
            let named = Some(value.to_owned()).filter(|name| !name.is_empty());
            match key {
                _ if key == NAMESPACE || NAMESPACE_NAMES.contains(&key) => pod.namespace = named.or(pod.namespace),
                ACCOUNT | ACCOUNT_NAME => pod.account = named.or(pod.account),
                ORCHESTRATOR => {}
                _ if value.is_empty() => _ = pod.labels.entry(key.to_owned()).or_default(),
                _ => _ = pod.labels.insert(key.to_owned(), value.to_owned()),
            }
        }
        if Self::is_dns(pod.namespace.as_deref().unwrap_or(DNS.0), &pod.labels) { Self::dns() } else { pod }
    }

    /// A pod with no labels, and examples of what the selectors at these places pick, unless they are meant for hosts
    /// or sets.
    pub fn for_selectors(evaluator: &Evaluator<'_>, selectors: impl IntoIterator<Item = usize>) -> BTreeSet<Self> {
        let others: Vec<_> =
            evaluator.wirings.iter().flat_map(Wiring::endpoints).chain(evaluator.sets.iter().map(|it| &it.1)).collect();
        let for_pods = selectors.into_iter().filter(|at| others.iter().all(|other| other.selected[*at] != Truth::Yes));
        let examples = for_pods.flat_map(|at| evaluator.ruleset.selectors.all[at].examples());
        examples.map(|labels| Self::with(&labels)).chain([Self::default()]).collect()
    }

    fn all_labels(&self, evaluator: &Evaluator<'_>) -> Labels {
        let (namespace, account) = (self.namespace.as_deref(), self.account.as_deref());
        let mut labels = in_namespace(
            &evaluator.policy_objects,
            &self.labels,
            namespace.unwrap_or(ELSEWHERE),
            account.or(Some("default")),
        );
        // What is made up has no labels but those that it was given.
        labels.open.retain(|prefix| if *prefix == OF_ACCOUNT { account.is_some() } else { namespace.is_some() });
        // Its controller adds these.
        labels.unread.extend(match self.origin {
            Some(("Deployment", _)) => &["pod-template-hash"][..],
            Some(("StatefulSet", _)) => &["apps.kubernetes.io/pod-index", "statefulset.kubernetes.io/pod-name"],
            Some(("CronJob" | "Job", _)) => &["batch.kubernetes.io/job-name", "job-name"],
            _ => &[],
        });
        labels
    }

    pub fn subject(&self, evaluator: &Evaluator<'_>) -> Subject {
        Subject::new(
            &evaluator.ruleset,
            &self.all_labels(evaluator),
            Traits { ports: self.ports.clone(), profiles: None },
        )
    }

    /// The same pod, if it may have any other labels too.
    pub fn with_any_labels(&self, evaluator: &Evaluator<'_>) -> Subject {
        let labels = Labels { open: vec![""], ..self.all_labels(evaluator) };
        Subject::new(&evaluator.ruleset, &labels, Traits { ports: self.ports.clone(), profiles: None })
    }

    /// A pod with any labels, in a namespace that no policy names.
    pub fn whichever(evaluator: &Evaluator<'_>) -> Subject {
        let mut labels =
            Labels { open: vec![""], unread: vec![ACCOUNT, ACCOUNT_NAME], ..Self::default().all_labels(evaluator) };
        labels.known.retain(|key, _| !labels.unread.contains(&key.as_str()));
        Subject::new(&evaluator.ruleset, &labels, Traits::default())
    }

    /// A pod of which nothing is known.
    pub fn unknown(evaluator: &Evaluator<'_>) -> Subject {
        let unread = [&[NAMESPACE, ACCOUNT, ACCOUNT_NAME][..], &NAMESPACE_NAMES].concat();
        let labels = Labels { known: [(ORCHESTRATOR.into(), "k8s".into())].into(), open: vec![""], unread };
        Subject::new(&evaluator.ruleset, &labels, Traits::default())
    }
}

impl fmt::Display for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((namespace, (_, name))) = self.namespace.as_ref().zip(self.origin.as_ref()) {
            return write!(f, "{namespace}/{name}");
        }
        if *self == Self::dns() {
            return f.write_str("the DNS pods");
        }
        let label = |(key, value): (&String, &String)| {
            let (owner, key) = match (key.strip_prefix(OF_NAMESPACE), key.strip_prefix(OF_ACCOUNT)) {
                (Some(key), _) => ("the namespace's ", key),
                (_, Some(key)) => ("the account's ", key),
                _ => ("", key.as_str()),
            };
            format!("{owner}{key}{}{value}", if value.is_empty() { "" } else { "=" })
        };
        let mut traits: Vec<_> = self.labels.iter().map(label).collect();
        traits.extend(self.account.iter().map(|account| format!("the account {account}")));
        f.write_str(if traits.is_empty() { "other pods" } else { "pods" })?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))?;
        if traits.is_empty() { Ok(()) } else { write!(f, " with {}", traits.join(" and ")) }
    }
}

/// The nodes that a pod may be on.
pub(super) struct Placements {
    /// One of each class.
    all: Vec<usize>,
    /// Whether the node can make a difference to a connection between pods.
    matters: bool,
}

impl Placements {
    pub fn new(evaluator: &Evaluator<'_>) -> Self {
        let nodes = (0..evaluator.nodes.len()).filter(|at| evaluator.nodes[*at].is_some());
        let matters = evaluator.wirings.iter().any(Wiring::polices_transit) || evaluator.settings.len() > 1;
        Self { all: evaluator.one_of_each(nodes).into_iter().map(|(at, _)| at).collect(), matters }
    }

    /// One node of each class.
    pub fn nodes(&self) -> &[usize] {
        &self.all
    }

    /// Wherever the pod may be, as far as that can matter to the other end.
    pub fn ends<'s>(
        &self,
        evaluator: &'s Evaluator<'_>,
        pod: &Subject,
        family: Family,
        is_to_pod: bool,
    ) -> Vec<End<'s>> {
        let has_family = |at: &&usize| evaluator.cluster.host(**at).address_of(family).is_some();
        let nodes = self.all.iter().filter(has_family).take(if is_to_pod && !self.matters { 1 } else { usize::MAX });
        evaluator.unplaced(pod, &Vec::from_iter(nodes.copied()), family)
    }
}

/// All pairs of places in two lists, or where there are too many, some in which each place occurs.
pub(super) fn pairs(first: usize, second: usize) -> (impl Iterator<Item = (usize, usize)>, bool) {
    const MOST: usize = 4096;
    let is_complete = first * second <= MOST;
    let count = if is_complete { first * second } else { MOST.max(first).max(second) };
    let pair = move |at| (at % first, if is_complete { at / first } else { (at + at / first.max(second)) % second });
    ((0..count).map(pair), is_complete)
}
