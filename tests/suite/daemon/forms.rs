//! One declaration as a unit under each runtime, as a plain unit, as a static pod and as a DaemonSet.

#![deny(warnings)]

use std::net::SocketAddr;
use std::num::NonZeroU32;

use calico_dsl::daemon::{Setting, Value};
use calico_dsl::format::container::EnvValue;
use calico_dsl::format::systemd::{Relation, ServiceUnit};
use calico_dsl::prelude::*;
use calico_dsl::value::Image;
use serde_json::json;

use super::{NO_PART, NOTHING, Pair, Plain, plan, plan_part, refused, start};
use crate::support::{host, object, pod, text};

#[derive(Daemon)]
#[daemon(name = "node-exporter", image = "quay.io/prometheus/node-exporter:v1.9.1", program = "/bin/node_exporter")]
#[daemon(host_network, host_pid, user = 65534)]
struct NodeExporter {
    #[daemon(flag = "--web.listen-address")]
    listen: SocketAddr,
    #[daemon(flag = "--collector.systemd")]
    systemd: bool,
    #[daemon(env = "GOMAXPROCS")]
    threads: Option<u8>,
    #[daemon(mount = "/host", read_only, flag = "--path.rootfs")]
    root: AbsolutePath,
    #[daemon(yaml = "/etc/node-exporter/web.yml", flag = "--web.config.file")]
    web: WebConfig,
}

#[derive(serde::Serialize)]
struct WebConfig {
    http2: bool,
}

fn exporter(http2: bool) -> NodeExporter {
    let builder = NodeExporter::builder().listen(([0, 0, 0, 0], 9100).into()).systemd(true).threads(Some(2));
    builder.root(path!("/")).web(WebConfig { http2 }).build()
}

const WEB: &str = "/etc/node-exporter/web.yml";
const IMAGE: &str = "quay.io/prometheus/node-exporter:v1.9.1";
const ARGUMENTS: [&str; 4] = [
    "--web.listen-address=0.0.0.0:9100",
    "--collector.systemd",
    "--path.rootfs=/host",
    "--web.config.file=/etc/node-exporter/web.yml",
];

#[test]
fn a_daemon_is_a_unit_under_the_runtime_of_its_role() {
    let like_docker = |program| {
        format!(
            "/usr/bin/{program} run --net=host --pid=host --user=65534:65534 --name=node-exporter -e GOMAXPROCS=2 \
             -v {WEB}:{WEB}:ro -v /:/host:ro --entrypoint=/bin/node_exporter {IMAGE}"
        )
    };
    let under_ctr = format!(
        "/usr/bin/ctr run --net-host --with-ns=pid:/proc/1/ns/pid --user=65534:65534 --runc-binary=/etc/calico-dsl/runc.sh \
         --env GOMAXPROCS=2 --mount type=bind,src={WEB},dst={WEB},options=rbind:ro \
         --mount type=bind,src=/,dst=/host,options=rbind:ro {IMAGE} node-exporter /bin/node_exporter"
    );
    for (plan, launch) in [
        (plan(Containerd::new(), exporter(true)), under_ctr),
        (
            plan(Docker::new(), exporter(true)),
            format!("/bin/sh /etc/calico-dsl/docker-run.sh {}", like_docker("docker")),
        ),
        (plan(Podman::new(), exporter(true)), like_docker("podman")),
    ] {
        let plan = plan.unwrap();
        assert_eq!(start(&plan, "w1", "node-exporter.service"), format!("{launch} {}", ARGUMENTS.join(" ")));
        assert_eq!(text(&plan, "w5", WEB), "http2: true\n");
        assert_eq!(plan.host("w1").unwrap().file(WEB).unwrap().restarts(), [unit!("node-exporter.service")]);
        assert_eq!(plan.warnings(), []);
    }
}

fn static_pod(plan: &Plan, host: &str, name: &str) -> serde_json::Value {
    serde_saphyr::from_str(&text(plan, host, &format!("/manifests/{name}.yaml"))).unwrap()
}

#[test]
fn both_kinds_of_pod_have_the_same_container_and_change_with_its_file() {
    let alone = |http2| static_pod(&plan(CriO::new(), StaticPod::new(exporter(http2))).unwrap(), "w1", "node-exporter");
    let set = |http2| plan_part(DaemonSet::new(exporter(http2))).unwrap();
    let template = |http2| object(&set(http2), "DaemonSet", "node-exporter")["spec"]["template"].take();
    for [pod, changed] in [[true, false].map(alone), [true, false].map(template)] {
        let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
        assert_eq!([&spec["hostNetwork"], &spec["hostPID"]], [true, true]);
        assert_eq!((&container["command"], &container["args"]), (&json!(["/bin/node_exporter"]), &json!(ARGUMENTS)));
        assert_eq!(container["env"], json!([{ "name": "GOMAXPROCS", "value": "2" }]));
        assert_eq!(container["securityContext"], json!({ "runAsUser": 65534, "runAsGroup": 65534 }));
        assert_eq!(container["volumeMounts"][1]["mountPath"], WEB);
        assert_eq!(spec["volumes"][0]["hostPath"], json!({ "path": "/" }));
        assert_ne!(pod["metadata"], changed["metadata"]);
    }
    assert_eq!(alone(true)["spec"]["volumes"][1]["hostPath"], json!({ "path": WEB, "type": "File" }));
    assert_eq!(template(true)["spec"]["containers"][0]["volumeMounts"][1]["subPath"], "web.yml");
    assert_eq!(object(&set(true), "ConfigMap", "node-exporter")["data"], json!({ "web.yml": "http2: true\n" }));
}

#[test]
fn a_static_pod_goes_where_the_planned_kubelet_looks() {
    let node =
        Pair { first: Containerd::new(), second: Kubelet::new().with_config_directory(path!("/srv/kubernetes")) };
    let plan = plan(node, StaticPod::new(exporter(true))).unwrap();
    assert!(text(&plan, "w1", "kubelet-config").contains("staticPodPath: /srv/kubernetes/manifests"));
    assert!(plan.host("w1").unwrap().file("/srv/kubernetes/manifests/node-exporter.yaml").is_some());
}

struct Level;

impl Setting for Level {
    fn value(&self) -> Value {
        "debug".into()
    }
}

fn limited(unit: ServiceUnit) -> ServiceUnit {
    unit.with_task_limit(NonZeroU32::MIN)
}

#[derive(Daemon)]
#[daemon(name = "agent", program = "/usr/bin/agent", arguments = ["serve"], after = "chrony.service", unit = limited)]
#[daemon(user = "agent", capabilities = ["NET_RAW"], read_only_root)]
struct Agent {
    #[daemon(flag = "-l")]
    level: Level,
    #[daemon(flag = "--peer")]
    peers: Vec<String>,
    #[daemon(flag = "--zones", join = ",")]
    zones: Vec<Name>,
    #[daemon(flag = "--quiet")]
    quiet: bool,
    #[daemon(flag = "--cache")]
    cache: Option<bool>,
    #[daemon(flag = "--workers", separate, default = 4)]
    workers: u8,
    #[daemon(env = "TRACE")]
    trace: bool,
    #[daemon(json = "/etc/agent/extra.json", flag = "--extra")]
    extra: Option<Vec<u8>>,
    #[daemon(mount = "/data", argument)]
    data: AbsolutePath,
}

#[test]
fn a_daemon_without_an_image_is_a_plain_unit() {
    let agent = Agent::builder().level(Level).peers(vec!["a b".into(), "$c".into()]).cache(Some(false));
    let agent = agent.zones(vec![name!("x"), name!("y")]).data(path!("/srv/agent")).build();
    let plan = plan(NOTHING, agent).unwrap();
    let arguments = r#"serve -l debug --peer=a b --peer=$c --zones=x,y --cache=false --workers 4 /data"#;
    assert_eq!(start(&plan, "w1", "agent.service"), format!("/usr/bin/agent {arguments}"));
    let unit = text(&plan, "w1", "agent.service");
    for line in [
        r#"Environment="TRACE=false""#,
        "User=agent",
        "AmbientCapabilities=CAP_NET_RAW",
        "ProtectSystem=strict",
        "BindPaths=-/srv/agent:/data",
        "ExecStartPre=+/bin/sh /etc/calico-dsl/own-directories.sh agent: /srv/agent",
        "TasksMax=1",
    ] {
        assert!(unit.lines().any(|own| own == line), "{line} is not in: {unit}");
    }
    let host = plan.host("w1").unwrap();
    assert!(host.unit("agent.service").unwrap().related(Relation::After).any(|it| it.as_str() == "chrony.service"));
    assert!(host.file("/etc/agent/extra.json").is_none() && host.file("/etc/calico-dsl/own-directories.sh").is_some());
    assert_eq!(host.binaries()[0].path().as_str(), "/usr/bin/agent");
}

#[derive(Daemon)]
#[daemon(name = "peer", program = "/peer", host_network)]
struct Peer {
    #[daemon(image, default = image!("example/peer:1"))]
    image: Image,
    #[daemon(flag = "--name")]
    name: HostName,
    #[daemon(env = "ADDRESS")]
    address: HostAddress,
    #[daemon(flag = "--listen", default = HostAddress.with_port(2380))]
    listen: HostSocket,
    #[daemon(mount = "/tls.pem", read_only, file)]
    certificate: Option<HostPath>,
}

fn of_both_families() -> Vec<Host> {
    let named = ["a1", "b1", "no", "p1", "z1"].into_iter().zip(1..);
    let of_ipv4 = named.map(|(name, number)| host(number).with_name(name.parse().unwrap()));
    of_ipv4.chain([Host::new(name!("six"), ip!("fd00::6"))]).collect()
}

#[test]
fn a_field_takes_the_name_or_the_address_of_each_host() {
    let peer = || Peer::builder().certificate(Some(HostPath::per_host(path!("/etc/ssl"), "", ".pem"))).build();
    let units = Plain { part: NO_PART, nodes: Pair { first: Docker::new(), second: peer() }.on(of_both_families()) };
    let pods = Pair { first: Docker::new(), second: StaticPod::new(peer()) }.on(of_both_families());
    let (units, pods) = (units.plan().unwrap(), Plain { part: NO_PART, nodes: pods }.plan().unwrap());
    for (name, address, socket) in [("no", "10.0.1.3", "10.0.1.3:2380"), ("six", "fd00::6", "[fd00::6]:2380")] {
        let arguments = [format!("--name={name}"), format!("--listen={socket}")];
        let unit = text(&units, name, "peer.service");
        let others = [format!("ADDRESS={address}"), format!("/etc/ssl/{name}.pem:/tls.pem:ro")];
        assert!(arguments.iter().chain(&others).all(|word| unit.contains(word)), "{unit}");
        let container = static_pod(&pods, name, "peer")["spec"]["containers"][0].take();
        assert_eq!((&container["args"], &container["env"][0]["value"]), (&json!(arguments), &json!(address)));
    }
}

#[test]
fn a_daemon_set_asks_the_kubelet_for_the_host_and_refuses_what_that_cannot_give() {
    let plan = plan_part(DaemonSet::new(Peer::builder().build())).unwrap();
    let container = pod(&plan, "DaemonSet", "peer")["containers"][0].take();
    assert_eq!(container["args"], json!(["--name=$(DAEMON_NODE_NAME)", "--listen=$(DAEMON_NODE_ADDRESS):2380"]));
    assert_eq!(container["env"][1]["valueFrom"]["fieldRef"]["fieldPath"], "status.hostIP");
    assert_eq!(container["env"][2], json!({ "name": "ADDRESS", "value": "$(DAEMON_NODE_ADDRESS)" }));

    let per_host = Peer::builder().certificate(Some(HostPath::per_host(path!("/etc/ssl"), "", ".pem"))).build();
    refused(plan_part(DaemonSet::new(per_host)), "daemon-set-differs-by-host");
    let nodes = Pair { first: NOTHING, second: NOTHING }.on(of_both_families());
    refused(Plain { part: DaemonSet::new(Peer::builder().build()), nodes }.plan(), "daemon-set-differs-by-host");
}

#[test]
fn a_daemon_that_would_lack_its_rights_or_its_network_is_reported() {
    #[derive(Daemon)]
    #[daemon(name = "ping", image = "busybox:1", host_network, user = 1000, capabilities = ["NET_RAW"])]
    struct Ping;
    #[derive(Daemon)]
    #[daemon(name = "web", image = "nginx:1.29", host_network, user = 101, tcp = [80])]
    struct Web;
    #[derive(Daemon)]
    #[daemon(name = "store", image = "redis:8", user = 999)]
    struct Store {
        #[daemon(mount = "/data", default = path!("/srv/store"))]
        data: AbsolutePath,
        #[daemon(tcp)]
        port: Option<u16>,
    }
    #[derive(Daemon)]
    #[daemon(name = "cache", image = "redis:8", unit = limited)]
    struct Cache;
    assert!(refused(plan(Docker::new(), Cache), "daemon-limit-misses").contains("`TasksMax` of `cache`"));
    let store = |port| Store::builder().port(port).build();
    refused(plan(Docker::new(), Ping), "daemon-capabilities-lost");
    assert!(refused(plan(Docker::new(), StaticPod::new(Web)), "daemon-low-port").contains("80/tcp"));
    refused(plan_part(DaemonSet::new(store(None))), "daemon-cannot-write");
    refused(plan(Containerd::new(), store(Some(6379))), "port-unreachable");
    assert!(refused(plan(Docker::new(), store(Some(0))), "inexpressible-value").contains("`Store.port`"));
    assert_eq!(plan(Containerd::new(), store(None)).unwrap().warnings()[0].code(), "daemon-without-network");

    let published = plan(Docker::new(), store(Some(6379))).unwrap();
    assert!(start(&published, "w1", "store.service").contains(" --publish=6379:6379/tcp "));
    // A roll-out would create it for root.
    assert!(published.host("w1").unwrap().directories().iter().all(|it| it.path().as_str() != "/srv/store"));

    let secret = PodSettings::new().with_env(var!("KEY"), EnvValue::Secret(name!("keys"), "key".into()));
    refused(plan(Docker::new(), StaticPod::new(store(None)).with_pod(secret)), "static-pod-reference");
    refused(plan(Docker::new(), vec![store(None), store(None)]), "daemon-twice");
}

#[test]
fn the_load_balancer_s_files_are_unchanged() {
    let example = calico_dsl_examples::ALL.iter().find(|example| example.name == "load-balancer").unwrap();
    let plan = example.plan(None).unwrap();
    let files = ["haproxy.cfg", "haproxy.service", "manifests/kube-vip.yaml"];
    insta::assert_snapshot!(files.map(|file| format!("==> {file}\n{}", text(&plan, "cp1", file))).join("\n"));
}

#[test]
fn two_daemons_may_share_a_program_and_a_file() {
    #[derive(Daemon)]
    #[daemon(name = "one", program = "/usr/bin/agent")]
    struct One {
        #[daemon(text = "/etc/agent.conf")]
        config: &'static str,
    }
    #[derive(Daemon)]
    #[daemon(name = "two", program = "/usr/bin/agent")]
    struct Two {
        #[daemon(text = "/etc/agent.conf")]
        config: &'static str,
    }
    let both = |config| plan(NOTHING, Pair { first: One { config: "a" }, second: Two { config } });
    let (host, units) = (both("a").unwrap().host("w1").unwrap(), [unit!("one.service"), unit!("two.service")]);
    assert_eq!(host.file("/etc/agent.conf").unwrap().restarts(), units);
    assert_eq!(host.binaries()[0].restarts(), units);
    refused(both("b"), "roles-disagree");
}
