//! Who may still reach the ports that the cluster lives by, once its hosts are protected. A roll-out holds the clients
//! that are connected against that, since the plan knows neither a host's other addresses nor the machine that runs Ansible.

use std::collections::{BTreeSet, HashMap};

use super::declare::protection::HostProtection;
use super::engine::evaluator::Evaluator;
use super::engine::path::{self, Flow};
use super::engine::ranges::Ranges;
use super::engine::truth::Truth;
use super::inputs;
use super::needs::Needs;
use crate::calico::kinds::policy_rule::Protocol;
use crate::model::Plan;
use crate::model::pass::Claim;
use crate::value::{Cidr, Family};

/// A TCP port of a host that is closed to some addresses.
pub(crate) struct ClosedPort {
    pub number: u16,
    /// The addresses that may get through.
    pub clients: Vec<Cidr>,
}

/// The closed ports of each host.
#[derive(Default)]
pub(crate) struct ClosedPorts {
    classes: Vec<usize>,
    by_class: HashMap<usize, Vec<ClosedPort>>,
}

impl ClosedPorts {
    pub(crate) fn of_plan(plan: &Plan) -> Self {
        let cluster = plan.cluster();
        let needs = cluster.get::<Claim<HostProtection>>().and_then(|_| Needs::of(cluster));
        let platform = needs.as_ref().and_then(|needs| inputs::platform(cluster, needs));
        let Some((needs, platform)) = needs.zip(platform) else { return Self::default() };
        let evaluator = Evaluator::new(cluster, &platform, inputs::planned(cluster, plan.manifests(), []));
        let served = needs.all.iter().filter(|it| it.wants_failsafe && it.is_served && it.protocol == Protocol::TCP);
        let ports: BTreeSet<_> = served.map(|need| need.back.unwrap_or(need.port)).collect();
        let mut by_class = HashMap::new();
        for (at, class) in evaluator.classes.iter().enumerate() {
            by_class
                .entry(*class)
                .or_insert_with(|| ports.iter().filter_map(|it| closed(&evaluator, at, *it)).collect());
        }
        Self { classes: evaluator.classes.clone(), by_class }
    }

    /// Those of the host at that place in the plan.
    pub(crate) fn of_host(&self, at: usize) -> &[ClosedPort] {
        self.classes.get(at).and_then(|class| self.by_class.get(class)).map_or(&[], Vec::as_slice)
    }
}

/// `None` if the port is open to all.
fn closed(evaluator: &Evaluator<'_>, at: usize, number: u16) -> Option<ClosedPort> {
    let mut verdicts = HashMap::new();
    let may_pass = |(range, class): &(Cidr, usize)| {
        *verdicts.entry((*class, range.family())).or_insert_with(|| {
            let (from, to) = (evaluator.outside(*range), evaluator.host(at, range.family()));
            let flow =
                to.as_ref().map(|to| Flow { from: &from, to, is_local: false, protocol: Protocol::TCP, port: number });
            flow.is_none_or(|flow| path::judge(evaluator, flow).passes != Truth::No)
        })
    };
    let clients: Ranges = evaluator.partition.ranges().filter(may_pass).map(|(range, _)| range).collect();
    let clients: Vec<_> = clients.cidrs().collect();
    (clients != Family::BOTH.map(Cidr::whole)).then_some(ClosedPort { number, clients })
}
