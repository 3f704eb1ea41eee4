//! Checks each peer against the hosts: whether it makes sessions, and whether they can come up.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::net::IpAddr;

use super::reach;
use super::reflector::RouteReflector;
use super::routing::Peer;
use super::rules::NEVER_UP;
use super::topology::{Session, Topology};
use crate::calico::members::Members;
use crate::calico::pool::{Addressing, ClusterNetwork};
use crate::model::{ClusterContext, Host};
use crate::rule::{Rule, rules};
use crate::value::{AsNumber, Family, RangeMap};

rules! {
    NO_SUCH_NODE = error(
        "bgp-no-such-node",
        "a BGP setting is for a host that does not run calico-node",
        "correct the name, or give the host's role a `CalicoNode`",
        "confd ignores a peer or a reflector whose node does not exist",
    );
    IDLE_PEER = warning(
        "bgp-peer-selects-nothing",
        "a peer's selector matches no host, so it makes no session",
        "correct the selector or the hosts' labels",
        "Selectors match the labels of Calico's `Node` resources",
    );
    UNKNOWN_LABEL = warning(
        "bgp-unknown-label",
        "a peer's selector reads a label that no host declares",
        "correct the selector, or declare the label with `Host::with_label`",
        "Selectors match the labels of Calico's `Node` resources",
    );
    SAME_ADDRESS = refusal(
        "bgp-peers-share-address",
        "two peers have one address, and either disagree about its AS number or select the same node, which then uses \
         only one of the two",
        "correct one of the addresses, or merge the two peers into one `BgpPeer`",
        "`updatePeersV1` in `confd/pkg/backends/calico/client.go` keeps one session for each address",
    );
    OTHER_RACK = warning(
        "bgp-router-of-other-rack",
        "these hosts peer with a router that seems to belong to another rack",
        "correct the peer or the hosts' labels; if the peering is meant, name the gateway to the router with \
         `BgpPeer::with_gateway`, or waive this",
        "A rack's router expects sessions from the hosts of its own subnet",
    );
    ODD_AS = warning(
        "bgp-as-differs",
        "these hosts have another AS number than the other hosts that peer with the same router, so the router is \
         likely to refuse them",
        "declare one AS number for all of the router's hosts with a `Rack`, or set it on these hosts with \
         `Host::with_as_number`",
        "A router closes a session whose AS is not the one that it expects (RFC 4271, 6.2)",
    );
}

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let (Some(members), Some(topology)) = (cluster.get::<Members>(), Topology::of(cluster)) else { return };
    let idle = cluster
        .per_host::<RouteReflector>()
        .enumerate()
        .filter(|(at, reflector)| reflector.is_some() && !members.runs_on(*at));
    context.report_hosts(idle.map(|(at, _)| cluster.host(at)), &NO_SUCH_NODE, "`RouteReflector`");
    for (peer, host) in topology.hostless.iter().filter_map(|peer| Some((peer, peer.spec.node.as_ref()?))) {
        report(context, peer, &NO_SUCH_NODE, format_args!("names `{host}`"));
    }
    let site = Site::new(context, &topology);
    for (session, peer) in site.peered() {
        if let Some(key) = session.unknown_key {
            report(context, peer, &UNKNOWN_LABEL, format_args!("selects by `{key}`"));
        } else if !topology.is_live(session) && !topology.groups.all.is_empty() {
            report(context, peer, &IDLE_PEER, "");
        }
        if topology.is_live(session) {
            site.check_session(context, session, peer);
        }
    }
    site.check_addresses(context);
    reach::check(context, &topology);
}

fn report(context: &mut ClusterContext<'_>, peer: &Peer, rule: &'static Rule, words: impl Display) {
    let detail = format!("the peer `{}` {words}", peer.metadata.name);
    context.in_field(peer.field, |context| context.report(rule, detail.trim_end()));
}

fn report_hosts<'h>(
    context: &mut ClusterContext<'_>,
    peer: &Peer,
    hosts: impl Iterator<Item = &'h Host>,
    rule: &'static Rule,
    words: impl Display,
) {
    let name = &peer.metadata.name;
    context
        .in_field(peer.field, |context| context.report_hosts(hosts, rule, format_args!("the peer `{name}` {words}")));
}

/// The topology, with what is looked up for each of its sessions.
struct Site<'a> {
    topology: &'a Topology<'a>,
    /// The nodes' subnets.
    subnets: RangeMap<()>,
    stated_as_numbers: HashSet<AsNumber>,
    /// For each group, the sessions with other nodes that its own peers declare.
    declared: Vec<Vec<&'a Session<'a>>>,
    /// Whether nodes get an address of each family, even where none is stated.
    detects: [bool; 2],
}

impl<'a> Site<'a> {
    fn new(context: &ClusterContext<'_>, topology: &'a Topology<'a>) -> Self {
        let hosts = topology.hosts(0..topology.groups.len());
        let mut subnets: Vec<_> =
            hosts.flat_map(|host| Family::BOTH.map(|family| host.subnet(family))).flatten().collect();
        subnets.dedup();
        let addressing = context.get::<Addressing>();
        let mut declared = vec![Vec::new(); topology.groups.len()];
        for session in topology.sessions.iter().filter(|it| it.peer.is_some() && topology.router(it.ends[1]).is_none())
        {
            topology.members(session.ends[0]).iter().for_each(|group| declared[*group].push(session));
        }
        Self {
            topology,
            subnets: subnets.into_iter().map(|subnet| (subnet, ())).collect(),
            stated_as_numbers: topology.groups.all.iter().filter_map(|group| group.as_number).collect(),
            declared,
            // Where pods have the family, a host that can get no address in it is an error of its own.
            detects: Family::BOTH.map(|family| addressing.is_some_and(|addressing| addressing.gives_pods(family))),
        }
    }

    fn peered(&self) -> impl Iterator<Item = (&'a Session<'a>, &'a Peer)> {
        self.topology.sessions.iter().filter_map(|session| Some((session, session.peer?)))
    }

    fn near_hosts(&self, session: &Session<'_>) -> impl Iterator<Item = &'a Host> {
        self.topology.hosts(self.topology.members(session.ends[0]).iter().copied())
    }

    fn check_session(&self, context: &mut ClusterContext<'_>, session: &Session<'_>, peer: &Peer) {
        let (topology, far) = (self.topology, session.ends[1]);
        if topology.router(far).is_none() && !peer.spec.has_reverse() && !self.is_answered(session) {
            report(context, peer, &NEVER_UP, "has no reverse peering, and no other peer leads back");
        }
        let Some(address) = peer.spec.address() else { return };
        let family = Family::of(address);
        if !self.detects[family as usize] {
            let lacking = self.near_hosts(session).filter(|host| host.address_of(family).is_none());
            report_hosts(
                context,
                peer,
                lacking,
                &NEVER_UP,
                format_args!("is at {address}, and these hosts have no {family} address"),
            );
        }
        match topology.members(far) {
            [node] => self.check_node(context, session, peer, *node),
            _ => self.check_router(context, session, peer, address),
        }
    }

    /// Whether a peer of the far nodes declares the other half of the session.
    fn is_answered(&self, session: &Session<'_>) -> bool {
        let [near, far] = session.ends.map(|side| self.topology.members(side));
        let leads_back = |other: &&Session<'_>| {
            let targets = self.topology.members(other.ends[1]);
            let (few, many) = if near.len() < targets.len() { (near, targets) } else { (targets, near) };
            few.iter().any(|group| many.binary_search(group).is_ok())
        };
        far.iter().any(|group| self.declared[*group].iter().any(leads_back))
    }

    /// For a peer whose address is that of a node.
    fn check_node(&self, context: &mut ClusterContext<'_>, session: &Session<'_>, peer: &Peer, node: usize) {
        let (topology, spec) = (self.topology, &peer.spec);
        let (name, own_as) = (topology.groups.hosts(node)[0].name(), topology.as_of(node));
        // A peer of the node's own may give it another AS in this session.
        let has_stand_in =
            self.declared[node].iter().filter_map(|it| it.peer).any(|it| it.spec.local_as_number.is_some());
        if topology.members(session.ends[0]) == [node] {
            report(context, peer, &NEVER_UP, format_args!("leads from `{name}` to itself"));
        } else if let Some(stated) = spec.as_number.filter(|stated| *stated != own_as && !has_stand_in) {
            report(context, peer, &NEVER_UP, format_args!("expects AS {stated} of `{name}`, which is in AS {own_as}"));
        }
        let listens = topology.routing.listen_port_of(name);
        if let Some(port) = spec.port().filter(|port| *port != listens) {
            report(context, peer, &NEVER_UP, format_args!("has the port {port}, and `{name}` listens on {listens}"));
        }
    }

    fn check_router(&self, context: &mut ClusterContext<'_>, session: &Session<'_>, peer: &Peer, address: IpAddr) {
        let (topology, spec) = (self.topology, &peer.spec);
        let mut services = context.get::<ClusterNetwork>().into_iter().flat_map(|ranges| &ranges.services);
        if let Some(range) = services.find(|range| range.contains(address)) {
            report(context, peer, &NEVER_UP, format_args!("is at {address}, in the service range {range}"));
        }
        let subnet = self.subnets.get(address).map(|(subnet, ())| *subnet);
        if let Some(subnet) = subnet.filter(|subnet| subnet.reserves(address)) {
            report(context, peer, &NEVER_UP, format_args!("is at {address}, which no machine in {subnet} can have"));
        }
        let off_link = |target: IpAddr| {
            self.near_hosts(session)
                .filter(move |host| host.subnet(Family::of(target)).is_some_and(|own| !own.contains(target)))
        };
        let near = topology.members(session.ends[0]);
        let is_for_some = near.len() < topology.groups.len();
        if spec.ttl_security == Some(1) {
            report_hosts(context, peer, off_link(address), &NEVER_UP, "allows one hop, and is outside their subnet");
        }
        if let Some(gateway) = spec.reachable_by {
            report_hosts(
                context,
                peer,
                off_link(gateway),
                &NEVER_UP,
                format_args!("has the gateway {gateway}, outside their subnet"),
            );
        } else if is_for_some && spec.ttl_security.is_none() {
            if let Some(subnet) = subnet {
                report_hosts(
                    context,
                    peer,
                    off_link(address),
                    &OTHER_RACK,
                    format_args!("is at {address}, in {subnet}"),
                );
            } else if let Some(as_number) = spec.as_number.filter(|number| self.belongs_to_others(*number, near)) {
                let unplaced = self.near_hosts(session).filter(|host| host.subnet(Family::of(address)).is_none());
                report_hosts(
                    context,
                    peer,
                    unplaced,
                    &OTHER_RACK,
                    format_args!("is in AS {as_number}, which other hosts are in and these hosts are not"),
                );
            }
        }
        if spec.local_nodes().is_some() && spec.local_as_number.is_none() {
            self.check_as_numbers(context, peer, near);
        }
    }

    /// Whether other hosts state that AS, while these all state another.
    fn belongs_to_others(&self, as_number: AsNumber, groups: &[usize]) -> bool {
        let states_another =
            |group: &usize| self.topology.groups.all[*group].as_number.is_some_and(|own| own != as_number);
        self.stated_as_numbers.contains(&as_number) && groups.iter().all(states_another)
    }

    /// A router's hosts are in its AS, or in one other, or each in one of its own.
    fn check_as_numbers(&self, context: &mut ClusterContext<'_>, peer: &Peer, near: &[usize]) {
        let topology = self.topology;
        let stated = |group: &usize| topology.groups.all[*group].as_number.filter(|own| *own != topology.cluster_as);
        let Some(example) = near.iter().filter_map(stated).max_by_key(|own| Some(*own) == peer.spec.as_number) else {
            return;
        };
        let is_internal = Some(example) == peer.spec.as_number;
        let is_odd =
            |group: &usize| topology.groups.all[*group].as_number.is_none_or(|own| is_internal && own != example);
        let odd = topology.hosts(near.iter().copied().filter(is_odd));
        report_hosts(context, peer, odd, &ODD_AS, format_args!("has other hosts in AS {example}"));
    }

    fn check_addresses(&self, context: &mut ClusterContext<'_>) {
        let mut by_address: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (session, peer) in self.peered() {
            by_address.entry(peer.spec.address()).or_default().push((session, peer));
        }
        for (address, peers) in by_address.into_iter().filter_map(|(address, peers)| Some((address?, peers))) {
            // Every link may have its own router at a link-local address.
            let is_one_router = !matches!(address, IpAddr::V4(address) if address.is_link_local());
            let mut owners = HashMap::new();
            for (session, peer) in peers.iter().filter(|_| peers.len() > 1) {
                let near = self.topology.members(session.ends[0]).iter();
                let rival = near.filter_map(|group| owners.insert(*group, *peer)).last();
                let disagrees = is_one_router && peers[0].1.spec.as_number != peer.spec.as_number;
                if let Some(other) = rival.or(disagrees.then_some(peers[0].1)) {
                    let words = format_args!("and the peer `{}` are both at {address}", other.metadata.name);
                    report(context, peer, &SAME_ADDRESS, words);
                }
            }
        }
    }
}
