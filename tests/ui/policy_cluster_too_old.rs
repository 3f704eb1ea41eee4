//! Calico enforces Kubernetes' ClusterNetworkPolicy from 3.32 on.

use calico_dsl::calico::policy::ClusterNetworkPolicy;
use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.31.7", kubernetes = "1.34.3")]
struct Prod {
    datastore: KubernetesDatastore,
    backend: Bird,
    tenants: ClusterNetworkPolicy,
}

fn main() {}
