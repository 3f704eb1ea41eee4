//! What Kubernetes knows of addresses, and who hands them out.

use super::entry::Tunnel;
use crate::calico::common::capability::{HAS_DATASTORE, only};
use crate::model::{Component, Publisher, omittable};
use crate::rule::Facts;
use crate::value::{Cidr, Family};

/// A cluster component that states the pod and service ranges which the Kubernetes control plane was started with. `plan()`
/// checks the pools against these ranges.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let network = ClusterNetwork::new().with_pod_range(cidr!("10.244.0.0/16")).with_service_range(cidr!("10.96.0.0/12"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterNetwork {
    pub(super) pods: Vec<Cidr>,
    pub(crate) services: Vec<Cidr>,
}

impl ClusterNetwork {
    /// No ranges yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a range of `--cluster-cidr`.
    #[must_use]
    pub fn with_pod_range(mut self, range: Cidr) -> Self {
        self.pods.push(range);
        self
    }

    /// Adds a range of `--service-cluster-ip-range`.
    #[must_use]
    pub fn with_service_range(mut self, range: Cidr) -> Self {
        self.services.push(range);
        self
    }

    /// The family that the control plane lists first.
    pub(crate) fn primary_family(&self) -> Option<Family> {
        self.services.first().or(self.pods.first()).map(|range| range.family())
    }
}

/// A cluster component that gives pods their addresses from their Node's `podCIDR`, through the CNI plugin `host-local`, in
/// place of Calico's own address management (IPAM).
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: PolicyOnly, calico: SelfHosted, ipam: HostLocalIpam }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostLocalIpam {}

/// A cluster component that says that something else manages the IP pools. Without this component or a pool, the first
/// calico-node to start makes a pool of its own.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, pools: NoDefaultPools }
///
/// let plan = Prod::builder().build().plan()?;
/// assert!(plan.manifests().iter().flat_map(Manifest::objects).all(|object| object.kind() != "IPPool"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// Describe each kind of pool with `with_pool`.
/// The plan then derives the pods' address families, the MTU, the kernel modules and the firewall ports as it
/// would from declared pools. A `NoDefaultPools` that describes no pool, in a plan whose own pools are all raw objects,
/// stands for an IPv4 pool of unknown encapsulation: pods keep IPv4, and the plan does not switch IPIP off. Remove that
/// component if the raw pools are all the pools.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NoDefaultPools {
    pub(crate) pools: Vec<(Family, Tunnel)>,
}

impl NoDefaultPools {
    /// States that such a pool exists elsewhere. The families that pods ask for, the MTU, the kernel's modules and the
    /// ports then follow from it, as from a declared pool.
    ///
    /// ```
    /// use calico_dsl::calico::Tunnel;
    /// use calico_dsl::prelude::*;
    ///
    /// let dual_stack = NoDefaultPools::new().with_pool(Family::V4, Tunnel::Ipip).with_pool(Family::V6, Tunnel::None);
    /// ```
    #[must_use]
    pub fn with_pool(mut self, family: Family, tunnel: Tunnel) -> Self {
        self.pools.push((family, tunnel));
        self
    }
}

omittable!(HostLocalIpam);
omittable!(NoDefaultPools);

impl Component for ClusterNetwork {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/ClusterNetwork"), HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }
}

impl Component for HostLocalIpam {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/HostLocalIpam"), HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }
}

impl Component for NoDefaultPools {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/NoDefaultPools"), HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
    }
}
