//! Every release must open the tree and the exports in `fixtures/format-1/release-1.1`. They are never written anew.

mod clusters;
mod policy;

use calico_dsl::output::export::Engine;
use calico_dsl::output::{DriftKind, Tree};
use calico_dsl::{Cluster, Plan};

use super::support::stored;

fn site() -> Plan {
    clusters::site(65001).unwrap().plan().unwrap()
}

#[test]
fn the_stored_tree_is_ours_and_guards_against_migrations() {
    let (folder, plan) = (stored("release-1.1/tree"), site());
    let tree = Tree::new(&folder);
    assert!(tree.check(&plan).unwrap().iter().all(|it| !matches!(it.kind(), DriftKind::Edited | DriftKind::Foreign)));
    assert!(
        tree.diff(&clusters::operated().plan().unwrap())
            .unwrap()
            .migrations()
            .iter()
            .any(|it| it.code() == "migration-installation")
    );
    assert!(tree.write(&plan).unwrap().warnings().is_empty());
}

#[test]
fn the_stored_exports_are_replaced_and_guard_against_migrations() {
    let operated = clusters::operated().plan().unwrap();
    let (ansible, kustomize) = (stored("release-1.1/ansible"), stored("release-1.1/kustomize"));
    let refusal = Tree::new(&ansible).export(&operated, Engine::Ansible).unwrap_err();
    assert!(refusal.diagnostics().iter().any(|it| it.code() == "migration-installation"), "{refusal}");
    Tree::new(&ansible).export(&site(), Engine::Ansible).unwrap();
    Tree::new(&kustomize).export(&operated, Engine::Kustomize).unwrap();
}
