//! A cluster has the hosts of a role, and not the role alone.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Prod {
    workers: Worker,
}

fn main() {}
