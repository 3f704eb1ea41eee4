//! An encapsulation that changed by default would take a running cluster down.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.3.7", kubernetes = "1.12.1")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    pool: IpPool,
}

fn main() {}
