//! One folder with its `kustomization.yaml`, and the marks that keep pruning away from what must stay.

use serde_json::{Value, json};

use super::Files;
use super::wave::Wave;
use crate::calico::common::order::OPERATED_NAMESPACE;
use crate::calico::kinds::info::{KindInfo, Removal};
use crate::format::kubernetes::Object;
use crate::format::{Data, merge, without_unset};
use crate::model::{Manifest, Remote};
use crate::rule::Error;

const FILE: &str = "kustomization.yaml";
const WAVE: &str = "argocd.argoproj.io/sync-wave";
const OPTIONS: &str = "argocd.argoproj.io/sync-options";

#[derive(Default)]
pub(super) struct Kustomization {
    urls: Vec<String>,
    files: Files,
    patches: Vec<Value>,
}

/// The metadata by which Argo CD, Flux and `kubectl apply --prune` know when to apply an object, and whether it may go.
fn marks(number: u16, is_kept: bool, more_options: &[&str]) -> Value {
    // What has left the plan goes only once its successor is there.
    let pruning: &[&str] = if is_kept { &["Prune=false", "Delete=false"] } else { &["PruneLast=true"] };
    let annotations = without_unset(json!({
        WAVE: number.to_string(),
        OPTIONS: ([pruning, more_options].concat().join(",")),
        "kustomize.toolkit.fluxcd.io/prune": is_kept.then_some("disabled"),
    }));
    let labels = (!is_kept).then(|| json!({ "calico-dsl/prunable": "true" }));
    json!({ "metadata": without_unset(json!({ "annotations": annotations, "labels": labels })) })
}

/// The common labels. A kustomization's own `labels` could spare no object.
fn origin(wave: Wave) -> Value {
    let labels = without_unset(json!({
        "app.kubernetes.io/managed-by": "calico-dsl",
        "app.kubernetes.io/part-of": (wave != Wave::Own).then_some("calico"),
    }));
    json!({ "metadata": { "labels": labels } })
}

fn marked(wave: Wave, manifest: &Manifest, object: &Object) -> Result<Object, Error> {
    // Deleting such an object takes others' data or addresses with it, or all of Calico.
    let is_kept = matches!(KindInfo::of(object.id()).on_removal, Removal::Keep | Removal::Drain | Removal::Uninstall);
    // Argo CD tries all waves out before the first, when this kind may not be served yet.
    let options =
        ["SkipDryRunOnMissingResource=true"].into_iter().chain(object.is_large().then_some("ServerSideApply=true"));
    let mut value = marks(wave.number(manifest, object), is_kept, &Vec::from_iter(options));
    // The operator overwrites these labels on its namespace, so each later apply would be a conflict.
    if (object.kind(), object.name()) != ("Namespace", OPERATED_NAMESPACE.as_str()) {
        merge(&mut value, origin(wave));
    }
    let (ours, mut own) = (value["metadata"]["annotations"][OPTIONS].clone(), object.data().json()?);
    if let Some(metadata) = own["metadata"].as_object_mut() {
        metadata.retain(|_, value| !value.is_null());
    }
    // A user's own wave holds, and a user's own options come beside ours.
    let theirs = own["metadata"]["annotations"][OPTIONS].as_str().map(str::to_owned);
    merge(&mut value, own);
    if let (Some(ours), Some(theirs)) = (ours.as_str(), theirs) {
        value["metadata"]["annotations"][OPTIONS] = format!("{ours},{theirs}").into();
    }
    Object::new(value)
}

impl Kustomization {
    pub fn add(&mut self, wave: Wave, manifest: &Manifest) -> Result<(), Error> {
        let objects = manifest.objects().iter().map(|object| marked(wave, manifest, object));
        let text = manifest.with_objects(objects.collect::<Result<_, _>>()?).render()?;
        // The number of a user's manifest changes with those before it.
        let name = if manifest.is_calicos() { manifest.file_name() } else { format!("own-{}.yaml", manifest.name()) };
        self.files.push((name, text));
        Ok(())
    }

    /// Kustomize fetches the file, and patches the marks into its objects. None of them is ever pruned.
    pub fn add_remote(&mut self, remote: &Remote) -> Result<(), Error> {
        self.urls.push(remote.url.to_string());
        if let Some(patch) = remote.patch() {
            self.patches.push(json!({ "patch": patch.data().to_json()? }));
        }
        // Argo CD waits for a Deployment to be ready, which under eBPF needs a ConfigMap of this folder.
        let wave = Wave::of_remote(remote);
        let [first, last] = wave.bounds();
        let deployment = remote.workload.as_ref().map(|_| (Some("Deployment"), last));
        for (kind, number) in deployment.into_iter().chain([(None, first)]) {
            // On the client's side, each definition would have to fit into an annotation of 256 KiB.
            let mut patch = marks(number, true, &["ServerSideApply=true"]);
            merge(&mut patch, origin(wave));
            // Beside a target, Kustomize ignores the kind and the name that a patch must have.
            merge(&mut patch, json!({ "apiVersion": "v1", "kind": "Any", "metadata": { "name": "any" } }));
            let target = without_unset(json!({ "kind": kind, "annotationSelector": format!("!{WAVE}") }));
            self.patches.push(json!({ "target": target, "patch": patch.to_string() }));
        }
        Ok(())
    }

    pub fn files(self, wave: Wave) -> Result<Files, Error> {
        let resources: Vec<_> = self.urls.iter().chain(self.files.iter().map(|(name, _)| name)).collect();
        let body = json!({ "resources": resources, "patches": self.patches });
        let files = [(FILE.to_owned(), text(without_unset(body))?)].into_iter().chain(self.files);
        Ok(files.map(|(name, text)| (format!("{}/{name}", wave.folder()), text)).collect())
    }
}

/// The kustomization of the whole export.
pub(super) fn root(waves: impl Iterator<Item = Wave>) -> Result<(String, String), Error> {
    Ok((FILE.to_owned(), text(json!({ "resources": waves.map(Wave::folder).collect::<Vec<_>>() }))?))
}

fn text(mut body: Value) -> Result<String, Error> {
    merge(&mut body, json!({ "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization" }));
    Data::from_json(body).to_yaml()
}
