//! calico-node runs on hosts, and only a role has hosts.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    node: CalicoNode,
}

fn main() {}
