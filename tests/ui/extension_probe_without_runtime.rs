//! Another crate's container needs a runtime, as calico-node does.

use calico_dsl::prelude::*;
use calico_dsl_extension::Probe;

#[derive(NodeRole)]
struct Worker {
    probe: Probe,
}

fn main() {}
