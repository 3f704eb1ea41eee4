//! Reads the settings out of a tree's files. Of an earlier plan, only those files are left.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::format::kubernetes::Object;
use crate::unit;
use crate::value::{AbsolutePath, UnitName};

pub(crate) const KUBELET: UnitName = unit!("kubelet.service");

/// A program's variables, flags or top-level keys, by name.
pub(crate) type Options = BTreeMap<String, Value>;

/// The objects of a manifest, or `None` if an edit has made it unreadable.
pub(crate) fn objects(manifest: &str) -> Option<Vec<Object>> {
    // One document at a time, since the reader's limits hold for a whole stream.
    manifest.split("\n---\n").map(|text| Object::new(serde_saphyr::from_str::<Value>(text).ok()?).ok()).collect()
}

/// The keys of a YAML file, or each `NAME=value` and `--flag=value` of a unit or an environment file. A value is cut
/// short at a space.
pub(crate) fn options(path: &AbsolutePath, text: &str) -> Options {
    if path.as_str().ends_with(".yaml") {
        return serde_saphyr::from_str(text).unwrap_or_default();
    }
    let option = |word: &str| {
        // In `KUBELET_ARGS="--v=2`, the flag is what counts.
        let word = word.split_once("=--").or(word.split_once("=\"--")).map_or(word, |(_, flag)| flag);
        let (name, value) = word.trim_matches('"').trim_start_matches('-').split_once('=')?;
        Some((name.to_owned(), value.into()))
    };
    text.split_ascii_whitespace().filter_map(option).collect()
}

/// The variables of a workload's first container.
pub(crate) fn variables(workload: &Object) -> Options {
    let entries = workload.data().get::<Vec<Value>>("/spec/template/spec/containers/0/env").unwrap_or_default();
    entries.iter().filter_map(|entry| Some((entry["name"].as_str()?.to_owned(), entry["value"].clone()))).collect()
}

/// The network in a host's file, if it is one that a runtime loads.
pub(crate) fn cni_file(path: &AbsolutePath, text: &str) -> Option<Value> {
    // libcni loads these three endings.
    [".conf", ".conflist", ".json"].iter().find(|ending| path.as_str().ends_with(**ending))?;
    let network: Value = serde_json::from_str(text).ok()?;
    (network["name"].is_string() && first_plugin(&network)["type"].is_string()).then_some(network)
}

/// The network in the ConfigMap from which the DaemonSet writes each node's file.
pub(crate) fn cni_template(object: &Object) -> Option<Value> {
    serde_json::from_str(&object.data().get::<String>("/data/cni_network_config")?).ok()
}

pub(crate) fn first_plugin(network: &Value) -> &Value {
    network.pointer("/plugins/0").unwrap_or(network)
}
