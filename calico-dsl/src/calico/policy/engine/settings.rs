//! The settings of one node's Felix that bear on a verdict.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::Value;

use super::labels::Labels;
use super::objects::{Body, PolicyObjects};
use super::ranges::Ranges;
use super::truth::Truth;
use crate::calico::dataplane::{Ebpf, KubeProxy};
use crate::calico::felix::Parameter;
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::Protocol;
use crate::calico::kinds::values::LinkAddress;
use crate::model::Host;
use crate::model::plan::ClusterView;
use crate::value::{Family, Selector};

const TCP_FAILSAFES: [u16; 7] = [179, 2379, 2380, 5473, 6443, 6666, 6667];

#[derive(Clone, Debug)]
pub(crate) struct Failsafe {
    pub protocol: u8,
    pub port: u16,
    /// The other end. `None` for every address.
    pub peers: Option<Ranges>,
}

impl Failsafe {
    /// Felix's own list, from Calico 3.15 on.
    pub fn defaults(direction: Direction) -> Vec<Self> {
        let (tcp, udp) = (Protocol::TCP, Protocol::UDP);
        let own = direction.choose([(tcp, 22), (udp, 68)], [(udp, 53), (udp, 67)]);
        let all = own.into_iter().chain(TCP_FAILSAFES.map(|port| (tcp, port)));
        all.map(|(protocol, port)| Self { protocol, port, peers: None }).collect()
    }

    fn read(entry: &Value) -> Option<Self> {
        let protocol = Protocol::deserialize(&entry["protocol"]).map_or(Protocol::TCP, |protocol| protocol.number);
        let peers = match entry["net"].as_str().filter(|net| !net.is_empty()) {
            Some(net) => Some([net.parse::<LinkAddress>().ok()?.range()].into_iter().collect()),
            None => None,
        };
        Some(Self { protocol, port: u16::deserialize(&entry["port"]).ok()?, peers })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// By direction.
    pub failsafes: [Vec<Failsafe>; 2],
    /// Whether a pod's packets to its own host are dropped after the pod's policy.
    pub drops_from_pods: bool,
    /// Whether pods keep their address towards other nodes, whatever their pool says.
    pub exempts_nodes: bool,
    pub nat_address: Option<IpAddr>,
    pub vxlan_port: u16,
    pub lets_pods_send_vxlan: bool,
    pub has_external_nodes: bool,
    /// By family, the port of WireGuard if it is on.
    pub wireguard: [Option<u16>; 2],
    pub encrypts_hosts: bool,
    pub is_ebpf: bool,
    /// Whether packets that conntrack finds invalid are known to be dropped.
    pub drops_invalid: bool,
}

impl Settings {
    /// `specs` are those of the FelixConfigurations that hold for the node, the strongest first.
    pub fn new(cluster: &ClusterView, specs: &[&Value]) -> Self {
        let get = |parameter: Parameter| {
            let field = |spec: &&Value| spec.get(parameter.field()).filter(|value| !value.is_null()).cloned();
            parameter.in_environment(cluster).or_else(|| specs.iter().find_map(field))
        };
        let is = |value: Option<Value>, choice| {
            value.is_some_and(|it| it.as_str().is_some_and(|it| it.eq_ignore_ascii_case(choice)))
        };
        let is_on = |parameter| get(parameter) == Some(Value::Bool(true));
        let port =
            |parameter, default| get(parameter).and_then(|value| u16::deserialize(value).ok()).unwrap_or(default);
        let failsafes = Direction::BOTH.map(|direction| {
            match get(direction.choose(Parameter::FailsafeInboundHostPorts, Parameter::FailsafeOutboundHostPorts)) {
                Some(list) => list.as_array().into_iter().flatten().filter_map(Failsafe::read).collect(),
                None => Failsafe::defaults(direction),
            }
        });
        let wireguard = Family::BOTH.map(|family| {
            let listening = family.choose(Parameter::WireguardListeningPort, Parameter::WireguardListeningPortV6);
            is_on(Parameter::wireguard(family)).then(|| port(listening, family.choose(51820, 51821)))
        });
        Self {
            failsafes,
            // calico-node always has this variable, with `Accept` unless the user says otherwise.
            drops_from_pods: is(Parameter::DefaultEndpointToHostAction.in_environment(cluster), "Drop"),
            exempts_nodes: is(get(Parameter::NATOutgoingExclusions), "IPPoolsAndHostIPs"),
            nat_address: get(Parameter::NATOutgoingAddress).and_then(|value| IpAddr::deserialize(value).ok()),
            vxlan_port: port(Parameter::VXLANPort, 4789),
            lets_pods_send_vxlan: is_on(Parameter::AllowVXLANPacketsFromWorkloads),
            has_external_nodes: get(Parameter::ExternalNodesCIDRList).is_some(),
            wireguard,
            encrypts_hosts: is_on(Parameter::WireguardHostEncryptionEnabled),
            is_ebpf: Ebpf::is_on(cluster) || is_on(Parameter::BPFEnabled),
            drops_invalid: !is_on(Parameter::DisableConntrackInvalidCheck)
                && !is(get(Parameter::NFTablesMode), "Enabled")
                && cluster.get() != Some(&KubeProxy::Nftables),
        }
    }
}

/// The FelixConfigurations.
pub(super) struct Configurations<'a> {
    default: Option<&'a Value>,
    /// Those of one node, and then those with a selector, the oldest first.
    others: Vec<(&'a str, Option<Selector>, &'a Value)>,
}

impl<'a> Configurations<'a> {
    pub fn new(policy_objects: &'a PolicyObjects) -> Self {
        let mut all = Self { default: None, others: Vec::new() };
        let mut items: Vec<_> = policy_objects.of_kind("FelixConfiguration").collect();
        items.sort_by_key(|item| (item.created.is_none(), &item.created));
        for item in items {
            let Body::Settings(spec) = &item.body else { continue };
            match item.name.strip_prefix("node.") {
                _ if item.name == "default" => all.default = Some(spec),
                Some(node) => all.others.push((node, None, spec)),
                None => all.others.extend(Selector::deserialize(&spec["nodeSelector"]).map(|it| ("", Some(it), spec))),
            }
        }
        all.others.sort_by_key(|(_, selector, _)| selector.is_some());
        all
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.others.iter().filter_map(|(_, selector, _)| selector.as_ref())
    }

    /// The places of the others that hold for a node. Of those with a selector, Felix takes one (`felix/calc/config_batcher.go`).
    pub fn for_node(&self, host: &Host, labels: &Labels) -> Vec<usize> {
        let holds = |at: &usize| match &self.others[*at] {
            (_, Some(selector), _) => labels.meet(&selector.expression("")) == Truth::Yes,
            (node, None, _) => *node == host.name().as_str(),
        };
        let mut chosen: Vec<_> = (0..self.others.len()).filter(holds).collect();
        chosen.dedup_by_key(|at| self.others[*at].1.is_some());
        chosen
    }

    pub fn specs(&self, chosen: &[usize]) -> Vec<&'a Value> {
        chosen.iter().map(|at| self.others[*at].2).chain(self.default).collect()
    }
}
