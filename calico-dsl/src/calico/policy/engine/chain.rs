//! Takes one packet through the tiers and profiles of one endpoint (`felix/rules/endpoints.go`, `policy.go`).

use std::cell::{Cell, RefCell};

use super::ends::Address;
use super::evaluator::Evaluator;
use super::ruleset::{Rule, Side, Stage};
use super::settings::Failsafe;
use super::subject::Subject;
use super::trace::{Reason, Role, Site, Step};
use super::truth::Truth;
use crate::calico::kinds::endpoint::HostEndpointSpec;
use crate::calico::kinds::policy_rule::{Action, Icmp, PortSpec, Protocol};
use crate::value::Family;

/// The first and the last port that it may be.
pub(super) type Span = (u16, u16);

#[derive(Clone, Copy)]
pub(super) struct Packet<'p> {
    pub protocol: u8,
    /// Of the source and the destination.
    pub addresses: [&'p Address; 2],
    /// For ICMP, the second is the type.
    pub ports: [Span; 2],
    pub role: Role,
}

impl Packet<'_> {
    pub fn family(&self) -> Family {
        self.addresses[0].range.family()
    }

    pub fn reply(self) -> Self {
        let ([source, destination], [from, to]) = (self.addresses, self.ports);
        let role = if self.role == Role::Request { Role::Reply } else { self.role };
        Self { addresses: [destination, source], ports: [to, from], role, ..self }
    }
}

/// How a chain may end.
#[derive(Clone, Copy, Default)]
pub(super) struct Exits {
    pub allow: bool,
    pub deny: bool,
    /// With no verdict.
    pub onward: bool,
}

impl Exits {
    pub const ONWARD: Self = Self { allow: false, deny: false, onward: true };

    /// The verdict, where `rest` gives it for a packet that was not dropped, by whether it was allowed.
    pub fn then(self, rest: impl Fn(bool) -> Truth) -> Truth {
        Truth::one_of(
            [self.deny.then_some(Truth::No), self.allow.then(|| rest(true)), self.onward.then(|| rest(false))]
                .into_iter()
                .flatten(),
        )
    }
}

/// One evaluation.
pub(super) struct Walk<'w> {
    pub evaluator: &'w Evaluator<'w>,
    /// The port that is asked about.
    pub port: u16,
    /// The last port for which every comparison so far would have had the same result.
    pub until: Cell<u16>,
    /// `None` if only the verdict is wanted.
    pub steps: Option<RefCell<Vec<Step>>>,
}

impl Walk<'_> {
    pub fn note(&self, site: Site, happens: Truth, reason: impl FnOnce() -> Reason) {
        if let Some(steps) = self.steps.as_ref().filter(|_| happens != Truth::No) {
            let step = Step { site, reason: reason(), is_certain: happens == Truth::Yes };
            if !steps.borrow().contains(&step) {
                steps.borrow_mut().push(step);
            }
        }
    }

    /// Notes something that Felix or the kernel does by itself, and returns whether the packet passes.
    pub fn built_in(&self, site: Site, passes: Truth, text: &'static str) -> Truth {
        self.note(site, Truth::Yes, || Reason::BuiltIn(text, passes));
        passes
    }

    /// Both must pass. A record has the second even where the first does not.
    pub fn both(&self, first: Truth, second: impl FnOnce() -> Truth) -> Truth {
        if self.steps.is_some() { first.min(second()) } else { first.and(second) }
    }

    /// Whether a packet's port is among these.
    pub fn within(&self, (first, last): Span, low: u16, high: u16) -> Truth {
        if (first, last) == (self.port, self.port) && first <= high {
            self.until.set(self.until.get().min(if first < low { low - 1 } else { high }));
        }
        Truth::from(first <= high && low <= last)
            .and(|| if low <= first && last <= high { Truth::Yes } else { Truth::Maybe })
    }

    /// Whether one of the failsafes has the port of that end, and the address of that end, of a packet.
    pub fn is_among(&self, failsafes: &[Failsafe], packet: &Packet<'_>, port_end: usize, peer_end: usize) -> Truth {
        Truth::any(failsafes.iter().filter(|it| it.protocol == packet.protocol).map(|failsafe| {
            let is_peer = failsafe.peers.as_ref().map_or(Truth::Yes, |it| it.holds(packet.addresses[peer_end].range));
            is_peer.and(|| self.within(packet.ports[port_end], failsafe.port, failsafe.port))
        }))
    }

    fn has_address(&self, side: &Side, address: &Address) -> Truth {
        let is_selected = |at: usize| Truth::any(address.holders.iter().map(|(it, holds)| it.selected[at].min(*holds)));
        let is_inside = |at: usize| self.evaluator.ruleset.ranges.all[at].holds(address.range);
        side.selector
            .map_or(Truth::Yes, is_selected)
            .and(|| !side.not_selector.map_or(Truth::No, is_selected))
            .and(|| side.ranges.map_or(Truth::Yes, is_inside))
            .and(|| !side.not_ranges.map_or(Truth::No, is_inside))
    }

    fn has_port(&self, side: &Side, packet: &Packet<'_>, end: usize) -> Truth {
        let span = packet.ports[end];
        let is_port = |protocol, port| Truth::from(protocol == packet.protocol).and(|| self.within(span, port, port));
        // A name stands for the address and the port of each selected endpoint that declares it.
        let is_named = |name: &str| {
            Truth::any(packet.addresses[end].holders.iter().map(|(holder, holds)| {
                let declares = || match &holder.traits.ports {
                    Some(ports) => Truth::any(ports.iter().filter(|it| it.0 == name).map(|it| is_port(it.1, it.2))),
                    None => Truth::Maybe,
                };
                side.selector.map_or(*holds, |at| holder.selected[at].min(*holds)).and(declares)
            }))
        };
        let is_among = |ports: &[PortSpec]| {
            Truth::any(ports.iter().map(|port| match port {
                PortSpec::Range(low, high) => self.within(span, *low, *high),
                PortSpec::Name(name) => is_named(name),
            }))
        };
        let of_service = |ports: &Vec<(u8, u16)>| Truth::any(ports.iter().map(|it| is_port(it.0, it.1)));
        Truth::from(side.ports.is_empty())
            .or(|| is_among(&side.ports))
            .and(|| !is_among(&side.not_ports))
            .and(|| side.service_ports.as_ref().map_or(Truth::Yes, of_service))
    }

    fn matches(&self, rule: &Rule, packet: &Packet<'_>) -> Truth {
        let is_icmp = [Protocol::ICMP, Protocol::ICMPV6].contains(&packet.protocol);
        // The messages that are asked about have the code 0.
        let is_message = |icmp: Icmp| {
            is_icmp
                && icmp.kind.is_none_or(|it| u16::from(it) == packet.ports[1].0)
                && icmp.code.is_none_or(|it| it == 0)
        };
        let fits = rule.families[packet.family() as usize]
            && rule.protocols[0].is_none_or(|protocol| protocol == packet.protocol)
            && rule.protocols[1] != Some(packet.protocol)
            && rule.icmp[0].is_none_or(is_message)
            && !rule.icmp[1].is_some_and(|icmp| icmp.kind.is_some() && is_message(icmp));
        // Ports come last, so that a rule for other addresses does not cut the ports that one answer holds for.
        Truth::from(fits)
            .and(|| self.has_address(&rule.sides[0], packet.addresses[0]))
            .and(|| self.has_address(&rule.sides[1], packet.addresses[1]))
            .and(|| self.has_port(&rule.sides[0], packet, 0))
            .and(|| self.has_port(&rule.sides[1], packet, 1))
            .and(|| if rule.is_vague { Truth::Maybe } else { Truth::Yes })
    }

    /// Adds the ways in which a policy's rules may decide, with a Pass as `onward`. Returns whether none may.
    fn rules(&self, policy: usize, applies: Truth, site: Site, packet: &Packet<'_>, exits: &mut Exits) -> bool {
        let rules = self.evaluator.ruleset.policies[policy].rules[site.direction as usize].iter().flatten();
        for rule in rules.filter(|rule| rule.action != Action::Log) {
            let matches = self.matches(rule, packet);
            if matches == Truth::No {
                continue;
            }
            self.note(site, matches.min(applies), || Reason::Rule { policy, place: rule.place, action: rule.action });
            match rule.action {
                Action::Allow => exits.allow = true,
                Action::Deny => exits.deny = true,
                _ => exits.onward = true,
            }
            if matches == Truth::Yes {
                return false;
            }
        }
        true
    }

    /// The policies of the site's stage and direction.
    pub fn tiers(&self, subject: &Subject, site: Site, packet: &Packet<'_>) -> Exits {
        let (ruleset, mut exits) = (&self.evaluator.ruleset, Exits::ONWARD);
        let tier_of = |entry: &(usize, Truth)| ruleset.policies[entry.0].tier;
        for tier in subject.chain(site.stage, site.direction).chunk_by(|a, b| tier_of(a) == tier_of(b)) {
            // Whether it may be that no policy has applied so far, and that some have and none has decided.
            let (mut is_idle, mut is_open) = (true, false);
            exits.onward = false;
            for &(policy, applies) in tier {
                let is_undecided = self.rules(policy, applies, site, packet, &mut exits);
                (is_idle, is_open) =
                    if applies == Truth::Yes { (false, is_undecided) } else { (is_idle, is_open || is_undecided) };
                if !is_idle && !is_open {
                    break;
                }
            }
            let denies =
                ruleset.tiers[tier_of(&tier[0])].denies && matches!(site.stage, Stage::Forward | Stage::Normal);
            if is_open && denies {
                let happens = if is_idle || exits.allow || exits.onward { Truth::Maybe } else { Truth::Yes };
                self.note(site, happens, || Reason::EndOfTier(tier.iter().map(|(policy, _)| *policy).collect()));
                exits.deny = true;
            }
            exits.onward |= is_idle || (is_open && !denies);
            if !exits.onward {
                break;
            }
        }
        exits
    }

    /// The ordinary policies, and then the profiles.
    pub fn endpoint(&self, subject: &Subject, site: Site, packet: &Packet<'_>) -> Truth {
        self.tiers(subject, site, packet).then(|is_allowed| match &subject.traits.profiles {
            _ if is_allowed => Truth::Yes,
            None => self.built_in(site, Truth::Yes, "allowed by the namespace's profile, since no policy decides"),
            Some((profiles, author)) => {
                let mut exits = Exits::default();
                for name in profiles {
                    if name == HostEndpointSpec::ALLOW {
                        self.built_in(
                            site,
                            Truth::Yes,
                            "allowed by the host endpoint's profile, since no policy decides",
                        );
                        return Exits { allow: true, onward: false, ..exits }.then(|_| Truth::Yes);
                    }
                    exits.onward = false;
                    // A profile that does not exist denies all.
                    let Some(profile) = self.evaluator.ruleset.profile(name) else { break };
                    if !self.rules(profile, Truth::Yes, site, packet, &mut exits) && !exits.onward {
                        return exits.then(|_| Truth::Yes);
                    }
                }
                self.note(site, if exits.allow { Truth::Maybe } else { Truth::Yes }, || Reason::NoProfile(*author));
                if exits.allow { Truth::Maybe } else { Truth::No }
            }
        })
    }
}
