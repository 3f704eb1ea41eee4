//! The units, files and containers of a component that is written by hand.

use std::num::NonZeroU32;

use calico_dsl::Error;
use calico_dsl::format::Command;
use calico_dsl::format::container::{Container, Launcher};
use calico_dsl::format::systemd::{Phase, Relation, Section, ServiceUnit};
use calico_dsl::model::{Document, File, HostContext};
use calico_dsl::prelude::*;

use super::{plan, refused};
use crate::support::{Custom, Sketch, hosts, parts};

fn custom(add: fn(&mut HostContext<'_>)) -> Result<Plan, Error> {
    plan(Containerd::new(), Custom(add))
}

fn unit() -> ServiceUnit {
    let start = Command::new(path!("/usr/sbin/haproxy")).with_arguments(["-f", "/etc/haproxy/haproxy.cfg"]);
    ServiceUnit::new(unit!("haproxy.service")).with_command(Phase::Start, start)
}

fn file(path: &str) -> File {
    File::new(path.parse().unwrap(), Document::Text(String::new()))
}

fn container(mounted: &str) -> Container {
    Container::new(name!("haproxy"), image!("haproxy:3.2")).with_mount(Mount::read_only(mounted.parse().unwrap()))
}

#[test]
fn a_setting_that_systemd_would_ignore_is_refused_with_what_to_write() {
    for (section, key, value, advice) in [
        (Section::Service, "MemoryMaxx", "1G", "write `MemoryMax`"),
        (Section::Service, "user", "haproxy", "write `User`"),
        (Section::Unit, "User", "haproxy", "belongs in `Section::Service`"),
        (Section::Service, "StartLimitIntervalSec", "0", "belongs in `Section::Unit`"),
        (Section::Service, "ProtectSystem", "stict", "`full`, `strict`"),
        (Section::Service, "MemoryMax", "1Gi", "`1G`"),
        (Section::Service, "CPUQuota", "500m", "`50%`"),
        (Section::Service, "TimeoutStopSec", "30 secs", "`30s`"),
        (Section::Service, "AmbientCapabilities", "NET_ADMIN", "`CAP_NET_ADMIN`"),
        (Section::Service, "ReadWritePaths", "/a b", "absolute"),
        (Section::Unit, "BindsTo", "docker", "`network.target`"),
    ] {
        let error = unit().with_setting(section, key, value).render().unwrap_err();
        assert!(error.diagnostics()[0].code() == "unit-directive" && error.to_string().contains(advice), "{error}");
    }
    refused(
        custom(|it| it.add_service(unit().with_setting(Section::Service, "Sandbox", "yes"))),
        "unit-directive-unknown",
    );
    custom(|it| it.add_service(unit().with_setting(Section::Service, "X-Team", "web"))).unwrap();
}

#[test]
fn a_share_keeps_its_one_percent_sign() {
    let limited =
        unit().with_cpu_limit(NonZeroU32::new(50).unwrap()).with_setting(Section::Service, "MemoryHigh", "9.5%");
    let text = limited.with_setting(Section::Service, "SyslogIdentifier", "5%").render().unwrap();
    assert!(text.ends_with("CPUQuota=50%\nMemoryHigh=9.5%\nSyslogIdentifier=5%%\n"), "{text}");
}

#[test]
fn a_name_that_was_meant_to_match_is_refused() {
    let restarting = custom(|context| {
        context.add_service(unit());
        context.add_file(file("/etc/haproxy/errors").restarting(unit!("haprxy.service")));
    });
    assert!(refused(restarting, "unit-misspelt").contains("the plan has `haproxy.service`"));
    refused(
        custom(|it| it.add_service(unit().with_relation(Relation::After, unit!("contianerd.service")))),
        "unit-misspelt",
    );
    custom(|it| it.add_file(file("/etc/chrony.conf").restarting(unit!("chrony.service")))).unwrap();

    let mounting = custom(|context| {
        context.add_file(file("/etc/haproxy/haproxy.cfg").restarting(unit!("haproxy.service")));
        context.add_container(container("/etc/haproxy/haproxy.conf"));
    });
    assert!(refused(mounting, "mount-misspelt").contains("the plan writes `/etc/haproxy/haproxy.cfg`"));
}

#[test]
fn a_file_restarts_the_service_that_mounts_or_names_it() {
    const CONFIG: &str = "/etc/haproxy/haproxy.cfg";
    let restarts = |plan: Result<Plan, Error>| plan.unwrap().host("w1").unwrap().file(CONFIG).unwrap().restarts().len();
    let beside = |reader| plan(Containerd::new(), vec![Custom(|it| it.add_file(file(CONFIG))), Custom(reader)]);
    assert_eq!(restarts(beside(|it| it.add_container(container(CONFIG)))), 1);
    assert_eq!(restarts(beside(|it| it.add_container(container("/etc/haproxy")))), 1);
    assert_eq!(restarts(beside(|it| it.add_service(unit()))), 1);
    assert_eq!(restarts(beside(|it| it.add_container(container("/srv")))), 0);

    // Another field's container that sees all of `/etc`.
    let watcher = super::Pair { first: Containerd::new(), second: Custom(|it| it.add_container(container("/etc"))) };
    assert_eq!(restarts(plan(watcher, Custom(|it| it.add_file(file(CONFIG))))), 0);
}

#[test]
fn a_cni_file_that_sorts_before_calico_s_is_refused() {
    let with = |add| parts![Containerd::new(), CalicoNode::new(), Cni::new(), Custom(add)];
    let beside_units = |add| Sketch::bird("3.32").role(with(add), hosts(3)).plan().err().map(|it| it.to_string());
    let shadows = |add| beside_units(add).is_some_and(|error| error.contains("cni-file-shadows-calico"));
    assert!(shadows(|it| it.add_file(file("/etc/cni/net.d/00-multus.conf"))));
    assert!(shadows(|it| it.add_file(file("/etc/cni/net.d/10-calico.conf"))));
    assert!(!shadows(|it| it.add_file(file("/etc/cni/net.d/99-loopback.conf"))));
    assert!(!shadows(|it| it.add_file(file("/etc/cni/net.d/00-notes.txt"))));

    let beside_pods = Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(SelfHosted::new());
    let role = parts![Custom(|it| it.add_file(file("/etc/cni/net.d/05-cilium.conflist")))];
    let error = beside_pods.role(role, hosts(3)).plan().unwrap_err();
    assert!(error.diagnostics().iter().any(|finding| finding.code() == "cni-file-shadows-calico"));
}

#[test]
fn ctr_is_told_each_capability_to_drop() {
    let confined = container("/srv").with_capabilities([capability!("NET_ADMIN"), capability!("KILL")]);
    let run = Launcher::ctr().run(&confined.with_read_only_root(true)).unwrap();
    let argv = run.argv().unwrap();
    assert_eq!(argv.iter().filter(|word| word.starts_with("--cap-drop=CAP_")).count(), 13);
    assert!(argv.contains(&"--cap-add=CAP_NET_ADMIN") && argv.contains(&"--read-only"));
    assert!(!argv.contains(&"--cap-drop=CAP_KILL"));
}

#[test]
fn no_unit_of_an_example_holds_shell_and_each_script_is_planned() {
    for example in calico_dsl_examples::ALL {
        for host in example.plan(None).unwrap().render() {
            for (path, unit) in host.files().filter(|(path, _)| path.as_str().ends_with(".service")) {
                assert!(!unit.contains("/bin/sh -c") && !unit.contains("$$"), "{path}: {unit}");
                let words = unit.split([' ', '=', '\n']).filter(|word| word.starts_with("/etc/calico-dsl/"));
                words.for_each(|script| assert!(host.files().any(|(path, _)| path.as_str() == script), "{script}"));
            }
        }
    }
}
