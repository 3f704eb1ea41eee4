//! Whether a running cluster is as its plan says, and well.

mod addresses;
mod drift;
mod nodes;
mod pods;
mod rollout;
mod rules;
mod sessions;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::SystemTime;

use indexmap::IndexMap;
use serde::Serialize;

#[cfg(feature = "cli")]
pub(super) use self::pods::node_pods;
pub(super) use self::rules::RULES;
use super::Live;
use crate::calico::common::claims::RunsElsewhere;
use crate::calico::release::Release;
use crate::calico::rollout::host_files;
use crate::model::Plan;
use crate::rule::{Diagnostic, Rule};
use crate::state::State;
use crate::state::found::Found;
use crate::state::machines::Machine;
use crate::state::running::Running;
use crate::value::{Name, Version};

/// The group and the kind of the object in which a dump says when it was begun.
pub(super) const READING: (&str, &str) = ("calico-dsl", "Reading");
/// Those of the objects that have what each node's BIRD has said.
pub(super) const SESSIONS: (&str, &str) = ("calico-dsl", "BgpSessions");

/// How a running cluster differs from its plan, and what is wrong in it. The command `status` prints this.
///
/// This type needs the feature `live`.
///
/// ```
/// use calico_dsl::live::Live;
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Site { datastore: KubernetesDatastore, backend: Bird, pool: IpPool<Vxlan> }
///
/// let plan = Site::builder().pool(IpPool::new(cidr!("10.244.0.0/16"))).build().plan()?;
/// let dump = "
/// apiVersion: projectcalico.org/v3
/// kind: BGPPeer
/// metadata: { name: by-hand }
/// spec: { peerIP: 10.0.0.9, asNumber: 65009 }";
/// let status = plan.status(&Live::from_text("dump.yaml", dump)?);
/// assert!(status.findings().iter().any(|finding| finding.code() == "drift-unplanned"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Status {
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command prints the table"))]
    pub(crate) nodes: BTreeMap<Name, NodeRow>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command prints the table"))]
    pub(crate) pools: Vec<addresses::PoolRow>,
    findings: Vec<Diagnostic>,
    unseen: Vec<String>,
}

impl Status {
    /// All that is wrong, each with what is planned, what is there, and the fix. The cluster is well if there is none.
    pub fn findings(&self) -> &[Diagnostic] {
        &self.findings
    }

    /// What the dump does not tell, and so may be wrong too.
    pub fn unseen(&self) -> &[String] {
        &self.unseen
    }
}

/// One planned node. `None` stands for what is not known, or does not apply.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct NodeRow {
    pub has_findings: bool,
    pub is_kubelet_ready: Option<bool>,
    pub is_calico_ready: Option<bool>,
    pub addresses: Vec<std::net::IpAddr>,
    pub tunnel_addresses: Vec<std::net::IpAddr>,
    /// Of the planned BGP sessions, how many are established, and how many there are.
    pub sessions: Option<[usize; 2]>,
}

impl Plan {
    /// Compares a running cluster with the plan, and judges its health. It needs the feature `live`.
    pub fn status(&self, live: &Live) -> Status {
        let release = self.cluster().get::<Release>().map(Release::version);
        let found = Found::of(Running::under(self, live.state()), release.unwrap_or(Version::new(0, 0, 0)));
        let subject = Subject { plan: self, live: live.state(), found: &found };
        let mut report = Report::default();
        if release.is_some() {
            for check in [nodes::check, pods::check, sessions::check, addresses::check] {
                check(subject, &mut report);
            }
        }
        rollout::check(subject, &mut report);
        drift::check(subject, &mut report);
        if !host_files(self).is_empty() {
            report.unseen("the files and units on the hosts, which a dry run of the roll-out compares");
        }

        let Report { mut nodes, pools, mut findings, unseen, concerned } = report;
        findings.retain(|_, finding| !self.cluster().waives(finding));
        for (node, _) in concerned.iter().filter(|(_, key)| findings.contains_key(key)) {
            nodes.entry(node.clone()).and_modify(|row| row.has_findings = true);
        }
        Status { nodes, pools, findings: findings.into_values().collect(), unseen }
    }
}

/// What each check looks at.
#[derive(Clone, Copy)]
struct Subject<'a> {
    plan: &'a Plan,
    live: &'a State,
    found: &'a Found<'a>,
}

impl<'a> Subject<'a> {
    fn machine(self, name: &str) -> Option<&'a Machine<'a>> {
        let machines = &self.found.machines;
        machines.binary_search_by(|it| it.name.as_str().cmp(name)).ok().map(|at| &machines[at])
    }

    /// Another tool brings patch releases when it likes, and `installation-differs` reports another minor version.
    fn is_other_release(self, runs: Version) -> bool {
        runs != self.found.calico && !RunsElsewhere::is_so(self.plan.cluster())
    }

    /// When the dump was begun. One that was made by hand is taken to be new.
    fn time(self) -> SystemTime {
        let stated = self.live.of_kind(READING.0, READING.1).find_map(|it| it.data().get::<String>("/spec/time"));
        stated.and_then(|text| humantime::parse_rfc3339(&text).ok()).unwrap_or_else(SystemTime::now)
    }
}

/// A finding's code and detail.
type Key = (&'static str, String);

#[derive(Default)]
struct Report {
    nodes: BTreeMap<Name, NodeRow>,
    pools: Vec<addresses::PoolRow>,
    /// What is the same on several nodes is one finding.
    findings: IndexMap<Key, Diagnostic>,
    concerned: Vec<(Name, Key)>,
    unseen: Vec<String>,
}

impl Report {
    fn add(&mut self, finding: Diagnostic) {
        let key = (finding.code(), finding.detail().to_owned());
        self.concerned.extend(finding.host().map(|node| (node.clone(), key.clone())));
        let hosts = usize::from(finding.host().is_some());
        self.findings.entry(key).and_modify(|first| first.add_hosts(hosts)).or_insert(finding);
    }

    fn find(&mut self, rule: &'static Rule, detail: impl Display) {
        self.add(Diagnostic::new(rule, detail));
    }

    fn on(&mut self, node: &Name, rule: &'static Rule, detail: impl Display) {
        self.add(Diagnostic::new(rule, detail).on_host(node.clone()));
    }

    fn unseen(&mut self, what: impl Display) {
        self.unseen.push(what.to_string());
    }

    /// Only planned nodes have a row.
    fn row(&mut self, node: &Name, change: impl FnOnce(&mut NodeRow)) {
        self.nodes.get_mut(node).map(change);
    }
}

/// The first three, and how many more there are.
fn some(all: &[impl Display]) -> String {
    let first = Vec::from_iter(all.iter().take(3).map(ToString::to_string)).join(", ");
    if all.len() > 3 { format!("{first} and {} more", all.len() - 3) } else { first }
}
