//! A plan as `Plan::write` leaves it on disk, and its way from there onto a node and into a cluster.

use std::fs;

use calico_dsl::Plan;
use calico_dsl_lab::{ControlPlane, Kubernetes, Node};
use serde_json::Value;
use tempfile::TempDir;

pub struct Output {
    directory: TempDir,
    index: Value,
}

impl Output {
    pub fn of(plan: &Plan) -> Self {
        let directory = tempfile::tempdir().unwrap();
        plan.write(directory.path()).unwrap();
        let index = serde_json::from_slice(&fs::read(directory.path().join("index.json")).unwrap()).unwrap();
        Self { directory, index }
    }

    /// Copies a host's files to a node. It creates none of the planned directories.
    pub fn install(&self, host: &str, node: &Node) {
        node.copy_in(&self.directory.path().join("hosts").join(host), "/");
        node.run(["systemctl", "daemon-reload"]);
    }

    fn steps(&self) -> impl Iterator<Item = &Value> {
        self.index["apply"].as_array().unwrap().iter()
    }

    /// The files on `host` that Secrets are made from.
    pub fn secret_files(&self, host: &str) -> Vec<String> {
        self.steps().flat_map(|step| files(step, host)).map(|(_, path)| path).collect()
    }

    /// Does as `host` what the index gives kubectl to do, in order. It stops at the first refusal or warning.
    ///
    /// It leaves out the CRDs, which the index only names.
    pub fn apply(&self, plane: &ControlPlane<'_>, host: &str) -> Result<(), String> {
        // kubectl 1.17 looks for unknown fields itself, in the server's OpenAPI document.
        let strictly: &[&str] = match plane.release() {
            Kubernetes::V1_17 => &["--validate=true"],
            Kubernetes::V1_34 => &["--validate=strict", "--warnings-as-errors"],
        };
        for step in self.steps().filter(|step| step["applier"] == "kubectl") {
            let text = |key: &str| step[key].as_str().unwrap();
            let command = match text("kind") {
                "remote" => continue,
                "secret" => plane
                    .kubectl(["create", "secret", "generic", text("name"), "--namespace", text("namespace")])
                    .args(files(step, host).map(|(key, path)| format!("--from-file={key}={path}"))),
                "manifest" => {
                    let manifest = fs::read(self.directory.path().join(text("file"))).unwrap();
                    plane.kubectl(["apply", "-f", "-"]).args(strictly).stdin(manifest)
                }
                other => panic!("the index has a step of the kind `{other}`"),
            };
            command.attempt().into_result().map_err(|error| format!("{}: {error}", text("name")))?;
        }
        Ok(())
    }
}

/// The keys of a Secret's step, each with its path on `host`.
fn files<'a>(step: &'a Value, host: &'a str) -> impl Iterator<Item = (&'a String, String)> {
    let files = step["files"].as_object().into_iter().flatten();
    files.map(move |(key, file)| (key, file["path"].as_str().unwrap().replace("<host>", host)))
}
