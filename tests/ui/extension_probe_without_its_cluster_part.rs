//! Another crate's component needs that crate's cluster component.

use calico_dsl::prelude::*;
use calico_dsl_extension::Probe;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    probe: Probe,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    workers: Nodes<Worker>,
}

fn main() {}
