//! The examples plan cleanly, and their bytes do not change by accident: a changed unit restarts a node's networking.

use std::fmt::Write;

use calico_dsl::prelude::*;

#[test]
fn a_worker_s_files_and_the_manifests_are_unchanged() {
    for example in calico_dsl_examples::ALL {
        let plan = example.plan(None).unwrap();
        assert_eq!(plan.warnings(), [], "{}", example.name);
        let mut all = String::new();
        for (path, text) in plan.render().last().unwrap().files() {
            writeln!(all, "==> {path}\n{text}").unwrap();
        }
        for manifest in plan.manifests() {
            writeln!(all, "==> {}\n{}", manifest.file_name(), manifest.render().unwrap()).unwrap();
        }
        insta::assert_snapshot!(example.name, all, "the last host and the manifests");
    }
}

#[test]
fn one_host_may_be_in_every_group_and_etcd_may_be_left_out() {
    let both = r#"
[kube_control_plane]
all-in-one ip=10.0.1.5 ip6=fd00:10:0:1::5
[kube_node]
all-in-one
w1 ansible_host=10.0.1.6 ip6=fd00:10:0:1::6
[all:vars]
local_as=65001
node_labels={"rack": "a"}
"#;
    for text in [both.to_owned(), format!("{both}[etcd]\nall-in-one\n")] {
        let inventory = Inventory::from_text("hosts.ini", &text).unwrap();
        // That one describes the racks of one site, which these hosts are not in.
        for example in calico_dsl_examples::ALL.iter().filter(|example| example.name != "bare-metal") {
            assert_eq!((example.plan_for)(&inventory).unwrap().hosts().len(), 2, "{}", example.name);
        }
    }
}
