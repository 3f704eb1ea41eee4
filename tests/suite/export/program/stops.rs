//! What stops a roll-out before its first change.

use calico_dsl::__private::foreseen;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::{Program, dump, told};
use crate::calico::elsewhere::{installed, mistaken, site, theirs};
use crate::output::stored;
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

#[derive(NodeRole)]
struct ControlPlane {
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Another {
    datastore: KubernetesDatastore,
    calico: SelfHosted,
    backend: Bird,
    pool: IpPool<Vxlan>,
    hosts: Nodes<ControlPlane>,
}

#[test]
#[ignore = "needs Python"]
fn another_programs_cluster_is_refused_and_never_pruned() {
    let mut program = Program::start();
    let objects = program.install(&vxlan().with(BgpPeer::router(name!("router"), ip!("10.0.1.254"), 65000)).planned());
    let hosts = ControlPlane::builder().build().on([host(1)]);
    let another = Another::builder().datastore(KubernetesDatastore::new()).pool(IpPool::new(cidr!("10.244.0.0/16")));
    let plan = another.hosts(hosts).build().plan().unwrap();
    let mut told = told(&plan);
    assert!(program.roll_out(&told, &objects).unwrap_err().contains("from suite::Any to suite::Another"));
    assert_eq!(foreseen(&plan, &dump(&objects))["migrations"][0][0], "migration-owner");

    told["acknowledged"] = json!(["migration-owner"]);
    let taken_over = program.roll_out(&told, &objects).unwrap();
    let later = program.roll_out(&super::told(&plan), &taken_over).unwrap();
    assert!(later.iter().any(|it| it["kind"] == "BGPPeer"));
}

/// The roll-out and the library both find that migration, with nothing but the cluster to go by.
#[track_caller]
fn assert_stops(old: &Sketch, more: &[Value], new: &Sketch, code: &str) {
    let (mut program, plan) = (Program::start(), new.planned());
    let objects = [&program.install(&old.planned()), more].concat();
    let message = program.roll_out(&told(&plan), &objects).unwrap_err();
    assert!(message.contains(&format!("[{code}]\n    1. ")), "{message}");
    let found = foreseen(&plan, &dump(&objects))["migrations"].take();
    assert!(found.as_array().unwrap().iter().any(|it| it[0] == code), "{found}");
}

#[test]
#[ignore = "needs Python"]
fn the_cluster_remembers_what_its_objects_do_not_show() {
    let on = |line, first| {
        let cluster = Sketch::new(line).with(KubernetesDatastore::new()).with(SelfHosted::new()).with(Bird::new());
        cluster.role(parts![Calicoctl::new(), Addons::new()], [host(first)])
    };
    assert_stops(&on("3.32", 1), &[], &on("3.32", 9), "migration-other-cluster");

    let protected =
        on("3.32", 1).with(PolicyController::new()).with(HostProtection::administered_from([cidr!("192.0.2.0/28")]));
    assert_stops(&protected.clone().role(Vec::new(), [host(2)]), &[], &protected, "migration-host-leaves");

    let ebpf = on("3.32", 1).with(Ebpf::new()).with(ApiServer::new(ip!("10.0.1.1"))).with(KubeProxy::Absent);
    assert_stops(&on("3.32", 1).with(KubeProxy::Ipvs), &[], &ebpf, "migration-ipvs-to-ebpf");

    let peer = || BgpPeer::nodes(name!("reflectors"), selector!("has(node-role.kubernetes.io/master)"));
    let [old, new] = ["3.27 on 1.23", "3.27 on 1.24"].map(|line| on(line, 1).with(peer()));
    assert_stops(&old, &[], &new, "migration-node-label");

    let admin = json!({ "apiVersion": "policy.networking.k8s.io/v1alpha1", "kind": "AdminNetworkPolicy", "metadata": { "name": "a" } });
    let metadata = json!({ "name": "adminnetworkpolicies.policy.networking.k8s.io" });
    let definition =
        json!({ "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata });
    assert_stops(&on("3.31", 1), &[definition, admin], &on("3.32", 1), "migration-admin-policies");
}

#[test]
#[ignore = "needs Python"]
fn a_damaged_record_is_not_taken_for_none() {
    let (mut program, plan) = (Program::start(), vxlan().planned());
    let mut objects = program.install(&plan);
    let record = objects.iter_mut().find(|it| it["metadata"]["name"] == "calico-dsl-record").unwrap();
    record["data"]["baseline"] = json!("{");
    assert!(program.roll_out(&told(&plan), &objects).unwrap_err().contains("cannot be read"));
    assert_eq!(plan.check_against(&dump(&objects)).unwrap_err().diagnostics()[0].code(), "live-record-damaged");
}

#[test]
#[ignore = "needs Python"]
fn a_large_object_and_many_objects_are_rolled_out() {
    let map = |name: String, bytes| {
        let metadata = json!({ "name": name, "namespace": "default" });
        let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "a": "x".repeat(bytes) } });
        Object::new(map).unwrap()
    };
    let many = (0..7500).map(|number| map(format!("one-of-many-{number}"), 1));
    let plan = vxlan().with(Manifest::new(name!("own"), many.chain([map("large".into(), 300_000)]))).planned();
    let mut program = Program::start();
    let objects = program.install(&plan);
    assert_eq!(objects.iter().filter(|it| it["metadata"]["namespace"] == "default").count(), 7501);
}

#[test]
#[ignore = "needs Python"]
fn another_tool_s_installation_is_verified_and_left_alone() {
    let mut program = Program::start();
    for (sketch, words) in mistaken() {
        let message = program.roll_out(&told(&sketch.planned()), &installed()).unwrap_err();
        assert!(message.contains("[installation-differs]") && message.contains(words), "{words}: {message}");
    }
    let beside = site(InstalledElsewhere::new().with_pool(theirs()));
    let more = beside.clone().with(BgpPeer::router(name!("router"), ip!("10.0.1.254"), 65000));
    let with_peer = program.roll_out(&told(&more.planned()), &installed()).unwrap();
    let without = program.roll_out(&told(&beside.planned()), &with_peer).unwrap();
    assert_eq!([&with_peer, &without].map(|all| all.iter().any(|it| it["kind"] == "BGPPeer")), [true, false]);
    assert!(installed().iter().all(|it| without.contains(it)));
}

#[test]
#[ignore = "needs Python"]
fn an_installation_that_is_handed_over_is_never_deleted() {
    let (mut program, ours) = (Program::start(), cluster(theirs()).with(PolicyController::new()));
    let beside = site(InstalledElsewhere::new()).with(theirs());
    assert_stops(&ours, &[], &beside, "migration-hand-over");
    let (mut plan, objects) = (told(&beside.planned()), program.install(&ours.planned()));
    plan["acknowledged"] = json!(["migration-hand-over"]);
    let handed = program.roll_out(&plan, &objects).unwrap();
    let later = program.roll_out(&told(&beside.planned()), &handed).unwrap();
    let workloads = |all: &[Value]| {
        Vec::from_iter(all.iter().filter(|it| it["apiVersion"] == "apps/v1").map(|it| it["spec"].clone()))
    };
    assert_eq!((workloads(&later), workloads(&objects).len()), (workloads(&objects), 2));

    let mut of_helm = installed();
    let node = of_helm.iter_mut().find(|it| it["kind"] == "DaemonSet").unwrap();
    node["metadata"]["labels"]["app.kubernetes.io/managed-by"] = json!("Helm");
    assert!(program.roll_out(&told(&ours.planned()), &of_helm).unwrap_err().contains("[migration-hand-over]"));
}

#[test]
#[ignore = "needs Python"]
fn the_record_of_an_earlier_release_guards_and_is_carried_on() {
    let (mut program, objects) = (Program::start(), serde_json::from_str::<Vec<Value>>(stored::CLUSTER).unwrap());
    let other = told(&stored::clusters::operated().plan().unwrap());
    assert!(program.roll_out(&other, &objects).unwrap_err().contains("[migration-owner]"));
    let after = program.roll_out(&told(&stored::site()), &objects).unwrap();
    let name = |it: &Value| json!([it["kind"], it["metadata"]["name"]]);
    assert!(objects.iter().all(|old| after.iter().any(|it| name(it) == name(old))));
}
