//! The way of a connection from end to end: its nodes, its tunnel, and the source address that each node sees.

use std::cell::Cell;

use super::chain::{Packet, Span, Walk};
use super::ends::{Address, End, Station};
use super::evaluator::Evaluator;
use super::hop::{Hop, Interface};
use super::ruleset::Stage;
use super::trace::{Reason, Role, Site, Step};
use super::truth::Truth;
use super::wiring::Device;
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::Protocol;
use crate::cidr;
use crate::value::{Cidr, Family};

/// Linux picks a client's port from 32768 to 60999, and other systems from 49152 on.
pub(super) const CLIENT_PORTS: Span = (32768, u16::MAX);
/// Felix masquerades with `--random-fully`.
pub(super) const MASQUERADED_PORTS: Span = (1024, u16::MAX);
/// The ICMPv6 types of a neighbour's solicitation and advertisement.
pub(crate) const DISCOVERY: [u16; 2] = [135, 136];

/// A new connection.
#[derive(Clone, Copy)]
pub(crate) struct Flow<'f> {
    pub from: &'f End<'f>,
    pub to: &'f End<'f>,
    /// Whether both ends are on one node. An end stands for its class, so its own node does not tell.
    pub is_local: bool,
    pub protocol: u8,
    pub port: u16,
}

pub(crate) struct Judgement {
    /// Whether the request arrives and its reply returns.
    pub passes: Truth,
    /// The same holds for all ports up to this one.
    pub until: u16,
    pub steps: Vec<Step>,
}

/// The verdict alone.
pub(crate) fn judge(evaluator: &Evaluator<'_>, flow: Flow<'_>) -> Judgement {
    run(evaluator, flow.port, false, |walk| walk.flow(flow))
}

/// The verdict, with what has decided.
pub(crate) fn explain(evaluator: &Evaluator<'_>, flow: Flow<'_>) -> Judgement {
    run(evaluator, flow.port, true, |walk| walk.flow(flow))
}

/// Whether a tunnel's own packets get from one node to another.
pub(crate) fn explain_tunnel(
    evaluator: &Evaluator<'_>,
    device: Device,
    from: &Station<'_>,
    to: &Station<'_>,
) -> Judgement {
    run(evaluator, 0, true, |walk| walk.carrier(device, [from, to], true))
}

/// Whether a node can find its IPv6 neighbours, and be found.
pub(crate) fn explain_discovery(evaluator: &Evaluator<'_>, station: &Station<'_>) -> Judgement {
    run(evaluator, 0, true, |walk| walk.discovery(station, Interface::Link { is_far: false }, true))
}

pub(super) fn run(
    evaluator: &Evaluator<'_>,
    port: u16,
    is_recorded: bool,
    work: impl FnOnce(&Walk<'_>) -> Truth,
) -> Judgement {
    let walk = Walk { evaluator, port, until: Cell::new(u16::MAX), steps: is_recorded.then(Default::default) };
    Judgement { passes: work(&walk), until: walk.until.get(), steps: walk.steps.unwrap_or_default().into_inner() }
}

pub(super) fn pod<'e>(end: &'e End<'_>) -> Option<Interface<'e>> {
    end.pod.as_ref().map(Interface::Pod)
}

/// The tunnel that leads from one node to a pod on another, and whether it is taken.
pub(super) fn tunnel(from: &End<'_>, to: &End<'_>) -> Option<(Device, Truth)> {
    let (near, far, pool) = (from.station.as_ref()?, to.station.as_ref()?, to.pool?);
    let family = pool.range.family();
    if near.settings.wireguard[family as usize].is_some() && far.settings.wireguard[family as usize].is_some() {
        return Some((Device::WireGuard(family), Truth::Yes));
    }
    let (device, is_used) = pool.tunnel?;
    let is_across = || near.subnet.map_or(Truth::Maybe, |subnet| (!subnet.covers(far.address.range)).into());
    Some((device, is_used.and(|| Truth::from(!pool.is_cross_subnet).or(is_across))))
}

/// The tunnels, or the lack of one, that may be the case.
pub(super) fn cases(tunnel: Option<(Device, Truth)>) -> impl Iterator<Item = Option<Device>> {
    tunnel.map_or(Truth::No, |it| it.1).cases().map(move |is_taken| tunnel.filter(|_| is_taken).map(|it| it.0))
}

/// The interface of a node that leads to another end, with or without a tunnel.
pub(super) fn interface(station: &Station<'_>, peer: &End<'_>, device: Option<Device>) -> Interface<'static> {
    let is_near = peer.station.is_some() || station.subnet.is_some_and(|it| it.covers(peer.address.range));
    device.map_or(Interface::Link { is_far: !is_near }, Interface::Tunnel)
}

pub(super) const BY_NAT: &str = "the source is the address of the pod's node, since the pod's pool has NAT";
pub(super) const BY_TUNNEL: &str = "the source is the sending host's address in the tunnel, which lies in the pod pool";

impl Walk<'_> {
    /// The source that a pod's packet gets where its pool has NAT.
    pub(super) fn nat_address(&self, station: &Station<'_>) -> Address {
        let stated = station.settings.nat_address.filter(|it| Family::of(*it) == station.address.range.family());
        stated.map_or_else(|| station.address.clone(), |it| self.evaluator.address(it))
    }

    /// Notes what has changed the source of a packet, unless that gets through the hop all the same.
    pub(super) fn because(&self, cause: Option<&'static str>, hop: Hop<'_>, passes: Truth) -> Truth {
        if let Some(cause) = cause.filter(|_| passes != Truth::Yes) {
            let (stage, direction, role) = (Stage::Normal, Direction::Ingress, Role::Request);
            let site = Site {
                is_sender: false,
                node: hop.station.at,
                is_pod: matches!(hop.exit, Some(Interface::Pod(_))),
                stage,
                direction,
                role,
            };
            self.note(site, Truth::Yes, || Reason::Source(cause));
        }
        passes
    }

    fn flow(&self, flow: Flow<'_>) -> Truth {
        let Flow { from, to, protocol, port, .. } = flow;
        let (addresses, ports) = ([&from.address, &to.address], [CLIENT_PORTS, (port, port)]);
        let packet = Packet { protocol, addresses, ports, role: Role::Request };
        let passes = match &from.station {
            Some(station) if flow.is_local => self.within_node(station, flow, &packet),
            _ => Truth::one_of(cases(tunnel(from, to)).map(|device| self.between_nodes(flow, device, packet))),
        };
        if passes != Truth::Yes || packet.family() == Family::V4 {
            return passes;
        }
        // Without neighbour discovery a connection opens only while the neighbour is remembered.
        let is_found = |end: &End<'_>, is_sender| {
            let interfaces = pod(end).into_iter().chain((!flow.is_local).then_some(Interface::Link { is_far: false }));
            let on = |station| interfaces.map(|interface| self.discovery(station, interface, is_sender)).min();
            end.station.as_ref().and_then(on).unwrap_or(Truth::Yes)
        };
        is_found(from, true).min(is_found(to, false)).max(Truth::Maybe)
    }

    fn within_node(&self, station: &Station<'_>, flow: Flow<'_>, packet: &Packet<'_>) -> Truth {
        let reply = packet.reply();
        let cross = |entry, exit, is_sender| {
            self.cross(Hop { station, entry, exit, is_sender, original: None }, packet, Some(&reply))
        };
        let loopback = Some(Interface::Loopback);
        match (pod(flow.from), pod(flow.to)) {
            (None, None) => self.both(cross(None, loopback, true), || cross(loopback, None, false)),
            (entry, exit) => cross(entry, exit, true),
        }
    }

    /// Whether a pod's packet leaves its node with the node's address (`felix/rules/nat.go`).
    pub(super) fn is_masqueraded(&self, from: &End<'_>, to: &End<'_>) -> Truth {
        let (Some(pool), Some(station)) = (from.pool, &from.station) else { return Truth::No };
        let is_in_pool = || {
            let pools =
                self.evaluator.pools.iter().filter(|pool| !pool.is_vague && pool.range.overlaps(to.address.range));
            Truth::any(pools.map(|pool| if pool.range.covers(to.address.range) { Truth::Yes } else { Truth::Maybe }))
        };
        let is_exempt = || Truth::from(station.settings.exempts_nodes).min(to.address.is_node);
        pool.has_nat.and(|| to.pool.is_none().into()).and(|| !is_in_pool()).and(|| !is_exempt())
    }

    fn between_nodes(&self, flow: Flow<'_>, device: Option<Device>, packet: Packet<'_>) -> Truth {
        let Flow { from, to, .. } = flow;
        let may_masquerade = self.is_masqueraded(from, to);
        let nat_address = from.station.as_ref().filter(|_| may_masquerade != Truth::No).map(|it| self.nat_address(it));
        let mut sent = packet;
        if let (Some(station), None, Some(_)) = (&from.station, &from.pod, device) {
            sent.addresses[0] = &station.tunnel;
        }
        Truth::one_of(may_masquerade.cases().map(|is_masqueraded| {
            let mut seen = sent;
            if let Some(address) = nat_address.as_ref().filter(|_| is_masqueraded) {
                (seen.addresses[0], seen.ports[0]) = (address, MASQUERADED_PORTS);
            }
            let reply = seen.reply();
            let leaves = from.station.as_ref().map_or(Truth::Yes, |station| {
                let hop = Hop {
                    station,
                    entry: pod(from),
                    exit: Some(interface(station, to, device)),
                    is_sender: true,
                    original: None,
                };
                self.cross(hop, &sent, Some(&reply))
            });
            let arrives = || {
                to.station.as_ref().map_or(Truth::Yes, |station| {
                    let hop = Hop {
                        station,
                        entry: Some(interface(station, from, device)),
                        exit: pod(to),
                        is_sender: false,
                        original: None,
                    };
                    let is_tunnels = from.pod.is_none() && device.is_some();
                    let cause = if is_masqueraded { Some(BY_NAT) } else { is_tunnels.then_some(BY_TUNNEL) };
                    self.because(cause, hop, self.cross(hop, &seen, Some(&reply)))
                })
            };
            let back = match from.pod {
                Some(_) if !is_masqueraded && from.pool != to.pool => tunnel(to, from),
                _ => device.map(|device| (device, Truth::Yes)),
            };
            self.both(leaves, arrives)
                .and(|| Truth::one_of(cases(back).map(|back| self.carriers(flow, [device, back]))))
        }))
    }

    /// The packets around the request and the reply, where those take a tunnel.
    pub(super) fn carriers(&self, flow: Flow<'_>, [forth, back]: [Option<Device>; 2]) -> Truth {
        let (Some(near), Some(far)) = (&flow.from.station, &flow.to.station) else { return Truth::Yes };
        let has = |test: fn(&Station<'_>) -> bool| test(near) || test(far);
        let (stage, direction, role) = (Stage::Normal, Direction::Egress, Role::Request);
        let site = Site { is_sender: true, node: near.at, is_pod: false, stage, direction, role };
        if forth != back && has(|station| station.wiring.may_have(Stage::Untracked)) {
            return self.built_in(site, Truth::Maybe, "may fail, since the replies take another interface");
        }
        if forth.is_none() && has(|it| it.settings.encrypts_hosts && it.wiring.endpoints().next().is_some()) {
            return self.built_in(site, Truth::Maybe, "may pass through WireGuard, which encrypts hosts' traffic too");
        }
        // Felix's own rules let them through the ordinary policy.
        if !has(|station| station.wiring.polices_transit()) {
            return Truth::Yes;
        }
        let carried =
            |device: Option<_>, ends, is_forth| device.map_or(Truth::Yes, |it| self.carrier(it, ends, is_forth));
        carried(forth, [near, far], true).and(|| carried(back, [far, near], false))
    }

    fn carrier(&self, device: Device, [near, far]: [&Station<'_>; 2], is_forth: bool) -> Truth {
        let link = Some(Interface::Link { is_far: false });
        let send = |from: &Station<'_>, to: &Station<'_>, is_sender: bool| {
            let single = |port: u16| (port, port);
            let wireguard = |station: &Station<'_>, family: Family| {
                single(station.settings.wireguard[family as usize].unwrap_or(0))
            };
            let (protocol, ports) = match device {
                Device::Ipip => (Protocol::IPIP, [(0, 0); 2]),
                Device::Vxlan(_) => (Protocol::UDP, [CLIENT_PORTS, single(to.settings.vxlan_port)]),
                Device::WireGuard(family) => (Protocol::UDP, [wireguard(from, family), wireguard(to, family)]),
            };
            let packet =
                Packet { protocol, addresses: [&from.address, &to.address], ports, role: Role::Carrier(device) };
            // VXLAN's packets in the two directions are not of one connection.
            let reply = (!matches!(device, Device::Vxlan(_))).then(|| packet.reply());
            let cross = |station, entry, exit, is_sender| {
                self.cross(Hop { station, entry, exit, is_sender, original: None }, &packet, reply.as_ref())
            };
            cross(from, None, link, is_sender).and(|| cross(to, link, None, !is_sender))
        };
        let forth = send(near, far, is_forth);
        // The other tunnels are one connection, which either node may have opened.
        if matches!(device, Device::Vxlan(_)) || forth == Truth::Yes {
            forth
        } else {
            Truth::one_of([forth, send(far, near, !is_forth)])
        }
    }

    fn discovery(&self, station: &Station<'_>, interface: Interface<'_>, is_sender: bool) -> Truth {
        const MULTICAST: Cidr = cidr!("ff02::1:ff00:0/104");
        const LINK_LOCAL: Cidr = cidr!("fe80::/64");
        if station.wiring.endpoints().next().is_none() {
            return Truth::Yes;
        }
        let (own, multicast) = (&station.address, &self.evaluator.address_in(MULTICAST, None));
        let link_local = &self.evaluator.address_in(LINK_LOCAL, None);
        let neighbour = &self.evaluator.outside(station.subnet.unwrap_or(Cidr::whole(Family::V6))).address;
        let [solicitation, advertisement] = DISCOVERY;
        let (inward, outward) = ((Some(interface), None), (None, Some(interface)));
        let packets = [
            (inward, [neighbour, multicast], solicitation),
            (inward, [link_local, own], solicitation),
            (inward, [neighbour, own], advertisement),
            (outward, [own, multicast], solicitation),
            (outward, [own, neighbour], advertisement),
        ];
        let passes = packets.map(|((entry, exit), addresses, kind)| {
            let packet =
                Packet { protocol: Protocol::ICMPV6, addresses, ports: [(0, 0), (kind, kind)], role: Role::Discovery };
            self.cross(Hop { station, entry, exit, is_sender, original: None }, &packet, None)
        });
        // A neighbour that cannot be probed from its link-local address is still found again.
        passes[1].max(Truth::Maybe).min(passes[0]).min(passes[2]).min(passes[3]).min(passes[4])
    }
}
