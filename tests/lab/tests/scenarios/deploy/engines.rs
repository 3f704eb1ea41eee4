//! Exports a plan, and runs Salt or Ansible on a node with it.

use calico_dsl::Plan;
use calico_dsl::output::export::Engine;
use calico_dsl_lab::{Node, Outcome};
use serde_json::Value;

/// The name by which both engines know the node, which is not its node name.
pub const INVENTORY_NAME: &str = "Rack1_W1";

/// Where a node has the export.
pub const EXPORT: &str = "/srv/export";

/// What an engine said of one run.
pub struct Run {
    pub outcome: Outcome,
    /// The states or tasks that reported a change, each with what it said.
    pub changed: Vec<String>,
}

/// Replaces the node's copy of the export.
pub fn deliver(node: &Node, engine: Engine, plan: &Plan) {
    let directory = tempfile::tempdir().unwrap();
    plan.export(engine, directory.path()).unwrap();
    node.run(["rm", "-rf", EXPORT]);
    node.copy_in(directory.path(), EXPORT);
}

/// Rolls the plan out, which must succeed.
#[track_caller]
pub fn roll_out(node: &Node, engine: Engine, plan: &Plan) -> Run {
    let run = attempt(node, engine, plan);
    assert!(run.outcome.succeeded(), "{}", run.outcome);
    run
}

/// Rolls the plan out, which may fail.
pub fn attempt(node: &Node, engine: Engine, plan: &Plan) -> Run {
    start(node, engine, plan, false)
}

/// Asks what a roll-out would change.
#[track_caller]
pub fn rehearse(node: &Node, engine: Engine, plan: &Plan) -> Run {
    let run = start(node, engine, plan, true);
    assert!(run.outcome.succeeded(), "{}", run.outcome);
    run
}

fn start(node: &Node, engine: Engine, plan: &Plan, is_dry: bool) -> Run {
    deliver(node, engine, plan);
    if engine == Engine::Salt { salt(node, INVENTORY_NAME, is_dry) } else { ansible(node, &[INVENTORY_NAME], is_dry) }
}

/// Applies the delivered tree as the minion `id`.
pub fn salt(node: &Node, id: &str, is_dry: bool) -> Run {
    // As under systemd, the minion has no `HOME`. The log level is the one that shows commands' output.
    let outcome = node
        .command(["env", "--unset=HOME", "salt-call", "--local", "--retcode-passthrough", "--out=json"])
        .args(["--log-level=debug", "--id", id, "--file-root", EXPORT, "state.apply"])
        .args([r#"pillar={"calico_patience": 20}"#])
        .args(is_dry.then_some("test=True"))
        .attempt();
    let answer: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome}"));
    let states = answer["local"].as_object().unwrap_or_else(|| panic!("{}", outcome.stdout));
    let has_changed = |state: &&Value| state["changes"].as_object().is_some_and(|changes| !changes.is_empty());
    let changed = states.values().filter(has_changed).map(|state| state["changes"].to_string()).collect();
    Run { outcome, changed }
}

/// Plays the delivered playbook, with the node as each of `hosts`.
pub fn ansible(node: &Node, hosts: &[&str], is_dry: bool) -> Run {
    // The inventory has a host that the plan lacks, and that must be left alone: it could not be reached.
    let local = "ansible_connection=local ansible_python_interpreter=/usr/bin/python3 ansible_pipelining=true";
    let lines: String = hosts.iter().map(|host| format!("{host} {local}\n")).collect();
    node.write("/srv/inventory", lines + "other ansible_connection=none\n", 0o644);
    let outcome = node
        .command(["ansible-playbook", "-v", "--diff", "--inventory=/srv/inventory", &format!("{EXPORT}/site.yml")])
        .args(["--extra-vars=calico_patience=20"])
        .args(is_dry.then_some("--check"))
        .attempt();
    let tasks = outcome.stdout.split("\nTASK [").filter(|task| task.contains("\nchanged: ["));
    let changed = tasks.map(str::to_owned).collect();
    assert!(is_dry || !outcome.stderr.contains("WARNING"), "{}", outcome.stderr);
    Run { outcome, changed }
}

/// Serves files on the node's loopback interface, and returns their folder's URL.
pub fn serve(node: &Node, files: &[(&str, &str)]) -> &'static str {
    files.iter().for_each(|(name, text)| node.write(&format!("/srv/www/{name}"), text, 0o644));
    node.spawn("downloads", ["busybox", "httpd", "-f", "-p", "127.0.0.1:8080", "-h", "/srv/www"]);
    let url = "http://127.0.0.1:8080";
    node.wait_for("the web server", || node.attempt(["curl", "-sS", url]).into_result());
    url
}

/// The checksum of a served file, by `sha256`, `sha512` or `md5`.
pub fn checksum(node: &Node, algorithm: &str, name: &str) -> calico_dsl::value::Checksum {
    let line = node.run([format!("{algorithm}sum"), format!("/srv/www/{name}")]);
    format!("{algorithm}:{}", line.split(' ').next().unwrap()).parse().unwrap()
}
