//! calico-node is a container, so its role needs something to run one.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    workers: Nodes<Worker>,
}

fn main() {}
