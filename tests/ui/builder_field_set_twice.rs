//! The second value would silently replace the first.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Worker {
    runtime: Docker,
}

fn main() {
    Worker::builder().runtime(Docker::default()).runtime(Docker::default()).build();
}
