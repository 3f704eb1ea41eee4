//! Hosts that are planned together get the same bytes as when each is planned alone.

use calico_dsl::format::systemd::{Phase, ServiceUnit};
use calico_dsl::format::{Argument, Command};
use calico_dsl::model::{Document, File, HostContext};
use calico_dsl::prelude::*;
use calico_dsl::rule::Facts;
use proptest::prelude::*;

use crate::support::{Sketch, host, hosts, parts, seeded, text};

fn assert_same_as_alone(plan: &Plan) {
    for rendered in plan.render() {
        let alone = plan.host(rendered.host().name()).unwrap();
        let expected: Vec<_> =
            alone.files().iter().map(|file| (file.path(), file.document().render().unwrap())).collect();
        assert_eq!(rendered.files().map(|(path, text)| (path, text.to_owned())).collect::<Vec<_>>(), expected);
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn spliced_files_equal_planned_ones(shapes in prop::collection::vec((0..8_u8, "no|null|1e3|[a-z0-9]{1,9}"), 24)) {
        let mut names = std::collections::BTreeSet::new();
        let all = (1..).zip(shapes).filter(|(_, (_, name))| names.insert(name.clone())).map(|(number, (shape, name))| {
            let host = host(number).with_name(name.parse().unwrap());
            match shape {
                0 | 1 => host.with_address([0xfd00, 0, 0, 0, 0, 0, 0, number].into()).with_as_number(u32::from(number)),
                2 | 3 => host.with_subnet(cidr!("10.0.1.0/24")).with_router_id([1, 1, 1, number as u8].into()),
                4 | 5 => host.with_label(if number % 2 == 0 { label!("rack=a") } else { label!("rack=b") }),
                _ => host,
            }
        });
        let own = |suffix| HostPath::per_host(path!("/etc/ssl/etcd"), "", suffix);
        let etcd = Etcd::on(hosts(1)).with_tls(EtcdTls::new(path!("/etc/calico/ca.pem")).with_client(own(""), own(" #key")));
        let role = parts![Docker::default(), CalicoNode::default(), Cni::default(), Calicoctl::default().with_network_environment(), Kubelet::default()];
        assert_same_as_alone(&Sketch::new("3.32").with(etcd).with(Bird::default()).role(role, all).planned());
    }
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
    let error = plan(9).unwrap_err();
    let found: Vec<_> = error
        .diagnostics()
        .iter()
        .map(|each| (each.code(), each.host().unwrap().as_str(), each.other_hosts()))
        .collect();
    assert_eq!(found, [("undefined-variable", "w5", 0)]);
}
