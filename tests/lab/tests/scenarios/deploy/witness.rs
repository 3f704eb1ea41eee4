//! A component that puts text with every engine's markup into each place where a user's text can go.

use calico_dsl::format::Command;
use calico_dsl::model::{Directory, Document, File, Owner, SetupStep};
use calico_dsl::prelude::*;
use calico_dsl::value::{AbsolutePath, Mode};
use calico_dsl_lab::Node;

use super::parts::{Part, sleeper};

const TEXT: &str =
    "{{ 6 * 7 }} {% if y %} {# z #} {{brace}} $HOME ${HOME} $(id) `id` %n ~ \\0 \\n 'a' \"b\"  é𝄞\r\n# c: d\n\n";

/// A folder whose name means something to a template, a glob, a URL and a shell.
const FOLDER: &str = "/srv/{{ x }} {% y %} $HOME [a]*?#,'\"é𝄞";

const SERVICE: &str = "witness.service";

/// The arguments of the setup step.
const WORDS: [&str; 9] =
    [TEXT, "__slot__:salt:test.ping()", "", "~", "no", "0755", "[1, 2]", "{\"a\": \"{{ b }}\"}", "#jinja2: x"];

fn inside(name: &str) -> AbsolutePath {
    format!("{FOLDER}/{name}").parse().unwrap()
}

pub fn part() -> Part {
    Part::new(|context| {
        let owner = Owner::new(account!("nobody"), account!("nogroup"));
        let mode = "0750".parse().unwrap();
        context.add_directory(Directory::new(inside("own")).with_mode(mode).with_owner(owner.clone()));
        let file = File::new(inside("text"), Document::Text(TEXT.to_owned()));
        context.add_file(file.with_mode(Mode::PRIVATE).with_owner(owner).restarting(SERVICE.parse().unwrap()));

        // It appends, so a second run would show.
        let record = Command::new(path!("/bin/sh")).with_arguments(["-c", r#"printf '%s|' "$@" >>"$0""#]);
        let record = record.with_argument(inside("words").as_str()).with_arguments(WORDS);
        context.add_setup_step(SetupStep::new(record, inside("words")));
        let failing = Command::new(path!("/bin/sh")).with_arguments(["-c", "touch /srv/tried; exit 3"]);
        context.add_setup_step(SetupStep::new(failing.ignoring_failure(), path!("/srv/tried")));

        // One line of this unit is longer than Ignition allows.
        context.add_service(sleeper(SERVICE, "/bin/sleep").with_env(var!("LONG"), "x".repeat(3000)));
    })
}

#[track_caller]
pub fn assert_arrived(node: &Node) {
    assert_eq!(node.read(inside("text").as_str()), TEXT);
    assert_eq!(node.read(inside("words").as_str()), WORDS.join("|") + "|");
    let access = node.run(["stat", "--format=%a %U:%G", FOLDER, inside("own").as_str(), inside("text").as_str()]);
    assert_eq!(access, "755 root:root\n750 nobody:nogroup\n600 nobody:nogroup\n");
    assert_eq!(node.property(SERVICE, "ActiveState"), "active");
    assert_eq!(node.property(SERVICE, "UnitFileState"), "enabled");
}

#[track_caller]
pub fn assert_gone(node: &Node) {
    assert!(!node.exists(inside("text").as_str()));
    assert_eq!(node.property(SERVICE, "LoadState"), "not-found");
    assert_eq!(node.property(SERVICE, "ActiveState"), "inactive");
    assert_eq!(node.run(["find", "/etc/systemd", "/var/lib/calico-dsl", "-name", "*witness*"]), "");
}
