//! How components learn of each other without importing each other: claims, derived facts and passes.

use std::any::Any;
use std::ops::Deref;

use super::plan::ClusterView;
use super::{ClusterContext, Manifest, Publisher};
use crate::format::kubernetes::Object;
use crate::rule::Capability;

/// A published value, with the field that published it, so that a finding about the value can name the field.
#[derive(Clone, Debug)]
pub(crate) struct Claim<T> {
    pub field: &'static str,
    value: T,
}

impl<T> Claim<T> {
    pub(crate) fn new(field: &'static str, value: T) -> Self {
        Self { field, value }
    }
}

impl<T> Deref for Claim<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl Publisher<'_> {
    /// Publishes a [`Claim`] of the value.
    pub(crate) fn claim<T: Any + Send + Sync>(&mut self, value: T) {
        self.publish(Claim { field: self.field, value });
    }
}

/// A fact that follows from what the components have published. It is worked out once, and read like a published value.
pub(crate) trait Derived: Any + Send + Sync + Sized {
    /// `None` if the cluster lacks a component that the fact follows from.
    fn derive(cluster: &ClusterView) -> Option<Self>;
}

/// The entry of a fact in [`Passes::facts`].
pub(crate) fn derive<T: Derived>(cluster: &mut ClusterView) {
    if let Some(fact) = T::derive(cluster) {
        cluster.add_fact(fact);
    }
}

/// The cluster-wide work that belongs to no single field.
#[derive(Debug)]
pub(crate) struct Passes {
    /// Run after every `publish`. Each fact can read those before it.
    pub facts: &'static [fn(&mut ClusterView)],
    /// The passes are skipped unless a field that breaks no rule provides this.
    pub subject: Capability,
    /// Run after every `plan_cluster`. Their findings name no field unless they say which.
    pub passes: &'static [fn(&mut ClusterContext<'_>)],
    /// Run last, on the objects as the user's patches have left them.
    pub reviews: &'static [fn(&mut ClusterContext<'_>)],
}

impl Passes {
    pub(super) fn run(&self, context: &mut ClusterContext<'_>) {
        let has_subject = context.cluster().provider(&self.subject).is_some();
        self.passes.iter().filter(|_| has_subject).for_each(|pass| pass(context));
        context.apply_patches();
        self.reviews.iter().filter(|_| has_subject).for_each(|review| review(context));
    }
}

impl ClusterContext<'_> {
    /// Runs work whose findings concern that field.
    pub(crate) fn in_field(&mut self, field: &'static str, work: impl FnOnce(&mut Self)) {
        let own = std::mem::replace(&mut self.field, field);
        work(self);
        self.field = own;
    }

    /// The manifests that have been added so far.
    pub(crate) fn manifests(&self) -> &[Manifest] {
        &self.additions.manifests
    }

    /// The manifests that do not follow from Calico's components, as they were added.
    pub(crate) fn own_manifests(&self) -> &[Claim<Manifest>] {
        &self.additions.own
    }

    /// The objects of the manifest that has been added under this one's file name.
    pub(crate) fn objects_of(&self, manifest: &Manifest) -> &[Object] {
        let file = manifest.file_name();
        self.manifests().iter().find(|known| known.file_name() == file).map_or(&[], Manifest::objects)
    }

    /// Puts the manifest in the place of the one with its file name, if there is one. An empty one is dropped.
    pub(crate) fn replace_manifest(&mut self, manifest: Manifest) {
        let (manifests, file) = (&mut self.additions.manifests, manifest.file_name());
        manifests.retain(|known| known.file_name() != file);
        manifests.extend((!manifest.objects().is_empty()).then_some(manifest));
    }
}
