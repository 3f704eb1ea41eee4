//! A host has one kubelet.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Docker,
    kubelet: Kubelet,
    in_rkt: RktKubelet,
}

fn main() {}
