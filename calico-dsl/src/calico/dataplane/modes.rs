//! Switches of Felix's data plane: WireGuard, eBPF and nftables.

use crate::calico::common::capability::{API_SERVER, ETCD, FINDS_API_SERVER, HAS_BACKEND, HAS_DATASTORE, needs, only};
use crate::calico::common::claims::Overhead;
use crate::calico::felix::Parameter;
use crate::calico::release::{Feature, KUBERNETES, line};
use crate::model::plan::ClusterView;
use crate::model::{Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::Family;
use crate::value::hidden::Message;

const LATER_OR_IPTABLES: Message = line::later_or(Feature::NFTABLES, "remove `Nftables`");

rules! {
    EBPF_ON_ETCD = error(
        "ebpf-on-etcd",
        "the eBPF data plane does not work with etcd",
        "use `KubernetesDatastore`, or remove `Ebpf`",
        "Calico's manual, \"Enable the eBPF data plane\"",
    );
    EBPF_WITHOUT_API = error(
        "ebpf-needs-api-server",
        "the eBPF data plane replaces kube-proxy, so Calico needs the API server's real address",
        "add a field of type `ApiServer` to the cluster",
        "Calico's manual, \"Enable the eBPF data plane\"",
    );
    NO_NFTABLES = error(
        "nftables-too-old",
        "this Calico release has no nftables data plane",
        LATER_OR_IPTABLES.as_str(),
        "`NFTablesMode` in `felix/config/config_params.go`",
    );
    NFTABLES_PROXY = warning(
        "nftables-kube-proxy",
        "nftables mode needs kube-proxy in that mode, which is beta only from Kubernetes 1.31",
        "state a later Kubernetes, or remove `Nftables`",
        "Calico's manual, \"Data plane guide: nftables\"",
    );
}

/// A cluster component that encrypts the traffic between pods on different hosts with WireGuard, in each address family that
/// pods have.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, encryption: WireGuard }
///
/// Prod::builder().build().plan()?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WireGuard {}

omittable!(WireGuard);

impl WireGuard {
    /// Whether the component, or a setting of Felix, switches it on for that family.
    pub(crate) fn is_on(cluster: &ClusterView, family: Family) -> bool {
        cluster.get::<Self>().is_some() || Parameter::wireguard(family).stated_switch(cluster) == Some(true)
    }
}

impl Component for WireGuard {
    const FACTS: Facts =
        Facts::cluster(&[only("calico-dsl/WireGuard"), HAS_DATASTORE, HAS_BACKEND, needs(Feature::WIREGUARD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Self {});
        Family::BOTH.into_iter().for_each(|family| publisher.publish(Overhead::wireguard(family)));
    }
}

/// A cluster component that selects Felix's eBPF data plane, in place of iptables and kube-proxy.
///
/// The cluster needs [`KubernetesDatastore`](crate::calico::KubernetesDatastore), and an
/// [`ApiServer`](crate::calico::ApiServer) that Calico can reach without kube-proxy. From Calico 3.31, an
/// [`Operator`](crate::calico::Operator) can do without that, and looks the API server up while kube-proxy still runs.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, data_plane: Ebpf, api: ApiServer }
///
/// Prod::builder().api(ApiServer::new(endpoint!("10.0.0.11"))).build().plan()?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ebpf {}

omittable!(Ebpf);

impl Ebpf {
    /// Whether the component, or a variable of Felix, switches it on.
    pub(crate) fn is_on(cluster: &ClusterView) -> bool {
        cluster.get::<Self>().is_some() || Parameter::BPFEnabled.stated_switch(cluster) == Some(true)
    }
}

impl Component for Ebpf {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/Ebpf"),
        HAS_DATASTORE,
        HAS_BACKEND,
        needs(Feature::EBPF),
        Clause::conflicts(ETCD, &EBPF_ON_ETCD),
        Clause::needs(API_SERVER, &EBPF_WITHOUT_API).unless(FINDS_API_SERVER),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.claim(Self {});
        publisher.publish(Self {});
        // It forwards node ports through VXLAN.
        Family::BOTH.into_iter().for_each(|family| publisher.publish(Overhead::vxlan(family)));
    }
}

/// A cluster component that selects Felix's nftables data plane, in place of iptables. It needs Calico 3.29 or later, and
/// kube-proxy in its own nftables mode.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, data_plane: Nftables, proxy: KubeProxy }
///
/// Prod::builder().proxy(KubeProxy::Nftables).build().plan()?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Nftables {}

omittable!(Nftables);

impl Nftables {
    /// Whether the component, or a setting of Felix, switches it on whatever kube-proxy does.
    pub(crate) fn is_on(cluster: &ClusterView) -> bool {
        cluster.get::<Self>().is_some() || Parameter::NFTablesMode.is_stated_as(cluster, "Enabled")
    }
}

impl Component for Nftables {
    const FACTS: Facts = Facts::cluster(&[
        only("calico-dsl/Nftables"),
        HAS_DATASTORE,
        HAS_BACKEND,
        Feature::NFTABLES.needed(&NO_NFTABLES),
        Clause::refuses(KUBERNETES.before(1, 31), &NFTABLES_PROXY),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Self {});
    }
}
