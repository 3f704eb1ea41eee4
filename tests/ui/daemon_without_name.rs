//! A daemon has a name.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(image = "nginx:1.29")]
struct Web;

#[derive(NodeRole)]
struct Worker {
    web: Web,
}

fn main() {}
