//! Takes out of a [keyed](super::keyed) object what says nothing: empty values, bookkeeping, and defaults.

use serde_json::{Value, json};

use super::difference::is_same;
use super::keeper::remove_marks_of_sync;
use super::keyed::text;
use super::reduce::LAST_APPLIED;
use super::stamp::STATED;
use crate::calico::kinds::Kind;
use crate::calico::kinds::info::KindInfo;
use crate::calico::kinds::installation::OPERATOR;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::format::kubernetes::ObjectId;

/// The annotation with which our DaemonSet rolls a change of the CNI file out.
pub(crate) const CHECKSUM: &str = "checksum/cni-config";

const BOOKKEEPING: &[&str] = &[
    CHECKSUM,
    LAST_APPLIED,
    STATED,
    "calico-dsl/secret",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/restartedAt",
];

/// Maps in which an empty value is a value.
const VERBATIM: &[&str] = &["labels", "matchLabels", "nodeSelector"];

pub(crate) fn without_defaults(mut object: Value) -> Value {
    let id = ObjectId::of_json(&object);
    let (is_operators, is_pool) = (id.group == OPERATOR, IpPoolSpec::INFO.covers(id));
    let info = Some(KindInfo::of(id)).filter(|info| !info.is_layered || id.name == "default");
    if is_operators || id.kind == "Service" {
        remove(&mut object, "", &["status"]);
    }
    remove(&mut object, "", &["apiVersion", "kind"]);
    for metadata in ["/metadata", "/spec/template/metadata"] {
        remove(&mut object, metadata, &["creationTimestamp", "name", "namespace"]);
        remove(&mut object, &format!("{metadata}/annotations"), BOOKKEEPING);
    }
    remove_marks_of_sync(&mut object);
    // Calico copies a policy's tier there.
    remove(&mut object, "/metadata/labels", &["projectcalico.org/tier"]);
    remove(&mut object, "/spec/template/spec", &["serviceAccount"]);
    if is_pool && object["spec"].is_object() && object["spec"]["blockSize"].as_u64().unwrap_or(0) == 0 {
        object["spec"]["blockSize"] = if text(&object["spec"]["cidr"]).contains(':') { 122 } else { 26 }.into();
    }
    prune(&mut object, "", info.unwrap_or(&KindInfo::UNKNOWN), false);
    object
}

fn remove(object: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

/// Inside a list an empty value can mean something, as an empty selector in a policy's rule does.
fn prune(value: &mut Value, path: &str, info: &KindInfo, is_in_list: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| prune(item, path, info, true)),
        Value::Object(fields) => {
            let is_verbatim = VERBATIM.iter().any(|map| path.ends_with(map));
            // On the host's network the API server repeats a container's port as the host's.
            if fields.get("hostPort").is_some_and(|port| Some(port) == fields.get("containerPort")) {
                fields.remove("hostPort");
            }
            fields.retain(|key, value| {
                let path = format!("{path}/{key}");
                prune(value, &path, info, is_in_list);
                let is_empty = *value == "" || *value == json!([]) || *value == json!({});
                let may_be_empty = is_in_list || is_verbatim || key == "emptyDir" || key.starts_with("failsafe");
                let is_default = info.defaults(&path).any(|default| is_same(key, value, &default));
                !(value.is_null() || is_default || (is_empty && !may_be_empty))
            });
        }
        _ => {}
    }
}
