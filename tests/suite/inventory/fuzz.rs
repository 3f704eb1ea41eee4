//! Seeded fuzzing of the readers: no input panics, gives an error without a place, or prints a password.

use calico_dsl::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::{fixture, host, ini, plan};

const SAMPLES: [&str; 6] =
    ["layered/hosts.ini", "layered/hosts.yaml", "notation.ini", "notation.yaml", "pillars.json", "pillars.yaml"];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "[", "]", "{", "}", "(", ")", ":", ": ", ",", "=", "'", "\"", "\\", "#", ";", " ", "\t", "\n", "\r", "-", "- ", "0", "9",
    "a", "é", "\u{feff}", "\0", "{{", "${", "&a ", "*a", "<<: ", "!vault ", "? ", "|", "---\n", "0x", "\\u", ".", "_",
    "[a:c]", "[1:3]", ":vars]", ":children]", "[all", "hosts:", "children:", " ip=", " node_labels=", "\"_meta\":",
];

fn exercise(file: &str, text: &str) -> Result<(), TestCaseError> {
    let outcome = Inventory::from_text(file, text).and_then(|inventory| {
        for host in inventory.group("all")? {
            for variable in ["x", "list", "map", "node_labels", "kubernetes"] {
                let _ = inventory.variable::<Value>(&host, variable);
            }
        }
        plan(&inventory)
    });
    if let Err(error) = outcome {
        prop_assert!(error.diagnostics().iter().all(|finding| finding.origin().is_some()), "{error}");
    }
    Ok(())
}

fn data() -> impl Strategy<Value = Value> {
    let text = || "[ -#%-z|-~é\n\t]{0,8}";
    let leaf = prop_oneof![
        any::<i64>().prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((text(), inner), 0..4).prop_map(|entries| entries.into_iter().collect()),
        ]
    })
}

fn python(value: &Value) -> String {
    match value {
        Value::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Value::Array(items) => format!("[{}]", items.iter().map(python).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| format!("{}: {},", Value::from(key.as_str()), python(value)));
            format!("{{{}}}", entries.collect::<String>())
        }
        other => other.to_string(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_sequence_of_tokens_is_read_or_refused(pieces in vec(select(PIECES), 0..24)) {
        let text = pieces.concat();
        for (file, before) in [("hosts", ""), ("hosts.ini", "a x="), ("hosts.ini", "a\n[all:vars]\nx="), ("hosts.yaml", "g:\n hosts:\n  ")] {
            exercise(file, &format!("{before}{text}"))?;
        }
    }

    #[test]
    fn a_damaged_sample_is_read_or_refused(name in select(&SAMPLES[..]), edits in vec((any::<Index>(), 0..4usize, select(PIECES)), 1..5)) {
        let mut text = std::fs::read_to_string(fixture(name)).unwrap();
        for (at, length, piece) in edits {
            let at = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(at..text.ceil_char_boundary(at + length), piece);
        }
        exercise(name, &text)?;
    }

    #[test]
    fn a_password_of_any_shape_is_never_printed(before in vec(select(PIECES), 0..4), after in vec(select(PIECES), 0..4)) {
        let password = format!("{}hunter2{}", before.concat(), after.concat()).replace(['\n', '\r'], "");
        for (file, text) in [
            ("hosts.ini", format!("a ansible_password={password} ip=x")),
            ("hosts.yaml", format!("g:\n hosts:\n  a:\n   ansible_password: {password}\n   ip: x")),
        ] {
            let error = Inventory::from_text(file, &text).and_then(|inventory| plan(&inventory)).unwrap_err();
            prop_assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn a_python_literal_reads_back_through_the_shells_quoting(value in data()) {
        let inventory = ini(&format!("a x='{}'", python(&value).replace('\'', r"'\''")));
        prop_assert_eq!(inventory.variable(&host(&inventory, "a"), "x").unwrap(), Some(value));
    }
}
