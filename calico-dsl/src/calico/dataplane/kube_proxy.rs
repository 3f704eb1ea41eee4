//! kube-proxy's mode, and whether Felix's data plane suits it.

use super::modes::{Ebpf, Nftables};
use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION, only};
use crate::calico::felix::{Parameter, Setting};
use crate::calico::release::{Feature, Release};
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Facts, rules};

rules! {
    MISMATCH = refusal(
        "kube-proxy-mismatch",
        "kube-proxy's mode does not suit Felix's data plane",
        "use `Nftables` if and only if kube-proxy is in nftables mode, and take kube-proxy out of IPVS mode before you \
         add `Ebpf`",
        "Calico's manual, \"Data plane guide: nftables\" and \"Enable the eBPF data plane\"",
    );
    IPVS_ON_NFTABLES = error(
        "kube-proxy-ipvs-nftables",
        "Felix's nftables data plane crashes where kube-proxy is in IPVS mode",
        "remove `Nftables`, or move kube-proxy to nftables and state `KubeProxy::Nftables`",
        "`IPVSConnection` in `felix/nftables/match_builder.go`",
    );
    NO_SERVICES = refusal(
        "kube-proxy-absent",
        "with neither kube-proxy nor the eBPF data plane, nothing forwards Services' addresses",
        "add a field of type `Ebpf`, or waive this if another program forwards them",
        "Felix implements Services only in `felix/bpf/proxy`",
    );
}

/// How the cluster's kube-proxy runs. The plan does not install it, and checks Felix's data plane against it.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.31.7", kubernetes = "1.34.3")]
/// struct Site { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, proxy: KubeProxy }
///
/// // Felix 3.31 writes iptables unless the cluster has `Nftables`.
/// let error = Site::builder().proxy(KubeProxy::Nftables).build().plan().unwrap_err();
/// assert!(error.diagnostics().iter().any(|finding| finding.code() == "kube-proxy-mismatch"));
/// ```
///
/// | `KubeProxy` | Felix on iptables | `Nftables` | `Ebpf` |
/// |---|---|---|---|
/// | `Iptables` | fits | refused | fits |
/// | `Ipvs` | fits | an error: Felix crashes | refused |
/// | `Nftables` | refused before Calico 3.32. From 3.32, Felix follows kube-proxy to nftables unless `NFTablesMode` is `Disabled` | fits | as in the column for Felix on iptables, or for `Nftables` if the cluster has both |
/// | `Absent` | refused | refused | fits |
///
/// Beside a running kube-proxy, `Ebpf` has Felix leave kube-proxy's rules alone, and switches off Felix's own health
/// server on kube-proxy's port 10256. Calico 3.30.4 and 3.31.0 cannot switch that server off, so `plan()` warns on
/// those releases.
///
/// With `Ebpf` and an `ApiServer` at a loopback address, kube-controllers runs on the host's network, where that
/// address works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KubeProxy {
    /// In the mode `iptables`.
    Iptables,
    /// In the mode `ipvs`.
    Ipvs,
    /// In the mode `nftables`.
    Nftables,
    /// The cluster has no kube-proxy.
    Absent,
}

impl KubeProxy {
    /// Whether the cluster states that it runs.
    pub(crate) fn runs(cluster: &ClusterView) -> bool {
        cluster.get::<Self>().is_some_and(|mode| *mode != Self::Absent)
    }

    /// What keeps the eBPF data plane out of a running kube-proxy's way.
    pub(crate) fn felix_defaults(cluster: &ClusterView, release: &Release) -> Vec<Setting> {
        if !Self::runs(cluster) || cluster.get::<Ebpf>().is_none() {
            return Vec::new();
        }
        let health =
            release.has(Feature::EBPF_HEALTH_SWITCH).then(|| Setting::new(Parameter::BPFKubeProxyHealthzPort, 0_u16));
        [Setting::new(Parameter::BPFKubeProxyIptablesCleanupEnabled, false)].into_iter().chain(health).collect()
    }
}

impl Component for KubeProxy {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/kube-proxy"), HAS_VERSION, HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(*self);
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        let (cluster, Some(release)) = (context.cluster(), context.get::<Release>()) else { return };
        let (has_ebpf, has_nftables) = (Ebpf::is_on(cluster), Nftables::is_on(cluster));
        let follows =
            release.has(Feature::NFTABLES_DETECTION) && !Parameter::NFTablesMode.is_stated_as(cluster, "Disabled");
        match self {
            Self::Absent if !has_ebpf => context.report(&NO_SERVICES, ""),
            Self::Ipvs if has_ebpf => context.report(&MISMATCH, "IPVS beside eBPF"),
            Self::Ipvs if has_nftables => context.report(&IPVS_ON_NFTABLES, ""),
            Self::Iptables if has_nftables => {
                context.report(&MISMATCH, "kube-proxy writes iptables, and Felix nftables")
            }
            Self::Nftables if !has_nftables && !follows => {
                context.report(&MISMATCH, "kube-proxy writes nftables, and Felix iptables");
            }
            _ => {}
        }
    }
}
