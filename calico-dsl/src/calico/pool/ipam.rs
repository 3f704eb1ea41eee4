//! The settings of Calico's IPAM.

use crate::calico::common::capability::{HAS_DATASTORE, needs, only};
use crate::calico::common::order::Slot;
use crate::calico::kinds::Resource;
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::values::Switch;
use crate::calico::raw::with_raw;
use crate::calico::release::Feature;
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::Facts;

/// A cluster component that sets how Calico's address management (IPAM) gives blocks of a pool's addresses to nodes. It
/// needs Calico 3.24 or later.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let ipam = Ipam::new().with_strict_affinity(true).with_max_blocks_per_host(4);
/// ```
///
/// | Setter of `Ipam` | Default | Needs |
/// |---|---|---|
/// | `with_strict_affinity` | off: a node that can get no more blocks borrows addresses from other nodes' blocks | |
/// | `with_max_blocks_per_host` | 20 | strict affinity; on etcd, Calico 3.30 |
/// | `with_automatic_blocks` | on | to switch it off: strict affinity and the Kubernetes datastore |
/// | `with_persistent_machine_addresses` | on, for KubeVirt | Calico 3.32 |
///
/// `calicoctl apply` cannot apply the settings of `Ipam`, so the manifest `19-calico-ipam.yaml` depends on the
/// datastore.
///
/// | Datastore | The file holds | Applied by | When the settings leave the plan |
/// |---|---|---|---|
/// | Kubernetes | the stored form, an `IPAMConfig` of `crd.projectcalico.org` | kubectl | The object is deleted, and Calico's defaults apply |
/// | etcd | an `IPAMConfiguration` | `calicoctl ipam configure`, with the fields as flags. Do the same if you apply the files by hand | The settings stay as they are |
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ipam(IpamSpec);

impl Ipam {
    /// Whether a node hands out addresses only from its own blocks. By default, one that can get no more blocks
    /// borrows single addresses from other nodes' blocks, and each of those is a route of its own.
    #[must_use]
    pub fn with_strict_affinity(mut self, is_strict: bool) -> Self {
        self.0.strict_affinity = Some(is_strict);
        self
    }

    /// The most blocks of each family that one node may claim; 20 by default. Calico accepts a limit only with strict
    /// affinity, and on etcd only from 3.30.
    #[must_use]
    pub fn with_max_blocks_per_host(mut self, count: u16) -> Self {
        self.0.max_blocks_per_host = Some(count.into());
        self
    }

    /// Whether a node claims a new block when it needs one; by default it does. Calico lets this be switched off only
    /// with strict affinity, on the Kubernetes datastore.
    #[must_use]
    pub fn with_automatic_blocks(mut self, is_automatic: bool) -> Self {
        self.0.auto_allocate_blocks = Some(is_automatic);
        self
    }

    /// Whether KubeVirt's machines keep their addresses when they restart or move; by default they do. This needs
    /// Calico 3.32 or later.
    #[must_use]
    pub fn with_persistent_machine_addresses(mut self, is_persistent: bool) -> Self {
        self.0.machine_address_persistence = Some(Switch::of(is_persistent));
        self
    }

    /// The settings as raw objects amend them, if any are stated.
    pub(crate) fn stated(cluster: &ClusterView) -> Vec<Claim<Resource<IpamSpec>>> {
        with_raw(cluster, cluster.all().cloned())
    }

    fn resource(&self) -> Resource<IpamSpec> {
        Resource::new("default", self.0.clone())
    }
}

omittable!(Ipam);

impl Component for Ipam {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/ipam"), HAS_DATASTORE, needs(Feature::IPAM_SETTINGS)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        if *self != Self::default() {
            publisher.claim(self.resource());
        }
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        context.add_manifest(Slot::Ipam.manifest((*self != Self::default()).then(|| self.resource().object())));
    }
}
