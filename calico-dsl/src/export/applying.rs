//! The hosts that can apply the cluster's manifests, and what they apply.

use super::step::{Steps, argv};
use crate::calico::rollout::{self, ClusterRequirements, Ctl};
use crate::model::{Addons, Applier, FileSecret, Host, Manifest, Plan, Remote};
use crate::rule::{Diagnostic, Error, rules};

rules! {
    NO_HOST = refusal(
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
    SKIPS_MANIFEST = refusal(
        "export-skips-manifest",
        "the roll-out leaves out a manifest, since the host that applies them has no calicoctl",
        "add a field of type `Calicoctl` to the role that has `Addons`, or apply that file in `cluster` yourself",
        "Calico's manifests install no API server for `projectcalico.org`, so kubectl does not know that group",
    );
}

/// A host that can apply the manifests, and how it does so.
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
}

/// One thing that is applied to the cluster.
#[derive(Clone, Copy)]
pub(super) enum ClusterStep<'a> {
    Definitions(&'a Remote),
    Secret(&'a FileSecret),
    Manifest(&'a Manifest),
}

impl<'a> Applying<'a> {
    /// The first host with [`Addons`], and the others that can apply all that it can.
    pub fn all(plan: &'a Plan, findings: &mut Vec<Diagnostic>) -> Result<Vec<Self>, Error> {
        let hosts = plan.cluster().per_host::<Addons>().enumerate();
        let mut all: Vec<_> = hosts.filter_map(|(at, it)| Some(Self::on(plan, at, it?))).collect::<Result<_, _>>()?;
        let Some(first) = all.first() else {
            let is_empty = plan.manifests().is_empty() && plan.remotes().is_empty() && plan.secrets().is_empty();
            findings.extend((!is_empty).then(|| Diagnostic::new(&NO_HOST, "")));
            return Ok(all);
        };
        first.check(findings);
        let has_calicoctl = first.calicoctl.is_some();
        all.retain(|other| other.calicoctl.is_some() || !has_calicoctl);
        all.iter_mut().filter(|_| !has_calicoctl).for_each(|other| other.calicoctl = None);
        Ok(all)
    }

    fn check(&self, findings: &mut Vec<Diagnostic>) {
        let (Self { plan, host, calicoctl, .. }, cluster) = (self, self.plan.cluster());
        let unusable = plan.manifests().iter().filter(|it| it.applier() == Applier::Calicoctl && calicoctl.is_none());
        // Calico's programs make these objects themselves, so the cluster starts without our amendments to them.
        let (amending, essential): (Vec<_>, Vec<_>) =
            unusable.partition(|it| !rollout::initial_fields(cluster, it).is_empty());
        let (rule, manifests) =
            if essential.is_empty() { (&SKIPS_MANIFEST, &amending[..]) } else { (&NO_CALICOCTL, &essential[..1]) };
        findings.extend(
            manifests.iter().map(|it| host.locate(Diagnostic::new(rule, format!("`{}` needs it", it.file_name())))),
        );
    }

    fn on(plan: &'a Plan, at: usize, addons: &'a Addons) -> Result<Self, Error> {
        let cluster = plan.cluster();
        let mut kubectl = argv(&addons.kubectl)?;
        kubectl.extend(addons.kubeconfig.iter().map(|path| format!("--kubeconfig={path}")));
        Ok(Self {
            plan,
            cluster: ClusterRequirements::of(cluster),
            host: cluster.host(at),
            at,
            addons,
            kubectl,
            installs_kubectl: plan.render_host(at)?.profile.installs(addons.kubectl.program()),
            calicoctl: rollout::calicoctl(cluster, at),
        })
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

    /// The server has dry runs from Kubernetes 1.13. Before that, kubectl holds an object to the server's schema.
    pub fn dry_run(&self) -> &'static str {
        match self.plan.cluster().attribute.kubernetes.line() {
            line if line >= (1, 18) => "--dry-run=server",
            line if line >= (1, 13) => "--server-dry-run",
            _ => "--dry-run",
        }
    }

    /// All that is applied, in order. Salt's and Ansible's program and a first boot both follow it.
    pub fn steps(&self) -> Vec<ClusterStep<'a>> {
        let (of_nodes, mut manifests): (Vec<_>, Vec<_>) = self.manifests().partition(|it| it.awaits_nodes());
        // Labels and reflectors come before the pools, sessions and pods that select on them.
        let selecting = manifests.iter().position(|manifest| manifest.may_select()).unwrap_or(manifests.len());
        manifests.splice(selecting..selecting, of_nodes);
        let secrets =
            self.plan.secrets().iter().map(|it| (it.place_among(manifests.iter().copied()), ClusterStep::Secret(it)));
        let mut placed: Vec<_> =
            (0..).map(Some).zip(manifests.iter().copied().map(ClusterStep::Manifest)).chain(secrets).collect();
        placed.sort_by_key(|(place, _)| *place);
        self.plan.remotes().iter().map(ClusterStep::Definitions).chain(placed.into_iter().map(|(_, it)| it)).collect()
    }

    fn manifests(&self) -> impl Iterator<Item = &'a Manifest> + use<'a> {
        let has_calicoctl = self.calicoctl.is_some();
        self.plan.manifests().iter().filter(move |manifest| has_calicoctl || manifest.applier() == Applier::Kubectl)
    }

    pub fn download_definitions(&self, steps: &mut Steps) -> Result<(), Error> {
        self.plan.remotes().iter().try_for_each(|remote| steps.download(&remote.url, &remote.checksum).map(drop))
    }
}
