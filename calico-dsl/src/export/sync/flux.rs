//! The chain of Flux Kustomizations that syncs an export.
//!
//! Flux applies one Kustomization by kind and name, stops at its first error, and then prunes. So the order lies in a
//! chain of them. Its links are the same for every plan, since a link that went would leave its objects behind.

use serde_json::{Value, json};

use super::Files;
use super::kustomization::{self, FILE};
use super::marks::{STAGE, STAGES};
use super::repository::GitRepository;
use super::wave::Wave;
use crate::calico::CalicoApi;
use crate::format::{Data, without_unset};
use crate::rule::Error;

const NAMESPACE: &str = "flux-system";

/// One Kustomization, and the folder below `flux` that it reads.
struct Link {
    name: String,
    folder: &'static str,
    wave: Wave,
    /// Which objects of the wave's folder are its own.
    stage: Option<&'static str>,
    /// The later link that prunes what this one applies.
    pruner: Option<String>,
}

fn links(api: CalicoApi) -> Vec<Link> {
    let (of_policy, pruner) = (Wave::of_policy(api), |stage: &str| format!("calico-prune-{stage}"));
    let staged = |stage, name, pruner| Link { name, folder: stage, wave: of_policy, stage: Some(stage), pruner };
    let mut links = Vec::new();
    for wave in Wave::ALL {
        let early = STAGES.into_iter().filter(|_| wave == of_policy);
        links.extend(early.map(|stage| staged(stage, format!("calico-{stage}"), Some(pruner(stage)))));
        let folder = wave.folder().split_once('-').map_or("", |(_, name)| name);
        let name = if wave == Wave::Calico { "calico-installation".to_owned() } else { format!("calico-{folder}") };
        links.push(Link { name, folder, wave, stage: None, pruner: None });
    }
    links.extend(STAGES.into_iter().rev().map(|stage| staged(stage, pruner(stage), None)));
    links
}

/// `waves` are the folders that the export has.
pub(super) fn files(repository: &GitRepository, api: CalicoApi, waves: &[Wave]) -> Result<Files, Error> {
    let (links, mut files, mut documents) = (links(api), Files::new(), Vec::new());
    for (at, link) in links.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| &links[before]);
        documents.push(Data::from_json(link.kustomization(repository, api, before)).to_yaml()?);
        if link.stage.is_none() || link.pruner.is_some() {
            files.push((format!("flux/{}/{FILE}", link.folder), kustomization::text(link.selection(waves))?));
        }
    }
    files.push(("flux.yaml".to_owned(), documents.join("---\n")));
    Ok(files)
}

impl Link {
    fn selection(&self, waves: &[Wave]) -> Value {
        if !waves.contains(&self.wave) {
            return json!({ "resources": [] });
        }
        let others = self.stage.map_or_else(|| STAGE.to_owned(), |stage| format!("{STAGE}!={stage}"));
        let dropped = kustomization::patch(json!({ "annotationSelector": others }), json!({ "$patch": "delete" }));
        json!({ "resources": [format!("../../{}", self.wave.folder())], "patches": [dropped] })
    }

    fn kustomization(&self, repository: &GitRepository, api: CalicoApi, before: Option<&Self>) -> Value {
        let mut spec = without_unset(json!({
            "sourceRef": { "kind": "GitRepository", "name": repository.flux_source },
            "path": format!("./{}", repository.below(&format!("flux/{}", self.folder))),
            "dependsOn": before.map(|before| [json!({ "name": before.name })]),
            "interval": "10m",
            "retryInterval": "15s",
            "timeout": "10m",
            "prune": self.pruner.is_none(),
            // Deleting a Kustomization must not delete the network.
            "deletionPolicy": "Orphan",
            // Flux prunes only what still has the pruning Kustomization's name in this label.
            "commonMetadata": self.pruner.as_ref().map(|it| json!({ "labels": { "kustomize.toolkit.fluxcd.io/name": it } })),
        }));
        // Only the API is waited for. The workloads are not ready while any node is down, and policy must still sync then.
        if self.wave == Wave::Calico && api == CalicoApi::Server {
            let (api_version, kind) = ("apiregistration.k8s.io/v1", "APIService");
            let is_up = "status.conditions.exists(it, it.type == 'Available' && it.status == 'True')";
            spec["healthChecks"] = json!([{ "apiVersion": api_version, "kind": kind, "name": "v3.projectcalico.org" }]);
            spec["healthCheckExprs"] = json!([{ "apiVersion": api_version, "kind": kind, "current": is_up }]);
        }
        let metadata = json!({ "name": self.name, "namespace": NAMESPACE });
        json!({ "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec })
    }
}
