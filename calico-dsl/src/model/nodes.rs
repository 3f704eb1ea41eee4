//! A role, together with the hosts that have it.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::component::{Leaf, Parts};
use super::site::Site;
use super::{Component, Host, NodeRole};
use crate::rule::Facts;

/// The hosts of the role `R`, as a field of a cluster. [`NodeRole::on`] makes one.
///
/// The hosts of one role can have different settings or runtimes: join several `Nodes` with [`and`](Self::and), or
/// collect an iterator of them.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, node: CalicoNode }
///
/// let usual = Worker::builder().build().on([Host::new(name!("w1"), ip!("10.0.1.11"))]);
/// let verbose = Worker::builder().node(CalicoNode::new().with_log_level(LogLevel::Debug)).build();
/// let workers: Nodes<Worker> = usual.and(verbose.on([Host::new(name!("w2"), ip!("10.0.1.12"))]));
/// assert_eq!(workers.hosts().count(), 2);
/// ```
pub struct Nodes<R> {
    assignments: Vec<Assignment>,
    role: PhantomData<fn() -> R>,
}

/// One value of a role, and its hosts.
#[derive(Clone)]
pub(super) struct Assignment {
    role: Arc<dyn AnyRole>,
    pub role_name: &'static str,
    /// The names of the roles that are fields of it.
    pub inner_roles: Vec<&'static str>,
    pub hosts: Arc<Vec<Host>>,
}

trait AnyRole: Send + Sync {
    fn collect<'a>(&'a self, parts: &mut Parts<'a>);
}

impl<R: NodeRole> AnyRole for R {
    fn collect<'a>(&'a self, parts: &mut Parts<'a>) {
        NodeRole::__collect(self, parts);
    }
}

impl Assignment {
    pub(super) fn leaves(&self) -> Vec<Leaf<'_>> {
        let mut parts = Parts::default();
        self.role.collect(&mut parts);
        parts.leaves
    }
}

impl<R: NodeRole> Nodes<R> {
    pub(super) fn new(role: R, hosts: Vec<Host>) -> Self {
        let mut parts = Parts::default();
        role.collect(&mut parts);
        let (role_name, inner_roles) = (R::__ROLE.name, parts.inner_roles);
        let assignment = Assignment { role: Arc::new(role), role_name, inner_roles, hosts: Arc::new(hosts) };
        Self { assignments: vec![assignment], role: PhantomData }
    }
}

impl<R> Nodes<R> {
    /// These hosts and those, each with the value of the role that it was given.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        [self, other].into_iter().collect()
    }

    /// The hosts, in the order given.
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.assignments.iter().flat_map(|assignment| assignment.hosts.iter())
    }
}

impl<R> FromIterator<Self> for Nodes<R> {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        Self { assignments: all.into_iter().flat_map(|nodes| nodes.assignments).collect(), role: PhantomData }
    }
}

impl<R> Clone for Nodes<R> {
    fn clone(&self) -> Self {
        Self { assignments: self.assignments.clone(), role: PhantomData }
    }
}

impl<R> fmt::Debug for Nodes<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.hosts().map(Host::name)).finish()
    }
}

impl<R: NodeRole> Component for Nodes<R> {
    const FACTS: Facts = Facts::nodes(&R::__ROLE);

    fn __collect<'a>(&'a self, site: Site, parts: &mut Parts<'a>) {
        parts.assignments.extend(self.assignments.iter().map(|assignment| (site.name, assignment.clone())));
    }
}
