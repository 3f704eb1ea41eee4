//! Where the scheduler puts pods: affinity and spread.

use serde_json::{Value, json};

use super::BAD_OBJECT;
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
    pub(super) fn add_to(&self, affinity: &mut Value) -> Result<(), Error> {
        const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
        const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
        if self.weight.is_some_and(|weight| !(1..=100).contains(&weight)) {
            return Err(Error::new(&BAD_OBJECT, "the weight of an `Affinity` is from 1 to 100"));
        }
        let pick = |wanted, unwanted| if self.is_wanted { wanted } else { unwanted };
        let expression = match &self.condition {
            Condition::Labels(labels) if labels.is_empty() || labels.iter().any(|it| Some(it.key()) != self.key()) => {
                return Err(Error::new(&BAD_OBJECT, "an `Affinity` takes one or more labels, all with the same key"));
            }
            Condition::Labels(labels) => {
                let values: Vec<_> = labels.iter().map(Label::value).collect();
                json!({ "key": self.key(), "operator": pick("In", "NotIn"), "values": values })
            }
            Condition::Key(key) => json!({ "key": key, "operator": pick("Exists", "DoesNotExist") }),
            Condition::Pods(label, topology) => {
                let term = json!({ "labelSelector": { "matchLabels": { label.key(): label.value() } }, "topologyKey": topology });
                let lists = &mut affinity[pick("podAffinity", "podAntiAffinity")];
                match self.weight {
                    Some(weight) => push(&mut lists[PREFERRED], json!({ "weight": weight, "podAffinityTerm": term })),
                    None => push(&mut lists[REQUIRED], term),
                }
                return Ok(());
            }
        };
        let lists = &mut affinity["nodeAffinity"];
        if let Some(weight) = self.weight {
            push(
                &mut lists[PREFERRED],
                json!({ "weight": weight, "preference": { "matchExpressions": [expression] } }),
            );
        } else {
            // Terms are alternatives, so all conditions go into one.
            let terms = &mut lists[REQUIRED]["nodeSelectorTerms"];
            if terms.is_null() {
                *terms = json!([{}]);
            }
            push(&mut terms[0]["matchExpressions"], expression);
        }
        Ok(())
    }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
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

    pub(super) fn json(&self, selector: &Value) -> Result<Value, Error> {
        if self.max_skew == 0 {
            return Err(Error::new(
                &BAD_OBJECT,
                format_args!("the spread over `{}` needs a skew of 1 or more", self.key),
            ));
        }
        let otherwise = if self.is_required { "DoNotSchedule" } else { "ScheduleAnyway" };
        Ok(
            json!({ "topologyKey": self.key, "maxSkew": self.max_skew, "whenUnsatisfiable": otherwise, "labelSelector": selector }),
        )
    }

    /// What the API server wants to be unique among a pod's constraints.
    pub(super) fn identity(&self) -> (&LabelKey, bool) {
        (&self.key, self.is_required)
    }
}
