//! The rights that each program needs, as upstream's manifests grant them for each line.

use crate::format::kubernetes::rbac::Grant;

/// Lists of grants, to be joined: on etcd, then on the Kubernetes datastore.
type ByDatastore = [&'static [&'static [Grant]]; 2];

#[derive(Debug)]
pub(crate) struct Grants {
    pub controller: ByDatastore,
    pub node: ByDatastore,
    pub plugin: ByDatastore,
}

const CRD: &str = "crd.projectcalico.org";
const BOTH: &str = "projectcalico.org crd.projectcalico.org";

const fn grant(groups: &'static str, resources: &'static str, verbs: &'static str) -> Grant {
    Grant::new(groups, resources, verbs)
}

const POLICIES: Grant = grant("networking.k8s.io", "networkpolicies", "watch list");
const SERVICES: Grant = grant("core", "services services/status", "get list update watch");
const POD_CONTEXT: Grant = grant("core", "pods nodes namespaces", "get");
const POD_STATUS: Grant = grant("core", "pods/status", "patch");

/// The old lines run calico-node and the plugin with the host's own credentials.
const fn old(controller: &'static [&'static [Grant]]) -> Grants {
    Grants { controller: [controller, &[]], node: [&[], &[]], plugin: [&[], &[]] }
}

pub(super) const V2: Grants = old(&[&[grant("core extensions", "pods namespaces networkpolicies", "watch list")]]);
pub(super) const V3_1: Grants =
    old(&[&[grant("core extensions", "pods namespaces networkpolicies nodes", "watch list"), POLICIES]]);
pub(super) const V3_2: Grants = old(&[&[
    grant("core extensions", "pods namespaces networkpolicies nodes serviceaccounts", "watch list"),
    POLICIES,
]]);

const CONTROLLER_ON_ETCD: &[Grant] =
    &[grant("core", "pods nodes namespaces serviceaccounts", "watch list get"), SERVICES, POLICIES];

const fn controller(groups: &'static str) -> [Grant; 6] {
    [
        grant("core", "nodes pods", "get list watch"),
        SERVICES,
        grant(groups, "ipreservations", "list"),
        grant(
            groups,
            "blockaffinities ipamblocks ipamhandles ipamconfigs tiers hostendpoints",
            "get list create update delete watch",
        ),
        grant(groups, "ippools", "list watch"),
        grant(groups, "clusterinformations kubecontrollersconfigurations", "get list create update watch"),
    ]
}

const NAMESPACES: &[Grant] = &[grant("core", "namespaces", "get list watch")];

const POLICY_MIGRATION: &[Grant] = &[
    grant(
        BOTH,
        "networkpolicies stagednetworkpolicies globalnetworkpolicies stagedglobalnetworkpolicies",
        "watch list get create update delete",
    ),
    grant("apps", "daemonsets deployments", "get list watch"),
];

const CONTROLLER_3_32: &[Grant] = &[
    grant(BOTH, "ipamconfigurations", "get list create update delete watch"),
    grant(BOTH, "kubecontrollersconfigurations/status", "get update"),
    grant(
        "migration.projectcalico.org",
        "datastoremigrations datastoremigrations/status",
        "get list watch create update patch",
    ),
    grant("apiextensions.k8s.io", "customresourcedefinitions", "get list watch delete"),
    grant("apiregistration.k8s.io", "apiservices", "get list watch create delete"),
    grant("projectcalico.org", "*", "get list watch create update patch delete"),
    grant(CRD, "*", "get list watch"),
    grant("kubevirt.io", "virtualmachines virtualmachineinstances", "get list watch"),
];

const NODE: &[Grant] = &[
    Grant { names: "calico-cni-plugin", ..grant("core", "serviceaccounts/token", "create") },
    POD_CONTEXT,
    grant("discovery.k8s.io", "endpointslices", "watch list"),
    grant("core", "endpoints services", "watch list"),
    grant("core", "configmaps", "get"),
    grant("core", "nodes/status", "patch"),
];

const fn node(groups: &'static str) -> [Grant; 13] {
    [
        grant("core", "endpoints services", "get"),
        grant("core", "nodes/status", "update"),
        POLICIES,
        grant("core", "pods namespaces serviceaccounts nodes", "list watch"),
        POD_STATUS,
        grant(
            groups,
            "globalfelixconfigs globalbgpconfigs felixconfigurations bgppeers bgpfilters bgpconfigurations ippools \
             ipreservations ipamblocks globalnetworkpolicies stagedglobalnetworkpolicies networkpolicies \
             stagednetworkpolicies stagedkubernetesnetworkpolicies globalnetworksets networksets clusterinformations \
             hostendpoints blockaffinities caliconodestatuses tiers",
            "get list watch",
        ),
        grant(groups, "tiers", "create"),
        grant(groups, "ippools felixconfigurations bgpconfigurations bgppeers clusterinformations", "create update"),
        grant(groups, "caliconodestatuses", "update"),
        grant(groups, "blockaffinities ipamblocks ipamhandles", "get list create update delete"),
        grant(groups, "ipamconfigs", "get create"),
        grant(groups, "blockaffinities", "watch"),
        grant("apps", "daemonsets", "get"),
    ]
}

const ADMIN_POLICIES: &[Grant] =
    &[grant("policy.networking.k8s.io", "adminnetworkpolicies baselineadminnetworkpolicies", "watch list")];

const NODE_3_32: &[Grant] = &[
    grant("policy.networking.k8s.io", "clusternetworkpolicies", "watch list"),
    grant(BOTH, "ipamconfigurations", "get create"),
    grant("kubevirt.io", "virtualmachineinstancemigrations", "get list watch"),
];

const fn plugin(groups: &'static str) -> [Grant; 3] {
    let resources = "blockaffinities ipamblocks ipamhandles clusterinformations ippools ipreservations ipamconfigs";
    [POD_CONTEXT, POD_STATUS, grant(groups, resources, "get list create update delete")]
}

const PLUGIN_3_32: &[Grant] = &[
    grant(BOTH, "ipamconfigurations", "get list create update delete"),
    grant("kubevirt.io", "virtualmachineinstances virtualmachines", "get"),
];

pub(super) const V3_30: Grants = Grants {
    controller: [&[CONTROLLER_ON_ETCD], &[&controller(CRD)]],
    node: [&[NODE], &[NODE, &node(CRD), ADMIN_POLICIES]],
    plugin: [&[&[POD_CONTEXT]], &[&plugin(CRD)]],
};

pub(super) const V3_31: Grants =
    Grants { controller: [&[CONTROLLER_ON_ETCD], &[&controller(CRD), NAMESPACES]], ..V3_30 };

pub(super) const V3_32: Grants = Grants {
    controller: [
        &[CONTROLLER_ON_ETCD, POLICY_MIGRATION],
        &[&controller(BOTH), NAMESPACES, POLICY_MIGRATION, CONTROLLER_3_32],
    ],
    node: [&[NODE], &[NODE, &node(BOTH), NODE_3_32]],
    plugin: [&[&[POD_CONTEXT]], &[&plugin(BOTH), PLUGIN_3_32]],
};
