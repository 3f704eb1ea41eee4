//! Calico's policy needs Kubernetes 1.3.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "2.1.5", kubernetes = "1.2.0")]
struct Prod {
    datastore: EtcdV2,
}

fn main() {}
