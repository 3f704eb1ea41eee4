//! Reads each of the cluster's components out of what was found. A component states what it has a setter for and passes over the
//! rest, which the comparison with the dump then turns into patches and raw objects.

mod bgp;
mod cni;
mod datastore;
pub(super) mod elsewhere;
mod felix;
mod filters;
mod operator;
pub(super) mod operator_pod;
mod pods;
mod pools;
mod settings;
mod workloads;

use super::sketch::Sketch;
use crate::change::outcome::Outcome;
use crate::rule::Error;
use crate::state::found::{Found, Setting};

/// `base` has the objects of the same components without any settings of their pods, or is empty to plan just those.
pub(super) fn add(sketch: &mut Sketch, found: &Found<'_>, base: &[Outcome<'_>]) -> Result<(), Error> {
    datastore::add(sketch, found)?;
    bgp::add_backend(sketch, found);
    let felix = felix::Reading::of(found, sketch.is_synced);
    match &found.running.installation {
        Some(installation) => operator::add(sketch, found, installation),
        None => workloads::add(sketch, found, &felix, base),
    }
    operator::add_api(sketch, found);
    pools::add(sketch, found, false);
    bgp::add_peers(sketch, found);
    felix.add(sketch, found);
    settings::add(sketch, found);
    Ok(())
}

/// The components beside an installation that stays another tool's. `installers` are that tool's objects.
pub(super) fn add_beside(sketch: &mut Sketch, found: &Found<'_>, installers: &[Setting<'_>]) -> Result<(), Error> {
    datastore::add(sketch, found)?;
    bgp::add_backend(sketch, found);
    elsewhere::add(sketch, found, installers);
    operator::add_api(sketch, found);
    pools::add(sketch, found, true);
    bgp::add_peers(sketch, found);
    settings::add(sketch, found);
    Ok(())
}
