//! The steps that `explain` gives for a migration, taken on a running cluster.

use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;

use super::design::{Design, Part, Store};
use super::site::{Site, announce};

/// Rolls out a plan that the export must first refuse under that code.
#[track_caller]
fn migrate(site: &Site, design: &Design, code: &str) {
    let plan = design.plan(site);
    let refusal = site.tree(Ansible).export(&plan, Ansible).unwrap_err().to_string();
    assert!(refusal.contains(code), "{refusal}");
    site.deliver_through(&site.tree(Ansible).acknowledging(code), Ansible, &plan);
    site.run(Ansible, "site", &[]).into_result().unwrap_or_else(|outcome| panic!("{outcome}"));
}

#[test]
fn a_new_pod_range_and_then_another_encapsulation() {
    let Some(site) = Site::boot(2, 2) else { return };
    let (old, new) = (cidr!("10.244.0.0/16"), cidr!("10.245.0.0/16"));
    let with = |pools: &[Part]| Design { pools: pools.to_vec(), ..Design::daemon_set(Store::Etcd, 2) };
    let routed = |range| Part::Routed(IpPool::new(range));
    site.install(Ansible, &with(&[routed(old)]).plan(&site));

    site.assert_no_loss("a second pool, and the first disabled", &site.pods(), || {
        site.roll_out(Ansible, &with(&[routed(old), routed(new)]).plan(&site));
        site.roll_out(Ansible, &with(&[Part::Routed(IpPool::new(old).with_disabled(true)), routed(new)]).plan(&site));
    });
    let pods = site.recreate_pods();
    assert!(pods.iter().all(|pod| new.contains(pod.addresses[0])));
    site.assert_works();
    site.assert_no_loss("the first pool removed", &pods, || {
        migrate(&site, &with(&[routed(new)]), "migration-pool-range");
    });
    let pools = site.calicoctl(["get", "ippools"]).run();
    assert!(pools.contains(&new.to_string()) && !pools.contains(&old.to_string()), "{pools}");

    let traffic = site.count_during(&pods, || {
        migrate(&site, &with(&[Part::Vxlan(IpPool::new(new))]), "migration-encapsulation");
    });
    announce(format_args!("to VXLAN: {} of {} connections failed", traffic.failed.len(), traffic.tried));
    let pods = site.recreate_pods();
    site.assert_works();
    assert!(site.host(1).run(["ip", "route", "get", &pods[1].addresses[0].to_string()]).contains("dev vxlan.calico"));
    assert!(site.host(1).run(["nsenter", &pods[0].network, "ip", "link", "show", "eth0"]).contains("mtu 1450"));
}
