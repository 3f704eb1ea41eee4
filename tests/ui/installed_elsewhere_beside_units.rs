//! The tool that installs Calico owns the rights that a unit of calico-node would need.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Reflector {
    runtime: Containerd,
    node: CalicoNode,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: InstalledElsewhere,
    reflectors: Nodes<Reflector>,
}

fn main() {}
