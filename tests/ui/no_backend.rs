//! A default backend that changes takes a cluster down, so there is none.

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
    datastore: Etcd,
    masters: Nodes<Master>,
    workers: Nodes<Worker>,
}

fn main() {}
