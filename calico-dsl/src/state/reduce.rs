//! Brings an object to the one form in which it is kept, without what no command reads.

use serde_json::{Map, Value, json};

use super::keyed::{items, text};
use crate::calico::kinds::API_VERSION;
#[cfg(feature = "cli")]
use crate::format::FieldPath;
use crate::format::kubernetes::{CALICO_STORAGE, ObjectId, group_of};
use crate::format::{merge, without_unset};

/// The annotation in which `kubectl apply` keeps what it was last given.
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Secrets, and the kinds of which a cluster has many and which hold no setting.
const DROPPED: &[&str] =
    &["BlockAffinity", "ControllerRevision", "EndpointSlice", "Event", "IPAMHandle", "Lease", "Secret"];

/// The API version and the kind under which objects are kept: Calico's storage group counts as its API.
fn canonical<'a>(api_version: &'a str, kind: &'a str) -> (&'a str, &'a str) {
    match group_of(api_version) {
        CALICO_STORAGE => (API_VERSION, ObjectId::new(CALICO_STORAGE, kind, "", "").kind),
        _ => (api_version, kind),
    }
}

pub(crate) fn is_dropped(kind: &str) -> bool {
    DROPPED.iter().any(|dropped| dropped.eq_ignore_ascii_case(kind))
}

pub(crate) fn reduced(api_version: &str, kind: &str, mut object: Value) -> Value {
    let mut metadata = pick(&mut object, "/metadata", &["name", "namespace", "labels", "annotations"]);
    if kind == "FelixConfiguration" {
        // Of those that select a node, Felix takes the oldest.
        merge(&mut metadata, pick(&mut object, "/metadata", &["creationTimestamp"]));
    }
    let (api_version, kind) = match canonical(api_version, kind) {
        same if same.0 == api_version => same,
        served => {
            unpack(&mut metadata, kind, &object["spec"]);
            served
        }
    };
    // The API server drops a namespace that a manifest gives these.
    if kind.starts_with("ClusterRole") {
        metadata["namespace"] = Value::Null;
    }
    let mut kept = match (api_version, kind) {
        ("v1", "Pod") => {
            keep_annotations(&mut metadata, |key| key.starts_with("cni.projectcalico.org/"));
            pod(object)
        }
        ("v1", "Node") => {
            keep_annotations(&mut metadata, |key| key != LAST_APPLIED);
            let info = pick(&mut object, "/status/nodeInfo", NODE_INFO);
            let mut status = pick(&mut object, "/status", &["addresses"]);
            status["nodeInfo"] = info;
            status["conditions"] =
                conditions(&mut object, |it| ["Ready", "NetworkUnavailable"].contains(&text(&it["type"])));
            json!({ "spec": object["spec"].take(), "status": without_unset(status) })
        }
        (_, "CustomResourceDefinition") => {
            keep_annotations(&mut metadata, |key| key != LAST_APPLIED);
            json!({})
        }
        (_, "IPAMBlock") => {
            json!({ "spec": pick(&mut object, "/spec", &["affinity", "allocations", "attributes", "cidr"]) })
        }
        ("v1", "Service") => {
            let status = object.as_object_mut().and_then(|fields| fields.remove("status"));
            if let Some(status) = status.filter(|it| it["loadBalancer"]["ingress"].is_array()) {
                object["status"] = json!({ "loadBalancer": status["loadBalancer"] });
            }
            object
        }
        (_, "CalicoNodeStatus") => {
            object["status"] = pick(&mut object, "/status", &["bgp"]);
            object
        }
        // The operator reports there the settings that it has worked out.
        ("operator.tigera.io/v1", _) => object,
        _ => {
            object.as_object_mut().and_then(|fields| fields.remove("status"));
            object
        }
    };
    if kept.get("spec").is_some_and(Value::is_null) {
        kept.as_object_mut().and_then(|fields| fields.remove("spec"));
    }
    (kept["apiVersion"], kept["kind"], kept["metadata"]) = (api_version.into(), kind.into(), without_unset(metadata));
    kept
}

const NODE_INFO: &[&str] = &["architecture", "containerRuntimeVersion", "kubeletVersion", "operatingSystem"];

/// Takes those fields out of the map at that pointer.
fn pick(value: &mut Value, pointer: &str, keys: &[&str]) -> Value {
    let fields = value.pointer_mut(pointer).and_then(Value::as_object_mut);
    fields.map_or_else(Map::new, |fields| keys.iter().filter_map(|key| fields.remove_entry(*key)).collect()).into()
}

fn keep_annotations(metadata: &mut Value, is_kept: impl Fn(&str) -> bool) {
    if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
        annotations.retain(|key, _| is_kept(key));
    }
}

/// The object's conditions for which `is_kept` holds, or null.
fn conditions(object: &mut Value, is_kept: impl Fn(&Value) -> bool) -> Value {
    let all = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut).into_iter().flatten();
    let kept: Vec<_> =
        all.filter(|it| is_kept(it)).map(|it| pick(it, "", &["message", "reason", "status", "type"])).collect();
    if kept.is_empty() { Value::Null } else { kept.into() }
}

/// What policy can select a pod by, and what keeps it from being ready. Its variables and arguments may hold passwords,
/// and go.
fn pod(mut pod: Value) -> Value {
    let mut spec =
        pick(&mut pod, "/spec", &["containers", "hostNetwork", "initContainers", "nodeName", "serviceAccountName"]);
    let mut status = pick(&mut pod, "/status", &["hostIP", "phase", "podIP", "podIPs"]);
    status["conditions"] =
        conditions(&mut pod, |it| it["status"] != "True" && ["PodScheduled", "Ready"].contains(&text(&it["type"])));
    for (list, states) in [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")] {
        let container = |it: &mut Value| match text(&it["name"]).starts_with("calico-") {
            true => Some(pick(it, "", &["image", "name", "ports"])),
            false => it["ports"].is_array().then(|| pick(it, "", &["ports"])),
        };
        spec[list] = spec[list].as_array_mut().into_iter().flatten().filter_map(container).collect();
        let waiting = items(&pod["status"][states]).iter().filter_map(|it| {
            Some(json!({ "name": it["name"], "state": { "waiting": { "reason": it["state"]["waiting"].get("reason")? } } }))
        });
        status[states] = waiting.collect();
    }
    json!({ "spec": without_unset(spec), "status": without_unset(status) })
}

/// Of a workload, only what its pods would keep. `None` for any other kind.
#[cfg(feature = "cli")]
pub(crate) fn template_alone(mut workload: Value) -> Option<Value> {
    let pointer = if workload["kind"] == "CronJob" { "/spec/jobTemplate/spec/template" } else { "/spec/template" };
    let template = workload.pointer_mut(pointer)?.take();
    let kept =
        json!({ "metadata": { "labels": template["metadata"]["labels"] }, "spec": pod(template.clone())["spec"] });
    let mut alone = pick(&mut workload, "", &["apiVersion", "kind"]);
    alone["metadata"] = pick(&mut workload, "/metadata", &["name", "namespace"]);
    FieldPath::of_pointer(pointer).put(&mut alone, kept);
    Some(alone)
}

/// In its storage group Calico keeps an object's labels and annotations, and a policy's name, inside one annotation
/// (`ConvertK8sResourceToCalicoResource` in `libcalico-go/lib/backend/k8s/resources/resources.go`).
fn unpack(metadata: &mut Value, kind: &str, spec: &Value) {
    let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
    let packed = annotations.and_then(|all| all.remove("projectcalico.org/metadata"));
    let Some(mut packed) = packed.and_then(|text| serde_json::from_str::<Value>(text.as_str()?).ok()) else { return };
    let is_in_default_tier = spec["tier"].as_str().is_none_or(|tier| ["", "default"].contains(&tier));
    let unprefixed = metadata["name"].as_str().and_then(|name| name.strip_prefix("default."));
    if let Some(name) = unprefixed.filter(|_| kind.ends_with("NetworkPolicy") && is_in_default_tier) {
        metadata["name"] = name.into();
    }
    merge(metadata, without_unset(pick(&mut packed, "", &["name", "labels", "annotations"])));
}
