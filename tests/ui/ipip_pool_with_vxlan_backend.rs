//! Before 3.31 only BGP routes an IPIP pool, and this backend runs none.

use calico_dsl::prelude::*;

#[derive(Cluster)]
#[cluster(calico = "3.30.7", kubernetes = "1.34.3")]
struct Prod {
    datastore: Etcd,
    backend: VxlanBackend,
    pool: IpPool<Ipip>,
}

fn main() {}
