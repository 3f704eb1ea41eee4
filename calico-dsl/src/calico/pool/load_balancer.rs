//! A pool for the addresses of Services of type LoadBalancer.

use super::entry::{Pool, Tunnel};
use crate::calico::common::capability::{CONTROLLER, HAS_BACKEND, HAS_DATASTORE};
use crate::calico::kinds::pool::{AllowedUse, AssignmentMode};
use crate::calico::release::Feature;
use crate::model::{Component, Publisher};
use crate::rule::{Clause, Facts, rules};
use crate::value::{Cidr, Name};

rules! {
    NO_CONTROLLER = error(
        "load-balancer-needs-controller",
        "only kube-controllers gives a Service its address from a pool for load balancers",
        "add a field of type `PolicyController` to the cluster",
        "`kube-controllers/pkg/controllers/loadbalancer`",
    );
    TOO_OLD = error(
        "load-balancer-too-old",
        "Calico hands out load balancers' addresses only from 3.30",
        "state Calico 3.30 or later, or advertise another allocator's range with `Bird::advertising_load_balancer_ips`",
        "`allowedUses` has `LoadBalancer` from 3.30 (`api/pkg/apis/projectcalico/v3/ippool.go`)",
    );
}

/// A range that Services of type LoadBalancer get their addresses from, and that [`Bird`](crate::calico::Bird)
/// advertises to its peers. No pod gets an address from it.
///
/// It needs Calico 3.30 or later, and a [`PolicyController`](crate::calico::PolicyController).
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let public = LoadBalancerPool::new(cidr!("198.51.100.0/28")).with_name(name!("public"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadBalancerPool(Pool);

impl LoadBalancerPool {
    /// A pool of any size, down to one address.
    pub fn new(cidr: Cidr) -> Self {
        let mut pool = Pool::new(cidr, Tunnel::None);
        // Calico refuses a pool that is smaller than one block.
        pool.spec.block_size = Some(pool.block_size().max(cidr.prefix_length()));
        pool.spec.nat_outgoing = Some(false);
        pool.spec.allowed_uses = Some(vec![AllowedUse::LoadBalancer]);
        pool.intent.is_advertised = true;
        Self(pool)
    }

    /// The resource's name; by default its range, as in `pool-198-51-100-0-28`.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        self.0.name = name.to_string();
        self
    }

    /// The prefix length of its blocks, to take over a pool that has another than Calico's default.
    #[must_use]
    pub fn with_block_size(mut self, prefix_length: u8) -> Self {
        self.0.spec.block_size = Some(prefix_length);
        self
    }

    /// Whether BIRD advertises the range; by default it does. Switch this off if something else brings its traffic
    /// to the nodes.
    #[must_use]
    pub fn with_advertisement(mut self, is_advertised: bool) -> Self {
        self.0.intent.is_advertised = is_advertised;
        self
    }

    /// Whether the pool serves only Services that ask for it with the annotation `projectcalico.org/ipv4pools`,
    /// `projectcalico.org/ipv6pools` or `projectcalico.org/loadBalancerIPs`.
    #[must_use]
    pub fn with_manual_assignment(mut self, is_manual: bool) -> Self {
        self.0.spec.assignment_mode = is_manual.then_some(AssignmentMode::Manual);
        self
    }

    /// Whether the pool hands out no more addresses. Services that have one keep it, and it stays advertised.
    #[must_use]
    pub fn with_disabled(mut self, is_disabled: bool) -> Self {
        self.0.spec.disabled = is_disabled.then_some(true);
        self
    }
}

impl Component for LoadBalancerPool {
    const FACTS: Facts = Facts::cluster(&[
        HAS_DATASTORE,
        HAS_BACKEND,
        Feature::LOAD_BALANCER_CONTROLLER.needed(&TOO_OLD),
        Clause::needs(CONTROLLER, &NO_CONTROLLER),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(self.0.clone());
    }
}
