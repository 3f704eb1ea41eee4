//! The command line, through the real binaries of two programs in `programs`.

mod commands;
mod context;
mod graph;
mod import_operator;
mod reach;
mod review;
mod streams;
mod tutorial;
mod upgrades;
mod walk_through;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// Three control-plane hosts that are also etcd, and two workers.
const HOSTS: &str = "\
[kube_control_plane]
cp1 ip=10.0.0.11
cp2 ip=10.0.0.12
cp3 ip=10.0.0.13
[kube_node]
w1 ip=10.0.1.1
w2 ip=10.0.1.2
[etcd:children]
kube_control_plane
";

/// An operator's working folder.
struct Desk(tempfile::TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Desk {
    /// With [`HOSTS`] in `hosts.ini`.
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("hosts.ini", HOSTS);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Sets the choices of the program `switchable`.
    fn choose(&self, choices: &str) {
        self.write("group_vars/all.yml", &format!("site: {{ {choices} }}"));
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    fn switchable(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_switchable"), &format!("{arguments} --inventory hosts.ini"))
    }

    /// Runs `switchable`, which must exit with that status.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Outcome {
        let outcome = Outcome::of(&mut self.switchable(arguments));
        assert_eq!(outcome.status, status, "{arguments}\n{}{}", outcome.stdout, outcome.stderr);
        outcome
    }
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// An inventory of three control-plane hosts and that many workers, each with the variables that `more` gives it.
fn large(workers: usize, more: impl Fn(usize) -> String) -> String {
    let host = |name, number: usize| {
        format!("{name}{number} ip=10.1.{}.{} {}\n", number / 250, number % 250 + 1, more(number))
    };
    let masters: String = (0..3).map(|number| host("cp", number)).collect();
    let workers: String = (3..3 + workers).map(|number| host("w", number)).collect();
    format!("[kube_control_plane]\n{masters}[kube_node]\n{workers}[etcd:children]\nkube_control_plane\n")
}
