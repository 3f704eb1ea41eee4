//! A cluster whose every choice is a variable of the inventory, so that a test can change it between two runs.

use std::net::IpAddr;
use std::process::ExitCode;

use calico_dsl::Error;
use calico_dsl::cli::Program;
use calico_dsl::prelude::*;
use calico_dsl::value::Cidr;
use serde::Deserialize;

#[derive(Component)]
enum Store {
    Etcd(Etcd),
    Kubernetes(KubernetesDatastore),
}

#[derive(Component)]
enum Routing {
    Bird(Bird),
    Vxlan(VxlanBackend),
}

#[derive(Component)]
enum Pool {
    Ipip(IpPool<Ipip>),
    Vxlan(IpPool<Vxlan>),
}

#[derive(Daemon)]
#[daemon(name = "cache", image = "redis:8", host_network, tcp = [6379])]
struct Cache;

#[derive(Daemon)]
#[daemon(name = "dns", image = "coredns/coredns:1.12.1", host_network, udp = [53])]
struct Dns;

#[derive(Daemon)]
#[daemon(name = "web", image = "nginx:1.29", host_network, tcp = [80])]
struct Web;

#[derive(NodeRole)]
struct Master {
    runtime: Containerd,
    node: CalicoNode,
    ctl: Calicoctl,
    addons: Addons,
    reflector: Option<RouteReflector>,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    node: CalicoNode,
    cni: Cni,
    ctl: Calicoctl,
    cache: Option<Cache>,
    dns: Option<StaticPod<Dns>>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3", waive = ["bgp-own-as-in-path"])]
struct Site {
    datastore: Store,
    backend: Routing,
    api_server: ApiServer,
    pool: Option<Pool>,
    peers: Vec<BgpPeer>,
    policy: PolicyController,
    mirror: Option<Registry>,
    protection: Option<HostProtection>,
    web: Option<DaemonSet<Web>>,
    masters: Nodes<Master>,
    workers: Nodes<Worker>,
}

/// The variable `site`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Choices {
    on_kubernetes: bool,
    vxlan: bool,
    no_pool: bool,
    pool: Option<Cidr>,
    block_size: Option<u8>,
    reflectors: bool,
    mirror: bool,
    protected: bool,
    daemons: bool,
}

fn cluster(inventory: &Inventory) -> Result<Site, Error> {
    let (masters, workers) = (inventory.group("kube_control_plane")?, inventory.group("kube_node")?);
    let choices = masters.iter().next().map(|host| inventory.variable(&host, "site")).transpose()?;
    let choices: Choices = choices.flatten().unwrap_or_default();

    let mut peers =
        Vec::from_iter(choices.reflectors.then(|| BgpPeer::nodes(name!("reflectors"), RouteReflector::ALL)));
    for host in masters.union(&workers) {
        if let Some(router) = inventory.variable::<IpAddr>(&host, "router")? {
            peers.push(BgpPeer::router(host.name().clone(), router, 65000).only_on_host(host.name().clone()));
        }
    }
    let (range, block_size) = (choices.pool.unwrap_or(cidr!("10.64.0.0/13")), choices.block_size.unwrap_or(26));
    let (backend, pool) = if choices.vxlan {
        (Routing::Vxlan(VxlanBackend::default()), Pool::Vxlan(IpPool::new(range).with_block_size(block_size)))
    } else {
        let bird = if peers.is_empty() { Bird::default() } else { Bird::default().without_mesh() };
        (Routing::Bird(bird), Pool::Ipip(IpPool::new(range).with_block_size(block_size)))
    };
    let datastore = match choices.on_kubernetes {
        true => Store::Kubernetes(KubernetesDatastore::default()),
        false => Store::Etcd(Etcd::on(inventory.group("etcd")?)),
    };
    let worker =
        Worker::builder().cache(choices.daemons.then_some(Cache)).dns(choices.daemons.then(|| StaticPod::new(Dns)));
    Ok(Site::builder()
        .datastore(datastore)
        .backend(backend)
        .api_server(ApiServer::new(name!("api.example.com")))
        .pool((!choices.no_pool).then_some(pool))
        .peers(peers)
        .protection(choices.protected.then(|| HostProtection::administered_from([cidr!("192.0.2.0/28")])))
        .mirror(
            choices
                .mirror
                .then(|| Registry::new(endpoint!("m.example.com")).with_downloads(url!("https://m.example.com"))),
        )
        .masters(Master::builder().reflector(choices.reflectors.then(RouteReflector::default)).build().on(masters))
        .web(choices.daemons.then(|| DaemonSet::new(Web)))
        .workers(worker.build().on(workers))
        .build())
}

fn main() -> ExitCode {
    Program::new(cluster).run()
}
