//! The limits that later releases put on Calico's policies (`api/pkg/apis/projectcalico/v3/policy_common.go`).

use serde_json::Value;

use crate::calico::release::{Feature, since};
use crate::calico::schema::fields;
use crate::format::kubernetes::Object;

const SIZES: Feature = since(3, 33, 0);
const NESTING: Feature = since(3, 32, 4).except((3, 33, 0), (3, 33, 1));

/// Each limit that a policy exceeds, as a sentence, with the releases that have the limit.
pub(super) fn exceeded(object: &Object) -> Vec<(Feature, String)> {
    let is_policy = object.group().ends_with("projectcalico.org") && object.kind().ends_with("NetworkPolicy");
    let Some(Ok(whole)) = is_policy.then(|| object.data().json()) else { return Vec::new() };
    let mut found = Vec::new();
    for (path, value) in fields(&whole["spec"]) {
        for (releases, size, most, unit) in measures(path.rsplit('.').next().unwrap_or_default(), value) {
            if size > most {
                let subject = format!("`{path}` of the {} `{}`", object.kind(), object.name());
                found.push((releases, format!("{subject} has {size} {unit}, and may have {most}")));
            }
        }
    }
    found
}

/// The releases that limit the field, its size, the limit and its unit.
fn measures(field: &str, value: &Value) -> Vec<(Feature, usize, usize, &'static str)> {
    let entries = |list: &Vec<Value>, most| vec![(SIZES, list.len(), most, "entries")];
    match (field, value) {
        ("ingress" | "egress", Value::Array(list)) => entries(list, 1024),
        ("nets" | "notNets", Value::Array(list)) => entries(list, 256),
        ("ports" | "notPorts", Value::Array(list)) => entries(list, 50),
        ("methods" | "paths", Value::Array(list)) => entries(list, 20),
        ("selector" | "notSelector" | "namespaceSelector" | "serviceAccountSelector", Value::String(text)) => {
            vec![
                (SIZES, text.chars().count(), 1024, "characters"),
                (NESTING, depth(text), 100, "levels of parentheses"),
            ]
        }
        _ => Vec::new(),
    }
}

fn depth(selector: &str) -> usize {
    let (mut open, mut most) = (0_usize, 0);
    for character in selector.chars() {
        match character {
            '(' => open += 1,
            ')' => open = open.saturating_sub(1),
            _ => {}
        }
        most = most.max(open);
    }
    most
}
