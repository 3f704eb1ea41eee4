//! The nodes of a dumped cluster. Each joins what Kubernetes' Node and Calico's say of one machine.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::Value;

use super::keyed::{items, json, text};
use super::objects::State;
use crate::calico::Tunnel;
use crate::calico::kinds::values::LinkAddress;
use crate::format::kubernetes::{CALICO, Object};
use crate::value::{Family, Name};

pub(crate) struct Machine<'a> {
    /// Kubernetes' name for it, if it has a Node there.
    pub name: Name,
    pub object: &'a Object,
    /// Each is null if the dump lacks it.
    pub kubernetes: Value,
    pub calico: Value,
}

impl Machine<'_> {
    /// A field of Calico's `spec.bgp`, which on the Kubernetes datastore is that annotation.
    pub(crate) fn bgp<T: std::str::FromStr>(&self, field: &str, annotation: &str) -> Option<T> {
        match &self.calico["spec"]["bgp"][field] {
            Value::Null => text(&self.kubernetes["metadata"]["annotations"][annotation]).parse().ok(),
            Value::String(text) => text.parse().ok(),
            other => other.to_string().parse().ok(),
        }
    }

    /// The address that calico-node has registered.
    pub(crate) fn link(&self, family: Family) -> Option<LinkAddress> {
        match family {
            Family::V4 => self.bgp("ipv4Address", "projectcalico.org/IPv4Address"),
            Family::V6 => self.bgp("ipv6Address", "projectcalico.org/IPv6Address"),
        }
    }

    pub(crate) fn internal_address(&self, family: Family) -> Option<IpAddr> {
        let internal = items(&self.kubernetes["status"]["addresses"]).iter().filter(|it| it["type"] == "InternalIP");
        internal.filter_map(|it| text(&it["address"]).parse().ok()).find(|address| Family::of(*address) == family)
    }

    pub(crate) fn address(&self, family: Family) -> Option<IpAddr> {
        self.link(family).map(|link| link.address).or_else(|| self.internal_address(family))
    }

    /// Its address in a tunnel of that family. Calico has none for IPIP over IPv6.
    pub(crate) fn tunnel_address(&self, tunnel: Tunnel, family: Family) -> Option<IpAddr> {
        let (pointer, annotation) = match (tunnel, family) {
            (Tunnel::Ipip, Family::V4) => ("/spec/bgp/ipv4IPIPTunnelAddr", "IPv4IPIPTunnelAddr"),
            (Tunnel::Vxlan, Family::V4) => ("/spec/ipv4VXLANTunnelAddr", "IPv4VXLANTunnelAddr"),
            (Tunnel::Vxlan, Family::V6) => ("/spec/ipv6VXLANTunnelAddr", "IPv6VXLANTunnelAddr"),
            _ => return None,
        };
        let annotated = &self.kubernetes["metadata"]["annotations"][format!("projectcalico.org/{annotation}")];
        text(self.calico.pointer(pointer).unwrap_or(annotated)).parse().ok()
    }

    /// A field of what its kubelet reports in `status.nodeInfo`.
    pub(crate) fn reported(&self, field: &str) -> &str {
        text(&self.kubernetes["status"]["nodeInfo"][field])
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.reported("operatingSystem") == "windows"
    }
}

/// By name.
pub(crate) fn machines(live: &State) -> Vec<Machine<'_>> {
    let mut all = BTreeMap::new();
    for object in live.of_kind("", "Node").chain(live.of_kind(CALICO, "Node")) {
        let fields = json(object);
        let link = items(&fields["spec"]["orchRefs"]).iter().find(|it| it["orchestrator"] == "k8s");
        let Ok(name) = link.and_then(|it| it["nodeName"].as_str()).unwrap_or(object.name()).parse::<Name>() else {
            continue;
        };
        let blank = || Machine { name: name.clone(), object, kubernetes: Value::Null, calico: Value::Null };
        let machine = all.entry(name.clone()).or_insert_with(blank);
        *if object.group() == CALICO { &mut machine.calico } else { &mut machine.kubernetes } = fields;
    }
    all.into_values().collect()
}
