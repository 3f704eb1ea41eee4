//! What a change does to a running cluster.

use std::fmt;

use crate::value::UnitName;

/// What a change does to a running cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effect {
    /// Nothing that runs notices it.
    Harmless,
    /// The service restarts.
    Restarts(UnitName),
    /// The service is no longer planned, and stops.
    Stops(UnitName),
    /// The pods of a workload, such as `DaemonSet kube-system/calico-node`, restart.
    RestartsPods(String),
    /// Running pods keep the old setting until they are recreated.
    RecreatePods,
    /// It needs the migration with this code.
    Migration(&'static str),
    /// Something that runs acts on it as soon as it is applied, and the diff cannot tell to what end.
    AtOnce,
    /// Felix restarts on every node at the same time. Traffic goes on, while new pods and changes of policy wait.
    RestartsFelix,
    /// BGP sessions start or end. Nodes hold their routes to pods until the sessions that remain have them.
    ChangesSessions,
    /// BIRD ends BGP sessions and makes them anew, which no order of steps avoids. Until they are back, their routes
    /// are withdrawn: the roll-out holds copies on the nodes, but a router outside loses them.
    ResetsSessions,
    /// That traffic, such as `traffic between nodes`, can stop: for a while, or for good if it relied on the old value.
    Interrupts(&'static str),
    /// The object, such as `BGPPeer rack-a`, is deleted at the end of the roll-out, and with a workload its pods.
    Deletes(String),
    /// Some of what exists stays as it is. This names it, such as `Nodes that have registered`.
    DoesNotReach(&'static str),
    /// The host has left the plan, and runs on as it is until it is retired.
    NeedsRetiring,
    /// The service is newly planned on a host that was there before, and starts. One of that name that runs is replaced.
    Starts(UnitName),
    /// The pool of that name hands out no more addresses. The first roll-out that finds it empty deletes it.
    DrainsPool(String),
    /// BIRD passes the routes of BGP sessions through a new filter, and restarts a session whose peer cannot send them
    /// again. Nodes hold their routes to pods meanwhile.
    ReloadsRoutes,
    /// An account may do more in the Kubernetes API than before.
    GrantsRights,
    /// There is neither an earlier tree nor a dump to compare with, so it may do anything.
    Unknown,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Harmless => f.write_str("harmless"),
            Self::Unknown => f.write_str("unknown effect, for want of an earlier tree or a dump"),
            Self::Restarts(service) => write!(f, "restarts {service}"),
            Self::Stops(service) => write!(f, "stops {service}"),
            Self::RestartsPods(workload) => write!(f, "restarts the pods of {workload}"),
            Self::RecreatePods => f.write_str("needs pods recreated"),
            Self::Migration(code) => write!(f, "needs a migration ({code})"),
            Self::GrantsRights => f.write_str("grants new rights"),
            Self::AtOnce => f.write_str("takes effect at once"),
            Self::RestartsFelix => f.write_str("restarts Felix on every node"),
            Self::ChangesSessions => f.write_str("starts or ends BGP sessions"),
            Self::ResetsSessions => {
                f.write_str("resets BGP sessions: nodes hold their routes meanwhile, routers do not")
            }
            Self::Interrupts(traffic) => write!(f, "may interrupt {traffic}"),
            Self::Deletes(object) => write!(f, "deletes {object}"),
            Self::DoesNotReach(existing) => write!(f, "does not reach {existing}"),
            Self::NeedsRetiring => f.write_str("needs the host retired"),
            Self::ReloadsRoutes => f.write_str("filters BGP routes anew: nodes hold their routes meanwhile"),
            Self::Starts(service) => write!(f, "starts {service}"),
            Self::DrainsPool(pool) => write!(f, "disables the pool {pool}, and deletes it once it is empty"),
        }
    }
}
