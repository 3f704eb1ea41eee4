//! What only a node's own resource can say: that it reflects routes, its AS, and the labels that selectors read.

use std::collections::{BTreeMap, BTreeSet};

use super::controller_configuration::syncs_labels;
use crate::calico::common::claims::{CopiesFromKubernetes, PlacesPods, ReflectsRoutes, RunsNodePods, RunsNodeUnit};
use crate::calico::common::order::Slot;
use crate::calico::datastore::Datastore;
use crate::calico::kinds::node::{KubernetesNode, NodeBgp, NodeSpec, OrchestratorReference};
use crate::calico::kinds::values::LinkAddress;
use crate::calico::kinds::{Metadata, Resource, unless_empty};
use crate::calico::members::{Labels, Members, Membership, REFLECTOR_LABEL, selected_keys};
use crate::calico::pool::{Addressing, Pool};
use crate::calico::release::{Feature, Release};
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Host};
use crate::rule::rules;
use crate::value::Family;

rules! {
    PREFIX_UNKNOWN = warning(
        "subnet-unknown",
        "these hosts' subnets are not known, so a cross-subnet pool tunnels all their traffic",
        "state each host's network with `Host::with_subnet`",
        "calico-node looks up a bare address's prefix on its interface only from Calico 3.18, and only for IPv4",
    );
}

/// The keys of the labels that resources select nodes by, and that pods are placed by.
fn read_keys(cluster: &ClusterView) -> BTreeSet<&str> {
    let pods = cluster.all().map(|PlacesPods(pods)| pods).chain(cluster.all().map(|RunsNodePods(pods)| pods));
    pods.flat_map(|pods| pods.placement_keys()).chain(selected_keys(cluster)).collect()
}

fn metadata<'a>(host: &Host, labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Metadata {
    let labels = unless_empty(labels.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
    Metadata { name: host.name().to_string(), labels, annotations: None }
}

pub(crate) fn add(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let (Some(addressing), Some(members)) = (cluster.get::<Addressing>(), cluster.get::<Members>()) else { return };
    let is_on_kubernetes = cluster.get().is_some_and(Datastore::is_kubernetes);
    let has_resources = cluster.get::<Release>().is_some_and(|release| release.has(Feature::V3_API));
    let (read, selected) = (read_keys(cluster), selected_keys(cluster));
    // On etcd it is the controller that copies a Kubernetes Node's labels to Calico's node.
    let copies_labels = cluster.get::<CopiesFromKubernetes>().is_some() && syncs_labels(cluster);
    let parts: Vec<_> = cluster.per_host::<ReflectsRoutes>().zip(cluster.per_host::<RunsNodeUnit>()).collect();
    let all_labels = Labels::of_all(cluster);
    let (mut objects, mut outside, mut labelled, mut bare) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (at, host, membership) in members.nodes(cluster) {
        let ((reflector, unit), all) = (parts[at], all_labels[at]);
        // A kubelet sets the declared labels only when it first registers, and the built-in ones at every start.
        let declared: BTreeMap<_, _> = read.iter().filter_map(|key| Some((*key, all.declared(key)?))).collect();
        let mut labels: BTreeMap<_, _> = selected.iter().filter_map(|key| Some((*key, all.get(key)?))).collect();
        let gets_built_ins = is_on_kubernetes || (copies_labels && membership.is_kubernetes_node);
        let is_amended = reflector.is_some()
            || (host.as_number().is_some() && has_resources)
            || labels.keys().any(|key| !gets_built_ins || declared.contains_key(key));
        labels.extend(reflector.map(|_| (REFLECTOR_LABEL, "true")));
        // With a kubeconfig, calico-node exits unless its Kubernetes Node exists, and here no kubelet makes one.
        let needs_node = membership.is_outside && (is_on_kubernetes || unit.is_some_and(|unit| unit.has_kubeconfig));
        let list = if needs_node {
            &mut outside
        } else if is_on_kubernetes {
            &mut objects
        } else {
            &mut labelled
        };
        if is_on_kubernetes {
            if needs_node || is_amended || !declared.is_empty() {
                list.push(
                    kubernetes_node(host, reflector, metadata(host, labels.into_iter().chain(declared))).object(),
                );
            }
            continue;
        }
        if needs_node || (membership.is_kubernetes_node && !declared.is_empty()) {
            list.push(Resource { metadata: metadata(host, declared), spec: KubernetesNode }.object());
        }
        if is_amended {
            objects.push(calico_node(host, membership, reflector, metadata(host, labels)).object());
            bare.extend(host.subnet(Family::of(host.address())).is_none().then_some(host));
        }
    }
    if addressing.pools().any(Pool::is_cross_subnet) {
        context.report_hosts(bare, &PREFIX_UNKNOWN, "their `Node` resource can replace what calico-node found");
    }
    context.add_manifest(Slot::OutsideNodes.manifest(outside));
    context.add_manifest(Slot::NodeResources.manifest(objects));
    context.add_manifest(Slot::NodeLabels.manifest(labelled));
}

/// On the Kubernetes datastore, Calico's node is the Kubernetes Node, and kubectl merges these into it.
fn kubernetes_node(host: &Host, reflector: Option<&ReflectsRoutes>, metadata: Metadata) -> Resource<KubernetesNode> {
    let cluster_id = reflector.map(|ReflectsRoutes(id)| (KubernetesNode::CLUSTER_ID.to_owned(), id.to_string()));
    let as_number = host.as_number().map(|number| (KubernetesNode::AS_NUMBER.to_owned(), number.to_string()));
    let annotations = unless_empty(cluster_id.into_iter().chain(as_number));
    Resource { metadata: Metadata { annotations, ..metadata }, spec: KubernetesNode }
}

/// `calicoctl apply` replaces the whole `spec`, so it repeats what calico-node registers.
fn calico_node(
    host: &Host,
    membership: Membership,
    reflector: Option<&ReflectsRoutes>,
    metadata: Metadata,
) -> Resource<NodeSpec> {
    let address = |family: Family| {
        let prefix_length = host.subnet(family).map_or(family.bits(), |subnet| subnet.prefix_length());
        host.address_of(family).map(|address| LinkAddress { address, prefix_length })
    };
    let bgp = NodeBgp {
        ipv4_address: address(Family::V4),
        ipv6_address: address(Family::V6),
        as_number: host.as_number(),
        route_reflector_cluster_id: reflector.map(|ReflectsRoutes(id)| *id),
        ..NodeBgp::default()
    };
    let link = membership.is_kubernetes_node.then(|| vec![OrchestratorReference::kubernetes(host.name().clone())]);
    Resource { metadata, spec: NodeSpec { bgp: Some(bgp), orch_refs: link, ..NodeSpec::default() } }
}
