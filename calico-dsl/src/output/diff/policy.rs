//! What a change does to the connections that policy lets through.

use super::steps;
use crate::calico::policy::transition::{Transition, bears_on_policy};
use crate::format::kubernetes::Object;
use crate::live::Live;
use crate::model::Plan;
use crate::output::folder::Folder;
use crate::output::index::{Index, SetupStep};
use crate::rule::Error;

/// The earlier state is the dump's. For the kinds that it does not mention it is the earlier tree's, and with no such
/// tree they count as unchanged.
pub(in crate::output) fn transition(
    folder: &Folder<Index>,
    plan: &Plan,
    new: &Index,
    live: Option<&Live>,
) -> Result<Transition, Error> {
    let dumped: Vec<_> = live.into_iter().flat_map(Live::objects).collect();
    let mut pairs = steps::pairs(folder, plan, new, |[old, _]| matches!(old, Some(SetupStep::Manifest { .. })))?;
    let place =
        |step: Option<&SetupStep>| folder.record().and_then(|old| old.apply.iter().position(|it| Some(it) == step));
    pairs.sort_by_key(|pair| place(pair.steps[0]));
    let stored: Vec<&Object> = match folder.record() {
        Some(_) => pairs.iter().flat_map(|pair| pair.earlier_objects()).collect(),
        None => steps::planned(plan).collect(),
    };
    let is_unmentioned = |object: &&Object| live.is_none_or(|live| !live.mentions(object.group(), object.kind()));
    let earlier: Vec<_> = stored.into_iter().filter(is_unmentioned).chain(dumped.iter().copied()).collect();
    let is_same = earlier
        .iter()
        .copied()
        .filter(|it| bears_on_policy(it))
        .eq(steps::planned(plan).filter(|it| bears_on_policy(it)));
    Ok(if is_same { Transition::default() } else { Transition::new(plan, &earlier, &dumped) })
}
