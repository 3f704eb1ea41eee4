//! A daemon with an image runs under the runtime of its role.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web;

#[derive(NodeRole)]
struct Worker {
    web: Web,
}

fn main() {}
