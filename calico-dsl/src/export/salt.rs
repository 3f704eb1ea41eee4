//! Lowers steps to a Salt state tree: an orchestration with a state file for each stage, and a top file
//! with one for each group of hosts.

use serde_json::{Map, Value, json};

use super::fleet::Fleet;
use super::stages::{self, Kind, Stage};
use super::step::{Action, HostStep, NO_SUCH_UNIT, Run, Script, Upload, words};
use crate::format::{Data, INEXPRESSIBLE};
use crate::model::Owner;
use crate::rule::Error;
use crate::value::Mode;

/// The parent of the hosts' folders.
pub(super) const HOSTS: &str = "calico_dsl/hosts";

/// The folder of the scripts that hosts share.
pub(super) const SCRIPTS: &str = "calico_dsl/scripts";

/// Jinja is there for the minion's id, its Python and the pillar's patience alone. See [`literal`] for `brace`.
const HEADER: &str = "#!jinja|yaml\n{% set brace = '{' %}\n";

/// The states between which `fixed/retire.sls` puts its own.
const RETIRING: &str = "calico-dsl-retiring";
const RETIRED: &str = "calico-dsl-retired";

/// The top file, the orchestrations and the states.
pub(super) fn files(fleet: &Fleet<'_>, stages: &[Stage<'_>]) -> Result<Vec<(String, String)>, Error> {
    let fixed = [
        ("calico_dsl/retire.sls", include_str!("fixed/retire.sls")),
        ("calico_dsl/retire_host.sls", include_str!("fixed/retire_host.sls")),
        ("calico_dsl/retire_steps.sls", include_str!("fixed/retire_steps.sls")),
        ("calico_dsl/rollout.sls", include_str!("fixed/rollout.sls")),
    ];
    let mut files = Vec::from(fixed.map(|(path, text)| (path.to_owned(), text.to_owned())));
    let mut targets = Map::new();
    for (at, group) in fleet.groups.iter().enumerate() {
        let minions: Vec<_> = group.hosts.iter().map(|host| host.inventory_name()).collect();
        targets.insert(minions.join(","), json!([{ "match": "list" }, format!("calico_dsl.groups.{}", group.name)]));
        files.push((format!("calico_dsl/groups/{}.sls", group.name), states(&stages::alone(fleet, stages, at), true)?));
    }
    // A plain YAML key has at most 1,024 characters, and a list of minions can be longer.
    files.push(("top.sls".to_owned(), format!("#!json\n{}", Data::from_json(json!({ "base": targets })).to_json()?)));

    let mut listed = Vec::new();
    for stage in stages {
        files.push((format!("calico_dsl/stages/{}.sls", stage.name), states(&stage.steps, false)?));
        let pace = match stage.kind {
            // A reflector's clients have no other source of routes than its fellows.
            Kind::Batches(group) if fleet.groups[group].requirements.is_reflector => "singly",
            Kind::Batches(_) => "batches",
            _ => "together",
        };
        let minions: Vec<_> = stage.hosts.iter().map(|host| host.inventory_name()).collect();
        listed.push(json!({ "name": stage.name, "minions": minions, "pace": pace, "if_foreseen": stage.kind == Kind::Sessions }));
    }
    let applier = fleet.applying.as_ref().map(|applying| applying.host.inventory_name());
    let rollout = Data::from_json(json!({ "applier": applier, "stages": listed }));
    files.push(("calico_dsl/rollout.json".to_owned(), rollout.to_json()?));
    Ok(files)
}

/// `is_alone` says that the minion takes the steps without an orchestration.
fn states(steps: &[HostStep], is_alone: bool) -> Result<String, Error> {
    let ids: Vec<_> = steps.iter().enumerate().map(|(at, step)| id(at, step)).collect();
    let mut text = HEADER.to_owned();
    if ids.iter().any(|id| id == RETIRING) {
        text.push_str(&Data::from_json(json!({ "include": ["calico_dsl.retire"] })).to_yaml()?);
    }
    // Each state requires the one before it. Unlike `failhard`, that lets the user's other states go on after a failure.
    let mut previous = None;
    for (step, id) in steps.iter().zip(&ids) {
        let (function, arguments) = state(&step.action, is_alone)?;
        let pairs = arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let mut list: Vec<_> = pairs.map(|(key, value)| json!({ key: value })).collect();
        list.extend(previous.map(|previous| json!({ "require": [previous] })));
        if !step.triggers.is_empty() {
            list.push(json!({ "onchanges": step.triggers.iter().map(|at| &ids[*at]).collect::<Vec<_>>() }));
        }
        text.push('\n');
        text.push_str(&Data::from_json(json!({ id: { function: list } })).to_yaml()?);
        previous = Some(if id == RETIRING { RETIRED } else { id });
    }
    Ok(text)
}

/// Requisites match ids as patterns, so an id holds none of a path's special characters.
fn id(at: usize, step: &HostStep) -> String {
    if matches!(step.action, Action::Retire) {
        return RETIRING.to_owned();
    }
    let words = step.title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut id = format!("calico-dsl-{at:02}-{}", words.collect::<Vec<_>>().join("-").to_ascii_lowercase());
    id.truncate(100);
    id
}

fn state(action: &Action, is_alone: bool) -> Result<(&'static str, Value), Error> {
    Ok(match action {
        Action::Directory { path, access } => {
            let (mode, owner) = access.clone().unwrap_or((Mode::EXECUTABLE, Owner::ROOT));
            let mut arguments = placed(path, mode, &owner);
            arguments["makedirs"] = json!(true);
            arguments["unless"] = json!(access.is_none().then(|| exists(path)));
            ("file.directory", arguments)
        }
        Action::Write(upload) => managed(placed(&upload.path, upload.mode, &upload.owner), source(upload)),
        Action::Download { url, checksum, target } => {
            let mut arguments = placed(target, Mode::PRIVATE, &Owner::ROOT);
            arguments["source_hash"] = json!(checksum.hex());
            arguments["keep_source"] = json!(false);
            arguments["show_changes"] = json!(false);
            managed(arguments, literal(url))
        }
        Action::Install { source, target } => {
            let mut arguments = placed(target, Mode::EXECUTABLE, &Owner::ROOT);
            arguments["show_changes"] = json!(false);
            // k3s's plugins are links to one program, which must not be overwritten through them.
            arguments["follow_symlinks"] = json!(false);
            // A dry run has not fetched it.
            arguments["onlyif"] = exists(source);
            managed(arguments, literal(source))
        }
        Action::Run(run) => command(run)?,
        Action::Compare(upload) => {
            // A stamp is hex digits, so it is its own pattern.
            let pattern = format!("__slot__:salt:cp.get_file_str('{}', '{{{{saltenv}}}}')", source(upload));
            let path = literal(&upload.path);
            let same = json!({ "fun": "file.search", "path": path, "pattern": pattern, "ignore_if_missing": true });
            ("test.succeed_with_changes", json!({ "unless": [same] }))
        }
        Action::Probe(argv) => {
            let argv = arguments(argv)?;
            // In a dry run the program may not be installed yet, and Salt would take that for an error.
            let installed = json!({ "fun": "file.file_exists", "path": argv[0] });
            let fails = json!({
                "fun": "cmd.retcode", "cmd": argv, "python_shell": false, "ignore_retcode": true, "env": home(),
            });
            ("test.succeed_with_changes", json!({ "onlyif": [installed, fails] }))
        }
        Action::Script(own) => script(own, is_alone)?,
        Action::Deliver { .. } => return Err(Error::new(&INEXPRESSIBLE, "Salt would log a token that it carries")),
        Action::Retire => ("test.nop", json!({})),
        // `service.dead` would reload systemd first.
        Action::Stop(unit) => command(&words(["systemctl", "stop", "--", unit.as_str()]).into())?,
        Action::Reload => ("module.run", json!({ "service.systemctl_reload": [] })),
        Action::TryRestart(unit) => {
            let (function, mut arguments) = command(&words(["systemctl", "try-restart", "--", unit.as_str()]).into())?;
            arguments["success_retcodes"] = json!([NO_SUCH_UNIT]);
            (function, arguments)
        }
        Action::Start { unit, enable } => {
            ("service.running", json!({ "name": unit, "enable": enable.then_some(true) }))
        }
        // `service.running` would wait for it, or take a unit that is still starting for a failure.
        Action::Launch(unit) => {
            let start = words(["systemctl", "enable", "--now", "--no-block", "--", unit.as_str()]);
            let (function, mut arguments) = command(&start.into())?;
            let is_started = r#"systemctl is-enabled --quiet "$unit" && systemctl is-active "$unit" | grep -q ^activ"#;
            let env = json!({ "unit": unit });
            arguments["onlyif"] = json!([{ "fun": "cmd.retcode", "cmd": is_started, "python_shell": true, "ignore_retcode": true, "env": env }]);
            (function, arguments)
        }
    })
}

fn placed(path: impl AsRef<str>, mode: Mode, owner: &Owner) -> Value {
    json!({ "name": literal(path), "mode": mode, "user": owner.user(), "group": owner.group() })
}

fn managed(mut arguments: Value, source: String) -> (&'static str, Value) {
    arguments["source"] = json!(source);
    arguments["follow_symlinks"] = json!(false);
    ("file.managed", arguments)
}

fn source(upload: &Upload) -> String {
    match upload.shared_name() {
        Some(name) => format!("salt://{SCRIPTS}/{name}"),
        None => format!("salt://{HOSTS}/{{{{grains.id}}}}/{}", upload.source()),
    }
}

fn exists(path: impl AsRef<str>) -> Value {
    json!([{ "fun": "file.access", "path": literal(path), "mode": "f" }])
}

/// A minion that systemd started has no `HOME`, where kubectl looks for its credentials.
fn home() -> Value {
    json!({ "HOME": "/root" })
}

/// `cmd.run` always uses a shell, and `module.run`, which need not, hides a failed command's output.
/// So the words travel in variables. Returns those, and the shell's text, which only names them.
fn in_variables(words: Vec<String>) -> (Value, String) {
    let (mut env, mut line) = (home(), "exec".to_owned());
    for (at, word) in words.into_iter().enumerate() {
        line.push_str(&format!(" \"$word{at:02}\""));
        env[format!("word{at:02}")] = json!(word);
    }
    (env, line)
}

fn command(run: &Run) -> Result<(&'static str, Value), Error> {
    let (env, line) = in_variables(arguments(&run.argv)?);
    let arguments = json!({
        "name": line,
        "shell": "/bin/sh",
        "env": env,
        "unless": run.creates.as_ref().map(exists),
        "check_cmd": run.may_fail.then_some(["true"]),
    });
    Ok(("cmd.run", arguments))
}

fn script(script: &Script, is_alone: bool) -> Result<(&'static str, Value), Error> {
    let interpreter = if script.is_python() { "{{grains.pythonexecutable}}" } else { "/bin/sh" };
    let cached = |file| format!("__slot__:salt:cp.cache_file('{}', '{{{{saltenv}}}}')", source(file));
    let start = vec![interpreter.to_owned(), cached(&script.source)];
    let (mut env, mut line) = in_variables([start, arguments(&script.arguments)?].concat());
    if let Some(input) = &script.input {
        env["input"] = json!(cached(input));
        line.push_str(r#" <"$input""#);
    }
    env["CALICO_DSL_ALONE"] = json!(if is_alone { "True" } else { "False" });
    env["CALICO_DSL_PATIENCE"] = json!("{{(pillar.calico_patience|default(300))|int}}");
    let dry_run = json!([{ "test_name": format!("export CALICO_DSL_CHECK=True; {line}") }]);
    Ok(("cmd.run", json!({ "name": line, "shell": "/bin/sh", "env": env, "stateful": dry_run })))
}

fn arguments(argv: &[String]) -> Result<Vec<String>, Error> {
    match argv.iter().find(|word| word.starts_with("__slot__:")) {
        Some(word) => {
            Err(Error::new(&INEXPRESSIBLE, format_args!("Salt would run the argument `{word}` as a function")))
        }
        None => Ok(argv.iter().map(literal).collect()),
    }
}

/// Text that Jinja turns back into this text. All its markup starts with a brace, and the stand-in
/// for one has no quote or space that YAML's quoting could alter.
fn literal(text: impl AsRef<str>) -> String {
    text.as_ref().replace('{', "{{brace}}")
}
