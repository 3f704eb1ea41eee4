//! Follows `docs/inventories.md` from top to bottom with the program that it shows.
//!
//! A `diff` block edits the file in its first line. A `console` block is run, and what it shows must be what the
//! program prints; `...` stands for any lines, or for the rest of one. An `ini` or `yaml` block shows the file in
//! its first line.

use std::io::Read;

use super::Desk;

const PAGE: &str = include_str!("../../../docs/inventories.md");

/// Each fenced block's language and text.
fn blocks() -> impl Iterator<Item = (&'static str, &'static str)> {
    PAGE.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn fits(shown: &[&str], real: &[&str]) -> bool {
    match (shown, real) {
        (["...", rest @ ..], _) => (0..=real.len()).any(|skipped| fits(rest, &real[skipped..])),
        ([line, shown @ ..], [same, real @ ..]) => {
            line.strip_suffix("...").map_or(line == same, |start| same.starts_with(start)) && fits(shown, real)
        }
        _ => shown.is_empty() && real.is_empty(),
    }
}

#[track_caller]
pub(super) fn assert_shows(shown: &str, real: &str) {
    let [shown_lines, real_lines] = [shown, real].map(|text| text.trim_end().lines().collect::<Vec<_>>());
    assert!(fits(&shown_lines, &real_lines), "the page shows:\n{shown}\nbut it is:\n{real}");
}

pub(super) fn edit(desk: &Desk, file: &str, diff: &str) {
    let side = |other: char| -> String {
        diff.lines().filter(|line| !line.starts_with(other)).map(|line| format!("{}\n", &line[1..])).collect()
    };
    let (old, new, text) = (side('+'), side('-'), desk.read(file));
    assert_eq!(text.matches(&old).count(), 1, "{old} in {file}");
    desk.write(file, &text.replace(&old, &new));
}

/// Both streams, in the order in which a terminal shows them. Only a last line `error: ..` goes with failure.
fn run(desk: &Desk, arguments: &str) -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut child = desk
        .command(env!("CARGO_BIN_EXE_prod"), arguments)
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    let has_failed = text.lines().last().is_some_and(|line| line.starts_with("error: "));
    assert_eq!(child.wait().unwrap().code(), Some(has_failed.into()), "{arguments}\n{text}");
    text
}

#[test]
fn the_page_shows_the_program_that_is_run() {
    let programs: Vec<_> = blocks().filter(|(language, _)| language.starts_with("rust")).map(|block| block.1).collect();
    assert_eq!(programs, [include_str!("programs/prod.rs")]);
}

#[test]
fn the_walk_throughs_print_what_the_page_shows() {
    let desk = Desk::new();
    let fixture = format!("{}/fixtures/inventory/kubespray", env!("CARGO_MANIFEST_DIR"));
    for file in ["hosts.ini", "group_vars/k8s_cluster.yml", "group_vars/kube_node.yml"] {
        desk.write(&format!("inventory/{file}"), &std::fs::read_to_string(format!("{fixture}/{file}")).unwrap());
    }
    let mut commands = 0;
    for (language, text) in blocks() {
        let (title, body) = text.split_once('\n').unwrap();
        let file = title.rsplit(' ').next().unwrap();
        match language {
            "ini" | "yaml" => assert_shows(body, &desk.read(file)),
            "diff" => edit(&desk, file, body),
            "console" => {
                for exchange in text.split("$ prod ").skip(1) {
                    let (arguments, shown) = exchange.split_once('\n').unwrap();
                    assert_shows(shown, &run(&desk, arguments));
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    assert_eq!(commands, PAGE.matches("\n$ ").count());

    let unit = |host| desk.read(&format!("out/hosts/{host}/etc/systemd/system/calico-node.service"));
    assert!(unit("w07").contains("/ctr ") && !unit("w07").contains("docker.service"));
    assert!(
        unit("w51").contains("/docker ") && unit("w51").contains("10.0.0.24") && !unit("w51").contains("10.0.0.23")
    );
}
