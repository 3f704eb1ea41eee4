//! Every release must open what the earlier ones stored in `fixtures/format-1`. That is never written anew.

pub mod clusters;
mod policy;

use calico_dsl::live::Live;
use calico_dsl::output::export::Engine;
use calico_dsl::output::{DriftKind, Tree};
use calico_dsl::{Cluster, Plan};

use super::support::{folder, stored};

const RELEASES: [&str; 2] = ["release-1.1", "release-2.0"];

/// The cluster's objects after a roll-out of [`site`] by release 2.0.0, with its record.
pub const CLUSTER: &str = include_str!("../../../fixtures/format-1/release-2.0/cluster.json");

pub fn site() -> Plan {
    clusters::site(65001).unwrap().plan().unwrap()
}

#[test]
fn a_stored_tree_is_ours_and_guards_against_migrations() {
    for release in RELEASES {
        let (folder, plan) = (stored(&format!("{release}/tree")), site());
        let tree = Tree::new(&folder);
        assert!(
            tree.check(&plan).unwrap().iter().all(|it| !matches!(it.kind(), DriftKind::Edited | DriftKind::Foreign))
        );
        let diff = tree.diff(&clusters::operated().plan().unwrap()).unwrap();
        assert!(diff.migrations().iter().any(|it| it.code() == "migration-installation"));
        assert!(tree.write(&plan).unwrap().warnings().is_empty());
    }
}

#[test]
fn stored_exports_are_replaced_and_guard_against_migrations() {
    let operated = clusters::operated().plan().unwrap();
    for release in RELEASES {
        let [ansible, kustomize] = ["ansible", "kustomize"].map(|engine| stored(&format!("{release}/{engine}")));
        let refusal = Tree::new(&ansible).export(&operated, Engine::Ansible).unwrap_err();
        assert!(refusal.diagnostics().iter().any(|it| it.code() == "migration-installation"), "{refusal}");
        Tree::new(&ansible).export(&site(), Engine::Ansible).unwrap();
        Tree::new(&kustomize).export(&operated, Engine::Kustomize).unwrap();
    }
}

#[test]
fn a_stored_record_tells_whose_cluster_it_is() {
    let migrations = |plan: &Plan| {
        let diff = Tree::new(folder()).with_live(Live::from_text("cluster.json", CLUSTER).unwrap()).diff(plan).unwrap();
        Vec::from_iter(diff.migrations().iter().map(|it| it.code()))
    };
    assert_eq!(migrations(&site()), [""; 0]);
    assert!(migrations(&clusters::operated().plan().unwrap()).contains(&"migration-owner"));
}
