//! Linux allows an interface's name 15 characters.

use calico_dsl::calico::felix::{self, Felix};

fn main() {
    let _ = Felix::new().with_wireguard_interface_name(felix::interface!("wireguard.calico"));
}
