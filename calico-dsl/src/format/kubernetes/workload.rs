//! Deployments, DaemonSets and ReplicaSets, in the API version that the cluster serves.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::pod::Volumes;
use super::{BAD_OBJECT, Object, PodContainer, PodSettings, Spread};
use crate::format::{SETTING_CLASH, merge, repeated, without_unset};
use crate::rule::Error;
use crate::value::{Label, Name, Version};

/// Pods that Kubernetes keeps running. Their selector and volumes are derived, so they cannot disagree.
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
    spec: Value,
    pod_spec: Value,
}

impl Workload {
    fn new(kind: &'static str, namespace: Name, main: PodContainer, replicas: Option<u16>) -> Self {
        let (labels, account, init_containers, settings) = Default::default();
        let name = main.container.name().clone();
        Self {
            kind,
            name,
            namespace,
            replicas,
            labels,
            account,
            init_containers,
            main,
            settings,
            spec: json!({}),
            pod_spec: json!({}),
        }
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

    /// Sets fields of the workload's `spec`, and of its pods' `spec`, that have no method.
    pub(crate) fn with(mut self, spec: Value, pod_spec: Value) -> Self {
        merge(&mut self.spec, without_unset(spec));
        merge(&mut self.pod_spec, without_unset(pod_spec));
        self
    }

    /// The object, for a cluster of that Kubernetes version.
    ///
    /// # Errors
    ///
    /// Fails if the workload has a container, a variable, a label or an annotation twice, or has what the API server
    /// would refuse, such as a request above its limit or an update strategy of another kind of workload.
    pub fn object(&self, kubernetes: Version) -> Result<Object, Error> {
        if !self.namespace.is_label() {
            return Err(Error::new(
                &BAD_OBJECT,
                format_args!("the namespace `{}` is not one DNS label", self.namespace),
            ));
        }
        let mut labels: BTreeMap<_, _> = self.labels.iter().map(|label| (label.key(), label.value())).collect();
        if labels.is_empty() {
            labels.insert("k8s-app", self.name.as_str());
        }
        let mut spec = without_unset(json!({
            "replicas": self.replicas,
            "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": self.pod(kubernetes)? },
        }));
        merge(&mut spec, self.spec.clone());
        self.add_metadata(&mut spec["template"]["metadata"])?;
        self.add_scheduling(&mut spec, kubernetes)?;
        if let Some(strategy) = self.settings.update_strategy {
            strategy.add_to(&mut spec, self.kind)?;
        }
        let api = if kubernetes.line() >= (1, 9) { "apps/v1" } else { "extensions/v1beta1" };
        let body = json!({ "metadata": { "labels": labels }, "spec": spec });
        Ok(Object::build(api, self.kind, self.name.as_str(), Some(&self.namespace), body))
    }

    fn add_metadata(&self, metadata: &mut Value) -> Result<(), Error> {
        let labels = self.settings.labels.iter().map(|label| ("labels", label.key(), label.value()));
        let annotations =
            self.settings.annotations.iter().map(|(key, text)| ("annotations", key.as_str(), text.as_str()));
        labels.chain(annotations).try_for_each(|(map, key, value)| self.set_once(&mut metadata[map], key, value, map))
    }

    /// Refuses a second value for the key.
    fn set_once(&self, map: &mut Value, key: &str, value: &str, place: &str) -> Result<(), Error> {
        if !map[key].is_null() && map[key] != value {
            return Err(Error::new(&SETTING_CLASH, format_args!("`{key}` in the {place} of `{}`", self.name)));
        }
        map[key] = value.into();
        Ok(())
    }

    fn add_scheduling(&self, spec: &mut Value, kubernetes: Version) -> Result<(), Error> {
        let PodSettings { affinities, spreads, priority_class, .. } = &self.settings;
        if let Some(twice) = repeated(&spreads.iter().map(Spread::identity).collect::<Vec<_>>(), |it| it) {
            return Err(Error::new(&SETTING_CLASH, format_args!("the spread of `{}` over `{}`", self.name, twice.0)));
        }
        let mut affinity = json!({});
        affinities.iter().try_for_each(|each| each.add_to(&mut affinity))?;
        let spreads: Vec<_> = spreads.iter().map(|each| each.json(&spec["selector"])).collect::<Result<_, _>>()?;
        let fields = without_unset(
            json!({ "affinity": affinity, "priorityClassName": priority_class, "topologySpreadConstraints": spreads }),
        );
        for (field, minor) in [("affinity", 6), ("priorityClassName", 11), ("topologySpreadConstraints", 18)] {
            if fields.get(field).is_some() && kubernetes.line() < (1, minor) {
                return Err(Error::new(
                    &BAD_OBJECT,
                    format_args!("a pod has `{field}` only from Kubernetes 1.{minor}"),
                ));
            }
        }
        merge(&mut spec["template"]["spec"], fields);
        Ok(())
    }

    fn pod(&self, kubernetes: Version) -> Result<Value, Error> {
        let main = self.main.clone().with_settings(&self.settings);
        let all: Vec<_> = self.init_containers.iter().chain([&main]).map(|each| &each.container).collect();
        if let Some(twice) = repeated(&all, |container| container.name()) {
            return Err(Error::new(&BAD_OBJECT, format_args!("`{}` has two containers `{}`", self.name, twice.name())));
        }
        let mut volumes = Volumes::default();
        let sized = |each: &PodContainer| {
            self.settings.init_resources.iter().cloned().fold(each.clone(), PodContainer::with_resources)
        };
        let init: Vec<_> =
            self.init_containers.iter().map(|each| sized(each).json(&mut volumes)).collect::<Result<_, _>>()?;
        let pull_secrets: Vec<_> = self.settings.pull_secrets.iter().map(|name| json!({ "name": name })).collect();
        let mut pod = json!({
            "hostNetwork": all.iter().any(|container| container.is_on_host_network()).then_some(true),
            "serviceAccountName": self.account,
            "imagePullSecrets": pull_secrets,
            "initContainers": init,
            "containers": [main.json(&mut volumes)?],
            "volumes": volumes.json(kubernetes.line() >= (1, 8)),
            "tolerations": [],
            "nodeSelector": {},
        });
        merge(&mut pod, self.pod_spec.clone());
        for label in &self.settings.node_selector {
            self.set_once(&mut pod["nodeSelector"], label.key(), label.value(), "node selector")?;
        }
        if let Some(tolerations) = pod["tolerations"].as_array_mut() {
            tolerations.extend(self.settings.tolerations.iter().map(|taint| match taint.value() {
                "" => json!({ "key": taint.key(), "operator": "Exists", "effect": taint.effect() }),
                value => json!({ "key": taint.key(), "value": value, "effect": taint.effect() }),
            }));
        }
        Ok(without_unset(pod))
    }

    /// A budget that lets a drain take one pod at a time; `None` before 1.21, which lacks `policy/v1`.
    pub(crate) fn disruption_budget(&self, kubernetes: Version) -> Option<Object> {
        let labels = json!({ "k8s-app": self.name });
        let body = json!({ "metadata": { "labels": labels }, "spec": { "maxUnavailable": 1, "selector": { "matchLabels": labels } } });
        (kubernetes.line() >= (1, 21))
            .then(|| Object::build("policy/v1", "PodDisruptionBudget", self.name.as_str(), Some(&self.namespace), body))
    }
}
