//! The labels and taints that a kubelet registers its node with.

use crate::model::HostContext;
use crate::rule::rules;
use crate::value::{Label, Taint};

rules! {
    LONG_NAME = error(
        "kubelet-name-too-long",
        "a node's name becomes the label `kubernetes.io/hostname`, which holds at most 63 characters",
        "shorten the name, or leave its domain out",
        "The API server refuses a Node with a longer label value (`k8s.io/apimachinery/pkg/util/validation`)",
    );
    RESTRICTED = error(
        "kubelet-refuses-label",
        "the kubelet may not give its own node this label",
        "use a key under `node.kubernetes.io/` or a domain of your own, or set it with `kubectl label node`",
        "`IsKubeletLabel` in the kubelet's `pkg/apis/well_known_labels.go`",
    );
    AMBIGUOUS = error(
        "kubelet-label-twice",
        "the node gets two values for one label or taint",
        "keep one, on the role or on the host",
        "A node's labels are a map, and the API server refuses two taints with one key and effect",
    );
}

/// The keys under Kubernetes' own domains that a kubelet may set one by one.
const ALLOWED_KEYS: [&str; 10] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

fn is_restricted(key: &str) -> bool {
    let Some((prefix, _)) = key.split_once('/') else { return false };
    let is_under =
        |domain: &str| prefix.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    ["kubernetes.io", "k8s.io"].into_iter().any(is_under)
        && !["kubelet.kubernetes.io", "node.kubernetes.io"].into_iter().any(is_under)
        && !ALLOWED_KEYS.contains(&key)
}

/// The role's labels and the host's, by key. Only current kubelets restrict them.
pub(super) fn node_labels(of_role: &[Label], is_current: bool, context: &mut HostContext<'_>) -> Vec<Label> {
    let mut labels: Vec<_> = of_role.iter().chain(context.labels()).cloned().collect();
    labels.sort_by(|a, b| (a.key(), a.value()).cmp(&(b.key(), b.value())));
    labels.dedup();
    for pair in labels.windows(2).filter(|pair| pair[0].key() == pair[1].key()) {
        context.report(&AMBIGUOUS, format_args!("`{}` and `{}`", pair[0], pair[1]));
    }
    for label in labels.iter().filter(|label| is_current && is_restricted(label.key())) {
        context.report(&RESTRICTED, format_args!("`{}`", label.key()));
    }
    labels
}

/// The taints, each once.
pub(super) fn node_taints<'a>(stated: &'a [Taint], context: &mut HostContext<'_>) -> Vec<&'a Taint> {
    let mut taints: Vec<&Taint> = Vec::new();
    for taint in stated {
        match taints.iter().find(|earlier| (earlier.key(), earlier.effect()) == (taint.key(), taint.effect())) {
            None => taints.push(taint),
            Some(earlier) if earlier.value() == taint.value() => {}
            Some(earlier) => context.report(&AMBIGUOUS, format_args!("`{earlier}` and `{taint}`")),
        }
    }
    taints
}

/// The kubelet makes a label of the node's name.
pub(super) fn check_hosts(context: &mut crate::model::ClusterContext<'_>) {
    let hosts = context.role_hosts();
    context.report_hosts(hosts.iter().filter(|host| host.name().as_str().len() > 63), &LONG_NAME, "");
}
