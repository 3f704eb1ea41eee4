//! Users' own programs and objects: the derive `Daemon`, bundles, and the checks of what components write.

mod composition;
mod documents;
mod forms;
mod objects;
mod ports;

use calico_dsl::Error;
use calico_dsl::format::systemd::Phase;
use calico_dsl::prelude::*;

use crate::support::hosts;

/// No component, where a generic struct wants one.
const NOTHING: Option<Containerd> = None;
const NO_PART: Option<Manifest> = None;

#[derive(NodeRole)]
struct Pair<A, B> {
    first: A,
    second: B,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3", waive = ["kubelet-no-dns"])]
struct Plain<P, R> {
    part: P,
    nodes: R,
}

/// A cluster without Calico, in which five hosts have both components.
fn plan(first: impl Component, second: impl Component) -> Result<Plan, Error> {
    Plain { part: NO_PART, nodes: Pair { first, second }.on(hosts(5)) }.plan()
}

/// A cluster without Calico that has this part.
fn plan_part(part: impl Component) -> Result<Plan, Error> {
    Plain { part, nodes: Pair { first: NOTHING, second: NOTHING }.on(hosts(2)) }.plan()
}

/// The text of a plan's only error, which must have that code and name its field.
#[track_caller]
fn refused(result: Result<Plan, Error>, code: &str) -> String {
    let error = result.unwrap_err();
    let errors: Vec<_> = error.diagnostics().iter().filter(|it| it.is_error()).collect();
    assert_eq!(Vec::from_iter(errors.iter().map(|it| it.code())), [code], "{error}");
    assert!(errors[0].field().is_some() && errors[0].field_origin().is_some(), "{error}");
    errors[0].to_string()
}

/// The start command of a unit of that host.
fn start(plan: &Plan, host: &str, unit: &str) -> String {
    let host = plan.host(host).unwrap();
    host.unit(unit).unwrap().commands(Phase::Start).next().unwrap().argv().unwrap().join(" ")
}
