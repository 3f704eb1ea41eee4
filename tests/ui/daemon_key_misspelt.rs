//! A daemon's attribute has a fixed set of keys.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29", hostnetwork)]
struct Web;

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    web: Web,
}

fn main() {}
