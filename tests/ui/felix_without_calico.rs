//! Which of Felix's parameters exist depends on a Calico release, and the cluster states none.

use calico_dsl::Cluster;
use calico_dsl::calico::felix::Felix;

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3")]
struct Prod {
    felix: Felix,
}

fn main() {}
