//! A role inside another brings its runtime along.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
}

#[derive(NodeRole)]
struct Master {
    runtime: Docker,
    worker: Worker,
}

fn main() {}
