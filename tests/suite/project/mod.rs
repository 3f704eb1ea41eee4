//! What the manual says of the project itself.

use std::fs;
use std::path::{Path, PathBuf};

fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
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
    [files("README.md", "md"), files("docs", "md")].concat()
}

#[test]
fn imports_go_one_way() {
    let layers =
        ["value", "rule", "format", "model", "runtime", "calico", "kubelet", "catalogue", "output", "inventory", "cli"];
    // The catalogue lists the rules of every layer, and does nothing else.
    for (at, layer) in layers.iter().enumerate().filter(|(_, layer)| **layer != "catalogue") {
        for (path, text) in files(&format!("calico-dsl/src/{layer}"), "rs") {
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                let later = layers[at + 1..].iter().find(|later| line.contains(&format!("crate::{later}")));
                assert_eq!(later, None, "{}: {line}", path.display());
            }
        }
    }
}

#[test]
fn compiler_messages_in_the_manual_are_real() {
    let recorded: String = files("tests/ui", "stderr").into_iter().map(|(_, text)| text).collect();
    let pages = pages();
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
