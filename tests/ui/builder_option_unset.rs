//! A forgotten option would silently switch policy off, so `None` must be written.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: KubernetesDatastore,
    backend: Bird,
    calico: SelfHosted,
    policy: Option<PolicyController>,
}

fn main() {
    Prod::builder().build();
}
