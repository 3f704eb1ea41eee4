//! What Calico's components write depends on its version.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    workers: Nodes<Worker>,
}

fn main() {}
