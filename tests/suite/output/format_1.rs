//! Every release must open the trees and the export in `fixtures/format-1`. They are never written anew.

use std::collections::BTreeSet;

use calico_dsl::output::export::Engine;
use calico_dsl::output::{DriftKind, Tree};
use calico_dsl::prelude::*;
use serde_json::Value;

use super::clusters::{Agent, Knobs, Pool, Store, etcd, pool, site};
use super::sample::plan;
use super::support::*;

const FIXTURES: [&str; 2] = ["etcd", "kubernetes"];

/// The cluster that the fixture was written from, as this release plans it.
fn today(fixture: &str, turn: impl FnOnce(&mut Knobs)) -> Plan {
    site(|knobs| {
        knobs.hosts.truncate(1);
        knobs.agent = Some(Agent::default());
        knobs.docker_hosts.push(Host::new(name!("n12"), ip!("10.0.0.12")).with_inventory_name("Twelve"));
        if fixture == "kubernetes" {
            knobs.datastore = Store::Kubernetes(KubernetesDatastore::default());
        }
        turn(knobs);
    })
}

#[test]
fn an_old_tree_is_brought_up_to_date_without_a_migration() {
    for fixture in FIXTURES {
        let (out, plan) = (stored(fixture), today(fixture, |_| {}));
        let drift = drift(&out, &plan);
        assert!(!drift.iter().any(|(_, kind)| matches!(kind, DriftKind::Edited | DriftKind::Foreign)), "{drift:?}");
        assert_eq!(plan.write(&out).unwrap().warnings(), []);
        assert_eq!(read(&out, "index.json"), read(written(&plan), "index.json"));
    }
}

#[test]
fn an_old_index_still_shows_migrations() {
    let changed = today("etcd", |knobs| {
        knobs.datastore = etcd([21, 22, 23]);
        knobs.pools = vec![Pool::Ipip(pool().with_block_size(25).cross_subnet())];
        knobs.hosts[0] = Host::new(name!("renamed"), ip!("10.0.0.11"));
    });
    let expected = ["migration-etcd", "migration-block-size", "migration-encapsulation", "migration-node-name"];
    let [on_etcd, on_kubernetes] = FIXTURES.map(stored);
    assert_eq!(codes(Tree::new(&on_etcd).diff(&changed).unwrap().migrations()), expected);
    assert_eq!(codes(Tree::new(&on_kubernetes).diff(&changed).unwrap().migrations())[0], "migration-datastore");
}

#[test]
fn every_file_of_an_old_tree_is_known_as_ours() {
    for fixture in FIXTURES {
        let (out, nothing) = (stored(fixture), plan([], &[], ""));
        let codes = ["migration-datastore", "migration-backend", "migration-pool-range"];
        codes.into_iter().fold(Tree::new(&out), Tree::acknowledging).write(&nothing).unwrap();
        assert_eq!(
            Vec::from_iter(contents(out.path()).into_keys()),
            ["cluster", "cluster/50-notes.yaml", "index.json"]
        );
    }
}

#[test]
fn an_old_export_is_replaced_whole() {
    let (out, fresh, plan) = (stored("ansible"), folder(), today("etcd", |_| {}));
    for folder in [&out, &fresh] {
        plan.export(Engine::Ansible, folder).unwrap();
    }
    assert!(contents(out.path()).into_keys().eq(contents(fresh.path()).into_keys()));
}

/// The path to each value, with the kind of the value.
fn shape(value: &Value, path: String, paths: &mut BTreeSet<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, value)| shape(value, format!("{path}.{key}"), paths)),
        Value::Array(list) => list.iter().for_each(|value| shape(value, format!("{path}[]"), paths)),
        _ => _ = paths.insert(format!("{path}: {:?}", std::mem::discriminant(value))),
    }
}

#[test]
fn no_key_has_gone_or_changed_its_kind() {
    for fixture in FIXTURES {
        let [old, new] = [stored(fixture), written(&today(fixture, |_| {}))].map(|out| {
            let mut paths = BTreeSet::new();
            shape(&serde_json::from_str(&read(&out, "index.json")).unwrap(), String::new(), &mut paths);
            paths
        });
        assert!(old.len() > 30 && old.is_subset(&new), "{:?}", old.difference(&new));
    }
}

#[test]
fn the_index_names_what_to_apply_first_and_who_applies_what() {
    let steps = |fixture| {
        let index: Value = serde_json::from_str(&read(written(&today(fixture, |_| {})), "index.json")).unwrap();
        index["apply"].as_array().unwrap().clone()
    };
    let on_kubernetes = steps("kubernetes");
    assert_eq!([&on_kubernetes[0]["kind"], &on_kubernetes[0]["applier"]], ["remote", "kubectl"]);
    assert!(on_kubernetes[0]["url"].as_str().unwrap().ends_with("/v3.32.1/manifests/crds.yaml"));
    assert!(on_kubernetes[0]["checksum"].as_str().unwrap().starts_with("sha256:"));

    let on_etcd = steps("etcd");
    let files: Vec<_> = on_etcd[0]["files"].as_object().unwrap().values().collect();
    assert!(files.contains(&&serde_json::json!({ "path": "/etc/ssl/etcd/ca.pem", "per_host": false })));
    assert!(files.contains(&&serde_json::json!({ "path": "/etc/ssl/etcd/node-<host>.pem", "per_host": true })));
    let pools = on_etcd.iter().find(|step| step["name"].as_str().unwrap().contains("pool")).unwrap();
    assert_eq!(pools["applier"], "calicoctl");
}
