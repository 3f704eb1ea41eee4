//! ctr needs a tag, and `latest` would change under a running cluster.

use calico_dsl::prelude::*;

fn main() {
    let _ = image!("calico/node");
}
