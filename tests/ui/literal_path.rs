//! A relative source would make Docker create a named volume.

use calico_dsl::prelude::*;

fn main() {
    let _ = path!("var/lib/etcd");
}
