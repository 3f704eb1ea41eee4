//! Calico 2's controller reads an API that Kubernetes 1.16 removed.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "2.6.12", kubernetes = "1.16.0")]
struct Prod {
    datastore: EtcdV2,
    backend: Bird,
    policy: PolicyController,
    workers: Nodes<Worker>,
}

fn main() {}
