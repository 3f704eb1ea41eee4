//! Images are tagged with a whole version.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: Bird,
    policy: Option<LinkMtu>,
}

fn main() {}
