//! Changes that have broken running clusters are refused until they are acknowledged.

use calico_dsl::output::{Effect, Tree};
use calico_dsl::prelude::*;

use super::clusters::{Knobs, Pool, Routing, Store, etcd, etcd_on, host, pool, site};
use super::support::*;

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
