//! Hosts that are planned together get the same bytes and findings as when each is planned alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use calico_dsl::format::systemd::{Phase, ServiceUnit};
use calico_dsl::format::{Argument, Command};
use calico_dsl::model::{Document, File, HostContext, SetupStep};
use calico_dsl::output::Tree;
use calico_dsl::prelude::*;
use calico_dsl::rule::{Diagnostic, Facts, Rule};
use proptest::prelude::*;

use crate::support::{Custom, RolePart, Sketch, host, hosts, parts, seeded, text};

fn assert_same_as_alone(plan: &Plan) {
    for rendered in plan.render() {
        let alone = plan.host(rendered.host().name()).unwrap();
        let expected: Vec<_> =
            alone.files().iter().map(|file| (file.path(), file.document().render().unwrap())).collect();
        assert_eq!(rendered.files().map(|(path, text)| (path, text.to_owned())).collect::<Vec<_>>(), expected);
    }
}

/// Adds nothing, but has every component planned for each host.
const ALONE: Custom = Custom(|context| _ = context.document_mut(&path!("/nothing")));

/// Does one of the things that could tie it to the components that are planned together, by the host's last character.
const READER: Custom = Custom(|context| {
    static ODD: Rule = Rule::warning("odd-host", "the host is odd", "waive this");
    let name = context.host().name().as_str();
    let note = |path: &str| File::new(path.parse().unwrap(), Document::Text(name.to_uppercase()));
    let step = SetupStep::new(Command::new(path!("/bin/true")), path!("/run/own"));
    let node = ServiceUnit::new(unit!("calico-node.service"));
    match name.as_bytes()[name.len() - 1] % 12 {
        0 | 1 => context.add_file(note(&format!("/etc/calico/{name:.9}.note"))),
        2 => context.add_drop_in(
            node.with_environment_file(path!("/etc/calico/network-environment")).into_drop_in(name!("own")),
        ),
        3 => context.add_setup_step(step),
        4 => context.report(&ODD, ""),
        5 => context.add_file(note("/etc/calico/calicoctl.cfg")),
        6 => context.add_file(note("/opt/cni")),
        7 => {
            if let Some(document) = context.document_mut(&path!("/etc/cni/net.d/10-calico.conflist")) {
                *document = Document::Text(document.render().unwrap_or_default().to_uppercase());
            }
        }
        _ => context.add_file(note("/etc/note")),
    }
});

/// Has a setup step and a warning, whose order with those of [`READER`] must hold.
const SHARED: Custom = Custom(|context| {
    static EVERYWHERE: Rule = Rule::warning("everywhere", "every host has this", "waive this");
    context.add_setup_step(SetupStep::new(Command::new(path!("/bin/true")), path!("/run/shared")));
    context.report(&EVERYWHERE, "");
});

/// The findings, after checking that they and every file are the same whether hosts are planned together or alone.
#[track_caller]
fn findings(cluster: &Sketch, role: Vec<RolePart>, hosts: Vec<Host>) -> Vec<Diagnostic> {
    let outcome = |role: Vec<RolePart>| match cluster.clone().role(role, hosts.clone()).plan() {
        Ok(plan) => {
            // The profile, which holds all but the texts, shows only in the debug form.
            (plan.warnings().to_vec(), plan.render().map(|host| format!("{host:?}")).collect())
        }
        Err(error) => (error.diagnostics().to_vec(), Vec::new()),
    };
    let (together, alone) = (outcome(role.clone()), outcome([role, parts![ALONE]].concat()));
    assert_eq!(together, alone);
    together.0
}

/// A cluster whose client certificate is `<directory>/<host><suffix>`.
fn with_certificates(directory: &str, suffix: &str) -> Sketch {
    let own = |suffix| HostPath::per_host(directory.parse().unwrap(), "", suffix);
    let tls = EtcdTls::new(path!("/etc/calico/ca.pem")).with_client(own(suffix), own(" #key"));
    Sketch::new("3.32")
        .with(Etcd::on([ip!("10.0.1.1")]).with_tls(tls))
        .with(Bird::default())
        .with(NoDefaultPools::default())
}

fn mounting(path: &str) -> CalicoNode {
    CalicoNode::default().with_mount(Mount::read_write(path.parse().unwrap()))
}

proptest! {
    #![proptest_config(seeded(48))]

    /// Names are short, so that they clash with the mount and sort on both sides of it. One may be near a path's limit.
    #[test]
    fn planning_together_equals_planning_alone(
        shapes in prop::collection::vec((0..12_u8, "no|null|1e3|ca|[p-w][1-3]|[a-z0-9]{1,9}"), 4..20),
        long in prop::option::weighted(0.4, ("[d-z]", 240..252_usize)),
        mounted in "[p-w][1-3]|zz",
        directory in "/etc/calico|/etc/ssl/etcd",
        suffix in r"|\.pem",
        has_kubelet: bool,
        has_reader: bool,
        has_shared: bool,
    ) {
        let long = long.map(|(letter, length)| (11, letter.repeat(length)));
        let mut names = std::collections::BTreeSet::new();
        let all = (1..).zip(shapes.into_iter().chain(long)).filter(|(_, (_, name))| names.insert(name.clone()));
        let all = all.map(|(number, (shape, name))| {
            let host = host(number).with_name(name.parse().unwrap());
            match shape {
                0 | 1 => host.with_address([0xfd00, 0, 0, 0, 0, 0, 0, number].into()).with_as_number(u32::from(number)),
                2 | 3 => host.with_subnet(cidr!("10.0.1.0/24")).with_router_id([1, 1, 1, number as u8].into()),
                4 | 5 => host.with_label(if number % 2 == 0 { label!("rack=a") } else { label!("rack=b") }),
                _ => host,
            }
        });
        let node = mounting(&format!("{directory}/{mounted}{suffix}"));
        let mut role = parts![Docker::default(), node, Cni::default(), Calicoctl::default().with_network_environment()];
        role.extend(has_kubelet.then(|| Kubelet::default().into()));
        role.extend(has_reader.then(|| READER.into()));
        role.extend(has_shared.then(|| SHARED.into()));
        findings(&with_certificates(&directory, &suffix), role, all.collect());
    }
}

#[test]
fn each_thing_that_a_reader_does_is_right_amid_hosts_that_are_spliced() {
    for last in 'a'..='l' {
        let names = ["w1h".to_owned(), format!("w2{last}"), "w3h".to_owned(), "w44h".to_owned()];
        let all: Vec<_> = names.iter().zip(1..).map(|(name, at)| host(at).with_name(name.parse().unwrap())).collect();
        let ctl = Calicoctl::default().with_network_environment();
        let role = parts![Containerd::default(), READER, CalicoNode::default(), Cni::default(), ctl, SHARED];
        findings(&with_certificates("/etc/ssl/etcd", ".pem"), role, all);
    }
}

#[test]
fn a_component_that_ignores_the_host_is_called_as_often_for_many_hosts_as_for_few() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let calls = |count| {
        let counting = Custom(|_| _ = CALLS.fetch_add(1, Ordering::Relaxed));
        let role = parts![Containerd::default(), CalicoNode::default(), counting, Custom(|context| _ = context.host())];
        let plan = with_certificates("/etc/ssl/etcd", ".pem").role(role, hosts(count)).planned();
        assert_eq!(plan.render().count(), usize::from(count));
        CALLS.swap(0, Ordering::Relaxed)
    };
    assert_eq!(calls(20), calls(200));
}

fn located(findings: &[Diagnostic]) -> Vec<(&str, &str, usize)> {
    findings.iter().map(|each| (each.code(), each.host().unwrap().as_str(), each.other_hosts())).collect()
}

#[test]
fn a_host_whose_file_clashes_with_a_mount_is_found_among_any_number() {
    for count in [3, 4, 9] {
        let role = parts![Containerd::default(), mounting("/etc/calico/w3.pem")];
        let found = findings(&with_certificates("/etc/calico", ".pem"), role, hosts(count));
        assert_eq!(located(&found), [("mount-clash", "w3", 0)]);
    }
}

#[test]
fn a_name_that_is_too_long_for_its_file_is_found_among_any_number() {
    let name = format!("w2{}", "x".repeat(250));
    for count in [1, 4, 9] {
        let all = [hosts(count), vec![host(99).with_name(name.parse().unwrap())]].concat();
        let role = parts![Containerd::default(), CalicoNode::default()];
        let found = findings(&with_certificates("/etc/ssl/etcd", ".pem"), role, all);
        assert_eq!(located(&found), [("bad-value", name.as_str(), 0)]);
    }
}

#[test]
fn mounts_are_sorted_by_each_host_s_own_name() {
    let all = ["t1", "t2", "t3", "v1"].into_iter().zip(1..).map(|(name, at)| host(at).with_name(name.parse().unwrap()));
    let role = parts![Containerd::default(), mounting("/etc/calico/u.pem")];
    assert_eq!(findings(&with_certificates("/etc/calico", ".pem"), role, all.collect()), []);
}

#[test]
fn text_that_looks_like_the_stand_in_stays_text() {
    for value in ["stand-in-7e5751ce.invalid", "251.252.253.254"] {
        let plan =
            Sketch::bird("3.32").workers_with(CalicoNode::default().with_env(var!("NOTE"), value), hosts(5)).planned();
        assert!(text(&plan, "w5", "calico-node.service").contains(&format!("NOTE={value} ")));
        assert_same_as_alone(&plan);
    }
}

/// Decides by the host's name, which no splicing could reproduce.
struct Picky;

impl Component for Picky {
    const FACTS: Facts = Facts::role(&[]);

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let name = context.host().name().as_str();
        context.add_file(File::new(path!("/etc/name"), Document::Text(name.to_uppercase())));
        let plain =
            ServiceUnit::new(unit!("plain.service")).with_command(Phase::Start, Command::new(path!("/bin/true")));
        context.add_service(plain);
        if name == "w5" {
            let start = Command::new(path!("/bin/echo")).with_argument(Argument::words(var!("UNSET")));
            context.add_service(ServiceUnit::new(unit!("echo.service")).with_command(Phase::Start, start));
        }
    }
}

#[test]
fn a_component_that_reads_the_host_is_planned_and_checked_for_each() {
    #[derive(NodeRole)]
    struct Role {
        picky: Picky,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Plain {
        nodes: Nodes<Role>,
    }
    let plan = |count| Plain { nodes: Role { picky: Picky }.on(hosts(count)) }.plan();
    assert_eq!(text(&plan(4).unwrap(), "w3", "/etc/name"), "W3");
    assert!(text(&plan(1).unwrap(), "w1", "plain.service").ends_with("WantedBy=multi-user.target\n"));
    assert_eq!(located(plan(9).unwrap_err().diagnostics()), [("undefined-variable", "w5", 0)]);
}

/// Stands for a component that reads a file which vanishes after `plan()`.
struct Fickle(Arc<AtomicBool>);

impl Component for Fickle {
    const FACTS: Facts = Facts::role(&[]);

    fn plan_host(&self, context: &mut HostContext<'_>) {
        static GONE: Rule = Rule::error("source-gone", "the source is gone", "restore it");
        if context.host().name().as_str() == "w2" && self.0.load(Ordering::Relaxed) {
            return context.report(&GONE, "");
        }
        context.add_file(File::new(path!("/etc/motd"), Document::Text("hello".into())));
    }
}

#[test]
fn an_error_that_comes_only_after_planning_fails_every_write() {
    #[derive(NodeRole)]
    struct Role {
        fickle: Fickle,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Plain {
        nodes: Nodes<Role>,
    }
    let (is_gone, folder) = (Arc::new(AtomicBool::new(false)), tempfile::tempdir().unwrap());
    let plan = Plain { nodes: Role { fickle: Fickle(is_gone.clone()) }.on(hosts(3)) }.plan().unwrap();
    let tree = Tree::new(&folder);
    tree.write(&plan).unwrap();

    is_gone.store(true, Ordering::Relaxed);
    let mut errors =
        vec![tree.write(&plan).unwrap_err(), tree.check(&plan).unwrap_err(), tree.diff(&plan).unwrap_err()];
    errors.extend(
        crate::support::HOST_ENGINES
            .iter()
            .map(|engine| plan.export(*engine, folder.path().join("export")).unwrap_err()),
    );
    for error in errors {
        assert_eq!(located(error.diagnostics()), [("source-gone", "w2", 0)]);
    }
    assert_eq!(plan.render().map(|host| host.errors().len()).collect::<Vec<_>>(), [0, 1, 0]);

    is_gone.store(false, Ordering::Relaxed);
    assert_eq!(tree.check(&plan).unwrap(), []);
}
