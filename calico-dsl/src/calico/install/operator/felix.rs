//! Felix's data plane and routes as the Installation states them, and the settings that the operator cannot pass on.

use super::rules::{CANNOT, OVERWRITES};
use crate::calico::dataplane::{Ebpf, KubeProxy, Nftables};
use crate::calico::felix::{ClusterRoutes, EndpointToHostAction, Felix, Parameter};
use crate::calico::kinds::installation::{DataPlane, RoutingMode};
use crate::calico::release::{Feature, Release};
use crate::model::ClusterContext;
use crate::model::plan::ClusterView;

pub(super) fn data_plane(cluster: &ClusterView, release: &Release) -> DataPlane {
    // Left alone, Felix would follow kube-proxy. The operator never leaves it alone.
    let follows = release.has(Feature::NFTABLES_DETECTION)
        && cluster.get() == Some(&KubeProxy::Nftables)
        && !Parameter::NFTablesMode.is_stated_as(cluster, "Disabled");
    if cluster.get::<Ebpf>().is_some() {
        DataPlane::Ebpf
    } else if Nftables::is_on(cluster) || follows {
        DataPlane::Nftables
    } else {
        DataPlane::Iptables
    }
}

/// With none, the operator leaves Felix's and BIRD's own settings as they are.
pub(super) fn routing_mode(cluster: &ClusterView, release: &Release) -> Option<RoutingMode> {
    match Felix::cluster_routes_in(cluster).filter(|_| release.has(Feature::FELIX_ROUTES_ALL))? {
        ClusterRoutes::Enabled => Some(RoutingMode::Felix),
        ClusterRoutes::Disabled => Some(RoutingMode::Bird),
        ClusterRoutes::EnabledIpipOnly => Some(RoutingMode::FelixIpipOnly),
        ClusterRoutes::EnabledNoEncapOnly => None,
    }
}

/// What the operator keeps writing into the FelixConfiguration's `nftablesMode`.
fn nftables_mode(data_plane: DataPlane, release: &Release) -> &'static str {
    match data_plane {
        DataPlane::Nftables if release.has(Feature::NFTABLES_DETECTION) => "Auto",
        DataPlane::Nftables => "Enabled",
        DataPlane::Ebpf if release.has(Feature::OPERATOR_EBPF_ON_NFTABLES) => "Enabled",
        DataPlane::Ebpf | DataPlane::Iptables | DataPlane::Vpp => "Disabled",
    }
}

pub(super) fn check(context: &mut ClusterContext<'_>, release: &Release, data_plane: DataPlane) {
    let (cluster, felix) = (context.cluster(), Felix::of(context.cluster()));
    let (of_felix, mode) = (Felix::field(cluster), nftables_mode(data_plane, release));
    if data_plane == DataPlane::Ebpf && cluster.get::<Nftables>().is_some() && mode == "Disabled" {
        context.report(&CANNOT, format_args!("`Nftables` beside `Ebpf` on {}", release.version()));
    }
    // The operator stops at a `bpfEnabled` that is true and lacks its own annotation.
    for (parameter, own) in [(Parameter::NFTablesMode, mode), (Parameter::BPFEnabled, "false")] {
        if let Some(stated) = parameter.stated(cluster).filter(|stated| !stated.eq_ignore_ascii_case(own)) {
            let field = parameter.in_raw(cluster).map_or(of_felix, |raw| raw.field);
            context.in_field(field, |context| context.report(&OVERWRITES, format_args!("`{parameter}` is `{stated}`")));
        }
    }
    for parameter in felix.settings().iter().filter(|it| it.as_field(true).is_none()).map(|it| it.parameter) {
        // The operator sets this variable too.
        if parameter != Parameter::DefaultEndpointToHostAction || !felix.is(parameter, EndpointToHostAction::Accept) {
            let detail = format!("Felix's `{parameter}`, which travels as a variable of calico-node");
            context.in_field(of_felix, |context| context.report(&CANNOT, detail));
        }
    }
}
