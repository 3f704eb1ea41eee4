//! Two `Felix` fields could give one parameter two values.

use calico_dsl::Cluster;
use calico_dsl::calico::felix::Felix;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    felix: Felix,
    more: Felix,
}

fn main() {}
