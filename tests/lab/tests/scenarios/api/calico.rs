//! The `spec` of each `projectcalico.org/v3` resource passes the schemas in upstream's CRDs.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

use calico_dsl_lab::{ControlPlane, Kubernetes, Node};
use serde_json::{Value, json};

use crate::support::example;

#[test]
fn resources_pass_upstreams_crd_schemas() {
    let Some(upstream) = env::var_os("CALICO_DSL_LAB_UPSTREAM") else {
        // `eprintln!` would be hidden, since the scenario does not fail.
        let notice = "SKIPPED: Calico's resources were NOT checked against its CRDs; pass `--upstream DIR`";
        return writeln!(io::stderr(), "\n*** {notice} ***").unwrap();
    };
    let node = Node::boot("cp1");
    let plane = ControlPlane::start(&node, Kubernetes::V1_34, &[]);
    plane.kubectl(["create", "-f", "-"]).stdin(fs::read(Path::new(&upstream).join("crds.yaml")).unwrap()).run();
    plane.kubectl(["wait", "crd", "--all", "--for=condition=Established", "--timeout=120s"]).run();
    let validate = |objects: &[Value]| {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        let create = ["create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"];
        plane.kubectl(create).stdin(list.to_string()).attempt().into_result()
    };

    let plans =
        [example("bgp-racks"), example("self-hosted"), super::ebpf_and_wireguard(), super::self_hosted_on_etcd()];
    let resources =
        plans.iter().flat_map(super::objects).filter(|object| object.api_version() == "projectcalico.org/v3");
    // Calico's `Node` has no CRD: on Kubernetes it is a view of the Kubernetes Node.
    let mut stored: Vec<_> = resources.filter(|object| object.kind() != "Node").map(|object| json!(object)).collect();
    stored.iter_mut().for_each(|object| object["apiVersion"] = "crd.projectcalico.org/v1".into());
    let kinds: BTreeSet<_> = stored.iter().map(|object| object["kind"].as_str().unwrap()).collect();
    assert!(kinds.is_superset(&["BGPConfiguration", "BGPPeer", "FelixConfiguration", "IPPool"].into()), "{kinds:?}");
    assert_eq!(validate(&stored).unwrap().lines().count(), stored.len());

    // The schemas do look.
    let pool = stored.iter().find(|object| object["kind"] == "IPPool").unwrap();
    for (field, value) in [("natOutgoin", json!(true)), ("vxlanMode", json!("always"))] {
        let mut wrong = pool.clone();
        wrong["spec"][field] = value;
        assert!(validate(&[wrong]).unwrap_err().contains(field));
    }
}
