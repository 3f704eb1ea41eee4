//! With host bits set, the range is not the one that it seems to be.

use calico_dsl::prelude::*;

fn main() {
    let _ = cidr!("10.149.0.0/12");
}
