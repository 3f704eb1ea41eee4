//! The Python package `rollout`, as the two single files in which it travels to hosts.

use std::sync::LazyLock;

use super::step::{Action, Content, Script, Upload, words};
use crate::rule::Error;
use crate::value::Cidr;

/// Each module's name and source.
macro_rules! modules {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("rollout/", $name, ".py")))),*] };
}

type Modules = &'static [(&'static str, &'static str)];

const OF_CLUSTER: Modules = modules![
    "process",
    "fields",
    "kinds",
    "plan",
    "store",
    "record",
    "reconcile",
    "leftovers",
    "guards",
    "snapshot",
    "observed",
    "dry_run",
    "compare",
    "writer",
    "workloads",
    "tigera",
    "secret",
    "cluster"
];
const OF_HEALTH: Modules = modules!["process", "bird", "routes", "health"];

static CLUSTER: LazyLock<String> = LazyLock::new(|| bundle(OF_CLUSTER, "cluster"));
static HEALTH: LazyLock<String> = LazyLock::new(|| bundle(OF_HEALTH, "health"));

/// Finds in one round trip which of a host's steps have work to do.
pub(super) const SURVEY: &str = include_str!("survey.py");

/// Ansible can give a command only one input. There this line stands between a program and its own input.
pub(super) const DIVIDER: &str = "\n# input\n";

/// Python that runs a program which comes on standard input with that line after it.
pub(super) const BOOTSTRAP: &str = "import io, sys; code, _, rest = sys.stdin.buffer.read().rpartition(b'\\n# input\\n'); \
                                    sys.stdin = io.TextIOWrapper(io.BytesIO(rest)); exec(code)";

fn bundle(modules: Modules, main: &str) -> String {
    let package = ("rollout".to_owned(), include_str!("rollout/__init__.py"));
    let modules = modules.iter().map(|(name, source)| (format!("rollout.{name}"), *source));
    let sources =
        [package].into_iter().chain(modules).map(|(name, it)| format!("\nSOURCES[\"{name}\"] = r'''{it}'''\n"));
    format!("{}\n{}\nlaunch(\"rollout.{main}\")\n", include_str!("launcher.py"), String::from_iter(sources))
}

/// The step that runs one stage of the change to the cluster, such as `make`, with that `plan.json`.
pub(super) fn cluster(verb: &str, plan: Upload) -> Result<Action, Error> {
    let source = Upload::state("cluster.py", Content::Shared(&CLUSTER))?;
    Ok(Action::Script(Script { source, arguments: words([verb]), input: Some(plan) }))
}

/// The step that watches Calico on a host, with these words followed by the pools' ranges.
pub(super) fn health(verb: &[&str], pools: &[Cidr]) -> Result<Action, Error> {
    let arguments = words(verb.iter().copied()).into_iter().chain(pools.iter().map(Cidr::to_string)).collect();
    Ok(Action::Script(Script { source: Upload::state("health.py", Content::Shared(&HEALTH))?, arguments, input: None }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_has_all_that_it_imports_and_nothing_that_ends_its_quotes() {
        for modules in [OF_CLUSTER, OF_HEALTH] {
            for (name, source) in modules {
                assert!(!source.contains("'''") && source.is_ascii(), "{name}");
                let imports = source.lines().filter_map(|line| line.strip_prefix("from ."));
                for imported in imports.map(|rest| rest.strip_prefix(" import ").unwrap_or(rest).split(' ').next()) {
                    assert!(modules.iter().any(|(own, _)| Some(*own) == imported), "{name} imports {imported:?}");
                }
            }
        }
    }
}
