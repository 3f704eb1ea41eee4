//! Salt's resolved pillars.

use calico_dsl::prelude::*;

use super::{findings, fixture, hosts, plan, yaml};

#[test]
fn pillars_give_groups_names_addresses_and_as_numbers() {
    let master = Host::new(name!("ctl01.example.com"), ip!("10.0.175.101")).with_as_number(4_200_000_000);
    let master = [master.with_inventory_name("ctl01.lab")];
    let worker = Host::new(name!("cmp01"), ip!("10.0.175.111")).with_address(ip!("fd00::111")).with_as_number(64513);
    let worker = [worker.with_inventory_name("cmp01.lab")];
    for name in ["pillars.json", "pillars.yaml"] {
        let inventory = Inventory::load(fixture(name)).unwrap();
        assert_eq!(hosts(&inventory, "kube_control_plane"), master);
        assert_eq!(hosts(&inventory, "master"), master);
        assert_eq!(hosts(&inventory, "kube_node"), worker);
        assert_eq!(hosts(&inventory, "pool"), worker);
        assert_eq!(inventory.variable(&master[0], "kubernetes:master:network:calico:mtu"), Ok(Some(1440)));
        assert_eq!(plan(&inventory).unwrap().hosts().len(), 2);
    }
}

#[test]
fn a_minion_with_both_roles_is_one_host() {
    let inventory = yaml(
        "a:\n kubernetes:\n  master: {host: {name: n}, apiserver: {address: 0.0.0.0}}\n  pool: {address: 10.0.0.1}",
    );
    let expected = [Host::new(name!("n"), ip!("10.0.0.1")).with_inventory_name("a")];
    assert_eq!(hosts(&inventory, "kube_node"), expected);
    assert_eq!(hosts(&inventory, "kube_control_plane"), expected);
}

#[test]
fn a_minion_that_did_not_answer_is_not_dropped() {
    let text =
        "a: {kubernetes: {pool: {address: 10.0.0.1}}}\nb: Minion did not return. [No response]\nc: {_errors: [x]}";
    let error = Inventory::from_text("pillars.yaml", text).unwrap_err();
    assert_eq!(findings(&error), [("inventory-no-pillar", 2, "b"), ("inventory-no-pillar", 3, "c")]);
}

#[test]
fn reclass_references_are_refused_where_they_are_needed() {
    let inventory = yaml(
        "a: {kubernetes: {pool: {address: '${_param:address}', token: '${_param:token}'}}}\n\
         b: {kubernetes: {pool: {address: 10.0.0.2, enabled: '${_param:enabled}'}}}\n\
         c: {kubernetes: {pool: {host: {name: c}}}}",
    );
    let error = plan(&inventory).unwrap_err();
    assert_eq!(
        findings(&error),
        [("inventory-unresolved", 1, "a"), ("inventory-unresolved", 2, "b"), ("inventory-no-address", 3, "c")]
    );
    assert!(error.to_string().contains("salt '*' pillar.items"));
}

#[test]
fn the_minion_id_is_the_name_only_without_a_host_section() {
    let inventory = yaml(
        "a: {kubernetes: {pool: {address: 10.0.0.1}}}\n\
         b: {kubernetes: {pool: {address: 10.0.0.2, host: {domain: example.com}}}}",
    );
    assert_eq!(findings(&plan(&inventory).unwrap_err()), [("inventory-value", 2, "b")]);
}

#[test]
fn one_pillar_without_its_minion_is_explained() {
    let error = Inventory::from_text("pillar.yml", "kubernetes:\n  pool:\n    address: 10.0.0.1").unwrap_err();
    assert!(error.to_string().contains("without the id of its minion"), "{error}");
}
