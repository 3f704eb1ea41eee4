//! Kubernetes writes megabytes as `M` or `Mi`.

use calico_dsl::prelude::*;

fn main() {
    let _ = quantity!("256MB");
}
