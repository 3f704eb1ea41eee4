//! The components of `tests/extension`, which use only the public API.

use calico_dsl::Error;
use calico_dsl::format::systemd::Phase;
use calico_dsl::prelude::*;
use calico_dsl_extension::{Monitoring, Probe};
use serde_json::{Value, json};

use super::{assert_refused, codes, w1};

#[derive(Component)]
enum Runtime {
    Containerd(Containerd),
    Podman(Podman),
}

#[derive(NodeRole)]
struct Worker {
    runtime: Runtime,
    probes: Vec<Probe>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Site {
    datastore: Etcd,
    monitoring: Monitoring,
    first: Nodes<Worker>,
    second: Nodes<Worker>,
}

fn planned(monitoring: Monitoring, probes: [usize; 2]) -> Result<Plan, Error> {
    let worker = |runtime, count| {
        Worker::builder().runtime(runtime).probes(vec![Probe::new(image!("example.com/probe:1")); count]).build()
    };
    Site::builder()
        .datastore(Etcd::on([endpoint!("10.0.0.11:2379")]).with_tls(EtcdTls::new(path!("/etc/etcd/tls/ca.pem"))))
        .monitoring(monitoring)
        .first(worker(Runtime::Containerd(Containerd::default()), probes[0]).on([w1()]))
        .second(worker(Runtime::Podman(Podman::default()), probes[1]).on([Host::new(name!("no"), ip!("fd00::12"))]))
        .build()
        .plan()
}

#[test]
fn a_container_gets_the_datastore_and_the_host_under_any_runtime() {
    let plan = planned(Monitoring::default().with_port(9000), [1, 1]).unwrap();
    for (host, own) in [
        (
            "w1",
            "/usr/bin/ctr NODENAME=w1 LISTEN=10.0.1.11:9000 type=bind,src=/etc/etcd/tls,dst=/etc/etcd/tls,options=rbind:ro",
        ),
        ("no", "/usr/bin/podman NODENAME=no LISTEN=[fd00::12]:9000 /etc/etcd/tls:/etc/etcd/tls:ro"),
    ] {
        let host = plan.host(host).unwrap();
        let argv = host.unit("datastore-probe.service").unwrap().commands(Phase::Start).next().unwrap().argv().unwrap();
        for word in
            own.split(' ').chain(["ETCD_ENDPOINTS=https://10.0.0.11:2379", "ETCD_CA_CERT_FILE=/etc/etcd/tls/ca.pem"])
        {
            assert!(argv.contains(&word), "{word} is not in {argv:?}");
        }
        assert_eq!(host.services(), [unit!("datastore-probe.service")]);
    }
}

#[test]
fn the_manifest_lists_the_hosts_that_have_the_component() {
    let plan = planned(Monitoring::default(), [0, 1]).unwrap();
    let manifest = plan.manifests().last().unwrap();
    assert!(manifest.file_name().ends_with("-probe-targets.yaml"));
    let map: Value = serde_saphyr::from_str(&manifest.render().unwrap()).unwrap();
    assert_eq!(map["data"], json!({ "no": "[fd00::12]:9321" }));
}

#[test]
fn its_rules_are_reported_like_ours() {
    assert!(codes(&planned(Monitoring::default(), [0, 0])).contains(&"monitoring-idle"));
    assert!(!codes(&planned(Monitoring::default(), [1, 0])).contains(&"monitoring-idle"));
    assert_refused(planned(Monitoring::default(), [2, 0]), "probe-twice", &["Worker.probes"]);
    let taken = planned(Monitoring::default().with_port(10250), [1, 1]);
    assert_refused(taken, "monitoring-port-taken", &["Site.monitoring", "10250", "choose another port"]);
}

#[test]
fn its_warnings_can_be_waived() {
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3", waive = ["monitoring-idle"])]
    struct Idle {
        monitoring: Monitoring,
    }
    assert!(Idle::builder().build().plan().unwrap().warnings().is_empty());
}
