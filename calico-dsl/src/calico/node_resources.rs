//! What only a node's own resource can say: that it reflects routes, its AS under the DaemonSet, and the
//! labels that selectors read.

use std::collections::BTreeMap;

use serde_json::json;

use super::bgp::REFLECTOR_LABEL;
use super::network::{Membership, Network};
use super::node::check::PREFIX_UNKNOWN;
use super::order::Step;
use super::selection::Labels;
use super::{PolicyController, RegistersLabels, RouteReflector, selection};
use crate::format::kubernetes::Object;
use crate::format::without_unset;
use crate::model::{ClusterContext, Host};
use crate::value::Family;

pub(super) fn plan(context: &mut ClusterContext<'_>, network: &Network) {
    let world = context.world();
    let keys = selection::keys(world, network);
    // On etcd it is the controller that copies the kubelet's labels to Calico's node.
    let sees_kubelet_labels = network.is_on_kubernetes || world.get::<PolicyController>().is_some();
    let parts: Vec<_> = world.per_host::<RouteReflector>().zip(world.per_host::<RegistersLabels>()).collect();
    let (mut objects, mut outside, mut bare) = (Vec::new(), Vec::new(), Vec::new());
    for (at, host, membership) in network.nodes(world) {
        let (reflector, kubelet) = parts[at];
        let all = Labels::new(host, kubelet, reflector);
        let mut labels: BTreeMap<_, _> = keys.iter().filter_map(|key| Some((*key, all.get(key)?))).collect();
        // Any kubelet adds the built-in labels, and only one that is planned here adds the declared ones.
        let is_registered = |key: &&str| {
            if all.declared(key).is_some() {
                kubelet.is_some()
            } else {
                network.is_on_kubernetes || membership.is_kubernetes_node
            }
        };
        let needs_labels = !labels.keys().all(|key| sees_kubelet_labels && is_registered(key));
        // On the Kubernetes datastore calico-node exits unless its Node exists, and here no kubelet makes one.
        let needs_node = network.is_on_kubernetes && membership.is_outside;
        if reflector.is_some() || needs_labels || needs_node || (host.as_number().is_some() && !membership.has_unit) {
            labels.extend(reflector.map(|_| (REFLECTOR_LABEL, "true")));
            let lower = if network.is_on_kubernetes { kubernetes_node } else { calico_node };
            if needs_node { &mut outside } else { &mut objects }.push(lower(host, membership, reflector, &labels));
            bare.extend(
                (!network.is_on_kubernetes && host.subnet(Family::of(host.address())).is_none()).then_some(host),
            );
        }
    }
    if network.pools.iter().any(|pool| pool.is_cross_subnet) {
        context.report_hosts(bare, &PREFIX_UNKNOWN, "their `Node` resource replaces what calico-node found");
    }
    context.add_manifest(Step::OutsideNodes.manifest(outside));
    context.add_manifest(Step::NodeResources.manifest(objects));
}

/// On the Kubernetes datastore, Calico's node is the Kubernetes Node, and kubectl merges these into it.
fn kubernetes_node(
    host: &Host,
    _: Membership,
    reflector: Option<&RouteReflector>,
    labels: &BTreeMap<&str, &str>,
) -> Object {
    let annotations = without_unset(json!({
        "projectcalico.org/RouteReflectorClusterID": reflector.map(|reflector| reflector.cluster_id),
        "projectcalico.org/ASNumber": host.as_number().map(|number| number.to_string()),
    }));
    let metadata = without_unset(json!({ "labels": labels, "annotations": annotations }));
    Object::build("v1", "Node", host.name().as_str(), None, json!({ "metadata": metadata }))
}

/// calicoctl replaces the whole `spec`, so it repeats what calico-node registers.
fn calico_node(
    host: &Host,
    membership: Membership,
    reflector: Option<&RouteReflector>,
    labels: &BTreeMap<&str, &str>,
) -> Object {
    let address = |family: Family| {
        let prefix = host.subnet(family).map_or(family.bits(), |subnet| subnet.prefix_length());
        host.address_of(family).map(|address| format!("{address}/{prefix}"))
    };
    let bgp = without_unset(json!({
        "ipv4Address": address(Family::V4),
        "ipv6Address": address(Family::V6),
        "asNumber": host.as_number(),
        "routeReflectorClusterID": reflector.map(|reflector| reflector.cluster_id),
    }));
    let link = membership.is_kubernetes_node.then(|| json!([{ "orchestrator": "k8s", "nodeName": host.name() }]));
    let body = json!({ "metadata": without_unset(json!({ "labels": labels })), "spec": without_unset(json!({ "bgp": bgp, "orchRefs": link })) });
    Object::build("projectcalico.org/v3", "Node", host.name().as_str(), None, body)
}
