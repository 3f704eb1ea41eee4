//! An enum provides only what every variant does, and CRI-O runs no services.

use calico_dsl::prelude::*;

#[derive(Component)]
enum Runtime {
    Containerd(Containerd),
    CriO(CriO),
}

#[derive(NodeRole)]
struct Worker {
    runtime: Runtime,
    node: CalicoNode,
}

fn main() {}
