//! What serves `projectcalico.org/v3`, the API of Calico's own resources.

use serde_json::json;

use super::access::Datastore;
use crate::calico::common::capability::{ETCD, HAS_DATASTORE, HAS_VERSION, only};
use crate::calico::common::claims::{RunsElsewhere, UsesOperator};
use crate::calico::kinds::API_VERSION;
use crate::calico::kinds::policy::{Direction, PolicySpec};
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::Object;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Component, Manifest, Omittable, Publisher};
use crate::rule::{Facts, rules};

rules! {
    ON_ETCD = error(
        "calico-api-on-etcd",
        "with etcd as the datastore, only calicoctl reaches Calico's resources",
        "use `KubernetesDatastore`, or state `CalicoApi::Calicoctl`",
        "Calico's API server and its native CRDs keep their data in the Kubernetes API",
    );
    NOT_INSTALLED = refusal(
        "calico-api-server-not-installed",
        "only the operator installs Calico's API server, and the cluster has no `Operator`",
        "use `Operator`, or install the server from Calico's `manifests/apiserver.yaml` and waive this",
        "That manifest needs a certificate and a key that the user makes",
    );
}

/// How `projectcalico.org/v3` is served: the API of pools, BGP peers, Felix's settings and Calico's policies.
///
/// Argo CD, Flux and kubectl can apply those resources only with `Server` or `Native`. Salt and Ansible apply them
/// with calicoctl unless they are `Native`, since Calico's API server answers only once pods have a network.
///
/// ```
/// use calico_dsl::model::Applier;
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Site { datastore: KubernetesDatastore, backend: Bird, calico: Operator, api: CalicoApi }
///
/// let plan = Site::builder().backend(Bird::new().with_as_number(65001)).api(CalicoApi::Native).build().plan()?;
/// assert!(plan.manifests().iter().all(|manifest| manifest.applier() == Applier::Kubectl));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
///
/// With `Native`, a roll-out needs calicoctl only to delete an emptied pool and to retire a host. Calico's admission
/// policies fill in a policy's `types` and enforce RBAC on tiers. Up to Calico 3.32.1 only the operator installs them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CalicoApi {
    /// Nothing in the cluster serves it, and calicoctl writes to the datastore. This is the default.
    #[default]
    Calicoctl,
    /// Calico's API server, which an [`Operator`](crate::calico::Operator) installs.
    Server,
    /// CRDs of that group: a preview in Calico 3.32, and upstream's choice for new clusters from 3.33.
    Native,
}

impl CalicoApi {
    pub(crate) fn of(cluster: &ClusterView) -> Self {
        cluster.get().copied().filter(|_| cluster.get().is_some_and(Datastore::is_kubernetes)).unwrap_or_default()
    }

    /// Whether kubectl can apply all of the manifest, once the API is up.
    pub(crate) fn serves(self, manifest: &Manifest) -> bool {
        // These kinds are views of Kubernetes' own, which only calicoctl offers.
        let is_view = |object: &Object| ["Node", "Profile", "WorkloadEndpoint"].contains(&object.kind());
        let mut resources = manifest.objects().iter().filter(|object| object.api_version() == API_VERSION);
        resources.all(|object| self != Self::Calicoctl && !is_view(object))
    }
}

impl Omittable for CalicoApi {}

impl Component for CalicoApi {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/calico-api"), HAS_VERSION, HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(*self);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let Some(release) = context.get::<Release>() else { return };
        match self {
            Self::Calicoctl => {}
            _ if context.cluster().provider(&ETCD).is_some() => context.report(&ON_ETCD, ""),
            Self::Server if context.get::<UsesOperator>().is_none() && !RunsElsewhere::is_so(context.cluster()) => {
                context.report(&NOT_INSTALLED, "");
            }
            Self::Server => {}
            Self::Native => _ = context.accept(release.require(Feature::NATIVE_V3_CRDS, "`CalicoApi::Native`")),
        }
    }
}

/// Hands the manifests of native resources to kubectl. It runs after all passes that add manifests.
pub(crate) fn serve_natively(context: &mut ClusterContext<'_>) {
    if CalicoApi::of(context.cluster()) != CalicoApi::Native {
        return;
    }
    for manifest in context.manifests().to_vec().into_iter().filter(|it| CalicoApi::Native.serves(it)) {
        let objects: Vec<_> =
            manifest.objects().iter().map(|it| with_types(it).unwrap_or_else(|| it.clone())).collect();
        context.replace_manifest(manifest.with_objects(objects).served());
    }
}

/// A policy that states no `types`, with those that calicoctl would fill in. Native CRDs may have nothing that does, and
/// Felix then applies the policy in both directions.
fn with_types(object: &Object) -> Option<Object> {
    let is_policy = object.api_version() == API_VERSION
        && ["NetworkPolicy", "GlobalNetworkPolicy"].contains(&object.kind().trim_start_matches("Staged"));
    let spec = object.data().spec::<PolicySpec>().filter(|spec| is_policy && spec.types.is_none())?;
    let mut whole = object.data().json().ok()?;
    whole["spec"]["types"] = json!(Vec::from_iter(Direction::BOTH.into_iter().filter(|it| spec.governs(*it))));
    Some(Object::from_json(whole))
}
