//! Lowers steps to a Salt state tree: a top file, and one state file for each group of hosts.

use serde_json::{Map, Value, json};

use super::fleet::{Fleet, Group};
use super::step::{Action, NO_SUCH_UNIT, PATIENCE, Run, Step, Upload, words};
use crate::format::{Data, INEXPRESSIBLE};
use crate::model::Owner;
use crate::rule::Error;
use crate::value::Mode;

/// The parent of the hosts' folders.
pub(super) const HOSTS: &str = "calico_dsl/hosts";

/// Jinja is there for the minion's id alone. See [`literal`] for `brace`.
const HEADER: &str = "#!jinja|yaml\n{% set brace = '{' %}\n";

/// The states between which `fixed/retire.sls` puts its own.
const RETIRING: &str = "calico-dsl-retiring";
const RETIRED: &str = "calico-dsl-retired";

/// The files that are not any one host's.
pub(super) fn shared_files(fleet: &Fleet<'_>) -> Result<Vec<(String, String)>, Error> {
    let mut files = vec![("calico_dsl/retire.sls".to_owned(), include_str!("fixed/retire.sls").to_owned())];
    let mut targets = Map::new();
    for group in &fleet.groups {
        let minions: Vec<_> = group.hosts.iter().map(|host| host.inventory_name()).collect();
        targets.insert(minions.join(","), json!([{ "match": "list" }, format!("calico_dsl.groups.{}", group.name)]));
        files.push((format!("calico_dsl/groups/{}.sls", group.name), states(group)?));
    }
    // A plain YAML key has at most 1,024 characters, and a list of minions can be longer.
    files.push(("top.sls".to_owned(), format!("#!json\n{}", Data::from_json(json!({ "base": targets })).to_json()?)));
    Ok(files)
}

fn states(group: &Group<'_>) -> Result<String, Error> {
    let ids: Vec<_> = group.steps.iter().enumerate().map(|(at, step)| id(at, step)).collect();
    let mut text = format!("{HEADER}{}", Data::from_json(json!({ "include": ["calico_dsl.retire"] })).to_yaml()?);
    // Each state requires the one before it. Unlike `failhard`, that lets the user's other states go on after a failure.
    let mut previous = None;
    for (step, id) in group.steps.iter().zip(&ids) {
        let (function, arguments) = state(&step.action)?;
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
fn id(at: usize, step: &Step) -> String {
    if matches!(step.action, Action::Retire) {
        return RETIRING.to_owned();
    }
    let words = step.title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut id = format!("calico-dsl-{at:02}-{}", words.collect::<Vec<_>>().join("-").to_ascii_lowercase());
    id.truncate(100);
    id
}

fn state(action: &Action) -> Result<(&'static str, Value), Error> {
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
    format!("salt://{HOSTS}/{{{{grains.id}}}}/{}", upload.source())
}

fn exists(path: impl AsRef<str>) -> Value {
    json!([{ "fun": "file.access", "path": literal(path), "mode": "f" }])
}

/// A minion that systemd started has no `HOME`, where kubectl looks for its credentials.
fn home() -> Value {
    json!({ "HOME": "/root" })
}

/// `cmd.run` always uses a shell, and `module.run`, which need not, hides a failed command's output.
/// So the words travel in variables, and the shell's text only names those.
fn command(run: &Run) -> Result<(&'static str, Value), Error> {
    let (mut script, mut env) = ("exec".to_owned(), home());
    for (at, word) in arguments(&run.argv)?.into_iter().enumerate() {
        script.push_str(&format!(" \"$word{at:02}\""));
        env[format!("word{at:02}")] = json!(word);
    }
    let (attempts, interval) = PATIENCE;
    let arguments = json!({
        "name": script,
        "shell": "/bin/sh",
        "env": env,
        "unless": run.creates.as_ref().map(exists),
        "check_cmd": run.may_fail.then_some(["true"]),
        "retry": run.is_patient.then(|| json!({ "attempts": attempts, "interval": interval })),
    });
    Ok(("cmd.run", arguments))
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
