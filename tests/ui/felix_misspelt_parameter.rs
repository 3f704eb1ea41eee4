//! Felix would ignore `FailsafeOutboundHostPort`, which lacks its final `s`.

use calico_dsl::calico::felix::{FailsafePort, Felix};

fn main() {
    let _ = Felix::new().with_failsafe_outbound_host_port([FailsafePort::tcp(80)]);
}
