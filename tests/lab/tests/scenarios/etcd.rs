//! etcd with client TLS accepts each of Calico's clients with nothing but what we tell that client.
//!
//! The unit of Calico 3.32 is tried under each runtime in `runtimes`.

use calico_dsl::prelude::*;
use calico_dsl_lab::stand_in::Record;
use calico_dsl_lab::{Node, Registry, StandInImage, cni};

use crate::support::clusters::{self, NAME, Runtime};
use crate::support::datastore::{self, ClientFile};
use crate::support::output::Output;
use crate::support::service::Service;
use crate::support::{awkward, worker};

#[test]
fn v3_accepts_the_cni_file_and_calicoctl() {
    let node = clusters::machine(Node::boot);
    datastore::start(&node);
    for tls in [datastore::files_per_host(), datastore::one_file()] {
        let etcd = Etcd::on(datastore::members()).with_tls(tls);
        Output::of(&clusters::current(Runtime::containerd(), CalicoNode::default(), etcd)).install(NAME, &node);
        for file in ClientFile::ALL {
            assert_eq!(file.connect(&node), Ok(()), "{file:?}");
        }
    }
}

#[test]
fn v2_accepts_the_unit_the_cni_file_and_calicoctl_of_calico_2() {
    let node = clusters::machine(Node::boot);
    datastore::start(&node);
    let plan = clusters::oldest(EtcdV2::on(datastore::members()).with_tls(datastore::one_file()));
    let service = Service::install(&node, &Registry::start(&node), &plan, &datastore::client_image());
    let run = service.launch("start").unwrap();
    assert_eq!(run.environment["DATASTORE_TYPE"], "etcdv2");
    datastore::verdict(&run.probed).unwrap();
    service.check(&run).unwrap();
    for file in ClientFile::ALL {
        assert_eq!(file.connect(&node), Ok(()), "{file:?}");
    }
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    kubelet: Kubelet,
    node: CalicoNode,
    cni: Cni,
}

/// The controller must run on a control-plane host too.
fn workers() -> Nodes<Worker> {
    let kubelet = worker::kubelet().with_taint(taint!("node-role.kubernetes.io/control-plane:NoSchedule"));
    Worker::builder().kubelet(kubelet).build().on([clusters::host()])
}

macro_rules! with_controller {
    ($calico:literal, $tls:expr, $controller:expr) => {{
        #[derive(Cluster)]
        #[cluster(calico = $calico, kubernetes = "1.34.3", waive = ["kubelet-no-dns"])]
        struct Lab {
            registry: calico_dsl::prelude::Registry,
            datastore: Etcd,
            backend: Bird,
            policy: PolicyController,
            workers: Nodes<Worker>,
        }
        let etcd = Etcd::on(datastore::members()).with_tls($tls);
        let cluster = Lab::builder().registry(clusters::registry()).datastore(etcd).policy($controller);
        cluster.workers(workers()).build().plan().unwrap()
    }};
}

#[test]
fn v3_accepts_the_controller_as_its_own_user_in_its_own_namespace() {
    // The kubelet has its own syntax in a pod's variables, which these strings try on the way.
    let texts = awkward::strings(150);
    let pod = texts.iter().enumerate().fold(PodSettings::new().with_env(var!("X"), "expanded"), |pod, (at, text)| {
        pod.with_env(format!("EXTRA_{at}").parse().unwrap(), text.as_str())
    });
    let controller = PolicyController::default().with_namespace(name!("calico")).with_pod(pod);
    let plan = with_controller!("3.32.1", datastore::files_per_host(), controller);
    let run = run_controller(&plan, "v3.32.1", datastore::client_image().user("999"));
    assert_eq!(run.user, 999);
    datastore::verdict(&run.probed).unwrap();
    for (at, text) in texts.iter().enumerate() {
        assert_eq!(&run.environment[&format!("EXTRA_{at}")], text);
    }
}

#[test]
fn v3_accepts_the_old_controller_with_the_hosts_own_files() {
    let plan = with_controller!("3.3.7", datastore::one_file(), PolicyController::default());
    let run = run_controller(&plan, "v3.3.7", datastore::client_image());
    assert!(run.mounts["/var/lib/etcd-client"].read_only);
    datastore::verdict(&run.probed).unwrap();
}

/// Has a real scheduler and kubelet run the planned Deployment until it is available.
fn run_controller(plan: &Plan, tag: &str, image: StandInImage) -> Record {
    let node = clusters::machine(Node::boot_for_kubelet);
    datastore::start(&node);
    cni::install(&node);
    let image = image.file("/usr/bin/check-status", "#!/bin/sh\n", 0o755);
    Registry::start(&node).push(&format!("calico/kube-controllers:{tag}"), &image);
    let output = Output::of(plan);
    let plane = worker::start(&node, &output);
    output.apply(&plane, NAME).unwrap();
    worker::await_condition(&node, &plane, &["deployment", "--all", "--all-namespaces", "--for=condition=Available"]);
    worker::first_run(&node, &plane, "calico-kube-controllers")
}
