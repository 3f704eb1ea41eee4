//! systemd hands a process exactly the argv and environment that the typed unit holds.

use std::collections::BTreeMap;

use calico_dsl::format::systemd::{EnvironmentFile, Phase, ServiceType, ServiceUnit};
use calico_dsl::format::{Argument, Command};
use calico_dsl::value::{AbsolutePath, Variable};
use calico_dsl::{name, path, unit, var};
use calico_dsl_lab::Node;
use calico_dsl_lab::stand_in::{self, Record};

use crate::support::awkward;

const RECORDER: AbsolutePath = path!("/usr/bin/recorder");

#[test]
fn arguments_arrive_as_written() {
    let node = boot();
    // Noncharacters can be arguments, though not variables.
    let texts = [awkward::strings(1000), vec!["\u{fffe}".into(), "a\u{fdd0}".into()]].concat();
    let record = start(&node, &subject(texts.iter().map(String::as_str)));
    assert_same(&record.argv[1..], &texts);
}

#[test]
fn environment_lines_arrive_as_written() {
    let node = boot();
    let variables = variables();
    let unit =
        variables.iter().fold(subject(references(&variables)), |unit, (name, text)| unit.with_env(name.clone(), text));
    assert_variables(&start(&node, &unit), &variables);
}

#[test]
fn environment_files_arrive_as_written_in_systemd_and_in_a_shell() {
    let node = boot();
    let variables = variables();
    let file = variables.iter().fold(EnvironmentFile::new(), |file, (name, text)| file.with_env(name.clone(), text));
    node.write("/etc/subject.env", file.render().unwrap(), 0o644);
    let unit = subject(references(&variables)).with_environment_file(path!("/etc/subject.env"));
    assert_variables(&start(&node, &unit), &variables);

    let sourced = node.run(["sh", "-ec", "set -a; . /etc/subject.env; exec recorder"]);
    assert_environment(&Record::all_in(&sourced)[0], &variables);
}

#[test]
fn a_variable_splits_into_exactly_its_words() {
    let node = boot();
    let texts = awkward::strings(1000);
    let file = EnvironmentFile::new().with_words(var!("WORDS"), &texts).with_words(var!("NONE"), [""; 0]);
    node.write("/etc/subject.env", file.render().unwrap(), 0o644);
    let unit = subject([Argument::words(var!("NONE")), Argument::words(var!("WORDS"))]);
    let record = start(&node, &unit.with_environment_file(path!("/etc/subject.env")));
    assert_same(&record.argv[1..], &texts);
}

#[test]
fn a_drop_in_adds_variables_and_replaces_the_start_command() {
    let node = boot();
    let drop_in = ServiceUnit::new(unit!("subject.service"))
        .with_env(var!("PROXY"), "http://a%20b@proxy")
        .with_command(Phase::Start, Command::new(RECORDER).with_argument("new"))
        .into_drop_in(name!("amend"));
    node.write("/etc/systemd/system/subject.service.d/amend.conf", drop_in.render().unwrap(), 0o644);
    let record = start(&node, &subject(["old"]).with_env(var!("KEPT"), "yes"));
    assert_eq!(record.argv[1..], ["new"]);
    assert_eq!(record.environment["PROXY"], "http://a%20b@proxy");
    assert_eq!(record.environment["KEPT"], "yes");
    assert_eq!(Record::all_in(&node.journal("subject")).len(), 1);
}

#[test]
fn an_awkward_path_is_refused_or_found() {
    let node = boot();
    let (mut programs, mut files) = (0, 0);
    for (at, text) in awkward::strings(100).iter().enumerate() {
        let Ok(path) = format!("/srv/a{text}b").parse::<AbsolutePath>() else { continue };
        let program = path.join("recorder").unwrap();
        let unit = oneshot(&format!("program-{at}"), Command::new(program.clone()));
        if unit.render().is_ok() {
            node.write(program.as_str(), stand_in::program("", ""), 0o755);
            assert_eq!(start(&node, &unit).argv, [program.as_str()]);
            programs += 1;
        }
        let file = path.join("env").unwrap();
        let unit = oneshot(&format!("file-{at}"), Command::new(RECORDER)).with_environment_file(file.clone());
        if unit.render().is_ok() {
            node.write(file.as_str(), format!("FILE={files}\n"), 0o644);
            assert_eq!(start(&node, &unit).environment["FILE"], files.to_string(), "{file:?}");
            files += 1;
        }
    }
    assert!(programs > 30 && files > 30, "only {programs} programs and {files} files were written");
}

fn boot() -> Node {
    let node = Node::boot("w1");
    node.write(RECORDER.as_str(), stand_in::program("", ""), 0o755);
    node
}

fn subject(arguments: impl IntoIterator<Item: Into<Argument>>) -> ServiceUnit {
    oneshot("subject", Command::new(RECORDER).with_arguments(arguments))
}

fn oneshot(name: &str, command: Command) -> ServiceUnit {
    let unit = ServiceUnit::new(format!("{name}.service").parse().unwrap());
    unit.with_type(ServiceType::Oneshot).with_command(Phase::Start, command)
}

fn start(node: &Node, unit: &ServiceUnit) -> Record {
    let (name, text) = (unit.name().as_str(), unit.render().unwrap());
    node.write(&format!("/etc/systemd/system/{name}"), &text, 0o644);
    let started = node.attempt(["systemctl", "start", name]);
    assert!(started.succeeded(), "{started}{text}");
    Record::all_in(&node.journal(name)).pop().expect("the recorder ran")
}

fn variables() -> BTreeMap<Variable, String> {
    // `X` is what the awkward strings refer to: expanding one of them would show.
    let numbered = awkward::strings(1000).into_iter().enumerate();
    let numbered = numbered.map(|(at, text)| (format!("V{at}").parse().unwrap(), text));
    numbered.chain([(var!("X"), "expanded".into())]).collect()
}

/// Each variable alone, and then between pieces of text.
fn references(variables: &BTreeMap<Variable, String>) -> impl Iterator<Item = Argument> {
    variables.keys().flat_map(|name| {
        let value = Argument::value(name.clone());
        [value.clone(), Argument::concat(["$".into(), value, "}%".into()])]
    })
}

fn assert_variables(record: &Record, variables: &BTreeMap<Variable, String>) {
    assert_environment(record, variables);
    let expected: Vec<_> = variables.values().flat_map(|text| [text.clone(), format!("${text}}}%")]).collect();
    assert_same(&record.argv[1..], &expected);
}

fn assert_environment(record: &Record, variables: &BTreeMap<Variable, String>) {
    for (name, text) in variables {
        assert_eq!(record.environment.get(name.as_str()), Some(text), "{name}");
    }
}

/// Names the first difference, where `assert_eq!` would print two thousand strings.
fn assert_same(received: &[String], expected: &[String]) {
    for (at, text) in expected.iter().enumerate() {
        assert_eq!(received.get(at), Some(text), "argument {at}");
    }
    assert_eq!(received.len(), expected.len());
}
