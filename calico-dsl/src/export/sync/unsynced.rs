//! What a sync cannot carry. Each such thing is named, and where a file can stand for it, that lies beside the folders.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Files;
use crate::calico::CalicoApi;
use crate::calico::common::claims::RunsElsewhere;
use crate::calico::kinds::Kind;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::kinds::ipam::IpReservationSpec;
use crate::calico::rollout::{IpamCommand, host_files};
use crate::export::look::read_secrets;
use crate::format::kubernetes::Object;
use crate::format::{Data, merge, without_unset};
use crate::model::{Manifest, Plan, Remote};
use crate::rule::{Diagnostic, Error, rules};
use crate::value::{AbsolutePath, Name};

rules! {
    HOSTS = warning(
        "sync-leaves-hosts",
        "a GitOps or Helm sync reaches only the Kubernetes API, and these hosts have files or programs in the plan",
        "roll them out with `export ansible` and `--tags hosts`, or remove their components from the role",
        "Argo CD, Flux and Helm write only to the Kubernetes API",
    );
    NODES = refusal(
        "sync-leaves-nodes",
        "the plan gives Nodes labels or annotations, and a GitOps or Helm sync never writes a Node",
        "run `sh amend-nodes.sh` before the sync, and again when a node has joined",
        "A sync would create a Node before its kubelet registers it, and pruning would delete a running one",
    );
    RESOURCES = refusal(
        "sync-leaves-resources",
        "only calicoctl can apply these resources, so a GitOps or Helm sync leaves them out",
        "apply the files in the folder `calicoctl` in order, with calicoctl: before the sync, or on a new cluster once \
         the CRDs are there; or add a field \
         `CalicoApi::Server` or `CalicoApi::Native`",
        "kubectl knows `projectcalico.org/v3` only through Calico's API server or its native CRDs",
    );
    SECRETS = refusal(
        "sync-leaves-secrets",
        "Calico reads this Secret, and the export leaves it out because calico-dsl never handles keys or passwords",
        "create the Secret in the cluster, and waive this",
        "A pod whose Secret is missing does not start, and a BGP session without its password does not come up",
    );
    UNVERIFIED = warning(
        "sync-download-unverified",
        "Kustomize fetches this file by its URL, and checks no checksum",
        "serve a copy that you have checked with `Registry::with_downloads`, or waive this",
        "A kustomization's `resources` has no field for one",
    );
    LATE = warning(
        "sync-resources-come-late",
        "a GitOps or Helm sync applies these resources through Calico's API server, so on a new cluster pods get \
         addresses and routes without them at first",
        "use `CalicoApi::Native`, or apply them once with calicoctl; waive this if the default BGP mesh can carry the start",
        "Calico's API server is a pod on the pod network",
    );
}

#[derive(Default)]
pub(super) struct Unsynced {
    /// A merge patch for each Node.
    nodes: BTreeMap<Name, Value>,
    resources: Vec<Manifest>,
    findings: Vec<Diagnostic>,
}

impl Unsynced {
    /// The patch has no `kind`, so that no tool can take it for an object to create.
    pub fn add_node(&mut self, node: &Object) -> Result<(), Error> {
        let field = |pointer| node.data().get::<Value>(pointer);
        let metadata = json!({ "labels": field("/metadata/labels"), "annotations": field("/metadata/annotations") });
        let patch = without_unset(json!({ "metadata": without_unset(metadata), "spec": field("/spec") }));
        merge(self.nodes.entry(node.name().parse()?).or_insert_with(|| json!({})), patch);
        Ok(())
    }

    pub fn add_resources(&mut self, manifest: Manifest) {
        self.resources.push(manifest);
    }

    pub fn add_download(&mut self, remote: &Remote) {
        self.findings.push(Diagnostic::new(&UNVERIFIED, format_args!("`{}` is to be {}", remote.url, remote.checksum)));
    }

    /// The files beside the sync, with the list of all that it leaves out. Waivers do not shorten that list.
    pub fn files(self, plan: &Plan, findings: &mut Vec<Diagnostic>) -> Result<Files, Error> {
        let (mut files, mut found) = (Files::new(), hosts(plan));
        if !self.nodes.is_empty() {
            found.push(Diagnostic::new(&NODES, format_args!("{} in `nodes`", self.nodes.len())));
            files.push(("amend-nodes.sh".to_owned(), include_str!("../fixed/amend-nodes.sh").to_owned()));
        }
        for (name, patch) in self.nodes {
            files.push((format!("nodes/{name}.json"), Data::from_json(patch).to_json()?));
        }
        for manifest in &self.resources {
            let path = format!("calicoctl/{}", manifest.file_name());
            let detail = match IpamCommand::of(manifest) {
                Some(command) => format!("IPAM's settings, which take `calicoctl {}`", command.arguments.join(" ")),
                None => {
                    files.push((path.clone(), manifest.render()?));
                    format!("`{path}`")
                }
            };
            found.push(Diagnostic::new(&RESOURCES, detail));
        }
        found.extend(secrets(plan)?.into_iter().chain(late(plan)).chain(self.findings));
        if !found.is_empty() {
            files.push(("NOT-SYNCED.txt".to_owned(), found.iter().map(|it| it.message() + "\n").collect()));
        }
        findings.append(&mut found);
        Ok(files)
    }
}

fn hosts(plan: &Plan) -> Vec<Diagnostic> {
    let finding = |(roles, paths): (Vec<&str>, Vec<AbsolutePath>)| {
        let paths = Vec::from_iter(paths.iter().map(|path| format!("`{path}`")));
        Diagnostic::new(&HOSTS, format_args!("the hosts of `{}`, with {}", roles.join("` and `"), paths.join(", ")))
    };
    host_files(plan).into_iter().map(finding).collect()
}

fn secrets(plan: &Plan) -> Result<Vec<Diagnostic>, Error> {
    let from_files = plan.secrets().iter().map(|secret| {
        let keys = secret.keys.iter().map(|(key, path)| format!("`{key}` from `{path}`"));
        (format!("{}/{}", secret.namespace, secret.name), keys.collect::<Vec<_>>())
    });
    let read = read_secrets(plan)?.into_iter().map(|((namespace, name), (_, keys))| {
        (format!("{namespace}/{name}"), keys.iter().map(|key| format!("`{key}`")).collect())
    });
    let finding = |(name, keys): (String, Vec<String>)| {
        let keys = if keys.is_empty() { String::new() } else { format!(", with {}", keys.join(", ")) };
        Diagnostic::new(&SECRETS, format_args!("`{name}`{keys}"))
    };
    Ok(from_files.chain(read).map(finding).collect())
}

fn late(plan: &Plan) -> Option<Diagnostic> {
    let early = [BgpConfigurationSpec::INFO, BgpPeerSpec::INFO, IpReservationSpec::INFO];
    let is_early = |object: &&Object| early.iter().any(|info| info.covers(object.id()));
    let kinds = plan.manifests().iter().flat_map(Manifest::objects).filter(is_early).map(Object::kind);
    let kinds = Vec::from_iter(kinds.collect::<BTreeSet<_>>());
    let is_ours = !RunsElsewhere::is_so(plan.cluster());
    let is_late = is_ours && CalicoApi::of(plan.cluster()) == CalicoApi::Server && !kinds.is_empty();
    is_late.then(|| Diagnostic::new(&LATE, kinds.join(", ")))
}
