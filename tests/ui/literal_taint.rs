//! A taint has an effect.

use calico_dsl::prelude::*;

fn main() {
    let _ = taint!("dedicated=gpu");
}
