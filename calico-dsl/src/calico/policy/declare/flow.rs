//! Connections that a cluster states must stay open, or closed.

use std::net::IpAddr;

use super::declared::CURRENT;
use super::group::Group;
use crate::calico::policy::answer::Port;
use crate::model::{ClusterContext, Component, NodeRole, Publisher};
use crate::rule::{Facts, rules};
use crate::value::{Cidr, Label, Name};

rules! {
    NO_END = error(
        "flow-without-end",
        "one end of a required flow is an empty list, so nothing would be checked",
        "give it an address, or leave the flow out",
        "A check that cannot fail is no check",
    );
}

/// A cluster component that states a connection which policy must let through, or must not. It needs Calico 3.24 or later.
///
/// `plan()` refuses policy that breaks it, as it refuses policy that cuts SSH or DNS. With a dump, the cluster's own policies,
/// pods and Services count too. A flow writes no policy, except that [`HostProtection`](super::protection::HostProtection)
/// leaves those of [`ntp`](Self::ntp) and [`registries`](Self::registries) open.
///
/// ```
/// use calico_dsl::calico::policy::{FlowEnd, RequiredFlow};
/// use calico_dsl::prelude::*;
///
/// let database = FlowEnd::pods(name!("shop"), [label!("app=db")]);
/// let flows = [
///     RequiredFlow::open(FlowEnd::pods(name!("shop"), [label!("app=web")]), database.clone(), 5432),
///     RequiredFlow::closed(cidr!("203.0.113.0/24"), database, 5432),
///     RequiredFlow::ntp([ip!("10.0.0.2")]),
///     RequiredFlow::registries([cidr!("10.0.9.0/24")]),
/// ];
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct RequiredFlow {
    pub(crate) ends: [FlowEnd; 2],
    pub(crate) port: Port,
    pub(crate) is_open: bool,
    /// For those that the hosts themselves need.
    pub(crate) purpose: Option<&'static str>,
}

impl RequiredFlow {
    /// Each sender must reach each receiver on that port. A number is a TCP port.
    pub fn open(from: impl Into<FlowEnd>, to: impl Into<FlowEnd>, port: impl Into<Port>) -> Self {
        Self { ends: [from.into(), to.into()], port: port.into(), is_open: true, purpose: None }
    }

    /// No sender may reach a receiver on that port. A node always reaches its own pods, which does not count.
    pub fn closed(from: impl Into<FlowEnd>, to: impl Into<FlowEnd>, port: impl Into<Port>) -> Self {
        Self { is_open: false, ..Self::open(from, to, port) }
    }

    /// Every node must reach these time servers, on UDP 123.
    pub fn ntp(servers: impl IntoIterator<Item = IpAddr>) -> Self {
        let servers = FlowEnd::ranges(servers.into_iter().map(Cidr::single));
        Self { purpose: Some("NTP"), ..Self::open(FlowEnd::hosts(), servers, Port::udp(123)) }
    }

    /// Every node must reach the registries in these ranges, on TCP 443.
    pub fn registries(ranges: impl IntoIterator<Item = Cidr>) -> Self {
        Self { purpose: Some("image pulls"), ..Self::open(FlowEnd::hosts(), FlowEnd::ranges(ranges), 443) }
    }

    /// Replaces the port, as for a registry on 5000.
    #[must_use]
    pub fn with_port(self, port: impl Into<Port>) -> Self {
        Self { port: port.into(), ..self }
    }
}

impl Component for RequiredFlow {
    const FACTS: Facts = Facts::cluster(CURRENT);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.clone());
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        if self.ends.contains(&FlowEnd::ranges([])) {
            context.report(&NO_END, "");
        }
    }
}

/// The senders or the receivers of a [`RequiredFlow`]. An address and a range convert to one.
///
/// ```
/// use calico_dsl::calico::policy::{FlowEnd, RequiredFlow};
/// use calico_dsl::prelude::*;
///
/// let webhook = FlowEnd::pods(name!("cert-manager"), [label!("app=webhook")]);
/// let calls = RequiredFlow::open(FlowEnd::control_plane(), webhook, 10250);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FlowEnd(pub(crate) Ends);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ends {
    Ranges(Vec<Cidr>),
    Hosts(Group),
    Pods { namespace: Name, labels: Vec<Label>, account: Option<Name> },
}

impl FlowEnd {
    /// The pods and workloads of that namespace with all these labels. If none is known, a pod with just these.
    pub fn pods(namespace: Name, labels: impl IntoIterator<Item = Label>) -> Self {
        Self(Ends::Pods { namespace, labels: labels.into_iter().collect(), account: None })
    }

    /// The same for pods that run under that service account.
    pub fn pods_of(namespace: Name, account: Name, labels: impl IntoIterator<Item = Label>) -> Self {
        Self(Ends::Pods { namespace, labels: labels.into_iter().collect(), account: Some(account) })
    }

    /// Every host that runs calico-node.
    pub fn hosts() -> Self {
        Self(Ends::Hosts(Group::Hosts))
    }

    /// The hosts of that role.
    pub fn role<R: NodeRole>() -> Self {
        Self(Ends::Hosts(Group::Role(R::__ROLE.name)))
    }

    /// The API servers.
    pub fn control_plane() -> Self {
        Self(Ends::Hosts(Group::ControlPlane))
    }

    /// Every address in these ranges.
    pub fn ranges(ranges: impl IntoIterator<Item = Cidr>) -> Self {
        Self(Ends::Ranges(ranges.into_iter().collect()))
    }
}

impl From<Cidr> for FlowEnd {
    fn from(range: Cidr) -> Self {
        Self::ranges([range])
    }
}

impl From<IpAddr> for FlowEnd {
    fn from(address: IpAddr) -> Self {
        Cidr::single(address).into()
    }
}
