//! Roll-outs while a host is down.

use std::time::Instant;

use calico_dsl::calico::policy::{NetworkPolicy, labels};
use calico_dsl::output::export::Engine::{self, Ansible, Salt};
use calico_dsl::prelude::*;

use super::changes::{change, install};
use super::design::{Design, Part, Store};
use super::site::{ADMIN, Site, announce};

const N3_IS_OWED: &str = "Not in force: the plan on n3, which did not answer";

fn with_policy(design: &Design, name: Name) -> Design {
    let policy = NetworkPolicy::new(name!("default"), name, labels!("has(closed)")).closing_ingress();
    Design { extras: vec![Part::Namespaced(policy)], ..design.clone() }
}

fn the_daemon_set_changes_without_a_host(engine: Engine) {
    let Some(site) = Site::boot(3, 3) else { return };
    for path in [ADMIN.to_owned(), format!("{ADMIN}.pem")] {
        site.host(2).write(&path, site.host(1).read(&path), 0o600);
    }
    let design = Design { appliers: 2, ..Design::daemon_set(Store::Kubernetes, 3) };
    install(&site, engine, &design);
    let policies = || site.calicoctl(["get", "networkpolicies"]).run();

    // The engine loses the first host with `Addons`, whose API server runs on.
    let service = if engine == Salt { "salt-minion" } else { "ssh" };
    site.host(1).run(["systemctl", "kill", "--signal=STOP", service]);
    site.switch.shell("rm -rf /root/.ansible/cp");
    let plan = with_policy(&design, name!("first")).plan(&site);
    site.fail_to_roll_out(engine, &plan, "", &["Not in force: the plan on n1"]);
    assert!(policies().contains("first"));
    if engine == Ansible {
        site.deliver(engine, &with_policy(&design, name!("second")).plan(&site));
        let printed = site.run(engine, "site", &[("limit", "!n1")]).into_result().unwrap();
        assert!(printed.contains("Left out, and so not compared with the plan: n1") && policies().contains("second"));
        assert!(site.run(engine, "site", &[("limit", "n3")]).into_result().unwrap_err().contains("none can apply"));
    }
    site.host(1).run(["systemctl", "kill", "--signal=CONT", service]);

    let (pods, design) = (site.pods(), design.logging(LogLevel::Warning));
    let updated = || {
        let pods = site.get(["pods", "--namespace=kube-system", "--selector=k8s-app=calico-node"]);
        let is_new = |pod: &&serde_json::Value| {
            pod["spec"].to_string().to_lowercase().contains("\"warning\"") && pod["status"]["phase"] == "Running"
        };
        pods["items"].as_array().unwrap().iter().filter(is_new).count()
    };
    site.set_link(3, "down");
    site.assert_no_loss("the DaemonSet changes while a node is dead", &pods[..2], || {
        site.fail_to_roll_out(engine, &design.plan(&site), "", &[N3_IS_OWED, "n1: waiting for DaemonSet"]);
    });
    assert_eq!(updated(), 2);
    site.assert_new_pods_talk(&[1, 2], 1);

    site.set_link(3, "up");
    site.host(3).run(["systemctl", "restart", "kubelet"]);
    site.switch.wait_for("the host to be brought up to date", || site.run(engine, "site", &[]).into_result());
    site.assert_works();
    assert_eq!(updated(), 3);
}

#[test]
fn the_daemon_set_through_ansible() {
    the_daemon_set_changes_without_a_host(Ansible);
}

#[test]
fn the_daemon_set_through_salt() {
    the_daemon_set_changes_without_a_host(Salt);
}

#[test]
fn units_restart_and_get_a_password_without_a_host() {
    let Some(site) = Site::boot(3, 3) else { return };
    site.create_password();
    let first = Design::units(Store::Etcd, 3);
    install(&site, Ansible, &first);
    let (pods, design) = (site.pods(), first.clone().with_password(true));

    // A node that runs would not hold its routes.
    site.deliver(Ansible, &design.plan(&site));
    let refusal = site.run(Ansible, "site", &[("limit", "!n3")]).into_result().unwrap_err();
    assert!(refusal.contains("only if all running nodes take part, and these do not: n3"), "{refusal}");

    site.set_link(3, "down");
    site.assert_no_loss("units restart and get a password while a node is dead", &pods[..2], || {
        let start = Instant::now();
        let printed = site.fail_to_roll_out(Ansible, &design.plan(&site), "", &[N3_IS_OWED]);
        assert!(!printed.contains("put back"), "{printed}");
        announce(format_args!("that took {:.0?}", start.elapsed()));
    });
    site.assert_new_pods_talk(&[1, 2], 1);

    site.set_link(3, "up");
    site.roll_out(Ansible, &design.plan(&site));
    site.assert_works();
    change(&site, Ansible, "the password goes with the access to it", &first);
    change(&site, Ansible, "the password comes with the access to it", &design);
    site.assert_new_pods_talk(&[1, 2, 3], 2);
}
