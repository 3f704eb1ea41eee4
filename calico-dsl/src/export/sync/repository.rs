//! Where an export lies in Git, and the Argo CD Application that syncs it from there.

use serde_json::{Value, json};

use super::wave::Wave;
use super::{Files, flux};
use crate::calico::CalicoApi;
use crate::calico::common::capability::only;
use crate::format::Data;
use crate::model::{ClusterContext, Component, Plan, Publisher};
use crate::name;
use crate::rule::{Diagnostic, Error, Facts, rules};
use crate::value::{AbsolutePath, Name};

rules! {
    UNKNOWN = warning(
        "sync-repository-unknown",
        "the export has no Flux Kustomizations and no Argo CD Application, and one that is written by hand may apply \
         policy in an unsafe order, or give up before Calico's API is served",
        "add a field of type `GitRepository`, or waive this if kubectl applies the export",
        "Flux applies a Kustomization by kind and name, and Argo CD by default tries a failed sync only five times",
    );
    LOGIN = error(
        "repository-login",
        "the URL of the `GitRepository` has a password or a token in it",
        "remove the login from the URL, and give it to Argo CD as a repository Secret",
        "No key, token or password passes through a plan",
    );
}

/// A cluster component that says where in Git you commit the output of `export kustomize`.
///
/// The export then also has `flux.yaml`, with Flux's Kustomizations, and `argocd.yaml`, with Argo CD's Application. Apply
/// one of the two. They need Flux 2.5 or Argo CD 3.2, or a later one.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let git = GitRepository::new("https://git.example.com/ops/clusters.git", path!("/prod/calico")).with_revision("main");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitRepository {
    url: String,
    folder: AbsolutePath,
    revision: String,
    pub(super) flux_source: Name,
}

impl GitRepository {
    /// The repository's URL as Argo CD takes it, for HTTPS or SSH, and the export's folder from the repository's root.
    pub fn new(url: impl Into<String>, folder: AbsolutePath) -> Self {
        Self { url: url.into(), folder, revision: "HEAD".to_owned(), flux_source: name!("flux-system") }
    }

    /// The branch or tag that Argo CD follows; `HEAD` by default. Flux has that in its source.
    #[must_use]
    pub fn with_revision(self, revision: impl Into<String>) -> Self {
        Self { revision: revision.into(), ..self }
    }

    /// The name of Flux's own `GitRepository` for it, in the namespace `flux-system`. By default it is `flux-system`,
    /// which `flux bootstrap` makes.
    #[must_use]
    pub fn with_flux_source(self, flux_source: Name) -> Self {
        Self { flux_source, ..self }
    }

    /// A path in the export, from the repository's root.
    pub(super) fn below(&self, path: &str) -> String {
        format!("{}/{path}", self.folder.as_str().trim_end_matches('/')).trim_matches('/').to_owned()
    }

    fn application(&self) -> Value {
        let path = Some(self.below("")).filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned());
        // Argo CD cannot tell when Calico's API server is up, so it tries again until that takes the resources.
        let retry =
            json!({ "limit": 30, "refresh": true, "backoff": { "duration": "5s", "factor": 2, "maxDuration": "30s" } });
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": { "name": "calico", "namespace": "argocd" },
            "spec": {
                "project": "default",
                "source": { "repoURL": self.url, "path": path, "targetRevision": self.revision },
                "destination": { "server": "https://kubernetes.default.svc" },
                "syncPolicy": { "automated": { "prune": true, "selfHeal": true }, "retry": retry },
            },
        })
    }
}

impl Component for GitRepository {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/git-repository")]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        // SSH has a user there, and no secret.
        let (scheme, rest) = self.url.split_once("://").unwrap_or(("ssh", &self.url));
        let login = rest.split('/').next().and_then(|authority| authority.rsplit_once('@'));
        if login.is_some_and(|(login, _)| scheme != "ssh" || login.contains(':')) {
            context.report(&LOGIN, "");
        }
    }
}

pub(super) fn files(plan: &Plan, waves: &[Wave], findings: &mut Vec<Diagnostic>) -> Result<Files, Error> {
    let Some(repository) = plan.cluster().get::<GitRepository>() else {
        findings.push(Diagnostic::new(&UNKNOWN, ""));
        return Ok(Files::new());
    };
    let mut files = flux::files(repository, CalicoApi::of(plan.cluster()), waves)?;
    files.push(("argocd.yaml".to_owned(), Data::from_json(repository.application()).to_yaml()?));
    Ok(files)
}
