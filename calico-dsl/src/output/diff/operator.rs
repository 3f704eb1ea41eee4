//! What the operator does about a change to its Installation.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Effect;
use super::class::BETWEEN_NODES;
use crate::calico::kinds::installation::InstalledPool;
use crate::format::kubernetes::Object;

pub(super) const POOLS: &str = "/spec/calicoNetwork/ipPools";

const NODE: &str = "DaemonSet calico-system/calico-node";
const TYPHA: &str = "Deployment calico-system/calico-typha";
const CONTROLLER: &str = "Deployment calico-system/calico-kube-controllers";

fn restarts(workload: &str) -> Effect {
    Effect::RestartsPods(workload.to_owned())
}

/// For another operator, or other images.
pub(super) fn restarts_all() -> Vec<Effect> {
    [NODE, TYPHA, CONTROLLER].map(restarts).into()
}

/// For any field but the pools.
pub(super) fn changed(pointer: &str) -> Vec<Effect> {
    let path: Vec<_> = pointer.split('/').skip(1).collect();
    match path[..] {
        ["spec", "nodeUpdateStrategy", ..] | ["spec", "typhaDeployment", "spec", "strategy", ..] => Vec::new(),
        ["spec", "registry" | "imagePath" | "imagePrefix" | "imagePullSecrets"] => restarts_all(),
        ["spec", "typhaDeployment" | "typhaMetricsPort", ..] => vec![restarts(TYPHA)],
        ["spec", "calicoKubeControllersDeployment", ..] => vec![restarts(CONTROLLER)],
        ["spec", "calicoNodeDaemonSet" | "flexVolumePath" | "logging" | "nodeMetricsPort", ..]
        | ["spec", "calicoNetwork", "linuxPolicySetupTimeoutSeconds"] => vec![restarts(NODE)],
        ["spec", "calicoNetwork", "containerIPForwarding" | "hostPorts" | "mtu"] | ["spec", "cni", "ipam", ..] => {
            vec![restarts(NODE), Effect::RecreatePods]
        }
        ["spec", "calicoNetwork", "bgp" | "nodeAddressAutodetectionV4" | "nodeAddressAutodetectionV6", ..]
        | ["spec", "calicoNetwork", "linuxDataplane"] => vec![restarts(NODE), Effect::Interrupts(BETWEEN_NODES)],
        ["spec", "calicoNetwork", "clusterRoutingMode"] => vec![Effect::Interrupts(BETWEEN_NODES)],
        ["spec", "cni", ..] => vec![restarts(NODE), Effect::AtOnce],
        _ => vec![Effect::AtOnce],
    }
}

/// The IPPools that the operator makes of two values of `ipPools`, in pairs by name.
pub(super) fn pools(lists: [&Value; 2]) -> Vec<[Option<Object>; 2]> {
    let sides = lists.map(|list| serde_json::from_value::<Vec<InstalledPool>>(list.clone()).unwrap_or_default());
    let names: BTreeSet<_> = sides.iter().flatten().map(|pool| &pool.name).collect();
    let pair =
        |name: &String| sides.each_ref().map(|side| Some(side.iter().find(|it| it.name == *name)?.resource().object()));
    names.into_iter().map(pair).collect()
}
