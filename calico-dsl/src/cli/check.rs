//! `check`: every finding, for a person or as JSON.

use serde_json::{Value, json};

use super::console::{Console, Status, count, prefix, tally};
use crate::model::Plan;
use crate::rule::{Diagnostic, Error};

pub(super) fn run<'a>(
    console: &mut Console,
    plans: impl Iterator<Item = (&'a str, Result<Plan, Error>)>,
    is_strict: bool,
    as_json: bool,
) {
    let (mut entries, mut errors) = (Vec::new(), 0);
    for (cluster, plan) in plans {
        let findings = plan.as_ref().map_or_else(Error::diagnostics, Plan::warnings);
        let passed = plan.as_ref().ok().filter(|_| !is_strict || findings.is_empty());
        if passed.is_none() {
            console.fail(Status::Findings);
        }
        if as_json {
            errors += findings.iter().filter(|finding| finding.is_error()).count();
            entries.extend(findings.iter().map(|finding| entry(cluster, finding)));
            continue;
        }
        console.report(findings);
        match passed.map(|plan| count(plan.hosts().len(), "host")) {
            Some(hosts) => console.print(format_args!("{}{hosts}: {}\n", prefix(cluster), tally(findings))),
            None => console.conclude(cluster, findings),
        }
    }
    if as_json {
        let report = json!({ "errors": errors, "warnings": entries.len() - errors, "diagnostics": entries });
        console.print_raw(format!("{report:#}\n"));
    }
}

pub(super) fn entry(cluster: &str, finding: &Diagnostic) -> Value {
    json!({
        "cluster": Some(cluster).filter(|name| !name.is_empty()),
        "severity": finding.rule().severity(),
        "code": finding.code(),
        "message": finding.message(),
        "help": finding.rule().fix(),
        "field": finding.field(),
        "file": finding.origin().map(|origin| origin.file()),
        "line": finding.origin().map(|origin| origin.line()),
        "host": finding.host(),
        "other_hosts": finding.other_hosts(),
    })
}
