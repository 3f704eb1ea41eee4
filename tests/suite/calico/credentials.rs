//! The rights with which hosts fetch their tokens.

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, host, object, objects, parts};

fn plan(line: &'static str) -> Plan {
    let role = parts![Containerd::new(), CalicoNode::new(), Cni::new(), Calicoctl::new(), Addons::new()];
    Sketch::new(line).with(KubernetesDatastore::new()).with(Bird::new()).role(role, [host(1)]).planned()
}

#[test]
fn a_kubelet_gets_tokens_for_calicos_programs_and_none_with_which_to_get_more() {
    let plan = plan("3.32");
    let rules = object(&plan, "Role", "calico-credentials")["rules"].clone();
    let issuing: Vec<&Value> = rules.as_array().unwrap().iter().filter(|it| it["verbs"] == json!(["create"])).collect();
    assert_eq!(issuing.len(), 1, "{rules}");
    assert_eq!(issuing[0]["resourceNames"], json!(["calico-cni-plugin", "calico-node"]));
}

#[test]
fn a_kubelets_tokens_end_where_kubernetes_can_enforce_that() {
    let limits = |line| objects(&plan(line)).iter().filter(|it| it["kind"] == "ValidatingAdmissionPolicy").count();
    assert_eq!([limits("3.28"), limits("3.27")], [1, 0]);
}
