//! Where the scheduler puts pods: affinity and spread.

use super::{BAD_OBJECT, api};
use crate::rule::Error;
use crate::value::{Label, LabelKey};

/// A condition on the node that a pod gets. All of a pod's conditions must hold, apart from those with a weight.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let pod = PodSettings::new()
///     .with_affinity(Affinity::nodes_with([label!("rack=a"), label!("rack=b")]))
///     .with_affinity(Affinity::nodes_with_key(label_key!("node-role.kubernetes.io/control-plane")).with_weight(50));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Affinity {
    condition: Condition,
    /// Whether the condition is to hold, or not to.
    is_wanted: bool,
    weight: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Condition {
    Labels(Vec<Label>),
    Key(LabelKey),
    Pods(Label, LabelKey),
}

impl Affinity {
    fn new(condition: Condition, is_wanted: bool) -> Self {
        Self { condition, is_wanted, weight: None }
    }

    /// Nodes with one of these labels, which all have the same key.
    pub fn nodes_with(labels: impl IntoIterator<Item = Label>) -> Self {
        Self::new(Condition::Labels(labels.into_iter().collect()), true)
    }

    /// Nodes with none of these labels, which all have the same key.
    pub fn nodes_without(labels: impl IntoIterator<Item = Label>) -> Self {
        Self::new(Condition::Labels(labels.into_iter().collect()), false)
    }

    /// Nodes that have a label with this key.
    pub fn nodes_with_key(key: LabelKey) -> Self {
        Self::new(Condition::Key(key), true)
    }

    /// Nodes that have no label with this key.
    pub fn nodes_without_key(key: LabelKey) -> Self {
        Self::new(Condition::Key(key), false)
    }

    /// Nodes with the same value of the label `topology` as one that runs a pod of this namespace with that label.
    pub fn near_pods(pods: Label, topology: LabelKey) -> Self {
        Self::new(Condition::Pods(pods, topology), true)
    }

    /// The nodes that [`near_pods`](Self::near_pods) leaves out.
    pub fn away_from_pods(pods: Label, topology: LabelKey) -> Self {
        Self::new(Condition::Pods(pods, topology), false)
    }

    /// Makes the condition a preference, with a weight from 1 to 100.
    #[must_use]
    pub fn with_weight(self, weight: u8) -> Self {
        Self { weight: Some(weight), ..self }
    }

    /// The key of the nodes' label that it reads.
    pub(super) fn key(&self) -> Option<&str> {
        match &self.condition {
            Condition::Labels(labels) => labels.first().map(Label::key),
            Condition::Key(key) | Condition::Pods(_, key) => Some(key.as_str()),
        }
    }

    /// Whether a node with these labels can get the pod, as far as its labels tell.
    pub(super) fn admits<'a>(&self, value: impl Fn(&str) -> Option<&'a str>) -> bool {
        let holds = match &self.condition {
            Condition::Labels(labels) => labels.iter().any(|label| value(label.key()) == Some(label.value())),
            Condition::Key(key) => value(key.as_str()).is_some(),
            Condition::Pods(..) => return true,
        };
        self.weight.is_some() || holds == self.is_wanted
    }

    /// Adds it to a pod's `affinity`.
    pub(super) fn add_to(&self, affinity: &mut api::Affinity) -> Result<(), Error> {
        if self.weight.is_some_and(|weight| !(1..=100).contains(&weight)) {
            return Err(Error::new(&BAD_OBJECT, "the weight of an `Affinity` is from 1 to 100"));
        }
        let pick = |wanted, unwanted| if self.is_wanted { wanted } else { unwanted };
        let (operator, values) = match &self.condition {
            Condition::Labels(labels) if labels.is_empty() || labels.iter().any(|it| Some(it.key()) != self.key()) => {
                return Err(Error::new(&BAD_OBJECT, "an `Affinity` takes one or more labels, all with the same key"));
            }
            Condition::Labels(labels) => (pick("In", "NotIn"), labels.iter().map(|it| it.value().to_owned()).collect()),
            Condition::Key(_) => (pick("Exists", "DoesNotExist"), Vec::new()),
            Condition::Pods(label, topology) => {
                let label_selector = api::LabelSelector { match_labels: api::map([(label.key(), label.value())]) };
                let term = api::PodTerm { label_selector, topology_key: topology.to_string() };
                let lists = if self.is_wanted { &mut affinity.pod_affinity } else { &mut affinity.pod_anti_affinity };
                match self.weight {
                    Some(weight) => lists.preferred.push(api::WeightedPodTerm { weight, pod_affinity_term: term }),
                    None => lists.required.push(term),
                }
                return Ok(());
            }
        };
        let requirement = api::Requirement { key: self.key().unwrap_or_default().to_owned(), operator, values };
        let api::NodeAffinity { required, preferred } = &mut affinity.node_affinity;
        let alone = |requirement| api::NodeTerm { match_expressions: vec![requirement] };
        match (self.weight, required.node_selector_terms.first_mut()) {
            (Some(weight), _) => preferred.push(api::WeightedNodeTerm { weight, preference: alone(requirement) }),
            // Terms are alternatives, so all conditions go into one.
            (None, Some(term)) => term.match_expressions.push(requirement),
            (None, None) => required.node_selector_terms.push(alone(requirement)),
        }
        Ok(())
    }
}

/// Spreads a workload's pods evenly over the values of a label of nodes.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let typha = Typha::new().with_pod(PodSettings::new().with_spread(Spread::over(label_key!("rack"))));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spread {
    pub(super) key: LabelKey,
    max_skew: u16,
    is_required: bool,
}

impl Spread {
    /// Prefers that the numbers of pods at any two values of this label differ by at most one.
    pub fn over(key: LabelKey) -> Self {
        Self { key, max_skew: 1, is_required: false }
    }

    /// By how many pods two values of the label may differ.
    #[must_use]
    pub fn with_max_skew(self, max_skew: u16) -> Self {
        Self { max_skew, ..self }
    }

    /// Whether a pod stays pending where it would break the spread. By default it runs all the same.
    #[must_use]
    pub fn with_required(self, is_required: bool) -> Self {
        Self { is_required, ..self }
    }

    pub(super) fn lower(&self, selector: &api::LabelSelector) -> Result<api::SpreadConstraint, Error> {
        if self.max_skew == 0 {
            return Err(Error::new(
                &BAD_OBJECT,
                format_args!("the spread over `{}` needs a skew of 1 or more", self.key),
            ));
        }
        Ok(api::SpreadConstraint {
            topology_key: self.key.to_string(),
            max_skew: self.max_skew,
            when_unsatisfiable: if self.is_required { "DoNotSchedule" } else { "ScheduleAnyway" },
            label_selector: selector.clone(),
        })
    }

    /// What the API server wants to be unique among a pod's constraints.
    pub(super) fn identity(&self) -> (&LabelKey, bool) {
        (&self.key, self.is_required)
    }
}
