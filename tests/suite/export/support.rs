//! A cluster to export, and ways to read the result.

use std::fs;

use calico_dsl::model::HostContext;
use calico_dsl::output::WriteReport;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl::rule::Facts;
use serde_json::Value;
use tempfile::TempDir;

/// A component that a function stands for.
pub struct Extra(pub fn(&mut HostContext<'_>));

impl Component for Extra {
    const FACTS: Facts = Facts::role(&[]);

    fn plan_host(&self, context: &mut HostContext<'_>) {
        self.0(context);
    }
}

#[derive(NodeRole)]
pub struct Master {
    pub runtime: Containerd,
    pub node: CalicoNode,
    pub reflector: Option<RouteReflector>,
    pub ctl: Option<Calicoctl>,
    pub addons: Option<Addons>,
}

#[derive(NodeRole)]
pub struct Worker {
    pub runtime: Containerd,
    pub node: CalicoNode,
    pub cni: Cni,
    pub extra: Option<Extra>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
pub struct Site {
    pub datastore: Etcd,
    pub backend: Bird,
    pub pool: IpPool<Ipip>,
    pub policy: PolicyController,
    pub peers: Vec<BgpPeer>,
    pub manifests: Vec<Manifest>,
    pub masters: Nodes<Master>,
    pub workers: Nodes<Worker>,
}

pub fn master() -> Master {
    let (ctl, addons) = (Some(Calicoctl::default()), Some(Addons::default()));
    Master { runtime: Containerd::default(), node: CalicoNode::default(), reflector: None, ctl, addons }
}

pub fn worker() -> Worker {
    Worker { runtime: Containerd::default(), node: CalicoNode::default(), cni: Cni::default(), extra: None }
}

/// `cp1` and `cp2`, out of order.
pub fn masters() -> [Host; 2] {
    [Host::new(name!("cp2"), ip!("10.0.0.12")), Host::new(name!("cp1"), ip!("10.0.0.11"))]
}

/// `w1`, `w2` and so on.
pub fn workers(count: u8) -> Vec<Host> {
    (1..=count).map(|number| Host::new(format!("w{number}").parse().unwrap(), [10, 0, 1, number].into())).collect()
}

pub fn site() -> Site {
    let own = |suffix| HostPath::per_host(path!("/etc/ssl/etcd"), "node-", suffix);
    Site {
        datastore: Etcd::on(masters())
            .with_tls(EtcdTls::new(path!("/etc/ssl/etcd/ca.pem")).with_client(own(".pem"), own("-key.pem"))),
        backend: Bird::default(),
        pool: IpPool::new(cidr!("10.244.0.0/16")),
        policy: PolicyController::default(),
        peers: Vec::new(),
        manifests: Vec::new(),
        masters: master().on(masters()),
        workers: worker().on(workers(3)),
    }
}

pub struct Export {
    pub directory: TempDir,
    pub report: WriteReport,
}

impl Export {
    #[track_caller]
    pub fn new(cluster: &impl Cluster, engine: Engine) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let report = cluster.plan().unwrap().export(engine, directory.path()).unwrap();
        Self { directory, report }
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.directory.path().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path)).unwrap()
    }

    /// A host's steps in an export for Ansible.
    #[track_caller]
    pub fn steps(&self, host: &str) -> Vec<Value> {
        serde_json::from_value(self.json(&format!("files/{host}/host.json"))["steps"].take()).unwrap()
    }

    /// What the host's first step with that method and path is given.
    #[track_caller]
    pub fn step(&self, host: &str, method: &str, path: Option<&str>) -> Value {
        let is_wanted = |step: &Value| step["do"] == method && step["with"]["path"].as_str() == path;
        self.steps(host).into_iter().find(is_wanted).unwrap()["with"].take()
    }

    /// What the host's record lists.
    #[track_caller]
    pub fn record(&self, host: &str) -> Value {
        serde_json::from_str(self.step(host, "retire", None)["record"].as_str().unwrap()).unwrap()
    }

    pub fn warnings(&self) -> Vec<&'static str> {
        self.report.warnings().iter().map(|warning| warning.code()).collect()
    }
}

/// Asserts that names with these beginnings come in this order.
#[track_caller]
pub fn assert_in_order(names: &[String], beginnings: &[&str]) {
    let mut rest = names.iter();
    for beginning in beginnings {
        assert!(rest.any(|name| name.starts_with(beginning)), "`{beginning}` is out of place in {names:#?}");
    }
}
