//! Calico's programs disagree on their default datastore, so it must be stated.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Master {
    runtime: Containerd,
    node: CalicoNode,
    ctl: Calicoctl,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    backend: Bird,
    masters: Nodes<Master>,
    workers: Nodes<Worker>,
    policy: PolicyController,
}

fn main() {}
