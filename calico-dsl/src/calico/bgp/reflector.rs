//! Nodes that pass routes on between their peers.

use std::net::IpAddr;

use super::rules::{BAD_SETTING, TOO_OLD, WITH_BIRD};
use crate::calico::common::capability::{HAS_BACKEND, HAS_DATASTORE};
use crate::calico::common::claims::ReflectsRoutes;
use crate::calico::release::Feature;
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::Facts;
use crate::value::Selector;
use crate::{ip, selector};

/// A role's component that makes the calico-node of its hosts a BGP route reflector, and labels them
/// `route-reflector=true`.
///
/// A reflector is not in the full mesh, so a [`BgpPeer`](super::BgpPeer) must connect the other nodes to it.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Reflector { runtime: Containerd, node: CalicoNode, reflector: RouteReflector }
///
/// // The cluster's components that go with the role.
/// let backend = Bird::new().without_mesh();
/// let to_reflectors = BgpPeer::nodes(name!("reflectors"), RouteReflector::ALL);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RouteReflector {
    cluster_id: IpAddr,
}

impl RouteReflector {
    /// Selects every route reflector.
    pub const ALL: Selector = selector!("route-reflector == 'true'");

    /// The id, in the form of an IPv4 address, that reflectors of the same clients share; `244.0.0.1` by default.
    #[must_use]
    pub fn with_cluster_id(self, cluster_id: IpAddr) -> Self {
        Self { cluster_id }
    }
}

impl Default for RouteReflector {
    fn default() -> Self {
        Self { cluster_id: ip!("244.0.0.1") }
    }
}

omittable!(RouteReflector);

impl Component for RouteReflector {
    const FACTS: Facts =
        Facts::role(&[HAS_DATASTORE, HAS_BACKEND, WITH_BIRD, Feature::ROUTE_REFLECTORS.needed(&TOO_OLD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.publish(ReflectsRoutes(self.cluster_id));
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        if self.cluster_id.is_ipv6() {
            context.report(
                &BAD_SETTING,
                format_args!("the cluster id {} must have the form of an IPv4 address", self.cluster_id),
            );
        }
    }
}
