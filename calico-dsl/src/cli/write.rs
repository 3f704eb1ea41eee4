//! `gen`, `gen --check` and `export`.

use std::path::Path;

use super::console::{Console, Status, count, tree_with_progress};
use crate::live::Live;
use crate::model::Plan;
use crate::output::export::Engine;
use crate::output::{Tree, WriteReport};
use crate::rule::{Diagnostic, Error};

/// Against a folder that was never written, every file of every host is drift.
const MOST_DRIFT_SHOWN: usize = 100;

/// Writes the tree, or with an engine the export.
pub(super) fn run<'a>(
    console: &mut Console,
    plan: &Plan,
    live: Option<&Live>,
    engine: Option<Engine>,
    directory: &Path,
    acknowledged: impl Iterator<Item = &'a String>,
) -> Result<(), Error> {
    let tree = acknowledged.fold(tree_with_progress(directory), Tree::acknowledging);
    let tree = live.into_iter().cloned().fold(tree, Tree::with_live);
    let (command, outcome) = match engine {
        Some(engine) => ("export", tree.export(plan, engine)),
        None => ("gen", tree.write(plan)),
    };
    drop(tree);
    match outcome {
        Ok(report) => summarise(console, plan, directory, &report),
        Err(error) if error.diagnostics().iter().all(is_migration) => refuse(console, command, error.diagnostics()),
        Err(error) => return Err(error),
    }
    Ok(())
}

pub(super) fn is_migration_code(code: &str) -> bool {
    code.starts_with("migration-")
}

fn is_migration(finding: &Diagnostic) -> bool {
    is_migration_code(finding.code())
}

/// Reports migrations, and the option that lets them through.
pub(super) fn refuse(console: &mut Console, command: &str, migrations: &[Diagnostic]) {
    console.report(migrations);
    let mut codes: Vec<_> = migrations.iter().map(Diagnostic::code).collect();
    codes.sort_unstable();
    codes.dedup();
    let option = format!("--acknowledge {}", codes.join(","));
    console.error(Status::Findings, format_args!("`{command}` writes nothing until it is given `{option}`"));
}

pub(super) fn check(console: &mut Console, plan: &Plan, directory: &Path) -> Result<(), Error> {
    let drift = tree_with_progress(directory).check(plan)?;
    if drift.is_empty() {
        console.print(format_args!("{}: up to date\n", directory.display()));
        return Ok(());
    }
    for path in drift.iter().take(MOST_DRIFT_SHOWN) {
        console.note(format_args!("{}: {}\n", directory.join(path.path()).display(), path.kind()));
    }
    let shown =
        if drift.len() > MOST_DRIFT_SHOWN { format!(", the first {MOST_DRIFT_SHOWN} above") } else { "".into() };
    let files = count(drift.len(), "file");
    console.error(Status::Findings, format_args!("{} differs from the plan in {files}{shown}", directory.display()));
    Ok(())
}

fn summarise(console: &mut Console, plan: &Plan, directory: &Path, report: &WriteReport) {
    console.report(report.warnings());
    console.print(format_args!("{}: {}; {report}\n", directory.display(), count(plan.hosts().len(), "host")));
}
