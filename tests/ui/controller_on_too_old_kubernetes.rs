//! Calico 3's controller reads an API that came with Kubernetes 1.7.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.1.3", kubernetes = "1.6.4")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    policy: PolicyController,
    workers: Nodes<Worker>,
}

fn main() {}
