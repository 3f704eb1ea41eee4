//! calico-node can reflect routes only from 3.3.

use calico_dsl::prelude::*;

#[derive(NodeRole)]
struct Reflector {
    runtime: Docker,
    node: CalicoNode,
    reflector: RouteReflector,
}

#[derive(Cluster)]
#[cluster(calico = "3.1.3", kubernetes = "1.11.2")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    reflectors: Nodes<Reflector>,
}

fn main() {}
