//! `diff`: each change with what it does, and below them the totals.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use clap::builder::styling::Style;
use similar::{ChangeTag, TextDiff};

use super::console::{BOLD, CYAN, Console, GREEN, RED, YELLOW, count, paint, some_of, tree_with_progress};
use super::review;
use crate::calico::policy::{Flows, Verdict};
use crate::change::against_live::NOT_COMPARED;
use crate::live::Live;
use crate::model::Plan;
use crate::output::{Change, Diff, Effect, Tree};
use crate::rule::Error;

pub(super) fn run(
    console: &mut Console,
    plan: &Plan,
    live: Option<&Live>,
    directory: &Path,
    format: &str,
) -> Result<(), Error> {
    let diff = live.into_iter().cloned().fold(tree_with_progress(directory), Tree::with_live).diff(plan)?;
    if !directory.join("index.json").exists() {
        let outcome = if live.is_some() { "hosts' files are not compared" } else { "everything is new" };
        console.note(format_args!("note: {} holds no earlier tree, so {outcome}\n", directory.display()));
    }
    match format {
        "json" => console.print_raw(review::json(directory, &diff)),
        "markdown" => console.print_raw(review::markdown(directory, &diff)),
        _ => {
            diff.changes().iter().for_each(|it| console.print(format_args!("{}{}\n", heading(it), body(it))));
            console.print(flows(diff.flows()) + &totals(directory, &diff));
        }
    }
    console.report(diff.warnings());
    if !diff.migrations().is_empty() {
        super::write::refuse(console, "gen", diff.migrations());
    }
    Ok(())
}

/// What becomes of some connections.
pub(super) fn fate(flows: &Flows) -> &'static str {
    match (flows.earlier_verdict(), flows.verdict()) {
        (Some(Verdict::Deny), Verdict::Allow) => "opens",
        (Some(Verdict::Allow), Verdict::Deny) => "closes",
        (Some(Verdict::Deny), _) | (_, Verdict::Allow) => "may open",
        _ => "may close",
    }
}

/// The connections that open and close.
fn flows(all: &[Flows]) -> String {
    let line = |it: &Flows| format!("  {} {it}\n", super::reach::verdict(it.verdict(), format_args!("{:9}", fate(it))));
    if all.is_empty() {
        String::new()
    } else {
        format!("{}\n{}\n", paint(BOLD, "Connections"), String::from_iter(all.iter().map(line)))
    }
}

fn effect(effect: &Effect) -> String {
    let style = match effect {
        Effect::Harmless => GREEN,
        Effect::Migration(_) => RED.bold(),
        Effect::Interrupts(_) | Effect::ResetsSessions => RED,
        _ => YELLOW,
    };
    paint(style, effect)
}

pub(super) fn verb(change: &Change) -> &'static str {
    match (change.old_text(), change.new_text()) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    }
}

pub(super) fn heading(change: &Change) -> String {
    let place = match change.hosts() {
        [] => String::new(),
        [host] => format!(" on {host}"),
        hosts => format!(" on {}: {}", count(hosts.len(), "host"), some_of(hosts.iter(), 5)),
    };
    let effects: Vec<_> = change.effects().iter().map(effect).collect();
    format!("{} {}{place}\n  {}\n", paint(BOLD, change.subject()), verb(change), effects.join("; "))
}

pub(super) fn body(change: &Change) -> String {
    let mut config = TextDiff::configure();
    // Past this the diff is longer than it need be, and still right.
    config.timeout(Duration::from_secs(2));
    let lines = config.diff_lines(change.old_text().unwrap_or_default(), change.new_text().unwrap_or_default());
    let is_partial = lines.ops().iter().any(|operation| operation.tag() == similar::DiffTag::Equal);
    let mut text = String::new();
    for hunk in lines.unified_diff().context_radius(2).iter_hunks() {
        if is_partial {
            text += &format!("{}\n", paint(CYAN, hunk.header()));
        }
        for line in hunk.iter_changes() {
            let style = match line.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => Style::new(),
            };
            text +=
                &format!("{}\n", paint(style, format_args!("{}{}", line.tag(), line.value().trim_end_matches('\n'))));
        }
    }
    text
}

pub(super) fn totals(directory: &Path, diff: &Diff) -> String {
    let changes = diff.changes();
    let mut effects: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for change in changes {
        for effect in change.effects().iter().filter(|effect| **effect != Effect::Harmless) {
            effects.entry(effect).or_default().extend(change.hosts());
        }
    }
    let summary = match changes.len() {
        0 => "no changes".into(),
        number if effects.is_empty() => format!("{}, {}", count(number, "change"), effect(&Effect::Harmless)),
        number => count(number, "change"),
    };
    let lines = effects.iter().map(|(each, hosts)| match hosts.len() {
        0 => format!("  {}\n", effect(each)),
        hosts => format!("  {} on {}\n", effect(each), count(hosts, "host")),
    });
    let left_out = diff.warnings().iter().find(|it| *it.rule() == NOT_COMPARED);
    let left_out = left_out.map(|it| format!("; not compared with the cluster: {}", it.detail())).unwrap_or_default();
    format!("{}: {summary}{left_out}\n{}", directory.display(), lines.collect::<String>())
}
