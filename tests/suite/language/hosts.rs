//! Hosts against each other, hosts in several roles, binaries and manifests.

use calico_dsl::model::Applier;
use calico_dsl::prelude::*;
use serde_json::json;

use crate::support::{Sketch, host, hosts, parts};

#[test]
fn all_mistakes_are_reported_at_once_with_their_lines() {
    let same_address = Host::new(name!("other"), ip!("10.0.1.1"));
    let line = line!() - 1;
    let all = [host(1), same_address, host(2), host(2), host(3).with_subnet(cidr!("10.9.0.0/24"))];
    let sketch = Sketch::new("3.32").with(Etcd::on(Vec::<Host>::new())).with(Bird::default()).workers(all);
    let message = sketch.refused(&["duplicate-address", "duplicate-name", "bad-host", "etcd-no-members"]);
    assert!(message.contains(&format!("hosts.rs:{line}")), "{message}");
}

#[test]
fn one_name_with_two_addresses_is_two_hosts() {
    Sketch::bird("3.32")
        .workers([host(1)])
        .workers([host(1).with_address(ip!("10.0.2.1"))])
        .refused(&["duplicate-name"]);
}

#[test]
fn equal_documents_of_two_roles_merge() {
    let master = parts![Containerd::default(), CalicoNode::default(), Calicoctl::default()];
    let plan = Sketch::bird("3.32").role(master, [host(1)]).workers(hosts(2)).planned();
    // The unit, its three scripts, the CNI file and `calicoctl.cfg`.
    assert_eq!(plan.host("w1").unwrap().files().len(), 6);
    assert_eq!(plan.hosts().len(), 2);
}

#[test]
fn different_documents_of_two_roles_name_both() {
    #[derive(NodeRole)]
    struct Master {
        runtime: Docker,
        node: CalicoNode,
    }
    #[derive(NodeRole)]
    struct Worker {
        runtime: Containerd,
        node: CalicoNode,
    }
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
    struct Both {
        datastore: Etcd,
        backend: Bird,
        masters: Nodes<Master>,
        workers: Nodes<Worker>,
    }
    let (masters, workers) = (Master::builder().build().on([host(2)]), Worker::builder().build().on(hosts(3)));
    let error =
        Both::builder().datastore(Etcd::on(hosts(1))).masters(masters).workers(workers).build().plan().unwrap_err();
    let finding = error.diagnostics().iter().find(|each| each.is_error()).unwrap();
    assert_eq!((finding.code(), finding.host()), ("roles-disagree", Some(&name!("w2"))));
    assert!(finding.detail().contains("`Master.node` and `Worker.node`"), "{finding}");
    assert!(
        finding.detail().contains("`After=docker.service basic.target` against `After=containerd.service"),
        "{finding}"
    );
}

#[test]
fn a_role_s_mistake_is_one_finding_for_all_its_hosts() {
    let node = CalicoNode::default().with_mount(Mount::read_only(path!("/srv")).at(path!("/var/lib/calico")));
    let error = Sketch::bird("3.32").with(NoDefaultPools::default()).workers_with(node, hosts(500)).plan().unwrap_err();
    let found: Vec<_> = error.diagnostics().iter().map(|each| (each.code(), each.other_hosts())).collect();
    assert_eq!(found, [("mount-clash", 499)]);
}

#[test]
fn a_download_is_always_checked() {
    let sha = checksum!("sha256:ec6d7ac63999ff5df68aa02dcb37063496306de16df04f5f26a4588819e707ec");
    let with =
        |line, source, host: Host| Sketch::bird(line).role(parts![Calicoctl::default().with_source(source)], [host]);
    let release = |architecture| BinarySource::release([(architecture, sha.clone())]);
    let arm = host(1).with_architecture(Architecture::Arm64);
    let source = |sketch: Sketch| sketch.planned().host("w1").unwrap().binaries()[0].source().clone();

    let current = url!("https://github.com/projectcalico/calico/releases/download/v3.32.1/calicoctl-linux-arm64");
    assert_eq!(
        source(with("3.32", release(Architecture::Arm64), arm.clone())),
        BinarySource::url(current, sha.clone())
    );
    let old = url!("https://github.com/projectcalico/calicoctl/releases/download/v1.6.5/calicoctl");
    assert_eq!(source(with("2.6", release(Architecture::Amd64), host(1))), BinarySource::url(old.clone(), sha.clone()));
    with("3.32", release(Architecture::Amd64), arm).refused(&["binary-no-source"]);
    assert!(
        with("2.6", BinarySource::url(old, checksum!("md5:fb5e30ebe6154911a66ec3fb5f1195b2")), host(1))
            .finds("binary-md5")
    );
    assert!(with("3.32", BinarySource::default(), host(1)).finds("binary-assumed-present"));
    assert!(!with("3.32", BinarySource::present(), host(1)).finds("binary-assumed-present"));
}

#[test]
fn binaries_come_out_of_the_release_s_images() {
    let plan = Sketch::bird("3.32")
        .workers_with(CalicoNode::default().with_birdcl(BinarySource::default()), hosts(1))
        .planned();
    let host = plan.host("w1").unwrap();
    let source =
        |path: &str| host.binaries().iter().find(|binary| binary.path().as_str() == path).unwrap().source().clone();
    assert_eq!(
        source("/usr/bin/birdcl"),
        BinarySource::image(image!("quay.io/calico/node:v3.32.1"), path!("/bin/birdcl"))
    );
    assert_eq!(
        source("/usr/bin/calicoctl"),
        BinarySource::image(image!("quay.io/calico/ctl:v3.32.1"), path!("/usr/bin/calicoctl"))
    );
    for program in ["/opt/cni/bin/calico", "/opt/cni/bin/calico-ipam", "/opt/cni/bin/portmap"] {
        assert_eq!(
            source(program),
            BinarySource::image(image!("quay.io/calico/cni:v3.32.1"), program.parse().unwrap())
        );
    }
}

fn thing(api: &str, kind: &str, name: &str) -> Object {
    Object::new(json!({ "apiVersion": api, "kind": kind, "metadata": { "name": name } })).unwrap()
}

#[test]
fn own_manifests_follow_calico_s_in_the_order_given() {
    let sketch = Sketch::bird("3.32")
        .with(Manifest::new(name!("z"), [thing("v1", "Namespace", "a")]))
        .with(Manifest::new(name!("a"), [thing("projectcalico.org/v3", "CalicoNodeStatus", "a")]))
        .with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16")))
        .role(parts![Addons::default()], hosts(1));
    let plan = sketch.planned();
    let found: Vec<_> = plan.manifests().iter().map(|manifest| (manifest.file_name(), manifest.applier())).collect();
    let expected = [
        ("20-calico-pools.yaml", Applier::Calicoctl),
        ("21-calico-felix.yaml", Applier::Calicoctl),
        ("50-z.yaml", Applier::Kubectl),
        ("51-a.yaml", Applier::Calicoctl),
    ];
    assert_eq!(found, expected.map(|(name, applier)| (name.to_owned(), applier)));
    assert!(plan.host("w1").unwrap().file("/etc/kubernetes/addons/50-z.yaml").is_some());
}

#[test]
fn manifests_are_checked_against_each_other() {
    let with = |name: &str, objects: Vec<Object>| Manifest::new(name.parse().unwrap(), objects);
    let (namespace, set) = (thing("v1", "Namespace", "a"), thing("projectcalico.org/v3", "CalicoNodeStatus", "a"));
    let base = Sketch::bird("3.32").with(with("a", vec![namespace.clone()]));
    base.clone().with(with("a", vec![set.clone()])).refused(&["manifest-clash"]);
    base.clone().with(with("b", vec![namespace])).refused(&["manifest-clash"]);
    base.clone().with(with("b", vec![thing("v1", "Namespace", "b"), set])).refused(&["manifest-unusable"]);
    assert!(
        base.clone()
            .with(with("b", vec![thing("crd.projectcalico.org/v1", "IPPool", "b")]))
            .finds("manifest-internal-group")
    );
    let many = |count| {
        (0..count)
            .map(|n| format!("m{n}"))
            .fold(base.clone(), |all, name| all.with(with(&name, vec![thing("v1", "Namespace", &name)])))
    };
    assert_eq!(many(49).planned().manifests().last().unwrap().file_name(), "99-m48.yaml");
    many(50).refused(&["manifest-limit"]);
    assert_eq!(Object::new(json!({ "kind": "Pod" })).unwrap_err().diagnostics()[0].code(), "bad-object");
}

#[test]
fn a_cluster_without_hosts_is_a_warning() {
    assert!(
        Sketch::bird("3.32").workers([]).finds("no-hosts") && !Sketch::bird("3.32").workers(hosts(1)).finds("no-hosts")
    );
}

#[test]
fn a_host_keeps_its_only_address() {
    let dual = host(1).with_address(ip!("fd00::1"));
    assert_eq!(dual.without_address(Family::V4).without_address(Family::V6), Host::new(name!("w1"), ip!("fd00::1")));
}

#[test]
fn a_program_s_own_error_becomes_ours() {
    let error = "x".parse::<u8>().map_err(calico_dsl::Error::other).unwrap_err();
    assert_eq!(
        (error.diagnostics()[0].code(), error.diagnostics()[0].detail()),
        ("program-error", "invalid digit found in string")
    );
}

#[test]
fn hosts_that_cannot_be_nodes_are_found() {
    let with = |host| Sketch::new("3.32").role(parts![Containerd::new(), Kubelet::new()], [host]);
    with(host(1).with_as_number(0)).refused(&["bad-host"]);
    with(host(1).with_address(ip!("255.255.255.255"))).refused(&["bad-host"]);
    with(host(1).with_domain("a".repeat(61).parse().unwrap())).refused(&["kubelet-name-too-long"]);
    let warns = |address| with(host(1).with_address(address)).finds("host-address-local");
    assert_eq!([ip!("127.0.0.1"), ip!("fe80::1"), ip!("fd00::1")].map(warns), [true, true, false]);
}
