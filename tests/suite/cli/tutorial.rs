//! Follows `docs/tutorial.md` from `cargo new` on, with the real cargo, and then the crate's front page.
//!
//! A `rust` or `ini` block is the whole of a file. `diff` and `console` blocks are read as in `walk_through`. An `sh` block
//! needs real hosts, and is not run.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Desk;
use super::walk_through::{assert_shows, edit};

const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");
const FRONT: &str = include_str!("../../../calico-dsl/src/doc/front.md");
const MAIN: &str = "prod/src/main.rs";

/// Someone at a terminal.
struct Reader {
    desk: Desk,
    folder: PathBuf,
    commands: usize,
}

impl Reader {
    fn follow(&mut self, page: &str) {
        for (language, text) in page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
            let (title, body) = text.split_once('\n').unwrap();
            let file = format!("prod/{}", title.rsplit(' ').next().unwrap());
            match language {
                "rust,no_run" => self.desk.write(MAIN, text),
                "ini" => self.desk.write(&file, text),
                "diff" => edit(&self.desk, &file, body),
                "console" => format!("\n{text}").split("\n$ ").skip(1).for_each(|exchange| self.enter(exchange)),
                _ => assert!(["sh", "text"].contains(&language), "{language}"),
            }
        }
    }

    /// Runs a command, and holds it to what the page shows below it.
    fn enter(&mut self, exchange: &str) {
        let (line, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
        self.commands += 1;
        if let Some(folder) = line.strip_prefix("cd ") {
            self.folder.push(folder);
            // The versions that the workspace has already fetched.
            std::fs::copy(checkout().join("Cargo.lock"), self.folder.join("Cargo.lock")).unwrap();
            return;
        }
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut child = Command::new("sh")
            .args(["-c", &format!("cargo() {{ \"$CARGO\" --quiet --offline --color never \"$@\"; }}; {line}")])
            .current_dir(&self.folder)
            .envs([("CARGO", env!("CARGO")), ("CARGO_PROFILE_DEV_DEBUG", "false"), ("LC_ALL", "C")])
            .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("tutorial"))
            .env("CHECKOUT", checkout())
            .env_remove("CLICOLOR_FORCE")
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        assert_shows(shown, &text);
        let is_refused = shown.lines().any(|line| line.to_lowercase().starts_with("error"));
        assert_eq!(child.wait().unwrap().success(), !is_refused, "{line}\n{text}");
    }
}

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

#[test]
fn the_tutorial_and_the_front_page_print_what_they_show() {
    let desk = Desk::new();
    let mut reader = Reader { folder: desk.path(""), desk, commands: 0 };
    let (steps, result) = TUTORIAL.split_once("## The whole program").unwrap();
    reader.follow(steps);
    assert!(result.contains(&format!("```rust,no_run\n{}```", reader.desk.read(MAIN))), "{}", reader.desk.read(MAIN));

    std::fs::remove_dir_all(reader.desk.path("prod/out")).unwrap();
    reader.follow(FRONT);
    assert_eq!(reader.commands, [TUTORIAL, FRONT].concat().matches("\n$ ").count());
}
