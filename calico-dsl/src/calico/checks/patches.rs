//! Judges what patches have changed. The other checks see a patch of one of Calico's resources as they see a raw object.

use serde_json::Value;

use super::objects;
use crate::calico::kinds::others::NODE_DAEMON_SET;
use crate::calico::members::Runner;
use crate::calico::program::node::{self, NodeSettings, is_modelled};
use crate::calico::raw::variables;
use crate::calico::release::Release;
use crate::calico::schema::Schema;
use crate::format::kubernetes::Object;
use crate::model::ClusterContext;
use crate::rule::rules;

rules! {
    DERIVED = error(
        "patch-derived-field",
        "the patch changes a field from which other output follows, and that output would contradict the patched \
         value",
        "remove the field from the patch, and set it on the component that makes the object",
        "The MTU, the CNI file, rights and Nodes' labels are worked out before patches apply",
    );
    UNCHECKED = refusal(
        "patch-unchecked",
        "`plan()` checks this field before patches apply, so nothing has checked its patched value",
        "use the component's setter, or check the value yourself",
        "The CNI file, the nodes that run calico-node, their labels and their addresses are checked before patches apply",
    );
}

/// By kind, the fields of the `spec` from which something outside the object follows.
const SOURCES: &[(&str, &[&str])] = &[
    ("BGPConfiguration", &["nodeMeshPassword", "nodeToNodeMeshEnabled", "programClusterRoutes"]),
    ("BGPPeer", &["node", "nodeSelector", "password", "peerSelector"]),
    (
        "FelixConfiguration",
        &[
            "bpfEnabled",
            "ipipEnabled",
            "programClusterRoutes",
            "vxlanEnabled",
            "wireguardEnabled",
            "wireguardEnabledV6",
        ],
    ),
    (
        "IPPool",
        &["allowedUses", "assignmentMode", "cidr", "blockSize", "disabled", "ipipMode", "nodeSelector", "vxlanMode"],
    ),
];

/// The fields of the operator's Installation that follow from other components.
const INSTALLED: &[&str] = &[
    "/spec/calicoNetwork/bgp",
    "/spec/calicoNetwork/bpfNetworkBootstrap",
    "/spec/calicoNetwork/clusterRoutingMode",
    "/spec/calicoNetwork/ipPools",
    "/spec/calicoNetwork/linuxDataplane",
    "/spec/calicoNetwork/mtu",
    "/spec/cni/ipam",
    "/spec/cni/type",
    "/spec/imagePath",
    "/spec/imagePrefix",
    "/spec/registry",
];

/// The variables of calico-node from which something outside the pod follows.
const SOURCE_VARIABLES: &[&str] =
    &["CALICO_NETWORKING_BACKEND", "DATASTORE_TYPE", "ETCD_ENDPOINTS", "FELIX_BPFENABLED"];

/// The generated variables of calico-node that no check reads.
const FREE_VARIABLES: &[&str] =
    &["CALICO_DISABLE_FILE_LOGGING", "CALICO_STARTUP_LOGLEVEL", "CLUSTER_TYPE", "WAIT_FOR_DATASTORE"];

/// What checks read of Kubernetes' kinds: a kind, a name or nothing for all names, and a JSON pointer.
const CHECKED: &[(&str, &str, &str)] = &[
    ("ConfigMap", "calico-config", "/data/cni_network_config"),
    ("DaemonSet", "calico-node", "/spec/template/spec/affinity"),
    ("DaemonSet", "calico-node", "/spec/template/spec/nodeSelector"),
    ("Installation", "default", "/spec/calicoNetwork/nodeAddressAutodetectionV4"),
    ("Installation", "default", "/spec/calicoNetwork/nodeAddressAutodetectionV6"),
    ("Installation", "default", "/spec/calicoNodeDaemonSet/spec/template/spec/affinity"),
    ("Installation", "default", "/spec/calicoNodeDaemonSet/spec/template/spec/nodeSelector"),
    ("Node", "", "/metadata/annotations"),
    ("Node", "", "/metadata/labels"),
];

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let Some(release) = context.get::<Release>() else { return };
    let amendments: Vec<_> =
        context.amendments().iter().map(|it| (it.field, it.before.clone(), it.after.clone())).collect();
    for (field, before, after) in amendments {
        context.in_field(field, |context| check_one(context, release, &before, &after));
    }
}

fn check_one(context: &mut ClusterContext<'_>, release: &Release, before: &Object, after: &Object) {
    let (kind, name) = (after.kind(), after.name());
    let differs = |pointer: &str| before.data().get::<Value>(pointer) != after.data().get::<Value>(pointer);
    for (.., pointer) in CHECKED.iter().filter(|it| it.0 == kind && ["", name].contains(&it.1) && differs(it.2)) {
        context.report(&UNCHECKED, format_args!("`{pointer}` of the {kind} `{name}`"));
    }
    for pointer in INSTALLED.iter().filter(|pointer| kind == "Installation" && differs(pointer)) {
        context.report(&DERIVED, format_args!("`{pointer}` of the {kind} `{name}`"));
    }
    if NODE_DAEMON_SET.covers(after.id()) {
        check_variables(context, release, before, after);
    }
    if after.group() != "projectcalico.org" {
        return;
    }
    objects::check(context, release, Schema::for_object(after), after);
    let sources = SOURCES.iter().filter(|(own, _)| *own == kind).flat_map(|(_, fields)| *fields);
    for pointer in sources.map(|field| format!("/spec/{field}")).filter(|pointer| differs(pointer)) {
        context.report(&DERIVED, format_args!("`{pointer}` of the {kind} `{name}`"));
    }
}

/// Judges a variable that a patch adds to calico-node as one from `with_env`.
fn check_variables(context: &mut ClusterContext<'_>, release: &Release, before: &Object, after: &Object) {
    let [old, new] = [before, after].map(|it| variables(it, "calico-node"));
    let (added, kept): (Vec<_>, Vec<_>) = new.into_iter().partition(|it| old.iter().all(|(known, _)| *known != it.0));
    let (modelled, env): (Vec<_>, Vec<_>) = added.into_iter().partition(|(variable, _)| is_modelled(variable));
    let replaced = old.iter().filter(|it| !kept.contains(it) && !FREE_VARIABLES.contains(&it.0.as_str()));
    for (variable, _) in replaced.chain(&modelled) {
        let rule = if SOURCE_VARIABLES.contains(&variable.as_str()) { &DERIVED } else { &UNCHECKED };
        context.report(rule, format_args!("calico-node's `{variable}`"));
    }
    node::check::variables(context, release, &NodeSettings { env, ..NodeSettings::default() }, Runner::DaemonSet);
    let [old, new] = [before, after].map(|it| variables(it, "install-cni"));
    for (variable, value) in new.iter().filter(|it| !old.contains(it)) {
        node::check::reliance(context, variable, value, Runner::DaemonSet);
    }
}
