//! The network around the hosts: a bridge, two racks' routers, a registry with a private authority, and a web server.

use std::fs;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use calico_dsl_lab::{CalicoImages, Node, Pki, Registry, StandInImage};
use serde_json::json;

use super::{Site, addresses};

/// The registry's name. Only the runtimes' own `certs.d` folders know its authority.
pub const REGISTRY: &str = "registry.lab";

/// Public names for which the switch answers too, so that a program without a mirror works. The first is a registry.
const PUBLIC: [&str; 3] = ["quay.io", "raw.githubusercontent.com", "git.example.com"];

/// Where each release's definitions are served, as `<tag>.yaml`.
pub const DOWNLOADS: &str = "http://10.0.0.1:8080";

/// The address and the AS of each rack's router. The first is every host's default gateway.
pub const ROUTERS: [(Ipv4Addr, u32); 2] = [(Ipv4Addr::new(10, 0, 0, 1), 65001), (Ipv4Addr::new(10, 0, 0, 2), 65002)];

impl Site {
    pub(super) fn start_switch(&self) {
        self.switch.shell(
            "ip link add lan address 02:00:00:00:00:01 type bridge; ip link set lan up
             ip address add 10.0.0.1/24 dev lan; ip address add fd00::1/64 dev lan nodad",
        );
        for release in &self.releases {
            self.switch.write(
                &format!("/srv/www/{}.yaml", release.tag),
                fs::read(&release.definitions).unwrap(),
                0o644,
            );
        }
        self.switch.spawn("downloads", ["busybox", "httpd", "-f", "-p", "10.0.0.1:8080", "-h", "/srv/www"]);
    }

    pub fn plug_in(&self, node: &Node, [ipv4, ipv6]: &[IpAddr; 2]) {
        let port = node.name();
        // The kernel clears a rebooted node's old link away in its own time.
        _ = self.switch.attempt(["ip", "link", "delete", port]);
        self.switch.connect(port, node, "eth0");
        self.switch.run(["ip", "link", "set", port, "master", "lan", "up"]);
        // As on a real machine, the link has the same hardware address after a reboot.
        let last = ipv4.to_string().rsplit('.').next().unwrap().to_owned();
        node.shell(&format!(
            "ip link set eth0 address 02:00:00:00:01:{last:0>2} up
             ip address add {ipv4}/24 dev eth0; ip address add {ipv6}/64 dev eth0 nodad
             ip route add default via 10.0.0.1; ip route add default via fd00::1"
        ));
    }

    /// Serves Calico's images, and `web:lab` and `pause:lab` for pods.
    pub(super) fn start_registry(&self, more: &[(String, StandInImage)]) {
        let (switch, store) = (&self.switch, CalicoImages::STORE);
        switch.shell(&format!(
            "mkdir /run/upper /run/work
             mount -t overlay -o lowerdir={store},upperdir=/run/upper,workdir=/run/work images /var/lib/docker-registry
             find /var/lib/docker-registry -type d -exec chown docker-registry {{}} +"
        ));
        let registry = Registry::start(switch);
        let serve = "/bin/busybox httpd -p 80 -h /www </dev/null >/dev/null 2>&1";
        registry.push("web:lab", &StandInImage::new().file("/www/index.html", "web", 0o644).probe(serve));
        let exporter =
            StandInImage::new().file("/bin/node_exporter", "#!/bin/sh\nexec /bin/busybox httpd -f -p 9100\n", 0o755);
        registry.push("prometheus/node-exporter:v1.9.1", &exporter);
        more.iter().for_each(|(name, image)| registry.push(name, image));
        registry.stop();

        let pki = Pki::new(switch, "registry");
        let server = pki.issue("server", "/CN=registry", &[&[REGISTRY][..], &PUBLIC].concat());
        let configuration = json!({
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": true}},
            "storage": {"filesystem": {"rootdirectory": "/var/lib/docker-registry"}},
            "http": {"addr": "10.0.0.1:443", "tls": {"certificate": server.certificate, "key": server.key}},
        });
        switch.write("/lab/registry.yml", configuration.to_string(), 0o644);
        switch.spawn("registry", ["docker-registry", "serve", "/lab/registry.yml"]);
        let authority = switch.read(&pki.ca());
        for host in &self.hosts {
            let script = r#"echo "10.0.0.1 $0" >>/etc/hosts
                for runtime in containerd containers docker; do mkdir -p /etc/$runtime/certs.d/$0; done
                tee /etc/containerd/certs.d/$0/ca.crt /etc/containers/certs.d/$0/ca.crt >/etc/docker/certs.d/$0/ca.crt"#;
            host.command(["sh", "-ec", script, REGISTRY]).stdin(&authority).run();
        }
    }

    /// Has the switch stand in for the public registry, the server of upstream's files, and a Git server for `/srv/git`.
    pub fn serve_public_names(&self) {
        let (switch, [registry, files, git]) = (&self.switch, PUBLIC);
        let server: serde_json::Value = serde_json::from_str(&switch.read("/lab/registry.yml")).unwrap();
        let [certificate, key] = ["certificate", "key"].map(|it| server["http"]["tls"][it].as_str().unwrap());
        let release = &self.releases[0];
        let manifests = format!("/srv/www/projectcalico/calico/{}/manifests", release.tag);
        switch.copy_in(release.definitions.parent().unwrap(), &manifests);
        switch.shell("ip address add 10.0.0.3/24 dev lan");
        switch.spawn("files", ["python3", "-c", include_str!("web.py"), certificate, key]);
        let authority = switch.read("/lab/pki/registry/ca.crt");
        for node in self.hosts.iter().chain([switch]) {
            let script = format!(
                "printf '10.0.0.1 {registry}\\n10.0.0.3 {files} {git}\\n' >>/etc/hosts
                 mkdir -p /etc/containerd/certs.d/{registry}
                 tee /etc/containerd/certs.d/{registry}/ca.crt >>/etc/ssl/certs/ca-certificates.crt"
            );
            node.command(["sh", "-ec", &script]).stdin(&authority).run();
        }
    }

    /// Adds an image of the operator's program to the registry.
    pub fn push_operator(&self, program: &Path) {
        self.switch.write("/usr/bin/operator", fs::read(program).unwrap(), 0o755);
        let registry = Registry::start(&self.switch);
        registry.push("tigera/operator:v1.42.3", &StandInImage::new().program("/usr/bin/operator"));
        registry.stop();
    }

    /// One of upstream's manifests, with the images of this registry and 10.244.0.0/16 for pods.
    pub fn upstreams(&self, file: &str) -> String {
        let manifest = fs::read_to_string(self.releases[0].definitions.with_file_name(file)).unwrap();
        let mirrored =
            |text: String, public| text.replace(&format!("{public}/calico/"), &format!("{REGISTRY}/calico/"));
        ["quay.io", "docker.io"]
            .into_iter()
            .fold(manifest, mirrored)
            .replace("# - name: CALICO_IPV4POOL_CIDR", "- name: CALICO_IPV4POOL_CIDR")
            .replace("#   value: \"192.168.0.0/16\"", "  value: \"10.244.0.0/16\"")
    }

    /// A machine on the hosts' network that no plan knows.
    pub fn stranger(&self) -> Node {
        let stranger = Node::boot("stranger");
        self.plug_in(&stranger, &["10.0.0.99", "fd00::99"].map(|address| address.parse().unwrap()));
        stranger
    }

    /// Starts both racks' routers. They peer with each other, and accept a session from every host.
    pub fn start_routers(&mut self) {
        let second = Node::boot("router");
        self.plug_in(&second, &[ROUTERS[1].0.into(), "fd00::2".parse().unwrap()]);
        for (at, router) in [&self.switch, &second].into_iter().enumerate() {
            let ((address, as_number), (other, other_as)) = (ROUTERS[at], ROUTERS[1 - at]);
            // All hosts share one AS, so they would refuse each other's routes with that AS in the path.
            let mut configuration = format!(
                "router id {address}; log stderr all;
                 protocol device {{}}
                 protocol kernel {{ ipv4 {{ export all; }}; }}
                 protocol bgp {{ local as {as_number}; neighbor {other} as {other_as}; connect delay time 1;
                   ipv4 {{ import all; export all; }}; }}
                 template bgp host {{ local as {as_number}; passive; error wait time 1, 2;
                   ipv4 {{ import where bgp_path.len = 1; export filter {{ bgp_path.empty; accept; }}; }}; }}"
            );
            for number in (1..).take(self.hosts.len()) {
                configuration += &format!("protocol bgp from host {{ neighbor {} as 64512; }}", addresses(number)[0]);
            }
            router.write("/lab/bird.conf", configuration, 0o644);
            router.shell("sysctl -q net.ipv4.ip_forward=1; mkdir -p /run/bird");
            router.spawn("router", ["bird", "-f", "-c", "/lab/bird.conf"]);
        }
        self.second_router = Some(second);
    }

    /// The hosts' addresses with which that rack's router has a session.
    pub fn sessions_of_router(&self, rack: usize) -> Vec<IpAddr> {
        let router = if rack == 0 { &self.switch } else { self.second_router.as_ref().unwrap() };
        let protocols = router.run(["birdc", "show", "protocols", "all"]);
        let established = protocols.split("BGP state:").filter(|text| text.trim_start().starts_with("Established"));
        let neighbours =
            established.filter_map(|text| text.split("Neighbor address:").nth(1)?.split_whitespace().next());
        neighbours.map(|text| text.parse().unwrap()).filter(|address| *address != ROUTERS[1 - rack].0).collect()
    }
}
