//! GoBGP is gone, and calico-node would silently run BIRD.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: GoBgp,
}

fn main() {}
