//! systemd drops a variable with a dash in its name.

use calico_dsl::prelude::*;

fn main() {
    let _ = var!("LOG-LEVEL");
}
