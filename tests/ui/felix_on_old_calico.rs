//! Calico 3.3 has no list of Felix's parameters to check settings against.

use calico_dsl::Cluster;
use calico_dsl::calico::felix::Felix;

#[derive(Cluster)]
#[cluster(calico = "3.3.7", kubernetes = "1.12.10")]
struct Prod {
    felix: Felix,
}

fn main() {}
