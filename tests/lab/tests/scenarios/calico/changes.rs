//! Changes to a running cluster, during which no connection between pods may fail.

use calico_dsl::output::export::Engine::{self, Ansible, Salt};
use calico_dsl::prelude::*;
use serde_json::json;

use super::design::{Design, Machine, Part, Store};
use super::site::{ROUTERS, Site, addresses, announce};

/// Installs the first design.
pub fn install(site: &Site, engine: Engine, design: &Design) {
    site.install(engine, &design.plan(site));
}

#[track_caller]
pub fn change(site: &Site, engine: Engine, title: &str, design: &Design) {
    site.assert_no_loss(title, &site.pods(), || _ = site.roll_out(engine, &design.plan(site)));
}

/// The numbers of the hosts with which that host has a BGP session.
pub fn neighbours(site: &Site, number: u8) -> Vec<u8> {
    let sessions = site.host(number).run(["ss", "--no-header", "--numeric", "--tcp", "sport = 179 or dport = 179"]);
    (1..=3).filter(|other| *other != number && sessions.contains(&format!("{}:", addresses(*other)[0]))).collect()
}

fn felix_processes(site: &Site) -> Vec<String> {
    site.hosts.iter().map(|host| host.run(["pgrep", "--full", "calico.* -?felix$"])).collect()
}

fn changes_its_topology(engine: Engine, mesh: &Design) {
    let Some(mut site) = Site::boot(3, 3) else { return };
    site.start_routers();
    install(&site, engine, mesh);

    change(&site, engine, "mesh to a reflector", &mesh.clone().with_reflectors(&[0]));
    assert_eq!(neighbours(&site, 2), [1]);
    change(&site, engine, "back to the mesh", mesh);
    assert_eq!(neighbours(&site, 2), [1, 3]);
    assert!(site.resource("node", "n1")["spec"]["bgp"]["routeReflectorClusterID"].is_null());

    change(&site, engine, "mesh to racks", &mesh.clone().in_racks(&[0, 0, 1]));
    assert_eq!((neighbours(&site, 2), site.sessions_of_router(1)), (vec![], vec![addresses(3)[0]]));
    change(&site, engine, "a host moves to another rack", &mesh.clone().in_racks(&[0, 1, 1]));
    assert_eq!(site.sessions_of_router(0), [addresses(1)[0]]);
    site.assert_works();
    site.hosts.iter().for_each(|host| assert_eq!(host.run(["ip", "rule"]).lines().count(), 3, "routes are still held"));
}

#[test]
fn the_topology_of_units_on_etcd() {
    changes_its_topology(Ansible, &Design::units(Store::Etcd, 3).with_kubelets());
}

#[test]
fn the_topology_of_the_daemon_set_through_salt() {
    changes_its_topology(Salt, &Design::daemon_set(Store::Kubernetes, 3));
}

#[test]
fn a_roll_out_that_is_killed_and_run_again() {
    let Some(site) = Site::boot(3, 3) else { return };
    let mesh = Design::units(Store::Etcd, 3);
    install(&site, Ansible, &mesh);
    let mut design = mesh.with_reflectors(&[0]);
    design.machines[0].node = Some(CalicoNode::default().with_log_level(LogLevel::Warning));

    site.assert_no_loss("mesh to a reflector, killed four times", &site.pods(), || {
        site.deliver(Ansible, &design.plan(&site));
        site.interrupt_at("PLAY [Roll out to");
        site.interrupt_at("TASK [Take the host's steps");
        site.interrupt_at("PLAY [Take away");
        site.interrupt_at("PLAY [Wait until Calico is ready");
        site.roll_out(Ansible, &design.plan(&site));
    });
    assert_eq!(neighbours(&site, 2), [1]);
    site.assert_works();
}

#[test]
fn settings_peers_and_hosts() {
    let Some(mut site) = Site::boot(3, 2) else { return };
    site.start_routers();
    let first = Design::units(Store::Etcd, 2);
    install(&site, Ansible, &first);
    let felix = || site.resource("felixconfiguration", "default")["spec"].take();
    let edit = |spec: &str| {
        site.calicoctl(["patch", "felixconfiguration", "default", "--patch", &format!(r#"{{"spec":{spec}}}"#)]).run()
    };
    edit(r#"{"usageReportingEnabled":false}"#);

    let mut design = first.clone();
    design.extras.push(Part::Felix(Felix::new().with_iptables_refresh_interval(std::time::Duration::from_secs(100))));
    design.peers.push(BgpPeer::router(name!("router"), ROUTERS[1].0.into(), ROUTERS[1].1));
    change(&site, Ansible, "a Felix setting and a new peer", &design);
    assert_eq!(site.sessions_of_router(1).len(), 2);
    assert_eq!(felix()["iptablesRefreshInterval"], "1m40s");

    edit(r#"{"iptablesRefreshInterval":"5m"}"#);
    let foreseen = site.run(Ansible, "site", &[("check", "")]);
    assert!(foreseen.succeeded() && foreseen.stdout.contains("spec.iptablesRefreshInterval"), "{foreseen}");
    assert_eq!(felix()["iptablesRefreshInterval"], "5m0s");

    site.assert_no_loss("a new host", &site.pods(), || {
        site.join(3);
        design.machines.push(Machine::new(3));
        site.roll_out(Ansible, &design.plan(&site));
    });
    assert_eq!(felix()["iptablesRefreshInterval"], "1m40s");
    site.assert_works();

    let processes = felix_processes(&site);
    let again = site.roll_out(Ansible, &design.plan(&site));
    assert!(!again.contains("\nchanged: ["), "{again}");
    assert_eq!(felix_processes(&site), processes);

    // Going back is rolling out the earlier plan.
    site.assert_no_loss("a removed host, peer and Felix setting", &site.pods()[..2], || {
        site.leave(3);
        site.roll_out(Ansible, &first.plan(&site));
        site.run(Ansible, "retire-host", &[("calico_host", "n3")]).into_result().unwrap();
    });
    assert!(felix()["iptablesRefreshInterval"].is_null() && felix()["usageReportingEnabled"] == false, "{}", felix());
    assert!(site.sessions_of_router(1).is_empty());
    assert!(!site.host(3).attempt(["pgrep", "bird"]).succeeded());
    let left = "iptables-save | grep cali; ipset list -name; ip route | grep 10.244; ip rule | grep ^3276[2-5]
        find /etc/cni /etc/calico /var/lib/calico /var/lib/calico-dsl -type f";
    assert_eq!(site.host(3).attempt(["sh", "-c", left]).stdout, "");
    assert!(!site.calicoctl(["get", "node", "n3"]).attempt().succeeded());
    assert_eq!(site.calicoctl(["ipam", "show", "--show-blocks"]).run().matches("| Block").count(), 2);
    site.assert_works();
}

#[test]
fn units_give_way_to_the_daemon_set() {
    let Some(site) = Site::boot(2, 2) else { return };
    install(&site, Ansible, &Design::units(Store::Kubernetes, 2));
    let design = Design::daemon_set(Store::Kubernetes, 2);
    site.deliver_through(&site.tree(Ansible).acknowledging("migration-installation"), Ansible, &design.plan(&site));
    site.hosts.iter().for_each(|host| _ = host.run(["systemctl", "disable", "--now", "calico-node"]));
    site.run(Ansible, "site", &[]).into_result().unwrap();
    site.recreate_pods();
    site.assert_works();
    site.assert_is_clean(&design.plan(&site));
    let left = "ip rule | grep ^3276[2-5]; grep -rl 'Written by calico-dsl' /etc/calico /etc/cni
        find /var/lib/calico/credentials /etc/systemd/system/calico* -type f";
    assert_eq!(site.host(2).attempt(["sh", "-c", left]).stdout, "");
}

fn upgrades(design: &Design) {
    if Site::releases().len() < 2 {
        return announce("SKIPPED, since it needs two lines of real Calico: pass --calico DIR twice");
    }
    let Some(site) = Site::boot(2, 2) else { return };
    install(&site, Ansible, design);
    let policy = json!({
        "apiVersion": "projectcalico.org/v3", "kind": "NetworkPolicy", "metadata": {"name": "closed"},
        "spec": {"selector": "has(closed)", "types": ["Ingress"]},
    });
    site.calicoctl(["create", "--filename=-"]).stdin(policy.to_string()).run();
    change(&site, Ansible, "an upgrade", &Design { release: 1, ..design.clone() });
    assert_eq!(site.resource("clusterinformation", "default")["spec"]["calicoVersion"], site.releases[1].tag);
    let pods = site.recreate_pods();
    site.assert_works();

    // The policy that the earlier release stored is still enforced.
    site.kubectl(["label", "pod", "web-n2", "closed=yes"]).run();
    site.host(1)
        .wait_for("the policy", || if pods[0].reaches(pods[1].addresses[0]) { Err("it is open") } else { Ok(()) });
}

#[test]
fn an_upgrade_of_units() {
    upgrades(&Design::units(Store::Etcd, 2));
}

#[test]
fn an_upgrade_of_the_daemon_set() {
    let design = Design::daemon_set(Store::Kubernetes, 2);
    upgrades(&Design { extras: vec![Part::Typha(Typha::default())], ..design });
}
