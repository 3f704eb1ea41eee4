//! What a change to each field of Calico's kinds does. Felix's fields are in `felix`.

use serde_json::Value;

use super::class::Class::{self, *};
use super::class::{BETWEEN_NODES, TO_OUTSIDE, TO_SERVICES};

/// A field by its JSON pointer, the JSON that leaving it out stands for, and its class.
type Field = (&'static str, &'static str, Class);

const BGP_CONFIGURATION: &[Field] = &[
    ("/spec/asNumber", "64512", OfSession),
    ("/spec/bindMode", "\"None\"", OfSession),
    ("/spec/communities", "[]", AtOnce),
    ("/spec/ignoredInterfaces", "[]", AtOnce),
    ("/spec/ipv4NormalRoutePriority", "1024", AtOnce),
    ("/spec/ipv6NormalRoutePriority", "1024", AtOnce),
    ("/spec/listenPort", "179", OfSession),
    ("/spec/localWorkloadPeeringIPV4", "null", PicksSessions),
    ("/spec/localWorkloadPeeringIPV6", "null", PicksSessions),
    ("/spec/logSeverityScreen", "\"Info\"", Quiet),
    ("/spec/nodeMeshMaxRestartTime", "null", OfSession),
    ("/spec/nodeMeshPassword", "null", OfSession),
    ("/spec/nodeToNodeMeshEnabled", "true", PicksSessions),
    ("/spec/prefixAdvertisements", "[]", AtOnce),
    ("/spec/programClusterRoutes", "null", Interrupts(BETWEEN_NODES)),
    ("/spec/serviceClusterIPs", "[]", InterruptsIfLess(TO_SERVICES)),
    ("/spec/serviceExternalIPs", "[]", InterruptsIfLess(TO_SERVICES)),
    ("/spec/serviceLoadBalancerAggregation", "\"Enabled\"", AtOnce),
    ("/spec/serviceLoadBalancerIPs", "[]", InterruptsIfLess(TO_SERVICES)),
];

const BGP_FILTER: &[Field] = &[
    ("/spec/exportV4", "[]", AtOnce),
    ("/spec/exportV6", "[]", AtOnce),
    ("/spec/importV4", "[]", AtOnce),
    ("/spec/importV6", "[]", AtOnce),
];

const BGP_PEER: &[Field] = &[
    ("/spec/asNumber", "null", OfSession),
    ("/spec/filters", "[]", AtOnce),
    ("/spec/keepOriginalNextHop", "false", OfSession),
    ("/spec/keepaliveTime", "null", OfSession),
    ("/spec/localASNumber", "null", OfSession),
    ("/spec/localWorkloadSelector", "null", PicksSessions),
    ("/spec/maxRestartTime", "null", OfSession),
    ("/spec/nextHopMode", "\"Auto\"", OfSession),
    ("/spec/node", "null", PicksSessions),
    ("/spec/nodeSelector", "null", PicksSessions),
    ("/spec/numAllowedLocalASNumbers", "0", OfSession),
    ("/spec/password", "null", OfSession),
    ("/spec/peerIP", "null", OfSession),
    ("/spec/peerSelector", "null", PicksSessions),
    ("/spec/reachableBy", "null", AtOnce),
    ("/spec/reversePeering", "\"Auto\"", PicksSessions),
    ("/spec/sourceAddress", "\"UseNodeIP\"", OfSession),
    ("/spec/ttlSecurity", "null", OfSession),
];

const IP_POOL: &[Field] = &[
    ("/spec/allowedUses", "null", ForNewPods),
    ("/spec/assignmentMode", "\"Automatic\"", ForNewPods),
    ("/spec/blockSize", "null", ForNewPods),
    ("/spec/cidr", "null", ForNewPods),
    ("/spec/disableBGPExport", "false", Interrupts(BETWEEN_NODES)),
    ("/spec/disabled", "false", ForNewPods),
    ("/spec/ipipMode", "\"Never\"", Interrupts(BETWEEN_NODES)),
    ("/spec/namespaceSelector", "null", ForNewPods),
    ("/spec/natOutgoing", "false", InterruptsIfLess(TO_OUTSIDE)),
    ("/spec/nodeSelector", "\"all()\"", ForNewPods),
    ("/spec/vxlanMode", "\"Never\"", Interrupts(BETWEEN_NODES)),
];

const IPAM: &[Field] = &[
    ("/spec/autoAllocateBlocks", "true", AtOnce),
    ("/spec/kubeVirtVMAddressPersistence", "\"Enabled\"", AtOnce),
    ("/spec/maxBlocksPerHost", "0", AtOnce),
    ("/spec/strictAffinity", "false", AtOnce),
];

/// A reservation takes no address from a pod that has it.
const IP_RESERVATION: &[Field] = &[("/spec/reservedCIDRs", "[]", Quiet)];

/// Calico's Node, and the annotations that stand for it on a Kubernetes Node.
const NODE: &[Field] = &[
    ("/metadata/annotations/projectcalico.org~1ASNumber", "null", OfSession),
    // A node that gets an id leaves the mesh, and its clients' sessions get `rr client`.
    ("/metadata/annotations/projectcalico.org~1RouteReflectorClusterID", "null", OfSession),
    ("/spec/addresses", "null", AtOnce),
    ("/spec/bgp/asNumber", "null", OfSession),
    // The roll-out sets these three only on a Node that it creates. On a running one, they are calico-node's.
    ("/spec/bgp/ipv4Address", "null", Quiet),
    ("/spec/bgp/ipv6Address", "null", Quiet),
    ("/spec/orchRefs", "null", Quiet),
    ("/spec/bgp/ipv4IPIPTunnelAddr", "null", Interrupts(BETWEEN_NODES)),
    ("/spec/bgp/routeReflectorClusterID", "null", OfSession),
    ("/spec/interfaces", "null", AtOnce),
    ("/spec/ipv4VXLANTunnelAddr", "null", Interrupts(BETWEEN_NODES)),
    ("/spec/ipv6VXLANTunnelAddr", "null", Interrupts(BETWEEN_NODES)),
    ("/spec/vxlanTunnelMACAddr", "null", Interrupts(BETWEEN_NODES)),
    ("/spec/vxlanTunnelMACAddrV6", "null", Interrupts(BETWEEN_NODES)),
    ("/spec/wireguard", "null", Interrupts(BETWEEN_NODES)),
];

const CONTROLLERS: &[Field] = &[
    ("/spec/controllers", "null", AtOnce),
    ("/spec/debugProfilePort", "null", AtOnce),
    ("/spec/etcdV3CompactionPeriod", "null", AtOnce),
    ("/spec/healthChecks", "null", AtOnce),
    ("/spec/logSeverityScreen", "null", AtOnce),
    ("/spec/prometheusMetricsPort", "null", AtOnce),
];

/// The class of the field at or above that pointer, and what leaving it out stands for.
pub(super) fn field(kind: &str, pointer: &str) -> Option<(Class, Value)> {
    let fields = match kind {
        "BGPConfiguration" => BGP_CONFIGURATION,
        "BGPFilter" => BGP_FILTER,
        "BGPPeer" => BGP_PEER,
        "IPAMConfig" | "IPAMConfiguration" => IPAM,
        "IPPool" => IP_POOL,
        "IPReservation" => IP_RESERVATION,
        "KubeControllersConfiguration" => CONTROLLERS,
        "Node" => NODE,
        _ => return None,
    };
    let holds = |own: &str| pointer.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let (_, default, class) = fields.iter().find(|(own, ..)| holds(own))?;
    Some((*class, serde_json::from_str(default).ok()?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::calico::kinds::Kind;
    use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
    use crate::calico::kinds::controllers::ControllersSpec;
    use crate::calico::kinds::filter::BgpFilterSpec;
    use crate::calico::kinds::ipam::{IpReservationSpec, IpamSpec};
    use crate::calico::kinds::node::{NodeBgp, NodeSpec};
    use crate::calico::kinds::pool::IpPoolSpec;
    use crate::output::diff::objects::leaves;

    /// A field that is unset serialises to null, so all of them show.
    fn unclassed<K: Kind>(spec: K) -> Vec<String> {
        let pointers: Vec<_> = leaves(json!({ "spec": spec })).into_keys().collect();
        assert!(!pointers.contains(&"/spec".to_owned()) && !pointers.is_empty(), "{}", K::NAME);
        pointers.into_iter().filter(|pointer| super::field(K::NAME, pointer).is_none()).collect()
    }

    #[test]
    fn every_field_of_every_kind_has_a_class() {
        let all = [
            unclassed(BgpConfigurationSpec::default()),
            unclassed(BgpFilterSpec::default()),
            unclassed(BgpPeerSpec::default()),
            unclassed(ControllersSpec::default()),
            unclassed(IpamSpec::default()),
            unclassed(IpReservationSpec::default()),
            unclassed(IpPoolSpec::new(crate::cidr!("10.0.0.0/8"))),
            unclassed(NodeSpec { bgp: Some(NodeBgp::default()), ..NodeSpec::default() }),
        ];
        assert_eq!(all.concat(), [""; 0]);
    }
}
