//! A daemon in a bundle counts as a field of the role.

use calico_dsl::prelude::*;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29")]
struct Web;

#[derive(Component)]
struct Frontend {
    web: Web,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Docker,
    web: Web,
    frontend: Frontend,
}

fn main() {}
