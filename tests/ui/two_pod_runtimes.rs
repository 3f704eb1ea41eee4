//! The kubelet talks to one runtime.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    containerd: Containerd,
    crio: CriO,
}

fn main() {}
