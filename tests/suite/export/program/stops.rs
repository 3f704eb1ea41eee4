//! What stops a roll-out before its first change.

use calico_dsl::prelude::*;
use serde_json::json;

use super::{Program, told};
use crate::support::{Part, Sketch, host, parts};

fn cluster(pool: impl Into<Part>) -> Sketch {
    let cluster = Sketch::new("3.32").with(KubernetesDatastore::new()).with(SelfHosted::new()).with(Bird::new());
    cluster.with(pool).role(parts![Calicoctl::new(), Addons::new()], [host(1)])
}

fn vxlan() -> Sketch {
    cluster(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16")))
}

#[test]
#[ignore = "needs Python"]
fn a_read_that_fails_is_not_taken_for_no_objects() {
    let mut program = Program::start();
    let objects = program.install(&vxlan().planned());
    let plan = told(&cluster(IpPool::<Ipip>::new(cidr!("10.244.0.0/16"))).planned());
    assert!(program.roll_out(&plan, &objects).unwrap_err().contains("migration-encapsulation"));
    let errors = [
        "Error from server (Forbidden): ippools.crd.projectcalico.org is forbidden",
        "Unable to connect to the server: dial tcp 10.0.1.1:6443: i/o timeout",
    ];
    for (word, error) in ["IPPool", "DaemonSet", "--filename"].into_iter().flat_map(|word| errors.map(|it| (word, it)))
    {
        let answer =
            program.ask(json!({ "verb": "roll_out", "plan": plan, "objects": objects, "failure": [word, error] }));
        assert!(answer["stop"].as_str().unwrap().contains(error) && answer["writes"] == 0, "{answer}");
    }
}
