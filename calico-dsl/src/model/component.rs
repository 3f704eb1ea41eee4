//! The traits behind the derives, and the one that every field's type implements.

use super::nodes::Assignment;
use super::site::{self, Site};
use super::{ClusterContext, Host, HostContext, Nodes, Plan, Publisher};
use crate::rule::verdict::Role;
use crate::rule::{Error, Facts, Field};

/// A type that can be a field of a role or of a cluster. Implement it to add files, units or manifests of your own;
/// [The module's page](crate::model) shows how.
///
/// `plan()` calls every component's [`publish`](Self::publish), then every [`plan_cluster`](Self::plan_cluster), then
/// for each host [`plan_host`](Self::plan_host) and [`amend_host`](Self::amend_host). Each method must give the same
/// result every time that it is called, and may be called more often, or less often, than there are hosts.
///
/// ```
/// use calico_dsl::model::{Document, File, HostContext};
/// use calico_dsl::prelude::*;
/// use calico_dsl::rule::Facts;
///
/// struct Banner(&'static str);
///
/// impl Component for Banner {
///     const FACTS: Facts = Facts::role(&[]);
///
///     fn plan_host(&self, context: &mut HostContext<'_>) {
///         context.add_file(File::new(path!("/etc/motd"), Document::Text(self.0.to_owned())));
///     }
/// }
///
/// #[derive(NodeRole)]
/// struct Worker { banner: Banner }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component",
    label = "not a component",
    note = "a field is a component such as `CalicoNode`, an `Option` or `Vec` of one, or in a cluster `Nodes<Role>`",
    note = "a struct or an enum of components needs `#[derive(Component)]`, and a program of your own `#[derive(Daemon)]`"
)]
pub trait Component: Send + Sync + Sized + 'static {
    /// Where it may stand, and what it provides, needs and conflicts with.
    const FACTS: Facts;

    /// Offers values that other components read by their type.
    fn publish(&self, _publisher: &mut Publisher<'_>) {}

    /// Checks what concerns the whole cluster, and adds manifests. A role's component is called once for the role.
    fn plan_cluster(&self, _context: &mut ClusterContext<'_>) {}

    /// Adds what one host gets. Only a role's components are called.
    fn plan_host(&self, _context: &mut HostContext<'_>) {}

    /// Changes a host's documents, after all its components have added theirs.
    fn amend_host(&self, _context: &mut HostContext<'_>) {}

    #[doc(hidden)]
    fn __collect<'a>(&'a self, site: Site, parts: &mut Parts<'a>) {
        parts.leaves.push(Leaf { field: Field { name: site.name, facts: const { &Self::FACTS } }, site, hooks: self });
    }
}

/// A component whose field may be left out of a builder, which then takes its default.
pub trait Omittable: Default {}

/// Makes one of our own components [`Omittable`], and gives it `new()` like every other type here.
macro_rules! omittable {
    ($type:ident) => {
        impl $type {
            /// The defaults, which is also what a builder takes if the field is left out.
            pub fn new() -> Self {
                Self::default()
            }
        }

        impl $crate::model::Omittable for $type {}
    };
}

pub(crate) use omittable;

/// A kind of node. Only [`#[derive(NodeRole)]`](derive@crate::NodeRole) implements this trait.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, node: CalicoNode }
///
/// let workers: Nodes<Worker> = Worker::builder().build().on([Host::new(name!("w1"), ip!("10.0.1.11"))]);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a role", note = "add `#[derive(NodeRole)]` to the struct")]
pub trait NodeRole: Send + Sync + Sized + 'static {
    #[doc(hidden)]
    const __ROLE: Role;

    #[doc(hidden)]
    fn __collect<'a>(&'a self, parts: &mut Parts<'a>);

    /// Gives the role to these hosts.
    fn on(self, hosts: impl IntoIterator<Item = impl Into<Host>>) -> Nodes<Self> {
        Nodes::new(self, hosts.into_iter().map(Into::into).collect())
    }
}

/// A whole cluster. Only [`#[derive(Cluster)]`](derive@crate::Cluster) implements this trait.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: Etcd, backend: Bird }
///
/// let no_members: [Host; 0] = [];
/// let error = Prod::builder().datastore(Etcd::on(no_members)).build().plan().unwrap_err();
/// assert!(error.diagnostics().iter().any(|finding| finding.code() == "etcd-no-members"));
/// ```
pub trait Cluster: Sized {
    #[doc(hidden)]
    const __ATTRIBUTE: super::hidden::ClusterAttribute;

    #[doc(hidden)]
    fn __collect<'a>(&'a self, parts: &mut Parts<'a>);

    /// Checks the cluster against every rule, and works out its hosts' files and its manifests. It reads and writes no
    /// file.
    ///
    /// # Errors
    ///
    /// Fails if the cluster breaks a [rule](crate::manual::rules) that is an error, such as two hosts with one address.
    /// The error holds every finding, the warnings included.
    fn plan(&self) -> Result<Plan, Error> {
        let mut parts = Parts::default();
        self.__collect(&mut parts);
        Plan::new(parts, Self::__ATTRIBUTE)
    }
}

/// The components of a struct as they are at run time, with options and enums resolved.
#[derive(Default)]
pub struct Parts<'a> {
    pub(super) leaves: Vec<Leaf<'a>>,
    pub(super) assignments: Vec<(&'static str, Assignment)>,
    /// The names of the roles that are fields of this one.
    pub(super) inner_roles: Vec<&'static str>,
}

impl Parts<'_> {
    /// Collects the fields of a struct that stands at `outer`, under their whole paths.
    pub fn within(&mut self, outer: Site, collect: impl FnOnce(&mut Self)) {
        let (leaves, assignments) = (self.leaves.len(), self.assignments.len());
        collect(self);
        let of_leaves = self.leaves[leaves..].iter_mut().map(|leaf| &mut leaf.field.name);
        for name in of_leaves.chain(self.assignments[assignments..].iter_mut().map(|(name, _)| name)) {
            *name = site::nested(outer.name, name);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pub field: Field,
    pub site: Site,
    pub hooks: &'a dyn Hooks,
}

/// The methods of [`Component`], in a form that can stand behind a pointer.
pub(super) trait Hooks: Sync {
    fn publish(&self, publisher: &mut Publisher<'_>);
    fn plan_cluster(&self, context: &mut ClusterContext<'_>);
    fn plan_host(&self, context: &mut HostContext<'_>);
    fn amend_host(&self, context: &mut HostContext<'_>);
    /// Whether this crate declares the component, so that the catalogue has all its rules.
    fn is_built_in(&self) -> bool;
}

impl<C: Component> Hooks for C {
    fn publish(&self, publisher: &mut Publisher<'_>) {
        Component::publish(self, publisher);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        Component::plan_cluster(self, context);
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        Component::plan_host(self, context);
    }

    fn amend_host(&self, context: &mut HostContext<'_>) {
        Component::amend_host(self, context);
    }

    fn is_built_in(&self) -> bool {
        std::any::type_name::<C>().starts_with("calico_dsl::")
    }
}

/// A role can be a field of another, whose hosts then have both.
#[diagnostic::do_not_recommend]
impl<R: NodeRole> Component for R {
    const FACTS: Facts = Facts::inner_role(&R::__ROLE);

    fn __collect<'a>(&'a self, site: Site, parts: &mut Parts<'a>) {
        parts.inner_roles.push(R::__ROLE.name);
        parts.within(site, |parts| NodeRole::__collect(self, parts));
    }
}

impl<C: Component> Component for Option<C> {
    const FACTS: Facts = Facts::maybe(&C::FACTS);

    fn __collect<'a>(&'a self, site: Site, parts: &mut Parts<'a>) {
        self.iter().for_each(|component| component.__collect(site, parts));
    }
}

impl<C: Component> Component for Vec<C> {
    const FACTS: Facts = Facts::maybe(&C::FACTS);

    fn __collect<'a>(&'a self, site: Site, parts: &mut Parts<'a>) {
        self.iter().for_each(|component| component.__collect(site, parts));
    }
}
