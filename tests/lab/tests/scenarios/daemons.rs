//! One derived daemon runs in each of its forms with exactly what it declares, and a changed file restarts it alone.

use calico_dsl::format::Command;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl_lab::stand_in::{self, Record};
use calico_dsl_lab::{Node, Registry, StandInImage};

use crate::deploy::engines::{INVENTORY_NAME, attempt, roll_out};
use crate::support::clusters::{self, NAME, Runtime};
use crate::support::output::Output;
use crate::support::{service, worker};

/// Declares an agent that runs as another user and a neighbour that keeps two of root's capabilities.
macro_rules! daemons {
    ($agent:ident, $neighbour:ident $(, $($key:tt)*)?) => {
        #[derive(Daemon)]
        #[daemon(name = "agent", program = "/stand-in", arguments = ["serve"] $(, $($key)*)?)]
        #[daemon(host_network, host_pid, user = 1234, group = 4321, capabilities = [], read_only_root)]
        struct $agent {
            #[daemon(flag = "--listen", tcp, default = HostAddress.with_port(9100))]
            listen: HostSocket,
            #[daemon(flag = "--say", default = vec![AWKWARD, ""])]
            say: Vec<&'static str>,
            #[daemon(env = "NODE")]
            node: HostName,
            #[daemon(env = "TEXT", default = AWKWARD)]
            text: &'static str,
            #[daemon(mount = "/mnt/shown", read_only, flag = "--shown", default = path!("/srv/shown"))]
            shown: AbsolutePath,
            #[daemon(mount = "/mnt/data")]
            data: Option<AbsolutePath>,
            #[daemon(yaml = "/etc/agent/agent.yml", flag = "-c")]
            levels: [u8; 1],
        }

        #[derive(Daemon)]
        #[daemon(name = "neighbour", program = "/stand-in" $(, $($key)*)?)]
        #[daemon(host_network, capabilities = ["NET_ADMIN", "NET_RAW"])]
        struct $neighbour {
            #[daemon(text = "/etc/agent/neighbour.conf", default = "steady")]
            config: &'static str,
        }
    };
}

daemons!(Agent, Neighbour, image = "127.0.0.1:5000/daemon:lab");
daemons!(PlainAgent, PlainNeighbour);

const AWKWARD: &str = r#"a "b" $HOME $(NODE) %n \"#;
const DATA: AbsolutePath = path!("/srv/agent/data");

const PROBE: &str = r#"grep -E '^(Gid|CapEff|CapBnd):' /proc/self/status
for kind in pid net; do /bin/busybox readlink /proc/self/ns/$kind; done
cat /etc/agent/agent.yml /mnt/shown/file
echo written >/mnt/data/file"#;

#[derive(NodeRole)]
struct Worker<Base, A, B> {
    base: Base,
    agent: A,
    neighbour: B,
}

#[derive(Cluster)]
#[cluster(kubernetes = "1.34.3", waive = ["kubelet-no-dns"])]
struct Lab<Parts, Hosts> {
    parts: Parts,
    hosts: Hosts,
}

const NO_PART: Option<Manifest> = None;
const NOTHING: Option<Containerd> = None;

fn plan(parts: impl Component, base: impl Component, agent: impl Component, neighbour: impl Component) -> Plan {
    let host = clusters::host().with_inventory_name(INVENTORY_NAME);
    Lab { parts, hosts: Worker { base, agent, neighbour }.on([host]) }.plan().unwrap()
}

fn agent(level: u8, data: Option<AbsolutePath>) -> Agent {
    Agent::builder().levels([level]).data(data).build()
}

fn machine(boot: fn(&str) -> Node) -> Node {
    let node = clusters::machine(boot);
    Registry::start(&node).push("daemon:lab", &StandInImage::new().probe(PROBE));
    node.write("/srv/shown/file", "shown\n", 0o644);
    node
}

#[test]
fn under_containerd() {
    under(Runtime::containerd, Engine::Salt);
}

#[test]
fn under_docker() {
    under(Runtime::docker, Engine::Ansible);
}

#[test]
fn under_podman() {
    under(Runtime::podman, Engine::Salt);
}

fn under(runtime: fn() -> Runtime, engine: Engine) {
    let node = machine(Node::boot);
    let plan = |level| plan(NO_PART, runtime(), agent(level, Some(DATA)), Neighbour::builder().build());
    Subject { node: &node, is_container: true, has_data: true, runs: &|name| journal(&node, name) }.check(engine, plan);
}

#[test]
fn as_a_plain_unit() {
    let node = machine(Node::boot);
    node.write(StandInImage::PROGRAM, stand_in::program(PROBE, stand_in::STAY), 0o755);
    let agent = |level| PlainAgent::builder().levels([level]).data(Some(DATA)).build();
    let plan = |level| plan(NO_PART, NOTHING, agent(level), PlainNeighbour::builder().build());
    let refusal = attempt(&node, Engine::Salt, &plan(1)).outcome.stdout;
    assert!(refusal.contains("runs as 1234") && refusal.contains("runs as 4321"), "{refusal}");
    node.shell("! test -e /etc/agent && groupadd --gid 4321 agent && useradd --uid 1234 --gid 4321 agent");

    let runs = &|name: &str| journal(&node, name);
    Subject { node: &node, is_container: false, has_data: true, runs }.check(Engine::Salt, plan);
}

#[derive(Component)]
struct KubernetesNode {
    runtime: Containerd,
    kubelet: Kubelet,
    addons: Addons,
}

fn kubernetes_node() -> KubernetesNode {
    let addons = Addons::new().with_kubectl(Command::new(path!("/usr/local/bin/kubectl")));
    KubernetesNode::builder().kubelet(worker::kubelet()).addons(addons).build()
}

#[test]
fn as_a_static_pod() {
    let neighbour = || StaticPod::new(Neighbour::builder().build());
    as_pods(true, |level| plan(NO_PART, kubernetes_node(), StaticPod::new(agent(level, Some(DATA))), neighbour()));
}

#[test]
fn as_a_daemon_set() {
    #[derive(Component)]
    struct Sets {
        agent: DaemonSet<Agent>,
        neighbour: DaemonSet<Neighbour>,
    }
    // The node has no CNI plugin, and so is never ready.
    fn everywhere<D: Daemon>(daemon: D) -> DaemonSet<D> {
        let unready = taint!("node.kubernetes.io/not-ready:NoSchedule");
        DaemonSet::new(daemon).with_pod(PodSettings::new().with_toleration(unready))
    }
    as_pods(false, |level| {
        let sets = Sets { agent: everywhere(agent(level, None)), neighbour: everywhere(Neighbour::builder().build()) };
        plan(sets, kubernetes_node(), NOTHING, NOTHING)
    });
}

fn as_pods(has_data: bool, with_daemons: impl Fn(u8) -> Plan) {
    let node = machine(Node::boot_for_kubelet);
    worker::start(&node, &Output::of(&plan(NO_PART, kubernetes_node(), NOTHING, NOTHING)));
    let runs = &|name: &str| worker::runs(&node, name);
    Subject { node: &node, is_container: true, has_data, runs }.check(Engine::Salt, with_daemons);
}

fn journal(node: &Node, daemon: &str) -> Vec<Record> {
    Record::all_in(&node.journal(&format!("{daemon}.service")))
}

struct Subject<'a> {
    node: &'a Node,
    is_container: bool,
    has_data: bool,
    /// The runs of the daemon of that name.
    runs: &'a dyn Fn(&str) -> Vec<Record>,
}

impl Subject<'_> {
    /// `plan` takes the level in the agent's file.
    fn check(&self, engine: Engine, plan: impl Fn(u8) -> Plan) {
        roll_out(self.node, engine, &plan(1));
        let first = self.run_that_printed("agent", "- 1\nshown\n");
        self.check_agent(&first);
        let neighbour = self.run_that_printed("neighbour", "Gid");
        self.check_neighbour(&neighbour);

        roll_out(self.node, engine, &plan(2));
        self.check_agent(&self.run_that_printed("agent", "- 2\nshown\n"));
        let is_over = |run: &Record| run.id != first.id || run.terminated;
        self.node.wait_for("the first run's end", || {
            (self.runs)("agent").iter().all(is_over).then_some(()).ok_or("it runs")
        });
        let later: Vec<_> = (self.runs)("neighbour").into_iter().map(|run| (run.id, run.terminated)).collect();
        assert_eq!(later, [(neighbour.id, false)]);
    }

    fn run_that_printed(&self, daemon: &str, text: &str) -> Record {
        self.node.wait_for(daemon, || {
            let runs = (self.runs)(daemon);
            let printed: Vec<_> = runs.iter().map(|run| run.probed.clone()).collect();
            runs.into_iter().find(|run| run.probed.contains(text)).ok_or(format!("its runs printed {printed:?}"))
        })
    }

    fn shares(&self, run: &Record, namespace: &str) -> bool {
        run.probed.contains(&self.node.run(["readlink", &format!("/proc/1/ns/{namespace}")]))
    }

    fn check_agent(&self, run: &Record) {
        let say = format!("--say={AWKWARD}");
        let flags = ["--listen=10.0.1.11:9100", &say, "--say=", "--shown=/mnt/shown", "-c", "/etc/agent/agent.yml"];
        assert_eq!(run.argv, [&[StandInImage::PROGRAM, "serve"], &flags[..]].concat());
        assert_eq!([&run.environment["NODE"], &run.environment["TEXT"]], [NAME, AWKWARD]);
        assert_eq!(identity(run), (1234, 4321, 0, 0));
        assert!(self.shares(run, "pid") && self.shares(run, "net"), "{}", run.probed);
        assert!(run.mounts["/"].read_only);

        let mut planned = vec![("/mnt/shown", true)];
        if self.has_data {
            planned.insert(0, ("/mnt/data", false));
            assert_eq!(self.node.shell(&format!("cat {DATA}/file; stat -c %u:%g {DATA}")), "written\n1234:4321\n");
        }
        if self.is_container {
            planned.insert(0, ("/etc/agent/agent.yml", true));
        }
        assert_eq!(self.mounts(run), planned);
    }

    fn check_neighbour(&self, run: &Record) {
        // CAP_NET_ADMIN is 12, and CAP_NET_RAW 13.
        assert_eq!(identity(run), (0, 0, 0b11 << 12, 0b11 << 12));
        assert_eq!(run.argv, [StandInImage::PROGRAM]);
        assert_eq!((self.shares(run, "pid"), run.mounts["/"].read_only), (!self.is_container, false));
        assert_eq!(self.mounts(run), Vec::from_iter(self.is_container.then_some(("/etc/agent/neighbour.conf", true))));
    }

    /// Each mount point and whether it is read-only, without those that every container has, or that the host has.
    fn mounts<'r>(&self, run: &'r Record) -> Vec<(&'r str, bool)> {
        let is_planned = |point: &str| match self.is_container {
            // Podman adds a user that the image lacks to copies of these.
            true if ["/etc/passwd", "/etc/group"].contains(&point) => false,
            true => !service::is_runtimes_mount(point) && !point.ends_with("/secrets/kubernetes.io/serviceaccount"),
            false => point.starts_with("/mnt") || point.starts_with("/etc/agent"),
        };
        let planned = run.mounts.iter().filter(|(point, _)| is_planned(point));
        planned.map(|(point, mount)| (point.as_str(), mount.read_only)).collect()
    }
}

/// The user, the group, and the effective and the bounding set of capabilities.
fn identity(run: &Record) -> (u32, u64, u64, u64) {
    let field = |name, radix| {
        let values = run.probed.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        u64::from_str_radix(values.split_whitespace().next().unwrap(), radix).unwrap()
    };
    (run.user, field("Gid:", 10), field("CapEff:", 16), field("CapBnd:", 16))
}
