//! A misspelt key would otherwise leave its version unstated.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", k8s = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
}

fn main() {}
