//! `explain`: a rule from the catalogue.

use super::console::{BOLD, Console, paint, table};
use crate::catalogue;
use crate::rule::{Rule, Severity, nearest};

/// `reported` gives the rules that the program breaks, among which are those of its own components.
pub(super) fn run(console: &mut Console, code: Option<&str>, mut reported: impl Iterator<Item = &'static Rule>) {
    let rules = catalogue::rules();
    let Some(code) = code.map(|code| code.to_lowercase().replace('_', "-")) else {
        let row = |rule: &&Rule| [rule.code(), severity(rule), rule.problem()].map(String::from);
        return console.print(table(&rules.iter().map(row).collect::<Vec<_>>()));
    };
    let Some(rule) = catalogue::find(&code).or_else(|| reported.find(|rule| rule.code() == code)) else {
        let nearest = nearest(&code, rules.iter().map(|rule| rule.code())).unwrap_or_default();
        return console.misuse(format_args!("no rule has the code `{code}`; the nearest is `{nearest}`"));
    };
    let way_past = match rule.severity() {
        Severity::Warning | Severity::Refusal => format!("  waive:  #[cluster(waive = [\"{code}\"])]\n"),
        _ if super::write::is_migration_code(&code) => {
            let steps = (1..).zip(rule.steps()).map(|(number, step)| format!("    {number}. {step}\n"));
            format!("  steps:\n{}  option: --acknowledge {code}, for `gen` and `export`\n", steps.collect::<String>())
        }
        _ => String::new(),
    };
    let title = paint(BOLD, format_args!("{}[{code}]: {}", severity(rule), rule.problem()));
    console.print(format_args!("{title}\n  fix:    {}\n{way_past}  source: {}\n", rule.fix(), rule.source()));
}

fn severity(rule: &Rule) -> &'static str {
    match rule.severity() {
        Severity::Warning => "warning",
        Severity::Refusal => "refusal",
        Severity::Error => "error",
    }
}
