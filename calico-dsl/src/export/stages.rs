//! The order of a roll-out across hosts, in which every state on the way works.

use super::fleet::Fleet;
use super::step::{Action, Content, HostStep, Script, Steps, Upload};
use super::{host, program};
use crate::model::Host;
use crate::rule::Error;

/// Steps that some hosts finish before the next stage starts.
pub(super) struct Stage<'a> {
    /// Unique, and fit to be a file's name and part of a Salt state's.
    pub name: String,
    pub title: String,
    pub kind: Kind,
    pub hosts: Vec<&'a Host>,
    pub steps: Vec<HostStep>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Read-only, on all hosts at once.
    Look,
    /// On the applying host.
    Cluster,
    /// As `Cluster`, but read-only. It reports a change if BGP sessions of running nodes are about to change.
    Foresight,
    /// On the nodes, all at once, if that was foreseen.
    Sessions,
    /// On the group at that place, in batches.
    Batches(usize),
    /// On the nodes, all at once.
    Settle,
}

pub(super) fn look() -> Result<Action, Error> {
    Ok(Action::Script(Script { source: Upload::state("look.sh", Content::Look)?, arguments: Vec::new(), input: None }))
}

pub(super) fn all<'a>(fleet: &Fleet<'a>) -> Result<Vec<Stage<'a>>, Error> {
    let stage = |name: &str, title: &str, kind, hosts: &[&'a Host], steps| Stage {
        name: name.to_owned(),
        title: title.to_owned(),
        kind,
        hosts: hosts.to_vec(),
        steps,
    };
    let single = |name, title: &str, kind, hosts: &[&'a Host], action| {
        stage(name, title, kind, hosts, vec![HostStep { title: title.to_owned(), action, triggers: Vec::new() }])
    };
    let nodes: Vec<_> =
        fleet.groups.iter().filter(|it| it.requirements.is_node).flat_map(|it| it.hosts.clone()).collect();
    let (cluster, everyone) = (&fleet.cluster, Vec::from_iter(fleet.plan.hosts()));

    let mut stages = vec![single("look", "Look at the host", Kind::Look, &everyone, look()?)];
    let mut later = Vec::new();
    if let Some(applying) = &fleet.applying {
        let on_cluster =
            |name, title, kind| Ok::<_, Error>(single(name, title, kind, &[applying.host], applying.stage(name)?));
        let has_sessions = cluster.has_bird && applying.writes_resources();
        stages.push(on_cluster("compare", "Look at the cluster", Kind::Cluster)?);
        let tools = host::tools(&fleet.groups[0].profile, applying)?;
        stages.push(stage("tools", "Install what applies the add-ons", Kind::Cluster, &[applying.host], tools));
        if has_sessions {
            stages.push(on_cluster("foresee", "Check whether BGP sessions will change", Kind::Foresight)?);
            let hold = program::health(&["hold"], &cluster.pools)?;
            stages.push(single("hold", "Hold the routes to pods", Kind::Sessions, &nodes, hold));
        }
        stages.push(on_cluster("make", "Apply the add-ons", Kind::Cluster)?);
        later.push(on_cluster("nodes", "Amend the Nodes, and wait for Calico's pods", Kind::Cluster)?);
        if has_sessions {
            let sessions =
                program::health(&["sessions", if cluster.has_mesh { "mesh" } else { "no-mesh" }], &cluster.pools)?;
            later.push(single("sessions", "Wait for the new BGP sessions", Kind::Sessions, &nodes, sessions));
        }
        later.push(on_cluster("finish", "Take away what is no longer planned", Kind::Cluster)?);
    }
    for (at, group) in fleet.groups.iter().enumerate() {
        let (name, title) = (format!("group-{}", group.name), format!("Roll out to {}", group.name));
        stages.push(stage(&name, &title, Kind::Batches(at), &group.hosts, group.steps.list.clone()));
    }
    stages.append(&mut later);
    // Without the manifests, which someone else applies, calico-node may never become ready.
    if fleet.applying.is_some() || fleet.plan.manifests().is_empty() {
        let settle = program::health(&["settle", if cluster.has_bird { "bird" } else { "other" }], &cluster.pools)?;
        stages.push(single("settle", "Wait until Calico is ready", Kind::Settle, &nodes, settle));
    }
    stages.retain(|stage| !stage.hosts.is_empty() && !stage.steps.is_empty());
    Ok(stages)
}

/// What the hosts of the group at that place can do without the others, as one list.
pub(super) fn alone(fleet: &Fleet<'_>, stages: &[Stage<'_>], group: usize) -> Vec<HostStep> {
    let mut steps = Steps::default();
    for stage in stages {
        let is_own = match stage.kind {
            Kind::Look => true,
            Kind::Cluster | Kind::Foresight => group == 0 && fleet.applying.is_some(),
            Kind::Batches(at) => at == group,
            Kind::Sessions | Kind::Settle => false,
        };
        steps.append(&[], if is_own { &stage.steps } else { &[] });
    }
    steps.list
}
