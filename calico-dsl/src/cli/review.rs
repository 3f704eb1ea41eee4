//! A diff for a program to read, and one for a pull request.

use std::path::Path;

use anstream::adapter::strip_str;
use serde_json::json;

use super::check::entry;
use super::diff::{body, fate, heading, totals, verb};
use crate::output::{Change, Diff, Effect};
use crate::rule::Diagnostic;

/// GitHub refuses a comment of more than 65,536 characters. Past this, a change has its heading alone.
const MOST_DETAIL: usize = 50_000;

pub(super) fn json(tree: &Path, diff: &Diff) -> String {
    let change = |it: &Change| {
        json!({
            "subject": it.subject(), "verb": verb(it), "hosts": it.hosts(), "old": it.old_text(), "new": it.new_text(),
            "is_harmless": it.effects() == [Effect::Harmless],
            "effects": Vec::from_iter(it.effects().iter().map(Effect::to_string)),
        })
    };
    let findings = |all: &[Diagnostic]| Vec::from_iter(all.iter().map(|finding| entry("", finding)));
    let report = json!({
        "tree": tree.to_string_lossy(),
        "changes": Vec::from_iter(diff.changes().iter().map(change)),
        "connections": diff.flows(),
        "migrations": findings(diff.migrations()),
        "warnings": findings(diff.warnings()),
    });
    format!("{report:#}\n")
}

pub(super) fn markdown(tree: &Path, diff: &Diff) -> String {
    let mut text = format!("## What this does to the cluster\n\n{}", fenced("text", &totals(tree, diff)));
    let listed = |all: &[Diagnostic]| String::from_iter(all.iter().map(|finding| format!("{finding}\n")));
    let flows = String::from_iter(diff.flows().iter().map(|it| format!("{:9} {it}\n", fate(it))));
    for (title, lines) in
        [("Migrations", listed(diff.migrations())), ("Warnings", listed(diff.warnings())), ("Connections", flows)]
    {
        if !lines.is_empty() {
            text += &format!("### {title}\n\n{}", fenced("text", &lines));
        }
    }
    for change in diff.changes() {
        let summary = escaped(&strip_str(heading(change).trim_end()).to_string().replace("\n ", ":"));
        let lines = fenced("diff", &body(change));
        let lines = if text.len() + lines.len() < MOST_DETAIL { &lines } else { "Too long to show; run `diff`.\n\n" };
        text += &format!("<details><summary>{summary}</summary>\n\n{lines}</details>\n\n");
    }
    text
}

/// A block without colours, whose fence is longer than any run of backticks in it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}{fence}\n\n", strip_str(text))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('\n', " ")
}
