//! The component that closes the hosts. What it leaves open is worked out in `allowing.rs`.

use std::net::IpAddr;

use crate::calico::common::capability::{CONTROLLER, HAS_DATASTORE, HAS_VERSION, needs, only};
use crate::calico::common::claims::NeedsHostEndpoints;
use crate::calico::release::Feature;
use crate::model::{Component, Publisher};
use crate::rule::{Clause, Facts, rules};
use crate::value::Cidr;

rules! {
    NO_CONTROLLER = error(
        "protection-needs-controller",
        "`HostProtection` relies on the host endpoints that kube-controllers makes",
        "add a field of type `PolicyController` to the cluster",
        "`kube-controllers/pkg/controllers/node/hostendpoints.go`",
    );
}

/// Closes every interface of every node to all traffic but what the cluster needs. It needs Calico 3.24 or later.
///
/// The rules and Felix's failsafe ports follow from the plan: the API server, etcd, Typha, BGP, tunnels, the kubelets,
/// loopback and ICMP. You say who may use SSH, and open more ports with
/// [`GlobalNetworkPolicy::for_hosts`](super::global::GlobalNetworkPolicy::for_hosts).
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let protection = HostProtection::administered_from([cidr!("192.0.2.0/28")]).with_resolvers([ip!("10.0.0.2")]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostProtection {
    pub(crate) administrators: Vec<Cidr>,
    pub(crate) ssh_port: u16,
    pub(crate) control_plane: Vec<IpAddr>,
    pub(crate) resolvers: Vec<IpAddr>,
    pub(crate) failsafe_ranges: Vec<Cidr>,
    pub(crate) trusts_hosts: bool,
    pub(crate) closes_egress: bool,
}

impl HostProtection {
    /// Lets these ranges reach SSH and the API server. They must hold the machine that runs Ansible.
    ///
    /// The API server's port also stays open to every other address, as a failsafe, unless you call
    /// [`with_failsafe_ranges`](Self::with_failsafe_ranges).
    pub fn administered_from(administrators: impl IntoIterator<Item = Cidr>) -> Self {
        let (control_plane, resolvers, failsafe_ranges) = Default::default();
        Self {
            administrators: administrators.into_iter().collect(),
            ssh_port: 22,
            control_plane,
            resolvers,
            failsafe_ranges,
            trusts_hosts: true,
            closes_egress: false,
        }
    }

    /// The port of the hosts' SSH servers; 22 by default.
    #[must_use]
    pub fn with_ssh_port(self, ssh_port: u16) -> Self {
        Self { ssh_port, ..self }
    }

    /// The addresses of the API servers. By default they are those of the hosts that have
    /// [`Addons`](crate::model::Addons), the label `node-role.kubernetes.io/control-plane`, or the address in
    /// [`ApiServer`](crate::calico::ApiServer).
    #[must_use]
    pub fn with_control_plane(self, addresses: impl IntoIterator<Item = IpAddr>) -> Self {
        Self { control_plane: addresses.into_iter().collect(), ..self }
    }

    /// The name servers that the hosts and the cluster's DNS pods ask. By default they may be at any address.
    #[must_use]
    pub fn with_resolvers(self, addresses: impl IntoIterator<Item = IpAddr>) -> Self {
        Self { resolvers: addresses.into_iter().collect(), ..self }
    }

    /// Opens the failsafe ports of etcd, Typha and BGP to these ranges too, and closes that of the API server to all but
    /// these, the hosts and the administrators. Name the hosts' subnets, and the load balancers before the API server.
    ///
    /// By default the first three are open to the planned addresses alone, so each new host changes the list, which
    /// restarts Felix on every node. Hosts that take more than 64 ranges to list get no such failsafe.
    #[must_use]
    pub fn with_failsafe_ranges(self, ranges: impl IntoIterator<Item = Cidr>) -> Self {
        Self { failsafe_ranges: ranges.into_iter().collect(), ..self }
    }

    /// Whether the hosts may reach each other on every port, and with them the pods whose pool has NAT; by default
    /// they may. If not, each node gets one more host endpoint, so that it can still reach its own address.
    #[must_use]
    pub fn with_trust_between_hosts(self, trusts_hosts: bool) -> Self {
        Self { trusts_hosts, ..self }
    }

    /// Whether the hosts' own connections are closed too, apart from those to the cluster; by default they are open.
    /// Registries, package mirrors and time servers then need a policy of yours.
    #[must_use]
    pub fn with_closed_egress(self, closes_egress: bool) -> Self {
        Self { closes_egress, ..self }
    }
}

impl Component for HostProtection {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/host-protection"),
        HAS_VERSION,
        HAS_DATASTORE,
        needs(Feature::CHECKED_CRDS),
        Clause::needs(CONTROLLER, &NO_CONTROLLER),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.clone());
        publisher.claim(NeedsHostEndpoints);
    }
}
