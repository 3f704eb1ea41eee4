//! rkt starts only the kubelet, so nothing runs the pods.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    kubelet: RktKubelet,
}

fn main() {}
