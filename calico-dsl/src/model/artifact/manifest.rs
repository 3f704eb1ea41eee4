//! What is applied to the cluster, and in which order.

use std::collections::HashSet;
use std::sync::Arc;

use crate::format::kubernetes::Object;
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Component, HostPath, Publisher, Supply};
use crate::rule::{Diagnostic, Error, Facts, rules};
use crate::value::{Checksum, Image, Name, Url};

rules! {
    CLASH = error(
        "manifest-clash",
        "two manifests, or two objects of one kind, have the same name",
        "rename or remove one of them",
        "The later of two objects with one name replaces the earlier",
    );
    UNUSABLE = error(
        "manifest-unusable",
        "neither kubectl nor calicoctl can apply all of this manifest",
        "keep `projectcalico.org/v3` objects, which calicoctl applies, in manifests of their own",
        "Calico's manifests install no API server for `projectcalico.org`, so kubectl does not know that group",
    );
    INTERNAL_GROUP = refusal(
        "manifest-internal-group",
        "`crd.projectcalico.org` is Calico's internal storage, and writing to it skips all validation",
        "write the object as `projectcalico.org/v3`",
        "Calico's manual, \"Enable kubectl to manage Calico APIs\"",
    );
    TOO_MANY = error(
        "manifest-limit",
        "a cluster has at most 50 manifests of its own",
        "put several objects in one manifest",
        "File names carry two digits for their order",
    );
}

/// The first number of users' manifests. Calico's have lower ones.
const FIRST_OWN: u8 = 50;

/// The program that applies a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Applier {
    /// kubectl.
    Kubectl,
    /// calicoctl, for `projectcalico.org/v3`.
    Calicoctl,
}

impl Applier {
    fn of(object: &Object) -> Self {
        if object.group() == "projectcalico.org" { Self::Calicoctl } else { Self::Kubectl }
    }
}

/// Kubernetes or Calico objects that are applied together, from one file. As a cluster component, a manifest adds your own
/// objects to the output.
///
/// Calico's pools, BGP resources and settings among those objects are checked as typed components are, merged with a typed
/// one of the same name, and moved into Calico's own manifest for their kind.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(kubernetes = "1.34.3")]
/// struct Prod { namespaces: Manifest }
///
/// let shop = Object::new(serde_json::json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } }))?;
/// let plan = Prod::builder().namespaces(Manifest::new(name!("namespaces"), [shop])).build().plan()?;
/// assert_eq!(plan.manifests()[0].file_name(), "50-namespaces.yaml");
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// # Calico's objects
///
/// | Kinds of `projectcalico.org/v3`, in the order of applying | Go to |
/// |---|---|
/// | IPAMConfiguration | `19-calico-ipam.yaml`, [in a form that can be applied](crate::manual::addresses#reservations-and-ipam) |
/// | IPReservation, IPPool | `20-calico-pools.yaml` |
/// | FelixConfiguration | `21-calico-felix.yaml` |
/// | BGPFilter, BGPPeer, BGPConfiguration | `22-calico-bgp.yaml` |
/// | KubeControllersConfiguration | `23-calico-controller-settings.yaml` |
///
/// A raw Node is checked against its kind's schema and stays in your manifest. Ansible and Salt merge its fields with
/// the generated fields for that node.
///
/// | Where both objects have | The result has |
/// |---|---|
/// | a map | the keys of both |
/// | a list | the typed items, and then the raw items that are not among them |
/// | another value | the raw value, with the warning `resource-overrides` if they differ |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    name: Name,
    number: u8,
    objects: Arc<Vec<Object>>,
    /// Whether the cluster has CRDs for its `projectcalico.org/v3` objects.
    is_served: bool,
}

impl Manifest {
    /// From this number on, objects may select Nodes by their labels.
    pub(crate) const FIRST_TO_SELECT: u8 = 20;
    /// From this number on, manifests start Calico's programs.
    pub(crate) const FIRST_TO_RUN: u8 = 30;
    pub(crate) const FIRST_AFTER_NODES: u8 = 40;

    /// The manifest `NN-<name>.yaml`. Users' manifests are numbered from 50, in the order of their fields.
    pub fn new(name: Name, objects: impl IntoIterator<Item = Object>) -> Self {
        Self { name, number: FIRST_OWN, objects: Arc::new(objects.into_iter().collect()), is_served: false }
    }

    /// A fixed place in the order, so that adding one part renames no other's file.
    pub(crate) fn numbered(self, number: u8) -> Self {
        Self { number, ..self }
    }

    pub(crate) fn number(&self) -> u8 {
        self.number
    }

    /// The same file, for a cluster in which kubectl can apply all of it.
    pub(crate) fn served(self) -> Self {
        Self { is_served: true, ..self }
    }

    /// The same file with other objects.
    pub(crate) fn with_objects(&self, objects: Vec<Object>) -> Self {
        Self { objects: Arc::new(objects), ..self.clone() }
    }

    /// Whether any of its objects is of Calico's API.
    pub(crate) fn concerns_calico(&self) -> bool {
        self.objects.iter().any(|object| Applier::of(object) == Applier::Calicoctl)
    }

    /// Whether it only amends Nodes, which must then have registered. Calico's earlier manifests create theirs.
    pub(crate) fn awaits_nodes(&self) -> bool {
        self.number >= Self::FIRST_AFTER_NODES && self.objects.iter().all(|object| object.kind() == "Node")
    }

    pub(crate) fn may_select(&self) -> bool {
        self.number >= Self::FIRST_TO_SELECT
    }

    /// Whether it follows from Calico's components, and is not a user's own.
    pub(crate) fn is_calicos(&self) -> bool {
        self.number < FIRST_OWN
    }

    pub(super) fn replace(&mut self, at: usize, object: Object) {
        Arc::make_mut(&mut self.objects)[at] = object;
    }

    /// The manifest's name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// The manifest's name in the folder `cluster`.
    pub fn file_name(&self) -> String {
        format!("{:02}-{}.yaml", self.number, self.name)
    }

    /// The manifest's objects, in order.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// The program that applies it.
    pub fn applier(&self) -> Applier {
        self.objects.first().filter(|_| !self.is_served).map_or(Applier::Kubectl, Applier::of)
    }

    /// The text of the file.
    ///
    /// # Errors
    ///
    /// Fails if an object cannot be written as YAML, as [`Data::to_yaml`](crate::format::Data::to_yaml) says.
    pub fn render(&self) -> Result<String, Error> {
        let mut text = String::new();
        for object in self.objects.iter() {
            text.push_str(if text.is_empty() { "" } else { "---\n" });
            text.push_str(&object.data().to_yaml()?);
        }
        Ok(text)
    }
}

impl Component for Manifest {
    const FACTS: Facts = Facts::cluster(&[]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        context.add_manifest(self.clone());
    }
}

/// A file that kubectl applies before all manifests, and that we name but do not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Remote {
    pub name: Name,
    pub url: Url,
    pub checksum: Checksum,
    /// What the file runs. Without it, the file holds only definitions.
    pub workload: Option<RemoteWorkload>,
}

/// The Deployment in a [`Remote`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RemoteWorkload {
    /// Its name, its image, and the fields that are laid over the file's.
    pub patch: Object,
    /// Whether that changes anything.
    pub is_patched: bool,
    /// The images of the workloads that it makes in turn.
    pub others: Vec<Image>,
}

impl Remote {
    pub(crate) fn patch(&self) -> Option<&Object> {
        self.workload.as_ref().filter(|it| it.is_patched).map(|it| &it.patch)
    }

    pub(crate) fn supply(&self) -> Supply {
        Supply::Download(self.url.clone(), Some(self.checksum.clone()))
    }
}

/// A Secret that the roll-out creates from files on the applying host, before the manifests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileSecret {
    pub name: Name,
    pub namespace: Name,
    pub keys: Vec<(&'static str, HostPath)>,
}

impl FileSecret {
    /// The manifest that makes its namespace, which it must follow. With none it comes before all.
    pub(crate) fn place_among<'a>(&self, manifests: impl IntoIterator<Item = &'a Manifest>) -> Option<usize> {
        let is_namespace = |object: &Object| object.kind() == "Namespace" && object.name() == self.namespace.as_str();
        manifests.into_iter().position(|manifest| manifest.objects.iter().any(is_namespace))
    }
}

/// All that `plan_cluster` calls have added.
#[derive(Default)]
pub(crate) struct Additions {
    pub remotes: Vec<Remote>,
    pub secrets: Vec<FileSecret>,
    pub manifests: Vec<Manifest>,
    /// Users' manifests as they were added.
    pub own: Vec<Claim<Manifest>>,
    pub amendments: Vec<super::patch::Amendment>,
}

impl Additions {
    pub(in crate::model) fn add_manifest(&mut self, mut manifest: Manifest, field: &'static str) -> Result<(), Error> {
        let name = &manifest.name;
        match self.manifests.iter().find(|known| known.name == *name) {
            _ if manifest.objects.is_empty() => return Ok(()),
            Some(known) if known.objects == manifest.objects => return Ok(()),
            Some(_) => return Err(Error::new(&CLASH, format_args!("the manifest `{name}`"))),
            None => {}
        }
        if manifest.number >= FIRST_OWN {
            manifest.number = self.manifests.iter().map(|known| known.number + 1).fold(FIRST_OWN, u8::max);
        }
        if manifest.number > 99 {
            return Err(Error::new(&TOO_MANY, format_args!("`{name}` is past that limit")));
        }
        self.own.extend((!manifest.is_calicos()).then(|| Claim::new(field, manifest.clone())));
        self.manifests.push(manifest);
        Ok(())
    }

    /// Puts the manifests in order, and checks their objects against each other.
    pub(in crate::model) fn finish(&mut self, findings: &mut Vec<Diagnostic>) {
        self.manifests.sort_by_key(Manifest::file_name);
        let mut seen = HashSet::new();
        for manifest in &self.manifests {
            let field = self.own.iter().find(|own| own.name == manifest.name).map_or("", |own| own.field);
            if !manifest.is_served && manifest.objects.iter().any(|object| Applier::of(object) != manifest.applier()) {
                findings.push(Diagnostic::new(&UNUSABLE, format_args!("`{}`", manifest.name)).in_field(field));
            }
            for object in manifest.objects() {
                let mut report = |rule| {
                    findings.push(
                        Diagnostic::new(
                            rule,
                            format_args!("the {} `{}` in `{}`", object.kind(), object.name(), manifest.name),
                        )
                        .in_field(field),
                    );
                };
                // Calico's parts and the user may each state some fields of a Node.
                let author = (object.kind() == "Node").then(|| manifest.is_calicos());
                if !seen.insert((object.group(), object.kind(), object.namespace(), object.name(), author)) {
                    report(&CLASH);
                }
                if object.group() == "crd.projectcalico.org" && !manifest.is_calicos() {
                    report(&INTERNAL_GROUP);
                }
            }
        }
    }
}
