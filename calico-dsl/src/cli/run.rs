//! Parses the arguments, plans the clusters that they name, and hands each plan to its command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgMatches, Command};
use clap_complete::Shell;

use super::console::Console;
use super::{Entry, Suite, arguments, check, diff, explain, graph, images, inspect, pin, reach, status, write};
use crate::live::Live;
use crate::model::Plan;
use crate::output::export::Engine;
use crate::rule::{Diagnostic, Error};
use crate::value::Version;

pub(super) fn run(suite: &Suite, arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let mut console = Console::default();
    if let Some((name, options)) =
        console.parse(arguments::command(suite), arguments).as_ref().and_then(ArgMatches::subcommand)
    {
        dispatch(&mut console, suite, name, Options(options));
    }
    console.finish()
}

/// A command's options. One that the command does not have is unset.
#[derive(Clone, Copy)]
struct Options<'a>(&'a ArgMatches);

impl<'a> Options<'a> {
    fn get<T: Clone + Send + Sync + 'static>(self, name: &str) -> Option<&'a T> {
        self.0.try_get_one(name).ok().flatten()
    }

    fn text(self, name: &str) -> Option<&'a str> {
        self.get::<String>(name).map(String::as_str)
    }

    fn path(self, name: &str) -> Option<&'a Path> {
        self.get::<PathBuf>(name).map(PathBuf::as_path)
    }

    fn acknowledged(self) -> impl Iterator<Item = &'a String> {
        self.0.try_get_many("acknowledge").ok().flatten().into_iter().flatten()
    }

    /// The running cluster, if an option names it or the command is `dump`.
    fn live(self, command: &str, plan: &Plan) -> Result<Option<Live>, Error> {
        if command == "dump" || self.text("context").is_some() {
            return Live::fetch(self.text("context"), Some(plan), ["dump", "status"].contains(&command)).map(Some);
        }
        self.0.try_get_many::<PathBuf>("live").ok().flatten().map(Live::load).transpose()
    }

    fn inventory(self, cluster: &'a Entry) -> Option<&'a Path> {
        self.path("inventory").or(cluster.program.inventory.as_deref())
    }
}

fn dispatch(console: &mut Console, suite: &Suite, command: &str, options: Options<'_>) {
    if command == "explain" {
        let usable = suite.clusters.iter().filter(|it| !it.program.needs_inventory || options.inventory(it).is_some());
        let findings = usable.flat_map(|it| match (it.program.plan)(options.inventory(it)) {
            Ok(plan) => plan.warnings().to_vec(),
            Err(error) => error.into_diagnostics(),
        });
        return explain::run(console, options.text("code"), findings.map(|finding| finding.rule()));
    }
    if let Some(shell) = options.get::<Shell>("shell") {
        return completions(console, *shell, arguments::command(suite));
    }
    if let Some((release, path)) = options.get::<Version>("release").zip(options.path("out")) {
        return pin::run(console, *release, path).unwrap_or_else(|error| console.stop(&error));
    }
    let chosen = options.text("cluster");
    let clusters: Vec<_> = suite.clusters.iter().filter(|it| chosen.is_none_or(|name| name == it.name)).collect();
    if clusters.iter().any(|cluster| cluster.program.needs_inventory && options.inventory(cluster).is_none()) {
        return console.misuse("name the hosts with `--inventory FILE`");
    }
    if clusters.len() > 1 && (options.path("live").is_some() || options.text("context").is_some()) {
        return console.misuse("a dump or a context is of one cluster, so name that cluster beside it");
    }
    let plan = |entry: &Entry| {
        let plan = (entry.program.plan)(options.inventory(entry))?;
        let live = options.live(command, &plan)?;
        // `status` has these findings among its own.
        let mut judged = live.iter().filter(|_| !["dump", "status"].contains(&command));
        Ok((judged.try_fold(plan, |plan, live| with_findings_of(plan, live, command, options))?, live))
    };
    let plans = clusters.into_iter().map(|it| (it.name.as_str(), plan(it)));
    if command == "check" {
        let plans = plans.map(|(name, planned): (_, Result<_, Error>)| (name, planned.map(|(plan, _)| plan)));
        return check::run(console, plans, options.0.get_flag("strict"), options.text("format") == Some("json"));
    }
    for (name, planned) in plans {
        let among_others = (suite.noun.is_some() && chosen.is_none()).then_some(name);
        let done =
            planned.and_then(|(plan, live)| on_plan(console, command, options, &plan, live.as_ref(), among_others));
        if let Err(error) = done {
            console.report(error.diagnostics());
            console.conclude(among_others.unwrap_or_default(), error.diagnostics());
        }
    }
}

/// The plan, with the warnings that only the dump shows among its own. The other commands meet migrations in their own way.
fn with_findings_of(plan: Plan, live: &Live, command: &str, options: Options<'_>) -> Result<Plan, Error> {
    let mut findings = plan.check_against(live).unwrap_or_else(Error::into_diagnostics);
    if command == "check" {
        let is_open = |it: &Diagnostic| !options.acknowledged().any(|code| code == it.code());
        findings.extend(plan.migrations_on(live.state()).into_iter().filter(is_open));
    }
    plan.with_findings(findings)
}

fn on_plan(
    console: &mut Console,
    command: &str,
    options: Options<'_>,
    plan: &Plan,
    live: Option<&Live>,
    among_others: Option<&str>,
) -> Result<(), Error> {
    console.report(plan.warnings());
    let mut tree = options.path("out").unwrap_or(Path::new("out")).to_owned();
    tree.extend(among_others);
    let (acknowledged, is_json) = (options.acknowledged(), options.text("format") == Some("json"));
    match (command, options.get::<Engine>("engine")) {
        ("gen", _) if options.0.get_flag("check") => write::check(console, plan, &tree)?,
        ("gen", _) => write::run(console, plan, live, None, &tree, acknowledged)?,
        ("diff", _) => diff::run(console, plan, live, &tree, options.text("format").unwrap_or_default())?,
        ("status", _) => live.into_iter().for_each(|live| status::run(console, &plan.status(live), is_json)),
        ("dump", _) => live.into_iter().try_for_each(|live| status::dump(console, live, &tree))?,
        ("show", _) => inspect::show(console, plan, options.text("host").unwrap_or_default(), options.text("path"))?,
        ("reach", _) => reach::run(console, plan, live, options.0)?,
        ("ports", _) => inspect::ports(console, plan),
        ("images", _) => images::run(console, plan, is_json)?,
        (_, Some(engine)) => {
            tree.extend(options.path("out").is_none().then(|| engine.to_string()));
            write::run(console, plan, live, Some(*engine), &tree, acknowledged)?;
        }
        _ if options.text("format") == Some("dot") => console.print_raw(graph::Picture::of(plan).dot()),
        _ => console.print_raw(graph::Picture::of(plan).mermaid()),
    }
    Ok(())
}

/// Through a buffer, because the generator panics if a write fails.
fn completions(console: &mut Console, shell: Shell, mut command: Command) {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    console.print_raw(script);
}
