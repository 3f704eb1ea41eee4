//! Text arrives as text, no restart is lost, and what is no longer planned goes.

use calico_dsl::format::Command;
use calico_dsl::format::systemd::ServiceUnit;
use calico_dsl::model::{Document, File, SetupStep};
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;

use super::engines::{attempt, rehearse, roll_out};
use super::parts::{Part, machine, plan, sleeper};
use super::witness;

#[test]
fn salt_keeps_text_and_restarts_and_leaves_nothing_behind() {
    keeps_text_and_restarts_and_leaves_nothing_behind(Engine::Salt);
}

#[test]
fn ansible_keeps_text_and_restarts_and_leaves_nothing_behind() {
    keeps_text_and_restarts_and_leaves_nothing_behind(Engine::Ansible);
}

const READER: &str = "reader.service";
const FOREIGN: &str = "foreign.service";

/// A service that reads a file, and a step between the file and the restart that fails until `/srv/open` exists.
fn reader(file: &'static str, setting: &'static str) -> Part {
    Part::new(move |context| {
        context.add_service(sleeper(READER, "/bin/sleep"));
        let text = Document::Text(setting.to_owned());
        context.add_file(File::new(file.parse().unwrap(), text).restarting(READER.parse().unwrap()));
        context.add_setup_step(SetupStep::new(Command::new(path!("/bin/false")), path!("/srv/open")));
    })
}

fn drop_in() -> Part {
    Part::new(|context| {
        let settings = ServiceUnit::new(FOREIGN.parse().unwrap()).with_env(var!("AMENDED"), "yes");
        context.add_drop_in(settings.into_drop_in(name!("extra")));
    })
}

fn keeps_text_and_restarts_and_leaves_nothing_behind(engine: Engine) {
    let node = machine();
    node.write("/srv/open", "", 0o644);
    node.write("/etc/systemd/system/foreign.service", sleeper(FOREIGN, "/bin/sleep").render().unwrap(), 0o644);
    node.run(["systemctl", "start", FOREIGN]);
    let is_amended = || node.read(&format!("/proc/{}/environ", node.property(FOREIGN, "MainPID"))).contains("AMENDED");
    let invocation = || node.property(READER, "InvocationID");

    roll_out(&node, engine, &plan(None, [witness::part(), drop_in(), reader("/etc/10.conf", "a")]));
    witness::assert_arrived(&node);
    assert!(is_amended());
    let first = invocation();

    // This run fails after it has written its files, and takes them away again.
    let interim = Part::new(|context| context.add_file(File::new(path!("/etc/interim"), Document::Text("a".into()))));
    node.run(["rm", "/srv/open"]);
    assert!(!attempt(&node, engine, &plan(None, [interim, reader("/etc/10.conflist", "b")])).outcome.succeeded());
    assert!(node.read("/etc/10.conf") == "a" && !node.exists("/etc/10.conflist") && !node.exists("/etc/interim"));
    assert_eq!(invocation(), first);

    node.write("/srv/open", "", 0o644);
    let last = plan(None, [reader("/etc/10.conflist", "b")]);
    let foreseen = rehearse(&node, engine, &last).changed.join("\n").to_lowercase();
    assert!(foreseen.contains("stop reader"), "{foreseen}");
    assert_eq!(invocation(), first);
    witness::assert_arrived(&node);

    roll_out(&node, engine, &last);
    assert_ne!(invocation(), first);
    assert_eq!(node.property(READER, "ActiveState"), "active");
    assert!(!node.exists("/etc/10.conf") && !node.exists("/etc/interim"));
    witness::assert_gone(&node);
    assert!(!is_amended());
    assert_eq!(node.shell("ls /var/lib/calico-dsl/record-* | wc -l"), "1\n");

    let crashing = Part::new(|context| context.add_service(sleeper(READER, "/bin/false")));
    let outcome = attempt(&node, engine, &plan(None, [crashing])).outcome;
    assert!(!outcome.succeeded() && outcome.stdout.contains("is put back as it was"), "{outcome}");
    assert!(node.read("/etc/10.conflist") == "b" && node.property(READER, "ActiveState") == "active");
}
