//! The DNS service belongs to the whole cluster.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    kubelet: Kubelet,
    dns: ClusterDns,
}

fn main() {}
