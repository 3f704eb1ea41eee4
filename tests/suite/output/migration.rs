//! Changes that have broken running clusters are refused until they are acknowledged.

use calico_dsl::output::{Effect, Tree};
use calico_dsl::prelude::*;

use super::clusters::{Knobs, Pool, Routing, Store, etcd, etcd_on, host, pool, site};
use super::support::*;
use crate::support::{Sketch, hosts, parts};

/// Holds the diff and the write to exactly these migrations, and returns the refusal's text.
#[track_caller]
fn needs(expected: &[&str], turn: impl FnOnce(&mut Knobs)) -> String {
    let (out, new) = (written(&site(|_| {})), site(turn));
    let diff = Tree::new(&out).diff(&new).unwrap();
    assert_eq!(codes(diff.migrations()), expected);
    let effects = diff.changes().iter().flat_map(|change| change.effects());
    let classed = effects.filter_map(|effect| if let Effect::Migration(code) = effect { Some(*code) } else { None });
    assert_eq!(Vec::from_iter(classed), expected);

    let mut tree = Tree::new(&out).acknowledging("migration-of-something-else");
    let refusal = if expected.is_empty() { String::new() } else { refused(&out, &new).to_string() };
    for (done, code) in expected.iter().enumerate() {
        assert_eq!(codes(tree.write(&new).unwrap_err().diagnostics()), expected[done..]);
        tree = tree.acknowledging(*code);
    }
    tree.write(&new).unwrap();
    assert_eq!(new.write(&out).unwrap().written(), 0);
    refusal
}

#[test]
fn another_datastore() {
    needs(&["migration-datastore"], |knobs| knobs.datastore = Store::Kubernetes(KubernetesDatastore::default()));
}

#[test]
fn etcd_with_no_member_in_common() {
    needs(&["migration-etcd"], |knobs| knobs.datastore = etcd([14, 15, 16]));
    needs(&[], |knobs| knobs.datastore = etcd([14, 15, 11]));
    needs(&[], |knobs| knobs.datastore = Store::Etcd(Etcd::on([11, 12, 13].map(host)).with_port(4001)));
}

#[test]
fn from_bird_and_ipip_to_vxlan() {
    needs(&["migration-backend", "migration-encapsulation"], |knobs| {
        knobs.backend = Routing::Vxlan(VxlanBackend::default());
        knobs.pools = vec![Pool::Vxlan(IpPool::new(cidr!("10.64.0.0/13")))];
    });
}

#[test]
fn a_tunnel_only_between_subnets() {
    needs(&["migration-encapsulation"], |knobs| knobs.pools = vec![Pool::Ipip(pool().cross_subnet())]);
}

#[test]
fn another_block_size_points_to_the_old_blocks_and_affinities() {
    let refusal = needs(&["migration-block-size"], |knobs| knobs.pools = vec![Pool::Ipip(pool().with_block_size(25))]);
    assert!(refusal.contains("from 26 to 25") && refusal.contains("block affinities"), "{refusal}");
}

#[test]
fn a_pool_that_changes_its_range_or_its_name() {
    let wider = || IpPool::<Ipip>::new(cidr!("10.64.0.0/12"));
    for changed in [wider(), wider().with_name(name!("pool-10-64-0-0-13")), pool().with_name(name!("other"))] {
        needs(&["migration-pool-range"], |knobs| knobs.pools = vec![Pool::Ipip(changed)]);
    }
}

#[test]
fn one_more_pool_and_a_stated_default_need_none() {
    needs(&[], |knobs| knobs.pools.insert(0, Pool::Ipip(IpPool::new(cidr!("10.128.0.0/16")))));
    needs(&[], |knobs| knobs.pools = vec![Pool::Ipip(pool().with_block_size(26).with_nat(false))]);
}

#[test]
fn nodes_that_change_their_names() {
    let refusal = needs(&["migration-node-name"], |knobs| {
        knobs.hosts = (11..=20).map(|number| host(number).with_domain(name!("example.com"))).collect();
        knobs.datastore = etcd_on(knobs.hosts[..3].to_vec());
    });
    assert!(refusal.contains("from n11 to n11.example.com") && refusal.contains("and 9 more"), "{refusal}");
    needs(&["migration-node-name"], |knobs| knobs.hosts[9] = Host::new(name!("other"), ip!("10.0.0.20")));
    needs(&["migration-node-name"], |knobs| knobs.hosts[9] = host(21).with_inventory_name("n20"));
}

#[test]
fn a_new_machine_in_place_of_an_old_one_and_a_new_address_need_none() {
    needs(&[], |knobs| knobs.hosts[9] = host(21));
    needs(&[], |knobs| knobs.hosts[9] = host(20).with_address(ip!("10.0.0.21")));
}

#[test]
fn an_inventory_with_no_host_in_common_is_another_cluster() {
    needs(&["migration-other-cluster"], |knobs| knobs.hosts = (31..=40).map(host).collect());
}

#[test]
fn without_an_earlier_tree_no_change_is_called_harmless() {
    let diff = Tree::new(folder().path()).diff(&site(|_| {})).unwrap();
    assert!(!diff.is_empty() && diff.changes().iter().all(|change| change.effects() == [Effect::Unknown]));
}

fn pods(line: &'static str) -> Sketch {
    Sketch::hosted(line).with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")))
}

/// The code and the steps of each migration.
fn between(old: &Sketch, new: &Sketch) -> Vec<(&'static str, String)> {
    let diff = Tree::new(written(&old.planned()).path()).diff(&new.planned()).unwrap();
    diff.migrations().iter().map(|it| (it.code(), it.steps().join("\n"))).collect()
}

#[test]
fn the_steps_start_from_the_old_state() {
    let [bird, vxlan] = [pods("3.32").with(Bird::new()), pods("3.32").with(VxlanBackend::new())];
    let [(_, to_bird), (_, to_vxlan)] = [between(&vxlan, &bird).remove(0), between(&bird, &vxlan).remove(0)];
    assert!(to_bird.contains("`without_mesh`") && !to_bird.contains("`VxlanBackend`"), "{to_bird}");
    assert!(to_vxlan.contains("`VxlanBackend`") && !to_vxlan.contains("`without_mesh`"), "{to_vxlan}");

    let ebpf = bird.clone().with(Ebpf::new()).with(ApiServer::new(ip!("10.0.1.1"))).with(KubeProxy::Absent);
    let from = |mode| between(&bird.clone().with(mode), &ebpf).remove(0);
    let [(code, steps), (other, _)] = [from(KubeProxy::Ipvs), from(KubeProxy::Iptables)];
    assert_eq!([code, other], ["migration-ipvs-to-ebpf", "migration-data-plane"]);
    assert!(steps.contains("Reboot"), "{steps}");
}

#[test]
fn an_upgrade_of_kubernetes_that_takes_a_selected_label_is_held_back() {
    let codes = |selector: Selector| {
        let on = |line| pods(line).with(Bird::new()).with(BgpPeer::nodes(name!("reflectors"), selector.clone()));
        Vec::from_iter(between(&on("3.27 on 1.23"), &on("3.27 on 1.24")).into_iter().map(|(code, _)| code))
    };
    assert_eq!(codes(selector!("has(node-role.kubernetes.io/master)")), ["migration-node-label"]);
    assert_eq!(codes(selector!("has(reflector)")), [""; 0]);
}

#[test]
fn a_host_that_leaves_needs_an_acknowledgement_only_if_it_loses_something() {
    let shrunk = |cluster: Sketch| {
        let [old, new] = [3, 2].map(|count| cluster.clone().with(Bird::new()).role(Vec::new(), hosts(count)));
        Vec::from_iter(between(&old, &new).into_iter().map(|(code, _)| code))
    };
    let cluster =
        Sketch::new("3.32").with(KubernetesDatastore::new()).with(SelfHosted::new()).with(PolicyController::new());
    let cluster = cluster.role(parts![Addons::new()], [crate::support::host(9)]);
    assert_eq!(shrunk(cluster.clone()), [""; 0]);
    assert_eq!(
        shrunk(cluster.with(HostProtection::administered_from([cidr!("192.0.2.0/28")]))),
        ["migration-host-leaves"]
    );
}
