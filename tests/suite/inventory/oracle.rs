//! The real `ansible-inventory` reads the same files, and must find the same groups and variables.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use calico_dsl::prelude::*;
use proptest::collection::vec;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{findings, fixture, folder, host, hosts, names, plan};

fn list(sources: &[&Path]) -> String {
    let home = tempfile::tempdir().unwrap();
    let output = Command::new("ansible-inventory")
        .arg("--list")
        .args(sources.iter().flat_map(|source| [Path::new("-i"), source]))
        .env("ANSIBLE_HOME", home.path())
        .env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true")
        .env("ANSIBLE_INVENTORY_ENABLED", "auto,yaml,ini")
        .env("LC_ALL", "C.UTF-8")
        .output()
        .expect("ansible-inventory is on the PATH");
    assert!(output.status.success(), "{sources:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn members(list: &Value, group: &str) -> BTreeSet<String> {
    let inherited = strings(&list[group]["children"]).flat_map(|child| members(list, child));
    strings(&list[group]["hosts"]).map(String::from).chain(inherited).collect()
}

fn assert_agrees(file: &Path) {
    let text = list(&[file]);
    let theirs: Value = serde_json::from_str(&text).unwrap();
    let variables = theirs["_meta"]["hostvars"].as_object().unwrap();
    let keys: BTreeSet<_> = variables.values().flat_map(|variables| variables.as_object().unwrap().keys()).collect();
    let groups = theirs.as_object().unwrap().values().flat_map(|group| strings(&group["children"]));
    let groups: BTreeSet<_> = groups.chain(["all"]).collect();
    assert!(!keys.is_empty() && groups.len() > 2, "{text}");

    let both = [Inventory::load(file).unwrap(), Inventory::from_text("list.json", &text).unwrap()];
    for ours in &both {
        for group in &groups {
            let found = BTreeSet::from_iter(names(&ours.group(group).unwrap()));
            assert_eq!(found, members(&theirs, group), "{ours:?}: {group}");
        }
        for host in hosts(ours, "all") {
            for key in &keys {
                let expected = &theirs["_meta"]["hostvars"][host.inventory_name()][key];
                let place = format!("{ours:?}: {key} of {}", host.inventory_name());
                match ours.variable::<Value>(&host, key) {
                    Ok(found) => assert_eq!(
                        &found.unwrap_or_default(),
                        expected.get("__ansible_unsafe").unwrap_or(expected),
                        "{place}"
                    ),
                    Err(error) => {
                        assert!(expected.as_str().is_some_and(|text| text.contains("{{")), "{place}: {error}")
                    }
                }
            }
        }
    }
    for from_file in hosts(&both[0], "all") {
        assert_eq!(host(&both[1], from_file.inventory_name()), from_file);
    }
}

#[test]
#[ignore = "needs ansible-inventory"]
fn ansible_agrees_on_the_fixtures_and_samples() {
    for name in ["layered/hosts.ini", "layered/hosts.yaml", "notation.ini", "notation.yaml"] {
        assert_agrees(&fixture(name));
    }
    for sample in std::fs::read_dir(fixture("../../../examples/inventories")).unwrap() {
        assert_agrees(&sample.unwrap().path());
    }
}

/// Each group has parents among the earlier ones, hosts, a priority, and variables in the file and in `group_vars`.
#[test]
#[ignore = "needs ansible-inventory"]
fn ansible_agrees_on_precedence_in_random_graphs() {
    let some = |of: usize| vec(0..of, 0..4);
    let groups = vec((some(12), some(20), 0..3, some(8), some(24)), 12);
    let mut runner = TestRunner::deterministic();
    for _ in 0..6 {
        let (mut ini, mut yaml, mut files) = (String::new(), json!({}), Vec::new());
        // The order of the names differs from that of the file.
        let name = |group: usize| format!("g{}", group * 5 % 12);
        for (at, (parents, hosts, priority, own, in_file)) in
            groups.new_tree(&mut runner).unwrap().current().iter().enumerate()
        {
            let group = name(at);
            writeln!(ini, "[{group}]").unwrap();
            for host in hosts {
                writeln!(ini, "h{host} own={group}").unwrap();
                yaml[&group]["hosts"][format!("h{host}")] = json!({"own": group});
            }
            writeln!(ini, "[{group}:vars]\nansible_group_priority={priority}").unwrap();
            yaml[&group]["vars"]["ansible_group_priority"] = json!(priority);
            for variable in own {
                writeln!(ini, "v{variable}={group}").unwrap();
                yaml[&group]["vars"][format!("v{variable}")] = json!(group);
            }
            for parent in parents.iter().filter(|parent| **parent < at) {
                writeln!(ini, "[{}:children]\n{group}", name(*parent)).unwrap();
                yaml[name(*parent)]["children"][&group] = Value::Null;
            }
            let variables = in_file.iter().map(|variable| format!("v{variable}: file of {group}\n"));
            files.push((format!("group_vars/{group}.yml"), variables.collect()));
        }
        files.extend([("hosts.ini".into(), ini), ("hosts.json".into(), yaml.to_string())]);
        let folder = folder(&files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>());
        assert_agrees(&folder.path().join("hosts.ini"));
        assert_agrees(&folder.path().join("hosts.json"));
    }
}

/// This is the way out that the diagnostic and the module's documentation name.
#[test]
#[ignore = "needs ansible-inventory"]
fn a_constructed_source_resolves_a_template() {
    let folder = folder(&[
        ("hosts.ini", "w1 slot=7\n[all:vars]\nip=10.0.1.{{ slot }}"),
        (
            "resolve.yml",
            "plugin: ansible.builtin.constructed\nstrict: true\nuse_vars_plugins: true\ncompose:\n  ip: ip\n",
        ),
    ]);
    let [hosts, resolve] = ["hosts.ini", "resolve.yml"].map(|name| folder.path().join(name));
    let read = |sources: &[&Path]| Inventory::from_text("list.json", &list(sources)).unwrap();
    assert_eq!(findings(&plan(&read(&[&hosts])).unwrap_err())[0].0, "inventory-unresolved");
    assert_eq!(host(&read(&[&hosts, &resolve]), "w1").address(), ip!("10.0.1.7"));
}
