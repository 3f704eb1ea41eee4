//! Values that components publish, keyed by type, and what `#[cluster(..)]` states.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;

use super::pass::Passes;
use crate::rule::Rule;
use crate::rule::judge::Versions;
use crate::value::Version;

/// The contents of `#[cluster(..)]`, with what the planner needs from the layers above it.
#[derive(Clone, Copy, Debug)]
pub struct ClusterAttribute {
    pub(crate) calico: Option<Version>,
    pub(crate) kubernetes: Version,
    /// The path of the cluster's struct, from its crate on.
    pub(crate) path: &'static str,
    pub(crate) waived: &'static [&'static str],
    /// Lists the crate's rules, most of which are declared in layers above this one.
    pub(crate) catalogue: fn() -> Vec<&'static Rule>,
    pub(crate) passes: &'static Passes,
}

impl ClusterAttribute {
    /// Whose a cluster is: the crate and the struct, without the modules between them, which may change.
    pub(crate) fn owner(&self) -> Option<String> {
        Some(format!("{}::{}", self.path.split_once("::")?.0, self.path.rsplit_once("::")?.1))
    }

    pub(crate) const fn versions(&self) -> Versions {
        [self.calico, Some(self.kubernetes)]
    }
}

/// The values of the cluster's components, or of one role's components.
#[derive(Default)]
pub(super) struct Values(HashMap<TypeId, Vec<Box<dyn Any + Send + Sync>>>);

impl Values {
    pub(super) fn add<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.entry(TypeId::of::<T>()).or_default().push(Box::new(value));
    }

    pub(super) fn all<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.0.get(&TypeId::of::<T>()).into_iter().flatten().filter_map(|value| value.downcast_ref())
    }
}

/// Where a component leaves values for others to read.
///
/// A cluster component's values are seen everywhere. A role component's are seen on the hosts of its role,
/// and by cluster components through [`ClusterContext::hosts_with`](super::ClusterContext::hosts_with).
pub struct Publisher<'a> {
    pub(super) values: &'a mut Values,
    pub(super) attribute: ClusterAttribute,
    pub(super) field: &'static str,
}

impl Publisher<'_> {
    /// Offers a value under its type. Several of one type are kept, in the order of the fields.
    pub fn publish<T: Any + Send + Sync>(&mut self, value: T) {
        self.values.add(value);
    }

    /// The cluster's Calico version, if it states one.
    pub fn calico_version(&self) -> Option<Version> {
        self.attribute.calico
    }

    /// The cluster's Kubernetes version.
    pub fn kubernetes_version(&self) -> Version {
        self.attribute.kubernetes
    }
}

impl fmt::Debug for Publisher<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Publisher").finish_non_exhaustive()
    }
}
