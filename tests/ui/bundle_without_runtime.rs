//! A bundle's components need what they would need as fields of the role.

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
    frontend: Frontend,
}

fn main() {}
