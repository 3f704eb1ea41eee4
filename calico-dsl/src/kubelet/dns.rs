//! The cluster's DNS service, which every kubelet points its pods at.

use std::net::IpAddr;

use crate::calico::ClusterNetwork;
use crate::calico::common::claims::NameService;
use crate::format::{Command, script};
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Capability, Clause, Facts, rules};
use crate::value::{Cidr, Label, Name};
use crate::{cidr, name};

rules! {
    TWICE = error(
        "two-cluster-dns",
        "the cluster states its DNS service twice",
        "keep one `ClusterDns`, and add addresses with `with_server`",
        "The kubelet takes one `clusterDNS` list and one `clusterDomain`",
    );
    UNREACHABLE = warning(
        "cluster-dns-outside-services",
        "the DNS address is in no service range, so pods may not reach it",
        "give the address of the DNS Service, or waive this for a resolver elsewhere",
        "kube-proxy forwards only addresses that Services have",
    );
    MISSING = refusal(
        "kubelet-no-dns",
        "the kubelet is given no DNS server, so pods will not resolve the names of Services",
        "add a field of type `ClusterDns` to the cluster",
        "Without `clusterDNS` the kubelet gives `ClusterFirst` pods the host's resolver",
    );
}

/// A link to the file that names the host's real resolvers.
pub(super) const RESOLVERS: &str = "/run/kubelet-resolv.conf";

pub(super) fn link_resolvers() -> Command {
    script!("link-resolvers.sh").command().with_argument(RESOLVERS)
}

/// Only a cache on each node can listen there.
const LINK_LOCAL: Cidr = cidr!("169.254.0.0/16");

pub(super) const CLUSTER_DNS: Capability = Capability::cluster("calico-dsl/cluster-dns");

/// A cluster component that tells every planned kubelet the addresses and the domain of the cluster's DNS service. It does
/// not install that service.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let dns = ClusterDns::at(ip!("10.96.0.10"));
/// assert_eq!(dns.domain(), &name!("cluster.local"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterDns {
    servers: Vec<IpAddr>,
    domain: Name,
    has_node_cache: bool,
    pod_labels: Vec<Label>,
}

impl ClusterDns {
    /// The service at this address, for the domain `cluster.local`.
    pub fn at(server: IpAddr) -> Self {
        Self { servers: vec![server], domain: name!("cluster.local"), has_node_cache: false, pod_labels: Vec::new() }
    }

    /// Adds an address to try after the others.
    #[must_use]
    pub fn with_server(mut self, server: IpAddr) -> Self {
        if !self.servers.contains(&server) {
            self.servers.push(server);
        }
        self
    }

    /// The domain under which services have their names.
    #[must_use]
    pub fn with_domain(self, domain: Name) -> Self {
        Self { domain, ..self }
    }

    /// Whether a cache on each node, such as NodeLocal DNSCache, answers at these addresses. Policy must then let pods
    /// reach the cache, and the hosts reach the DNS pods. A link-local address always counts as such a cache.
    #[must_use]
    pub fn with_node_cache(self, has_node_cache: bool) -> Self {
        Self { has_node_cache, ..self }
    }

    /// Adds a label that the DNS pods have beside `k8s-app=kube-dns`, so that policy may select them by it.
    #[must_use]
    pub fn with_pod_label(mut self, label: Label) -> Self {
        self.pod_labels.push(label);
        self
    }

    /// The addresses, in order.
    pub fn servers(&self) -> &[IpAddr] {
        &self.servers
    }

    /// The domain.
    pub fn domain(&self) -> &Name {
        &self.domain
    }
}

impl Component for ClusterDns {
    const FACTS: Facts = Facts::cluster(&[Clause::provides_alone(CLUSTER_DNS, &TWICE)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        let caches =
            self.servers.iter().copied().filter(|it| self.has_node_cache || LINK_LOCAL.contains(*it)).collect();
        publisher.publish(NameService { caches, servers: self.servers.clone(), pod_labels: self.pod_labels.clone() });
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(ranges) =
            context.get::<ClusterNetwork>().map(|network| &network.services).filter(|ranges| !ranges.is_empty())
        else {
            return;
        };
        let is_reached = |server: &&IpAddr| ranges.iter().chain(&[LINK_LOCAL]).any(|range| range.contains(**server));
        for server in self.servers.iter().filter(|server| !is_reached(server)) {
            context.report(&UNREACHABLE, server);
        }
    }
}
