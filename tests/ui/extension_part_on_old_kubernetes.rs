//! Another crate's cluster component refuses this Kubernetes.

use calico_dsl::prelude::*;
use calico_dsl_extension::Monitoring;

#[derive(Cluster)]
#[cluster(kubernetes = "1.11.2")]
struct Prod {
    monitoring: Monitoring,
}

fn main() {}
