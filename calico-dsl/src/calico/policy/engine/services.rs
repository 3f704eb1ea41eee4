//! Reads Services, their Endpoints, what calls them, and the settings of kube-proxy.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::Value;

use super::labels::Map;
use super::pods::{HasAddress, Port};
use crate::calico::kinds::policy_rule::{PortSpec, Protocol, list};
use crate::calico::kinds::values::LinkAddress;
use crate::format::kubernetes::Object;
use crate::value::Cidr;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Service {
    pub selector: Map,
    pub ports: Vec<ServicePort>,
    pub cluster_addresses: Vec<IpAddr>,
    pub external_addresses: Vec<IpAddr>,
    /// The addresses of its load balancer that kube-proxy serves, and those that a proxy outside does.
    pub balanced: [Vec<IpAddr>; 2],
    /// Who may use the load balancer. Empty for all.
    pub balancer_sources: Vec<Cidr>,
    pub has_node_ports: bool,
    /// Its clients connect to the pods themselves.
    pub is_headless: bool,
    /// It is another name for something outside.
    pub is_alias: bool,
    /// For its cluster address and for all others, whether a node uses only the pods that it runs itself.
    pub is_local: [bool; 2],
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ServicePort {
    pub name: Option<String>,
    protocol: Option<Protocol>,
    pub port: u16,
    pub target_port: Option<PortSpec>,
    pub node_port: Option<u16>,
}

impl ServicePort {
    pub fn protocol(&self) -> u8 {
        self.protocol.map_or(Protocol::TCP, |protocol| protocol.number)
    }
}

/// One of the `subsets` of an Endpoints object.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subset {
    pub addresses: Option<Vec<HasAddress>>,
    pub not_ready_addresses: Option<Vec<HasAddress>>,
    pub ports: Option<Vec<Port>>,
}

impl Service {
    pub fn read(object: &Object) -> Option<Self> {
        let spec: Value = object.data().spec()?;
        let status: Option<Vec<Value>> = object.data().get("/status/loadBalancer/ingress");
        let texts = |key: &str| spec[key].as_array().into_iter().flatten().filter_map(Value::as_str);
        let addresses = |key: &str| Vec::from_iter(texts(key).filter_map(|text| text.parse::<IpAddr>().ok()));
        let mut cluster_addresses = addresses("clusterIPs");
        cluster_addresses.extend(IpAddr::deserialize(&spec["clusterIP"]).ok().filter(|_| cluster_addresses.is_empty()));
        let of_mode = |is_proxy: bool| {
            let entries =
                list(&status).iter().filter(move |it| (it["ipMode"] == "Proxy") == is_proxy).map(|it| &it["ip"]);
            let asked_for = (!is_proxy && status.is_none()).then_some(&spec["loadBalancerIP"]);
            entries.chain(asked_for).filter_map(|it| IpAddr::deserialize(it).ok()).collect()
        };
        Some(Self {
            selector: Option::<Map>::deserialize(&spec["selector"]).ok()?.unwrap_or_default(),
            ports: Option::<Vec<ServicePort>>::deserialize(&spec["ports"]).ok()?.unwrap_or_default(),
            cluster_addresses,
            external_addresses: addresses("externalIPs"),
            balanced: [false, true].map(of_mode),
            balancer_sources: texts("loadBalancerSourceRanges")
                .filter_map(|it| Some(it.trim().parse::<LinkAddress>().ok()?.range()))
                .collect(),
            has_node_ports: spec["type"] == "NodePort" || spec["type"] == "LoadBalancer",
            is_headless: spec["clusterIP"] == "None",
            is_alias: spec["type"] == "ExternalName",
            is_local: ["internalTrafficPolicy", "externalTrafficPolicy"].map(|key| spec[key] == "Local"),
        })
    }
}

/// A Service that the API server calls.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Call {
    pub namespace: String,
    pub name: String,
    pub port: Option<u16>,
    /// Whether requests to the API server fail without it.
    #[serde(skip)]
    pub is_vital: bool,
}

impl Call {
    /// Those of a configuration of webhooks, or of an APIService.
    pub fn read(object: &Object) -> Vec<Self> {
        let webhooks = object.data().get::<Vec<Value>>("/webhooks").unwrap_or_default().into_iter();
        let of_webhooks = webhooks.filter_map(|it| {
            Some(Self {
                is_vital: it["failurePolicy"] != "Ignore",
                ..Self::deserialize(&it["clientConfig"]["service"]).ok()?
            })
        });
        of_webhooks.chain(object.data().get("/spec/service").map(|it| Self { is_vital: true, ..it })).collect()
    }
}

/// What kube-proxy's ConfigMap says.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ProxySettings {
    pub is_ipvs: bool,
    pub masquerades_all: bool,
    /// Whether it tells pods' packets from others, and so masquerades the others' connections to cluster addresses.
    pub knows_pods: bool,
    pub limits_node_ports: bool,
}

impl ProxySettings {
    pub fn read(object: &Object) -> Option<Self> {
        let all: Value = serde_saphyr::from_str(&object.data().get::<String>("/data/config.conf")?).ok()?;
        let text = |key: &str| all[key].as_str().unwrap_or_default();
        let mode = if text("mode").is_empty() { "iptables" } else { text("mode") };
        Some(Self {
            is_ipvs: mode == "ipvs",
            masquerades_all: all[mode]["masqueradeAll"] == true,
            knows_pods: !text("clusterCIDR").is_empty() || !["", "ClusterCIDR"].contains(&text("detectLocalMode")),
            limits_node_ports: all["nodePortAddresses"]
                .as_array()
                .is_some_and(|it| it.iter().any(|it| it != "primary")),
        })
    }
}
