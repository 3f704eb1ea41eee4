//! A datastore for each role would let roles disagree.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Docker,
    datastore: Etcd,
}

fn main() {}
