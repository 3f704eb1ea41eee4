//! The parts of Kubernetes' API that this crate writes, field by field as the API has them.
//!
//! A field at its type's default is left out. One whose zero or empty value must be written is an `Option`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::format::container::Transport;
use crate::value::{AbsolutePath, Image, Name, Quantity, TaintEffect, Variable};

pub(crate) type Map = BTreeMap<String, String>;

pub(crate) fn map<K: ToString, V: ToString>(entries: impl IntoIterator<Item = (K, V)>) -> Map {
    entries.into_iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

pub(crate) fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares structs whose fields have the API's names in snake case.
macro_rules! structs {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        pub(crate) struct $name {
            $(
                $(#[$attribute])*
                #[serde(skip_serializing_if = "crate::format::kubernetes::api::is_unset")]
                pub $field: $type,
            )*
        }
    )*};
}

pub(crate) use structs;

/// A port's number or name, or a count or a share of pods.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(crate) enum NumberOrText {
    Number(u16),
    Text(String),
}

structs! {
    Metadata { name: String, namespace: Option<Name>, labels: Map, annotations: Map }
    Reference { name: Option<Name>, key: Option<String>, optional: bool }
    LabelSelector { match_labels: Map }
    Empty {}

    WorkloadSpec {
        replicas: Option<u16>,
        revision_history_limit: Option<u16>,
        selector: LabelSelector,
        strategy: Strategy,
        update_strategy: Strategy,
        template: PodTemplate,
    }
    Strategy { r#type: &'static str, rolling_update: RollingUpdate }
    RollingUpdate { max_unavailable: Option<NumberOrText>, max_surge: Option<NumberOrText> }
    DisruptionBudgetSpec { max_unavailable: u16, selector: LabelSelector }

    PodTemplate { metadata: Metadata, spec: PodSpec }
    PodSpec {
        affinity: Affinity,
        containers: Vec<Container>,
        host_network: bool,
        #[serde(rename = "hostPID")]
        host_pid: bool,
        image_pull_secrets: Vec<Reference>,
        init_containers: Vec<Container>,
        node_selector: Map,
        priority_class_name: Option<Name>,
        security_context: PodSecurity,
        service_account_name: Option<Name>,
        termination_grace_period_seconds: Option<u16>,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<SpreadConstraint>,
        volumes: Vec<Volume>,
    }
    PodSecurity { fs_group: Option<u32>, seccomp_profile: SeccompProfile }
    SeccompProfile { r#type: &'static str }
    Toleration { key: String, operator: &'static str, value: String, effect: Option<TaintEffect> }
    SpreadConstraint { topology_key: String, max_skew: u16, when_unsatisfiable: &'static str, label_selector: LabelSelector }

    Affinity { node_affinity: NodeAffinity, pod_affinity: PodAffinity, pod_anti_affinity: PodAffinity }
    NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: NodeSelector,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<WeightedNodeTerm>,
    }
    NodeSelector { node_selector_terms: Vec<NodeTerm> }
    NodeTerm { match_expressions: Vec<Requirement> }
    Requirement { key: String, operator: &'static str, values: Vec<String> }
    WeightedNodeTerm { weight: u8, preference: NodeTerm }
    PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<WeightedPodTerm>,
    }
    PodTerm { label_selector: LabelSelector, topology_key: String }
    WeightedPodTerm { weight: u8, pod_affinity_term: PodTerm }

    Container {
        name: String,
        image: Option<Image>,
        image_pull_policy: &'static str,
        command: Vec<String>,
        args: Vec<String>,
        env: Vec<EnvVar>,
        env_from: Vec<EnvFrom>,
        ports: Vec<ContainerPort>,
        volume_mounts: Vec<VolumeMount>,
        resources: Resources,
        liveness_probe: Option<Probe>,
        readiness_probe: Option<Probe>,
        lifecycle: Lifecycle,
        security_context: Security,
    }
    EnvVar { name: Option<Variable>, value: Option<String>, value_from: EnvSource }
    EnvSource { field_ref: FieldReference, config_map_key_ref: Reference, secret_key_ref: Reference }
    FieldReference { field_path: &'static str }
    EnvFrom { config_map_ref: Reference }
    ContainerPort { name: Option<Name>, container_port: u16, protocol: Option<Transport> }
    Resources { requests: Amounts, limits: Amounts }
    Amounts { cpu: Option<Quantity>, memory: Option<Quantity> }
    Probe {
        exec: Exec,
        http_get: HttpGet,
        period_seconds: Option<u16>,
        initial_delay_seconds: Option<u16>,
        timeout_seconds: Option<u16>,
        failure_threshold: Option<u16>,
    }
    Exec { command: Vec<String> }
    HttpGet { host: &'static str, path: Option<AbsolutePath>, port: Option<u16> }
    Lifecycle { pre_stop: Hook }
    Hook { exec: Exec }
    Security {
        privileged: bool,
        allow_privilege_escalation: Option<bool>,
        run_as_non_root: bool,
        run_as_user: Option<u32>,
        run_as_group: Option<u32>,
        read_only_root_filesystem: bool,
        capabilities: Capabilities,
    }
    Capabilities { add: Vec<String>, drop: Vec<&'static str> }

    VolumeMount {
        name: String,
        mount_path: Option<AbsolutePath>,
        sub_path: String,
        read_only: bool,
        mount_propagation: &'static str,
    }
    Volume { name: String, host_path: HostPath, secret: SecretVolume, config_map: Reference, empty_dir: Option<Empty> }
    HostPath { path: Option<AbsolutePath>, r#type: &'static str }
    SecretVolume { secret_name: Option<Name>, default_mode: u32 }

    ServiceSpec {
        r#type: &'static str,
        #[serde(rename = "clusterIP")]
        cluster_ip: &'static str,
        #[serde(rename = "loadBalancerIP")]
        load_balancer_ip: Option<std::net::IpAddr>,
        selector: Map,
        ports: Vec<ServicePort>,
    }
    ServicePort { name: String, port: u16, protocol: Option<Transport>, target_port: Option<NumberOrText> }
}

/// What follows the header of most kinds.
#[derive(Serialize)]
pub(crate) struct Body<T> {
    pub spec: T,
}

impl Metadata {
    pub(crate) fn new(name: impl ToString, namespace: Option<&Name>) -> Self {
        Self { name: name.to_string(), namespace: namespace.cloned(), ..Self::default() }
    }
}

impl Reference {
    pub(crate) fn to(name: &Name) -> Self {
        Self { name: Some(name.clone()), ..Self::default() }
    }
}

impl SeccompProfile {
    pub(crate) const RUNTIME_DEFAULT: Self = Self { r#type: "RuntimeDefault" };
}

impl Toleration {
    /// Tolerates any value of the key, and any key if that is empty.
    pub(crate) fn of_any_value(key: &str, effect: Option<TaintEffect>) -> Self {
        Self { key: key.to_owned(), operator: "Exists", effect, ..Self::default() }
    }
}

impl Strategy {
    pub(crate) fn of_type(r#type: &'static str) -> Self {
        Self { r#type, ..Self::default() }
    }

    pub(crate) fn rolling(max_unavailable: NumberOrText, max_surge: Option<NumberOrText>) -> Self {
        Self {
            r#type: "RollingUpdate",
            rolling_update: RollingUpdate { max_unavailable: Some(max_unavailable), max_surge },
        }
    }
}
