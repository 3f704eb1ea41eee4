//! A cluster that the real kubeadm has made gets a tunnel, whose faults the roll-out names.

use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;

use super::changes::{change, install};
use super::design::{Design, Store};
use super::site::Site;

#[test]
fn its_cluster_gets_a_tunnel_that_passes_packets_of_full_size() {
    let Some(site) = Site::boot_with_kubeadm(2) else { return };
    let design = Design::units(Store::Kubernetes, 2).without_bgp().with_kubelets();
    install(&site, Ansible, &Design::units(Store::Kubernetes, 2).without_bgp());
    change(&site, Ansible, "the plan takes kubeadm's kubelets over", &design.clone().logging(LogLevel::Warning));
    site.assert_new_pods_talk(&[1, 2], 1);

    let plan = design.logging(LogLevel::Warning).plan(&site);
    site.host(2).shell(
        "nft 'add table ip lab; add chain ip lab in { type filter hook input priority -9; udp dport 4789 drop; }'",
    );
    site.fail_to_roll_out(Ansible, &plan, "5", &["n2 answers, but not through vxlan.calico", "UDP port 4789"]);
    site.host(2).shell("nft delete table ip lab");

    site.switch.run(["ip", "link", "set", "n2", "mtu", "1400"]);
    site.fail_to_roll_out(Ansible, &plan, "5", &["those of its MTU, 1450 bytes, do not", "`LinkMtu`"]);
}
