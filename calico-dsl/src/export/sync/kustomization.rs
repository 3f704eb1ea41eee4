//! One folder with its `kustomization.yaml`.

use serde_json::{Value, json};

use super::Files;
use super::marks::{self, WAVE};
use super::wave::Wave;
use crate::format::{Data, merge, without_unset};
use crate::model::{Manifest, Remote};
use crate::rule::Error;

pub(super) const FILE: &str = "kustomization.yaml";

#[derive(Default)]
pub(super) struct Kustomization {
    urls: Vec<String>,
    files: Files,
    patches: Vec<Value>,
}

/// A patch of the objects that `target` picks.
pub(super) fn patch(target: Value, mut fields: Value) -> Value {
    // Beside a target, Kustomize ignores the kind and the name that a patch must have.
    merge(&mut fields, json!({ "apiVersion": "v1", "kind": "Any", "metadata": { "name": "any" } }));
    json!({ "target": without_unset(target), "patch": fields.to_string() })
}

impl Kustomization {
    pub fn add(&mut self, manifest: &Manifest) -> Result<(), Error> {
        // The number of a user's manifest changes with those before it.
        let name = if manifest.is_calicos() { manifest.file_name() } else { format!("own-{}.yaml", manifest.name()) };
        self.files.push((name, manifest.render()?));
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
            let mut fields = marks::of_pruning(number, true, false, &["ServerSideApply=true"]);
            merge(&mut fields, marks::of_origin(wave));
            self.patches.push(patch(json!({ "kind": kind, "annotationSelector": format!("!{WAVE}") }), fields));
        }
        if remote.workload.is_none() {
            // The API server does not store the file's `false`, and Argo CD 3 takes that for a difference.
            let dropped = json!({ "spec": { "preserveUnknownFields": null } });
            self.patches.push(patch(json!({ "kind": "CustomResourceDefinition" }), dropped));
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
pub(super) fn root(waves: &[Wave]) -> Result<(String, String), Error> {
    Ok((FILE.to_owned(), text(json!({ "resources": Vec::from_iter(waves.iter().map(|wave| wave.folder())) }))?))
}

/// kubectl applies objects in the order in which Kustomize prints them, which would otherwise be by kind and name.
pub(super) fn text(mut body: Value) -> Result<String, Error> {
    merge(&mut body, json!({ "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization" }));
    body["sortOptions"] = json!({ "order": "fifo" });
    Data::from_json(body).to_yaml()
}
