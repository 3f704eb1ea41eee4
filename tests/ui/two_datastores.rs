//! All of Calico's programs must use one datastore.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    etcd: Etcd,
    kubernetes: KubernetesDatastore,
}

fn main() {}
