//! The forms of struct that the derives accept, and what `plan()` judges that the compiler cannot.

#![deny(warnings, missing_docs)]

use calico_dsl::model::{Document, HostContext};
use calico_dsl::prelude::*;
use calico_dsl::rule::Facts;

use crate::support::{host, hosts, text};

type Agent = CalicoNode;

#[derive(Component)]
enum Runtime {
    Containerd(Containerd),
    Docker(Docker),
}

/// A role with one of every form of field.
#[derive(NodeRole)]
pub struct Worker<R = Containerd> {
    /// Carried over to the setter.
    runtime: R,
    r#type: Agent,
    ctl: Option<calico_dsl::calico::Calicoctl>,
    #[cfg(any())]
    second_runtime: Docker,
    #[cfg(test)]
    cni: Cni,
}

#[derive(NodeRole)]
struct Bare;

#[derive(Cluster)]
#[cluster(calico = "v3.32.1", kubernetes = "1.34.3", waive = ["default-pool"])]
struct Mixed {
    datastore: Etcd,
    second_backend: Option<PolicyOnly>,
    backend: Bird,
    workers: Nodes<Worker<Runtime>>,
    others: Option<Nodes<Bare>>,
}

fn mixed(second_backend: Option<PolicyOnly>) -> Mixed {
    let worker = |runtime| Worker::builder().runtime(runtime).ctl(None).build();
    let workers = worker(Runtime::Containerd(Containerd::default()))
        .on([host(1)])
        .and(worker(Runtime::Docker(Docker::default())).on([host(2)]));
    let others = Some(Bare::builder().build().on([host(3)]));
    Mixed::builder()
        .workers(workers)
        .others(others)
        .second_backend(second_backend)
        .datastore(Etcd::on(hosts(1)))
        .build()
}

#[test]
fn an_enum_chooses_the_runtime_for_each_host() {
    let plan = mixed(None).plan().unwrap();
    assert!(text(&plan, "w1", "calico-node.service").contains("ExecStart=/usr/bin/ctr run"));
    assert!(text(&plan, "w2", "calico-node.service").contains("docker-run.sh"));
    assert!(plan.host("w1").unwrap().file("/etc/calico/calicoctl.cfg").is_none());
    assert!(plan.host("w3").unwrap().files().is_empty());
    assert_eq!(plan.warnings(), [], "the one warning is waived");
}

#[test]
fn an_option_that_is_set_is_judged_by_the_plan() {
    let error = mixed(Some(PolicyOnly::default())).plan().unwrap_err();
    let found: Vec<_> = error.diagnostics().iter().map(|each| (each.code(), each.field())).collect();
    assert_eq!(found, [("two-backends", Some("Mixed.backend"))]);
}

/// A component that only changes another's unit, and tries to run a container.
struct Patient {
    runs_container: bool,
}

impl Component for Patient {
    const FACTS: Facts = Facts::role(&[]);

    fn amend_host(&self, context: &mut HostContext<'_>) {
        if let Some(Document::Unit(unit)) = context.document_mut(&path!("/etc/systemd/system/calico-node.service")) {
            *unit = unit.clone().with_open_file_limit(4096);
        }
        if self.runs_container {
            context.add_container(calico_dsl::format::container::Container::new(name!("extra"), image!("busybox:1")));
        }
    }
}

#[test]
fn a_component_amends_the_documents_of_others() {
    #[derive(NodeRole)]
    struct Amended {
        amendment: Patient,
        runtime: Podman,
        node: CalicoNode,
    }
    #[derive(Cluster)]
    #[cluster(calico = "3.3.7", kubernetes = "1.12.0")]
    struct Small {
        datastore: Etcd,
        backend: Bird,
        nodes: Nodes<Amended>,
    }
    let nodes = Amended::builder().amendment(Patient { runs_container: false }).build().on(hosts(4));
    let plan = Small::builder().datastore(Etcd::on(hosts(1))).nodes(nodes).build().plan().unwrap();
    assert!(text(&plan, "w4", "calico-node.service").contains("\nLimitNOFILE=4096\n"));
}

#[test]
fn a_cluster_without_calico_needs_no_calico_version() {
    #[derive(NodeRole)]
    struct Lone {
        part: Patient,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Plain {
        nodes: Nodes<Lone>,
    }
    let plan = |runs_container| Plain { nodes: Lone { part: Patient { runs_container } }.on(hosts(2)) }.plan();
    assert_eq!(plan(false).unwrap().hosts().len(), 2);
    assert_eq!(plan(true).unwrap_err().diagnostics()[0].code(), "container-needs-runtime");
}
