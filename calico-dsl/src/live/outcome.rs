//! What a roll-out makes of each live object. It follows the roll-out's own program, and `kubectl apply`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::contents::Identity;
use super::defaults::{STATED, without_defaults};
use super::difference::has_whole_entries;
use super::keyed::{CONFIG_MAP, Surroundings, entries, json, text};
use super::reduce::{self, LAST_APPLIED};
use super::running::{CALICO, Running};
use crate::calico::rollout::initial_fields;
use crate::format::kubernetes::Object;
use crate::format::merge;
use crate::model::Plan;

/// An object of the plan, or one that an earlier roll-out stated. All fields are keyed, and without defaults.
pub(crate) struct Outcome<'a> {
    /// The planned object, or else the live one.
    pub object: &'a Object,
    pub live: Option<&'a Object>,
    pub is_planned: bool,
    /// Whether the dump tells if the object exists.
    pub is_known: bool,
    /// The fields now, those that the plan states, and those after the roll-out.
    pub old: Value,
    pub stated: Value,
    pub new: Value,
}

impl Outcome<'_> {
    pub(crate) fn is(&self, kind: &str, name: &str) -> bool {
        (self.object.kind(), self.object.name()) == (kind, name)
    }
}

/// Whether others write the object too, so that a roll-out merges it field by field.
fn is_shared(object: &Object) -> bool {
    match (object.group(), object.kind()) {
        (CALICO, kind) => {
            ["BGPConfiguration", "FelixConfiguration", "IPPool", "KubeControllersConfiguration", "Node"].contains(&kind)
        }
        ("", "Node") => true,
        ("", "ConfigMap") => (object.namespace(), object.name()) == (Some("kube-system"), CONFIG_MAP),
        _ => false,
    }
}

pub(crate) fn annotation(object: &Object, key: &str) -> Option<String> {
    object.data().get(&format!("/metadata/annotations/{}", key.replace('/', "~1")))
}

/// The same for a planned object and for its live self.
fn identity(object: &Object) -> Identity<'_> {
    let (api_version, kind) = reduce::canonical(object.api_version(), object.kind());
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let is_policy = group == CALICO && kind.ends_with("Policy");
    let name = object.name().strip_prefix("default.").filter(|_| is_policy).unwrap_or(object.name());
    (group, kind, object.namespace().unwrap_or("default"), name)
}

/// By group, kind, namespace and name.
pub(crate) fn outcomes<'a>(plan: &'a Plan, running: &Running<'a>) -> Vec<Outcome<'a>> {
    let mut planned = BTreeMap::<_, (&Object, Value, Vec<String>, bool)>::new();
    for manifest in plan.manifests() {
        let initial = initial_fields(plan.cluster(), manifest);
        for object in manifest.objects() {
            let blank = || (object, Value::Null, initial.clone(), manifest.is_calicos());
            let fields = reduce::reduced(object.api_version(), object.kind(), json(object));
            merge(&mut planned.entry(identity(object)).or_insert_with(blank).1, fields);
        }
    }
    let own = |group, kind, name| planned.get(&(group, kind, "kube-system", name)).map(|(object, ..)| *object);
    let daemon_set = own("apps", "DaemonSet", "calico-node").or(running.node.as_ref().map(|it| it.object));
    let after = Surroundings::new(running.config_map.into_iter().chain(own("", "ConfigMap", CONFIG_MAP)), daemon_set);

    let mut all = Vec::new();
    for live in running.live.objects().filter(|object| object.kind() != "Pod") {
        let (object, stated, initial, is_calicos) = match planned.remove(&identity(live)) {
            Some(entry) => entry,
            // The Node of a host that has left the plan keeps its fields until that host is retired.
            None if live.kind() == "Node" && plan.cluster().position(live.name()).is_none() => continue,
            None if annotation(live, STATED).is_some() => (live, Value::Null, Vec::new(), false),
            None => continue,
        };
        let (old, is_planned) = (running.around.keyed(json(live)), !stated.is_null());
        let new = is_shared(object).then(|| after.keyed(merged(live, stated.clone(), &initial)));
        let stated = after.keyed(stated);
        let new = match new {
            Some(new) => new,
            None if !is_planned || object.group() == CALICO => stated.clone(),
            None => applied(&old, &running.around.keyed(last_applied(live, is_calicos)), &stated, ""),
        };
        let [old, stated, new] = [old, stated, new].map(without_defaults);
        all.push(Outcome { object, live: Some(live), is_planned, is_known: true, old, stated, new });
    }
    for ((group, kind, ..), (object, stated, ..)) in planned {
        let (is_known, stated) = (running.live.mentions(group, kind), without_defaults(after.keyed(stated)));
        all.push(Outcome {
            object,
            live: None,
            is_planned: true,
            is_known,
            old: Value::Null,
            new: stated.clone(),
            stated,
        });
    }
    all.sort_by_key(|outcome| identity(outcome.object));
    all
}

/// The live object without the fields that an earlier roll-out stated, and with the plan's.
fn merged(live: &Object, mut stated: Value, initial: &[String]) -> Value {
    let (mut fields, owned) = (json(live), annotation(live, STATED).unwrap_or_default());
    for path in serde_json::from_str::<Vec<Vec<String>>>(&owned).unwrap_or_default() {
        // The kubelet sets these three, so the roll-out leaves them.
        if !path
            .last()
            .is_some_and(|key| ["kubernetes.io/arch", "kubernetes.io/hostname", "kubernetes.io/os"].contains(&&**key))
        {
            remove(&mut fields, &path);
        }
    }
    initial.iter().for_each(|pointer| remove(&mut stated, &Vec::from_iter(pointer.split('/').skip(1))));
    if stated.is_object() {
        merge(&mut fields, stated);
    }
    fields
}

fn remove(fields: &mut Value, path: &[impl AsRef<str>]) {
    let Some((last, above)) = path.split_last() else { return };
    if let Some(Value::Object(parent)) = above.iter().try_fold(fields, |map, key| map.get_mut(key.as_ref())) {
        parent.remove(last.as_ref());
    }
}

/// The fields that `kubectl apply` takes for its own. On a workload of Calico's that has no record of them, the roll-out
/// first records all.
pub(crate) fn last_applied(live: &Object, is_calicos: bool) -> Value {
    let recorded = annotation(live, LAST_APPLIED).and_then(|text| serde_json::from_str(&text).ok());
    recorded.filter(Value::is_object).unwrap_or_else(|| match live.kind() {
        "DaemonSet" | "Deployment" if is_calicos => json!({ "spec": json(live)["spec"] }),
        _ => json!({}),
    })
}

/// What `kubectl apply` makes of a field with that key: it sets what is stated, and removes what was stated last time.
fn applied(live: &Value, last: &Value, stated: &Value, key: &str) -> Value {
    // Lists are replaced, and of a strategy only the stated keys are retained.
    let is_replaced =
        ["rules", "strategy"].contains(&key) || (key == "updateStrategy" && !text(&stated["type"]).is_empty());
    if !live.is_object() || !stated.is_object() || is_replaced {
        return stated.clone();
    }
    let staying = entries(live).filter(|(name, _)| last[name].is_null()).map(|(name, value)| (name, value.clone()));
    let set = entries(stated).map(|(name, value)| match has_whole_entries(key) {
        true => (name, value.clone()),
        false => (name, applied(&live[name], &last[name], value, name)),
    });
    staying.chain(set).collect()
}
