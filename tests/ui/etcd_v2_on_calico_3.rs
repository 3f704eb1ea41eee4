//! Calico 3 speaks only etcd's v3 API.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: EtcdV2,
    backend: Bird,
    workers: Nodes<Worker>,
}

fn main() {}
