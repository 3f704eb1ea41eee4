//! Which host endpoint each interface of a node has (`felix/dataplane/linux/endpoint_mgr.go`).

use std::net::IpAddr;

use super::ruleset::Stage;
use super::subject::Subject;
use super::truth::Truth;
use crate::model::Host;
use crate::value::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Device {
    Ipip,
    Vxlan(Family),
    WireGuard(Family),
}

impl Device {
    const NAMES: [(&str, Self); 5] = [
        ("tunl0", Self::Ipip),
        ("vxlan.calico", Self::Vxlan(Family::V4)),
        ("vxlan-v6.calico", Self::Vxlan(Family::V6)),
        ("wireguard.cali", Self::WireGuard(Family::V4)),
        ("wg-v6.cali", Self::WireGuard(Family::V6)),
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ipip => "IPIP",
            Self::Vxlan(_) => "VXLAN",
            Self::WireGuard(_) => "WireGuard",
        }
    }
}

/// A host endpoint that looks for its interface.
pub(crate) struct Candidate<'a> {
    pub name: String,
    pub interface: Option<&'a str>,
    pub addresses: Vec<IpAddr>,
    pub subject: Subject,
}

/// Nodes with equal wiring treat a packet alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Wiring {
    /// The endpoints that the interface with the host's address may have. With none it falls under `all`.
    pub link: Vec<Option<Subject>>,
    /// The endpoints of the interfaces that lead elsewhere.
    pub others: Vec<Subject>,
    pub loopback: Option<Subject>,
    pub devices: Vec<(Device, Subject)>,
    /// The endpoint for all other interfaces.
    pub all: Option<Subject>,
    /// The automatic endpoint, which stands for all the node's addresses even where another has its interfaces.
    pub automatic: Option<Subject>,
    /// A place in the evaluator's settings.
    pub settings: usize,
    /// Whether the host's own FORWARD chain may drop what Felix does not accept, as it does under Docker.
    pub may_drop_forwarded: bool,
}

impl Wiring {
    /// Gives each interface the first by name of the endpoints that fit it.
    pub fn bind(&mut self, host: &Host, mut candidates: Vec<Candidate<'_>>) {
        candidates.sort_by(|a, b| a.name.cmp(&b.name));
        let holds_host = |it: &Candidate<'_>| host.addresses().any(|address| it.addresses.contains(&address));
        let device = |name: &str| Device::NAMES.iter().find(|(own, _)| *own == name).map(|(_, device)| *device);
        let is_physical = |name: &&str| !["*", "lo"].contains(name) && device(name).is_none();
        let link = candidates.iter().filter(|it| holds_host(it)).find_map(|it| it.interface.filter(is_physical));
        let mut is_link_taken = false;
        self.all = None;
        for candidate in &candidates {
            let subject = candidate.subject.clone();
            let is_on_link = match (candidate.interface, link) {
                (Some(name), _) if !is_physical(&name) => {
                    match (name, device(name)) {
                        (_, Some(device)) => self.devices.push((device, subject)),
                        ("lo", _) => _ = self.loopback.get_or_insert(subject),
                        _ => _ = self.all.get_or_insert(subject),
                    }
                    continue;
                }
                (Some(name), Some(link)) => Truth::from(name == link),
                _ if candidate.addresses.is_empty() => Truth::Maybe,
                _ => holds_host(candidate).into(),
            };
            self.others.extend((is_on_link != Truth::Yes).then(|| subject.clone()));
            self.link.extend((is_on_link != Truth::No && !is_link_taken).then_some(Some(subject)));
            is_link_taken |= is_on_link == Truth::Yes;
        }
        self.link.extend((!is_link_taken && !self.link.is_empty()).then_some(None));
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Subject> {
        let named = self.link.iter().flatten().chain(&self.others).chain(&self.loopback);
        named.chain(self.devices.iter().map(|(_, subject)| subject)).chain(&self.all)
    }

    pub fn may_have(&self, stage: Stage) -> bool {
        self.endpoints().any(|endpoint| endpoint.has(stage) != Truth::No)
    }

    /// Whether its endpoints can have a say in what the node only passes on.
    pub fn polices_transit(&self) -> bool {
        [Stage::Untracked, Stage::BeforeDnat, Stage::Forward].into_iter().any(|stage| self.may_have(stage))
    }
}
