//! Each variant stands for one component.

use calico_dsl::prelude::*;

#[derive(Component)]
enum Runtime {
    Docker(Docker),
    Nothing,
}

fn main() {}
