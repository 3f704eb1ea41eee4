//! A host has one calico-node.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Docker,
    node: CalicoNode,
    again: CalicoNode,
}

fn main() {}
