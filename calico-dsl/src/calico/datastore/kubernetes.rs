//! The Kubernetes API as the datastore.

use super::access::{Datastore, KUBECONFIG, Store};
use super::api::CalicoApi;
use crate::calico::common::Pins;
use crate::calico::common::capability::{HAS_VERSION, INSTALLERS, IS_DATASTORE, ON_KUBERNETES_1_21, OPERATOR, needs};
use crate::calico::common::claims::RunsElsewhere;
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
        "run the command `pin`, and add a field of type `Pins`; or name the file with `KubernetesDatastore::with_crds`",
        "`manifests/crds.yaml` differs between patch releases",
    );
    EARLIER_CRDS = warning(
        "crds-of-earlier-patch",
        "the checksum of this release's CRD file is not known, so the roll-out applies that of an earlier patch",
        "run the command `pin` and add a field of type `Pins`, or waive this",
        "`manifests/crds.yaml` differs between patch releases",
    );
    CRDS_TOO_NEW = error(
        "crds-need-newer-kubernetes",
        "the API server of this Kubernetes refuses the release's CRDs",
        "state a later Kubernetes, or an earlier Calico",
        "`x-kubernetes-validations` came with Kubernetes 1.23, `isCIDR` in them with 1.31, and the admission policies \
         beside native CRDs are beta from 1.34 and stable from 1.36",
    );
    NEEDS_GATE = refusal(
        "crds-need-feature-gate",
        "the native CRDs come with admission policies that Kubernetes 1.34 and 1.35 serve only behind a feature gate",
        "start the API servers with `--feature-gates=MutatingAdmissionPolicy=true` and \
         `--runtime-config=admissionregistration.k8s.io/v1beta1=true`, and waive this; or state Kubernetes 1.36",
        "Calico's manual of 3.33, \"Enable native v3 CRDs\"",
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
        let (cluster, version) = (context.cluster(), release.version());
        if RunsElsewhere::is_so(cluster) {
            return crds.0.iter().for_each(|_| context.report(&INSTALLERS, "`with_crds`"));
        }
        let file = file(cluster, release);
        let Some((url, checksum)) = crds.0.clone().or_else(|| known_crds(context, version, file)) else { return };
        // A file from elsewhere may have been changed to suit the cluster.
        let is_upstreams = crds.0.is_none()
            || url.as_str() == file.location(version)
            || Pins::file(cluster, file, file.stand_in(version).unwrap_or(version)).is_some_and(|it| it.1 == checksum);
        if is_upstreams {
            check_kubernetes(context, release, file);
        }
        context.add_remote(Remote { name: name!("calico-crds"), url, checksum, workload: None });
    });
}

fn file(cluster: &ClusterView, release: &Release) -> ReleaseFile {
    if CalicoApi::of(cluster) == CalicoApi::Native && release.has(Feature::NATIVE_V3_CRDS) {
        ReleaseFile::native(release.version(), cluster.attribute.kubernetes)
    } else if cluster.provider(&OPERATOR).is_some() {
        ReleaseFile::OperatorCrds
    } else {
        ReleaseFile::Crds
    }
}

fn check_kubernetes(context: &mut ClusterContext<'_>, release: &Release, file: ReleaseFile) {
    let needed = match file {
        ReleaseFile::NativeCrds if release.has(Feature::NATIVE_ADMISSION) => 36,
        ReleaseFile::NativeBetaCrds => 34,
        _ => release.line.crds_need,
    };
    let (calico, kubernetes) = (release.version(), context.kubernetes_version());
    if kubernetes.line().1 < needed {
        let detail = format_args!("the CRDs of Calico {calico} need Kubernetes 1.{needed}, not {kubernetes}");
        context.report(&CRDS_TOO_NEW, detail);
    } else if file == ReleaseFile::NativeBetaCrds {
        context.report(&NEEDS_GATE, kubernetes);
    }
}

/// The release whose CRDs a roll-out applies, on this datastore. A file that the user names is taken for the declared one's.
pub(crate) fn crds_release(cluster: &ClusterView) -> Option<Version> {
    let (release, crds) = (cluster.get::<Release>()?, cluster.get::<Claim<Crds>>()?);
    let (file, version) = (file(cluster, release), release.version());
    let is_own = crds.0.is_some() || RunsElsewhere::is_so(cluster) || Pins::file(cluster, file, version).is_some();
    Some(file.stand_in(version).filter(|_| !is_own).unwrap_or(version))
}

fn known_crds(context: &mut ClusterContext<'_>, version: Version, file: ReleaseFile) -> Option<(Url, Checksum)> {
    let cluster = context.cluster();
    Pins::file(cluster, file, version).or_else(|| {
        let earlier = file.stand_in(version);
        match earlier {
            Some(earlier) => context.report(&EARLIER_CRDS, format_args!("{earlier} for {}", Pins::remedy(version))),
            None => context.report(&NO_CRDS, Pins::remedy(version)),
        }
        Pins::file(cluster, file, earlier?)
    })
}
