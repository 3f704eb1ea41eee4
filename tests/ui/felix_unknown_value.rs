//! Felix has no iptables backend `Iptables`, and would fall back to its default.

use calico_dsl::calico::felix::{Felix, IptablesBackend};

fn main() {
    let _ = Felix::new().with_iptables_backend(IptablesBackend::Iptables);
}
