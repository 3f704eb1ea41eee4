//! The changes that concern no one host: the cluster's settings, and what is applied to it.

use super::migration::is_other_etcd;
use super::{Change, Effect, lines};
use crate::model::Plan;
use crate::output::folder::Folder;
use crate::output::index::{Index, Step};
use crate::rule::{Diagnostic, Error, rules};

rules! {
    OTHER_CONSUMERS = warning(
        "etcd-other-consumers",
        "the etcd members change, and only the consumers that are generated here get the new list",
        "update every other one, such as the API server's `--etcd-servers`, backups and monitoring",
        "An etcd client dials only the endpoints that it was given",
    );
    LEFT_APPLIED = warning(
        "manifest-left-applied",
        "a manifest is no longer planned, and its objects stay in the cluster",
        "delete them with kubectl or calicoctl",
        "`kubectl apply` and `calicoctl apply` delete nothing",
    );
}

/// Settings whose change needs no migration. What restarts for them shows in the files that hold them.
pub(super) fn settings(old: &Index, new: &Index) -> Vec<Change> {
    let (old, new) = (&old.cluster, &new.cluster);
    let mut changes = Vec::new();
    let mut compare = |subject: &str, [old, new]: [Option<String>; 2], effects| {
        changes.extend((old != new).then(|| Change::new(subject, old, new, effects)));
    };
    compare("Calico version", [old, new].map(|side| side.calico.map(|version| format!("{version}\n"))), Vec::new());
    if !is_other_etcd(old, new) {
        let members =
            [old, new].map(|side| (!side.etcd_members.is_empty()).then(|| side.etcd_members.join("\n") + "\n"));
        compare("etcd members", members, Vec::new());
    }
    if old.calico.is_some() {
        let mtus = [old, new].map(|side| side.pod_mtu.map(|mtu| format!("{mtu}\n")));
        compare("pod MTU", mtus, vec![Effect::RecreatePods]);
    }
    changes
}

pub(in crate::output) fn warnings(old: &Index, new: &Index) -> Vec<Diagnostic> {
    let (before, after) = (&old.cluster.etcd_members, &new.cluster.etcd_members);
    let mut warnings = Vec::new();
    if !before.is_empty() && !after.is_empty() {
        let removed = before.iter().filter(|member| !after.contains(member)).map(|member| format!("{member} goes"));
        let added = after.iter().filter(|member| !before.contains(member)).map(|member| format!("{member} comes"));
        let detail = removed.chain(added).collect::<Vec<_>>().join(", ");
        warnings.extend((!detail.is_empty()).then(|| Diagnostic::new(&OTHER_CONSUMERS, detail)));
    }
    for step in old.apply.iter().filter(|step| counterpart(step, new).is_none()) {
        if let Step::Manifest { file, .. } = step {
            warnings.push(Diagnostic::new(&LEFT_APPLIED, format_args!("`{}`", file.as_str())));
        }
    }
    warnings
}

/// A manifest that only gets another number is still the same one.
fn counterpart<'a>(step: &Step, other: &'a Index) -> Option<&'a Step> {
    other.apply.iter().find(|other| match (step, other) {
        (Step::Manifest { name, .. }, Step::Manifest { name: other, .. }) => name == other,
        _ => subject(step) == subject(other),
    })
}

fn subject(step: &Step) -> String {
    match step {
        Step::Remote { name, .. } => format!("download {name}"),
        Step::Secret { name, namespace, .. } => format!("Secret {namespace}/{name}"),
        Step::Manifest { file, .. } => file.as_str().to_owned(),
    }
}

pub(super) fn steps(folder: &Folder<Index>, plan: &Plan, new: &Index) -> Result<Vec<Change>, Error> {
    let old = folder.record();
    let planned = new.apply.iter().map(|step| (step, old.and_then(|old| counterpart(step, old)), Some(step)));
    let removed = old.iter().flat_map(|old| &old.apply).filter(|step| counterpart(step, new).is_none());
    let mut changes = Vec::new();
    for (step, before, after) in planned.chain(removed.map(|step| (step, Some(step), None))) {
        let old_text = match before {
            Some(Step::Manifest { file, .. }) => {
                folder.cursor().read(file.as_str())?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            }
            other => other.map(lines),
        };
        let new_text = match after {
            Some(Step::Manifest { name, .. }) => {
                plan.manifests().iter().find(|manifest| manifest.name() == name).map(|it| it.render()).transpose()?
            }
            other => other.map(lines),
        };
        if old_text != new_text {
            let mut effects = Vec::new();
            if let (Some(_), Some(Step::Manifest { workloads, .. })) = (before, after) {
                effects.extend(workloads.iter().map(|workload| Effect::RestartsPods(workload.to_string())));
                if cni_template(old_text.as_deref()) != cni_template(new_text.as_deref()) {
                    effects.push(Effect::RecreatePods);
                }
            }
            changes.push(Change::new(subject(step), old_text, new_text, effects));
        } else if let Some(before) = before.map(subject).filter(|before| *before != subject(step)) {
            changes.push(Change::new("manifest order", Some(before + "\n"), Some(subject(step) + "\n"), Vec::new()));
        }
    }
    Ok(changes)
}

/// The ConfigMap's key from which a self-hosted Calico writes each node's CNI file. Our YAML keeps it on one line.
fn cni_template(manifest: Option<&str>) -> Option<&str> {
    manifest?.lines().find(|line| line.trim_start().starts_with("cni_network_config:"))
}
