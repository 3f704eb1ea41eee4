//! Calico 2 speaks only etcd's v2 API.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "2.6.12", kubernetes = "1.8.4")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    workers: Nodes<Worker>,
}

fn main() {}
