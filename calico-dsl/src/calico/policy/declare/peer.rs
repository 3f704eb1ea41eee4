//! The other end of the traffic that a rule matches.

use std::net::IpAddr;

use super::grammar::LabelSelector;
use super::group::Group;
use crate::calico::kinds::policy_rule::{Accounts, Entity};
use crate::calico::pool::{Encapsulation, IpPool};
use crate::model::NodeRole;
use crate::selector;
use crate::value::{Cidr, Name};

/// The source or the destination of a [`Rule`](super::rule::Rule). An address must meet all its conditions.
///
/// ```
/// use calico_dsl::calico::policy::{Peer, labels};
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd }
///
/// let monitoring = Peer::selected(labels!("app == 'prometheus'")).in_namespace(name!("ops"));
/// let office = Peer::ranges([cidr!("192.0.2.0/24")]).except_ranges([cidr!("192.0.2.128/28")]);
/// let workers = Peer::role::<Worker>();
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub(super) entity: Entity,
    pub(super) group: Option<Group>,
}

impl Peer {
    fn of(entity: Entity) -> Self {
        Self { entity, group: None }
    }

    fn of_group(group: Group) -> Self {
        Self { entity: group.entity(), group: Some(group) }
    }

    /// Every address. It is the start for a peer that only excludes.
    pub fn any() -> Self {
        Self::of(Entity::ANY)
    }

    /// The pods, host endpoints and network sets with such labels. In a namespaced policy those are the pods and sets
    /// of its own namespace, unless [`in_namespaces`](Self::in_namespaces) says otherwise.
    ///
    /// A pod on the host's network has no labels for Calico: it is its host.
    pub fn selected(labels: LabelSelector) -> Self {
        Self::of(Entity { selector: Some(labels.selector()), ..Entity::ANY })
    }

    /// The host endpoints and global network sets with such labels, from a namespaced policy too. This is Calico's
    /// `global()`.
    pub fn global(labels: LabelSelector) -> Self {
        Self::of(Entity { namespace_selector: Some(selector!("global()")), ..Self::selected(labels).entity })
    }

    /// The addresses in these ranges. A rule with ranges of both families becomes one for each, and an empty list is
    /// an error in `plan()`.
    pub fn ranges(ranges: impl IntoIterator<Item = Cidr>) -> Self {
        Self::of(Entity { nets: Some(ranges.into_iter().collect()), ..Entity::ANY })
    }

    /// The range of one pool, which also holds the addresses of the nodes' tunnels.
    pub fn pool<E: Encapsulation>(pool: &IpPool<E>) -> Self {
        Self::ranges([pool.range()])
    }

    /// The ranges of all the plan's pools for pods and tunnels.
    pub fn pools() -> Self {
        Self::of_group(Group::Pools)
    }

    /// The addresses of all the plan's hosts.
    pub fn hosts() -> Self {
        Self::of_group(Group::Hosts)
    }

    /// The addresses of the hosts that have this role.
    ///
    /// A host's connection to a pod behind a tunnel comes from the tunnel's address, which this does not match. A pod's
    /// connection to another host comes from its node's address if its pool has NAT, which this does match.
    pub fn role<R: NodeRole>() -> Self {
        Self::of_group(Group::Role(R::__ROLE.name))
    }

    /// The members of Calico's etcd that are given by address, or by the name of a planned host.
    pub fn etcd() -> Self {
        Self::of_group(Group::Etcd)
    }

    /// Keeps it to the pods and sets of the namespaces with such labels.
    #[must_use]
    pub fn in_namespaces(mut self, labels: LabelSelector) -> Self {
        self.entity.namespace_selector = Some(labels.of_named());
        self
    }

    /// Keeps it to the pods and sets of one namespace.
    #[must_use]
    pub fn in_namespace(mut self, namespace: Name) -> Self {
        let selector = selector!("all()").within(&format!("projectcalico.org/name == '{namespace}'"));
        self.entity.namespace_selector = Some(selector);
        self
    }

    fn accounts(&mut self) -> &mut Accounts {
        self.entity.service_accounts.get_or_insert_default()
    }

    /// Keeps it to the pods that run as this service account, or as one that an earlier call named.
    #[must_use]
    pub fn with_account(mut self, account: Name) -> Self {
        let names = self.accounts().names.get_or_insert_default();
        names.retain(|known| known != account.as_str());
        names.push(account.to_string());
        self
    }

    /// Keeps it to the pods whose service account has such labels.
    #[must_use]
    pub fn with_account_labels(mut self, labels: LabelSelector) -> Self {
        self.accounts().selector = Some(labels.of_named());
        self
    }

    /// Leaves out what has such labels. In a namespaced policy it also keeps [`any`](Self::any) to the own namespace.
    #[must_use]
    pub fn except(mut self, labels: LabelSelector) -> Self {
        self.entity.not_selector = Some(labels.selector());
        self
    }

    /// Leaves out the addresses in these ranges.
    #[must_use]
    pub fn except_ranges(mut self, ranges: impl IntoIterator<Item = Cidr>) -> Self {
        ranges.into_iter().for_each(|range| self.entity.not_nets.get_or_insert_default().push(range));
        self
    }
}

impl From<Cidr> for Peer {
    fn from(range: Cidr) -> Self {
        Self::ranges([range])
    }
}

impl From<IpAddr> for Peer {
    fn from(address: IpAddr) -> Self {
        Cidr::single(address).into()
    }
}
