//! rkt and the hyperkube image ended long before this Kubernetes.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Docker,
    kubelet: RktKubelet,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Prod {
    workers: Nodes<Worker>,
}

fn main() {}
