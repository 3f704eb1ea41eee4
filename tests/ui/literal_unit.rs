//! systemd ignores a dependency without its kind.

use calico_dsl::prelude::*;

fn main() {
    let _ = unit!("docker");
}
