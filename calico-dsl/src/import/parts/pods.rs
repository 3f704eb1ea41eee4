//! What any workload's pods have beyond our defaults.

use serde_json::{Value, json};

use crate::change::outcome::Outcome;
use crate::format::container::{EnvValue, Mount};
use crate::format::kubernetes::{PodSettings, Resources, UpdateStrategy};
use crate::import::code::{Code, call, set};
use crate::state::difference::between;
use crate::state::found::parsed;
use crate::state::keyed::{entries, items, text};
use crate::state::running::main_container;
use crate::state::withheld::HIDDEN;
use crate::value::{AbsolutePath, Label, LabelKey, Name, Quantity, Taint, Variable};

/// The entries of the map that the live side has and the planned one lacks.
pub(super) fn added([live, base]: [&Value; 2]) -> impl Iterator<Item = (&str, &Value)> {
    entries(live).filter(|(key, _)| base[key].is_null())
}

/// The main container as it runs, and as it is planned.
pub(super) fn containers<'a>(base: &'a Outcome<'_>) -> [&'a Value; 2] {
    [&base.old, &base.stated].map(|side| main_container(side, base.object.name()))
}

/// The variables that only the live container has, as far as `with_env` can state them.
pub(super) fn variables(base: &Outcome<'_>) -> Vec<(Variable, EnvValue)> {
    let variable = |(name, value): (&str, &Value)| {
        let reference = |key: &str| {
            let source = Some(&value[key]).filter(|source| source["optional"] != true)?;
            Some((parsed::<Name>(&source["name"])?, source["key"].as_str()?.to_owned()))
        };
        let value = match value.as_str() {
            // The kubelet expands `$(NAME)`, and `with_env` takes text as it is.
            Some(text) => (!text.contains('$') && text != HIDDEN).then(|| EnvValue::Text(text.to_owned()))?,
            None if value["fieldRef"]["fieldPath"] == "spec.nodeName" => EnvValue::NodeName,
            None => reference("secretKeyRef")
                .map(|(name, key)| EnvValue::Secret(name, key))
                .or_else(|| reference("configMapKeyRef").map(|(name, key)| EnvValue::ConfigMap(name, key)))?,
        };
        Some((name.parse().ok()?, value))
    };
    added(containers(base).map(|it| &it["env"])).filter_map(variable).collect()
}

/// The mounts of hosts' paths that only the live container has.
pub(super) fn mounts(base: &Outcome<'_>) -> Vec<Code<Mount>> {
    let mount = |(target, fields): (&str, &Value)| {
        let (source, target) =
            (parsed::<AbsolutePath>(&fields["hostPath"]["path"])?, target.parse::<AbsolutePath>().ok()?);
        let is_moved = source != target;
        let mut mount =
            if fields["readOnly"] == true { call!(Mount::read_only(source)) } else { call!(Mount::read_write(source)) };
        set!(mount.at(target) if is_moved);
        match text(&fields["hostPath"]["type"]) {
            "DirectoryOrCreate" => {}
            "FileOrCreate" => set!(mount.file()),
            _ => set!(mount.existing()),
        }
        set!(mount.shared() if fields["mountPropagation"] == "Bidirectional");
        fields["subPath"].is_null().then_some(mount)
    };
    added(containers(base).map(|it| &it["volumeMounts"])).filter_map(mount).collect()
}

/// `None` if the pods have nothing that these settings can state.
pub(super) fn settings(base: &Outcome<'_>, variables: Vec<(Variable, EnvValue)>) -> Option<Code<PodSettings>> {
    let templates = [&base.old, &base.stated].map(|side| &side["spec"]["template"]);
    let [of_pod, of_metadata] = ["spec", "metadata"].map(|part| move |key: &str| templates.map(|it| &it[part][key]));
    let label = |(key, value): (&str, &Value)| format!("{key}={}", text(value)).parse::<Label>().ok();
    let more = |key: &str| {
        let [live, base] = of_pod(key);
        items(live).iter().filter(move |item| !items(base).contains(item))
    };
    let mut pod = call!(PodSettings::new());
    let [live, planned] = containers(base).map(|it| &it["resources"]);
    set!(pod.with_resources(resources(live)) if !between(live, planned, true).is_empty());
    let mut of_init = entries(of_pod("initContainers")[0]).map(|(_, it)| &it["resources"]);
    let first = of_init.next().filter(|first| !first.is_null() && of_init.all(|other| other == *first));
    set!(pod.with_init_resources <- first.map(resources));
    set!(pod.with_node_selector <- added(of_pod("nodeSelector")).filter_map(label));
    set!(pod.with_toleration <- more("tolerations").filter_map(taint));
    set!(pod.with_pull_secret <- more("imagePullSecrets").filter_map(|it| parsed::<Name>(&it["name"])));
    set!(pod.with_priority_class <- parsed::<Name>(of_pod("priorityClassName")[0]).filter(|_| of_pod("priorityClassName")[0] != of_pod("priorityClassName")[1]));
    set!(pod.with_update_strategy <- strategy(base));
    set!(pod.with_label <- added(of_metadata("labels")).filter_map(label));
    let annotations = added(of_metadata("annotations"))
        .filter(|(_, value)| *value != HIDDEN)
        .filter_map(|(key, value)| Some((key.parse::<LabelKey>().ok()?, text(value).to_owned())));
    set!(pod.with_annotation(key, value) for (key, value) in annotations);
    set!(pod.with_env(name, value) for (name, value) in variables);
    (pod.value != PodSettings::new()).then_some(pod)
}

fn resources(fields: &Value) -> Code<Resources> {
    let (amount, mut resources) =
        (|side: &str, of: &str| parsed::<Quantity>(&fields[side][of]), call!(Resources::new()));
    set!(resources.with_cpu_request <- amount("requests", "cpu"));
    set!(resources.with_cpu_limit <- amount("limits", "cpu"));
    set!(resources.with_memory_request <- amount("requests", "memory"));
    set!(resources.with_memory_limit <- amount("limits", "memory"));
    resources
}

/// The taint for which `with_toleration` writes exactly this toleration.
fn taint(toleration: &Value) -> Option<Taint> {
    let (key, effect) = (toleration["key"].as_str()?, toleration["effect"].as_str()?);
    let (taint, written) = match text(&toleration["value"]) {
        "" => (format!("{key}:{effect}"), json!({ "key": key, "operator": "Exists", "effect": effect })),
        value => (format!("{key}={value}:{effect}"), json!({ "key": key, "value": value, "effect": effect })),
    };
    taint.parse().ok().filter(|_| written == *toleration)
}

fn strategy(base: &Outcome<'_>) -> Option<UpdateStrategy> {
    let key = if base.object.kind() == "DaemonSet" { "updateStrategy" } else { "strategy" };
    let live = Some(&base.old["spec"][key]).filter(|live| **live != base.stated["spec"][key])?;
    match (text(&live["type"]), &live["rollingUpdate"]["maxUnavailable"]) {
        ("OnDelete", _) => Some(UpdateStrategy::OnDelete),
        ("Recreate", _) => Some(UpdateStrategy::Recreate),
        (_, Value::String(share)) => {
            share.strip_suffix('%')?.parse().ok().filter(|it| *it > 0).map(UpdateStrategy::RollingPercent)
        }
        (_, pods) => parsed(pods).filter(|it| *it > 0).map(UpdateStrategy::Rolling),
    }
}
