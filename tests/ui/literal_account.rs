//! A roll-out takes users and groups by name, since a number means another user on another host.

use calico_dsl::prelude::*;

fn main() {
    let _ = account!("1000");
}
