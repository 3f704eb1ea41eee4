//! What an operator may set on any workload.

use super::placement::{Affinity, Spread};
use super::update::UpdateStrategy;
use super::{BAD_OBJECT, api};
use crate::format::container::EnvValue;
use crate::rule::Error;
use crate::value::{Label, LabelKey, Name, Quantity, Taint, Variable};

/// The CPU and memory that a container requests and is limited to, for [`PodSettings`].
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let resources = Resources::new().with_cpu_request(quantity!("250m")).with_memory_limit(quantity!("512Mi"));
/// let calico = SelfHosted::new().with_pod(PodSettings::new().with_resources(resources));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// The request, then the limit.
    cpu: [Option<Quantity>; 2],
    memory: [Option<Quantity>; 2],
}

impl Resources {
    /// No requests and no limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The CPU that the scheduler sets aside.
    #[must_use]
    pub fn with_cpu_request(mut self, amount: Quantity) -> Self {
        self.cpu[0] = Some(amount);
        self
    }

    /// The most CPU that the container may use.
    #[must_use]
    pub fn with_cpu_limit(mut self, amount: Quantity) -> Self {
        self.cpu[1] = Some(amount);
        self
    }

    /// The memory that the scheduler sets aside.
    #[must_use]
    pub fn with_memory_request(mut self, amount: Quantity) -> Self {
        self.memory[0] = Some(amount);
        self
    }

    /// The most memory that the container may use.
    #[must_use]
    pub fn with_memory_limit(mut self, amount: Quantity) -> Self {
        self.memory[1] = Some(amount);
        self
    }

    pub(super) fn lower(&self) -> Result<api::Resources, Error> {
        for pair in [&self.cpu, &self.memory] {
            if let [Some(request), Some(limit)] = pair
                && request.amount() > limit.amount() * (1.0 + 1e-12)
            {
                return Err(Error::new(&BAD_OBJECT, format_args!("the request {request} is above the limit {limit}")));
            }
        }
        let side = |at: usize| api::Amounts { cpu: self.cpu[at].clone(), memory: self.memory[at].clone() };
        Ok(api::Resources { requests: side(0), limits: side(1) })
    }
}

/// The resources, metadata, placement, update strategy, pull secrets and extra variables of a workload's pods.
/// `with_pod` of `SelfHosted`, `Typha`, `PolicyController`, `DaemonSet` and `StaticPod` takes one.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let pod = PodSettings::new().with_node_selector(label!("pool=system")).with_toleration(taint!("dedicated=system:NoSchedule"));
/// let controller = PolicyController::new().with_pod(pod);
/// ```
///
/// The plan evaluates node selectors and required node affinities on the hosts' labels, to know where calico-node runs
/// and how many Typhas fit. The [roll-out](crate::manual::rollouts) copies the host labels that these placement
/// settings read to the hosts' Nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodSettings {
    pub(super) resources: Option<Resources>,
    pub(super) tolerations: Vec<Taint>,
    pub(crate) node_selector: Vec<Label>,
    pub(crate) pull_secrets: Vec<Name>,
    pub(super) env: Vec<(Variable, EnvValue)>,
    pub(super) init_resources: Option<Resources>,
    pub(crate) labels: Vec<Label>,
    pub(super) annotations: Vec<(LabelKey, String)>,
    pub(super) affinities: Vec<Affinity>,
    pub(super) spreads: Vec<Spread>,
    pub(super) priority_class: Option<Name>,
    pub(crate) update_strategy: Option<UpdateStrategy>,
}

impl PodSettings {
    /// Nothing beyond the workload's own settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the main container's requests and limits.
    #[must_use]
    pub fn with_resources(self, resources: Resources) -> Self {
        Self { resources: Some(resources), ..self }
    }

    /// Lets the pods run on nodes with this taint. A taint without a value stands for any value.
    #[must_use]
    pub fn with_toleration(mut self, taint: Taint) -> Self {
        self.tolerations.push(taint);
        self
    }

    /// Keeps the pods to nodes with this label.
    #[must_use]
    pub fn with_node_selector(mut self, label: Label) -> Self {
        self.node_selector.push(label);
        self
    }

    /// Pulls images with the credentials in this Secret.
    #[must_use]
    pub fn with_pull_secret(mut self, secret: Name) -> Self {
        self.pull_secrets.push(secret);
        self
    }

    /// Gives the main container another variable. One that it already has is refused.
    #[must_use]
    pub fn with_env(mut self, variable: Variable, value: impl Into<EnvValue>) -> Self {
        self.env.push((variable, value.into()));
        self
    }

    /// The requests and limits of each init container.
    #[must_use]
    pub fn with_init_resources(self, resources: Resources) -> Self {
        Self { init_resources: Some(resources), ..self }
    }

    /// Gives the pods another label, which the workload's selector does not read. A second value for a key is refused.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.labels.push(label);
        self
    }

    /// Gives the pods another annotation. A second value for a key is refused.
    #[must_use]
    pub fn with_annotation(mut self, key: LabelKey, value: impl Into<String>) -> Self {
        self.annotations.push((key, value.into()));
        self
    }

    /// Adds a condition on the nodes that the pods get.
    #[must_use]
    pub fn with_affinity(mut self, affinity: Affinity) -> Self {
        self.affinities.push(affinity);
        self
    }

    /// Spreads the pods over racks, zones or the values of another label.
    #[must_use]
    pub fn with_spread(mut self, spread: Spread) -> Self {
        self.spreads.push(spread);
        self
    }

    /// The pods' PriorityClass, which must exist, in place of the workload's own.
    #[must_use]
    pub fn with_priority_class(self, class: Name) -> Self {
        Self { priority_class: Some(class), ..self }
    }

    /// How the workload replaces its pods, in place of its own way.
    #[must_use]
    pub fn with_update_strategy(self, strategy: UpdateStrategy) -> Self {
        Self { update_strategy: Some(strategy), ..self }
    }

    /// The keys of the nodes' labels by which the pods are placed.
    pub(crate) fn placement_keys(&self) -> impl Iterator<Item = &str> {
        let keys = self.node_selector.iter().map(Label::key).chain(self.affinities.iter().filter_map(Affinity::key));
        keys.chain(self.spreads.iter().map(|spread| spread.key.as_str()))
    }

    pub(crate) fn env(&self) -> &[(Variable, EnvValue)] {
        &self.env
    }

    /// Whether the node selector and the affinities admit a node, given the value of each of its labels.
    pub(crate) fn admits<'a>(&self, value: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.node_selector.iter().all(|label| value(label.key()) == Some(label.value()))
            && self.affinities.iter().all(|affinity| affinity.admits(&value))
    }
}
