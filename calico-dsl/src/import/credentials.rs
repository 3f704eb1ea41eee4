//! Takes all that may be a credential out of a dump, before the import reads it.
//!
//! A container's variables and arguments then come from a Secret, which the user fills. Other such text is hidden, so
//! that the import reports it as a difference.

use serde_json::{Value, json};

use super::problem::WITHHELD;
use crate::format::kubernetes::Object;
use crate::rule::Diagnostic;
use crate::state::State;
use crate::state::keyed::{CONFIG_MAP, json, text};
use crate::state::network::TEMPLATE;
use crate::state::record;
use crate::state::reduce::LAST_APPLIED;
use crate::state::running::Running;
use crate::state::stamp::STATED;
use crate::state::withheld::Screen;

const SECRET: &str = "calico-imported";

/// The ConfigMaps from which the import takes only values that it has parsed, such as ranges.
const ONLY_READ: [&str; 3] = ["kube-proxy", "kubeadm-config", record::NAME];

/// The dump without its credentials, and a finding for each value that the Secret must hold.
pub(super) fn removed(live: &State) -> (State, Vec<(Object, Diagnostic)>) {
    let (network, mut findings) = (Running::of(live).around.network(), Vec::new());
    let cleaned = live.map(|object| {
        if object.kind() == "ConfigMap" && ONLY_READ.contains(&object.name()) && object.annotation(STATED).is_none() {
            return object.clone();
        }
        let (screen, mut whole) = (Screen::new(object.id(), &Value::Null), json(object));
        for list in ["containers", "initContainers"] {
            let containers = whole.pointer_mut(&format!("/spec/template/spec/{list}")).and_then(Value::as_array_mut);
            for (key, place) in containers.into_iter().flatten().flat_map(|it| refer_to_secret(it, &screen)) {
                let detail = format_args!("the key `{key}` stands for {place} in the {}", object.title());
                findings.push((object.clone(), live.locate(object, Diagnostic::new(&WITHHELD, detail))));
            }
        }
        let mut screened = screen.applied(&[], &whole);
        // Only its fields' names are read, and it is never copied.
        if let Some(last) = screened["metadata"].get_mut("annotations").and_then(|it| it.get_mut(LAST_APPLIED)) {
            *last = whole["metadata"]["annotations"][LAST_APPLIED].take();
        }
        if let Some(network) =
            network.as_ref().filter(|_| object.name() == CONFIG_MAP && whole["data"][TEMPLATE].is_string())
        {
            let safe = screen.applied(&["data", TEMPLATE], network);
            screened["data"][TEMPLATE] =
                if safe == *network { whole["data"][TEMPLATE].take() } else { safe.to_string().into() };
        }
        Object::from_json(screened)
    });
    (cleaned, findings)
}

/// Has the container take from the Secret what may be a credential. Returns each key, with words for its old place.
fn refer_to_secret(container: &mut Value, screen: &Screen<'_>) -> Vec<(String, String)> {
    let (name, mut moved, mut added) = (text(&container["name"]).to_owned(), Vec::new(), Vec::new());
    // The kubelet expands `$(NAME)` in a pod's own text, and not in a Secret's.
    let is_movable = |keys: &[&str], value: &Value| !screen.passes(keys, text(value)) && !text(value).contains('$');
    let mut refer = |variable: &str, place: String| {
        let key = format!("{name}.{variable}");
        moved.push((key.clone(), format!("{place} of the container `{name}`")));
        json!({ "name": variable, "valueFrom": { "secretKeyRef": { "name": SECRET, "key": key } } })
    };
    for entry in container.get_mut("env").and_then(Value::as_array_mut).into_iter().flatten() {
        let variable = text(&entry["name"]).to_owned();
        if is_movable(&["env", &variable], &entry["value"]) {
            *entry = refer(&variable, format!("the variable `{variable}`"));
        }
    }
    for field in ["command", "args"] {
        let words = container.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten();
        for (number, word) in (1..).zip(words).filter(|(_, word)| is_movable(&[field], word)) {
            let variable = format!("IMPORTED_{}_{number}", field.to_uppercase());
            added.push(refer(&variable, format!("word {number} in `{field}`")));
            *word = format!("$({variable})").into();
        }
    }
    if !added.is_empty() {
        container["env"] = container["env"].as_array().into_iter().flatten().cloned().chain(added).collect();
    }
    moved
}
