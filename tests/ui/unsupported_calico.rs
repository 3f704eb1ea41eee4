//! The output is checked only against the supported lines.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.20.6", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    workers: Nodes<Worker>,
}

fn main() {}
