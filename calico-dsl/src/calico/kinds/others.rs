//! The rows of the kinds that have no struct here: Kubernetes' own, the operator's, and a few of Calico's.

use super::cluster_policy::ClusterPolicySpec;
use super::info::Impact::{AtOnceIfLess, ForNewPods, Grants, Interrupts, ReplacesPods};
use super::info::{BETWEEN_NODES, Client, FieldInfo, KindInfo, Ownership, PolicyGroup, Rank, Removal, Timing};
use super::installation::{OPERATOR, RESTARTS_ALL};
use crate::format::kubernetes::rbac::GROUP as RBAC;

/// The DaemonSet that runs calico-node, unless the operator does.
pub(crate) const NODE_DAEMON_SET: KindInfo =
    KindInfo { only: Some(("kube-system", "calico-node")), on_deletion: &[Interrupts(BETWEEN_NODES)], ..DAEMON_SET };

/// That DaemonSet's settings, with the template of the CNI file.
pub(crate) const CALICO_CONFIG: KindInfo = KindInfo {
    only: Some(("kube-system", "calico-config")),
    ownership: Ownership::FieldsInUse,
    on_removal: Removal::DropFields,
    inner_defaults: &[
        ("/calico/mtu", "0"),
        ("/calico/datastore_type", r#""etcdv3""#),
        ("/portmap/snat", "true"),
        ("/ipam/assign_ipv4", r#""true""#),
        ("/ipam/assign_ipv6", r#""false""#),
        ("/container_settings/allow_ip_forwarding", "false"),
    ],
    ..inert("", "ConfigMap")
};

pub(crate) const DAEMON_SET: KindInfo = workload("DaemonSet");
pub(crate) const DEPLOYMENT: KindInfo = workload("Deployment");
pub(crate) const DEFINITION: KindInfo = kept("apiextensions.k8s.io", "CustomResourceDefinition");
pub(crate) const SECRET: KindInfo = inert("", "Secret");

/// The row of one object stands before that of its kind.
pub(crate) const OTHERS: &[KindInfo] = &[
    NODE_DAEMON_SET,
    DAEMON_SET,
    DEPLOYMENT,
    workload("StatefulSet"),
    // These replace no pod for a new template.
    KindInfo { fields: OF_REPLICAS, ..workload("ReplicaSet") },
    KindInfo { group: "", fields: OF_REPLICAS, ..workload("ReplicationController") },
    KindInfo { inner_defaults: OF_PODS, ..inert("batch", "Job") },
    inert("batch", "CronJob"),
    inert("", "Pod"),
    inert("policy", "PodDisruptionBudget"),
    CALICO_CONFIG,
    inert("", "ConfigMap"),
    SECRET,
    KindInfo { inner_defaults: OF_SERVICE, ..inert("", "Service") },
    inert("", "ServiceAccount"),
    role("ClusterRole"),
    role("Role"),
    binding("ClusterRoleBinding"),
    binding("RoleBinding"),
    DEFINITION,
    kept("", "Namespace"),
    kept("", "PersistentVolume"),
    kept("", "PersistentVolumeClaim"),
    KindInfo { policy_group: Some(PolicyGroup::Policies), ..KindInfo::new("networking.k8s.io", "NetworkPolicy") },
    KindInfo {
        policy_group: Some(PolicyGroup::Policies),
        ..KindInfo::new(ClusterPolicySpec::GROUP, ClusterPolicySpec::NAME)
    },
    KindInfo {
        on_creation: RESTARTS_ALL,
        on_deletion: RESTARTS_ALL,
        fields: &[FieldInfo::new("/spec/images", "[]", RESTARTS_ALL)],
        ..KindInfo::new(OPERATOR, "ImageSet")
    },
    KindInfo::calico("CalicoNodeStatus"),
    KindInfo { client: Client::Calicoctl, ..KindInfo::named_by_policy("Profile") },
    KindInfo { client: Client::Calicoctl, is_namespaced: true, ..KindInfo::calico("WorkloadEndpoint") },
];

/// A kind that does nothing to what runs until something refers to it, or that only adds pods.
const fn inert(group: &'static str, kind: &'static str) -> KindInfo {
    KindInfo { on_creation: &[], ..KindInfo::new(group, kind) }
}

const fn kept(group: &'static str, kind: &'static str) -> KindInfo {
    KindInfo { on_removal: Removal::Keep, ..inert(group, kind) }
}

const fn workload(kind: &'static str) -> KindInfo {
    KindInfo { rank: Rank::Workload, fields: OF_WORKLOAD, inner_defaults: OF_PODS, ..inert("apps", kind) }
}

const fn role(kind: &'static str) -> KindInfo {
    const FIELDS: &[FieldInfo] = &[FieldInfo::new("/rules", "[]", &[AtOnceIfLess, Grants]).timed(Timing::Rights)];
    KindInfo { fields: FIELDS, ..inert(RBAC, kind) }
}

const fn binding(kind: &'static str) -> KindInfo {
    const FIELDS: &[FieldInfo] = &[FieldInfo::new("/subjects", "[]", &[AtOnceIfLess, Grants])];
    let inner_defaults = &[("/subjects/apiGroup", r#""rbac.authorization.k8s.io""#)];
    KindInfo { fields: FIELDS, inner_defaults, on_creation: &[Grants], ..inert(RBAC, kind) }
}

const REPLICAS: FieldInfo = FieldInfo::new("/spec/replicas", "null", &[AtOnceIfLess]);

const OF_WORKLOAD: &[FieldInfo] = &[
    REPLICAS,
    FieldInfo::new("/spec/template", "null", &[ReplacesPods]),
    // They say how the next template replaces pods.
    FieldInfo::new("/spec/strategy", "null", &[]),
    FieldInfo::new("/spec/updateStrategy", "null", &[]),
];

const OF_REPLICAS: &[FieldInfo] = &[REPLICAS, FieldInfo::new("/spec/template", "null", &[ForNewPods])];

/// What the API server fills in.
const OF_PODS: &[(&str, &str)] = &[
    ("/spec/revisionHistoryLimit", "10"),
    ("/spec/progressDeadlineSeconds", "600"),
    ("/spec/updateStrategy/type", r#""RollingUpdate""#),
    ("/spec/strategy/type", r#""RollingUpdate""#),
    ("/updateStrategy/rollingUpdate/maxUnavailable", "1"),
    ("/updateStrategy/rollingUpdate/maxSurge", "0"),
    ("/strategy/rollingUpdate/maxUnavailable", r#""25%""#),
    ("/strategy/rollingUpdate/maxSurge", r#""25%""#),
    ("/spec/dnsPolicy", r#""ClusterFirst""#),
    ("/spec/restartPolicy", r#""Always""#),
    ("/spec/hostNetwork", "false"),
    ("/spec/schedulerName", r#""default-scheduler""#),
    ("/spec/terminationGracePeriodSeconds", "30"),
    ("/terminationMessagePath", r#""/dev/termination-log""#),
    ("/terminationMessagePolicy", r#""File""#),
    ("/imagePullPolicy", r#""IfNotPresent""#),
    ("/protocol", r#""TCP""#),
    ("/httpGet/scheme", r#""HTTP""#),
    ("Probe/periodSeconds", "10"),
    ("Probe/timeoutSeconds", "1"),
    ("Probe/successThreshold", "1"),
    ("Probe/failureThreshold", "3"),
    ("/readOnly", "false"),
    ("/defaultMode", "420"),
    ("/hostPath/type", r#""""#),
    ("/fieldRef/apiVersion", r#""v1""#),
];

const OF_SERVICE: &[(&str, &str)] = &[
    ("/protocol", r#""TCP""#),
    ("/spec/type", r#""ClusterIP""#),
    ("/spec/sessionAffinity", r#""None""#),
    ("/spec/internalTrafficPolicy", r#""Cluster""#),
    ("/spec/ipFamilyPolicy", r#""SingleStack""#),
];
