//! A password in a URL would reach the output.

use calico_dsl::prelude::*;

fn main() {
    let _ = url!("https://user:secret@example.com/calicoctl");
}
