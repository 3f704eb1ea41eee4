//! Another crate's cluster component allows no second one.

use calico_dsl::prelude::*;
use calico_dsl_extension::Monitoring;

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Prod {
    monitoring: Monitoring,
    second: Monitoring,
}

fn main() {}
