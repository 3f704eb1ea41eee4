//! Versions have no default.

use calico_dsl::prelude::*;

#[derive(Cluster)]
struct Prod {
    datastore: Etcd,
    backend: Bird,
}

fn main() {}
