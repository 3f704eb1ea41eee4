//! The marks that a tool leaves on the objects that it keeps applying.

use serde::Serialize;
use serde_json::Value;

use super::keyed::{json, text};
use super::stamp::STATED;
use crate::format::kubernetes::Object;

/// The label whose value names the tool, and the value that our own syncs give it.
pub(crate) const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "calico-dsl");

/// What our syncs label Calico's own objects with.
pub(crate) const PART_OF: (&str, &str) = ("app.kubernetes.io/part-of", "calico");

/// Removes the labels and annotations that an export for a sync, or the tool that applies it, has added to an object.
pub(crate) fn remove_marks_of_sync(object: &mut Value) {
    let starts = ["argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "calico-dsl/prunable", "calico-dsl/stage"];
    let is_mark = |key: &str, value: &Value| {
        [MANAGED_BY, PART_OF].contains(&(key, text(value))) || starts.iter().any(|start| key.starts_with(start))
    };
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    metadata.retain(|_, map| {
        map.as_object_mut().is_none_or(|map| {
            map.retain(|key, value| !is_mark(key, value));
            !map.is_empty()
        })
    });
}

/// What a baseline calls the tool of an `InstalledElsewhere`.
pub(crate) const ANOTHER_TOOL: &str = "another tool";

/// A label or an annotation.
#[derive(Serialize)]
pub(crate) struct Mark {
    key: &'static str,
    /// `None` where the value names it.
    tool: Option<&'static str>,
}

const fn mark(key: &'static str, tool: &'static str) -> Mark {
    Mark { key, tool: Some(tool) }
}

const FLUX: &str = "Flux";
const ARGO_CD: &str = "Argo CD";

/// The first that an object has counts. The roll-out's `observed.py` reads the same rows.
pub(crate) const MARKS: &[Mark] = &[
    Mark { key: MANAGED_BY.0, tool: None },
    mark("meta.helm.sh/release-name", "Helm"),
    mark("addonmanager.kubernetes.io/mode", "the add-on manager"),
    mark("k0s.k0sproject.io/stack", "k0s"),
    mark("objectset.rio.cattle.io/hash", "Rancher"),
    mark("config.k8s.io/owning-inventory", "an inventory of applied objects"),
    mark("kustomize.toolkit.fluxcd.io/name", FLUX),
    mark("helm.toolkit.fluxcd.io/name", FLUX),
    mark("argocd.argoproj.io/tracking-id", ARGO_CD),
    mark("argocd.argoproj.io/instance", ARGO_CD),
];

/// The tools whose marks the object has.
fn tools(object: &Object) -> Vec<String> {
    let metadata = &json(object)["metadata"];
    let tool = |Mark { key, tool }: &Mark| {
        let value = metadata["labels"][key].as_str().or(metadata["annotations"][key].as_str())?;
        Some(tool.unwrap_or(value).to_owned())
    };
    MARKS.iter().filter_map(tool).collect()
}

/// Whether one of our roll-outs or syncs has applied it.
pub(crate) fn is_ours(object: &Object) -> bool {
    object.annotation(STATED).is_some() || tools(object).first().is_some_and(|tool| tool == MANAGED_BY.1)
}

/// The other tool that applies the object, if it shows.
pub(crate) fn keeper(object: &Object) -> Option<String> {
    tools(object).into_iter().next().filter(|_| !is_ours(object))
}

/// Whether Flux or Argo CD applies it.
pub(crate) fn is_synced(object: &Object) -> bool {
    tools(object).iter().any(|tool| [FLUX, ARGO_CD].contains(&tool.as_str()))
}

/// The object without the labels and annotations of any other tool.
#[cfg(feature = "import")]
pub(crate) fn unmarked(object: &Object) -> Object {
    let domain =
        |key: &'static str| key.split_once('/').filter(|_| key != MANAGED_BY.0).map_or(key, |(domain, _)| domain);
    let is_mark = |key: &str| key.starts_with("helm.sh/") || MARKS.iter().any(|mark| key.starts_with(domain(mark.key)));
    let mut whole = json(object);
    for map in ["labels", "annotations"].into_iter().filter(|_| !is_ours(object)) {
        whole["metadata"]
            .get_mut(map)
            .and_then(|it| it.as_object_mut())
            .into_iter()
            .for_each(|it| it.retain(|key, _| !is_mark(key)));
    }
    Object::from_json(whole)
}
