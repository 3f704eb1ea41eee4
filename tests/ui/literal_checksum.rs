//! A checksum names its algorithm.

use calico_dsl::prelude::*;

fn main() {
    let _ = checksum!("fb5e30ebe6154911a66ec3fb5f1195b2");
}
