//! The planned BGP sessions against those that the nodes have.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use serde_json::Value;

use super::rules::SESSION;
use super::{Report, SESSIONS, Subject, some};
use crate::calico::bgp::topology::{Session, Side, Topology};
use crate::format::kubernetes::CALICO;
use crate::state::State;
use crate::state::keyed::{items, json, text};
use crate::value::{Family, Name};

/// What BIRD says of the session with each address, or why it was not asked.
type Said = Result<HashMap<IpAddr, String>, String>;

fn is_up(state: &str) -> bool {
    state.starts_with("Established")
}

fn states<'a>(peers: impl Iterator<Item = &'a Value>) -> HashMap<IpAddr, String> {
    let mut states = HashMap::<_, String>::new();
    for (address, state) in peers.filter_map(|it| Some((text(&it["peerIP"]).parse().ok()?, text(&it["state"])))) {
        // Of two sessions with one neighbour, BIRD starts only one.
        let known = states.entry(address).or_default();
        if !is_up(known) {
            state.clone_into(known);
        }
    }
    states
}

/// By node. A CalicoNodeStatus counts if calico-node keeps it up to date.
fn reported(live: &State) -> HashMap<String, Said> {
    let kept = live.of_kind(CALICO, "CalicoNodeStatus").map(json).filter(|it| it["spec"]["updatePeriodSeconds"] != 0);
    let kept = kept.filter(|it| it["status"]["bgp"].is_object()).map(|it| {
        let peers = ["peersV4", "peersV6"].into_iter().flat_map(|key| items(&it["status"]["bgp"][key]));
        (text(&it["spec"]["node"]).to_owned(), Ok(states(peers)))
    });
    let mut all: HashMap<_, _> = kept.collect();
    for (node, asked) in live.of_kind(SESSIONS.0, SESSIONS.1).map(|it| (it.name().to_owned(), json(it))) {
        match asked["spec"]["unseen"].as_str() {
            Some(why) => _ = all.entry(node).or_insert_with(|| Err(why.to_owned())),
            None => _ = all.insert(node, Ok(states(items(&asked["spec"]["peers"]).iter()))),
        }
    }
    all
}

pub(super) fn check(subject @ Subject { plan, live, .. }: Subject<'_>, report: &mut Report) {
    let Some(topology) = Topology::of(plan.cluster()) else { return };
    // For each group of hosts, its sessions, each with the side at the other end.
    let mut of_groups = vec![Vec::new(); topology.groups.len()];
    for session @ Session { peer, ends: [near, far], .. } in &topology.sessions {
        let back = peer.is_some_and(|peer| peer.spec.has_reverse()).then_some([far, near]);
        for [own, other] in [[near, far]].into_iter().chain(back) {
            topology.members(*own).iter().for_each(|group| of_groups[*group].push((session, *other)));
        }
    }
    let (mut all, mut unseen) = (reported(live), BTreeMap::<_, Vec<_>>::new());
    for (group, sessions) in topology.groups.all.iter().zip(&of_groups).filter(|(_, sessions)| !sessions.is_empty()) {
        for node in group.hosts.iter().map(|host| host.name()) {
            match all.remove(node.as_str()) {
                Some(Ok(states)) => compare(node, &neighbours(subject, &topology, node, sessions), &states, report),
                Some(Err(why)) => unseen.entry(why).or_default().push(node),
                None => unseen.entry(NOT_ASKED.to_owned()).or_default().push(node),
            }
        }
    }
    for (why, nodes) in unseen {
        report.unseen(format_args!("the BGP sessions of {}: {why}", some(&nodes)));
    }
}

const NOT_ASKED: &str = "no pod of calico-node was asked there, and no CalicoNodeStatus tells them";

/// The addresses with which the node is to have a session, each with its name.
fn neighbours(
    subject: Subject<'_>,
    topology: &Topology<'_>,
    node: &Name,
    sessions: &[(&Session<'_>, usize)],
) -> BTreeMap<IpAddr, String> {
    // confd takes the addresses that the nodes have registered.
    let address = |name: &Name, family| Some(subject.machine(name.as_str())?.link(family)?.address);
    let mut found = BTreeMap::new();
    for (session, far) in sessions {
        if let Side::Router(router, _) = topology.sides[*far] {
            found.extend(session.peer.map(|peer| (router, format!("the peer `{}`", peer.metadata.name))));
        }
        for family in Family::BOTH.into_iter().filter(|it| session.carries(*it) && address(node, *it).is_some()) {
            let others = topology.hosts(topology.members(*far).iter().copied()).filter(|it| it.name() != node);
            found.extend(others.filter_map(|it| Some((address(it.name(), family)?, format!("`{}`", it.name())))));
        }
    }
    found
}

fn compare(node: &Name, planned: &BTreeMap<IpAddr, String>, states: &HashMap<IpAddr, String>, report: &mut Report) {
    let mut established = 0;
    for (address, name) in planned {
        match states.get(address) {
            Some(state) if is_up(state) => established += 1,
            Some(state) => report.on(node, &SESSION, format_args!("with {name} at {address}; BIRD says `{state}`")),
            None => {
                report.on(node, &SESSION, format_args!("with {name} at {address}, of which BIRD has not been told"))
            }
        }
    }
    report.row(node, |row| row.sessions = Some([established, planned.len()]));
}
