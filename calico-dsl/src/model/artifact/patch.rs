//! A user's amendments to the objects that the plan generates.

use serde::Serialize;

use super::manifest::{Additions, Manifest};
use crate::format::kubernetes::{Object, patch};
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Diagnostic, Error, Facts, nearest, rules};

rules! {
    UNMATCHED = error(
        "patch-unmatched",
        "a patch, or a part of it, matches nothing",
        "correct its `apiVersion`, `kind`, name or field, which `show` prints for each manifest; or remove it",
        "A patch that is silently skipped leaves the cluster without what it was meant to set",
    );
}

/// A merge patch on one object of the plan's manifests, or on the operator's Deployment, for a field that has no setter.
///
/// The patch names its object by `apiVersion`, `kind` and `metadata.name`, and by `metadata.namespace` if that is not
/// enough. Maps merge, `null` removes a field, and a list replaces the object's. A pod's containers, variables, volumes,
/// mounts and pull secrets merge item by item, and `"$patch": "delete"` in an item removes it.
/// Patches apply in the order of their fields. A patch that matches nothing is an error.
///
/// ```
/// use calico_dsl::prelude::*;
/// use serde_json::json;
///
/// let patch = Patch::new(json!({
///     "apiVersion": "apps/v1",
///     "kind": "DaemonSet",
///     "metadata": { "name": "calico-node" },
///     "spec": { "minReadySeconds": 30 },
/// }))?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// # What the checks see
///
/// | A patch changes | Finding |
/// |---|---|
/// | A field of a Calico resource from which other output follows: a pool's range, uses, assignment mode, block size, tunnel, node selector or `disabled`; a peer's selectors, node or password; the mesh and its password; whether BIRD or Felix programs routes; Felix's switches for eBPF and tunnels. calico-node's variables for the backend, the datastore and eBPF | The error `patch-derived-field`. Each of these has a setter |
/// | In [the operator](crate::manual::installing#the-operator)'s Installation: BGP, the routing mode, the pools, the data plane, the MTU, the CNI type, IPAM, eBPF's bootstrap or the images' names | The error `patch-derived-field` |
/// | Another generated variable of calico-node, or one that has a setter; calico-node's node selector or affinity; address detection in the Installation; the CNI file in `calico-config`; the labels or annotations of a Node | `patch-unchecked`, which is refused by default |
/// | Anything else | None |
///
/// A patched Calico resource is checked against its kind's schema again. A patch on `calico-config` restarts no pod, so
/// the change reaches a node when that node's calico-node next starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch(Object);

/// What one patch did.
pub(crate) struct Amendment {
    pub field: &'static str,
    pub before: Object,
    pub after: Object,
}

impl Patch {
    /// Any value that serialises to a part of an object, with `apiVersion`, `kind` and `metadata.name`.
    ///
    /// # Errors
    ///
    /// Fails if `value` has no JSON form, or lacks `apiVersion`, `kind` or `metadata.name` as text. Whether the patch
    /// matches an object is found by `plan()`.
    pub fn new(value: impl Serialize) -> Result<Self, Error> {
        Object::new(value).map(Self)
    }

    /// What the patch itself states.
    pub(crate) fn object(&self) -> &Object {
        &self.0
    }

    /// The object as the patch leaves it, if the patch is for that one. `plan()` reports the parts of it that miss.
    pub(crate) fn applied_to(&self, object: &Object) -> Option<Object> {
        let mut value = self.matches(object).then(|| object.data().json().ok())??;
        patch::apply(&mut value, self.0.data().json().ok()?);
        Object::new(value).ok()
    }

    fn matches(&self, object: &Object) -> bool {
        let Self(own) = self;
        (own.api_version(), own.kind(), own.name()) == (object.api_version(), object.kind(), object.name())
            && own.namespace().is_none_or(|namespace| object.namespace() == Some(namespace))
    }

    fn miss(&self, detail: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(&UNMATCHED, format_args!("the {} `{}`: {detail}", self.0.kind(), self.0.name()))
    }

    /// The place of its object's manifest, and of the object in it.
    fn find(&self, manifests: &[Manifest]) -> Result<(usize, usize), Error> {
        let listed = manifests.iter().enumerate();
        let objects =
            listed.flat_map(|(file, it)| it.objects().iter().enumerate().map(move |(at, object)| ((file, at), object)));
        let found: Vec<_> = objects.filter(|(_, object)| self.matches(object)).collect();
        // Where a user's manifest states more fields of one of Calico's objects, the user's count.
        let Some((place, object)) = found.iter().max_by_key(|((file, _), _)| !manifests[*file].is_calicos()) else {
            return Err(self.miss(format_args!("the plan has no such object{}", self.hint(manifests))).into());
        };
        if found.iter().any(|(_, other)| other.namespace() != object.namespace()) {
            return Err(self.miss("several namespaces have such an object, so state `metadata.namespace`").into());
        }
        Ok(*place)
    }

    /// Points to the object that a patch without a match may mean.
    fn hint(&self, manifests: &[Manifest]) -> String {
        let of_kind = || manifests.iter().flat_map(Manifest::objects).filter(|object| object.kind() == self.0.kind());
        match of_kind().find(|object| object.name() == self.0.name()) {
            Some(object) if object.api_version() != self.0.api_version() => {
                format!("; its `apiVersion` is `{}`", object.api_version())
            }
            Some(object) => format!("; its namespace is `{}`", object.namespace().unwrap_or_default()),
            None => nearest(self.0.name(), of_kind().map(Object::name))
                .map(|name| format!("; the nearest is `{name}`"))
                .unwrap_or_default(),
        }
    }

    fn apply(&self, additions: &mut Additions, field: &'static str) -> Result<Amendment, Error> {
        let mut downloaded = additions.remotes.iter_mut().flat_map(|remote| &mut remote.workload);
        if let Some(workload) = downloaded.find(|it| self.matches(&it.patch)) {
            let amendment = self.amend(&workload.patch, field)?;
            (workload.patch, workload.is_patched) = (amendment.after.clone(), true);
            return Ok(amendment);
        }
        let (file, at) = self.find(&additions.manifests)?;
        let amendment = self.amend(&additions.manifests[file].objects()[at], field)?;
        additions.manifests[file].replace(at, amendment.after.clone());
        Ok(amendment)
    }

    fn amend(&self, before: &Object, field: &'static str) -> Result<Amendment, Error> {
        let mut value = before.data().json()?;
        let misses = patch::apply(&mut value, self.0.data().json()?);
        Error::check(misses.iter().map(|it| self.miss(format_args!("`{}` {}", it.path, it.reason))).collect())?;
        let after = Object::new(value)?;
        if after.namespace() != before.namespace() {
            return Err(self.miss("a patch cannot take away the namespace").into());
        }
        Ok(Amendment { field, before: before.clone(), after })
    }
}

impl Component for Patch {
    const FACTS: Facts = Facts::cluster(&[]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.clone());
    }
}

impl ClusterContext<'_> {
    /// Applies the cluster's patches, in the order of their fields.
    pub(in crate::model) fn apply_patches(&mut self) {
        // An error can cost an object, and its patches would then only repeat the news.
        if self.findings.iter().any(Diagnostic::is_final) {
            return;
        }
        for patch in self.cluster().all::<Claim<Patch>>() {
            self.in_field(patch.field, |context| {
                let applied = patch.apply(context.additions, patch.field);
                let amendment = context.accept(applied);
                context.additions.amendments.extend(amendment);
            });
        }
    }

    /// What the patches have done.
    pub(crate) fn amendments(&self) -> &[Amendment] {
        &self.additions.amendments
    }
}
