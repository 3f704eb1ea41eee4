//! Pods, and the Deployments, DaemonSets and ReplicaSets that make them, in the API version that the cluster serves.

use super::api::{self, Body, Metadata, is_unset};
use super::pod::Volumes;
use super::{BAD_OBJECT, Object, PodContainer, PodSettings, Service, Spread};
use crate::format::{SETTING_CLASH, repeated};
use crate::rule::Error;
use crate::value::{Label, Name, Version};

/// Pods that Kubernetes keeps running. Their selector and volumes are derived, so they cannot disagree.
///
/// A workload can be a field of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    kind: &'static str,
    name: Name,
    namespace: Name,
    replicas: Option<u16>,
    labels: Vec<Label>,
    account: Option<Name>,
    init_containers: Vec<PodContainer>,
    main: PodContainer,
    settings: PodSettings,
    /// The fields to which all the above is added.
    base: api::WorkloadSpec,
}

impl Workload {
    fn new(kind: &'static str, namespace: Name, main: PodContainer, replicas: Option<u16>) -> Self {
        let (labels, account, init_containers, settings, base) = Default::default();
        let name = main.container.name().clone();
        Self { kind, name, namespace, replicas, labels, account, init_containers, main, settings, base }
    }

    /// A Deployment that is named after its container.
    pub fn deployment(namespace: Name, container: impl Into<PodContainer>, replicas: u16) -> Self {
        Self::new("Deployment", namespace, container.into(), Some(replicas))
    }

    /// A DaemonSet that is named after its container.
    pub fn daemon_set(namespace: Name, container: impl Into<PodContainer>) -> Self {
        Self::new("DaemonSet", namespace, container.into(), None)
    }

    pub(crate) fn replica_set(namespace: Name, container: impl Into<PodContainer>) -> Self {
        Self::new("ReplicaSet", namespace, container.into(), Some(1))
    }

    /// Adds a label to the workload, its selector and its pods. With none, they get `k8s-app=<name>`.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.labels.push(label);
        self
    }

    /// Runs the pods as this service account.
    #[must_use]
    pub fn with_service_account(self, account: Name) -> Self {
        Self { account: Some(account), ..self }
    }

    /// Adds a container that runs to its end before the main one starts.
    #[must_use]
    pub fn with_init_container(mut self, container: impl Into<PodContainer>) -> Self {
        self.init_containers.push(container.into());
        self
    }

    /// Applies an operator's settings.
    #[must_use]
    pub fn with_pod(self, settings: PodSettings) -> Self {
        Self { settings, ..self }
    }

    /// Starts from these fields of the workload's `spec`, which have no method.
    pub(crate) fn with_base(self, base: api::WorkloadSpec) -> Self {
        Self { base, ..self }
    }

    pub(crate) fn with_tolerations(mut self, tolerations: Vec<api::Toleration>) -> Self {
        self.base.template.spec.tolerations = tolerations;
        self
    }

    /// A Service of the workload's name, which selects its pods and has the main container's ports.
    pub fn service(&self) -> Service {
        let ports = self.main.container.ports().iter().cloned();
        ports.fold(Service::selecting(self.namespace.clone(), self.name.clone(), self.labels()), Service::with_port)
    }

    /// The object, for a cluster of that Kubernetes version.
    ///
    /// # Errors
    ///
    /// Fails if the workload has a container, a variable, a label or an annotation twice, or has what the API server
    /// would refuse, such as a request above its limit or an update strategy of another kind of workload.
    pub fn object(&self, kubernetes: Version) -> Result<Object, Error> {
        let spec = self.spec(kubernetes)?;
        let api = if kubernetes.line() >= (1, 9) { "apps/v1" } else { "extensions/v1beta1" };
        Ok(Object::typed(api, self.kind, self.metadata(), Body { spec }))
    }

    /// A budget that lets a drain take one pod at a time; `None` before 1.21, which lacks `policy/v1`.
    pub(crate) fn disruption_budget(&self, kubernetes: Version) -> Option<Object> {
        let labels = api::map([("k8s-app", &self.name)]);
        let selector = api::LabelSelector { match_labels: labels.clone() };
        let body = Body { spec: api::DisruptionBudgetSpec { max_unavailable: 1, selector } };
        let metadata = Metadata { labels, ..self.metadata() };
        (kubernetes.line() >= (1, 21)).then(|| Object::typed("policy/v1", "PodDisruptionBudget", metadata, body))
    }

    fn labels(&self) -> api::Map {
        match self.labels.as_slice() {
            [] => api::map([("k8s-app", &self.name)]),
            labels => api::map(labels.iter().map(|label| (label.key(), label.value()))),
        }
    }

    fn metadata(&self) -> Metadata {
        Metadata { labels: self.labels(), ..Metadata::new(&self.name, Some(&self.namespace)) }
    }

    pub(crate) fn spec(&self, kubernetes: Version) -> Result<api::WorkloadSpec, Error> {
        if !self.namespace.is_label() {
            return Err(Error::new(
                &BAD_OBJECT,
                format_args!("the namespace `{}` is not one DNS label", self.namespace),
            ));
        }
        let selector = api::LabelSelector { match_labels: self.labels() };
        let mut spec = api::WorkloadSpec { replicas: self.replicas, selector, ..self.base.clone() };
        self.add_containers(&mut spec.template.spec, kubernetes)?;
        self.add_metadata(&mut spec.template.metadata)?;
        self.add_scheduling(&mut spec.template.spec, &spec.selector, kubernetes)?;
        if let Some(strategy) = self.settings.update_strategy {
            strategy.add_to(&mut spec, self.kind)?;
        }
        Ok(spec)
    }

    fn add_containers(&self, pod: &mut api::PodSpec, kubernetes: Version) -> Result<(), Error> {
        let main = self.main.clone().with_settings(&self.settings);
        let all: Vec<_> = self.init_containers.iter().chain([&main]).map(|each| &each.container).collect();
        if let Some(twice) = repeated(&all, |container| container.name()) {
            return Err(Error::new(&BAD_OBJECT, format_args!("`{}` has two containers `{}`", self.name, twice.name())));
        }
        let mut volumes = Volumes::default();
        for each in &self.init_containers {
            let sized = self.settings.init_resources.iter().cloned().fold(each.clone(), PodContainer::with_resources);
            pod.init_containers.push(sized.lower(&mut volumes)?);
        }
        pod.containers = vec![main.lower(&mut volumes)?];
        pod.volumes = volumes.lower(kubernetes.line() >= (1, 8));
        pod.host_network = all.iter().any(|container| container.is_on_host_network());
        pod.host_pid = all.iter().any(|container| container.has_host_pid());
        pod.service_account_name = self.account.clone();
        pod.image_pull_secrets = self.settings.pull_secrets.iter().map(api::Reference::to).collect();
        Ok(())
    }

    fn add_metadata(&self, metadata: &mut Metadata) -> Result<(), Error> {
        metadata.labels = self.labels();
        for label in &self.settings.labels {
            self.set_once(&mut metadata.labels, label.key(), label.value(), "labels")?;
        }
        for (key, text) in &self.settings.annotations {
            self.set_once(&mut metadata.annotations, key.as_str(), text, "annotations")?;
        }
        Ok(())
    }

    /// Refuses a second value for the key.
    fn set_once(&self, map: &mut api::Map, key: &str, value: &str, place: &str) -> Result<(), Error> {
        if map.insert(key.to_owned(), value.to_owned()).is_some_and(|earlier| earlier != value) {
            return Err(Error::new(&SETTING_CLASH, format_args!("`{key}` in the {place} of `{}`", self.name)));
        }
        Ok(())
    }

    fn add_scheduling(
        &self,
        pod: &mut api::PodSpec,
        selector: &api::LabelSelector,
        kubernetes: Version,
    ) -> Result<(), Error> {
        let PodSettings { node_selector, tolerations, affinities, spreads, priority_class, .. } = &self.settings;
        for label in node_selector {
            self.set_once(&mut pod.node_selector, label.key(), label.value(), "node selector")?;
        }
        pod.tolerations.extend(tolerations.iter().map(|taint| {
            let of_any_value = api::Toleration::of_any_value(taint.key(), Some(taint.effect()));
            match taint.value() {
                "" => of_any_value,
                value => api::Toleration { operator: "", value: value.to_owned(), ..of_any_value },
            }
        }));
        if let Some(twice) = repeated(&spreads.iter().map(Spread::identity).collect::<Vec<_>>(), |it| it) {
            return Err(Error::new(&SETTING_CLASH, format_args!("the spread of `{}` over `{}`", self.name, twice.0)));
        }
        affinities.iter().try_for_each(|each| each.add_to(&mut pod.affinity))?;
        pod.topology_spread_constraints = spreads.iter().map(|each| each.lower(selector)).collect::<Result<_, _>>()?;
        pod.priority_class_name = priority_class.clone().or(pod.priority_class_name.take());
        for (is_stated, field, minor) in [
            (!is_unset(&pod.affinity), "affinity", 6),
            (priority_class.is_some(), "priorityClassName", 11),
            (!spreads.is_empty(), "topologySpreadConstraints", 18),
        ] {
            if is_stated && kubernetes.line() < (1, minor) {
                return Err(Error::new(
                    &BAD_OBJECT,
                    format_args!("a pod has `{field}` only from Kubernetes 1.{minor}"),
                ));
            }
        }
        Ok(())
    }
}

/// One pod, which nothing replaces once it is deleted. It can be a field of a cluster, or a static pod through
/// [`HostContext::add_static_pod`](crate::model::HostContext::add_static_pod).
///
/// ```
/// use calico_dsl::format::container::Container;
/// use calico_dsl::format::kubernetes::Pod;
/// use calico_dsl::value::Version;
/// use calico_dsl::{image, name};
///
/// let pod = Pod::new(name!("default"), Container::new(name!("cache"), image!("redis:8")).on_host_network());
/// assert_eq!(pod.object(Version::new(1, 34, 3))?.data().get("/spec/hostNetwork"), Some(true));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod(Workload);

impl Pod {
    /// A pod that is named after its container, with the label `k8s-app=<name>`.
    pub fn new(namespace: Name, container: impl Into<PodContainer>) -> Self {
        Self(Workload::new("Pod", namespace, container.into(), None))
    }

    /// Adds a container that runs to its end before the main one starts.
    #[must_use]
    pub fn with_init_container(self, container: impl Into<PodContainer>) -> Self {
        Self(self.0.with_init_container(container))
    }

    /// The pod's resources, labels, placement and extra variables.
    #[must_use]
    pub fn with_pod(self, settings: PodSettings) -> Self {
        Self(self.0.with_pod(settings))
    }

    /// A Service of the pod's name, which selects the pod and has the main container's ports.
    pub fn service(&self) -> Service {
        self.0.service()
    }

    /// The object, for a cluster of that Kubernetes version.
    ///
    /// # Errors
    ///
    /// Fails where [`Workload::object`] does, and for any update strategy.
    pub fn object(&self, kubernetes: Version) -> Result<Object, Error> {
        let Self(own) = self;
        let api::PodTemplate { metadata: Metadata { labels, annotations, .. }, spec } = own.spec(kubernetes)?.template;
        Ok(Object::typed("v1", "Pod", Metadata { labels, annotations, ..own.metadata() }, Body { spec }))
    }
}
