//! Nothing but BIRD reads BGP peers.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: VxlanBackend,
    peers: Vec<BgpPeer>,
}

fn main() {}
