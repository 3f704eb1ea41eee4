//! Switches of Felix's data plane: WireGuard, eBPF and nftables.

use super::capability::{API_SERVER, ETCD, HAS_BACKEND, HAS_DATASTORE, ON_CURRENT, only};
use super::network::Network;
use super::release::KUBERNETES;
use crate::model::{ClusterContext, Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::Architecture;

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
    EBPF_ARCHITECTURE = error(
        "ebpf-architecture",
        "the eBPF data plane runs only on amd64 and arm64, and must run on all nodes or none",
        "remove `Ebpf`, or these hosts",
        "Calico's manual, \"Enable the eBPF data plane\"",
    );
    NFTABLES_PROXY = warning(
        "nftables-kube-proxy",
        "nftables mode needs kube-proxy in that mode, which is beta only from Kubernetes 1.31",
        "state a later Kubernetes, or remove `Nftables`",
        "Calico's manual, \"Data plane guide: nftables\"",
    );
}

macro_rules! switch {
    ($(#[$doc:meta])* $type:ident, [$($clause:expr),*] $(, $check:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $type {}

        omittable!($type);

        impl Component for $type {
            const FACTS: Facts = Facts::cluster(&[
                only(concat!("calico-dsl/", stringify!($type))), HAS_DATASTORE, HAS_BACKEND, ON_CURRENT, $($clause),*
            ]);

            fn publish(&self, publisher: &mut Publisher<'_>) {
                publisher.publish(Self {});
            }

            $(fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
                $check(context);
            })?
        }
    };
}

switch! {
    /// Encrypts traffic between pods on different hosts, in each family that pods have.
    WireGuard, []
}

switch! {
    /// The eBPF data plane, in place of iptables and kube-proxy.
    Ebpf,
    [Clause::conflicts(ETCD, &EBPF_ON_ETCD), Clause::needs(API_SERVER, &EBPF_WITHOUT_API)],
    check_architectures
}

switch! {
    /// The nftables data plane, in place of iptables. kube-proxy must be in nftables mode too.
    Nftables, [Clause::refuses(KUBERNETES.before(1, 31), &NFTABLES_PROXY)]
}

fn check_architectures(context: &mut ClusterContext<'_>) {
    let world = context.world();
    let hosts = Network::of(world).into_iter().flat_map(|network| network.nodes(world)).map(|(_, host, _)| host);
    let unfit = hosts.filter(|host| !matches!(host.architecture(), Architecture::Amd64 | Architecture::Arm64));
    context.report_hosts(unfit, &EBPF_ARCHITECTURE, "");
}
