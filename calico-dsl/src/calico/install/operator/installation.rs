//! Writes the Installation and the operator's other resources, from what the plan knows.

use super::part::Operator;
use super::rules::{BACKEND, CANNOT};
use super::{felix, images, pods, pools};
use crate::calico::common::capability::OPERATOR;
use crate::calico::common::order::{OPERATOR_NAMESPACE, Slot};
use crate::calico::common::{LogLevel, Registry};
use crate::calico::dataplane::{Backend, Ebpf};
use crate::calico::datastore::CalicoApi;
use crate::calico::kinds::Resource;
use crate::calico::kinds::installation::{
    Detection, InstallationSpec, Logging, Network, NodeAddress, OPERATOR_API, Plugin, PluginIpam, PluginKind, PluginLog,
};
use crate::calico::kinds::values::{LogSeverity, Switch};
use crate::calico::mtu::PodMtu;
use crate::calico::pool::{Addressing, HostLocalIpam};
use crate::calico::program::cni_settings::CniSettings;
use crate::calico::program::pods::api_server;
use crate::calico::program::{Autodetection, CniLogFile};
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::{ConfigMap, Object, api};
use crate::model::ClusterContext;
use crate::model::plan::ClusterView;

/// The ConfigMap from which the operator, and through it every pod of Calico, learns the API server's address.
pub(crate) const ENDPOINT: &str = "kubernetes-services-endpoint";

/// Runs after raw pools have been merged with typed ones.
pub(crate) fn add(context: &mut ClusterContext<'_>) {
    let (Some(field), Some(operator)) = (context.cluster().provider(&OPERATOR), context.get()) else { return };
    let (Some(release), Some(addressing)) = (context.get(), context.get()) else { return };
    context.in_field(field, |context| {
        let spec = installation(context, release, addressing, operator);
        let image_set = images::add(context, release, operator, spec.image_pull_secrets.as_deref());
        context.add_manifest(Slot::OperatorSettings.manifest(endpoint(context.cluster()).into_iter().chain(image_set)));

        let others = [
            // With native CRDs this runs the webhooks that enforce tiers' rights, and no API server.
            ("APIServer", CalicoApi::of(context.cluster()) != CalicoApi::Calicoctl),
            ("Goldmane", operator.runs_goldmane()),
            ("Whisker", operator.has_whisker),
        ];
        let others = others.into_iter().filter(|(_, is_wanted)| *is_wanted);
        let others = others.map(|(kind, _)| {
            Object::typed(OPERATOR_API, kind, api::Metadata::new("default", None), api::Body { spec: api::Empty {} })
        });
        context.add_manifest(
            Slot::Installation.manifest([Resource::new("default", spec).object()].into_iter().chain(others)),
        );
    });
}

fn installation(
    context: &mut ClusterContext<'_>,
    release: &Release,
    addressing: &Addressing,
    operator: &Operator,
) -> InstallationSpec {
    let mut network = network(context.cluster(), release, addressing, operator);
    felix::check(context, release, network.linux_dataplane);
    network.ip_pools = Some(pools::take(context, operator, addressing, &network));
    let mut spec = InstallationSpec {
        registry: context.get::<Registry>().map(|_| format!("{}/", release.mirror.location)),
        image_path: release.mirror.image_path.clone(),
        image_prefix: release.mirror.image_prefix.clone(),
        cni: plugin(context, release, &operator.pods.cni),
        calico_network: network,
        logging: Logging { cni: plugin_log(context, &operator.pods.cni) },
        node_metrics_port: operator.pods.node.metrics_port,
        // Only application layer policy needs these drivers, and the first fails where `/usr` is read-only.
        flex_volume_path: Some("None".to_owned()),
        kubelet_volume_plugin_path: Some("None".to_owned()),
        ..InstallationSpec::default()
    };
    pods::add(context, release, operator, &mut spec);
    spec
}

fn network(cluster: &ClusterView, release: &Release, addressing: &Addressing, operator: &Operator) -> Network {
    let (cni, is_detected) = (&operator.pods.cni, operator.pods.detected(cluster, addressing));
    let methods = operator.pods.detecting(cluster).autodetection;
    let method = |at: usize| is_detected[at].then(|| detection(methods[at].clone().unwrap_or_default()));
    let is_bootstrapped = cluster.get::<Ebpf>().is_some() && api_server(cluster).is_none();
    Network {
        bpf_network_bootstrap: is_bootstrapped.then_some(Switch::Enabled),
        kube_proxy_management: operator.manages_kube_proxy.then_some(Switch::Enabled),
        bgp: Some(Switch::of(cluster.get().copied().is_some_and(Backend::speaks_bgp))),
        linux_dataplane: felix::data_plane(cluster, release),
        cluster_routing_mode: felix::routing_mode(cluster, release),
        ip_pools: None,
        mtu: cluster.get().copied().map(PodMtu::bytes),
        node_address_autodetection_v4: method(0),
        node_address_autodetection_v6: method(1),
        host_ports: Some(Switch::of(cni.has_portmap != Some(false))),
        container_ip_forwarding: cni.has_ip_forwarding.then_some(Switch::Enabled),
        linux_policy_setup_timeout_seconds: Some(cni.policy_wait_seconds()).filter(|seconds| *seconds > 0),
    }
}

fn detection(method: Autodetection) -> Detection {
    let list = |patterns: &[_]| patterns.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    match method {
        Autodetection::FirstFound => Detection::FirstFound(true),
        Autodetection::CanReach(destination) => Detection::CanReach(destination.host().to_owned()),
        Autodetection::Interface(patterns) => Detection::Interface(list(&patterns)),
        Autodetection::SkipInterface(patterns) => Detection::SkipInterface(list(&patterns)),
        Autodetection::Cidr(ranges) => Detection::Cidrs(ranges),
        Autodetection::KubernetesInternalIp => Detection::Kubernetes(NodeAddress::Internal),
    }
}

fn plugin(context: &mut ClusterContext<'_>, release: &Release, cni: &CniSettings) -> Plugin {
    let is_host_local = context.get::<HostLocalIpam>().is_some();
    match context.get() {
        Some(Backend::Vxlan) if is_host_local => context.report(&BACKEND, "`VxlanBackend` with `HostLocalIpam`"),
        Some(Backend::PolicyOnly) if !is_host_local => context.report(&BACKEND, "`PolicyOnly` with Calico's IPAM"),
        _ => {}
    }
    if cni.binary_directory.is_some() || cni.config_directory.is_some() {
        context.accept(release.require(Feature::OPERATOR_CNI_DIRECTORIES, "a CNI directory under the operator"));
    }
    Plugin {
        // Left out, both would follow from the cloud that the operator finds itself in.
        kind: PluginKind::Calico,
        ipam: PluginIpam { kind: if is_host_local { PluginKind::HostLocal } else { PluginKind::Calico } },
        bin_dir: cni.binary_directory.clone(),
        conf_dir: cni.config_directory.clone(),
    }
}

fn plugin_log(context: &mut ClusterContext<'_>, cni: &CniSettings) -> PluginLog {
    let file = cni.log_file.clone().flatten().unwrap_or_default();
    if file.path != CniLogFile::default().path {
        context.report(&CANNOT, format_args!("the CNI plugin's log in `{}`", file.path));
    }
    let stated = |limit: Option<u16>| limit.filter(|limit| *limit > 0);
    PluginLog {
        log_severity: Some(match cni.log_level {
            LogLevel::Debug => LogSeverity::Debug,
            LogLevel::Info => LogSeverity::Info,
            LogLevel::Warning => LogSeverity::Warning,
            LogLevel::Error => LogSeverity::Error,
        }),
        // The operator writes a quantity back in its shortest form.
        log_file_max_size: stated(file.megabytes)
            .map(|size| if size % 1024 == 0 { format!("{}Gi", size / 1024) } else { format!("{size}Mi") }),
        log_file_max_age_days: stated(file.days),
        log_file_max_count: stated(file.files),
    }
}

fn endpoint(cluster: &ClusterView) -> Option<Object> {
    let server = api_server(cluster)?;
    let map = ConfigMap::new(OPERATOR_NAMESPACE, ENDPOINT.parse().ok()?)
        .with_entry("KUBERNETES_SERVICE_HOST", server.host())
        .with_entry("KUBERNETES_SERVICE_PORT", server.port().to_string());
    Some(map.unchecked())
}
