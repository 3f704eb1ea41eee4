//! First installs: one run of the export takes kubeadm's hosts to a network that works.

use std::time::Duration;

use calico_dsl::output::export::Engine::{Ansible, Salt};
use calico_dsl::prelude::*;

use super::design::{Design, Duty, Machine, Part, Store};
use super::site::{Site, addresses};
use crate::deploy::engines::EXPORT;

#[test]
fn units_on_etcd_under_ctr_docker_and_podman() {
    let Some(site) = Site::boot(3, 3) else { return };
    let mut design = Design::units(Store::Etcd, 3);
    design.machines[1].runtime = Duty::Docker(Docker::default());
    design.machines[2].runtime = Duty::Podman(Podman::default());
    site.roll_out(Ansible, &design.plan(&site));
    // A unit that has started is ready.
    site.hosts.iter().for_each(|host| _ = host.run(["curl", "-fsS", "http://localhost:9099/readiness"]));
    site.assert_works();
    site.assert_is_clean(&design.plan(&site));

    let open_files =
        |number| site.host(number).shell("prlimit --pid $(pgrep -x bird) --nofile --output=HARD --noheadings");
    assert!([1, 2, 3].map(open_files).iter().all(|limit| limit.trim().parse::<u64>().unwrap() > 1024));
}

#[test]
fn units_on_kubernetes_and_a_host_that_reboots() {
    let Some(mut site) = Site::boot(2, 2) else { return };
    let mut design = Design::units(Store::Kubernetes, 2).without_bgp().with_kubelets();
    design.machines.iter_mut().for_each(|machine| machine.extras.push(Duty::Preparation(HostPreparation::default())));
    // Both managers are told to take every link but the lab's own.
    let (first, second) = (site.host(1), site.host(2));
    first.write("/etc/systemd/network/50-all.network", "[Match]\nName=!eth0 lo\n[Network]\nDHCP=yes\n", 0o644);
    first.run(["systemctl", "start", "systemd-networkd"]);
    second.write("/etc/NetworkManager/conf.d/10-lab.conf", "[keyfile]\nunmanaged-devices=interface-name:eth0\n", 0o644);
    second.run(["systemctl", "start", "NetworkManager"]);
    second.shell("ip link add other0 up type vxlan id 9 dstport 9; ip address add 192.0.2.1/32 dev other0");

    site.install(Ansible, &design.plan(&site));
    site.assert_no_token_is_logged();
    assert!(second.shell("ps -C kubelet -o args=").contains("--config=/etc/kubernetes/kubelet-config.yaml"));
    let is_calicos = |line: &&str| line.contains("cali");
    let links = first.run(["networkctl", "list", "--no-legend"]);
    assert!(
        links.lines().filter(is_calicos).count() > 1
            && links.lines().filter(is_calicos).all(|line| line.contains("unmanaged")),
        "{links}"
    );
    let devices = second.run(["nmcli", "--terse", "--fields=DEVICE,STATE", "device"]);
    let is_unmanaged = |device: &str| devices.lines().any(|line| line == format!("{device}:unmanaged"));
    assert!(is_unmanaged("vxlan.calico") && is_unmanaged("eth0") && !is_unmanaged("other0"), "{devices}");

    let is_unavailable = || {
        let path = r#"--output=jsonpath={.status.conditions[?(@.type=="NetworkUnavailable")].status}"#;
        site.kubectl(["get", "node", "n2", path]).run()
    };
    assert_eq!(is_unavailable(), "False");
    second.run(["systemctl", "stop", "calico-node"]);
    assert_eq!(is_unavailable(), "True");
    second.run(["systemctl", "start", "calico-node"]);

    // The host starts from the images that it has.
    site.switch.run(["systemctl", "stop", "registry"]);
    site.reboot(2);
    site.assert_works();
    assert_eq!(site.host(2).property("calico-host-preparation.service", "Result"), "success");
}

#[test]
fn the_daemon_set_on_kubernetes_through_salt() {
    let Some(site) = Site::boot(2, 2) else { return };
    site.install(Salt, &Design::daemon_set(Store::Kubernetes, 2).plan(&site));
}

#[test]
fn the_daemon_set_on_etcd() {
    let Some(site) = Site::boot(2, 2) else { return };
    let mut design = Design::daemon_set(Store::Etcd, 2);
    design.extras.push(Part::Ipam(Ipam::new().with_strict_affinity(true)));
    site.install(Ansible, &design.plan(&site));
    let shown = site.calicoctl(["ipam", "show", "--show-configuration"]).run();
    assert!(shown.lines().any(|line| line.contains("StrictAffinity") && line.contains("true")), "{shown}");
    site.assert_resources_are_understood();
}

#[test]
fn dual_stack_with_typha_and_nftables() {
    let Some(site) = Site::boot(2, 2) else { return };
    let mut design = Design::daemon_set(Store::Kubernetes, 2).without_bgp();
    design.pools.push(Part::Vxlan(IpPool::new(cidr!("fd00:10:244::/56"))));
    design.extras.extend([Part::Typha(Typha::default()), Part::Nftables(Nftables::default())]);
    for (number, machine) in (1..).zip(&mut design.machines) {
        machine.host = machine.host.clone().with_address(addresses(number)[1]);
    }
    site.install(Ansible, &design.plan(&site));
    site.assert_resources_are_understood();
    assert!(site.pods().iter().all(|pod| pod.addresses.len() == 2));
    for host in &site.hosts {
        assert!(host.run(["nft", "list", "tables"]).contains("table ip6 calico"));
        assert_ne!(host.run(["ss", "--no-header", "--tcp", "dport", "5473"]), "", "Felix does not use Typha");
    }
}

/// The third host is a reflector and nothing else, and the pods' only source of routes.
pub fn lone_reflector(store: Store) -> Design {
    let mut design = Design::units(store, 3).with_reflectors(&[2]);
    let node = Some(CalicoNode::default().outside_kubernetes());
    design.machines[2] = Machine { node, cni: None, ..design.machines[2].clone() };
    design
}

#[test]
fn a_reflector_outside_kubernetes_on_etcd_with_a_password() {
    let Some(site) = Site::boot(3, 2) else { return };
    let mut design = lone_reflector(Store::Etcd);
    design.peers[0] = design.peers[0].clone().with_password(name!("bgp"), "password");
    design.machines.iter_mut().for_each(|it| it.node = it.node.take().map(|node| node.with_api_access(true)));
    site.kubectl(["create", "secret", "generic", "bgp", "--namespace=kube-system", "--from-literal=password=lab"])
        .run();
    site.install(Ansible, &design.plan(&site));
    site.assert_no_token_is_logged();
    let sessions = site.host(3).run(["ss", "--no-header", "--tcp", "--info", "sport = 179 or dport = 179"]);
    assert_eq!(sessions.matches("md5keys").count(), 2, "{sessions}");
}

/// The shape of the example `bgp-racks`.
#[test]
fn racks_with_the_mesh_off() {
    let Some(mut site) = Site::boot(3, 3) else { return };
    site.start_routers();
    site.install(Ansible, &Design::units(Store::Etcd, 3).with_kubelets().in_racks(&[0, 0, 1]).plan(&site));
    assert_eq!(site.sessions_of_router(0), [addresses(1)[0], addresses(2)[0]]);
    assert_eq!(site.sessions_of_router(1), [addresses(3)[0]]);

    // Only kube-controllers copies a label that no plan states.
    site.kubectl(["label", "node", "n2", "by=hand"]).run();
    let labels = || site.resource("node", "n2")["metadata"]["labels"].take();
    site.host(1).wait_for("the label", || (labels()["by"] == "hand").then_some(()).ok_or_else(labels));
}

#[test]
fn a_planted_fault_is_seen() {
    let Some(site) = Site::boot(2, 2) else { return };
    site.deliver(Ansible, &Design::units(Store::Etcd, 2).plan(&site));
    // One host runs no BGP daemon, so no route leads to its pods.
    let unit = format!("{EXPORT}/files/n2/host.json");
    site.switch.run(["sed", "-i", "s/NETWORKING_BACKEND=bird/NETWORKING_BACKEND=vxlan/; s/-bird-live//", &unit]);
    let outcome = site.run(Ansible, "site", &[("calico_patience", "40")]);
    assert!(!outcome.succeeded() && outcome.stdout.contains("no BGP session with 10.0.0.12"), "{outcome}");

    let pods = site.pods();
    let fault = site.check(Duration::from_secs(15)).unwrap_err();
    assert!(fault.starts_with("the pod on n1 does not reach"), "{fault}");
    let traffic = site.count_during(&pods, || {});
    assert_eq!(traffic.failed.len(), traffic.tried);
}
