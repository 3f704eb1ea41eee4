//! A stand-in for Calico's CNI plugin, beside the real reference plugins.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::Node;

/// The range from which the stand-in gives pods their addresses.
pub const POD_RANGE: &str = "192.0.2.0/24";

const LOG: &str = "/lab/cni-calls";

/// One call of the stand-in by libcni.
#[derive(Debug)]
pub struct Call {
    /// `ADD`, `DEL` or `CHECK`.
    pub command: String,
    /// The pairs in `CNI_ARGS`, such as `K8S_POD_NAME`.
    pub arguments: BTreeMap<String, String>,
    /// The configuration on its standard input.
    pub configuration: Value,
}

/// A `calico` that logs its call and lets the real `ptp` plugin make the interface for the rest of the chain.
///
/// As with Calico, the pod's default route leads to its node.
pub fn plugin() -> String {
    format!(
        r#"#!/bin/sh
set -e
[ "$CNI_COMMAND" != VERSION ] || exec /usr/lib/cni/ptp
input=$(cat)
printf %s "$input" | jq -c '[env.CNI_COMMAND, env.CNI_ARGS // "", .]' >>{LOG}
printf %s "$input" |
  jq '{{cniVersion, name, type: "ptp"}} |
    .ipam = {{type: "host-local", subnet: "{POD_RANGE}", routes: [{{dst: "0.0.0.0/0"}}]}}' |
  CNI_PATH=/usr/lib/cni /usr/lib/cni/ptp
"#
    )
}

/// Puts the stand-in and Debian's `loopback`, `portmap` and `bandwidth` into `/opt/cni/bin`.
pub fn install(node: &Node) {
    node.write("/opt/cni/bin/calico", plugin(), 0o755);
    node.shell("ln -s /usr/lib/cni/{loopback,portmap,bandwidth} /opt/cni/bin/");
}

/// The calls so far, oldest first.
pub fn calls(node: &Node) -> Vec<Call> {
    let call = |line| {
        let (command, arguments, configuration): (String, String, Value) =
            serde_json::from_str(line).expect("the stand-in logs JSON");
        let pairs = arguments.split(';').filter_map(|pair| pair.split_once('='));
        let arguments = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Call { command, arguments, configuration }
    };
    let log = if node.exists(LOG) { node.read(LOG) } else { String::new() };
    log.lines().map(call).collect()
}
