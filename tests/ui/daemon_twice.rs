//! A host runs a daemon once, as a unit or as a static pod.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    unit: Web,
    pod: StaticPod<Web>,
}

fn main() {}
