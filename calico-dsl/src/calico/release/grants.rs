//! The rights that each program needs, as upstream's manifests grant them in each release.

use super::declared::Release;
use super::feature::{Feature, since};
use crate::format::kubernetes::rbac::Grant;

type Words = &'static [&'static str];

/// The releases that have a rule, and its API groups, resources and verbs.
type Row = (Feature, Words, Words, Words);

const ALWAYS: Feature = since(0, 0, 0);

const CORE: Words = Grant::CORE;
const STORED: Words = &["crd.projectcalico.org"];
const NATIVE: Words = &["projectcalico.org"];
const BOTH: Words = &["projectcalico.org", "crd.projectcalico.org"];
const KUBERNETES_POLICY: Words = &["policy.networking.k8s.io"];
const KUBEVIRT: Words = &["kubevirt.io"];

const GET: Words = &["get"];
const WATCH: Words = &["watch", "list"];
const READ: Words = &["get", "list", "watch"];
const WRITE: Words = &["get", "list", "create", "update", "delete"];
const WRITE_AND_WATCH: Words = &["get", "list", "create", "update", "delete", "watch"];

/// Resources that some releases lack, and that are then left out of every rule.
const LATER_RESOURCES: &[(&str, Feature)] = &[
    ("bgpfilters", Feature::BGP_FILTERS),
    ("tiers", Feature::TIERS),
    ("adminnetworkpolicies", Feature::ADMIN_POLICIES),
    ("baselineadminnetworkpolicies", Feature::BASELINE_POLICIES),
    ("stagedglobalnetworkpolicies", Feature::STAGED_POLICIES),
    ("stagedkubernetesnetworkpolicies", Feature::STAGED_POLICIES),
    ("stagednetworkpolicies", Feature::STAGED_POLICIES),
];

fn granted(release: &Release, rows: &[Row]) -> Vec<Grant> {
    let exists = |resource: &&str| LATER_RESOURCES.iter().all(|(name, when)| name != resource || release.has(*when));
    let grant = |(_, groups, resources, verbs): &Row| {
        let resources: Vec<_> = resources.iter().copied().filter(exists).collect();
        (!resources.is_empty()).then(|| Grant::new(groups, &resources, verbs))
    };
    rows.iter().filter(|(when, ..)| release.has(*when)).filter_map(grant).collect()
}

/// The groups in which the Kubernetes datastore may hold Calico's objects.
fn calico(release: &Release) -> Words {
    if release.has(Feature::NATIVE_V3_CRDS) { BOTH } else { STORED }
}

const POLICIES: Row = (ALWAYS, &["networking.k8s.io"], &["networkpolicies"], WATCH);
const POD_CONTEXT: Row = (ALWAYS, CORE, &["pods", "nodes", "namespaces"], GET);
const POD_STATUS: Row = (ALWAYS, CORE, &["pods/status"], &["patch"]);

/// The etcd manifests of 3.30.0 to 3.30.2 run the controller `loadbalancer` without this, and so it fails there.
const SERVICES: Row =
    (Feature::LOAD_BALANCER_CONTROLLER, CORE, &["services", "services/status"], &["get", "list", "update", "watch"]);
const POLICY_RENAMING: Row = (
    Feature::POLICY_MIGRATION,
    BOTH,
    &["networkpolicies", "stagednetworkpolicies", "globalnetworkpolicies", "stagedglobalnetworkpolicies"],
    &["watch", "list", "get", "create", "update", "delete"],
);
const ROLL_OUTS: Row = (Feature::POLICY_MIGRATION, &["apps"], &["daemonsets", "deployments"], READ);

pub(crate) fn controller(release: &Release, is_on_kubernetes: bool) -> Vec<Grant> {
    if is_on_kubernetes { controller_on_kubernetes(release) } else { controller_on_etcd(release) }
}

fn controller_on_etcd(release: &Release) -> Vec<Grant> {
    const OLD: Words = &["", "extensions"];
    let rows: &[Row] = &[
        (ALWAYS.until(3, 0, 0), OLD, &["pods", "namespaces", "networkpolicies"], WATCH),
        (since(3, 0, 0).until(3, 2, 0), OLD, &["pods", "namespaces", "networkpolicies", "nodes"], WATCH),
        (
            since(3, 2, 0).until(3, 4, 0),
            OLD,
            &["pods", "namespaces", "networkpolicies", "nodes", "serviceaccounts"],
            WATCH,
        ),
        (since(3, 4, 0), CORE, &["pods", "nodes", "namespaces", "serviceaccounts"], &["watch", "list", "get"]),
        SERVICES,
        (Feature::V3_API, POLICIES.1, POLICIES.2, POLICIES.3),
        POLICY_RENAMING,
        ROLL_OUTS,
    ];
    granted(release, rows)
}

fn controller_on_kubernetes(release: &Release) -> Vec<Grant> {
    let (calico, native) = (calico(release), Feature::NATIVE_V3_CRDS);
    let (settings, all_settings): (Words, Words) = if release.has(Feature::CONTROLLER_LISTS_SETTINGS) {
        (&[], &["clusterinformations", "kubecontrollersconfigurations"])
    } else {
        (&["kubecontrollersconfigurations"], &["clusterinformations"])
    };
    let (written, watched): (Words, Words) = if release.has(Feature::LOAD_BALANCER_CONTROLLER) {
        (&[], &["blockaffinities", "ipamblocks", "ipamhandles", "ipamconfigs", "tiers", "hostendpoints"])
    } else {
        (&["hostendpoints"], &["blockaffinities", "ipamblocks", "ipamhandles", "tiers"])
    };
    let rows: &[Row] = &[
        (ALWAYS, CORE, &["nodes", "pods"], READ),
        SERVICES,
        (ALWAYS, calico, &["ipreservations"], &["list"]),
        (Feature::POOL_STATUS, calico, &["ipreservations"], &["watch"]),
        (Feature::POOL_STATUS, calico, &["ippools", "ippools/status"], &["list", "watch", "update"]),
        (ALWAYS, calico, watched, WRITE_AND_WATCH),
        (ALWAYS, calico, written, WRITE),
        (ALWAYS, calico, &["ippools"], &["list", "watch"]),
        (ALWAYS, calico, all_settings, &["get", "list", "create", "update", "watch"]),
        (ALWAYS, calico, settings, &["get", "create", "update", "watch"]),
        (Feature::POOL_NAMESPACE_SELECTORS, CORE, &["namespaces"], READ),
        POLICY_RENAMING,
        ROLL_OUTS,
        (native, BOTH, &["ipamconfigurations"], WRITE_AND_WATCH),
        (native, BOTH, &["kubecontrollersconfigurations/status"], &["get", "update"]),
        (
            native,
            &["migration.projectcalico.org"],
            &["datastoremigrations", "datastoremigrations/status"],
            &["get", "list", "watch", "create", "update", "patch"],
        ),
        (native, &["apiextensions.k8s.io"], &["customresourcedefinitions"], &["get", "list", "watch", "delete"]),
        (native, &["apiregistration.k8s.io"], &["apiservices"], &["get", "list", "watch", "create", "delete"]),
        (native, NATIVE, &["*"], &["get", "list", "watch", "create", "update", "patch", "delete"]),
        (native, STORED, &["*"], READ),
        (Feature::KUBEVIRT, KUBEVIRT, &["virtualmachines", "virtualmachineinstances"], READ),
    ];
    granted(release, rows)
}

/// What Felix and confd watch on the Kubernetes datastore.
const WATCHED_BY_NODES: Words = &[
    "globalfelixconfigs",
    "globalbgpconfigs",
    "felixconfigurations",
    "bgppeers",
    "bgpfilters",
    "bgpconfigurations",
    "ippools",
    "ipreservations",
    "ipamblocks",
    "globalnetworkpolicies",
    "stagedglobalnetworkpolicies",
    "networkpolicies",
    "stagednetworkpolicies",
    "stagedkubernetesnetworkpolicies",
    "globalnetworksets",
    "networksets",
    "clusterinformations",
    "hostendpoints",
    "blockaffinities",
    "caliconodestatuses",
    "tiers",
];

pub(crate) fn node(release: &Release, is_on_kubernetes: bool) -> Vec<Grant> {
    let calico = calico(release);
    let everywhere: &[Row] = &[
        POD_CONTEXT,
        (ALWAYS, &["discovery.k8s.io"], &["endpointslices"], WATCH),
        (ALWAYS, CORE, &["endpoints", "services"], WATCH),
        (ALWAYS, CORE, &["configmaps"], GET),
        (ALWAYS, CORE, &["nodes/status"], &["patch"]),
    ];
    let on_kubernetes: &[Row] = &[
        (ALWAYS, CORE, &["endpoints", "services"], GET),
        (ALWAYS, CORE, &["nodes/status"], &["update"]),
        POLICIES,
        (ALWAYS, CORE, &["pods", "namespaces", "serviceaccounts", "nodes"], &["list", "watch"]),
        POD_STATUS,
        (ALWAYS, calico, WATCHED_BY_NODES, READ),
        (Feature::NODE_CREATES_TIERS, calico, &["tiers"], &["create"]),
        (
            ALWAYS,
            calico,
            &["ippools", "felixconfigurations", "bgpconfigurations", "bgppeers", "clusterinformations"],
            &["create", "update"],
        ),
        (Feature::POOL_STATUS, calico, &["ippools/status"], &["update"]),
        (ALWAYS, calico, &["caliconodestatuses"], &["update"]),
        (ALWAYS, calico, &["blockaffinities", "ipamblocks", "ipamhandles"], WRITE),
        (ALWAYS, calico, &["ipamconfigs"], &["get", "create"]),
        (ALWAYS, calico, &["blockaffinities"], &["watch"]),
        (ALWAYS, &["apps"], &["daemonsets"], GET),
        (ALWAYS, KUBERNETES_POLICY, &["adminnetworkpolicies", "baselineadminnetworkpolicies"], WATCH),
        (Feature::CLUSTER_POLICIES, KUBERNETES_POLICY, &["clusternetworkpolicies"], WATCH),
        (Feature::NATIVE_V3_CRDS, BOTH, &["ipamconfigurations"], &["get", "create"]),
        (Feature::KUBEVIRT, KUBEVIRT, &["virtualmachineinstancemigrations"], READ),
    ];
    let names: Words = if release.has(Feature::CNI_ACCOUNT) { &["calico-cni-plugin"] } else { &["calico-node"] };
    let mut grants = vec![Grant { names, ..Grant::new(CORE, &["serviceaccounts/token"], &["create"]) }];
    grants.extend(granted(release, everywhere));
    grants.extend(granted(release, if is_on_kubernetes { on_kubernetes } else { &[] }));
    grants
}

/// The rights of the plugin's own account, in the releases that give it one.
pub(crate) fn plugin(release: &Release, is_on_kubernetes: bool) -> Vec<Grant> {
    const IPAM: Words = &[
        "blockaffinities",
        "ipamblocks",
        "ipamhandles",
        "clusterinformations",
        "ippools",
        "ipreservations",
        "ipamconfigs",
    ];
    let on_kubernetes: &[Row] = &[
        POD_CONTEXT,
        POD_STATUS,
        (ALWAYS, calico(release), IPAM, WRITE),
        (Feature::NATIVE_V3_CRDS, BOTH, &["ipamconfigurations"], WRITE),
        (Feature::KUBEVIRT, KUBEVIRT, &["virtualmachineinstances", "virtualmachines"], GET),
    ];
    granted(release, if is_on_kubernetes { on_kubernetes } else { &[POD_CONTEXT] })
}
