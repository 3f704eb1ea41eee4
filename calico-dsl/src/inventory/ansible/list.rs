//! The JSON that `ansible-inventory --list` and inventory scripts print.

use crate::inventory::graph::{ALL, Graph};
use crate::inventory::problem::{self, Problems, SYNTAX};
use crate::inventory::store::{Kind, Value};
use crate::rule::Diagnostic;

pub(in crate::inventory) fn read(
    graph: &mut Graph,
    problems: &mut Problems,
    list: Value<'_>,
) -> Result<(), Diagnostic> {
    let variables = list.get("_meta").and_then(|meta| meta.get("hostvars"));
    for (host, variables) in variables.into_iter().flat_map(Value::entries) {
        let outcome = mapping(host, variables).and_then(|variables| {
            let (name, line) = name(host)?;
            graph.place(name, ALL, &[variables.id], line)
        });
        problems.recover(outcome)?;
    }
    for (name, body) in list.entries().filter(|(name, _)| name.text() != "_meta") {
        problems.recover(group(graph, name, body))?;
    }
    Ok(())
}

fn group(graph: &mut Graph, key: Value<'_>, body: Value<'_>) -> Result<(), Diagnostic> {
    let (group, line) = name(key)?;
    let group = graph.group(group, line);
    // A script may give a group as just its list of hosts.
    let hosts = if body.kind() == Kind::List { Some(body) } else { mapping(key, body)?.get("hosts") };
    for host in names(hosts)? {
        let (host, line) = name(host)?;
        graph.place(host, group, &[], line)?;
    }
    for child in names(body.get("children"))? {
        let (child, line) = name(child)?;
        let child = graph.group(child, line);
        graph.groups[group].children.push(child);
    }
    if let Some((key, variables)) = body.entry("vars") {
        graph.groups[group].variables.push(mapping(key, variables)?.id);
    }
    Ok(())
}

fn name(value: Value<'_>) -> Result<(&str, u32), Diagnostic> {
    Ok((super::name(value.text(), || value.origin())?, value.origin().line()))
}

fn names(list: Option<Value<'_>>) -> Result<impl Iterator<Item = Value<'_>>, Diagnostic> {
    match list {
        Some(other) if other.kind() != Kind::List => Err(problem::at(other.origin(), &SYNTAX, "expected a list")),
        _ => Ok(list.into_iter().flat_map(Value::items)),
    }
}

fn mapping<'a>(key: Value<'_>, value: Value<'a>) -> Result<Value<'a>, Diagnostic> {
    if value.kind() == Kind::Map { Ok(value) } else { Err(problem::at(key.origin(), &SYNTAX, "expected a mapping")) }
}
