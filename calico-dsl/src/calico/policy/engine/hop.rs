//! Takes a connection through the tables of one node, in the order of `felix/rules/static.go`.

use super::chain::{Exits, Packet, Walk};
use super::ends::Station;
use super::ruleset::Stage;
use super::subject::Subject;
use super::trace::{Reason, Role, Site};
use super::truth::Truth;
use super::wiring::Device;
use crate::calico::kinds::policy::Direction::{self, Egress, Ingress};
use crate::calico::kinds::policy_rule::Protocol;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interface<'h> {
    Loopback,
    /// The one with the host's address, or for a far peer any that leads outside.
    Link {
        is_far: bool,
    },
    Tunnel(Device),
    Pod(&'h Subject),
}

/// A packet's way through one node.
#[derive(Clone, Copy)]
pub(super) struct Hop<'h> {
    pub station: &'h Station<'h>,
    /// `None` if the node itself sends the packet.
    pub entry: Option<Interface<'h>>,
    /// `None` if it is for the node itself.
    pub exit: Option<Interface<'h>>,
    pub is_sender: bool,
    /// `None` unless this node gives the packet another destination.
    pub original: Option<Original<'h>>,
}

/// A packet before its destination was changed.
#[derive(Clone, Copy)]
pub(super) struct Original<'h> {
    /// The early stages see this one.
    pub packet: &'h Packet<'h>,
    /// Whether kube-proxy marks it for masquerading.
    pub is_marked: bool,
}

impl<'h> Hop<'h> {
    /// The hop as the raw table sees it: a host's own packet is first routed by the destination that was asked for.
    fn at_first(self) -> Self {
        let Some(original) = self.original.filter(|_| self.entry.is_none()) else { return self };
        let is_own = original.packet.addresses[1].range == self.station.address.range;
        Self { exit: Some(if is_own { Interface::Loopback } else { Interface::Link { is_far: true } }), ..self }
    }
}

/// A hop, with one of the endpoints that its link may have.
#[derive(Clone, Copy)]
struct Passage<'h> {
    walk: &'h Walk<'h>,
    hop: Hop<'h>,
    link: Option<&'h Subject>,
}

impl Walk<'_> {
    /// Whether a packet gets through, and then the reply to it if there is one. The reply is as it comes back.
    pub(super) fn cross(&self, hop: Hop<'_>, request: &Packet<'_>, reply: Option<&Packet<'_>>) -> Truth {
        let (wiring, uses) =
            (hop.station.wiring, |test: fn(Interface<'_>) -> bool| hop.entry.into_iter().chain(hop.exit).any(test));
        let through = |link| Passage { walk: self, hop, link }.connection(request, reply);
        let is_far = [hop.entry, hop.exit, hop.at_first().exit].contains(&Some(Interface::Link { is_far: true }));
        let links = wiring.link.iter().map(Option::as_ref).chain(wiring.link.is_empty().then_some(None));
        let passes = Truth::one_of(links.chain(wiring.others.iter().filter(|_| is_far).map(Some)).map(through));
        // The eBPF programs are not attached to every interface, and have rules of their own for tunnels.
        let is_spared = hop.station.settings.is_ebpf
            && wiring.endpoints().next().is_some()
            && (matches!(request.role, Role::Carrier(_))
                || uses(|it| matches!(it, Interface::Loopback | Interface::Tunnel(_))));
        let is_pods_own = uses(|it| matches!(it, Interface::Pod(_))) && !wiring.polices_transit();
        if is_spared && !is_pods_own && passes == Truth::No {
            let site = Passage { walk: self, hop, link: None }.site(Stage::Normal, Ingress, request);
            return self.built_in(
                site,
                Truth::Maybe,
                "the eBPF data plane may not apply host policy to this interface",
            );
        }
        passes
    }
}

impl<'h> Passage<'h> {
    fn site(&self, stage: Stage, direction: Direction, packet: &Packet<'_>) -> Site {
        let (is_sender, node) = (self.hop.is_sender, self.hop.station.at);
        Site { is_sender, node, is_pod: false, stage, direction, role: packet.role }
    }

    /// The endpoint that is the interface's own.
    fn named(&self, interface: Interface<'_>) -> Option<&'h Subject> {
        let wiring = self.hop.station.wiring;
        match interface {
            Interface::Loopback => wiring.loopback.as_ref(),
            Interface::Link { .. } => self.link,
            Interface::Tunnel(device) => wiring.devices.iter().find(|it| it.0 == device).map(|it| &it.1),
            Interface::Pod(_) => None,
        }
    }

    fn guard(&self, interface: Interface<'_>) -> Option<&'h Subject> {
        self.named(interface).or(self.hop.station.wiring.all.as_ref())
    }

    fn reversed(self) -> Self {
        Self { hop: Hop { entry: self.hop.exit, exit: self.hop.entry, original: None, ..self.hop }, ..self }
    }

    fn connection(&self, request: &Packet<'_>, reply: Option<&Packet<'_>>) -> Truth {
        let first = Self { hop: self.hop.at_first(), ..*self };
        first.untracked(self.hop.original.map_or(request, |it| it.packet)).then(|is_untracked| {
            let is_translated = self.hop.original.is_some();
            if is_untracked && is_translated {
                let site = self.untracked_site(request);
                return self.walk.built_in(site, Truth::No, "lost, since an untracked packet is not sent on to a pod");
            }
            let answered =
                || reply.map_or(Truth::Yes, |reply| self.reversed().reply(reply, is_untracked, is_translated));
            self.filter(request, is_untracked).and(answered)
        })
    }

    /// A reply is let through as part of its connection, but only if conntrack has seen both directions.
    fn reply(&self, reply: &Packet<'_>, was_untracked: bool, is_translated: bool) -> Truth {
        let is_local = self.hop.entry.is_none() || self.hop.exit.is_none();
        let site = self.untracked_site(reply);
        let is_stream = [Protocol::TCP, Protocol::SCTP].contains(&reply.protocol);
        self.untracked(reply).then(|is_untracked| match (was_untracked, is_untracked) {
            (false, false) | (true, true) => Truth::Yes,
            _ if is_translated => {
                self.walk.built_in(site, Truth::No, "lost, since an untracked reply keeps the pod's own address")
            }
            _ if is_local && !is_stream => self.filter(reply, is_untracked),
            (true, false) if reply.protocol == Protocol::TCP && self.hop.station.settings.drops_invalid => {
                self.walk.built_in(site, Truth::No, "dropped as invalid, since only the requests are untracked")
            }
            _ => self.walk.built_in(site, Truth::Maybe, "may fail, since only one direction is untracked"),
        })
    }

    /// A stage whose chain begins with the failsafes, which end it with no verdict of Calico's own.
    fn early(&self, endpoint: &Subject, site: Site, packet: &Packet<'_>) -> Exits {
        let (failsafes, peer) = (&self.hop.station.settings.failsafes, site.direction.choose(0, 1));
        let mut is_failsafe = self.walk.is_among(&failsafes[site.direction as usize], packet, 1, peer);
        if site.stage == Stage::Untracked {
            is_failsafe =
                is_failsafe.or(|| self.walk.is_among(&failsafes[1 - site.direction as usize], packet, 0, peer));
        }
        if is_failsafe == Truth::Yes {
            return Exits::ONWARD;
        }
        let exits = self.walk.tiers(endpoint, site, packet);
        Exits { onward: exits.onward || is_failsafe == Truth::Maybe, ..exits }
    }

    fn untracked_site(&self, packet: &Packet<'_>) -> Site {
        self.site(Stage::Untracked, if self.hop.entry.is_some() { Ingress } else { Egress }, packet)
    }

    /// The raw table, which sees a packet where it enters the node or is made.
    fn untracked(&self, packet: &Packet<'_>) -> Exits {
        let interface = self.hop.entry.or(self.hop.exit);
        match interface.and_then(|it| self.named(it)).filter(|endpoint| endpoint.has(Stage::Untracked) != Truth::No) {
            Some(endpoint) => self.early(endpoint, self.untracked_site(packet), packet),
            None => Exits::ONWARD,
        }
    }

    /// The mangle and filter tables. A packet that an earlier stage has allowed skips the host's later policy.
    fn filter(&self, packet: &Packet<'_>, is_allowed: bool) -> Truth {
        let Some(entry) = self.hop.entry else {
            return if is_allowed { Truth::Yes } else { self.output(packet) };
        };
        let rest = |is_allowed| match self.hop.exit {
            None => self.input(entry, packet, is_allowed),
            Some(exit) => self.forward(entry, exit, packet, is_allowed),
        };
        if is_allowed {
            return rest(true);
        }
        // An interface's own endpoint takes it away from the one for all interfaces only if it has such policy.
        let (named, all) = (self.named(entry), self.hop.station.wiring.all.as_ref());
        let has_own = named.map_or(Truth::No, |endpoint| endpoint.has(Stage::BeforeDnat));
        Truth::one_of(has_own.cases().map(|has_own| {
            match if has_own { named } else { all }.filter(|endpoint| endpoint.has(Stage::BeforeDnat) != Truth::No) {
                Some(endpoint) => {
                    let original = self.hop.original.map_or(packet, |it| it.packet);
                    self.early(endpoint, self.site(Stage::BeforeDnat, Ingress, packet), original).then(rest)
                }
                None => rest(false),
            }
        }))
    }

    /// The tunnel whose own packets look like this one.
    fn tunnel_of(&self, packet: &Packet<'_>) -> Option<Device> {
        let (family, settings) = (packet.family(), self.hop.station.settings);
        let is_udp =
            |port| packet.protocol == Protocol::UDP && self.walk.within(packet.ports[1], port, port) == Truth::Yes;
        let is_used =
            |device| self.walk.evaluator.pools.iter().any(|pool| pool.tunnel.is_some_and(|it| it.0 == device));
        match packet.role {
            Role::Carrier(device) => Some(device),
            _ if is_udp(settings.vxlan_port) && is_used(Device::Vxlan(family)) => Some(Device::Vxlan(family)),
            _ => settings.wireguard[family as usize].filter(|port| is_udp(*port)).map(|_| Device::WireGuard(family)),
        }
    }

    fn output(&self, packet: &Packet<'_>) -> Truth {
        let site = self.site(Stage::Normal, Egress, packet);
        let is_let_out = match (self.hop.exit, self.tunnel_of(packet)) {
            (None | Some(Interface::Pod(_)), _) => {
                return self.walk.built_in(site, Truth::Yes, "allowed, as is all that a host sends to its own pods");
            }
            (_, Some(Device::WireGuard(_))) => Truth::Yes,
            (_, Some(_)) => packet.addresses[1].is_node,
            (_, None) => Truth::No,
        };
        Truth::one_of(is_let_out.cases().map(|is_let_out| match self.hop.exit {
            Some(exit) if !is_let_out => self.host(exit, site, packet),
            _ => self.walk.built_in(site, Truth::Yes, "allowed by Felix's own rule for its tunnel"),
        }))
    }

    fn input(&self, entry: Interface<'_>, packet: &Packet<'_>, is_allowed: bool) -> Truth {
        let (walk, settings, site) = (self.walk, self.hop.station.settings, self.site(Stage::Normal, Ingress, packet));
        match (self.tunnel_of(packet), entry) {
            (Some(device), _) => {
                let is_known = match device {
                    Device::WireGuard(_) => Truth::Yes,
                    _ => packet.addresses[0].is_node.max(if settings.has_external_nodes {
                        Truth::Maybe
                    } else {
                        Truth::No
                    }),
                };
                // Felix lists the other nodes, and whether it lists its own depends on the release.
                let is_known = if entry == Interface::Loopback { Truth::Maybe } else { is_known };
                walk.built_in(site, is_known, "decided by Felix's own rule, which opens its tunnel to known nodes")
            }
            (_, Interface::Pod(_)) if packet.role == Role::Discovery => Truth::Yes,
            (_, Interface::Pod(pod)) => walk.both(self.pod(pod, Egress, packet), || {
                let site = Site { is_sender: false, ..site };
                if settings.drops_from_pods {
                    walk.built_in(site, Truth::No, "dropped, since Felix's `DefaultEndpointToHostAction` is Drop")
                } else {
                    walk.built_in(
                        site,
                        Truth::Yes,
                        "allowed, since ordinary host policy does not see a host's own pods",
                    )
                }
            }),
            _ if is_allowed => Truth::Yes,
            _ => self.host(entry, site, packet),
        }
    }

    /// The ordinary policy of a host endpoint.
    fn host(&self, interface: Interface<'_>, site: Site, packet: &Packet<'_>) -> Truth {
        let Some(endpoint) = self.guard(interface) else {
            return self.walk.built_in(site, Truth::Yes, "allowed, since no host endpoint covers the interface");
        };
        let failsafes = &self.hop.station.settings.failsafes[site.direction as usize];
        let is_failsafe = self.walk.is_among(failsafes, packet, 1, site.direction.choose(0, 1));
        self.walk.note(site, is_failsafe, || Reason::Failsafe);
        is_failsafe.or(|| self.walk.endpoint(endpoint, site, packet))
    }

    fn pod(&self, pod: &Subject, direction: Direction, packet: &Packet<'_>) -> Truth {
        let site = Site { is_pod: true, is_sender: direction == Egress, ..self.site(Stage::Normal, direction, packet) };
        let settings = self.hop.station.settings;
        if direction == Egress
            && packet.protocol == Protocol::UDP
            && !settings.lets_pods_send_vxlan
            && self.walk.within(packet.ports[1], settings.vxlan_port, settings.vxlan_port) == Truth::Yes
        {
            return self.walk.built_in(site, Truth::No, "dropped, since Felix lets no pod send VXLAN");
        }
        self.walk.endpoint(pod, site, packet)
    }

    fn forward(&self, entry: Interface<'_>, exit: Interface<'_>, packet: &Packet<'_>, is_allowed: bool) -> Truth {
        let (walk, site) = (self.walk, |direction| self.site(Stage::Forward, direction, packet));
        let stage = |interface, direction| match self.guard(interface) {
            Some(endpoint) => walk.tiers(endpoint, site(direction), packet),
            None => Exits::ONWARD,
        };
        let pod = |interface, direction| match interface {
            Interface::Pod(pod) => self.pod(pod, direction, packet),
            _ => Truth::Yes,
        };
        // An endpoint with any policy for forwarded packets accepts only those that such a policy allows.
        let is_left_to_host = self.guard(exit).map_or(Truth::No, |endpoint| endpoint.has(Stage::Forward));
        let is_marked = self.hop.original.is_some_and(|it| it.is_marked);
        let leaves = |is_allowed: bool| match exit {
            _ if is_allowed || is_left_to_host == Truth::No => Truth::Yes,
            Interface::Pod(_) if is_marked => Truth::Yes,
            // kube-proxy accepts it before Felix's last rule can mark it as forwarded, so it leaves as the host's own
            // (`StaticManglePostroutingChain`).
            _ if is_marked => self.host(exit, self.site(Stage::Normal, Egress, packet), packet).max(!is_left_to_host),
            _ if self.hop.station.wiring.may_drop_forwarded => {
                walk.built_in(site(Egress), Truth::Maybe, "left to the host's FORWARD chain, which Docker sets to drop")
            }
            _ => Truth::Yes,
        };
        let enters = if is_allowed { Truth::Yes } else { stage(entry, Ingress).then(|_| Truth::Yes) };
        let pods = || walk.both(pod(entry, Egress), || pod(exit, Ingress));
        walk.both(enters, pods).and(|| stage(exit, Egress).then(leaves))
    }
}
