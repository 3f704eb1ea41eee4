//! Folders that Argo CD, Flux or kubectl sync into a cluster: kustomizations, alone or beside the values of a chart.

mod helm;
mod kustomization;
pub(super) mod unsynced;
mod wave;

use std::collections::BTreeMap;

use super::Engine;
use crate::calico::CalicoApi;
use crate::calico::kinds::Kind;
use crate::calico::kinds::node::KubernetesNode;
use crate::format::kubernetes::Object;
use crate::model::Plan;
use crate::rule::{Diagnostic, Error};
pub(super) use helm::RULES;
use kustomization::Kustomization;
use unsynced::Unsynced;
use wave::Wave;

/// Each file's path in the export, and its text.
type Files = Vec<(String, String)>;

pub(super) fn files(plan: &Plan, engine: Engine, findings: &mut Vec<Diagnostic>) -> Result<Files, Error> {
    let (api, is_helm) = (CalicoApi::of(plan.cluster()), engine == Engine::Helm);
    let (mut folders, mut unsynced) = (BTreeMap::<Wave, Kustomization>::new(), Unsynced::default());
    let mut files = Files::from_iter(is_helm.then(|| helm::values(plan)).transpose()?);
    if is_helm {
        folders.entry(Wave::Prerequisites).or_default().add(Wave::Prerequisites, &helm::namespace())?;
    }
    for remote in plan.remotes().iter().filter(|remote| !is_helm || remote.workload.is_none()) {
        folders.entry(Wave::of_remote(remote)).or_default().add_remote(remote)?;
        unsynced.add_download(remote);
    }
    for manifest in plan.manifests() {
        let is_node = |object: &Object| KubernetesNode::is_kind_of(object);
        let objects = manifest.objects().iter().filter(|object| !is_helm || !helm::is_in_values(object));
        let (nodes, others): (Vec<_>, Vec<_>) = objects.cloned().partition(is_node);
        nodes.iter().try_for_each(|node| unsynced.add_node(node))?;
        let manifest = manifest.with_objects(others);
        if !api.serves(&manifest) {
            unsynced.add_resources(manifest);
        } else if !manifest.objects().is_empty() {
            let wave = Wave::of(&manifest, api);
            folders.entry(wave).or_default().add(wave, &manifest)?;
        }
    }
    files.push(kustomization::root(folders.keys().copied())?);
    for (wave, folder) in folders {
        files.extend(folder.files(wave)?);
    }
    files.extend(unsynced.files(plan, findings)?);
    Ok(files)
}
