//! Leaves the hosts as kubeadm does: a control plane, kubelets with their credentials, kube-proxy, and no pod network.

use calico_dsl_lab::{ControlPlane, EtcdServer, Kubernetes, Node, StandInImage};
use serde_json::{Value, json};

use super::{REGISTRY, Site, addresses};

/// The administrator's kubeconfig, which only the first host has.
pub const ADMIN: &str = "/etc/kubernetes/admin.conf";

const RELEASE: Kubernetes = Kubernetes::V1_34;

const API_SERVER: [&str; 4] = [
    "--advertise-address=10.0.0.11",
    "--endpoint-reconciler-type=lease",
    "--enable-admission-plugins=NodeRestriction",
    "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112",
];

/// These nodes have no cpu controller, without which `ctr run` fails unless it is told to set no shares.
const CTR: &str = r#"#!/bin/sh
if [ "$1" = run ]; then shift; set -- run --cpu-shares=0 "$@"; fi
exec /usr/lib/ctr "$@"
"#;

/// A kubeconfig in kubeadm's shape. Its authority is embedded, and its certificate and key are one file.
fn write_kubeconfig(plane: &ControlPlane<'_>, first: &Node, host: &Node, path: &str, subject: &str) {
    let user = plane.pki().issue(&subject.replace('/', "_"), subject, &[]);
    let (authority, file) = (first.run(["base64", "-w0", &plane.pki().ca()]), format!("{path}.pem"));
    host.write(&file, first.run(["cat", &user.certificate, &user.key]), 0o600);
    let text = format!(
        "apiVersion: v1\nclusters:\n- cluster:\n    certificate-authority-data: {authority}\n    \
         server: https://10.0.0.11:6443\n  name: lab\ncontexts:\n- context:\n    cluster: lab\n    user: lab\n  \
         name: lab\ncurrent-context: lab\nkind: Config\nusers:\n- name: lab\n  user:\n    \
         client-certificate: {file}\n    client-key: {file}\n"
    );
    host.write(path, text, 0o600);
}

fn write_unit(host: &Node, name: &str, command: &str) {
    let text = format!(
        "[Service]\nExecStart={command}\nRestart=always\nRestartSec=2\n[Install]\nWantedBy=multi-user.target\n"
    );
    host.write(&format!("/usr/lib/systemd/system/{name}.service"), text, 0o644);
}

fn install_packages(host: &Node, number: u8) {
    let runtime = host.read("/etc/containerd/config.toml").replace("127.0.0.1:5000", REGISTRY);
    host.write("/etc/containerd/config.toml", runtime + "registry.config_path = \"/etc/containerd/certs.d\"\n", 0o644);
    host.write("/etc/containers/containers.conf", "[containers]\npids_limit = 0\n", 0o644);
    // Podman's CNI file would make the node Ready without Calico.
    host.shell("mv /usr/bin/ctr /usr/lib/ctr; rm -rf /etc/cni");
    host.write("/usr/bin/ctr", CTR, 0o755);
    host.run(["ln", "-s", &RELEASE.program("kubelet"), &RELEASE.program("kubectl"), "/usr/bin"]);

    let mut configuration: Value = serde_json::from_str(Node::KUBELET_SETTINGS).unwrap();
    configuration["apiVersion"] = json!("kubelet.config.k8s.io/v1beta1");
    configuration["authentication"] = json!({"x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"}});
    configuration["kind"] = json!("KubeletConfiguration");
    host.write("/var/lib/kubelet/config.yaml", configuration.to_string(), 0o644);
    let [ipv4, ipv6] = addresses(number);
    let flags = format!(
        "--kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml --node-ip={ipv4},{ipv6}"
    );
    write_unit(host, "kubelet", "/usr/bin/kubelet");
    let drop_in = format!("[Service]\nExecStart=\nExecStart=/usr/bin/kubelet {flags}\n");
    host.write("/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf", drop_in, 0o644);
    // The zeros keep it from setting these for the whole machine.
    let zeros = "--conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0";
    let flags = "--kubeconfig=/lab/proxy.conf --cluster-cidr=10.244.0.0/15,fd00:10:244::/56 --oom-score-adj=0";
    write_unit(host, "kube-proxy", &format!("{} {flags} {zeros}", RELEASE.program("kube-proxy")));
    host.run(["systemctl", "enable", "--now", "containerd"]);
}

/// The control plane's images, with the lab's programs, under the names that kubeadm asks for.
pub(super) fn images() -> Vec<(String, StandInImage)> {
    let image = |name: &str| {
        let start = format!("#!/bin/sh\nexec {} \"$@\"\n", RELEASE.program(name));
        let image = StandInImage::new().program(&RELEASE.program(name)).file(&format!("/usr/bin/{name}"), start, 0o755);
        // They need the dynamic loader, which ldd does not list for them.
        (format!("{name}:v1.34.3"), image.program("/usr/bin/true"))
    };
    let etcd = ("etcd:3.5.16-0".to_owned(), StandInImage::new().program("/usr/bin/etcd"));
    ["kube-apiserver", "kube-controller-manager", "kube-scheduler"].map(image).into_iter().chain([etcd]).collect()
}

impl Site {
    /// Runs `kubeadm init` and `kubeadm join`. kube-proxy stays a unit, and there is no CoreDNS.
    pub(super) fn run_kubeadm(&self) {
        let (first, kubeadm) = (self.host(1), RELEASE.program("kubeadm"));
        let drop_in = "[Service]\nEnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nExecStart=\nExecStart=/usr/bin/kubelet \
            --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \
            --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS\n";
        for (number, host) in (1..).zip(&self.hosts) {
            install_packages(host, number);
            host.write("/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf", drop_in, 0o644);
            host.shell("systemctl daemon-reload; systemctl enable kubelet");
        }
        let mut kubelet: Value = serde_json::from_str(&first.read("/var/lib/kubelet/config.yaml")).unwrap();
        // kubeadm drops an empty list.
        kubelet["enforceNodeAllocatable"] = json!(["none"]);
        kubelet["cgroupDriver"] = json!("cgroupfs");
        let cluster = json!({
            "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "kubernetesVersion": "v1.34.3",
            "imageRepository": REGISTRY, "etcd": {"local": {"imageTag": "3.5.16-0"}},
            "networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/16"},
        });
        let timeouts = json!({"controlPlaneComponentHealthCheck": "60s"});
        let start = json!({"apiVersion": cluster["apiVersion"], "kind": "InitConfiguration", "timeouts": timeouts});
        first.write("/lab/kubeadm.yaml", format!("{start}\n---\n{cluster}\n---\n{kubelet}\n"), 0o644);
        let lenient = "--ignore-preflight-errors=all";
        let made = first.attempt([&kubeadm, "init", "--config=/lab/kubeadm.yaml", "--skip-phases=addon", lenient]);
        assert!(made.succeeded(), "{made}{}", first.shell("tail -n4 /var/log/pods/*/*/*.log"));
        let join = first.run([&kubeadm, "token", "create", "--print-join-command"]);
        for host in &self.hosts[1..] {
            host.command([&kubeadm]).args(join.split_whitespace().skip(1)).args([lenient]).run();
        }
        for host in &self.hosts {
            host.write("/lab/proxy.conf", first.read(ADMIN), 0o600);
            host.run(["systemctl", "enable", "--now", "kube-proxy"]);
        }
    }

    pub(super) fn start_kubernetes(&self, joined: u8) {
        let first = self.host(1);
        let plane = ControlPlane::start_with(first, RELEASE, &[addresses(1)[0], [10, 96, 0, 1].into()], &API_SERVER);
        plane.start_scheduler();
        plane.start_controllers();
        write_kubeconfig(&plane, first, first, ADMIN, "/O=system:masters/CN=admin");
        first.shell("rm /usr/local/bin/kubectl; mv /root/.kube /lab/kube");

        let etcd = EtcdServer::start(first, 2379, &["10.0.0.11"]);
        let files =
            [("ca.pem", etcd.pki.ca()), ("client.pem", etcd.client.certificate), ("client-key.pem", etcd.client.key)];
        for (number, host) in (1..).zip(&self.hosts) {
            install_packages(host, number);
            files.iter().for_each(|(name, path)| host.write(&format!("/etc/ssl/etcd/{name}"), first.read(path), 0o600));
            host.write("/etc/kubernetes/pki/ca.crt", first.read(&plane.pki().ca()), 0o644);
            write_kubeconfig(
                &plane,
                first,
                host,
                "/lab/kubelet.conf",
                &format!("/O=system:nodes/CN=system:node:n{number}"),
            );
            write_kubeconfig(&plane, first, host, "/lab/proxy.conf", "/CN=system:kube-proxy");
        }
        (1..=joined).for_each(|number| self.join(number));
    }

    /// Does what `kubeadm join` does.
    pub fn join(&self, number: u8) {
        let host = self.host(number);
        host.shell("cp /lab/kubelet.conf /etc/kubernetes; systemctl enable --now kubelet kube-proxy");
        host.wait_for("the kubelet to register", || self.kubectl(["get", "node", host.name()]).attempt().into_result());
    }

    /// Takes a host out of Kubernetes, as an operator does before retiring it.
    pub fn leave(&self, number: u8) {
        let host = self.host(number);
        self.kubectl(["delete", "pod", &format!("web-{}", host.name()), "--ignore-not-found"]).run();
        host.shell("systemctl disable --now kubelet kube-proxy; rm /etc/kubernetes/kubelet.conf");
        self.kubectl(["delete", "node", host.name()]).run();
    }
}
