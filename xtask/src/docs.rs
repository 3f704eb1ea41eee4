//! `cargo xtask docs [--check]`: writes `docs/rules.md` from the catalogue, or fails if the page is stale,
//! if two rules share a code or if a rule has no test.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use calico_dsl::rule::{Rule, Severity};
use clap::Parser;

const PAGE: &str = "docs/rules.md";

const INTRODUCTION: &str = "\
# Rules

Every error and warning has a code. A code never changes, while the wording of its message may. An error stops `plan()`. A warning
does not, and to waive one is to silence it with `#[cluster(waive = [\"CODE\"])]`. By default a refusal stops `plan()`
until you waive it. A code that starts with `migration-` stops `gen`
and `export` until you acknowledge it with `--acknowledge CODE`.

A real message also names the field, host or value at fault. To \"state\" a version is to write it in `#[cluster(..)]`.

The column \"Compile error\" names programs in the repository's `tests/ui` that break the rule. `cargo check` finds such a rule wherever
the types show the mistake, and `plan()` finds it otherwise. The column \"Source\" names the upstream code or manual that the rule rests on.

`cargo xtask docs` writes this page from `calico_dsl::catalogue::rules()`.
";

/// Generates the page of rules.
#[derive(Parser)]
#[command(name = "cargo xtask docs", no_binary_name = true)]
struct Arguments {
    /// Writes nothing, and fails if the page is stale, a code is used twice or a rule has no test.
    #[arg(long)]
    check: bool,
}

/// A program in `tests/ui` that must not compile.
struct Invalid {
    name: String,
    /// The first sentence of its header.
    reason: String,
    /// What the compiler says to it.
    errors: String,
}

impl Invalid {
    fn breaks(&self, rule: &Rule) -> bool {
        self.errors.contains(&format!("[{}]", rule.code()))
    }

    fn link(&self) -> String {
        format!("[{0}](../tests/ui/{0}.rs)", self.name)
    }
}

pub fn run(arguments: &[OsString]) -> Result<()> {
    let check = Arguments::parse_from(arguments).check;
    let rules = calico_dsl::catalogue::rules();
    let programs = invalid_programs(&crate::root().join("tests/ui"))?;
    let mut faults = catalogue_faults(&rules, &programs, &test_sources()?);
    match write_or_check(PAGE, &render(&rules, &programs)?, check, "cargo xtask docs") {
        Err(stale) if check => faults.push(format!("{stale:#}")),
        written => written?,
    }
    ensure!(!check || faults.is_empty(), "{}", faults.join("\nerror: "));
    faults.iter().for_each(|fault| eprintln!("warning: {fault}"));
    Ok(())
}

/// Writes a generated file of the checkout, or with `check` fails unless it already holds `text`.
pub fn write_or_check(file: &str, text: &str, check: bool, command: &str) -> Result<()> {
    let path = crate::root().join(file);
    if !check {
        return fs::write(&path, text).with_context(|| format!("writing {file}"));
    }
    // By lines, since git may have changed the line ends.
    let is_current = fs::read_to_string(&path).is_ok_and(|held| held.lines().eq(text.lines()));
    ensure!(is_current, "{file} is stale; run `{command}`");
    Ok(())
}

fn catalogue_faults(rules: &[&Rule], programs: &[Invalid], sources: &str) -> Vec<String> {
    let mut uses = BTreeMap::<&str, usize>::new();
    rules.iter().for_each(|rule| *uses.entry(rule.code()).or_default() += 1);
    let shared = uses.iter().filter(|(_, count)| **count > 1);
    let is_tested = |rule: &Rule| {
        let code = rule.code();
        sources.contains(&format!("\"{code}\""))
            || sources.contains(&format!("[{code}]"))
            || programs.iter().any(|program| program.breaks(rule))
    };
    let untested = rules.iter().filter(|rule| !is_tested(rule));
    shared
        .map(|(code, count)| format!("{count} rules share the code `{code}`"))
        .chain(untested.map(|rule| format!("no test names the rule `{}`", rule.code())))
        .collect()
}

fn render(rules: &[&Rule], programs: &[Invalid]) -> Result<String> {
    let mut page = INTRODUCTION.to_owned();
    for (title, severity) in
        [("Errors", Severity::Error), ("Refusals", Severity::Refusal), ("Warnings", Severity::Warning)]
    {
        if rules.iter().all(|rule| rule.severity() != severity) {
            continue;
        }
        // Only an error stops the compiler.
        let is_error = severity == Severity::Error;
        let (column, line) = if is_error { (" Compile error |", "---|") } else { ("", "") };
        writeln!(page, "\n## {title}\n\n| Code | Problem | Fix | Source |{column}\n|---|---|---|---|{line}")?;
        for rule in rules.iter().filter(|rule| rule.severity() == severity) {
            let [problem, fix, source] = [rule.problem(), rule.fix(), rule.source()].map(cell);
            write!(page, "| `{}` | {problem} | {fix} | {source} |", rule.code())?;
            if is_error {
                let links: Vec<_> = programs.iter().filter(|program| program.breaks(rule)).map(Invalid::link).collect();
                write!(page, " {} |", links.join(", "))?;
            }
            page.push('\n');
        }
    }
    page.push_str("\n## Compile errors without a code\n\nLiterals, builders and the types of settings refuse these.\n");
    page.push_str("\n| Program | Why it does not compile |\n|---|---|\n");
    for program in programs.iter().filter(|program| !rules.iter().any(|rule| program.breaks(rule))) {
        writeln!(page, "| {} | {} |", program.link(), cell(&program.reason))?;
    }
    Ok(page)
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}

fn invalid_programs(directory: &Path) -> Result<Vec<Invalid>> {
    let mut programs = Vec::new();
    for path in rust_files(directory)? {
        let source = read(&path)?;
        let header: Vec<_> = source.lines().map_while(|line| line.strip_prefix("//!")).map(str::trim).collect();
        let header = header.join(" ");
        let Some(reason) = header.split_inclusive(". ").next() else {
            bail!("{} must open with a `//!` sentence on why it is invalid", path.display());
        };
        programs.push(Invalid {
            name: path.strip_prefix(directory)?.with_extension("").to_string_lossy().into_owned(),
            reason: reason.trim_end().to_owned(),
            errors: read(&path.with_extension("stderr"))?,
        });
    }
    Ok(programs)
}

/// All the Rust under `tests` and `xtask`, as one text.
fn test_sources() -> Result<String> {
    let files = [rust_files(&crate::root().join("tests"))?, rust_files(&crate::root().join("xtask"))?];
    files.iter().flatten().map(|path| read(path)).collect()
}

fn rust_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory).with_context(|| format!("reading {}", directory.display()))? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("target") {
            files.extend(rust_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMPILED: Rule = Rule::error("sample-compiled", "a | b", "mend it");
    const PLANNED: Rule = Rule::warning("sample-planned", "c", "mend it");

    fn programs() -> [Invalid; 2] {
        [("coded", "[sample-compiled] a | b"), ("literal", "[sample-compiled-too]")].map(|(name, errors)| Invalid {
            name: name.to_owned(),
            reason: format!("Why {name}."),
            errors: errors.to_owned(),
        })
    }

    #[test]
    fn a_rule_needs_a_test_and_a_code_of_its_own() {
        let faults = |rules: &[&Rule], sources| catalogue_faults(rules, &programs(), sources);
        assert_eq!(faults(&[&COMPILED, &PLANNED], r#"refused("sample-planned")"#), [""; 0]);
        assert_eq!(faults(&[&PLANNED], "// sample-planned"), ["no test names the rule `sample-planned`"]);
        assert_eq!(faults(&[&COMPILED, &COMPILED], ""), ["2 rules share the code `sample-compiled`"]);
    }

    #[test]
    fn each_invalid_program_is_listed_once() {
        let page = render(&[&COMPILED, &PLANNED], &programs()).unwrap();
        assert!(page.contains("| `sample-compiled` | a \\| b | mend it |  | [coded](../tests/ui/coded.rs) |\n"));
        assert!(page.ends_with("|---|---|\n| [literal](../tests/ui/literal.rs) | Why literal. |\n"));
    }
}
