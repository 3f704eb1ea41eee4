//! What the diff reads out of files that an earlier run wrote. Our writers sort keys and keep each value on one line.

use std::collections::BTreeSet;

use crate::value::AbsolutePath;

/// Each object of a manifest, as `Kind namespace/name` or `Kind name`, with its text.
pub(super) fn objects(manifest: &str) -> impl Iterator<Item = (String, &str)> {
    manifest.split("\n---\n").filter_map(|object| {
        let kind = object.lines().find_map(|line| line.strip_prefix("kind: "))?;
        let metadata =
            |key| block(object, "metadata:").find_map(|line| Some(line.strip_prefix(key)?.trim_matches('"')));
        let namespace = metadata("  namespace: ").map(|namespace| format!("{namespace}/")).unwrap_or_default();
        Some((format!("{kind} {namespace}{}", metadata("  name: ")?), object))
    })
}

/// The objects that only the old manifest has.
pub(super) fn dropped(old: &str, new: &str) -> Vec<String> {
    let kept: BTreeSet<_> = objects(new).map(|(name, _)| name).collect();
    objects(old).map(|(name, _)| name).filter(|name| !kept.contains(name)).collect()
}

/// The pod template of a workload in a manifest. Only a change to it replaces pods.
pub(super) fn template<'a>(manifest: &'a str, kind: &str, name: &str) -> Option<Vec<&'a str>> {
    let is_it = |own: &str| own.split(' ').next() == Some(kind) && own.rsplit([' ', '/']).next() == Some(name);
    objects(manifest).find(|(own, _)| is_it(own)).map(|(_, text)| block(text, "  template:").collect())
}

/// The lines that are indented below `header`.
fn block<'a>(text: &'a str, header: &'static str) -> impl Iterator<Item = &'a str> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    text.lines().skip_while(move |line| *line != header).skip(1).take_while(move |line| depth(line) > depth(header))
}

/// The lines of a host's file that a pod keeps from its creation: its network, and the runtime that holds it.
pub(super) fn kept_by_pods<'a>(path: &AbsolutePath, text: &'a str) -> Vec<&'a str> {
    // libcni loads these three endings, and CNI's JSON is an object with a `name`.
    let is_loaded = [".conf", ".conflist", ".json"].iter().any(|ending| path.as_str().ends_with(ending));
    if is_loaded && text.starts_with('{') && text.contains("\"name\"") && text.contains("\"type\"") {
        return shaping_pods(text.lines());
    }
    text.lines().filter(|line| line.starts_with("containerRuntimeEndpoint:")).collect()
}

/// The same for the ConfigMap's key from which a self-hosted Calico writes each node's CNI file.
pub(super) fn kept_by_hosted_pods(manifest: &str) -> Vec<&str> {
    let template = manifest.lines().filter(|line| line.trim_start().starts_with("cni_network_config:"));
    shaping_pods(template.flat_map(|line| line.split("\\n")))
}

/// The plugin reads its file at each call, so how it reaches the datastore and where it logs leave no trace in a pod.
fn shaping_pods<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let is_passing = |line: &str| {
        let key = line.trim_start_matches([' ', '\\', '"']);
        ["etcd_", "log_", "kubeconfig", "k8s_api_root"].iter().any(|prefix| key.starts_with(prefix))
    };
    lines.filter(|line| !is_passing(line)).collect()
}
