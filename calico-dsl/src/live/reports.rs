//! Makes objects of what BIRD and calicoctl print only as text.

use std::net::IpAddr;

use serde_json::{Map, Value, json};

use crate::calico::kinds::API_VERSION;
use crate::value::Cidr;

/// The sessions in BIRD's `show protocols`, as a CalicoNodeStatus lists them.
pub(super) fn sessions(protocols: &str) -> Value {
    let session = |line: &str| {
        let [name, "BGP", _table, _state, _since, ref info @ ..] = Vec::from_iter(line.split_whitespace())[..] else {
            return None;
        };
        Some(json!({ "peerIP": neighbour(name)?, "state": info.join(" ") }))
    };
    protocols.lines().filter_map(session).collect()
}

/// The address in a session's name, such as `Mesh_10_0_0_1` or `Node_fd00__1_port_180`.
fn neighbour(session: &str) -> Option<IpAddr> {
    let spelt = session.split_once('_')?.1.split("_port_").next()?;
    [".", ":"].iter().find_map(|separator| spelt.replace('_', separator).parse().ok())
}

/// The IPAMBlocks in `calicoctl ipam check --show-all-ips`. On etcd no command prints them as objects.
pub(super) fn blocks(report: &str) -> Vec<Value> {
    let block = |text: &str| {
        let (range, affinity) = text.lines().next()?.split_once(" affinity=")?;
        let range: Cidr = range.parse().ok()?;
        let (mut allocations, mut attributes) = (Vec::new(), Vec::new());
        for (address, said) in text.lines().filter_map(|line| line.trim().split_once(" allocated; attrs ")) {
            let ordinal = range.offset_of(address.parse().ok()?)?.try_into().ok()?;
            allocations.resize(allocations.len().max(ordinal), None);
            allocations.push(Some(attributes.len()));
            let extra = said.split_once(" Extra:").and_then(|(_, rest)| rest.split(" Alternate:").next());
            let pairs = extra.unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
            attributes
                .push(json!({ "secondary": Map::from_iter(pairs.map(|(key, value)| (key.into(), value.into()))) }));
        }
        let affinity = affinity.strip_suffix(':').filter(|it| *it != "<none>");
        let spec = json!({ "cidr": range, "affinity": affinity, "allocations": allocations, "attributes": attributes });
        let name = range.to_string().replace(['.', ':', '/'], "-");
        Some(json!({ "apiVersion": API_VERSION, "kind": "IPAMBlock", "metadata": { "name": name }, "spec": spec }))
    };
    report.split("\n IPAM block ").skip(1).filter_map(block).collect()
}
