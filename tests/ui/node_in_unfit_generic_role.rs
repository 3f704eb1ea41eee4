//! A generic role is judged where the cluster gives it its runtime.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker<R> {
    runtime: R,
    node: CalicoNode,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    workers: Nodes<Worker<CriO>>,
}

fn main() {}
