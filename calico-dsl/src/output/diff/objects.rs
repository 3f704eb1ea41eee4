//! What it does to create, change or drop one object in the cluster.

use std::collections::BTreeSet;

use serde_json::Value;

use super::class::{BETWEEN_NODES, Class, is_more};
use super::{Effect, felix, kinds, operator, programs};
use crate::calico::felix::Parameter;
use crate::format::kubernetes::Object;
use crate::output::stored::{self, Options};
use crate::value::Selector;

/// Kinds that do nothing to what runs until something refers to them, or that only add pods.
const INERT_WHEN_NEW: &[&str] = &[
    "BGPFilter",
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "CronJob",
    "CustomResourceDefinition",
    "DaemonSet",
    "Deployment",
    "IPReservation",
    "Job",
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodDisruptionBudget",
    "ReplicaSet",
    "ReplicationController",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
    "StatefulSet",
];

/// Kinds that hold others' data, so that a roll-out never deletes one.
const KEPT: &[&str] = &["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"];

/// What becomes of an object that leaves the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// Others write it too, so only the fields that the plan stated go.
    LosesFields,
    /// It is disabled, and deleted once it is empty.
    Drained,
    Stays,
    Deleted,
}

impl Fate {
    /// Whether a roll-out writes such an object field by field.
    pub fn is_merged(self) -> bool {
        matches!(self, Self::LosesFields | Self::Drained)
    }
}

pub(super) fn fate(object: &Object) -> Fate {
    match object.kind() {
        "BGPConfiguration" | "FelixConfiguration" | "KubeControllersConfiguration" | "Node" => Fate::LosesFields,
        "ConfigMap" if title(object) == "ConfigMap kube-system/calico-config" => Fate::LosesFields,
        "IPPool" => Fate::Drained,
        // On etcd it is no object that could be deleted.
        "IPAMConfiguration" => Fate::Stays,
        kind if KEPT.contains(&kind) => Fate::Stays,
        _ => Fate::Deleted,
    }
}

/// `Kind namespace/name`, or `Kind name`.
pub(super) fn title(object: &Object) -> String {
    let namespace = object.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{} {namespace}{}", object.kind(), object.name())
}

/// Each value that is no map, by its JSON pointer.
pub(super) fn leaves(value: Value) -> Options {
    let (mut found, mut open) = (Options::new(), vec![(String::new(), value)]);
    while let Some((pointer, value)) = open.pop() {
        match value {
            Value::Object(map) => {
                let below = |key: String| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                open.extend(map.into_iter().map(|(key, value)| (below(key), value)));
            }
            value => drop(found.insert(pointer, value)),
        }
    }
    found
}

/// The fields that these statements of one object have, without those that name it.
pub(super) fn fields(statements: &[&Object]) -> Options {
    let mut fields: Options = statements.iter().filter_map(|object| object.data().get("")).flat_map(leaves).collect();
    fields
        .retain(|pointer, _| !["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"].contains(&&**pointer));
    fields
}

/// Whether `new` lacks a field that `old` has with another value than its default.
pub(super) fn drops_fields(kind: &str, [old, new]: [&Options; 2]) -> bool {
    let is_default = |pointer, value: &Value| kinds::field(kind, pointer).is_some_and(|(_, default)| default == *value);
    old.iter().any(|(pointer, value)| !new.contains_key(pointer) && !is_default(pointer, value))
}

/// The keys of the labels that a roll-out puts on Nodes.
pub(super) fn node_labels<'a>(objects: impl Iterator<Item = &'a Object>) -> BTreeSet<String> {
    let nodes = objects.filter(|object| (object.group(), object.kind()) == ("", "Node"));
    nodes.filter_map(|node| node.data().get::<Options>("/metadata/labels")).flat_map(Options::into_keys).collect()
}

/// The keys of the labels by which BGP peers select nodes, each as the pointer to that label.
pub(super) fn peering_labels<'a>(objects: impl Iterator<Item = &'a Object>) -> BTreeSet<String> {
    let mut labels = BTreeSet::new();
    for peer in objects.filter(|object| object.kind() == "BGPPeer") {
        for selector in
            ["/spec/nodeSelector", "/spec/peerSelector"].iter().filter_map(|it| peer.data().get::<Selector>(it))
        {
            labels.extend(selector.matcher().keys().map(|key| format!("/metadata/labels/{}", key.replace('/', "~1"))));
        }
    }
    labels
}

pub(super) fn created(object: &Object) -> Vec<Effect> {
    match object.kind() {
        "BGPPeer" => vec![Effect::ChangesSessions],
        "ImageSet" => operator::restarts_all(),
        kind if INERT_WHEN_NEW.contains(&kind) => Vec::new(),
        _ => vec![Effect::AtOnce],
    }
}

pub(super) fn deleted(object: &Object) -> Vec<Effect> {
    let more = match object.kind() {
        "BGPPeer" => Some(Effect::ChangesSessions),
        "IPPool" => {
            let moves = gives_tunnel_addresses(&fields(&[object])).then_some(Effect::Interrupts(BETWEEN_NODES));
            return moves.into_iter().chain([Effect::RecreatePods, Effect::DrainsPool(object.name().into())]).collect();
        }
        "ImageSet" => return [operator::restarts_all(), vec![Effect::Deletes(title(object))]].concat(),
        "Installation" => Some(Effect::Interrupts(BETWEEN_NODES)),
        _ if stored::is_calico_node(object) => Some(Effect::Interrupts(BETWEEN_NODES)),
        _ => None,
    };
    more.into_iter().chain([Effect::Deletes(title(object))]).collect()
}

/// For an object that stays in the cluster, whichever of the two plans state it. `fields` are those of `sides`.
pub(super) fn changed(
    object: &Object,
    sides: [Option<&Object>; 2],
    fields: [&Options; 2],
    peering_labels: &BTreeSet<String>,
) -> Vec<Effect> {
    let waits_for_deletion = fields[1].get("/spec/updateStrategy/type").is_some_and(|it| it == "OnDelete");
    let mut effects = Vec::new();
    for (pointer, old, new) in programs::differences(fields) {
        let is_in_template = pointer.starts_with("/spec/template/");
        match (object.kind(), pointer) {
            ("FelixConfiguration", _) => effects.extend(of_felix(object, pointer, old, new)),
            ("Installation", operator::POOLS) => {
                effects.extend(operator::pools([old, new]).iter().flat_map(of_installed))
            }
            ("Installation", _) => effects.extend(operator::changed(pointer)),
            ("ImageSet", "/spec/images") => effects.extend(operator::restarts_all()),
            ("Node", _) if peering_labels.contains(pointer) => {
                effects.push(Effect::ChangesSessions);
                // With another value, the old sessions end in the same moment in which the new ones are first tried.
                effects.extend((!old.is_null() && !new.is_null()).then_some(Effect::ResetsSessions));
            }
            ("DaemonSet" | "StatefulSet", _) if is_in_template && waits_for_deletion => {
                effects.push(Effect::RecreatePods);
            }
            ("DaemonSet" | "Deployment" | "StatefulSet", _) if is_in_template => {
                effects.push(Effect::RestartsPods(workload(object)));
            }
            // These kinds replace no pod for a new template.
            ("ReplicaSet" | "ReplicationController", _) if is_in_template => effects.push(Effect::RecreatePods),
            // They say how the next template replaces pods.
            _ if pointer.starts_with("/spec/strategy/") || pointer.starts_with("/spec/updateStrategy/") => {}
            (_, "/spec/replicas") if new.as_u64() > old.as_u64() => {}
            ("ClusterRole" | "Role", "/rules") | (_, "/subjects") if is_more(old, new) => {}
            ("ConfigMap", "/data/cni_network_config") => {
                effects.extend(programs::of_network(sides.map(|side| stored::cni_template(side?))));
            }
            (kind, _) => match kinds::field(kind, pointer) {
                Some((class, default)) => {
                    let [old, new] = [old, new].map(|value| if value.is_null() { &default } else { value });
                    effects.extend(class.effect(old, new).filter(|_| old != new));
                }
                None => effects.push(Effect::AtOnce),
            },
        }
    }
    if let [Some(old), Some(new)] = sides {
        effects.extend(of_whole(old, new, fields));
    }
    effects
}

/// For one pool of the Installation. The operator deletes one that has left, whether or not it holds addresses.
fn of_installed(sides: &[Option<Object>; 2]) -> Vec<Effect> {
    match sides {
        [Some(old), Some(new)] => {
            changed(new, [Some(old), Some(new)], [&fields(&[old]), &fields(&[new])], &BTreeSet::new())
        }
        [Some(old), None] => vec![Effect::Interrupts(BETWEEN_NODES), Effect::RecreatePods, Effect::Deletes(title(old))],
        [None, new] => new.iter().flat_map(created).collect(),
    }
}

/// What follows from several fields together.
fn of_whole(old: &Object, new: &Object, fields: [&Options; 2]) -> Vec<Effect> {
    let differs = |pointer: &str| fields[0].get(pointer) != fields[1].get(pointer);
    match new.kind() {
        // confd names the sessions of a peer for all nodes `Global_`, and others `Node_`. To BIRD they are new ones.
        "BGPPeer" => {
            let [was, is] = fields.map(|it| it.contains_key("/spec/node") || it.contains_key("/spec/nodeSelector"));
            Vec::from_iter((was != is).then_some(Effect::ResetsSessions))
        }
        "IPPool" => {
            let is_narrowed = |pointer| differs(pointer) && fields[1].contains_key(pointer);
            let moves = gives_tunnel_addresses(fields[0])
                && (!gives_tunnel_addresses(fields[1]) || is_narrowed("/spec/nodeSelector"));
            Vec::from_iter(moves.then_some(Effect::Interrupts(BETWEEN_NODES)))
        }
        _ if stored::is_calico_node(new) => {
            programs::of_calico_node([&stored::variables(old), &stored::variables(new)])
        }
        _ => Vec::new(),
    }
}

/// A node gives up a tunnel address whose pool no longer serves it (`node/pkg/allocateip`).
fn gives_tunnel_addresses(pool: &Options) -> bool {
    let mut modes = ["/spec/ipipMode", "/spec/vxlanMode"].iter().filter_map(|mode| pool.get(*mode));
    let uses = pool.get("/spec/allowedUses").and_then(Value::as_array).filter(|uses| !uses.is_empty());
    modes.any(|mode| mode != "Never")
        && uses.is_none_or(|uses| uses.iter().any(|it| it == "Tunnel"))
        && pool.get("/spec/disabled").is_none_or(|disabled| disabled == false)
}

fn of_felix(configuration: &Object, pointer: &str, old: &Value, new: &Value) -> Vec<Effect> {
    let parameter = pointer.strip_prefix("/spec/").and_then(|field| Parameter::of_field(field.split('/').next()?));
    // A configuration of any other name holds for some nodes only.
    let restart = if configuration.name() == "default" { Effect::RestartsFelix } else { Effect::AtOnce };
    let restart = parameter.is_none_or(felix::restarts).then_some(restart);
    restart.into_iter().chain(parameter.map_or(Class::AtOnce, felix::class).effect(old, new)).collect()
}

/// A workload's [`title`], with the namespace that it gets if it states none.
pub(super) fn workload(object: &Object) -> String {
    format!("{} {}/{}", object.kind(), object.namespace().unwrap_or("default"), object.name())
}
