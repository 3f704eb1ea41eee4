//! Turns a cluster's components into a checked plan, from which any host's documents can be had.

mod batch;
mod grouping;
mod judgement;
pub(super) mod roster;
mod run;
mod splice;
mod view;
pub(super) mod waivers;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use grouping::Batches;
pub(super) use run::Reads;
use run::Runner;
pub(crate) use view::ClusterView;

use super::artifact::{Additions, object_review};
use super::hidden::{ClusterAttribute, Parts};
use super::pass::Claim;
use super::{ClusterContext, FileSecret, Host, HostPlan, Manifest, Profile, Remote};
use crate::rule::{Diagnostic, Error};
use crate::value::AbsolutePath;

/// A cluster in which `plan()` found no error, with all its hosts' files and all its manifests.
///
/// [`write`](Self::write) puts them into a folder, and [`export`](Self::export) makes a roll-out of them. A host's
/// files are worked out when they are asked for, so a plan stays small however many hosts it has.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, node: CalicoNode, cni: Cni }
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, workers: Nodes<Worker> }
///
/// let workers = Worker::builder().build().on([Host::new(name!("w1"), ip!("10.0.1.11"))]);
/// let plan: Plan = Prod::builder().workers(workers).build().plan()?;
///
/// assert!(plan.warnings().iter().any(|warning| warning.code() == "default-pool"));
/// assert!(plan.host("w1").unwrap().unit("calico-node.service").unwrap().render()?.contains("IP=10.0.1.11"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
pub struct Plan {
    cluster: ClusterView,
    additions: Additions,
    batches: Batches,
    warnings: Vec<Diagnostic>,
}

impl Plan {
    pub(super) fn new(parts: Parts<'_>, attribute: ClusterAttribute) -> Result<Self, Error> {
        Self::draft(parts, attribute).with_findings(Vec::new())
    }

    /// The plan even if it breaks a rule. Its errors are then among its warnings, and it may lack documents.
    pub(crate) fn draft(parts: Parts<'_>, attribute: ClusterAttribute) -> Self {
        let mut findings = Vec::new();
        let refused = judgement::judge(&parts, attribute, &mut findings);
        let judged = findings.len();
        let mut cluster = ClusterView::new(&parts, attribute, refused.clone(), Vec::new(), &mut findings);
        let mut additions = plan_clusters(&parts, &cluster, &mut findings);

        // Facts follow from Calico's objects, so those that a component has only now added call for a second round.
        let is_published = |own: &Manifest| cluster.all::<Claim<Manifest>>().any(|known| known.name() == own.name());
        let late: Vec<_> =
            additions.own.iter().filter(|it| it.concerns_calico() && !is_published(it)).cloned().collect();
        if !late.is_empty() {
            findings.truncate(judged);
            cluster = ClusterView::new(&parts, attribute, refused, late, &mut findings);
            additions = plan_clusters(&parts, &cluster, &mut findings);
        }
        attribute.passes.run(&mut ClusterContext {
            cluster: &cluster,
            role: None,
            field: "",
            findings: &mut findings,
            additions: &mut additions,
        });
        additions.finish(&mut findings);
        findings.extend(object_review::review(&additions, &cluster));

        let batches = Batches::new(Runner { cluster: &cluster, manifests: &additions.manifests }, &mut findings);
        waivers::check(&parts, attribute, &mut findings);
        let mut seen = std::collections::HashSet::new();
        findings.retain(|finding| {
            !cluster.waives(finding) && (finding.host().is_some() || seen.insert((finding.code(), finding.message())))
        });
        locate_fields(&parts, &mut findings);
        Self { warnings: findings, cluster, additions, batches }
    }

    /// What is likely a mistake, but does not stop the plan. `#[cluster(waive = ["code"])]` silences one.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The plan with more warnings, or all that was found if one of the findings is an error.
    pub(crate) fn with_findings(mut self, findings: Vec<Diagnostic>) -> Result<Self, Error> {
        self.warnings.extend(findings);
        Ok(Self { warnings: Error::check(self.warnings)?, ..self })
    }

    /// Every host once, by name.
    pub fn hosts(&self) -> impl ExactSizeIterator<Item = &Host> {
        self.cluster.hosts()
    }

    /// The typed documents of the host with that name.
    pub fn host(&self, name: impl AsRef<str>) -> Option<HostPlan> {
        let at = self.cluster.position(name.as_ref())?;
        Some(self.runner().alone(at).plan)
    }

    /// The text of every host's files, one host at a time. See [`RenderedHost::errors`] before you write them.
    pub fn render(&self) -> impl ExactSizeIterator<Item = RenderedHost<'_>> {
        (0..self.cluster.hosts().len()).map(|at| self.rendered(at))
    }

    /// The manifests, in the order in which to apply them.
    pub fn manifests(&self) -> &[Manifest] {
        &self.additions.manifests
    }

    /// The host at that place in [`hosts`](Self::hosts). Threads can share the work by it.
    pub(crate) fn render_host(&self, at: usize) -> Result<RenderedHost<'_>, Error> {
        let rendered = self.rendered(at);
        if rendered.errors.is_empty() { Ok(rendered) } else { Err(Error::of_all(rendered.errors)) }
    }

    fn rendered(&self, at: usize) -> RenderedHost<'_> {
        let (host, planned) = (self.cluster.host(at), self.batches.plan(self.runner(), at));
        let errors = planned.findings.into_iter().filter(|it| it.is_error() && !self.cluster.waives(it));
        let errors = errors.map(|error| host.locate(error));
        RenderedHost { host, profile: planned.profile, contents: planned.texts, errors: errors.collect() }
    }

    fn runner(&self) -> Runner<'_> {
        Runner { cluster: &self.cluster, manifests: self.manifests() }
    }

    pub(crate) fn cluster(&self) -> &ClusterView {
        &self.cluster
    }

    pub(crate) fn remotes(&self) -> &[Remote] {
        &self.additions.remotes
    }

    pub(crate) fn secrets(&self) -> &[FileSecret] {
        &self.additions.secrets
    }
}

/// Points each error at the line of its field.
fn locate_fields(parts: &Parts<'_>, findings: &mut [Diagnostic]) {
    if !findings.iter().any(Diagnostic::is_error) {
        return;
    }
    let of_roles = parts.assignments.iter().flat_map(|(_, assignment)| assignment.leaves());
    let leaves = parts.leaves.iter().copied().chain(of_roles).filter(|leaf| !leaf.site.file.is_empty());
    let sites: HashMap<_, _> = leaves.map(|leaf| (leaf.field.name, leaf.site)).collect();
    for error in findings.iter_mut().filter(|finding| finding.is_error()) {
        error.set_field_origin(error.field().and_then(|field| sites.get(field)).map(|site| site.origin()));
    }
}

/// Calls every component's `plan_cluster`.
fn plan_clusters(parts: &Parts<'_>, cluster: &ClusterView, findings: &mut Vec<Diagnostic>) -> Additions {
    let mut additions = Additions::default();
    let mut call = |role, leaves: &[super::component::Leaf<'_>]| {
        for leaf in leaves.iter().filter(|leaf| cluster.admits(leaf)) {
            let (field, findings, additions) = (leaf.field.name, &mut *findings, &mut additions);
            leaf.hooks.plan_cluster(&mut ClusterContext { cluster, role, field, findings, additions });
        }
    };
    call(None, &parts.leaves);
    for (role, (_, assignment)) in parts.assignments.iter().enumerate() {
        call(Some(role), &assignment.leaves());
    }
    additions
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("hosts", &self.hosts().len())
            .field("warnings", &self.warnings)
            .finish_non_exhaustive()
    }
}

/// The text of one host's files.
#[derive(Clone, Debug)]
pub struct RenderedHost<'a> {
    host: &'a Host,
    /// One allocation for all hosts of a batch, so a pointer comparison finds most equal ones.
    pub(crate) profile: Arc<Profile>,
    /// In the order of the profile's files. Borrowed text is the same for the whole batch.
    pub(crate) contents: Vec<Cow<'a, str>>,
    errors: Vec<Diagnostic>,
}

impl<'a> RenderedHost<'a> {
    /// The host.
    pub fn host(&self) -> &'a Host {
        self.host
    }

    /// The errors that a component reported now, but not during `plan()`, as one can that reads a file or the
    /// clock. If there are any, files may be missing, and [`Plan::write`] and [`Plan::export`] fail.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    /// Each file's path on the host, and its text.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&AbsolutePath, &str)> {
        self.profile.files.iter().zip(&self.contents).map(|(file, text)| (&file.path, text.as_ref()))
    }
}
