//! Calico 3.3 has no WireGuard, even where it is optional.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.3.7", kubernetes = "1.12.1")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    encryption: Option<WireGuard>,
}

fn main() {}
