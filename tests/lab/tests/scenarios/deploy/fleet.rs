//! The engines read the exports of whole clusters, and give each host its own part.

use calico_dsl::model::{Binary, Document, File};
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl_lab::Node;

use super::engines::{EXPORT, ansible, checksum, deliver, salt, serve};
use super::first_boot::validate;
use super::parts::{Part, plan_on, sleeper};

#[test]
fn the_engines_accept_every_example() {
    let node = Node::boot("w1");
    for example in calico_dsl_examples::ALL {
        let plan = example.plan(None).unwrap();
        // The first host by name is a master, and applies the manifests if any host does.
        let ends = [plan.hosts().next().unwrap(), plan.hosts().last().unwrap()];
        deliver(&node, Engine::Ignition, &plan);
        ends.iter().for_each(|host| validate(&node, Engine::Ignition, host.name().as_str()));
        deliver(&node, Engine::CloudInit, &plan);
        ends.iter().for_each(|host| validate(&node, Engine::CloudInit, host.name().as_str()));
        deliver(&node, Engine::Ansible, &plan);
        node.run(["ansible-playbook", "--syntax-check", &format!("{EXPORT}/site.yml")]);
        deliver(&node, Engine::Salt, &plan);
        // A dry run would fetch the examples' downloads, which the lab cannot reach.
        let minion = ["salt-call", "--local", "--retcode-passthrough", "--id", ends[0].inventory_name()];
        let states = node.command(minion).args(["--file-root", EXPORT, "state.show_lowstate"]).run();
        assert!(states.contains("scripts/rollout.py"), "{states}");
    }
}

#[test]
fn a_dry_run_on_bare_hosts_shows_each_its_own_file_in_a_batch_of_its_own() {
    let node = Node::boot("w1");
    let url = serve(&node, &[("tool", "")]);
    let source = BinarySource::url(format!("{url}/tool").parse().unwrap(), checksum(&node, "sha256", "tool"));
    let part = Part::new(move |context| {
        let text = format!("this is {}\n", context.host().address());
        context.add_file(File::new(path!("/etc/own"), Document::Text(text)));
        context.add_binary(Binary::new(path!("/usr/bin/tool"), source.clone()));
        context.add_service(sleeper("tool.service", "/usr/bin/tool"));
    });
    let plan =
        plan_on([Host::new(name!("w1"), ip!("10.0.1.1")), Host::new(name!("w2"), ip!("10.0.1.2"))], None, [part]);
    plan.hosts().for_each(|host| node.add_address(host.address()));
    node.write("/etc/own", "this is unknown\n", 0o644);

    deliver(&node, Engine::Ansible, &plan);
    let outcome = ansible(&node, &["w1", "w2"], true).outcome;
    let batches: Vec<_> = outcome.stdout.split("\nPLAY [Roll out").skip(1).collect();
    assert!(outcome.succeeded() && batches.len() == 2, "{outcome}");
    assert!(batches[0].contains("+this is 10.0.1.1") && batches[1].contains("+this is 10.0.1.2"), "{outcome}");

    deliver(&node, Engine::Salt, &plan);
    let outcome = salt(&node, "w2", true).outcome;
    assert!(outcome.succeeded() && outcome.stdout.contains("+this is 10.0.1.2"), "{}", outcome.stdout);
    assert!(!node.exists("/var/lib/calico-dsl") && node.read("/etc/own") == "this is unknown\n");
}
