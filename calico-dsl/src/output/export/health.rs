//! The program that watches Calico on each host through a roll-out.

use super::step::{Action, Content, Script, Upload, words};
use crate::rule::Error;
use crate::value::Cidr;

const PROGRAM: &str = concat!(
    include_str!("fixed/python/common.py"),
    "\n\n",
    include_str!("fixed/python/bird.py"),
    "\n\n",
    include_str!("fixed/python/routes.py"),
    "\n\n",
    include_str!("fixed/python/health.py"),
);

/// The step that runs it with these words, followed by the pools' ranges.
pub(super) fn step(verb: &[&str], pools: &[Cidr]) -> Result<Action, Error> {
    let arguments = words(verb.iter().copied()).into_iter().chain(pools.iter().map(Cidr::to_string)).collect();
    Ok(Action::Script(Script { source: Upload::state("health.py", Content::Shared(PROGRAM))?, arguments }))
}
