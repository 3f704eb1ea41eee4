//! Kubernetes and Calico refuse capitals in a node's name.

use calico_dsl::prelude::*;

fn main() {
    let _ = name!("Worker1");
}
