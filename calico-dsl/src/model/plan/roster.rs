//! Merges the hosts of all roles into one list, and checks them against each other.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};

use indexmap::IndexSet;

use crate::model::Host;
use crate::model::nodes::Assignment;
use crate::rule::{Diagnostic, rules};
use crate::value::{Family, Name};

rules! {
    DUPLICATE_NAME = error(
        "duplicate-name",
        "two hosts have one name",
        "rename one, or if they are one machine in two roles, give both roles the same `Host`",
        "Calico and Kubernetes key a node by its name",
    );
    DUPLICATE_ADDRESS = error(
        "duplicate-address",
        "two hosts have one address",
        "correct one of them",
        "calico-node exits at start-up if another node has its address (`node/pkg/lifecycle/startup`)",
    );
    LOCAL_ADDRESS = refusal(
        "host-address-local",
        "other nodes cannot route to a loopback or link-local address",
        "give the host its address on the cluster's network",
        "The kubelet does not take one for `--node-ip` (`pkg/kubelet/kubelet_node_status.go`)",
    );
    NO_HOSTS = warning(
        "no-hosts",
        "the cluster has roles but no hosts, so no host's files are planned",
        "give a role its hosts with `on`, or check the inventory's groups",
        "An empty group is valid in an inventory",
    );
    BAD_HOST = error(
        "bad-host",
        "a host has a setting that Calico or Kubernetes would refuse",
        "correct that setting where the `Host` is declared, or in the inventory",
        "Calico's validator for `Node` (`libcalico-go/lib/validator/v3`)",
    );
}

/// Every host once, by name.
pub(super) struct Roster {
    pub entries: Vec<Entry>,
    /// The combinations of roles that hosts have, as places in the list of assignments.
    pub role_sets: IndexSet<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    assignment: u32,
    index: u32,
    pub role_set: u32,
}

impl Entry {
    pub(super) fn host(self, assignments: &[Assignment]) -> &Host {
        &assignments[self.assignment as usize].hosts[self.index as usize]
    }
}

impl Roster {
    /// `fields` names the cluster's field that holds each assignment.
    pub(super) fn new(assignments: &[Assignment], fields: &[&str], findings: &mut Vec<Diagnostic>) -> Self {
        let mut all: Vec<(&Host, Entry)> = Vec::new();
        for (assignment, each) in (0..).zip(assignments) {
            all.extend(
                each.hosts.iter().zip(0..).map(|(host, index)| (host, Entry { assignment, index, role_set: 0 })),
            );
        }
        all.sort_by_key(|(host, _)| host.name());

        let mut roster = Self { entries: Vec::with_capacity(all.len()), role_sets: IndexSet::new() };
        let (mut roles, mut reported) = (Vec::new(), HashMap::new());
        for same_name in all.chunk_by(|a, b| a.0.name() == b.0.name()) {
            let (first, entry) = same_name[0];
            roles.clear();
            for (host, Entry { assignment, .. }) in same_name {
                let assignment = *assignment as usize;
                let is_repeat = roles.last().is_some_and(|last: &usize| fields[*last] == fields[assignment]);
                if is_repeat || *host != first {
                    let detail = format_args!("`{}` is also declared at {}", first.name(), first.origin());
                    findings.push(host.locate(Diagnostic::new(&DUPLICATE_NAME, detail)));
                } else {
                    roles.push(assignment);
                }
            }
            let role_set = match roster.entries.last() {
                Some(last) if roster.role_sets[last.role_set as usize] == roles => last.role_set,
                _ => roster.role_sets.insert_full(roles.clone()).0 as u32,
            };
            roster.entries.push(Entry { role_set, ..entry });
            for problem in first.problems() {
                // One bad group variable is one finding, however many hosts inherit it.
                let at =
                    *reported.entry((problem.code(), problem.detail(), problem.origin())).or_insert(findings.len());
                match findings.get_mut(at) {
                    Some(known) => known.add_hosts(problem.host().is_some().into()),
                    None => findings.push(problem.clone()),
                }
            }
            if !first.problems().iter().any(Diagnostic::is_error) {
                findings.extend(fault(first).map(|fault| first.locate(Diagnostic::new(&BAD_HOST, fault))));
            }
        }
        roster.check_addresses(assignments, findings);
        if all.is_empty() && !assignments.is_empty() {
            findings.push(Diagnostic::new(&NO_HOSTS, ""));
        }
        roster
    }

    fn check_addresses(&self, assignments: &[Assignment], findings: &mut Vec<Diagnostic>) {
        let hosts = self.entries.iter().map(|entry| entry.host(assignments));
        let mut addresses: Vec<_> =
            hosts.flat_map(|host| host.addresses().map(move |address| (address, host))).collect();
        addresses.retain(|(address, _)| !address.is_unspecified());
        addresses.sort_by_key(|(address, _)| *address);
        let mut local = addresses.iter().filter(|(address, _)| is_local(*address));
        if let Some((address, host)) = local.next() {
            let mut finding = host.locate(Diagnostic::new(&LOCAL_ADDRESS, address));
            finding.add_hosts(local.count());
            findings.push(finding);
        }
        for same in addresses.chunk_by(|a, b| a.0 == b.0) {
            let (address, first) = same[0];
            for (_, host) in &same[1..] {
                let detail = format_args!("{address} is also that of `{}` ({})", first.name(), first.origin());
                findings.push(host.locate(Diagnostic::new(&DUPLICATE_ADDRESS, detail)));
            }
        }
    }
}

fn is_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_loopback() || address.is_link_local(),
        IpAddr::V6(address) => address.is_loopback() || address.is_unicast_link_local(),
    }
}

fn fault(host: &Host) -> Option<String> {
    if host.name().as_str().len() > 253 {
        return host.name().as_str().parse::<Name>().err().map(|error| error.to_string());
    }
    if let Some(address) = host
        .addresses()
        .find(|address| address.is_unspecified() || address.is_multicast() || *address == Ipv4Addr::BROADCAST)
    {
        return Some(format!("{address} is not the address of one machine"));
    }
    if host.as_number().is_some_and(|number| number.get() == 0) {
        return Some("AS 0 is reserved".to_owned());
    }
    if let Some(id) = host.router_id().filter(|id| id.is_ipv6() || id.is_unspecified()) {
        return Some(format!("the router id {id} must have the form of an IPv4 address, other than 0.0.0.0"));
    }
    Family::BOTH.into_iter().find_map(|family| {
        let subnet = host.subnet(family)?;
        let is_inside = host.address_of(family).is_some_and(|address| subnet.contains(address));
        (!is_inside).then(|| format!("it has no address in its subnet {subnet}"))
    })
}
