//! A mirror, its login and its digests.

use std::fs;
use std::process::Command;

use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl::value::Checksum;
use serde_json::json;

use crate::support::{Sketch, hosts, node, parts, pod};

const WORKLOADS: [(&str, &str); 3] =
    [("DaemonSet", "calico-node"), ("Deployment", "calico-typha"), ("Deployment", "calico-kube-controllers")];

fn mirror() -> Registry {
    Registry::new(endpoint!("mirror.example.com")).with_prefix(path!("/quay"))
}

fn digest(number: u8) -> Checksum {
    format!("sha256:{number:064}").parse().unwrap()
}

fn hosted(calico: &'static str) -> Sketch {
    Sketch::hosted(calico).with(Bird::new()).with(Typha::new()).with(PolicyController::new())
}

#[test]
fn every_workload_gets_the_pull_secret_once() {
    let own = PodSettings::new().with_pull_secret(name!("login"));
    let only_typha =
        Sketch::hosted("3.32").with(Bird::new()).with(Typha::new().with_pod(own)).with(PolicyController::new());
    let lacking = only_typha.clone().with(mirror()).found("pull-secret-missing");
    assert!(lacking.len() == 2 && lacking.iter().all(|it| !it.contains("typha")), "{lacking:?}");

    let all = only_typha.with(mirror().with_pull_secret(name!("login")));
    assert!(!all.finds("pull-secret-missing"));
    for (kind, name) in WORKLOADS {
        assert_eq!(pod(&all.planned(), kind, name)["imagePullSecrets"], json!([{ "name": "login" }]));
    }
}

#[test]
fn a_digest_holds_in_pods_and_on_hosts_for_its_own_tag() {
    let pinned = mirror()
        .with_digest(image!("calico/node:v3.32.1"), digest(1))
        .with_digest(image!("mirror.example.com/quay/calico/cni:v3.32.1"), digest(2));
    let name = |program, number| format!("mirror.example.com/quay/calico/{program}:v3.32.1@{}", digest(number));
    let in_pods = hosted("3.32").with(pinned.clone());
    let daemon_set = pod(&in_pods.planned(), "DaemonSet", "calico-node");
    assert_eq!(daemon_set["containers"][0]["image"], name("node", 1));
    assert_eq!(daemon_set["initContainers"][0]["image"], name("cni", 2));
    assert_eq!(in_pods.found("image-unpinned").len(), 2);

    let units = |calico| Sketch::bird(calico).with(pinned.clone()).workers(hosts(9));
    let plan = units("3.32").planned();
    assert_eq!(node(&plan, "w1").image().to_string(), name("node", 1));
    let plugin = BinarySource::image(name("cni", 2).parse().unwrap(), path!("/opt/cni/bin/calico"));
    assert!(plan.host("w1").unwrap().binaries().iter().any(|binary| *binary.source() == plugin));
    assert_eq!(units("3.32").found("image-unpinned"), ["`mirror.example.com/quay/calico/ctl:v3.32.1`"]);

    assert_eq!(node(&units("3.31").planned(), "w1").image().digest(), None);
    assert_eq!(units("3.31").found("image-unpinned").len(), 3);
    let md5 = mirror().with_digest(image!("calico/node:v3.32.1"), format!("md5:{:032}", 1).parse().unwrap());
    hosted("3.32").with(md5).refused(&["bad-value"]);
}

#[test]
fn what_bypasses_the_mirror_is_named() {
    let ctl = Calicoctl::new().with_source(BinarySource::release([(Architecture::Amd64, digest(3))]));
    let site = |mirror: Registry| hosted("3.32").with(mirror).role(parts![ctl.clone()], hosts(1));
    let public = site(mirror()).found("mirror-download-elsewhere");
    assert!(public.len() == 2 && public[0].contains("crds.yaml") && public[1].contains("calicoctl"), "{public:?}");
    let closed = site(mirror().with_downloads(url!("https://files.example.com/")));
    assert!(!closed.finds("mirror-download-elsewhere") && !closed.finds("mirror-image-elsewhere"));
    let url = url!(
        "https://files.example.com/github.com/projectcalico/calico/releases/download/v3.32.1/calicoctl-linux-amd64"
    );
    assert_eq!(*closed.planned().host("w1").unwrap().binaries()[0].source(), BinarySource::url(url, digest(3)));

    let own = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "a" }, "spec": { "containers": [{ "image": "busybox" }] } });
    let own = closed.with(Manifest::new(name!("own"), [Object::new(own).unwrap()]));
    assert_eq!(own.found("mirror-image-elsewhere"), ["`docker.io/library/busybox:latest`"]);
    let unit = |image| Sketch::bird("3.32").with(mirror()).workers_with(CalicoNode::new().with_image(image), hosts(2));
    let elsewhere = unit(image!("quay.io/calico/node:v3.32.1-fips"));
    assert!(elsewhere.finds("mirror-image-elsewhere") && !elsewhere.finds("image-of-other-release"));
    let older = unit(image!("mirror.example.com/calico/node:v3.31.7"));
    assert!(older.finds("image-of-other-line") && !older.finds("mirror-image-elsewhere"));
}

#[test]
fn the_first_look_wants_a_login_and_prints_none() {
    let folder = tempfile::tempdir().unwrap();
    let (certs, out) = (folder.path().join("certs.d"), folder.path().join("out"));
    let runtime = Containerd::new().with_hosts_directory(certs.to_str().unwrap().parse().unwrap());
    let site = Sketch::bird("3.32").with(mirror().with_pull_secret(name!("login")));
    site.role(parts![runtime, CalicoNode::new()], hosts(1)).planned().export(Engine::Salt, &out).unwrap();
    let told: serde_json::Value =
        serde_json::from_slice(&fs::read(out.join("calico_dsl/hosts/w1/host.json")).unwrap()).unwrap();

    // The script's functions, and of its calls only the one that reads nothing but this test's folder.
    let call = told["look"].as_str().unwrap().lines().find(|line| line.starts_with("registry_login '")).unwrap();
    let functions = include_str!("../../../calico-dsl/src/export/fixed/look.sh");
    let script = format!("{functions}\nhost=w1\n{call}\nexit $status");
    let look = || {
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let file = certs.join("mirror.example.com/hosts.toml");
    let (has_login, said) = look();
    assert!(!has_login && said.contains(file.to_str().unwrap()), "{said}");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, "[host.\"https://mirror.example.com\".header]\nAuthorization = \"Basic YTpi\"\n").unwrap();
    assert_eq!(look(), (true, String::new()));
}
