//! What policy sees of a pod, or of the template in a workload.

use std::net::IpAddr;

use serde::Deserialize;

use super::labels::Map;
use crate::calico::kinds::policy_rule::{Protocol, list};
use crate::format::kubernetes::Object;

/// A name, a protocol and a number.
pub(crate) type NamedPort = (String, u8, u16);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pod {
    pub node: Option<String>,
    pub account: String,
    pub is_on_host: bool,
    pub addresses: Vec<IpAddr>,
    pub ports: Vec<NamedPort>,
    /// The ports of its node that lead to it.
    pub host_ports: Vec<Port>,
    /// For a DNS cache on each node, the addresses at which it answers.
    pub caches_at: Vec<IpAddr>,
}

/// One of a container's ports, or of an Endpoints object's.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Port {
    pub name: Option<String>,
    protocol: Option<Protocol>,
    #[serde(alias = "containerPort")]
    pub port: u16,
    pub host_port: Option<u16>,
    #[serde(rename = "hostIP")]
    pub host_address: Option<String>,
}

impl Port {
    pub fn protocol(&self) -> u8 {
        self.protocol.map_or(Protocol::TCP, |protocol| protocol.number)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct HasAddress {
    pub ip: IpAddr,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: Option<Metadata>,
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Metadata {
    labels: Option<Map>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
    service_account_name: Option<String>,
    /// The older spelling.
    service_account: Option<String>,
    host_network: Option<bool>,
    containers: Option<Vec<Container>>,
    init_containers: Option<Vec<Container>>,
}

#[derive(Deserialize)]
struct Container {
    ports: Option<Vec<Port>>,
    args: Option<Vec<serde_json::Value>>,
}

#[derive(Default, Deserialize)]
struct Status {
    phase: Option<String>,
    #[serde(rename = "podIP")]
    address: Option<String>,
    #[serde(rename = "podIPs")]
    addresses: Option<Vec<HasAddress>>,
}

impl Pod {
    /// The labels, and the pod unless it has ended.
    pub fn read(object: &Object) -> Option<(Option<Map>, Option<Self>)> {
        let Template { metadata, spec, status } = match object.kind() {
            "Pod" => object.data().typed().ok()?,
            "CronJob" => object.data().get("/spec/jobTemplate/spec/template")?,
            _ => object.data().get("/spec/template")?,
        };
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        let mut addresses: Vec<_> = list(&status.addresses).iter().map(|it| it.ip).collect();
        addresses.extend(status.address.and_then(|it| it.parse::<IpAddr>().ok()).filter(|it| !addresses.contains(it)));
        let containers = || list(&spec.containers).iter().chain(list(&spec.init_containers));
        let ports = || containers().flat_map(|it| list(&it.ports));
        let listens = containers().flat_map(|it| list(&it.args).windows(2)).filter(|pair| pair[0] == "-localip");
        let pod = Self {
            ports: ports().filter_map(|port| Some((port.name.clone()?, port.protocol(), port.port))).collect(),
            host_ports: ports().filter(|port| port.host_port.is_some_and(|it| it > 0)).cloned().collect(),
            caches_at: listens
                .filter_map(|pair| pair[1].as_str())
                .flat_map(|it| it.split(','))
                .filter_map(|it| it.parse().ok())
                .collect(),
            node: spec.node_name,
            account: spec
                .service_account_name
                .or(spec.service_account)
                .filter(|it| !it.is_empty())
                .unwrap_or("default".to_owned()),
            is_on_host: spec.host_network == Some(true),
            addresses,
        };
        let has_ended = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
        Some((metadata.and_then(|it| it.labels), (!has_ended).then_some(pod)))
    }
}
