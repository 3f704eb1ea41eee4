//! What is known to be broken or open does not get to a running cluster, even from a checkout that remembers nothing.

use calico_dsl::calico::policy::{NetworkPolicy, labels};
use calico_dsl::output::Tree;
use calico_dsl::output::export::Engine::{self, Ansible, Salt};
use calico_dsl::prelude::*;
use tempfile::TempDir;

use super::design::{Design, Part, Store};
use super::site::{Site, addresses, announce, connects};

/// Rolls the plan out from an empty folder, which must stop with these words and change nothing in the cluster.
#[track_caller]
fn assert_stops(site: &Site, engine: Engine, plan: &Plan, words: &[&str]) {
    let state = || {
        site.resource("ippool", "pool-10-244-0-0-16").to_string()
            + &site.kubectl(["get", "daemonsets", "-A", "-oname"]).run()
            + &site.get(["configmap", "calico-dsl-record", "--namespace=kube-system"]).to_string()
    };
    let (before, folder) = (state(), TempDir::new().unwrap());
    Tree::new(&folder).export(plan, engine).unwrap();
    site.deliver_folder(folder.path());
    let outcome = site.run(engine, "site", &[]).into_result().unwrap_err();
    assert!(words.iter().all(|word| outcome.contains(word)), "{outcome}");
    assert_eq!(state(), before);
}

#[test]
fn policy_on_etcd_is_enforced_hosts_are_closed_and_a_fresh_checkout_is_stopped() {
    let Some(site) = Site::boot(3, 3) else { return };
    let protected = |administrators| Part::Protection(HostProtection::administered_from([administrators]));
    let open = Design { extras: vec![Part::Typha(Typha::new())], ..Design::daemon_set(Store::Etcd, 3).without_bgp() };
    let with =
        |design: &Design, part| Design { extras: [design.extras.clone(), vec![part]].concat(), ..design.clone() };
    site.install(Ansible, &open.plan(&site));
    let (stranger, pods) = (site.stranger(), site.pods());
    let reaches = |from, port| [1, 2, 3].iter().any(|number| connects(from, addresses(*number)[0], port));
    assert!(reaches(&stranger, 2379) && reaches(&stranger, 5473));

    let elsewhere = with(&open, protected(cidr!("192.0.2.0/24"))).plan(&site);
    assert_stops(&site, Ansible, &elsewhere, &["10.0.0.1 is connected to port 22"]);

    let design = with(&open, protected(cidr!("10.0.0.0/29")));
    site.assert_no_loss("the hosts closed", &pods, || drop(site.roll_out(Ansible, &design.plan(&site))));
    site.assert_works();
    assert!(reaches(site.host(3), 2379) && reaches(site.host(3), 5473));
    assert!(!reaches(&stranger, 2379) && !reaches(&stranger, 5473));

    let closed = NetworkPolicy::new(name!("default"), name!("db"), labels!("host == 'n2'")).closing_ingress();
    let design = with(&design, Part::Namespaced(closed));
    site.roll_out(Ansible, &design.plan(&site));
    assert!(!pods[0].reaches(pods[1].addresses[0]) && pods[0].reaches(pods[2].addresses[0]));

    let port = with(&design, Part::Felix(Felix::new().with_vxlan_port(8472))).plan(&site);
    for engine in [Ansible, Salt] {
        assert_stops(&site, engine, &port, &["[migration-tunnel]", "Open the firewall"]);
    }
    let short = Design { machines: design.machines[..2].to_vec(), ..design.clone() };
    assert_stops(&site, Ansible, &short.plan(&site), &["10.0.0.13 is connected to port 2379"]);
    let wide = HostProtection::administered_from([cidr!("10.0.0.0/29")]).with_failsafe_ranges([cidr!("10.0.0.0/24")]);
    let short = with(&Design { machines: short.machines, ..open.clone() }, Part::Protection(wide));
    assert_stops(&site, Ansible, &short.plan(&site), &["from n3 to none [migration-host-leaves]"]);

    // The hosts of another cluster, whose administrator's kubeconfig leads to this one.
    let mut staging = Design { machines: open.machines[..1].to_vec(), ..open.clone() };
    site.host(1).shell("ip address add 10.0.9.11/24 dev eth0");
    staging.machines[0].host = Host::new(name!("n1"), ip!("10.0.9.11"));
    assert_stops(&site, Ansible, &staging.plan(&site), &["[migration-other-cluster]"]);

    let record = site.get(["configmap", "calico-dsl-record", "--namespace=kube-system"]).to_string();
    site.kubectl(["replace", "--filename=-"]).stdin(record.replace("scenarios::Lab", "shop::Prod")).run();
    assert_stops(&site, Ansible, &design.plan(&site), &["from shop::Prod to scenarios::Lab [migration-owner]"]);
}

#[test]
fn the_steps_from_vxlan_alone_to_bird_lead_through() {
    let Some(site) = Site::boot(2, 2) else { return };
    let design = Design::daemon_set(Store::Kubernetes, 2).without_bgp();
    site.install(Ansible, &design.plan(&site));
    let with = |bird| Design { bird: Some(bird), ..design.clone() }.plan(&site);
    let refusal = site.tree(Ansible).export(&with(Bird::new()), Ansible).unwrap_err().to_string();
    assert!(refusal.contains("1. To go to `Bird`, state it `without_mesh`"), "{refusal}");

    let traffic = site.count_during(&site.pods(), || {
        site.deliver_through(
            &site.tree(Ansible).acknowledging("migration-backend"),
            Ansible,
            &with(Bird::new().without_mesh()),
        );
        site.run(Ansible, "site", &[]).into_result().unwrap_or_else(|outcome| panic!("{outcome}"));
        site.roll_out(Ansible, &with(Bird::new()));
    });
    announce(format_args!("to BIRD: {} of {} connections failed", traffic.failed.len(), traffic.tried));
    site.assert_works();
    assert!(site.host(1).run(["calicoctl", "node", "status"]).contains("Established"));
}
