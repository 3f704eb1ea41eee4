//! What a change to the settings of calico-node, the kubelet or the CNI plugin does, beyond restarting that program.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Effect;
use super::effects::effect;
use crate::calico::felix::Parameter;
use crate::calico::kinds::info::BETWEEN_NODES;
use crate::calico::rollout::NODE_UNIT;
use crate::state::stored::{self, Options};
use crate::value::{AbsolutePath, UnitName};

/// The kubelet's settings that a pod keeps from its creation, as fields and as flags.
const KEPT_BY_PODS: &[&str] = &[
    "cgroupDriver",
    "cgroup-driver",
    "cgroupRoot",
    "cgroup-root",
    "cgroupsPerQOS",
    "cgroups-per-qos",
    "clusterDNS",
    "cluster-dns",
    "clusterDomain",
    "cluster-domain",
    "container-runtime",
    "containerRuntimeEndpoint",
    "container-runtime-endpoint",
    "network-plugin",
    "pod-infra-container-image",
    "podPidsLimit",
    "pod-max-pids",
    "resolvConf",
    "resolv-conf",
];

/// Each option that differs, with its old and its new value. One that is left out is null.
fn differences<'a>([old, new]: [&'a Options; 2]) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let value = |options: &'a Options, name| options.get(name).unwrap_or(&Value::Null);
    names.into_iter().map(move |name| (name.as_str(), value(old, name), value(new, name))).filter(|it| it.1 != it.2)
}

/// For a host's file that those services read. The file is missing where a text is `None`. The roll-out itself puts the
/// labels with the keys `node_labels` on Nodes.
pub(crate) fn of_file(
    path: &AbsolutePath,
    readers: &[UnitName],
    texts: [Option<&str>; 2],
    node_labels: &BTreeSet<String>,
) -> Vec<Effect> {
    let mut effects = Vec::from_iter(of_network(texts.map(|text| stored::cni_file(path, text?))));
    if let [Some(old), Some(new)] = texts
        && (readers.contains(&NODE_UNIT) || readers.contains(&stored::KUBELET))
    {
        let [old, new] = [old, new].map(|text| stored::options(path, text));
        let is_kubelet = readers.contains(&stored::KUBELET);
        effects.extend(if is_kubelet { of_kubelet([&old, &new], node_labels) } else { of_calico_node([&old, &new]) });
    }
    effects
}

pub(super) fn of_calico_node(variables: [&Options; 2]) -> Vec<Effect> {
    // calico-node stops and starts with BGP's graceful restart, which keeps routes only for a peer that is the same.
    let speaks_bgp = variables.iter().all(|side| side.get("CALICO_NETWORKING_BACKEND").is_some_and(is_bgp));
    let of_variable = |(name, old, new): (&str, &Value, &Value)| match name {
        "AS" => speaks_bgp.then_some(Effect::ResetsSessions),
        // No object shows this change, so the roll-out holds no routes for it.
        "CALICO_ROUTER_ID" => speaks_bgp.then_some(Effect::Interrupts(BETWEEN_NODES)),
        "IP" | "IP6" if address(old) == address(new) => Some(Effect::AtOnce),
        "IP" | "IP6" | "IP_AUTODETECTION_METHOD" | "IP6_AUTODETECTION_METHOD" | "CALICO_NETWORKING_BACKEND" => {
            Some(Effect::Interrupts(BETWEEN_NODES))
        }
        _ if name.starts_with("CALICO_IPV4POOL_") || name.starts_with("CALICO_IPV6POOL_") => {
            Some(Effect::DoesNotReach("pools that exist already"))
        }
        _ => effect(*Parameter::of_variable(&name.parse().ok()?)?.impacts().first()?, [old, new]),
    };
    differences(variables).filter_map(of_variable).collect()
}

fn is_bgp(backend: &Value) -> bool {
    *backend == "bird" || *backend == "gobgp"
}

/// The value of `IP` without its prefix length, which only decides where a cross-subnet pool tunnels.
fn address(value: &Value) -> Option<&str> {
    value.as_str()?.split('/').next()
}

/// The kubelet sends its taints and its declared labels only when it registers its Node.
fn of_kubelet(options: [&Options; 2], node_labels: &BTreeSet<String>) -> Vec<Effect> {
    let effect = |(name, old, new): (&str, &Value, &Value)| match name {
        _ if KEPT_BY_PODS.contains(&name) => Some(Effect::RecreatePods),
        "registerWithTaints" | "register-with-taints" => Some(Effect::DoesNotReach("Nodes that have registered")),
        "node-labels" => {
            let [old, new] =
                [old, new].map(|labels| BTreeSet::from_iter(labels.as_str().unwrap_or("").split_terminator(',')));
            let mut keys = old.symmetric_difference(&new).filter_map(|label| label.split('=').next());
            keys.any(|key| !node_labels.contains(key))
                .then_some(Effect::DoesNotReach("Nodes that have registered, unless something selects on the label"))
        }
        _ => None,
    };
    differences(options).filter_map(effect).collect()
}

/// A pod keeps the network that it was connected with.
pub(super) fn of_network(networks: [Option<Value>; 2]) -> Option<Effect> {
    let [old, new] = networks.map(|network| network.map(without_passing_keys));
    (old != new).then_some(Effect::RecreatePods)
}

/// The plugin reads its file at each call. How it reaches the datastore, where it logs, how long it waits and in which
/// version it answers leave no trace in a pod.
fn without_passing_keys(mut value: Value) -> Value {
    const PASSING: &[&str] =
        &["etcd_", "log_", "kubeconfig", "k8s_api_root", "cniVersion", "policy_setup_", "endpoint_status_"];
    let is_passing = |key: &str| PASSING.iter().any(|it| key.starts_with(it));
    match &mut value {
        Value::Object(keys) => {
            keys.retain(|key, _| !is_passing(key));
            keys.values_mut().for_each(|value| *value = without_passing_keys(value.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|value| *value = without_passing_keys(value.take())),
        _ => {}
    }
    value
}
