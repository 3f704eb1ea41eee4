//! CRI-O runs the kubelet's pods, but cannot run calico-node as a service.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: CriO,
    kubelet: Kubelet,
    node: CalicoNode,
}

fn main() {}
