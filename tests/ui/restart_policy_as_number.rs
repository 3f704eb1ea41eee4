//! A delay is not a restart policy.

use calico_dsl::prelude::*;

use calico_dsl::format::systemd::ServiceUnit;

fn main() {
    let _ = ServiceUnit::new(unit!("a.service")).with_restart(10, std::time::Duration::ZERO);
}
