//! A Calico cluster with one knob for each change that an operator makes.

use std::net::Ipv4Addr;

use calico_dsl::format::Command;
use calico_dsl::model::{Binary, Directory, Document, File, HostContext, Owner, SetupStep};
use calico_dsl::prelude::*;
use calico_dsl::rule::Facts;
use calico_dsl::value::Mode;

#[derive(Component)]
enum Runtime {
    Containerd(Containerd),
    Docker(Docker),
}

#[derive(Component)]
pub enum Store {
    Etcd(Etcd),
    Kubernetes(KubernetesDatastore),
}

#[derive(Component)]
pub enum Routing {
    Bird(Bird),
    Vxlan(VxlanBackend),
}

#[derive(Component)]
pub enum Pool {
    Ipip(IpPool<Ipip>),
    Vxlan(IpPool<Vxlan>),
}

/// Has those entries of a profile that Calico's own components do not use by default.
#[derive(Clone, Default)]
pub struct Agent {
    pub version: u8,
    pub is_private: bool,
}

impl Component for Agent {
    const FACTS: Facts = Facts::role(&[]);

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let checksum = format!("sha256:{:064}", self.version).parse().unwrap();
        let source = BinarySource::url(url!("https://example.com/agent"), checksum);
        context.add_binary(Binary::new(path!("/opt/agent"), source).restarting(unit!("agent.service")));
        context.add_binary(Binary::new(path!("/bin/sh"), BinarySource::present()));
        context.add_directory(
            Directory::new(path!("/etc/agent")).with_owner(Owner::new(account!("agent"), account!("adm"))),
        );
        let enrol = Command::new(path!("/opt/agent")).with_argument("enrol");
        context.add_setup_step(SetupStep::new(enrol, path!("/etc/agent/key")));
        let settings = File::new(path!("/etc/agent/settings"), Document::Text("on\n".to_owned()));
        let mode = if self.is_private { Mode::PRIVATE } else { Mode::READABLE };
        context.add_file(settings.with_mode(mode).restarting(unit!("agent.service")));
    }
}

#[derive(NodeRole)]
struct Node {
    runtime: Runtime,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
    agent: Option<Agent>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["export-no-addons-host", "upgrade-faulty-patch"])]
struct Site {
    datastore: Store,
    backend: Routing,
    api_server: ApiServer,
    policy: Option<PolicyController>,
    mtu: LinkMtu,
    pools: Vec<Pool>,
    on_containerd: Nodes<Node>,
    on_docker: Nodes<Node>,
}

pub struct Knobs {
    pub datastore: Store,
    pub backend: Routing,
    pub has_policy: bool,
    pub agent: Option<Agent>,
    pub mtu: u16,
    pub pools: Vec<Pool>,
    pub hosts: Vec<Host>,
    pub docker_hosts: Vec<Host>,
}

fn address(number: u8) -> Ipv4Addr {
    Ipv4Addr::new(10, 0, 0, number)
}

/// `n<number>`, at `10.0.0.<number>`.
pub fn host(number: u8) -> Host {
    Host::new(format!("n{number}").parse().unwrap(), address(number).into())
}

pub fn etcd(members: [u8; 3]) -> Store {
    etcd_on(members.map(host).into())
}

pub fn etcd_on(members: Vec<Host>) -> Store {
    let key = HostPath::per_host(path!("/etc/ssl/etcd"), "node-", ".pem");
    let tls = EtcdTls::new(path!("/etc/ssl/etcd/ca.pem")).with_client(key.clone(), key);
    Store::Etcd(Etcd::on(members).with_tls(tls))
}

pub fn pool() -> IpPool<Ipip> {
    IpPool::new(cidr!("10.64.0.0/13"))
}

/// The hosts 11 to 20, of which the first three are etcd's members, after `turn` has had its way.
pub fn site(turn: impl FnOnce(&mut Knobs)) -> Plan {
    let mut knobs = Knobs {
        datastore: etcd([11, 12, 13]),
        backend: Routing::Bird(Bird::default()),
        has_policy: true,
        agent: None,
        mtu: 1500,
        pools: vec![Pool::Ipip(pool())],
        hosts: (11..=20).map(host).collect(),
        docker_hosts: Vec::new(),
    };
    turn(&mut knobs);
    let node = |runtime, agent| Node::builder().runtime(runtime).agent(agent).build();
    let site = Site::builder()
        .datastore(knobs.datastore)
        .backend(knobs.backend)
        .api_server(ApiServer::new(endpoint!("10.0.0.10:6443")))
        .policy(knobs.has_policy.then(PolicyController::default))
        .mtu(LinkMtu::new(knobs.mtu))
        .pools(knobs.pools)
        .on_containerd(node(Runtime::Containerd(Containerd::default()), knobs.agent).on(knobs.hosts))
        .on_docker(node(Runtime::Docker(Docker::default()), None).on(knobs.docker_hosts))
        .build();
    site.plan().unwrap()
}

#[derive(NodeRole)]
struct Bare {
    runtime: Containerd,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Hosted {
    datastore: KubernetesDatastore,
    backend: VxlanBackend,
    calico: SelfHosted,
    pool: IpPool<Vxlan>,
    mtu: LinkMtu,
    nodes: Nodes<Bare>,
}

/// Calico as a DaemonSet.
pub fn self_hosted(calico: SelfHosted, mtu: u16) -> Plan {
    let hosted = Hosted::builder()
        .datastore(KubernetesDatastore::default())
        .calico(calico)
        .pool(IpPool::new(cidr!("10.64.0.0/13")))
        .mtu(LinkMtu::new(mtu))
        .nodes(Bare::builder().build().on([host(11)]))
        .build();
    hosted.plan().unwrap()
}
