//! For the same pillar, our files mean what the Salt formula's do, or should have.
//!
//! Each test states the formula's result. `deliberately` applies the differences that `docs/other-tools.md` lists.

use std::collections::{BTreeMap, BTreeSet};

use calico_dsl::format::systemd::{Phase, Relation, Restart};
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Part, RolePart, Sketch, calicoctl, object, parts, text, tls};

const ONE: &str = "http://10.0.175.101:4001";
const THREE: &str = "http://10.0.175.101:4001,http://10.0.175.102:4001,http://10.0.175.103:4001";
const THREE_TLS: &str = "https://10.0.175.101:4001,https://10.0.175.102:4001,https://10.0.175.103:4001";
const PEM: &str = "/var/lib/etcd/etcd-client.pem";

fn members(count: u8) -> Vec<std::net::IpAddr> {
    (101..101 + count).map(|last| [10, 0, 175, last].into()).collect()
}

fn v2(count: u8) -> EtcdV2 {
    EtcdV2::on(members(count)).with_port(4001)
}

fn v3(count: u8) -> Etcd {
    Etcd::on(members(count)).with_port(4001)
}

fn split_tls() -> EtcdTls {
    EtcdTls::new(path!("/var/lib/etcd/ca.pem"))
        .with_client(path!("/var/lib/etcd/etcd-client.crt"), path!("/var/lib/etcd/etcd-client.key"))
}

fn node01() -> Host {
    Host::new(name!("node01"), ip!("10.0.175.111"))
}

fn sketch(line: &'static str, etcd: impl Into<Part>, role: Vec<RolePart>, host: Host) -> Sketch {
    Sketch::new(line).with(etcd).with(Bird::default()).role(role, [host])
}

/// What a `run` command starts.
#[derive(Debug, Default, PartialEq)]
struct Run {
    flags: BTreeSet<String>,
    env: BTreeMap<String, String>,
    /// `source:target:ro` or `:rw`.
    mounts: BTreeSet<String>,
    /// The image, and for ctr the id.
    tail: Vec<String>,
}

impl Run {
    /// Reads the unit's text as systemd and the launcher would. Nothing in these cases needs quoting.
    fn of(plan: &Plan, host: &str) -> Self {
        let unit = text(plan, host, "calico-node.service").replace("\\\n", " ");
        // That script only lifts the limit of open files.
        let unit = unit.replace("/bin/sh /etc/calico-dsl/docker-run.sh ", "");
        let starts: Vec<_> = unit.lines().filter_map(|line| line.strip_prefix("ExecStart=")).collect();
        assert_eq!(starts.len(), 1);
        assert!(
            unit.lines().all(|line| line.is_empty() || line.starts_with(|c: char| c == '[' || c.is_uppercase())),
            "an orphaned line"
        );
        let (mut run, mut words) = (Self::default(), starts[0].split_whitespace().skip(2));
        while let Some(word) = words.next() {
            match word {
                "-e" | "--env" => run = run.with_env(words.next().unwrap()),
                "-v" => run = run.with_mounts(words.next().unwrap()),
                "--mount" => {
                    let record = words
                        .next()
                        .unwrap()
                        .replace("type=bind,src=", "")
                        .replace(",dst=", ":")
                        .replace(",options=rbind", "");
                    run = run.with_mounts(&record);
                }
                _ if word.starts_with('-') => drop(run.flags.insert(word.to_owned())),
                _ => run.tail.push(word.to_owned()),
            }
        }
        run
    }

    fn new(flags: &str, tail: &str) -> Self {
        Self {
            flags: flags.split(' ').map(str::to_owned).collect(),
            tail: tail.split(' ').map(str::to_owned).collect(),
            ..Self::default()
        }
    }

    fn with_env(mut self, pairs: &str) -> Self {
        self.env.extend(
            pairs
                .split_whitespace()
                .map(|pair| pair.split_once('=').unwrap())
                .map(|(k, v)| (k.to_owned(), v.to_owned())),
        );
        self
    }

    fn with_mounts(mut self, mounts: &str) -> Self {
        self.mounts.extend(mounts.split_whitespace().map(|mount| match mount.split(':').collect::<Vec<_>>()[..] {
            [path] => format!("{path}:{path}:rw"),
            [source, target] => format!("{source}:{target}:rw"),
            _ => mount.to_owned(),
        }));
        self
    }

    fn deliberately(mut self, datastore: &str) -> Self {
        self.env.retain(|key, value| !(key == "AS" && value == "64512" || value.is_empty()));
        self.env
            .values_mut()
            .filter(|value| ["True", "False"].contains(&value.as_str()))
            .for_each(|value| value.make_ascii_lowercase());
        if let Some(name) = self.env.remove("HOSTNAME") {
            self.env.insert("NODENAME".to_owned(), name);
        }
        for (key, value) in [
            ("CALICO_NETWORKING_BACKEND", "bird"),
            ("CALICO_STARTUP_LOGLEVEL", "INFO"),
            ("CLUSTER_TYPE", "k8s,bgp"),
            ("DATASTORE_TYPE", datastore),
        ] {
            self.env.entry(key.to_owned()).or_insert(value.to_owned());
        }
        if self.flags.contains("--net-host") {
            self.flags.insert("--runc-binary=/etc/calico-dsl/runc.sh".to_owned());
        }
        assert!(self.mounts.remove("/lib/modules:/lib/modules:rw"));
        let plugins = if self.env["CALICO_LIBNETWORK_ENABLED"] == "true" { "/run/docker/plugins" } else { "" };
        self.with_mounts("/lib/modules:/lib/modules:ro /run/xtables.lock /var/lib/calico").with_mounts(plugins)
    }
}

const CERTIFICATES: &str = "/var/lib/etcd:/var/lib/etcd:ro";
const SPLIT_TLS: &str = "ETCD_CA_CERT_FILE=/var/lib/etcd/ca.pem ETCD_CERT_FILE=/var/lib/etcd/etcd-client.crt ETCD_KEY_FILE=/var/lib/etcd/etcd-client.key";

fn formula_ctr(endpoints: &str) -> Run {
    Run::new("--net-host --privileged", "docker.io/calico/node:v3.1.3 calico-node")
        .with_env("NODENAME=node01 IP=10.0.175.111 AS=64512 NO_DEFAULT_POOLS=False CALICO_STARTUP_LOGLEVEL=INFO")
        .with_env(&format!("CLUSTER_TYPE=k8s,bgp CALICO_LIBNETWORK_ENABLED=False ETCD_ENDPOINTS={endpoints}"))
        .with_mounts("/lib/modules /var/lib/calico /var/log/calico /var/run/calico")
}

fn ctr(etcd: Etcd, node: CalicoNode, host: Host) -> Sketch {
    sketch("3.1", etcd, parts![Containerd::default(), node.with_image(image!("docker.io/calico/node:v3.1.3"))], host)
}

fn commands(plan: &Plan, phase: Phase) -> Vec<String> {
    let host = plan.host("node01").unwrap();
    let line = |command: &calico_dsl::format::Command| {
        ["", "-"][usize::from(command.ignores_failure())].to_owned() + &command.argv().unwrap().join(" ")
    };
    host.unit("calico-node.service").unwrap().commands(phase).map(line).collect()
}

fn assert_frame(plan: &Plan, daemon: &str) {
    let host = plan.host("node01").unwrap();
    let unit = host.unit("calico-node.service").unwrap();
    let related = |relation| unit.related(relation).map(|unit| unit.as_str()).collect::<Vec<_>>();
    assert_eq!(
        [Relation::After, Relation::Requires, Relation::WantedBy].map(related),
        [[daemon], [daemon], ["multi-user.target"]]
    );
    assert_eq!(unit.restart(), Some((Restart::Always, std::time::Duration::from_secs(10))));
    assert_eq!(
        host.file("/etc/systemd/system/calico-node.service").unwrap().restarts(),
        [unit!("calico-node.service")]
    );
}

#[test]
fn ctr_plain() {
    let plan = ctr(v3(1), CalicoNode::default(), node01()).planned();
    assert_eq!(Run::of(&plan, "node01"), formula_ctr(ONE).deliberately("etcdv3"));
    assert_frame(&plan, "containerd.service");
    let clean_up = ["-/usr/bin/ctr t delete -f calico-node", "-/usr/bin/ctr c rm calico-node"];
    let rest = [
        "-/bin/mkdir -p /lib/modules /var/run/calico /var/lib/calico /var/log/calico",
        "-/bin/touch /run/xtables.lock",
    ];
    let before = commands(&plan, Phase::StartPre);
    assert!(before[..2] == clean_up && before[3..] == rest, "{before:?}");
    assert!(before[2].ends_with(" images pull --hosts-dir=/etc/containerd/certs.d docker.io/calico/node:v3.1.3"));
    assert_eq!(commands(&plan, Phase::StopPost), clean_up);
    assert!(commands(&plan, Phase::Stop).is_empty());
}

#[test]
fn ctr_all_options() {
    let node = CalicoNode::default().with_metrics_port(9191).with_libnetwork().with_log_level(LogLevel::Debug);
    let plan = ctr(v3(3).with_tls(split_tls()), node, node01().with_as_number(4_200_000_000))
        .with(NoDefaultPools::default())
        .planned();
    let formula = formula_ctr(THREE_TLS)
        .with_env("CALICO_NETWORKING_BACKEND=bird AS=4200000000 NO_DEFAULT_POOLS=True CALICO_STARTUP_LOGLEVEL=DEBUG")
        .with_env("CALICO_LIBNETWORK_ENABLED=True FELIX_PROMETHEUSMETRICSENABLED=true FELIX_PROMETHEUSMETRICSPORT=9191")
        .with_env(SPLIT_TLS)
        .with_mounts(CERTIFICATES);
    assert_eq!(Run::of(&plan, "node01"), formula.deliberately("etcdv3"));
}

#[test]
fn ctr_extra_volumes() {
    let node = CalicoNode::default()
        .with_metrics_port(9091)
        .with_mount(Mount::read_only(path!("/etc/calico/confd")))
        .with_mount(Mount::read_write(path!("/srv/bird")).at(path!("/var/lib/bird")));
    let right = formula_ctr(THREE)
        .with_env("FELIX_PROMETHEUSMETRICSENABLED=true FELIX_PROMETHEUSMETRICSPORT=9091")
        .with_mounts("/etc/calico/confd:/etc/calico/confd:ro /srv/bird:/var/lib/bird");
    assert_eq!(Run::of(&ctr(v3(3), node, node01()).planned(), "node01"), right.deliberately("etcdv3"));
}

#[test]
fn ctr_ipv6_etcd() {
    let etcd = Etcd::on([ip!("fd00:175::101")]).with_port(4001).with_tls(split_tls());
    let unit = text(&ctr(etcd.clone(), CalicoNode::default(), node01()).planned(), "node01", "calico-node.service");
    assert!(!unit.split("ExecStart=").nth(1).unwrap().contains('"'), "the reader above takes words as they stand");
    let right = formula_ctr("https://[fd00:175::101]:4001").with_env(SPLIT_TLS).with_mounts(CERTIFICATES);
    assert_eq!(Run::of(&ctr(etcd, CalicoNode::default(), node01()).planned(), "node01"), right.deliberately("etcdv3"));
}

/// The formula's default image is `latest`. Ours follows from the version.
const NODE_2_1: &str = "quay.io/calico/node:v1.1.3";

fn formula_docker(endpoints: &str, image: &str) -> Run {
    Run::new("--net=host --privileged --name=calico-node", image)
        .with_env("HOSTNAME=node01 IP=10.0.175.111 IP6= AS=64512 NO_DEFAULT_POOLS=False CALICO_LIBNETWORK_ENABLED=True")
        .with_env(&format!("ETCD_ENDPOINTS={endpoints}"))
        .with_mounts("/lib/modules /run/docker/plugins /var/log/calico /var/run/calico")
}

fn docker(etcd: EtcdV2, node: CalicoNode, host: Host) -> Sketch {
    sketch("2.1", etcd, parts![Docker::default(), node.with_libnetwork()], host)
}

#[test]
fn docker_backend() {
    let plan = docker(v2(3), CalicoNode::default(), node01()).planned();
    assert_eq!(
        Run::of(&plan, "node01"),
        formula_docker(THREE, NODE_2_1).with_env("CALICO_NETWORKING_BACKEND=bird").deliberately("etcdv2")
    );
    assert_frame(&plan, "docker.service");
    assert_eq!(commands(&plan, Phase::StartPre)[0], "-/usr/bin/docker rm -f calico-node");
    assert_eq!(commands(&plan, Phase::Stop), ["-/usr/bin/docker stop calico-node"]);
}

#[test]
fn docker_image() {
    let plan = docker(v2(3), CalicoNode::default().with_image(image!("calico/node:v1.0.0")), node01()).planned();
    assert_eq!(Run::of(&plan, "node01"), formula_docker(THREE, "docker.io/calico/node:v1.0.0").deliberately("etcdv2"));
}

#[test]
fn docker_master() {
    let plan = docker(v2(1), CalicoNode::default(), Host::new(name!("ctl01"), ip!("10.0.175.101")))
        .with(NoDefaultPools::default())
        .planned();
    let right = formula_docker(ONE, NODE_2_1).with_env("HOSTNAME=ctl01 IP=10.0.175.101 NO_DEFAULT_POOLS=True");
    assert_eq!(Run::of(&plan, "ctl01"), right.deliberately("etcdv2"));
}

#[test]
fn docker_tls() {
    let right = formula_docker(THREE_TLS, NODE_2_1)
        .with_env(&format!("ETCD_CA_CERT_FILE=/var/lib/etcd/ca.pem ETCD_CERT_FILE={PEM} ETCD_KEY_FILE={PEM}"))
        .with_mounts(CERTIFICATES);
    assert_eq!(
        Run::of(&docker(v2(3).with_tls(tls()), CalicoNode::default(), node01()).planned(), "node01"),
        right.deliberately("etcdv2")
    );
}

fn pool_node(etcd: EtcdV2) -> Sketch {
    sketch(
        "2.1",
        etcd,
        parts![Docker::default(), CalicoNode::default(), Cni::default(), Calicoctl::default()],
        node01(),
    )
}

#[test]
fn calicoctl_plain_and_tls() {
    let file = |spec| json!({ "apiVersion": "v1", "kind": "calicoApiConfig", "spec": spec });
    assert_eq!(
        calicoctl(&pool_node(v2(3)).planned(), "node01"),
        file(json!({ "datastoreType": "etcdv2", "etcdEndpoints": THREE }))
    );
    let right = json!({
        "datastoreType": "etcdv2", "etcdEndpoints": THREE_TLS,
        "etcdCACertFile": "/var/lib/etcd/ca.pem", "etcdCertFile": PEM, "etcdKeyFile": PEM,
    });
    assert_eq!(calicoctl(&pool_node(v2(3).with_tls(tls())).planned(), "node01"), file(right));
}

#[test]
fn cni_plain_and_with_policy() {
    let formula = |endpoints| {
        json!({
            "name": "calico-k8s-network", "type": "calico", "etcd_endpoints": endpoints, "log_level": "info",
            "ipam": { "type": "calico-ipam" }, "kubernetes": { "kubeconfig": "/etc/kubernetes/kubelet.kubeconfig" },
            // The deliberate differences.
            "nodename": "node01", "datastore_type": "etcdv2", "cniVersion": "0.1.0",
        })
    };
    let ours = |sketch: Sketch| {
        serde_json::from_str::<Value>(&text(&sketch.planned(), "node01", "/etc/cni/net.d/10-calico.conf")).unwrap()
    };
    assert_eq!(ours(pool_node(v2(1))), formula(ONE));
    let mut right = formula(THREE);
    right["policy"] = json!({ "type": "k8s" });
    assert_eq!(ours(pool_node(v2(3)).with(PolicyController::default())), right);
}

fn replica_set(namespace: &str, endpoints: &str) -> Value {
    let labels = json!({ "k8s-app": "calico-policy", "kubernetes.io/cluster-service": "true" });
    let has_tls = endpoints.starts_with("https");
    let files = [("ETCD_CA_CERT_FILE", "/var/lib/etcd/ca.pem"), ("ETCD_CERT_FILE", PEM), ("ETCD_KEY_FILE", PEM)];
    let env = [("DATASTORE_TYPE", "etcdv2"), ("ETCD_ENDPOINTS", endpoints)]
        .into_iter()
        .chain(files.into_iter().filter(|_| has_tls));
    let env = env.chain([("K8S_API", "https://kubernetes.default"), ("CONFIGURE_ETC_HOSTS", "true")]);
    let mut pod = json!({
        "hostNetwork": true,
        "serviceAccountName": "calico-policy-controller",
        "containers": [{
            "name": "calico-policy-controller",
            "image": "docker.io/calico/kube-policy-controller:v0.5.4",
            "imagePullPolicy": "IfNotPresent",
            "resources": { "limits": { "cpu": "100m", "memory": "256M" }, "requests": { "cpu": "30m", "memory": "64M" } },
            "env": env.map(|(name, value)| json!({ "name": name, "value": value })).collect::<Value>(),
        }],
    });
    if has_tls {
        pod["containers"][0]["volumeMounts"] =
            json!([{ "mountPath": "/var/lib/etcd", "name": "var-lib-etcd", "readOnly": true }]);
        pod["volumes"] = json!([{ "hostPath": { "path": "/var/lib/etcd" }, "name": "var-lib-etcd" }]);
    }
    json!({
        "apiVersion": "extensions/v1beta1",
        "kind": "ReplicaSet",
        "metadata": { "name": "calico-policy-controller", "namespace": namespace, "labels": labels },
        "spec": { "replicas": 1, "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": pod } },
    })
}

#[test]
fn policy_plain_with_tls_and_in_the_namespace_no() {
    for (etcd, namespace, endpoints) in [
        (v2(1), "kube-system", ONE),
        (v2(3).with_tls(tls()), "kube-system", THREE_TLS),
        (v2(3).with_tls(tls()), "no", THREE_TLS),
    ] {
        let controller = PolicyController::default().with_image(image!("calico/kube-policy-controller:v0.5.4"));
        let plan = pool_node(etcd).with(controller.with_namespace(namespace.parse().unwrap())).planned();
        assert_eq!(object(&plan, "ReplicaSet", "calico-policy-controller"), replica_set(namespace, endpoints));
        assert_eq!(plan.manifests().last().unwrap().render().unwrap().contains("namespace: \"no\""), namespace == "no");
    }
}

#[test]
fn the_network_environment_is_written_on_request_and_follows_tls() {
    assert!(pool_node(v2(1)).planned().host("node01").unwrap().file("/etc/calico/network-environment").is_none());
    let role = parts![Calicoctl::default().with_network_environment()];
    let etcd = v2(1).with_tls(EtcdTls::new(path!("/var/lib/etcd/ca.pem")));
    let plan = sketch("2.1", etcd, role, node01()).with(ApiServer::new(ip!("10.0.175.100"))).planned();
    let expected = "DEFAULT_IPV4=10.0.175.111\nKUBERNETES_MASTER=10.0.175.100\nDATASTORE_TYPE=etcdv2\n\
        ETCD_ENDPOINTS=https://10.0.175.101:4001\nETCD_CA_CERT_FILE=/var/lib/etcd/ca.pem\n";
    assert_eq!(text(&plan, "node01", "network-environment"), expected);
}
