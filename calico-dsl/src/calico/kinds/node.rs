//! The kind Node, and the Kubernetes Node that stands for it on the Kubernetes datastore.
//!
//! Calico's Node has no CRD. Its fields are those of `libcalico-go/lib/apis/internalapi/node.go`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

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
}

impl Kind for KubernetesNode {
    const NAME: &str = "Node";
    const API_VERSION: &str = "v1";
}
