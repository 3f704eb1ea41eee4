//! The kind Node, and the Kubernetes Node that stands for it on the Kubernetes datastore.
//!
//! Calico's Node has no CRD. Its fields are those of `libcalico-go/lib/apis/internalapi/node.go`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use super::info::Impact::{AtOnce, Interrupts, OfSession, Selected};
use super::info::{BETWEEN_NODES, Client, FieldInfo, KindInfo, Ownership, Removal, Timing};
use super::kind::Kind;
use super::values::LinkAddress;
use crate::value::{AsNumber, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NodeSpec {
    pub bgp: Option<NodeBgp>,
    pub orch_refs: Option<Vec<OrchestratorReference>>,
    pub addresses: Option<Vec<NodeAddress>>,
    pub interfaces: Option<Vec<NodeInterface>>,
    #[serde(rename = "ipv4VXLANTunnelAddr")]
    pub ipv4_vxlan_tunnel_addr: Option<Ipv4Addr>,
    #[serde(rename = "ipv6VXLANTunnelAddr")]
    pub ipv6_vxlan_tunnel_addr: Option<Ipv6Addr>,
    #[serde(rename = "vxlanTunnelMACAddr")]
    pub vxlan_tunnel_mac_addr: Option<String>,
    #[serde(rename = "vxlanTunnelMACAddrV6")]
    pub vxlan_tunnel_mac_addr_v6: Option<String>,
    pub wireguard: Option<NodeWireguard>,
}

impl Kind for NodeSpec {
    const NAME: &str = "Node";
    const INFO: KindInfo = KindInfo {
        client: Client::Calicoctl,
        ownership: Ownership::FieldsOfHost,
        on_removal: Removal::DropFields,
        fields: &[
            FieldInfo::new("/metadata/labels", "null", &[Selected]),
            FieldInfo::new("/spec/addresses", "null", &[AtOnce]),
            FieldInfo::new("/spec/bgp/asNumber", "null", &[OfSession]).timed(Timing::DroppedFirst),
            // The roll-out sets these three only on a Node that it creates. On a running one, they are calico-node's.
            FieldInfo::new("/spec/bgp/ipv4Address", "null", &[]),
            FieldInfo::new("/spec/bgp/ipv6Address", "null", &[]),
            FieldInfo::new("/spec/orchRefs", "null", &[]),
            FieldInfo::new("/spec/bgp/ipv4IPIPTunnelAddr", "null", &[Interrupts(BETWEEN_NODES)]),
            // A node that gets an id leaves the mesh, and its clients' sessions get `rr client`.
            FieldInfo::new("/spec/bgp/routeReflectorClusterID", "null", &[OfSession]),
            FieldInfo::new("/spec/interfaces", "null", &[AtOnce]),
            FieldInfo::new("/spec/ipv4VXLANTunnelAddr", "null", &[Interrupts(BETWEEN_NODES)]),
            FieldInfo::new("/spec/ipv6VXLANTunnelAddr", "null", &[Interrupts(BETWEEN_NODES)]),
            FieldInfo::new("/spec/vxlanTunnelMACAddr", "null", &[Interrupts(BETWEEN_NODES)]),
            FieldInfo::new("/spec/vxlanTunnelMACAddrV6", "null", &[Interrupts(BETWEEN_NODES)]),
            FieldInfo::new("/spec/wireguard", "null", &[Interrupts(BETWEEN_NODES)]),
        ],
        ..KindInfo::calico(Self::NAME)
    };
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NodeBgp {
    pub ipv4_address: Option<LinkAddress>,
    pub ipv6_address: Option<LinkAddress>,
    pub as_number: Option<AsNumber>,
    #[serde(rename = "routeReflectorClusterID")]
    pub route_reflector_cluster_id: Option<IpAddr>,
    #[serde(rename = "ipv4IPIPTunnelAddr")]
    pub ipv4_ipip_tunnel_addr: Option<Ipv4Addr>,
}

/// The node's name in another system.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct OrchestratorReference {
    pub orchestrator: String,
    pub node_name: Option<Name>,
}

impl OrchestratorReference {
    /// The link by which the controller copies a Kubernetes Node's labels, and deletes this node after it.
    pub(crate) fn kubernetes(node: Name) -> Self {
        Self { orchestrator: "k8s".to_owned(), node_name: Some(node) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NodeAddress {
    pub address: LinkAddress,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NodeInterface {
    pub name: Option<String>,
    pub addresses: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NodeWireguard {
    #[serde(rename = "interfaceIPv4Address")]
    pub interface_ipv4_address: Option<Ipv4Addr>,
    #[serde(rename = "interfaceIPv6Address")]
    pub interface_ipv6_address: Option<Ipv6Addr>,
}

/// A Kubernetes Node of which only labels and annotations are stated. It has no `spec`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct KubernetesNode;

impl KubernetesNode {
    /// The annotations that stand for two fields of [`NodeBgp`].
    pub(crate) const CLUSTER_ID: &str = "projectcalico.org/RouteReflectorClusterID";
    pub(crate) const AS_NUMBER: &str = "projectcalico.org/ASNumber";

    /// The labels that a kubelet sets, and that a roll-out therefore never removes.
    pub(crate) const KUBELET_LABELS: [&str; 5] = [
        "beta.kubernetes.io/arch",
        "beta.kubernetes.io/os",
        "kubernetes.io/arch",
        "kubernetes.io/hostname",
        "kubernetes.io/os",
    ];
}

impl Kind for KubernetesNode {
    const NAME: &str = "Node";
    const INFO: KindInfo = KindInfo {
        group: "",
        client: Client::Kubectl,
        fields: &[
            FieldInfo::new("/metadata/labels", "null", &[Selected]),
            FieldInfo::new("/metadata/annotations/projectcalico.org~1ASNumber", "null", &[OfSession])
                .timed(Timing::DroppedFirst),
            FieldInfo::new("/metadata/annotations/projectcalico.org~1RouteReflectorClusterID", "null", &[OfSession]),
        ],
        ..NodeSpec::INFO
    };
    const API_VERSION: &str = "v1";
}
