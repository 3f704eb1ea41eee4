//! Without kube-proxy, Calico cannot reach the API server through its Service.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: KubernetesDatastore,
    backend: Bird,
    dataplane: Ebpf,
}

fn main() {}
