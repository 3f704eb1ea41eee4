//! Judges what patches have changed. The other checks, and all other output, follow from the parts alone.

use std::collections::BTreeSet;

use serde_json::Value;

use super::objects;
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
        "remove the field from the patch, and set it on the part that makes the object",
        "The MTU, the CNI file, rights and Nodes' labels are worked out before patches apply",
    );
    UNCHECKED = warning(
        "patch-unchecked",
        "`plan()` checks this field before patches apply, so nothing has checked its patched value",
        "use the part's setter, or for a Calico resource a raw object in a `Manifest`; or check the value yourself, and waive this",
        "Pools, BGP and Felix's settings are checked before patches apply",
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

/// The fields of the operator's Installation that follow from other parts.
const INSTALLED: &[&str] = &[
    "/spec/calicoNetwork/bgp",
    "/spec/calicoNetwork/clusterRoutingMode",
    "/spec/calicoNetwork/ipPools",
    "/spec/calicoNetwork/linuxDataplane",
    "/spec/calicoNetwork/mtu",
    "/spec/cni/ipam",
    "/spec/cni/type",
    "/spec/registry",
];

/// What checks read of Kubernetes' kinds: a kind, a name or nothing for all names, and a JSON pointer.
const CHECKED: &[(&str, &str, &str)] = &[
    ("ConfigMap", "calico-config", "/data/cni_network_config"),
    ("DaemonSet", "calico-node", "/spec/template/spec/affinity"),
    ("DaemonSet", "calico-node", "/spec/template/spec/containers/0/env"),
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
    if after.group() != "projectcalico.org" {
        return;
    }
    objects::check(context, release, Schema::for_object(after), after);
    let spec = |object: &Object| object.data().get::<serde_json::Map<_, _>>("/spec").unwrap_or_default();
    let fields: BTreeSet<_> = spec(before).into_iter().chain(spec(after)).map(|(field, _)| field).collect();
    for field in fields.iter().filter(|field| differs(&format!("/spec/{field}"))) {
        let is_source = SOURCES.iter().any(|(own, fields)| *own == kind && fields.contains(&field.as_str()));
        context.report(
            if is_source { &DERIVED } else { &UNCHECKED },
            format_args!("`/spec/{field}` of the {kind} `{name}`"),
        );
    }
}
