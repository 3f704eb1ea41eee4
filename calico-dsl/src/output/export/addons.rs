//! The one host that applies the cluster's manifests, and the program with which it changes a cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::step::{Action, Content, Script, Steps, Upload, argv, downloaded, words};
use crate::calico::policy::transition;
use crate::calico::rollout::{self, ClusterRequirements, Ctl, IpamCommand};
use crate::calico::summary::Summary;
use crate::model::{Addons, Applier, FileSecret, Host, Manifest, Plan};
use crate::output::guarded::Guarded;
use crate::rule::{Diagnostic, Error, rules};

rules! {
    NO_HOST = warning(
        "export-no-addons-host",
        "the roll-out applies no manifest, since no host is named to do so",
        "add a field of type `Addons` to a control-plane role, or apply the files in `cluster` yourself",
        "kubectl needs an administrator's credentials, which only some hosts have",
    );
    NO_CALICOCTL = error(
        "export-no-calicoctl",
        "the host that applies the manifests has no calicoctl",
        "add a field of type `Calicoctl` to the role that has `Addons`",
        "Calico's manifests install no API server for `projectcalico.org`, so kubectl does not know that group",
    );
    SKIPS_MANIFEST = warning(
        "export-skips-manifest",
        "the roll-out leaves out a manifest, since the host that applies them has no calicoctl",
        "add a field of type `Calicoctl` to the role that has `Addons`, or apply that file in `cluster` yourself",
        "Calico's manifests install no API server for `projectcalico.org`, so kubectl does not know that group",
    );
}

/// All of the program that comes before its plan.
const LIBRARY: &[&str] = &[
    include_str!("fixed/python/common.py"),
    include_str!("fixed/python/fields.py"),
    include_str!("fixed/python/store.py"),
    include_str!("fixed/python/objects.py"),
    include_str!("fixed/python/policy.py"),
    include_str!("fixed/python/leftovers.py"),
    include_str!("fixed/python/workloads.py"),
    include_str!("fixed/python/operator.py"),
    include_str!("fixed/python/secret.py"),
    include_str!("fixed/python/contradictions.py"),
];

/// The host that applies the manifests, and how it does so.
pub(super) struct Applying<'a> {
    pub plan: &'a Plan,
    pub cluster: ClusterRequirements,
    pub host: &'a Host,
    /// The host's place in the plan.
    pub at: usize,
    pub addons: &'a Addons,
    pub kubectl: Vec<String>,
    pub installs_kubectl: bool,
    pub calicoctl: Option<Ctl>,
    program: Arc<str>,
}

/// One thing that is applied to the cluster.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Secret(&'a FileSecret),
    Manifest(&'a Manifest),
}

impl<'a> Applying<'a> {
    /// The first host with [`Addons`]. Its program lets the `acknowledged` migrations through.
    pub fn find(
        plan: &'a Plan,
        acknowledged: &[String],
        findings: &mut Vec<Diagnostic>,
    ) -> Result<Option<Self>, Error> {
        let cluster = plan.cluster();
        let Some((at, addons)) = cluster.per_host::<Addons>().enumerate().find_map(|(at, it)| Some((at, it?))) else {
            let is_empty = plan.manifests().is_empty() && plan.remotes().is_empty() && plan.secrets().is_empty();
            findings.extend((!is_empty).then(|| Diagnostic::new(&NO_HOST, "")));
            return Ok(None);
        };
        let (host, calicoctl) = (cluster.host(at), rollout::calicoctl(cluster, at));
        let unusable = plan.manifests().iter().filter(|it| it.applier() == Applier::Calicoctl && calicoctl.is_none());
        // Calico's programs make these objects themselves, so the cluster starts without our amendments to them.
        let (amending, essential): (Vec<_>, Vec<_>) =
            unusable.partition(|it| !rollout::initial_fields(cluster, it).is_empty());
        let (rule, manifests) =
            if essential.is_empty() { (&SKIPS_MANIFEST, &amending[..]) } else { (&NO_CALICOCTL, &essential[..1]) };
        findings.extend(
            manifests.iter().map(|it| host.locate(Diagnostic::new(rule, format!("`{}` needs it", it.file_name())))),
        );
        let mut kubectl = argv(&addons.kubectl)?;
        kubectl.extend(addons.kubeconfig.iter().map(|path| format!("--kubeconfig={path}")));
        let installs_kubectl = plan.render_host(at)?.profile.installs(addons.kubectl.program());
        let (cluster, program) = (ClusterRequirements::of(cluster), Arc::default());
        let applying = Self { plan, cluster, host, at, addons, kubectl, installs_kubectl, calicoctl, program };
        Ok(Some(Self { program: applying.program(acknowledged)?.into(), ..applying }))
    }

    /// Whether anything goes to the Kubernetes API. Calico on etcd can do without.
    pub fn needs_kubernetes(&self) -> bool {
        let has_manifest = self.plan.manifests().iter().any(|manifest| manifest.applier() == Applier::Kubectl);
        has_manifest || !self.plan.remotes().is_empty() || !self.plan.secrets().is_empty()
    }

    /// Whether it has a program for `projectcalico.org/v3`.
    pub fn writes_resources(&self) -> bool {
        self.calicoctl.is_some() || self.cluster.is_native
    }

    /// `kubectl wait` came with Kubernetes 1.11.
    pub fn can_wait(&self) -> bool {
        self.plan.cluster().attribute.kubernetes.line() >= (1, 11)
    }

    /// The Secrets and the manifests in their order, but for those that amend Nodes.
    pub fn items(&self) -> Vec<Item<'a>> {
        let manifests: Vec<_> = self.manifests().filter(|manifest| !manifest.awaits_nodes()).collect();
        let secrets =
            self.plan.secrets().iter().map(|it| (it.place_among(manifests.iter().copied()), Item::Secret(it)));
        let mut placed: Vec<_> =
            (0..).map(Some).zip(manifests.iter().copied().map(Item::Manifest)).chain(secrets).collect();
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, item)| item).collect()
    }

    /// The manifests that amend Nodes, which must have registered.
    pub fn node_manifests(&self) -> impl Iterator<Item = &'a Manifest> + use<'a> {
        self.manifests().filter(|manifest| manifest.awaits_nodes())
    }

    fn manifests(&self) -> impl Iterator<Item = &'a Manifest> + use<'a> {
        let has_calicoctl = self.calicoctl.is_some();
        self.plan.manifests().iter().filter(move |manifest| has_calicoctl || manifest.applier() == Applier::Kubectl)
    }

    pub fn download_definitions(&self, steps: &mut Steps) -> Result<(), Error> {
        self.plan.remotes().iter().try_for_each(|remote| steps.download(&remote.url, &remote.checksum).map(drop))
    }

    /// The step that runs one stage of the program, such as `make`.
    pub fn stage(&self, verb: &str) -> Result<Action, Error> {
        let source = Upload::state("cluster.py", Content::Fixed(self.program.clone()))?;
        Ok(Action::Script(Script { source, arguments: words([verb]) }))
    }

    fn program(&self, acknowledged: &[String]) -> Result<String, Error> {
        // A JSON string is a Python string too, so the plan is only ever data.
        let plan = Value::String(self.description(acknowledged)?.to_string());
        Ok(format!(
            "{}\n\nPLAN = json.loads({plan})\n\n{}",
            LIBRARY.join("\n\n"),
            include_str!("fixed/python/cluster.py")
        ))
    }

    /// What the running cluster must agree with. Calico 2 has no objects that would tell.
    pub fn installation(&self) -> Result<Option<Value>, Error> {
        let (Summary { calico, datastore, backend, .. }, guarded) = (Summary::of(self.plan), Guarded::of(self.plan)?);
        Ok((backend.is_some() && datastore.as_deref() != Some("etcdv2")).then(|| {
            json!({
                "release": calico,
                "datastore": datastore,
                "backend": backend,
                "has_daemon_set": guarded.has_daemon_set,
                "has_units": guarded.has_units,
            })
        }))
    }

    fn description(&self, acknowledged: &[String]) -> Result<Value, Error> {
        let mut items = self.items();
        // Labels and reflectors come before the pools, sessions and pods that select on them.
        let selecting = items.iter().position(|item| matches!(item, Item::Manifest(manifest) if manifest.may_select()));
        let at = selecting.unwrap_or(items.len());
        items.splice(at..at, self.node_manifests().map(Item::Manifest));

        let mut steps = Vec::new();
        for remote in self.plan.remotes() {
            let checksum = &remote.checksum;
            steps.push(json!({
                "name": remote.name,
                "definitions": downloaded(checksum)?,
                "checksum": checksum,
                "runs_pods": remote.workload.is_some(),
                "patch": remote.patch(),
            }));
        }
        for item in items {
            steps.push(match item {
                Item::Manifest(manifest) if IpamCommand::of(manifest).is_some() => {
                    json!({ "ipam": IpamCommand::of(manifest) })
                }
                Item::Manifest(manifest) => json!({
                    "objects": manifest.objects(),
                    "is_calicos": manifest.is_calicos(),
                    "awaits_nodes": manifest.awaits_nodes(),
                    "follows_operator": rollout::awaited_pool(self.plan, manifest).is_some(),
                    "initial": rollout::initial_fields(self.plan.cluster(), manifest),
                }),
                Item::Secret(FileSecret { name, namespace, keys }) => {
                    let mut files = json!({});
                    for (key, path) in keys {
                        files[key] = json!(path.on(self.host)?);
                    }
                    let metadata = json!({ "name": name, "namespace": namespace });
                    json!({ "secret": { "apiVersion": "v1", "kind": "Secret", "metadata": metadata }, "files": files })
                }
            });
        }
        let keys = |at| rollout::label_keys(self.plan.cluster(), at);
        let hosts: Value = self.plan.hosts().enumerate().map(|(at, host)| (host.name().as_str(), keys(at))).collect();
        let calicoctl = self.calicoctl.as_ref().filter(|ctl| ctl.has_resources);
        let nodes_api =
            if self.cluster.is_on_kubernetes { Some("v1") } else { calicoctl.map(|_| "projectcalico.org/v3") };
        Ok(json!({
            "kubectl": self.kubectl,
            "calicoctl": calicoctl.map(|ctl| [&[ctl.program.to_string()], &ctl.flags[..]].concat()),
            "needs_kubernetes": self.needs_kubernetes(),
            "can_wait": self.can_wait(),
            "has_bird": self.cluster.has_bird && self.writes_resources(),
            "is_native": self.cluster.is_native,
            "operated": self.cluster.operated,
            "nodes_api": nodes_api,
            "calico": self.installation()?,
            "acknowledged": acknowledged.iter().collect::<BTreeSet<_>>(),
            "hosts": hosts,
            "steps": steps,
            "scaffold": calicoctl.map(|_| transition::scaffold(self.plan)),
            "default_failsafes": transition::default_failsafes(),
        }))
    }
}
