//! An image has one tag.

use calico_dsl::prelude::*;

fn main() {
    let _ = image!("calico/node:v1.0.0:v1.0.0");
}
