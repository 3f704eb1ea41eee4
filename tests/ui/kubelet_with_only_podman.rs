//! Podman does not speak CRI, so nothing runs the pods.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Podman,
    kubelet: Kubelet,
}

fn main() {}
