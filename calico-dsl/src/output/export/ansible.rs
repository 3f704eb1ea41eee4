//! Lowers steps to an Ansible playbook of built-in modules, with one task file for each group of hosts.

use std::collections::HashSet;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use serde_saphyr::Tagged;

use super::fleet::{Fleet, Group};
use super::step::{Action, NO_SUCH_UNIT, PATIENCE, RECORD, Run, Stage, Step, StepId, Upload, words};
use crate::format::INEXPRESSIBLE;
use crate::format::data::yaml;
use crate::model::Owner;
use crate::rule::Error;
use crate::value::{AbsolutePath, Mode};

/// The parent of the hosts' folders.
pub(super) const HOSTS: &str = "files";

/// YAML with its keys in order, which keeps users' text apart from our own templates.
#[derive(Serialize)]
#[serde(untagged)]
enum Node {
    Own(Value),
    Text(Tagged<String>),
    List(Vec<Node>),
    #[serde(serialize_with = "in_order")]
    Map(Fields),
}

type Fields = Vec<(&'static str, Node)>;

fn in_order<S: Serializer>(fields: &Fields, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(key, value)| (key, value)))
}

fn own(value: impl Into<Value>) -> Node {
    Node::Own(value.into())
}

/// Ansible never takes a string with this tag for a template.
fn text(text: impl ToString) -> Node {
    let text = text.to_string();
    let tag = (text.contains('{') || text.starts_with("#jinja2")).then(|| "!unsafe".to_owned());
    Node::Text(Tagged(text, tag))
}

/// The files that are not any one host's.
pub(super) fn shared_files(fleet: &Fleet<'_>) -> Result<Vec<(String, String)>, Error> {
    let mut files = vec![("tasks/retire.yml".to_owned(), include_str!("fixed/retire.yml").to_owned())];
    let (mut plays, mut last_plays) = (Vec::new(), Vec::new());
    // The applying host is the first group, so definitions and policy reach the cluster before the other nodes restart.
    for group in &fleet.groups {
        let triggers: HashSet<_> = group.steps.iter().flat_map(|step| &step.triggers).collect();
        for (stage, suffix) in [(Stage::Host, ""), (Stage::Addons, "-addons"), (Stage::Nodes, "-nodes")] {
            let steps = group.steps.iter().enumerate().filter(|(_, step)| step.stage == stage);
            let tasks: Vec<_> =
                steps.map(|(at, step)| task(at, step, triggers.contains(&at))).collect::<Result<_, _>>()?;
            if !tasks.is_empty() {
                let file = format!("tasks/group-{}{suffix}.yml", group.name);
                if stage == Stage::Nodes { &mut last_plays } else { &mut plays }.push(play(group, stage, &file));
                files.push((file, yaml(&tasks)?));
            }
        }
    }
    plays.append(&mut last_plays);
    files.push(("site.yml".to_owned(), yaml(&plays)?));
    Ok(files)
}

fn play(group: &Group<'_>, stage: Stage, file: &str) -> Node {
    let (name, tag) = match stage {
        Stage::Host => (format!("Roll out to {}", group.name), "hosts"),
        Stage::Addons => ("Apply the add-ons".to_owned(), "addons"),
        Stage::Nodes => ("Apply the nodes' resources".to_owned(), "addons"),
    };
    Node::Map(vec![
        ("name", own(name)),
        ("hosts", Node::List(group.hosts.iter().map(|host| text(host.inventory_name())).collect())),
        ("serial", own("{{ calico_batch | default('20%') }}")),
        ("any_errors_fatal", own(true)),
        ("become", own(true)),
        ("gather_facts", own(false)),
        ("tags", own([tag])),
        ("tasks", own(json!([{ "ansible.builtin.import_tasks": file }]))),
    ])
}

fn task(at: StepId, step: &Step, is_trigger: bool) -> Result<Node, Error> {
    let result = |at: StepId| format!("calico_step_{at}");
    let mut fields = vec![("name", text(&step.title))];
    let is_judged = module(&step.action, &result(at), &mut fields)?;
    if is_trigger || is_judged {
        fields.push(("register", own(result(at))));
    }
    if !step.triggers.is_empty() {
        let conditions: Vec<_> = step.triggers.iter().map(|at| format!("{} is changed", result(*at))).collect();
        fields.push(("when", own(conditions.join(" or "))));
    }
    Ok(Node::Map(fields))
}

/// Adds the module and the keywords that go with it. Returns whether those read the variable `result`.
fn module(action: &Action, result: &str, fields: &mut Fields) -> Result<bool, Error> {
    // A dry run has fetched no program and written no unit for these tasks to find.
    let lenient = || ("ignore_errors", own("{{ ansible_check_mode }}"));
    let systemd = |arguments| ("ansible.builtin.systemd_service", Node::Map(arguments));
    match action {
        Action::Directory { path: directory, access: stated } => {
            let mut arguments = vec![("path", path(directory)?), ("state", own("directory"))];
            arguments.extend(stated.iter().flat_map(|(mode, owner)| access(*mode, owner)));
            fields.push(("ansible.builtin.file", Node::Map(arguments)));
        }
        Action::Write(upload) => fields.push(copy(upload)?),
        Action::Compare(stamp) => {
            fields.push(("ansible.builtin.stat", Node::Map(vec![("path", path(&stamp.path)?)])));
            let differs = format!("{result}.stat.checksum | default('') != {} | hash('sha1')", lookup(&stamp.source()));
            fields.push(("changed_when", own(differs)));
            return Ok(true);
        }
        Action::Download { url, checksum, target } => {
            let mut arguments = vec![("url", text(url)), ("checksum", text(checksum)), ("dest", path(target)?)];
            arguments.extend(access(Mode::PRIVATE, &Owner::ROOT));
            fields.extend([("ansible.builtin.get_url", Node::Map(arguments)), lenient()]);
        }
        Action::Install { source, target } => {
            let mut arguments = vec![("src", path(source)?), ("remote_src", own(true)), ("dest", path(target)?)];
            arguments.extend(access(Mode::EXECUTABLE, &Owner::ROOT));
            fields.extend([("ansible.builtin.copy", Node::Map(arguments)), lenient()]);
        }
        Action::Run(run) => {
            fields.push(command(run)?);
            fields.extend(run.may_fail.then(|| ("failed_when", own(false))));
            if run.is_patient {
                let until = own(format!("{result} is succeeded"));
                fields.extend([("until", until), ("retries", own(PATIENCE.0)), ("delay", own(PATIENCE.1))]);
                return Ok(true);
            }
        }
        Action::Probe(argv) => {
            fields.extend([command(&argv.clone().into())?, ("check_mode", own(false)), ("failed_when", own(false))]);
            fields.push(("changed_when", own(format!("{result}.rc != 0"))));
            return Ok(true);
        }
        Action::Retire => {
            let planned = format!("{{{{ {} | from_json }}}}", lookup(RECORD));
            fields.push(("ansible.builtin.import_tasks", own("retire.yml")));
            fields.push(("vars", own(json!({ "calico_planned": planned }))));
        }
        Action::Stop(unit) => {
            fields.extend([systemd(vec![("name", text(unit)), ("state", own("stopped"))]), lenient()])
        }
        Action::Reload => fields.push(systemd(vec![("daemon_reload", own(true))])),
        Action::TryRestart(unit) => {
            fields.push(command(&words(["systemctl", "try-restart", "--", unit.as_str()]).into())?);
            fields.push(("failed_when", own(format!("{result}.rc not in [0, {NO_SUCH_UNIT}]"))));
            return Ok(true);
        }
        Action::Start { unit, enable } => {
            let mut arguments = vec![("name", text(unit)), ("state", own("started"))];
            arguments.extend(enable.then(|| ("enabled", own(true))));
            fields.extend([systemd(arguments), lenient()]);
        }
    }
    Ok(false)
}

fn access(mode: Mode, owner: &Owner) -> [(&'static str, Node); 3] {
    [("mode", text(mode)), ("owner", text(owner.user())), ("group", text(owner.group()))]
}

/// The expression for the text of a file in the host's folder.
fn lookup(source: &str) -> String {
    format!("lookup('ansible.builtin.file', playbook_dir ~ '/{HOSTS}/' ~ inventory_hostname ~ '/{source}')")
}

fn copy(upload: &Upload) -> Result<(&'static str, Node), Error> {
    let source = format!("{{{{ playbook_dir }}}}/{HOSTS}/{{{{ inventory_hostname }}}}/{}", upload.source());
    let mut arguments = vec![("src", own(source)), ("decrypt", own(false)), ("dest", path(&upload.path)?)];
    arguments.extend(access(upload.mode, &upload.owner));
    Ok(("ansible.builtin.copy", Node::Map(arguments)))
}

fn command(run: &Run) -> Result<(&'static str, Node), Error> {
    let mut arguments = vec![("argv", Node::List(run.argv.iter().map(text).collect()))];
    // Otherwise the module itself replaces `$NAME` and `~`.
    arguments.push(("expand_argument_vars", own(false)));
    if let Some(creates) = &run.creates {
        // It is read as a glob.
        let pattern = unexpanded(creates)?.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]");
        arguments.push(("creates", text(pattern)));
    }
    Ok(("ansible.builtin.command", Node::Map(arguments)))
}

fn path(path: &AbsolutePath) -> Result<Node, Error> {
    unexpanded(path).map(text)
}

/// Modules pass every path through Python's `expandvars`, which has no escape.
fn unexpanded(path: &AbsolutePath) -> Result<&str, Error> {
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "_{".contains(c));
    if path.as_str().split('$').skip(1).any(starts_name) {
        return Err(Error::new(
            &INEXPRESSIBLE,
            format_args!("Ansible would replace the variable in the path `{path}`"),
        ));
    }
    Ok(path.as_str())
}
