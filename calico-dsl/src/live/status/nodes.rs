//! Whether each planned host has registered, is ready and has its addresses.

use std::collections::HashMap;

use super::rules::{NODE_DOWN, NODE_MISSING, NODE_UNPLANNED, TUNNEL_ADDRESS, VERSION};
use super::{NodeRow, Report, Subject};
use crate::calico::kinds::pool::AllowedUse;
use crate::calico::members::{Members, Membership};
use crate::calico::{Addressing, Backend, Tunnel};
use crate::format::kubernetes::CALICO;
use crate::state::keyed::{condition, text};
use crate::state::machines::Machine;
use crate::state::running::release_in;
use crate::value::Family;

pub(super) fn check(subject @ Subject { plan, live, found }: Subject<'_>, report: &mut Report) {
    let cluster = plan.cluster();
    // On etcd, only Calico's own Nodes tell what calico-node has registered.
    let is_on_etcd = found.running.datastore().is_some_and(|it| it != "kubernetes");
    let sees = [live.mentions("", "Node"), live.mentions(if is_on_etcd { CALICO } else { "" }, "Node")];
    if sees != [true; 2] {
        report.unseen(if sees[0] { "Calico's Nodes" } else { "the Nodes" });
    }
    for (_, host, membership) in cluster.get::<Members>().into_iter().flat_map(|members| members.nodes(cluster)) {
        let (name, machine) = (host.name(), subject.machine(host.name().as_str()));
        report.nodes.insert(name.clone(), NodeRow::default());
        let addresses: Vec<_> = Family::BOTH.iter().filter_map(|it| Some(machine?.link(*it)?.address)).collect();
        if sees[0] && membership.is_kubernetes_node && machine.is_none_or(|it| it.kubernetes.is_null()) {
            report.on(name, &NODE_MISSING, "Kubernetes has no Node of that name");
        } else if sees[1] && addresses.is_empty() && cluster.get() != Some(&Backend::PolicyOnly) {
            report.on(name, &NODE_MISSING, "calico-node has stated no address there, so it has never started");
        }
        report.row(name, |row| row.addresses = addresses);
        machine.inspect(|machine| conditions(machine, membership, report));
    }
    for machine in found.machines.iter().filter(|it| !it.is_windows()) {
        if cluster.hosts().len() > 0 && cluster.position(machine.name.as_str()).is_none() {
            report.on(&machine.name, &NODE_UNPLANNED, "");
        }
        // A kubelet may be older than its cluster, and never newer.
        let kubelet = release_in(machine.reported("kubeletVersion"));
        let planned = cluster.attribute.kubernetes;
        if let Some(runs) = kubelet.filter(|runs| runs.line() > planned.line()) {
            report.on(
                &machine.name,
                &VERSION,
                format_args!("the kubelet is {runs} where Kubernetes {planned} is planned"),
            );
        }
    }
    if let Some(runs) = found.running.reported_version().filter(|runs| subject.is_other_release(*runs)) {
        report.find(&VERSION, format_args!("Calico reports {runs} where {} is planned", found.calico));
    }
    tunnels(subject, report);
}

fn conditions(machine: &Machine<'_>, membership: Membership, report: &mut Report) {
    let [ready, network] = ["Ready", "NetworkUnavailable"].map(|it| condition(&machine.kubernetes, it));
    // The Node of a host outside Kubernetes has no kubelet.
    if membership.is_outside || machine.reported("kubeletVersion").is_empty() {
        return;
    }
    for (said, subject, good) in [(ready, "its kubelet", "True"), (network, "its network", "False")] {
        if said["status"].as_str().is_some_and(|status| status != good) {
            report.on(&machine.name, &NODE_DOWN, format_args!("{subject}: {}", text(&said["message"])));
        }
    }
    report.row(&machine.name, |row| {
        row.is_kubelet_ready = ready["status"].as_str().map(|status| status == "True");
        // calico-node sets this when it starts and when it stops. Its pod, if it has one, tells more.
        row.is_calico_ready = network["status"].as_str().map(|status| status == "False");
    });
}

fn tunnels(subject @ Subject { plan, .. }: Subject<'_>, report: &mut Report) {
    let (Some(addressing), mut owners) = (plan.cluster().get::<Addressing>(), HashMap::new()) else { return };
    let registered = report.nodes.iter().filter(|(_, row)| !row.addresses.is_empty());
    let machines: Vec<_> = registered.filter_map(|(name, _)| subject.machine(name.as_str())).collect();
    for (tunnel, family) in [(Tunnel::Ipip, Family::V4), (Tunnel::Vxlan, Family::V4), (Tunnel::Vxlan, Family::V6)] {
        let pools: Vec<_> = addressing
            .pools_of(family)
            .filter(|it| it.tunnel() == tunnel && it.allows(AllowedUse::Tunnel) && !it.is_disabled())
            .collect();
        // Only a pool for all nodes makes sure of an address.
        let is_due = pools.iter().any(|it| it.node_selector().is_none_or(|selector| selector.as_str() == "all()"));
        for machine in &machines {
            let Some(address) = machine.tunnel_address(tunnel, family) else {
                if is_due {
                    report.on(&machine.name, &TUNNEL_ADDRESS, format_args!("it has none for {family}"));
                }
                continue;
            };
            report.row(&machine.name, |row| row.tunnel_addresses.push(address));
            if let Some(other) = owners.insert(address, &machine.name) {
                report.on(&machine.name, &TUNNEL_ADDRESS, format_args!("{address} is also that of `{other}`"));
            } else if is_due && !addressing.pools_of(family).any(|pool| pool.cidr().contains(address)) {
                report.on(&machine.name, &TUNNEL_ADDRESS, format_args!("{address} is in no planned pool"));
            }
        }
    }
}
