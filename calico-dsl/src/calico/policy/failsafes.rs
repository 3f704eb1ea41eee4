//! The failsafe ports of protected hosts, each as narrow as the plan's knowledge of who needs it.

use std::collections::BTreeMap;

use super::declare::group::Group;
use super::declare::protection::HostProtection;
use super::engine::ranges::Ranges;
use super::needs::{API_SERVER, Need, Needs, SSH, Who};
use crate::calico::felix::{FailsafePort, Felix, Setting};
use crate::calico::kinds::policy_rule::Protocol;
use crate::model::plan::ClusterView;
use crate::value::{Cidr, Family};

/// Each range of a port is a rule that every new connection passes. Hosts that take more rely on policy alone.
const MOST_RANGES: usize = 64;

/// Felix's two lists, as [`HostProtection`] calls for them.
pub(crate) struct Failsafes(pub Vec<Setting>);

/// By port and protocol, the far ends for which it is open.
#[derive(Default)]
struct Ports(BTreeMap<(u16, u8), Vec<Cidr>>);

impl Ports {
    fn open(&mut self, port: u16, protocol: u8, ranges: impl IntoIterator<Item = Cidr>) {
        self.0.entry((port, protocol)).or_default().extend(ranges);
    }

    fn entries(self) -> Vec<FailsafePort> {
        let of_port = |((port, protocol), ranges): ((u16, u8), Vec<Cidr>)| {
            let open = if protocol == Protocol::TCP { FailsafePort::tcp(port) } else { FailsafePort::udp(port) };
            let ranges: Vec<_> = Ranges::from_iter(ranges).cidrs().collect();
            if ranges == anywhere() { vec![open] } else { ranges.into_iter().map(|it| open.with_net(it)).collect() }
        };
        self.0.into_iter().flat_map(of_port).collect()
    }
}

fn anywhere() -> [Cidr; 2] {
    Family::BOTH.map(Cidr::whole)
}

impl Failsafes {
    pub(super) fn new(cluster: &ClusterView, needs: &Needs, protection: &HostProtection) -> Self {
        let stated = &protection.failsafe_ranges;
        let known = [Group::Hosts, Group::ControlPlane, Group::Etcd].map(|group| needs.addresses(cluster, group));
        let machines: Ranges = known.iter().flat_map(Ranges::cidrs).chain(stated.iter().copied()).collect();
        let is_short = machines.cidrs().nth(MOST_RANGES).is_none();
        let machines: Vec<_> = if is_short { machines.cidrs().collect() } else { stated.clone() };
        let of = |who: &Who, need: &Need| match who {
            Who::Range(range, _) if range.prefix_length() == 0 && need.purpose != SSH => anywhere().to_vec(),
            Who::Range(range, _) => vec![*range],
            _ => machines.clone(),
        };
        let [mut inbound, mut outbound] = [Ports::default(), Ports::default()];
        // Felix's defaults have these two for DHCP.
        inbound.open(68, Protocol::UDP, anywhere());
        outbound.open(67, Protocol::UDP, anywhere());
        for need in needs.all.iter().filter(|need| need.wants_failsafe && !matches!(need.to, Who::Loopback(_))) {
            let back = need.back.map(|port| (&need.to, &need.from, port));
            for (from, to, port) in [(&need.from, &need.to, need.port)].into_iter().chain(back) {
                // The plan does not know the API server's other clients, or the load balancers before it.
                let is_public = need.purpose == API_SERVER && stated.is_empty();
                if need.is_served && !matches!(to, Who::Range(_, Some(Group::Routers))) {
                    inbound.open(port, need.protocol, if is_public { anywhere().to_vec() } else { of(from, need) });
                }
                // Hosts that may connect anywhere gain nothing from a list that changes with each of them.
                if matches!(from, Who::Hosts(..)) {
                    let ranges = if protection.closes_egress { of(to, need) } else { anywhere().to_vec() };
                    outbound.open(port, need.protocol, ranges);
                }
            }
        }
        Self(Felix::failsafes(inbound.entries(), outbound.entries()))
    }
}
