//! Calico 3.3 has no list of Felix's parameters to check settings against.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.3.7", kubernetes = "1.12.10")]
struct Prod {
    datastore: Etcd,
    felix: Felix,
}

fn main() {}
