//! A daemon runs an image, or a program of the host.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web")]
struct Web;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    web: StaticPod<Web>,
}

fn main() {}
