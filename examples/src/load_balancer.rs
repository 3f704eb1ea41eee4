//! Programs of one's own beside Calico. The control plane's hosts balance the API servers: HAProxy listens on each, and
//! kube-vip keeps one address on whichever is up. Every host runs node-exporter.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use calico_dsl::Error;
use calico_dsl::daemon::Listens;
use calico_dsl::format::container::Port;
use calico_dsl::prelude::*;

use crate::groups::Groups;

/// The example's own hosts.
pub const INVENTORY: &str = include_str!("../inventories/hosts.ini");

#[derive(Daemon)]
#[daemon(name = "haproxy", image = "haproxy:3.2", program = "/usr/local/sbin/haproxy", arguments = ["-W", "-db"])]
#[daemon(host_network, user = 99, capabilities = [], read_only_root)]
struct Haproxy {
    #[daemon(text = "/etc/haproxy/haproxy.cfg", flag = "-f", tcp)]
    config: Proxy,
}

/// HAProxy's configuration for one port.
struct Proxy {
    port: u16,
    servers: Vec<(Name, SocketAddr)>,
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "listen api")?;
        writeln!(f, "  mode tcp")?;
        writeln!(f, "  bind :{}", self.port)?;
        writeln!(f, "  timeout connect 5s")?;
        // A watch can be silent for long.
        writeln!(f, "  timeout client 1h")?;
        writeln!(f, "  timeout server 1h")?;
        self.servers.iter().try_for_each(|(name, address)| writeln!(f, "  server {name} {address} check"))
    }
}

impl Listens for Proxy {
    fn ports(&self) -> Vec<Port> {
        self.port.ports()
    }
}

#[derive(Daemon)]
#[daemon(name = "kube-vip", image = "ghcr.io/kube-vip/kube-vip:v1.0.0")]
#[daemon(arguments = ["manager", "--controlplane", "--autodetectcp", "--arp", "--leaderElection"])]
#[daemon(host_network, capabilities = ["NET_ADMIN", "NET_RAW"])]
struct KubeVip {
    #[daemon(flag = "--address")]
    address: IpAddr,
    /// Without one, kube-vip takes the interface of the default route.
    #[daemon(flag = "--interface")]
    interface: Option<String>,
    #[daemon(env = "vip_nodename")]
    node: HostName,
    #[daemon(flag = "--prometheusHTTPServer", tcp, default = HostAddress.with_port(2112))]
    metrics: HostSocket,
    #[daemon(mount = "/etc/kubernetes/admin.conf", read_only, file, default = path!("/etc/kubernetes/admin.conf"))]
    kubeconfig: AbsolutePath,
}

#[derive(Daemon)]
#[daemon(name = "node-exporter", image = "quay.io/prometheus/node-exporter:v1.9.1", program = "/bin/node_exporter")]
#[daemon(host_network, host_pid, user = 65534, capabilities = [], read_only_root)]
struct NodeExporter {
    #[daemon(flag = "--web.listen-address", tcp, default = HostAddress.with_port(9100))]
    listen: HostSocket,
    #[daemon(mount = "/host", read_only, flag = "--path.rootfs", default = path!("/"))]
    root: AbsolutePath,
}

#[derive(NodeRole)]
struct Worker {
    runtime: Containerd,
    exporter: NodeExporter,
}

/// What the roll-out needs on the host from which it applies the manifests.
#[derive(Component)]
struct Tools {
    ctl: Calicoctl,
    addons: Addons,
}

#[derive(NodeRole)]
struct LoadBalancer {
    worker: Worker,
    tools: Tools,
    proxy: Haproxy,
    vip: StaticPod<KubeVip>,
}

#[derive(Cluster)]
#[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
struct Balanced {
    datastore: KubernetesDatastore,
    backend: VxlanBackend,
    calico: SelfHosted,
    controller: PolicyController,
    pool: IpPool<Vxlan>,
    vip_metrics: Service,
    balancers: Nodes<LoadBalancer>,
    workers: Nodes<Worker>,
}

/// The cluster on the hosts of an inventory.
pub fn cluster(inventory: &Inventory) -> Result<impl Cluster + use<>, Error> {
    let groups = Groups::of(inventory)?;
    let worker = || Worker::builder().exporter(NodeExporter::builder().build()).build();
    let servers = groups.control_plane.iter().map(|host| (host.name().clone(), SocketAddr::new(host.address(), 6443)));
    let vip = StaticPod::new(KubeVip::builder().address(ip!("10.0.1.4")).build());
    let vip_metrics = vip.service().headless();
    let balancer = LoadBalancer::builder()
        .worker(worker())
        .tools(Tools::builder().addons(Addons::new().with_kubeconfig(path!("/etc/kubernetes/admin.conf"))).build())
        .proxy(Haproxy::builder().config(Proxy { port: 8443, servers: servers.collect() }).build())
        .vip(vip)
        .build();
    Ok(Balanced::builder()
        .calico(SelfHosted::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp))
        .pool(IpPool::new(cidr!("10.244.0.0/16")))
        .vip_metrics(vip_metrics)
        .balancers(balancer.on(&groups.control_plane))
        .workers(worker().on(&groups.nodes))
        .build())
}
