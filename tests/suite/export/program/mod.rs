//! The roll-out's Python program, on a cluster in memory.
//!
//! These tests need Python, so they are ignored by default. `CALICO_DSL_PYTHON` names another than `python3`.

mod agreement;
mod cases;
mod conducting;
mod stops;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use calico_dsl::live::Live;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

/// The `plan.json` of the plan's export, whose first host has `Addons`.
fn told(plan: &Plan) -> Value {
    let folder = tempfile::tempdir().unwrap();
    plan.export(Engine::Ansible, &folder).unwrap();
    let read = |path: &str| serde_json::from_slice::<Value>(&fs::read(folder.path().join(path)).unwrap()).unwrap();
    let (mut told, host) =
        (read("plan.json"), read(&format!("files/{}/host.json", plan.hosts().next().unwrap().name())));
    told.as_object_mut().unwrap().extend(host["applier"]["plan"].as_object().unwrap().clone());
    told
}

/// A dump of these objects, which also tells which kinds have none.
fn dump(objects: &[Value]) -> Live {
    let empty = |api: &str, kind: &str| json!({ "apiVersion": api, "kind": format!("{kind}List"), "items": [] });
    let of_calico = ["ClusterInformation", "IPPool", "BGPConfiguration", "BGPPeer", "FelixConfiguration"];
    let mut lists = of_calico.map(|kind| empty("projectcalico.org/v3", kind)).to_vec();
    lists.extend([empty("apps/v1", "DaemonSet"), empty("operator.tigera.io/v1", "APIServer")]);
    let documents: Vec<_> = lists.iter().chain(objects).map(Value::to_string).collect();
    Live::from_text("dump.json", &documents.join("\n")).unwrap()
}

struct Program {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Program {
    fn start() -> Self {
        let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut child = Command::new(env::var_os("CALICO_DSL_PYTHON").unwrap_or("python3".into()))
            .arg("-B")
            .arg(tests.join("suite/export/program/driver.py"))
            .env("PYTHONPATH", tests.join("../calico-dsl/src/export/program"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("these tests need Python");
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self { child, answers }
    }

    fn ask(&mut self, request: Value) -> Value {
        self.child.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the program failed")
    }

    /// The cluster's objects afterwards, or the message with which it stopped before its first write.
    #[track_caller]
    fn roll_out(&mut self, told: &Value, objects: &[Value]) -> Result<Vec<Value>, String> {
        let mut answer = self.ask(json!({ "verb": "roll_out", "plan": told, "objects": objects }));
        match answer["stop"].as_str() {
            Some(message) if answer["writes"] == 0 => Err(message.to_owned()),
            Some(message) => panic!("it stopped halfway: {message}"),
            None => Ok(serde_json::from_value(answer["objects"].take()).unwrap()),
        }
    }

    /// The cluster that a first roll-out of the plan makes.
    #[track_caller]
    fn install(&mut self, plan: &Plan) -> Vec<Value> {
        self.roll_out(&told(plan), &[]).unwrap()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // That closes its input, which ends it.
        self.child.wait().unwrap();
    }
}
