//! Ansible's inventories in their three notations, and the variables that Kubespray gives a meaning.

pub(super) mod ini;
pub(super) mod list;
mod pattern;
pub(super) mod tree;
pub(super) mod vars_files;

use std::net::IpAddr;

use serde::Deserialize;

use super::graph::Graph;
use super::problem::{self, SYNTAX};
use super::reader::{HostData, Reader, node_name};
use super::store::Store;
use super::typed::{resolved, unusable};
use crate::rule::{Diagnostic, Origin};

pub(super) fn host_data(reader: &mut Reader<'_>) -> HostData {
    const OVERRIDE: &str = "kube_override_hostname";
    let is_own = reader.value(OVERRIDE).is_some_and(|value| value.reference() == Some("inventory_hostname"));
    let name = if reader.is_set(OVERRIDE) && !is_own {
        reader.parse(OVERRIDE, node_name)
    } else {
        reader.own_name("`kube_override_hostname`")
    };
    let (first, stated) = match reader.value("ip") {
        Some(_) => (reader.address("ip"), true),
        None => (connection_address(reader), false),
    };
    HostData {
        name,
        addresses: [first, reader.ipv6_address("ip6", first.filter(|_| stated))],
        as_number: reader.as_number("local_as"),
        labels: reader.labels("node_labels"),
    }
}

/// What Ansible connects to, if that is an address and not a name.
fn connection_address(reader: &mut Reader<'_>) -> Option<IpAddr> {
    let mut has_variable = false;
    for variable in ["ansible_host", "ansible_ssh_host"] {
        let Some(value) = reader.value(variable) else { continue };
        let text = value.text().trim();
        // Digits and dots are a mistyped address, not a name.
        let is_numeric = text.contains('.') && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        if is_numeric || text.parse::<IpAddr>().is_ok() || resolved(value).is_err() {
            return reader.address(variable);
        }
        has_variable = true;
    }
    let address = reader.inventory_name().parse().ok().filter(|_| !has_variable);
    if address.is_none() && !reader.is_set("ip6") {
        reader.report_no_address("`ip`, or `ansible_host` to an address, or `ip6`");
    }
    address
}

/// Ansible takes `ansible_group_priority` from the inventory file alone, not from `group_vars`.
pub(super) fn read_priorities(store: &Store, graph: &mut Graph) -> Result<(), Diagnostic> {
    const PRIORITY: &str = "ansible_group_priority";
    for group in graph.groups.values_mut() {
        if let Some((key, value)) = group.variables.iter().rev().find_map(|id| store.get(*id).entry(PRIORITY)) {
            group.priority = Some(i64::deserialize(value).map_err(|mismatch| unusable(key, PRIORITY, mismatch))?);
        }
    }
    Ok(())
}

/// Names are printed, so a misplaced `password=..` must not become one.
fn name(text: &str, origin: impl FnOnce() -> Origin) -> Result<&str, Diagnostic> {
    if text.is_empty() || text.contains(|character: char| character == '=' || character <= ' ') {
        return Err(problem::at(origin(), &SYNTAX, "expected the name of a host or a group, without spaces or `=`"));
    }
    Ok(text)
}
