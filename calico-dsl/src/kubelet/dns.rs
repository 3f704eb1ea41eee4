//! The cluster's DNS service, which every kubelet points its pods at.

use std::net::IpAddr;

use crate::model::{Component, Publisher};
use crate::name;
use crate::rule::{Capability, Clause, Facts, rules};
use crate::value::Name;

rules! {
    TWICE = error(
        "two-cluster-dns",
        "the cluster states its DNS service twice",
        "keep one `ClusterDns`, and add addresses with `with_server`",
        "The kubelet takes one `clusterDNS` list and one `clusterDomain`",
    );
    MISSING = warning(
        "kubelet-no-dns",
        "pods will not resolve the names of services",
        "add a field of type `ClusterDns` to the cluster",
        "Without `clusterDNS` the kubelet gives `ClusterFirst` pods the host's resolver",
    );
}

pub(super) const CLUSTER_DNS: Capability = Capability::cluster("calico-dsl/cluster-dns");

/// The addresses and the domain of the cluster's DNS service. A cluster part, which installs nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterDns {
    servers: Vec<IpAddr>,
    domain: Name,
}

impl ClusterDns {
    /// The service at this address, for the domain `cluster.local`.
    pub fn at(server: IpAddr) -> Self {
        Self { servers: vec![server], domain: name!("cluster.local") }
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
    }
}
