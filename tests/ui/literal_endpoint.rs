//! The scheme follows from the TLS setting, so the two cannot disagree.

use calico_dsl::prelude::*;

fn main() {
    let _ = endpoint!("http://10.0.0.1:2379");
}
