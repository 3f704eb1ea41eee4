//! Folders that Argo CD, Flux or kubectl sync into a cluster: kustomizations, alone or beside the values of a chart.

mod flux;
pub(super) mod helm;
mod kustomization;
mod marks;
pub(super) mod repository;
mod respelling;
pub(super) mod unsynced;
mod wave;

use std::collections::BTreeMap;
use std::path::Path;

use super::Engine;
use crate::calico::kinds::Kind;
use crate::calico::kinds::node::KubernetesNode;
use crate::calico::policy::sync::SyncedPolicy;
use crate::calico::release::Feature;
use crate::calico::{CalicoApi, Release};
use crate::format::kubernetes::{CALICO, Object};
use crate::model::{Manifest, Plan};
use crate::rule::{Diagnostic, Error, rules};
use crate::state::stored;
use kustomization::Kustomization;
use marks::Marks;
use unsynced::Unsynced;
use wave::Wave;

rules! {
    CUTS_ITSELF = refusal(
        "sync-cuts-itself",
        "policy keeps pods in both `flux-system` and `argocd` from the API server, so the sync could not undo this change",
        "leave the namespace of Flux or Argo CD out of the policy that closes egress; or waive this if the sync runs in \
         another namespace, on the hosts' network or outside the cluster",
        "Flux and Argo CD run in pods, by default in those namespaces",
    );
    REFUSED_APPLY = refusal(
        "sync-policy-refused",
        "the API server of Calico 3.32.0 fails a server-side apply that creates a policy, which is how Flux applies",
        "state Calico 3.32.1 or later",
        "Calico's release notes of 3.32.1",
    );
}

/// Each file's path in the export, and its text.
type Files = Vec<(String, String)>;

pub(super) fn files(
    plan: &Plan,
    engine: Engine,
    policy: &SyncedPolicy,
    findings: &mut Vec<Diagnostic>,
) -> Result<Files, Error> {
    let (api, is_helm) = (CalicoApi::of(plan.cluster()), engine == Engine::Helm);
    let (mut folders, mut unsynced) = (BTreeMap::<Wave, Kustomization>::new(), Unsynced::default());
    let (marks, mut files) =
        (Marks::new(plan, policy), Files::from_iter(is_helm.then(|| helm::values(plan)).transpose()?));
    if is_helm {
        folders.entry(Wave::Prerequisites).or_default().add(&marks.on(Wave::Prerequisites, &helm::namespace())?)?;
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
            folders.entry(wave).or_default().add(&marks.on(wave, &manifest)?)?;
        }
    }
    let waves = Vec::from_iter(folders.keys().copied());
    files.push(kustomization::root(&waves)?);
    for (wave, folder) in folders {
        files.extend(folder.files(wave)?);
    }
    if !is_helm {
        files.extend(repository::files(plan, &waves, findings)?);
    }
    files.extend(unsynced.files(plan, findings)?);
    findings.extend(policy.cuts_sync.then(|| Diagnostic::new(&CUTS_ITSELF, "")));
    findings.extend(refused_apply(plan, api));
    Ok(files)
}

fn refused_apply(plan: &Plan, api: CalicoApi) -> Option<Diagnostic> {
    plan.cluster().get::<Release>().filter(|it| it.has(Feature::SERVER_REFUSES_APPLY) && api == CalicoApi::Server)?;
    let mut objects = plan.manifests().iter().flat_map(Manifest::objects);
    let policy = objects.find(|it| it.group() == CALICO && it.kind().ends_with("NetworkPolicy"))?;
    Some(Diagnostic::new(&REFUSED_APPLY, format_args!("the {}", policy.title())))
}

/// Calico's objects in the export that the folder holds, in their order and without our marks. `None` if it holds none.
pub(super) fn earlier(directory: &Path) -> Option<Vec<Object>> {
    directory.join(kustomization::FILE).is_file().then_some(())?;
    let entries = Wave::ALL.iter().filter_map(|wave| directory.join(wave.folder()).read_dir().ok()).flatten();
    let files =
        entries.flatten().filter(|it| it.file_name() != kustomization::FILE).map(|it| (it.file_name(), it.path()));
    let texts = BTreeMap::from_iter(files).into_values().filter_map(|path| std::fs::read_to_string(path).ok());
    Some(texts.filter_map(|text| stored::objects(&text)).flatten().map(marks::without).collect())
}
