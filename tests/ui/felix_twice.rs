//! Two `Felix` fields could give one parameter two values.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    felix: Felix,
    more: Felix,
}

fn main() {}
