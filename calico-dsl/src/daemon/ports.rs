//! Finds a daemon's port that another daemon, Calico or the kubelet takes on the same host.

use std::fmt::Display;
use std::net::IpAddr;

use super::description::Description;
use crate::calico::common::claims::{InstallsPlugin, RunsNodePods, RunsNodeUnit};
use crate::calico::members::Labels;
use crate::calico::{RegistersLabels, ports};
use crate::format::container::{Binding, Port};
use crate::format::kubernetes::PodSettings;
use crate::ip;
use crate::model::pass::Claim;
use crate::model::{ClusterContext, HostContext, KubeletPorts, Listener, Publisher};
use crate::rule::{Rule, rules};

rules! {
    CLASH = error(
        "port-clash",
        "two programs of a host listen on one port",
        "give the daemon another port, or each of the two an address of its own",
        "bind(2), `EADDRINUSE`",
    );
    MAY_CLASH = refusal(
        "port-clash-with-pod",
        "a pod that may run on the same host listens on this port too",
        "give the daemon another port, or keep the pods apart with `PodSettings::with_node_selector`",
        "bind(2), `EADDRINUSE`; the scheduler knows nothing of a unit's ports",
    );
}

/// A port that something else takes.
struct Other {
    port: Port,
    owner: String,
    rule: &'static Rule,
}

impl Other {
    fn new(port: Port, owner: impl Display, is_certain: bool) -> Self {
        Self { port, owner: owner.to_string(), rule: if is_certain { &CLASH } else { &MAY_CLASH } }
    }

    fn of_daemon(claim: &Claim<Listener>) -> Self {
        Self::new(claim.port.clone(), format_args!("`{}`", claim.field), claim.placement.is_none())
    }

    fn of_calico(taken: ports::Taken) -> Self {
        Self::new(taken.port, taken.purpose, !taken.is_typhas)
    }

    fn of_kubelet(ports: &KubeletPorts) -> [Self; 2] {
        let health = Port::tcp(ports.health).at(ip!("127.0.0.1"));
        [Self::new(Port::tcp(ports.api), "the kubelet", true), Self::new(health, "the kubelet's health", true)]
    }
}

/// Whether both would bind one socket. `is_hosts` tells whether an address is the host's own.
fn overlap(a: &Port, b: &Port, is_hosts: impl Fn(IpAddr) -> bool) -> bool {
    (a.transport, a.number) == (b.transport, b.number)
        && match (a.binding, b.binding) {
            (Binding::All, _) | (_, Binding::All) | (Binding::Host, Binding::Host) => true,
            (Binding::Address(a), Binding::Address(b)) => a == b,
            (Binding::Host, Binding::Address(address)) | (Binding::Address(address), Binding::Host) => {
                !address.is_loopback() && is_hosts(address)
            }
        }
}

impl Description {
    /// `placement` is given for a DaemonSet.
    pub(super) fn publish_ports(&self, publisher: &mut Publisher<'_>, placement: Option<&PodSettings>) {
        for port in self.ports.iter().cloned() {
            publisher.claim(Listener { daemon: self.declaration.name, port, placement: placement.cloned() });
        }
    }

    /// For a unit, or for a static pod on the host's network.
    pub(super) fn check_ports_on_host(&self, context: &mut HostContext<'_>, is_pod: bool) {
        if self.ports.is_empty() {
            return;
        }
        let (cluster, name, node) = (context.cluster(), self.declaration.name, context.get::<RunsNodeUnit>());
        // Where no kubelet is planned, any host may be a Kubernetes node.
        let is_node = is_pod || context.get::<KubeletPorts>().is_some() || context.get::<InstallsPlugin>().is_some();
        let may_be_node = is_node
            || (cluster.in_roles::<KubeletPorts>().next().is_none() && !node.is_some_and(|node| node.is_outside));
        let has_calico = node.is_some() || (may_be_node && cluster.get::<RunsNodePods>().is_some());

        let mut others = Vec::new();
        if has_calico {
            let taken = ports::taken(cluster, context.all()).into_iter();
            others.extend(taken.filter(|taken| may_be_node || !taken.is_typhas).map(Other::of_calico));
        }
        if is_node || (may_be_node && has_calico) {
            others.extend(Other::of_kubelet(context.get().unwrap_or(&KubeletPorts::USUAL)));
        }
        // Of two daemons of the host's roles, the later one reports the clash.
        let earlier = context.in_order_of_roles::<Claim<Listener>>().take_while(|claim| claim.daemon != name);
        let of_pods = cluster.all::<Claim<Listener>>().filter(|claim| {
            let is_near = may_be_node && self.ports.iter().any(|port| port.number == claim.port.number);
            claim.placement.as_ref().is_some_and(|pods| is_near && admits(pods, context))
        });
        others.extend(earlier.chain(of_pods).map(Other::of_daemon));
        for (rule, detail) in self.clashes(&others, |address| context.host().address() == address) {
            context.report(rule, detail);
        }
    }

    /// For a DaemonSet on the hosts' network. Each unit and static pod checks itself against it.
    pub(super) fn check_ports_on_nodes(&self, context: &mut ClusterContext<'_>, placement: &PodSettings) {
        let cluster = context.cluster();
        let mut others: Vec<_> = ports::taken(cluster, cluster.in_roles()).into_iter().map(Other::of_calico).collect();
        others.extend(Other::of_kubelet(cluster.in_roles().next().unwrap_or(&KubeletPorts::USUAL)));
        let is_apart = |other: &PodSettings| {
            let mut pairs =
                other.node_selector.iter().flat_map(|a| placement.node_selector.iter().map(move |b| (a, b)));
            pairs.any(|(a, b)| a.key() == b.key() && a != b)
        };
        let earlier = cluster.all::<Claim<Listener>>().take_while(|claim| claim.daemon != self.declaration.name);
        others.extend(earlier.filter(|claim| !claim.placement.as_ref().is_some_and(is_apart)).map(Other::of_daemon));
        for (rule, detail) in self.clashes(&others, |address| cluster.hosts().any(|host| host.address() == address)) {
            context.report(rule, detail);
        }
    }

    /// For each of the daemon's ports, its first clash.
    fn clashes(&self, others: &[Other], is_hosts: impl Fn(IpAddr) -> bool) -> Vec<(&'static Rule, String)> {
        let clash = |port: &Port| {
            let other = others.iter().find(|other| overlap(port, &other.port, &is_hosts))?;
            Some((other.rule, format!("{port} is taken by {}", other.owner)))
        };
        self.ports.iter().filter_map(clash).collect()
    }
}

fn admits(pods: &PodSettings, context: &HostContext<'_>) -> bool {
    let labels = Labels::new(context.host(), context.get::<RegistersLabels>(), context.get());
    pods.admits(|key| labels.get(key))
}
