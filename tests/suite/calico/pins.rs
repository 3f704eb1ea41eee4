//! Releases that the crate does not know, and the files of the native CRDs.

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::operator::downloads;
use crate::support::{Sketch, hosts};

const FILES: [&str; 5] =
    ["crds", "tigera-operator", "operator-crds", "v3_projectcalico_org", "v3_projectcalico_org-v1beta1"];

/// The checksum of each file is its place in [`FILES`].
pub fn text(release: &str) -> String {
    let files = FILES.iter().enumerate().map(|(at, name)| (format!("{name}.yaml"), format!("sha256:{at:064}")));
    json!({ release: { "files": Value::from_iter(files), "operator": "quay.io/tigera/operator:v1.42.8" } }).to_string()
}

fn operated(release: &'static str) -> Sketch {
    let parts = Sketch::new(release).with(KubernetesDatastore::new()).with(Bird::new()).with(Operator::new());
    parts.with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16"))).role(Vec::new(), hosts(2))
}

fn files(sketch: &Sketch) -> Vec<String> {
    let name = |it: &Value| it["url"].as_str().unwrap().split_once("/calico/").unwrap().1.to_owned();
    downloads(&sketch.planned()).iter().map(name).collect()
}

#[test]
fn an_upgrade_needs_only_the_version_or_the_pins() {
    assert_eq!(files(&operated("3.32.2"))[1], "v3.32.2/manifests/tigera-operator.yaml");
    let pinned = operated("3.32.4").with(Pins::new(&text("3.32.4")).unwrap());
    assert_eq!(files(&pinned), ["v3.32.4/manifests/operator-crds.yaml", "v3.32.4/manifests/tigera-operator.yaml"]);
    assert_eq!(downloads(&pinned.planned())[1]["checksum"], format!("sha256:{:064}", 1));
    operated("3.32.4").with(Pins::new(&text("3.32.3")).unwrap()).refused(&["crds-unknown", "operator-unknown"]);
}

#[test]
fn the_native_crds_suit_the_kubernetes() {
    let native = |release, pinned| operated(release).with(CalicoApi::Native).with(Pins::new(&text(pinned)).unwrap());
    assert_eq!(files(&native("3.33", "3.33.0"))[0], "v3.33.0/manifests/v3_projectcalico_org.yaml");
    let on_beta = native("3.32.4", "3.32.4");
    assert_eq!(files(&on_beta)[0], "v3.32.4/manifests/v3_projectcalico_org-v1beta1.yaml");
    on_beta.refused(&["crds-need-feature-gate"]);
    assert!(native("3.32.2", "3.32.2").refused(&["crds-need-newer-kubernetes"]).contains("Kubernetes 1.36"));
}

#[test]
fn the_file_is_read_as_editors_save_it() {
    let pretty = serde_json::to_string_pretty(&text("3.32.4").parse::<Value>().unwrap()).unwrap();
    assert_eq!(
        Pins::new(&format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n"))).unwrap(),
        Pins::new(&pretty).unwrap()
    );
    for broken in [String::new(), pretty.replace("files", "file"), pretty.replace("sha256:0", "sha256:")] {
        assert_eq!(Pins::new(&broken).unwrap_err().diagnostics()[0].code(), "pins-unreadable");
    }
}
