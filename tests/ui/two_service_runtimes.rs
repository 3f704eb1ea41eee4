//! One runtime starts a role's services.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    containerd: Containerd,
    docker: Docker,
    node: CalicoNode,
}

fn main() {}
