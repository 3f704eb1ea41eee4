//! What a change does to the connections that policy lets through.

use super::steps::Steps;
use crate::calico::policy::transition::{Transition, bears_on_policy};
use crate::format::kubernetes::Object;
use crate::model::{Manifest, Plan};
use crate::state::State;

/// The earlier state is the dump's. For the kinds that it does not mention it is the earlier tree's, and with no such
/// tree they count as unchanged.
pub(in crate::tree) fn transition<'a>(
    plan: &'a Plan,
    steps: Option<&'a Steps<'_>>,
    live: Option<&'a State>,
) -> Option<Transition<'a>> {
    let stored = steps.map(|steps| steps.earlier().flat_map(|(_, objects)| objects).collect());
    from_stored(plan, stored, live)
}

/// The same, with the objects of an earlier tree or export.
pub(in crate::tree) fn from_stored<'a>(
    plan: &'a Plan,
    stored: Option<Vec<&'a Object>>,
    live: Option<&'a State>,
) -> Option<Transition<'a>> {
    let dumped: Vec<_> = live.into_iter().flat_map(State::objects).collect();
    let planned = || plan.manifests().iter().flat_map(Manifest::objects);
    let stored = stored.unwrap_or_else(|| planned().collect());
    let is_unmentioned = |it: &&Object| live.is_none_or(|live| !live.mentions(it.id().group, it.id().kind));
    let earlier: Vec<_> = stored.into_iter().filter(is_unmentioned).chain(dumped.iter().copied()).collect();
    let is_same =
        earlier.iter().copied().filter(|it| bears_on_policy(it)).eq(planned().filter(|it| bears_on_policy(it)));
    if is_same { None } else { Transition::new(plan, earlier, &dumped) }
}
