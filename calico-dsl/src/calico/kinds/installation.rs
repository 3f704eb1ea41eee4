//! The operator's kind Installation, as far as a plan states it (`api/v1/installation_types.go` in tigera/operator).

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

use super::info::Impact::{self, AtOnce, ForNewPods, Interrupts, Restarts};
use super::info::{BETWEEN_NODES, FieldInfo, KindInfo, Removal};
use super::kind::{Kind, Resource};
use super::pool::{AllowedUse, AssignmentMode, IpPoolSpec, TunnelMode};
use super::values::{LogSeverity, Switch};
use crate::format::kubernetes::Object;
use crate::value::{AbsolutePath, Cidr, Name, Selector};

/// The API group of the operator's kinds.
pub(crate) const OPERATOR: &str = "operator.tigera.io";
pub(crate) const OPERATOR_API: &str = "operator.tigera.io/v1";

const NODE: Impact = Restarts("DaemonSet calico-system/calico-node");
const TYPHA: Impact = Restarts("Deployment calico-system/calico-typha");
const CONTROLLER: Impact = Restarts("Deployment calico-system/calico-kube-controllers");
const CUTS: Impact = Interrupts(BETWEEN_NODES);

/// What another operator, or other images, do.
pub(crate) const RESTARTS_ALL: &[Impact] = &[NODE, TYPHA, CONTROLLER];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct InstallationSpec {
    /// What stands before `calico/node` in an image's name, with its slash.
    pub registry: Option<String>,
    pub image_path: Option<String>,
    pub image_prefix: Option<String>,
    pub image_pull_secrets: Option<Vec<SecretName>>,
    pub cni: Plugin,
    pub calico_network: Network,
    pub logging: Logging,
    pub node_metrics_port: Option<u16>,
    pub typha_metrics_port: Option<u16>,
    /// Each is a directory, or `None` to go without that driver.
    pub flex_volume_path: Option<String>,
    pub kubelet_volume_plugin_path: Option<String>,
    /// These four hold parts of Kubernetes' own workloads.
    pub node_update_strategy: Option<Value>,
    pub calico_node_daemon_set: Option<Value>,
    pub typha_deployment: Option<Value>,
    pub calico_kube_controllers_deployment: Option<Value>,
}

impl Kind for InstallationSpec {
    const NAME: &str = "Installation";
    const INFO: KindInfo = KindInfo {
        on_removal: Removal::Uninstall,
        on_deletion: &[CUTS],
        fields: &[
            FieldInfo::new("/spec/nodeUpdateStrategy", "null", &[]),
            FieldInfo::new("/spec/typhaDeployment/spec/strategy", "null", &[]),
            FieldInfo::new("/spec/registry", r#""quay.io/""#, RESTARTS_ALL),
            FieldInfo::new("/spec/imagePath", "null", RESTARTS_ALL),
            FieldInfo::new("/spec/imagePrefix", "null", RESTARTS_ALL),
            FieldInfo::new("/spec/imagePullSecrets", "null", RESTARTS_ALL),
            FieldInfo::new("/spec/typhaDeployment", "null", &[TYPHA]),
            FieldInfo::new("/spec/typhaMetricsPort", "null", &[TYPHA]),
            FieldInfo::new("/spec/calicoKubeControllersDeployment", "null", &[CONTROLLER]),
            FieldInfo::new("/spec/calicoNodeDaemonSet", "null", &[NODE]),
            FieldInfo::new("/spec/flexVolumePath", "null", &[NODE]),
            FieldInfo::new("/spec/logging", "null", &[NODE]),
            FieldInfo::new("/spec/nodeMetricsPort", "null", &[NODE]),
            FieldInfo::new("/spec/cni", "null", &[NODE, AtOnce]),
            FieldInfo::new("/spec/cni/ipam", "null", &[NODE, ForNewPods]),
            FieldInfo::new("/spec/calicoNetwork/linuxPolicySetupTimeoutSeconds", "0", &[NODE]),
            FieldInfo::new("/spec/calicoNetwork/containerIPForwarding", r#""Disabled""#, &[NODE, ForNewPods]),
            FieldInfo::new("/spec/calicoNetwork/hostPorts", r#""Enabled""#, &[NODE, ForNewPods]),
            FieldInfo::new("/spec/calicoNetwork/mtu", "null", &[NODE, ForNewPods]),
            FieldInfo::new("/spec/calicoNetwork/bgp", r#""Enabled""#, &[NODE, CUTS]),
            FieldInfo::new("/spec/calicoNetwork/linuxDataplane", r#""Iptables""#, &[NODE, CUTS]),
            FieldInfo::new("/spec/calicoNetwork/nodeAddressAutodetectionV4", "null", &[NODE, CUTS]),
            FieldInfo::new("/spec/calicoNetwork/nodeAddressAutodetectionV6", "null", &[NODE, CUTS]),
            FieldInfo::new("/spec/calicoNetwork/bpfNetworkBootstrap", r#""Disabled""#, &[NODE]),
            FieldInfo::new("/spec/calicoNetwork/kubeProxyManagement", r#""Disabled""#, &[AtOnce]),
            FieldInfo::new("/spec/calicoNetwork/clusterRoutingMode", "null", &[CUTS]),
        ],
        inner_defaults: &[
            ("/spec/registry", r#""UseDefault""#),
            ("/spec/imagePath", r#""UseDefault""#),
            ("/spec/imagePrefix", r#""UseDefault""#),
            ("/spec/variant", r#""Calico""#),
            ("/spec/controlPlaneReplicas", "2"),
            ("/spec/nonPrivileged", r#""Disabled""#),
            ("/type", r#""Calico""#),
            ("/binDir", r#""/opt/cni/bin""#),
            ("/confDir", r#""/etc/cni/net.d""#),
            ("/windowsDataplane", r#""Disabled""#),
            ("/multiInterfaceMode", r#""None""#),
            ("/bpfNetworkBootstrap", r#""Disabled""#),
            ("/kubeProxyManagement", r#""Disabled""#),
            ("/logSeverity", r#""Info""#),
            ("/logFileMaxSize", r#""100Mi""#),
            ("/logFileMaxAgeDays", "30"),
            ("/logFileMaxCount", "10"),
            ("/nodeUpdateStrategy/type", r#""RollingUpdate""#),
            ("/nodeUpdateStrategy/rollingUpdate/maxUnavailable", "1"),
        ],
        ..KindInfo::new(OPERATOR, Self::NAME)
    };
    const API_VERSION: &str = OPERATOR_API;
}

impl InstallationSpec {
    pub(crate) const POOLS: &str = "/spec/calicoNetwork/ipPools";

    /// The settings in the object, if it is the Installation that the operator reads.
    pub(crate) fn of(object: &Object) -> Option<Self> {
        Some(Resource::<Self>::read(object).filter(|_| object.name() == "default")?.ok()?.spec)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SecretName {
    pub name: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Plugin {
    #[serde(rename = "type")]
    pub kind: PluginKind,
    pub ipam: PluginIpam,
    pub bin_dir: Option<AbsolutePath>,
    pub conf_dir: Option<AbsolutePath>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PluginIpam {
    #[serde(rename = "type")]
    pub kind: PluginKind,
}

/// A CNI plugin or an IPAM plugin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PluginKind {
    #[default]
    Calico,
    HostLocal,
    /// No plan writes it.
    #[serde(other)]
    OfCloud,
}

impl PluginKind {
    /// The name of that IPAM plugin's program.
    pub(crate) fn program(self) -> &'static str {
        match self {
            Self::Calico => "calico-ipam",
            Self::HostLocal => "host-local",
            Self::OfCloud => "a cloud's",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Network {
    pub bgp: Option<Switch>,
    pub linux_dataplane: DataPlane,
    pub bpf_network_bootstrap: Option<Switch>,
    pub kube_proxy_management: Option<Switch>,
    pub cluster_routing_mode: Option<RoutingMode>,
    /// Without the field the operator makes a pool of its own choice, and with an empty list none.
    pub ip_pools: Option<Vec<InstalledPool>>,
    pub mtu: Option<u16>,
    #[serde(deserialize_with = "detection")]
    pub node_address_autodetection_v4: Option<Detection>,
    #[serde(deserialize_with = "detection")]
    pub node_address_autodetection_v6: Option<Detection>,
    pub host_ports: Option<Switch>,
    #[serde(rename = "containerIPForwarding")]
    pub container_ip_forwarding: Option<Switch>,
    pub linux_policy_setup_timeout_seconds: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DataPlane {
    #[default]
    Iptables,
    Nftables,
    #[serde(rename = "BPF")]
    Ebpf,
    /// No plan writes it.
    #[serde(rename = "VPP")]
    Vpp,
}

/// What programs the routes of the pools that are not VXLAN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RoutingMode {
    #[serde(rename = "BIRD")]
    Bird,
    Felix,
    #[serde(rename = "FelixIPIPOnly")]
    FelixIpipOnly,
}

/// One way for calico-node to find its address. The operator takes exactly one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Detection {
    FirstFound(bool),
    Kubernetes(NodeAddress),
    /// Regular expressions, with commas between them.
    Interface(String),
    SkipInterface(String),
    CanReach(String),
    Cidrs(Vec<Cidr>),
}

/// The operator takes a way that is `false` or empty as not chosen, and so do users' files.
fn detection<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Detection>, D::Error> {
    let ways = Option::<Map<String, Value>>::deserialize(deserializer)?.unwrap_or_default();
    let is_chosen = |value: &Value| ![json!(false), json!(""), json!([]), Value::Null].contains(value);
    let chosen = ways.into_iter().find(|(_, value)| is_chosen(value));
    chosen.map(|way| serde_json::from_value(Value::from_iter([way])).map_err(D::Error::custom)).transpose()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum NodeAddress {
    #[serde(rename = "NodeInternalIP")]
    Internal,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Logging {
    pub cni: PluginLog,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct PluginLog {
    pub log_severity: Option<LogSeverity>,
    /// A quantity with a binary suffix.
    pub log_file_max_size: Option<String>,
    pub log_file_max_age_days: Option<u16>,
    pub log_file_max_count: Option<u16>,
}

/// A pool that the operator keeps. The list is one value to the API server, and the operator writes its defaults into
/// it, so a pool that left a field out would be changed back by every apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", from = "ListedPool")]
pub(crate) struct InstalledPool {
    pub name: String,
    pub cidr: Cidr,
    encapsulation: Encapsulation,
    nat_outgoing: Switch,
    node_selector: Selector,
    block_size: u8,
    allowed_uses: Vec<AllowedUse>,
    assignment_mode: AssignmentMode,
    #[serde(rename = "disableBGPExport")]
    disable_bgp_export: bool,
    disable_new_allocations: bool,
}

/// A pool as someone else may have listed it, before the operator has filled in its defaults.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedPool {
    name: Option<String>,
    cidr: Cidr,
    encapsulation: Option<Encapsulation>,
    nat_outgoing: Option<Switch>,
    node_selector: Option<Selector>,
    block_size: Option<u8>,
    allowed_uses: Option<Vec<AllowedUse>>,
    assignment_mode: Option<AssignmentMode>,
    #[serde(default, rename = "disableBGPExport")]
    disable_bgp_export: bool,
    #[serde(default)]
    disable_new_allocations: bool,
}

/// `fillDefaults` in the operator's `pkg/controller/ippool/defaults.go`.
impl From<ListedPool> for InstalledPool {
    fn from(pool: ListedPool) -> Self {
        let family = pool.cidr.family();
        Self {
            name: pool.name.unwrap_or_else(|| family.choose("default-ipv4-ippool", "default-ipv6-ippool").to_owned()),
            cidr: pool.cidr,
            encapsulation: pool.encapsulation.unwrap_or(family.choose(Encapsulation::Ipip, Encapsulation::None)),
            nat_outgoing: pool.nat_outgoing.unwrap_or(family.choose(Switch::Enabled, Switch::Disabled)),
            node_selector: pool.node_selector.unwrap_or(crate::selector!("all()")),
            block_size: pool.block_size.unwrap_or(family.choose(26, 122)),
            allowed_uses: pool.allowed_uses.unwrap_or_else(|| vec![AllowedUse::Workload, AllowedUse::Tunnel]),
            assignment_mode: pool.assignment_mode.unwrap_or(AssignmentMode::Automatic),
            disable_bgp_export: pool.disable_bgp_export,
            disable_new_allocations: pool.disable_new_allocations,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Encapsulation {
    None,
    #[serde(rename = "IPIP")]
    Ipip,
    #[serde(rename = "IPIPCrossSubnet")]
    IpipCrossSubnet,
    #[serde(rename = "VXLAN")]
    Vxlan,
    #[serde(rename = "VXLANCrossSubnet")]
    VxlanCrossSubnet,
}

/// Each encapsulation, with an IPPool's `ipipMode` and `vxlanMode`.
const MODES: [(Encapsulation, [TunnelMode; 2]); 5] = [
    (Encapsulation::None, [TunnelMode::Never, TunnelMode::Never]),
    (Encapsulation::Ipip, [TunnelMode::Always, TunnelMode::Never]),
    (Encapsulation::IpipCrossSubnet, [TunnelMode::CrossSubnet, TunnelMode::Never]),
    (Encapsulation::Vxlan, [TunnelMode::Never, TunnelMode::Always]),
    (Encapsulation::VxlanCrossSubnet, [TunnelMode::Never, TunnelMode::CrossSubnet]),
];

impl InstalledPool {
    /// `None` if the pool states something that an Installation has no field for.
    pub(crate) fn new(Resource { metadata, spec }: Resource<IpPoolSpec>) -> Option<Self> {
        if metadata.labels.is_some() || metadata.annotations.is_some() || spec.namespace_selector.is_some() {
            return None;
        }
        let modes = [spec.ipip_mode, spec.vxlan_mode].map(|mode| mode.unwrap_or(TunnelMode::Never));
        Some(Self::from(ListedPool {
            name: Some(metadata.name),
            cidr: spec.cidr,
            encapsulation: Some(MODES.iter().find(|(_, own)| *own == modes)?.0),
            nat_outgoing: Some(Switch::of(spec.nat_outgoing == Some(true))),
            node_selector: spec.node_selector,
            block_size: spec.block_size.filter(|size| *size > 0),
            allowed_uses: spec.allowed_uses.filter(|uses| !uses.is_empty()),
            assignment_mode: spec.assignment_mode,
            disable_bgp_export: spec.disable_bgp_export == Some(true),
            disable_new_allocations: spec.disabled == Some(true),
        }))
    }

    /// The IPPool that the operator makes of it.
    pub(crate) fn resource(&self) -> Resource<IpPoolSpec> {
        let modes = MODES.iter().find(|(own, _)| *own == self.encapsulation).map(|(_, modes)| *modes);
        let spec = IpPoolSpec {
            cidr: self.cidr,
            ipip_mode: modes.map(|[ipip, _]| ipip),
            vxlan_mode: modes.map(|[_, vxlan]| vxlan),
            block_size: Some(self.block_size),
            nat_outgoing: Some(self.nat_outgoing == Switch::Enabled),
            node_selector: Some(self.node_selector.clone()),
            namespace_selector: None,
            allowed_uses: Some(self.allowed_uses.clone()),
            assignment_mode: Some(self.assignment_mode),
            disabled: Some(self.disable_new_allocations),
            disable_bgp_export: Some(self.disable_bgp_export),
        };
        Resource::new(&self.name, spec)
    }
}
