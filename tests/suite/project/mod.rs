//! What the manual says of the project itself.

mod documentation;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let (mut found, mut pending) = (Vec::new(), vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder)]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|own| own == extension) {
            let text = fs::read_to_string(&path).unwrap();
            found.push((path, text));
        }
    }
    assert!(!found.is_empty(), "{folder}");
    found
}

fn pages() -> Vec<(PathBuf, String)> {
    [files("README.md", "md"), files("CHANGELOG.md", "md"), files("docs", "md")].concat()
}

/// Holds that the files of a folder of the crate import only from those of its entries that stand before their own.
/// Every entry must be listed. The folder's `mod.rs` comes last, as do the crate's root and its prelude.
#[track_caller]
fn assert_layers(folder: &str, layers: &str) {
    let layers: Vec<_> = layers.split(' ').collect();
    let module: Vec<_> = folder.split('/').filter(|name| !name.is_empty()).collect();
    for (path, text) in files(&format!("calico-dsl/src/{folder}"), "rs") {
        let below = path.to_str().unwrap().split("calico-dsl/src/").last().unwrap().trim_end_matches(".rs");
        let own: Vec<_> = below.split('/').filter(|name| !name.is_empty() && *name != "mod").collect();
        let Some(entry) = own.get(module.len()).filter(|entry| !["lib", "prelude"].contains(entry)) else { continue };
        let at = layers.iter().position(|layer| layer == entry).unwrap_or_else(|| panic!("{below} is in no layer"));
        for target in imports(&text, &own) {
            // The crate's root also exports macros, which belong to no layer.
            let Some([name, ..]) = target.strip_prefix(module.as_slice()) else { continue };
            let is_macro = module.is_empty() && !layers.contains(name) && !name.starts_with(char::is_uppercase);
            assert!(is_macro || layers[..=at].contains(name), "{below} imports {}", target.join("::"));
        }
    }
}

/// Each path in the code that starts with `crate` or `super`, from the crate's root. Of a list in braces, each item
/// counts with its first name.
fn imports<'a>(text: &'a str, own: &[&'a str]) -> Vec<Vec<&'a str>> {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:".contains(c);
    let mut found = Vec::new();
    for (at, _) in text.match_indices("crate::").chain(text.match_indices("super::")) {
        let (before, rest) = text.split_at(at);
        let line = before.rsplit('\n').next().unwrap();
        if before.ends_with(is_in_path) || line.contains("//") || line.ends_with("pub(in ") || line.ends_with('$') {
            continue;
        }
        let (written, rest) = rest.split_at(rest.find(|c| !is_in_path(c)).unwrap());
        // An inline module's `super` is the file itself.
        let is_inline = before.lines().any(|line| line.starts_with("mod ") && line.ends_with('{'))
            && before.rsplit("\nmod ").next().is_some_and(|inside| !inside.contains("\n}"));
        let mut path = [own, if is_inline { &["inline"] } else { &[] }].concat();
        for name in written.split("::").filter(|name| !name.is_empty()) {
            match name {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                _ => path.push(name),
            }
        }
        match rest.strip_prefix('{').and_then(|list| list.split('}').next()) {
            Some(list) => {
                let names = list.split(',').filter_map(|item| item.trim().split([':', ' ']).next());
                found.extend(
                    names.filter(|name| !["", "self"].contains(name)).map(|name| [&path[..], &[name]].concat()),
                );
            }
            None => found.push(path),
        }
    }
    found
}

#[test]
fn imports_go_one_way() {
    assert_layers(
        "",
        "value rule format model runtime calico kubelet daemon state change tree live export output inventory import catalogue cli bin private",
    );
}

#[test]
fn imports_in_the_inventory_go_one_way() {
    assert_layers(
        "inventory",
        "problem limit store graph syntax typed loaded reader loader ansible salt load host group",
    );
    assert_layers("inventory/syntax", "scalar python json yaml");
}

#[test]
fn imports_in_calico_go_one_way() {
    assert_layers(
        "calico",
        "release common kinds raw felix schema datastore dataplane pool mtu members bgp policy program install checks ports \
         summary rollout",
    );
}

/// A module imports the files that it declares, so naming a re-export of one's own folder closes a circle too.
#[test]
fn no_files_of_calico_import_each_other_in_a_circle() {
    let sources = files("calico-dsl/src/calico", "rs");
    let mut modules = BTreeMap::new();
    for (path, text) in &sources {
        let below = path.to_str().unwrap().split("calico-dsl/src/").last().unwrap().trim_end_matches(".rs");
        modules.insert(below.split('/').filter(|name| *name != "mod").collect::<Vec<_>>(), text);
    }
    let file_of =
        |path: Vec<_>| (1..=path.len()).rev().find_map(|end| modules.get_key_value(&path[..end])).map(|(file, _)| file);
    let mut remaining = BTreeMap::new();
    for (own, text) in &modules {
        let declared = modules.keys().filter(|other| other.starts_with(own));
        let imported = declared.chain(imports(text, own).into_iter().filter_map(file_of));
        remaining.insert(own, imported.filter(|other| *other != own).collect::<Vec<_>>());
    }
    assert!(remaining[&vec!["calico", "mtu"]].contains(&&vec!["calico", "pool"]));
    while let Some((&free, _)) =
        remaining.iter().find(|(_, others)| !others.iter().any(|other| remaining.contains_key(other)))
    {
        remaining.remove(free);
    }
    assert!(remaining.is_empty(), "these lie on a circle, or import one: {:?}", remaining.keys());
}

#[test]
fn compiler_messages_in_the_manual_are_real() {
    let recorded: String = files("tests/ui", "stderr").into_iter().map(|(_, text)| text).collect();
    let pages = [pages(), files("calico-dsl/src/doc", "md")].concat();
    let blocks = pages.iter().flat_map(|(_, text)| text.split("```").skip(1).step_by(2));
    let messages: Vec<_> =
        blocks.filter_map(|block| block.strip_prefix("text\n")).filter(|block| block.starts_with("error[E")).collect();
    assert!(!messages.is_empty());
    for message in messages {
        assert!(recorded.contains(message.trim_end()), "{message}");
    }
}

#[test]
fn links_in_the_manual_lead_somewhere() {
    for (path, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for target in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(target.starts_with("http") || path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}
