//! What the API documentation must have. Clippy's `missing_errors_doc` holds the sections on errors.

use super::{files, pages};

const FRONT: &str = include_str!("../../../calico-dsl/src/doc/front.md");
const README: &str = include_str!("../../../README.md");

fn blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").skip(1).step_by(2)
}

/// The doc comment and the attributes of each public type, trait or macro of that name in a source file.
fn documentation(source: &str, name: &str) -> Vec<String> {
    let lines: Vec<_> = source.lines().collect();
    let declares = |line: &str| {
        let rest = ["pub struct ", "pub enum ", "pub trait ", "pub type ", "macro_rules! "]
            .iter()
            .find_map(|keyword| line.strip_prefix(keyword)?.strip_prefix(name));
        rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
    };
    let above = |at: usize| lines[..at].iter().rev().take_while(|line| !line.is_empty()).copied().collect();
    (0..lines.len()).filter(|at| declares(lines[*at])).map(above).collect()
}

#[test]
fn all_that_the_prelude_names_has_an_example() {
    let (sources, prelude) = (files("calico-dsl/src", "rs"), include_str!("../../../calico-dsl/src/prelude.rs"));
    let (mut seen, mut lacking) = (0, Vec::new());
    for import in prelude.split("pub use crate::").skip(1) {
        let import = import.split(';').next().unwrap();
        let (module, names) = import.rsplit_once("::").unwrap_or(("", import));
        let folder = format!("calico-dsl/src/{}", module.replace("::", "/"));
        let below: Vec<_> = sources.iter().filter(|(path, _)| path.to_str().unwrap().contains(&folder)).collect();
        for name in names.split(['{', '}', ',', ' ', '\n']).filter(|name| !name.is_empty()) {
            let is_module = below.iter().any(|(path, _)| path.ends_with(format!("{name}/mod.rs")));
            let mut comments = below.iter().flat_map(|(_, source)| documentation(source, name));
            if !is_module && !comments.any(|comment| comment.contains("/// ```") && !comment.contains("```ignore")) {
                lacking.push(name);
            }
            seen += 1;
        }
    }
    assert!(seen > 90, "only {seen} names were read from the prelude");
    assert!(lacking.is_empty(), "these need an example in their doc comment: {lacking:?}");
}

#[test]
fn each_key_of_each_derive_has_an_example() {
    let parser = include_str!("../../../calico-dsl-macros/src/attribute.rs");
    let arms = parser.lines().filter_map(|line| line.trim().strip_prefix('"')?.split_once('"'));
    let keys: Vec<_> = arms.filter(|(_, rest)| rest.contains("=>")).collect();
    assert!(keys.len() >= 4, "{keys:?}");
    let derives = include_str!("../../../calico-dsl-macros/src/lib.rs").split("attributes(").skip(1);
    for attribute in derives.map(|rest| rest.split(')').next().unwrap()) {
        let (_, page) = files(&format!("calico-dsl/src/doc/{attribute}.md"), "md").remove(0);
        let uses: Vec<_> =
            blocks(&page).flat_map(str::lines).filter(|it| it.starts_with(&format!("#[{attribute}("))).collect();
        for (key, _) in keys.iter().filter(|(_, arm)| attribute == "cluster" || !arm.contains("if is_cluster")) {
            assert!(
                uses.iter().any(|line| line.contains(&format!("{key} = "))),
                "no example of `{key}` in `{attribute}`"
            );
        }
    }
}

#[test]
fn each_key_of_a_daemon_is_described_and_has_an_example() {
    let tables = include_str!("../../../calico-dsl-macros/src/daemon/attribute.rs");
    let rows = tables.lines().filter_map(|line| line.strip_prefix("    (\"")?.split_once('"'));
    let keys: Vec<_> = rows.map(|(key, _)| key).collect();
    assert!(keys.len() > 30, "{keys:?}");
    let examples = include_str!("../../../calico-dsl/src/doc/daemon.md");
    let uses = examples.lines().filter_map(|line| line.trim().strip_prefix("#[daemon("));
    let used: Vec<_> = uses.flat_map(|line| line.split([' ', ',', ')'])).collect();
    for key in keys {
        assert!(used.contains(&key), "no example of `{key}`");
        assert!(key == "crate" || examples.contains(&format!("`{key}")), "{key}");
    }
}

#[test]
fn the_front_page_has_the_readmes_program_a_real_error_and_every_feature() {
    let program = |page| blocks(page).find(|block| block.starts_with("rust,no_run\n")).unwrap();
    assert_eq!(program(FRONT), program(README));

    let error = blocks(FRONT).find_map(|block| block.strip_prefix("text\n"));
    assert_eq!(error, Some(include_str!("../../ui/node_without_runtime.stderr")));

    let table = include_str!("../../../calico-dsl/Cargo.toml").split("[features]").nth(1).unwrap();
    let lines = table.split("\n[").next().unwrap().lines().filter(|line| !line.starts_with('#'));
    let features: Vec<_> = lines.filter_map(|line| Some(line.split_once(" = ")?.0)).collect();
    assert!(features.contains(&"cli"));
    for feature in features {
        assert!(FRONT.contains(&format!("\n| `{feature}` |")), "the front page lacks the feature `{feature}`");
    }
}

/// The anchor that both rustdoc and a repository's pages give a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn links_to_a_section_name_one_of_its_pages_headings() {
    let prose = |text: &str| text.split("```").step_by(2).collect::<String>();
    for (path, text) in pages() {
        for target in prose(&text).split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let Some((file, wanted)) = target.split_once('#').filter(|_| !target.contains("://")) else { continue };
            let page = std::fs::read_to_string(if file.is_empty() { path.clone() } else { path.with_file_name(file) });
            let is_there = prose(&page.unwrap()).lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            assert!(is_there, "{}: {target}", path.display());
        }
    }
}

#[test]
fn the_readme_shows_the_unit_that_its_daemon_gives() {
    use calico_dsl::prelude::*;

    #[derive(Daemon)]
    #[daemon(name = "relay", program = "/usr/bin/relay")]
    struct Relay {
        #[daemon(flag = "--listen", tcp, default = HostAddress.with_port(5140))]
        listen: HostSocket,
    }
    #[derive(NodeRole)]
    struct Worker {
        relay: Relay,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Site {
        workers: Nodes<Worker>,
    }
    let workers = Worker { relay: Relay::builder().build() }.on([Host::new(name!("w1"), ip!("10.0.1.11"))]);
    let unit = crate::support::text(&Site { workers }.plan().unwrap(), "w1", "relay.service");
    let shown = blocks(README).find_map(|block| block.strip_prefix("ini\n")).unwrap();
    assert!(shown.lines().all(|line| unit.lines().any(|real| real == line)), "{unit}");
    let (own, declared) = (include_str!("documentation.rs"), blocks(README).next().unwrap());
    assert!(declared.lines().filter(|line| line.contains("#[daemon")).all(|line| own.contains(line)));
}

#[test]
fn the_readme_and_the_api_documentation_list_every_page() {
    for (path, _) in files("docs", "md") {
        let name = path.to_str().unwrap().split("docs/").last().unwrap().trim_end_matches(".md");
        assert!(README.contains(&format!("(docs/{name}.md)")), "{name}");
        let module = format!("(manual::{})", name.replace('-', "_"));
        assert!(
            name.contains('/') || include_str!("../../../calico-dsl/src/doc/manual.md").contains(&module),
            "{name}"
        );
    }
}
