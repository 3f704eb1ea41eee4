//! The Kubernetes API as the datastore.

use super::{Datastore, KUBECONFIG};
use crate::calico::capability::{HAS_VERSION, IS_DATASTORE, ON_CURRENT};
use crate::calico::network;
use crate::calico::release::{KUBERNETES, Release};
use crate::model::{ClusterContext, Component, HostPath, Publisher, Remote, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::{Checksum, Url};
use crate::{name, path};

pub(super) const KIND: &str = "kubernetes";

rules! {
    NO_CRDS = error(
        "crds-unknown",
        "the checksum of this release's CRD file is not known",
        "name the file with `KubernetesDatastore::with_crds`",
        "`manifests/crds.yaml` differs between patch releases",
    );
    TOO_OLD = error(
        "kubernetes-too-old",
        "today's Calico reads APIs that Kubernetes serves only from 1.21",
        "state Kubernetes 1.21 or later",
        "Calico's manifests use `policy/v1` and `discovery.k8s.io/v1`",
    );
}

pub(in crate::calico) const ON_1_21: Clause = Clause::refuses(KUBERNETES.before(1, 21), &TOO_OLD);

/// Calico's data in the Kubernetes API, as custom resources. Network policy is always on with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KubernetesDatastore {
    kubeconfig: HostPath,
    crds: Option<(Url, Checksum)>,
}

impl Default for KubernetesDatastore {
    fn default() -> Self {
        Self { kubeconfig: path!("/etc/calico/kubeconfig").into(), crds: None }
    }
}

impl KubernetesDatastore {
    /// The credentials of the service account `calico-node` for programs outside pods; `/etc/calico/kubeconfig` by default.
    #[must_use]
    pub fn with_kubeconfig(self, kubeconfig: impl Into<HostPath>) -> Self {
        Self { kubeconfig: kubeconfig.into(), ..self }
    }

    /// The file of CRDs to apply first, in place of the release's `manifests/crds.yaml`.
    #[must_use]
    pub fn with_crds(self, url: Url, checksum: Checksum) -> Self {
        Self { crds: Some((url, checksum)), ..self }
    }
}

omittable!(KubernetesDatastore);

impl Component for KubernetesDatastore {
    const FACTS: Facts = Facts::cluster(&[HAS_VERSION, IS_DATASTORE, ON_CURRENT, ON_1_21]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Datastore::new(KIND, Vec::new(), vec![(KUBECONFIG, self.kubeconfig.clone())]));
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(release) = Release::in_world(context.world()) else { return };
        match self.crds.clone().or_else(|| release.crds()) {
            Some((url, checksum)) => context.add_remote(Remote { name: name!("calico-crds"), url, checksum }),
            None => context.report(&NO_CRDS, release.version()),
        }
        network::plan(context);
    }
}
