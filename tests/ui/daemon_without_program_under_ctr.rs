//! ctr replaces an image's entry point with the first argument.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web {
    #[daemon(flag = "--port")]
    port: u16,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    web: Web,
}

fn main() {}
