//! The Kubernetes API as the datastore.

use super::access::{Datastore, KUBECONFIG, Store};
use super::api::CalicoApi;
use crate::calico::common::capability::{HAS_VERSION, IS_DATASTORE, ON_KUBERNETES_1_21, OPERATOR, needs};
use crate::calico::release::operator::ReleaseFile;
use crate::calico::release::{Feature, Release};
use crate::model::pass::Claim;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Component, HostPath, Publisher, Remote, omittable};
use crate::name;
use crate::rule::{Facts, rules};
use crate::value::{Checksum, Url, Version};

rules! {
    NO_CRDS = error(
        "crds-unknown",
        "the checksum of this release's CRD file is not known",
        "name the file with `KubernetesDatastore::with_crds`",
        "`manifests/crds.yaml` differs between patch releases",
    );
    EARLIER_CRDS = warning(
        "crds-of-earlier-patch",
        "the checksum of this release's CRD file is not known, so the roll-out applies that of an earlier patch",
        "name the release's own file with `KubernetesDatastore::with_crds`, or waive this",
        "`manifests/crds.yaml` differs between patch releases",
    );
    CRDS_TOO_NEW = error(
        "crds-need-newer-kubernetes",
        "the API server of this Kubernetes refuses the release's CRDs",
        "state a later Kubernetes, or an earlier Calico",
        "`x-kubernetes-validations` came with Kubernetes 1.23, and CRDs can call `isCIDR` there from 1.31",
    );
}

/// The file of CRDs that a user has named, if any.
struct Crds(Option<(Url, Checksum)>);

/// The datastore that keeps Calico's data in the Kubernetes API, as custom resources. It needs Calico 3.24 or later; a
/// cluster has exactly one datastore.
///
/// A roll-out applies Calico's CRDs first. Network policy is always on with this datastore.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted }
///
/// // The datastore has a default, so the builder may leave it out.
/// Prod::builder().build().plan()?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KubernetesDatastore {
    kubeconfig: HostPath,
    crds: Option<(Url, Checksum)>,
}

impl Default for KubernetesDatastore {
    fn default() -> Self {
        Self { kubeconfig: Datastore::KUBECONFIG.into(), crds: None }
    }
}

impl KubernetesDatastore {
    /// The credentials of the service account `calico-node` for programs outside pods, which you put there.
    /// By default the roll-out provides `/etc/calico/kubeconfig`.
    #[must_use]
    pub fn with_kubeconfig(self, kubeconfig: impl Into<HostPath>) -> Self {
        Self { kubeconfig: kubeconfig.into(), ..self }
    }

    /// The file of CRDs to apply first, in place of the release's `manifests/crds.yaml`. With an
    /// [`Operator`](crate::calico::Operator) it stands for `operator-crds.yaml`, and with native CRDs for
    /// `v3_projectcalico_org.yaml`.
    #[must_use]
    pub fn with_crds(self, url: Url, checksum: Checksum) -> Self {
        Self { crds: Some((url, checksum)), ..self }
    }
}

omittable!(KubernetesDatastore);

impl Component for KubernetesDatastore {
    const FACTS: Facts =
        Facts::cluster(&[HAS_VERSION, IS_DATASTORE, needs(Feature::KUBERNETES_IPAM), ON_KUBERNETES_1_21]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Datastore::new(Store::Kubernetes, Vec::new(), vec![(KUBECONFIG, self.kubeconfig.clone())]));
        publisher.claim(Crds(self.crds.clone()));
    }
}

pub(crate) fn add_crds(context: &mut ClusterContext<'_>) {
    let (Some(release), Some(crds)) = (context.get::<Release>(), context.get::<Claim<Crds>>()) else { return };
    context.in_field(crds.field, |context| {
        let is_native = CalicoApi::of(context.cluster()) == CalicoApi::Native && release.has(Feature::NATIVE_V3_CRDS);
        let has_operator = context.cluster().provider(&OPERATOR).is_some();
        let file = is_native.then_some(ReleaseFile::NativeCrds).or(has_operator.then_some(ReleaseFile::OperatorCrds));
        let Some((url, checksum)) = crds.0.clone().or_else(|| known_crds(context, release, file)) else { return };
        // A file from elsewhere may have been changed to suit the cluster.
        let is_upstreams = url.as_str() == location(release, file)
            || file.and_then(|file| file.of(release.version())).is_some_and(|(_, known)| known == checksum)
            || release.crds().is_some_and(|(_, _, known)| known == checksum);
        let (needed, kubernetes) = (release.line.crds_need, context.kubernetes_version());
        if is_upstreams && kubernetes.line().1 < needed {
            context.report(
                &CRDS_TOO_NEW,
                format_args!("the CRDs of Calico {} need Kubernetes 1.{needed}, not {kubernetes}", release.version()),
            );
        }
        context.add_remote(Remote { name: name!("calico-crds"), url, checksum, workload: None });
    });
}

/// The release whose CRDs a roll-out applies, on this datastore. A file that the user names is taken for the declared one's.
pub(crate) fn crds_release(cluster: &ClusterView) -> Option<Version> {
    let (release, crds) = (cluster.get::<Release>()?, cluster.get::<Claim<Crds>>()?);
    Some(release.crds().filter(|_| crds.0.is_none()).map_or(release.version(), |(listed, ..)| listed))
}

/// With no `file`, the CRDs are those of `manifests/crds.yaml`.
fn location(release: &Release, file: Option<ReleaseFile>) -> String {
    file.map_or_else(|| Release::crd_location(release.version()), |file| file.location(release.version()))
}

fn known_crds(
    context: &mut ClusterContext<'_>,
    release: &Release,
    file: Option<ReleaseFile>,
) -> Option<(Url, Checksum)> {
    let (version, url, name) =
        (release.version(), location(release, file), file.map_or("crds.yaml", ReleaseFile::name));
    let known = match file {
        Some(file) => file.of(version).map(|(url, checksum)| (version, url, checksum)),
        None => release.crds(),
    };
    let remedy = format!(
        "run `curl -fsSLO {url} && sha256sum {name}`, and put the digest in \
         `KubernetesDatastore::new().with_crds(url!(\"{url}\"), checksum!(\"sha256:DIGEST\"))`"
    );
    match &known {
        None => context.report(&NO_CRDS, format_args!("{version}; {remedy}")),
        Some((of, ..)) if *of != version => context.report(&EARLIER_CRDS, format_args!("{of} for {version}; {remedy}")),
        Some(_) => {}
    }
    known.map(|(_, url, checksum)| (url, checksum))
}
