//! An octet is at most 255.

use calico_dsl::prelude::*;

fn main() {
    let _ = ip!("10.0.0.256");
}
