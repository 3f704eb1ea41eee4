//! What Calico asks of the host that applies the manifests.

use crate::calico::bgp::{Bird, Routing};
use crate::calico::common::claims::{FarEnd, OpensSessions, RunsElsewhere, UsesKubeconfig, UsesOperator};
use crate::calico::dataplane::{ApiServer, Backend, WireGuard};
use crate::calico::datastore::{CalicoApi, Datastore};
use crate::calico::pool::{Addressing, Pool, Tunnel};
use crate::calico::program::calicoctl::{CONFIG, Calicoctl, refuses_other_versions};
use crate::calico::program::controller_configuration::unstated_defaults;
use crate::calico::release::{Feature, Release};
use crate::model::Manifest;
use crate::model::plan::ClusterView;
use crate::value::{AbsolutePath, Cidr};

pub(crate) struct ClusterRequirements {
    /// Whether BIRD runs, and is configured through resources.
    pub has_bird: bool,
    pub has_mesh: bool,
    /// Whether a BGP peer is given by its address.
    pub has_routers: bool,
    pub pools: Vec<Cidr>,
    pub has_tunnel: bool,
    /// Whether every calico-node can read a BGP password.
    pub reads_passwords: bool,
    pub is_on_kubernetes: bool,
    /// Whether the cluster's objects tell how Calico runs. Calico 2 has none that would.
    pub is_observable: bool,
    pub api_server: Option<String>,
    /// Whether kubectl applies Calico's resources.
    pub is_native: bool,
    /// The release of Calico that the operator is to report, if the cluster has the operator.
    pub operated: Option<String>,
}

fn has_resources(cluster: &ClusterView) -> bool {
    cluster.get::<Release>().is_some_and(|release| release.has(Feature::V3_API))
}

impl ClusterRequirements {
    pub fn of(cluster: &ClusterView) -> Self {
        let is_on_kubernetes = cluster.get().is_some_and(Datastore::is_kubernetes);
        let pools = || cluster.get().into_iter().flat_map(Addressing::pools);
        let lacks_api = |claim: &UsesKubeconfig| matches!(claim, UsesKubeconfig::Node { on_etcd: false });
        Self {
            reads_passwords: is_on_kubernetes || !cluster.in_roles().any(lacks_api),
            has_tunnel: pools().any(|pool| pool.tunnel() != Tunnel::None) || cluster.get::<WireGuard>().is_some(),
            has_bird: cluster.get::<Bird>().is_some() && has_resources(cluster),
            has_routers: cluster.all().any(|OpensSessions { far_end, .. }| matches!(far_end, FarEnd::Address(..))),
            has_mesh: cluster.get::<Bird>().and(cluster.get::<Routing>()).is_some_and(|it| it.configuration.has_mesh()),
            pools: pools().map(Pool::cidr).collect(),
            is_on_kubernetes,
            is_observable: cluster.get::<Backend>().is_some() && has_resources(cluster),
            api_server: cluster.get().map(ApiServer::url),
            is_native: CalicoApi::of(cluster) == CalicoApi::Native,
            operated: cluster
                .get::<UsesOperator>()
                .and(cluster.get::<Release>())
                .filter(|_| !RunsElsewhere::is_so(cluster))
                .map(|it| format!("v{}", it.version())),
        }
    }
}

/// How calicoctl is run on one host.
pub(crate) struct Ctl {
    pub program: AbsolutePath,
    pub config: AbsolutePath,
    pub flags: Vec<String>,
    /// Whether it knows `projectcalico.org/v3`.
    pub has_resources: bool,
}

/// The calicoctl of the host at that place.
pub(crate) fn calicoctl(cluster: &ClusterView, at: usize) -> Option<Ctl> {
    let program = cluster.of_host::<Calicoctl>(at).next()?.program();
    let mut flags = vec![format!("--config={CONFIG}")];
    // During an upgrade, calicoctl is of the new release and the cluster of the old.
    flags.extend(refuses_other_versions(cluster).then(|| "--allow-version-mismatch".to_owned()));
    Some(Ctl { program, config: CONFIG, flags, has_resources: has_resources(cluster) })
}

/// The JSON pointers below which the fields of a manifest are set only when an object is created. They repeat what
/// Calico's programs would write into an object that they created themselves.
pub(crate) fn initial_fields(cluster: &ClusterView, manifest: &Manifest) -> Vec<String> {
    match manifest.objects().first().filter(|_| manifest.is_calicos()).map(|object| object.kind()) {
        Some("Node") => ["/spec/bgp/ipv4Address", "/spec/bgp/ipv6Address", "/spec/orchRefs"].map(String::from).into(),
        Some("KubeControllersConfiguration") => unstated_defaults(cluster),
        _ => Vec::new(),
    }
}
