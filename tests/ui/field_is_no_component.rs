//! A role's fields say which parts it has; settings go in those parts.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Docker,
    mtu: u16,
}

fn main() {}
