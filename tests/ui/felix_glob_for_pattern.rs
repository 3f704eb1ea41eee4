//! Felix matches interfaces by regular expression, which a shell's `*eth` is not.

use calico_dsl::calico::felix::{self, Felix};

fn main() {
    let _ = Felix::new().with_mtu_iface_pattern(felix::pattern!("*eth"));
}
