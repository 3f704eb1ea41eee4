//! `with_setting` knows the directives that systemd does, and refuses only values that systemd would ignore.

use calico_dsl::format::Command;
use calico_dsl::format::systemd::{Phase, Section, ServiceUnit};
use calico_dsl::model::HostContext;
use calico_dsl::prelude::*;
use calico_dsl::rule::Facts;
use calico_dsl_lab::Node;

use crate::support::clusters;

const VALUES: [&str; 24] = [
    "yes",
    "Off",
    "0",
    "7",
    "-5",
    "+5",
    "0755",
    "100000",
    "1G",
    "1Gi",
    "1.5M",
    "50%",
    "infinity",
    "2min 30s",
    "1:2",
    "strict",
    "none",
    "auto",
    "/srv",
    "-/srv",
    "a.service",
    "CAP_CHOWN",
    "SIGHUP",
    "a b",
];

fn unit() -> ServiceUnit {
    ServiceUnit::new(unit!("subject.service")).with_command(Phase::Start, Command::new(path!("/bin/true")))
}

/// systemd's own list, without the keys that have a method of `ServiceUnit`.
fn directives(node: &Node) -> Vec<(Section, String)> {
    let (mut section, mut found) = (None, Vec::new());
    for line in node.run(["/usr/lib/systemd/systemd", "--dump-configuration-items"]).lines() {
        match line.split_once('=') {
            Some((key, _)) => found.extend(section.map(|section| (section, key.to_owned()))),
            None => {
                let sections = [Section::Unit, Section::Service, Section::Install];
                section = sections.into_iter().find(|section| line == format!("[{section:?}]"));
            }
        }
    }
    found.retain(|(section, key)| refusal(*section, key, "") != Some("setting-clash"));
    assert!(found.len() > 300, "{found:?}");
    found
}

fn refusal(section: Section, key: &str, value: &str) -> Option<&'static str> {
    Some(unit().with_setting(section, key, value).render().err()?.diagnostics()[0].code())
}

#[test]
fn every_directive_of_systemd_is_known() {
    struct Subject(ServiceUnit);
    impl Component for Subject {
        const FACTS: Facts = Facts::role(&[]);

        fn plan_host(&self, context: &mut HostContext<'_>) {
            context.add_service(self.0.clone());
        }
    }
    #[derive(NodeRole)]
    struct Worker {
        subject: Subject,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Lab {
        workers: Nodes<Worker>,
    }
    let all = directives(&Node::boot("w1")).into_iter();
    let subject = Subject(all.fold(unit(), |unit, (section, key)| unit.with_setting(section, key, "")));
    let planned = Lab { workers: Worker { subject }.on([clusters::host()]) }.plan();
    assert_eq!(planned.err().map(|error| error.to_string()), None);
}

#[test]
fn systemd_reports_each_value_that_is_refused() {
    let node = Node::boot("w1");
    let (folder, mut refused) = (tempfile::tempdir().unwrap(), Vec::new());
    // systemd reads `[Install]` only when a unit is enabled.
    for (section, key) in directives(&node).into_iter().filter(|(section, _)| *section != Section::Install) {
        for value in VALUES.iter().filter(|value| refusal(section, &key, value).is_some()) {
            let name = format!("case{}.service", refused.len());
            let text = format!("[{section:?}]\n{key}={value}\n[Service]\nExecStart=/bin/true\n");
            std::fs::write(folder.path().join(&name), text).unwrap();
            refused.push((name, format!("{key}={value}")));
        }
    }
    node.copy_in(folder.path(), "/srv/units");
    let report = node.attempt(["sh", "-c", "systemd-analyze verify --man=no /srv/units/*"]).stderr;
    let passed = refused.iter().filter(|(name, _)| !report.contains(&format!("/{name}:2: ")));
    // It drops a capability that it does not know without a word.
    let passed = passed.filter(|(_, setting)| !setting.contains("Capabilit"));
    assert!(refused.len() > 2000);
    assert_eq!(Vec::from_iter(passed.map(|(_, setting)| setting.as_str())), [""; 0]);
}
