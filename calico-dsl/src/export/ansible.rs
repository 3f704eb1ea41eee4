//! Lowers steps to an Ansible playbook of built-in modules, with one task file for each stage.

use std::collections::HashSet;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use serde_saphyr::Tagged;

use super::fleet::Fleet;
use super::program::{BOOTSTRAP, DIVIDER, SURVEY};
use super::stages::{Kind, Stage};
use super::step::{Action, HostStep, NO_SUCH_UNIT, RECORD, Run, Script, StepId, Upload, words};
use crate::format::INEXPRESSIBLE;
use crate::format::data::yaml;
use crate::model::{Host, Owner};
use crate::rule::Error;
use crate::value::{AbsolutePath, Mode};

/// The parent of the hosts' folders.
pub(super) const HOSTS: &str = "files";

/// The folder of the scripts that hosts share.
pub(super) const SCRIPTS: &str = "scripts";

/// The Python that runs Ansible's modules on the host. It is known once one has run there.
const PYTHON: &str = "{{ ansible_facts.discovered_interpreter_python | default(ansible_python_interpreter) }}";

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

/// The playbooks and their tasks.
pub(super) fn files(fleet: &Fleet<'_>, stages: &[Stage<'_>]) -> Result<Vec<(String, String)>, Error> {
    let applier = fleet.applying.as_ref().map(|applying| applying.host);
    let mut variables = vec![("calico_hosts", names(fleet.plan.hosts())), ("calico_bootstrap", own(BOOTSTRAP))];
    variables.extend(applier.map(|host| ("calico_applier", text(host.inventory_name()))));
    let mut files = vec![("vars.yml".to_owned(), yaml(&Node::Map(variables))?)];
    let fixed = [
        ("retire-host.yml", include_str!("fixed/retire-host.yml")),
        ("scripts/survey.py", SURVEY),
        ("tasks/inventory.yml", include_str!("fixed/inventory.yml")),
        ("tasks/report.yml", include_str!("fixed/report.yml")),
        ("tasks/retire.yml", include_str!("fixed/retire.yml")),
    ];
    files.extend(fixed.map(|(path, text)| (path.to_owned(), text.to_owned())));

    let mut plays = vec![own(json!({ "ansible.builtin.import_playbook": "tasks/inventory.yml" }))];
    for stage in stages {
        let file = format!("tasks/{}.yml", stage.name);
        plays.push(play(fleet, stage, &file));
        files.push((file, yaml(&tasks(stage)?)?));
    }
    files.push(("site.yml".to_owned(), yaml(&plays)?));
    Ok(files)
}

fn names<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> Node {
    Node::List(hosts.into_iter().map(|host| text(host.inventory_name())).collect())
}

fn play(fleet: &Fleet<'_>, stage: &Stage<'_>, file: &str) -> Node {
    let tags: &[&str] = match stage.kind {
        Kind::Look => &["always", "look"],
        Kind::Cluster | Kind::Foresight | Kind::Sessions => &["addons"],
        Kind::Batches(_) => &["hosts"],
        Kind::Settle => &["addons", "hosts"],
    };
    let mut import = json!({ "ansible.builtin.import_tasks": file });
    if stage.kind == Kind::Sessions {
        import["when"] = json!("hostvars[calico_applier].calico_foreseen | default({}) is changed");
    }
    let mut fields = vec![("name", own(&*stage.title)), ("hosts", names(stage.hosts.iter().copied()))];
    if let Kind::Batches(group) = stage.kind {
        // A reflector's clients have no other source of routes than its fellows.
        let is_reflector = fleet.groups[group].requirements.is_reflector;
        fields.push(("serial", if is_reflector { own(1) } else { own("{{ calico_batch | default('20%') }}") }));
    }
    fields.extend([
        ("any_errors_fatal", own(true)),
        ("become", own(true)),
        ("gather_facts", own(false)),
        ("vars_files", own(["vars.yml"])),
        ("tags", own(tags)),
        ("tasks", own([import])),
    ]);
    Node::Map(fields)
}

fn tasks(stage: &Stage<'_>) -> Result<Vec<Node>, Error> {
    let triggers: HashSet<_> = stage.steps.iter().flat_map(|step| &step.triggers).collect();
    let result = |at: StepId| match stage.kind {
        Kind::Foresight => "calico_foreseen".to_owned(),
        _ => format!("calico_step_{at}"),
    };
    let mut tasks = Vec::from_iter(survey(&stage.steps));
    for (at, step) in stage.steps.iter().enumerate() {
        let mut conditions: Vec<_> = step.triggers.iter().map(|at| format!("{} is changed", result(*at))).collect();
        conditions.extend(outcome(step).map(|_| format!("'{at}' in calico_due.stdout_lines")));
        let when = || (!conditions.is_empty()).then(|| ("when", own(conditions.join(" or "))));
        if let Action::Deliver { script: issue, .. } = &step.action {
            let mut fields = vec![("name", own("Ask for it on the applying host")), script(issue)];
            fields.extend([("delegate_to", own("{{ calico_applier }}")), ("register", own("calico_issued"))]);
            tasks.push(Node::Map(fields.into_iter().chain([("no_log", own(true))]).chain(when()).collect()));
        }
        let mut fields = vec![("name", text(&step.title))];
        if module(&step.action, &result(at), &mut fields)? || triggers.contains(&at) {
            fields.push(("register", own(result(at))));
        }
        fields.extend(when());
        // Every host is looked at before any of them fails.
        fields.extend((stage.kind == Kind::Look).then(|| ("failed_when", own(false))));
        tasks.push(Node::Map(fields));
        if stage.kind == Kind::Look {
            tasks.push(own(json!({ "ansible.builtin.import_tasks": "report.yml" })));
        }
        tasks.extend(summary(step, &result(at)));
    }
    Ok(tasks)
}

/// What a step leaves on the host, as `survey.py` takes it. `None` if the step must always be taken, or has triggers.
fn outcome(step: &HostStep) -> Option<[Node; 3]> {
    let access = |mode: Mode, owner: &Owner| text(format!("{mode}:{}:{}", owner.user(), owner.group()));
    Some(match &step.action {
        _ if !step.triggers.is_empty() => return None,
        Action::Directory { path, access: stated } => {
            [text(path), stated.as_ref().map_or(own(""), |(mode, owner)| access(*mode, owner)), own("directory")]
        }
        Action::Write(upload) => {
            let read = format!("lookup('ansible.builtin.file', {}, rstrip=false, errors='ignore')", location(upload));
            [
                text(&upload.path),
                access(upload.mode, &upload.owner),
                own(format!("{{{{ {read} | string | hash('sha1') }}}}")),
            ]
        }
        Action::Install { source, target } => [text(target), access(Mode::EXECUTABLE, &Owner::ROOT), text(source)],
        Action::Run(Run { creates: Some(path), .. }) => [text(path), own(""), own("any")],
        _ => return None,
    })
}

/// The task that finds, in one round trip, which of these steps have work to do.
fn survey(steps: &[HostStep]) -> Option<Node> {
    let words = |(at, step): (usize, _)| Some([own(at.to_string())].into_iter().chain(outcome(step)?));
    let argv: Vec<_> =
        [own(PYTHON), own("-")].into_iter().chain(steps.iter().enumerate().filter_map(words).flatten()).collect();
    let stdin = own(format!("{{{{ lookup('ansible.builtin.file', playbook_dir ~ '/{SCRIPTS}/survey.py') }}}}"));
    (argv.len() > 2).then(|| {
        Node::Map(vec![
            ("name", own("Find what differs from the plan")),
            (
                "ansible.builtin.command",
                Node::Map(vec![("argv", Node::List(argv)), ("expand_argument_vars", own(false)), ("stdin", stdin)]),
            ),
            ("check_mode", own(false)),
            ("changed_when", own(false)),
            ("vars", own(json!({ "ansible_no_target_syslog": true }))),
            ("register", own("calico_due")),
        ])
    })
}

/// Without `-v`, Ansible prints nothing of what a command says.
fn summary(step: &HostStep, result: &str) -> Option<Node> {
    let lines = format!("({result}.stdout_lines | default([]))[:-1] + {result}.stderr_lines | default([])");
    matches!(step.action, Action::Script(_)).then(|| {
        let debug = own(json!({ "msg": format!("{{{{ {lines} }}}}") }));
        let when = own(format!("({lines}) | length > 0"));
        Node::Map(vec![("name", own("Show what it found")), ("ansible.builtin.debug", debug), ("when", when)])
    })
}

fn script(script: &Script) -> (&'static str, Node) {
    let start = match (script.is_python(), &script.input) {
        (true, Some(_)) => [PYTHON, "-c", "{{ calico_bootstrap }}"].as_slice(),
        (true, None) => &[PYTHON, "-"],
        (false, _) => &["/bin/sh", "-s", "--"],
    };
    let argv = Node::List(start.iter().map(|word| own(*word)).chain(script.arguments.iter().map(text)).collect());
    let texts = [&script.source].into_iter().chain(&script.input);
    let texts: Vec<_> = texts.map(|it| format!("{{{{ lookup('ansible.builtin.file', {}) }}}}", location(it))).collect();
    let stdin = own(texts.join(DIVIDER));
    ("ansible.builtin.command", Node::Map(vec![("argv", argv), ("expand_argument_vars", own(false)), ("stdin", stdin)]))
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
        }
        Action::Script(own_script) => {
            let environment = json!({
                "CALICO_DSL_CHECK": "{{ ansible_check_mode }}",
                "CALICO_DSL_ALONE": "{{ ansible_limit is defined }}",
                "CALICO_DSL_PATIENCE": "{{ calico_patience | default('') }}",
            });
            fields.extend([script(own_script), ("environment", own(environment)), ("check_mode", own(false))]);
            // The module would log the whole script to the host's journal.
            fields.push(("vars", own(json!({ "ansible_no_target_syslog": true }))));
            fields.push(("changed_when", own(format!("{result}.stdout_lines[-1:] == ['changed=yes']"))));
            return Ok(true);
        }
        Action::Deliver { target, .. } => {
            let argv = words(["/bin/sh", "-c", r#"umask 077 && cat >"$0""#, target.as_str()]);
            let arguments = vec![
                ("argv", Node::List(argv.iter().map(text).collect())),
                ("expand_argument_vars", own(false)),
                ("stdin", own("{{ calico_issued.stdout | default('') }}")),
            ];
            fields.extend([("ansible.builtin.command", Node::Map(arguments)), ("no_log", own(true))]);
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
        Action::Launch(unit) => {
            let state = [("state", own("started")), ("enabled", own(true)), ("no_block", own(true))];
            fields.extend([systemd([("name", text(unit))].into_iter().chain(state).collect()), lenient()]);
        }
    }
    Ok(false)
}

fn access(mode: Mode, owner: &Owner) -> [(&'static str, Node); 3] {
    [("mode", text(mode)), ("owner", text(owner.user())), ("group", text(owner.group()))]
}

/// The expression for the path of a file in the host's folder.
fn in_host_folder(source: &str) -> String {
    format!("playbook_dir ~ '/{HOSTS}/' ~ inventory_hostname ~ '/{source}'")
}

/// The expression for the path of the export's copy.
fn location(upload: &Upload) -> String {
    match upload.shared_name() {
        Some(name) => format!("playbook_dir ~ '/{SCRIPTS}/{name}'"),
        None => in_host_folder(&upload.source()),
    }
}

/// The expression for the text of a file in the host's folder.
fn lookup(source: &str) -> String {
    format!("lookup('ansible.builtin.file', {})", in_host_folder(source))
}

fn copy(upload: &Upload) -> Result<(&'static str, Node), Error> {
    let source = format!("{{{{ {} }}}}", location(upload));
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
