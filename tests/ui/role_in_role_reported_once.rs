//! A role reports its own mistake, and a role that holds it does not repeat that.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    node: CalicoNode,
}

#[derive(NodeRole)]
struct Master {
    worker: Worker,
}

fn main() {}
