//! The kubelet cannot run pods under Podman.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web;

#[derive(NodeRole)]
struct Worker {
    runtime: Podman,
    web: StaticPod<Web>,
}

fn main() {}
