//! An `Option` may be `None`, so it meets no need.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Option<Containerd>,
    node: CalicoNode,
}

fn main() {}
