//! The way of a connection whose destination a node changes, as kube-proxy does for a Service and portmap for a hostPort.

use super::chain::{Packet, Walk};
use super::ends::{Address, End, Station};
use super::evaluator::Evaluator;
use super::hop::{Hop, Interface, Original};
use super::path::{
    self, BY_NAT, BY_TUNNEL, CLIENT_PORTS, Flow, Judgement, MASQUERADED_PORTS, cases, interface, pod, tunnel,
};
use super::trace::Role;
use super::truth::Truth;

const BY_PROXY: &str =
    "the source is an address of the node that was asked, since kube-proxy masquerades the connection";

/// The node that changes the destination, and what the sender has asked for.
#[derive(Clone, Copy)]
pub(crate) struct Gate<'g> {
    /// That node's host.
    pub host: &'g End<'g>,
    pub address: &'g Address,
    pub port: u16,
    /// Whether the sender is on that node, and whether the receiver is.
    pub is_beside: [bool; 2],
    /// Whether the node also gives the packet a source of its own.
    pub masquerades: bool,
}

/// `flow` goes from the sender to the receiver and its own port.
pub(crate) fn explain(evaluator: &Evaluator<'_>, flow: Flow<'_>, gate: Gate<'_>) -> Judgement {
    path::run(evaluator, flow.port, true, |walk| {
        gate.host.station.as_ref().map_or(Truth::Maybe, |station| walk.to_gate(flow, gate, station))
    })
}

impl Walk<'_> {
    fn to_gate(&self, flow @ Flow { from, protocol, .. }: Flow<'_>, gate: Gate<'_>, station: &Station<'_>) -> Truth {
        let (addresses, ports) = ([&from.address, gate.address], [CLIENT_PORTS, (gate.port, gate.port)]);
        let asked = Packet { protocol, addresses, ports, role: Role::Request };
        if gate.is_beside[0] {
            return self.onward(flow, gate, station, pod(from), &asked, None);
        }
        let nat_address = from.station.as_ref().map(|own| self.nat_address(own));
        Truth::one_of(self.is_masqueraded(from, gate.host).cases().map(|has_nat| {
            let mut seen = asked;
            if let Some(address) = nat_address.as_ref().filter(|_| has_nat) {
                (seen.addresses[0], seen.ports[0]) = (address, MASQUERADED_PORTS);
            }
            let leaves = from.station.as_ref().map_or(Truth::Yes, |own| {
                let exit = Some(interface(own, gate.host, None));
                self.cross(
                    Hop { station: own, entry: pod(from), exit, is_sender: true, original: None },
                    &asked,
                    Some(&seen.reply()),
                )
            });
            let entry = Some(interface(station, from, None));
            self.both(leaves, || self.onward(flow, gate, station, entry, &seen, has_nat.then_some(BY_NAT)))
        }))
    }

    /// From where the packet enters the gate's node. `cause` is what has changed its source so far.
    fn onward(
        &self,
        flow @ Flow { from, to, port, .. }: Flow<'_>,
        gate: Gate<'_>,
        station: &Station<'_>,
        entry: Option<Interface<'_>>,
        original: &Packet<'_>,
        cause: Option<&'static str>,
    ) -> Truth {
        let sent = Packet {
            addresses: [original.addresses[0], &to.address],
            ports: [original.ports[0], (port, port)],
            ..*original
        };
        let hop = Hop {
            station,
            entry,
            exit: pod(to),
            is_sender: gate.is_beside[0],
            original: Some(Original { packet: original, is_marked: gate.masquerades }),
        };
        if gate.is_beside[1] {
            let (reply, loopback) = (sent.reply(), Some(Interface::Loopback));
            let cross = |hop| self.cross(hop, &sent, Some(&reply));
            return match (hop.entry, hop.exit) {
                (None, None) => self.both(cross(Hop { exit: loopback, ..hop }), || {
                    cross(Hop { entry: loopback, is_sender: false, ..hop })
                }),
                _ => self.because(cause, hop, cross(hop)),
            };
        }
        let (nat_address, may_have_nat) =
            (self.nat_address(station), if gate.is_beside[0] { self.is_masqueraded(from, to) } else { Truth::No });
        let ways =
            cases(tunnel(gate.host, to)).flat_map(|device| may_have_nat.cases().map(move |has_nat| (device, has_nat)));
        Truth::one_of(ways.map(|(device, has_nat)| {
            let own = if device.is_some() { &station.tunnel } else { &station.address };
            let source = match entry {
                _ if has_nat => Some((&nat_address, BY_NAT)),
                None if device.is_some() => Some((own, BY_TUNNEL)),
                _ => gate.masquerades.then_some((own, BY_PROXY)),
            };
            let mut seen = sent;
            source.inspect(|(address, _)| (seen.addresses[0], seen.ports[0]) = (address, MASQUERADED_PORTS));
            let reply = seen.reply();
            let leaves = self.cross(Hop { exit: Some(interface(station, to, device)), ..hop }, &sent, Some(&reply));
            let arrives = || {
                to.station.as_ref().map_or(Truth::Yes, |far| {
                    let entry = Some(interface(far, gate.host, device));
                    let hop = Hop { station: far, entry, exit: pod(to), is_sender: false, original: None };
                    self.because(source.map(|(_, cause)| cause), hop, self.cross(hop, &seen, Some(&reply)))
                })
            };
            let back = match from.pod {
                Some(_) if source.is_none() && from.pool != to.pool => tunnel(to, from),
                _ => device.map(|device| (device, Truth::Yes)),
            };
            let carried = Flow { from: gate.host, ..flow };
            self.both(leaves, arrives)
                .and(|| Truth::one_of(cases(back).map(|back| self.carriers(carried, [device, back]))))
        }))
    }
}
