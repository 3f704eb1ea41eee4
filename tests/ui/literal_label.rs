//! A label's value cannot hold a space.

use calico_dsl::prelude::*;

fn main() {
    let _ = label!("rack=row 1");
}
