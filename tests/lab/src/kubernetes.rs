//! A real Kubernetes control plane on a node.

use std::net::IpAddr;

use serde_json::{Value, json};

use crate::{EtcdServer, Node, NodeCommand, Pki};

/// A Kubernetes release that the lab has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kubernetes {
    /// The oldest on conda-forge, and the last that can serve `extensions/v1beta1` workloads.
    V1_17,
    /// The release of the current examples.
    V1_34,
}

impl Kubernetes {
    /// Every release.
    pub const ALL: [Self; 2] = [Self::V1_17, Self::V1_34];

    /// The major and minor version.
    pub fn version(self) -> &'static str {
        match self {
            Self::V1_17 => "1.17",
            Self::V1_34 => "1.34",
        }
    }

    /// Where the release is installed on every node.
    pub fn prefix(self) -> String {
        format!("/lab/kubernetes-{}", self.version())
    }

    /// The path on a node of `kubectl`, `kubelet` or another of the release's programs.
    pub fn program(self, name: &str) -> String {
        format!("{}/bin/{name}", self.prefix())
    }
}

/// An API server with RBAC and an etcd of its own, on port 12379. `kubectl` on the node is its admin.
pub struct ControlPlane<'node> {
    node: &'node Node,
    release: Kubernetes,
    pki: Pki<'node>,
}

const ADMIN: &str = "/root/.kube/config";
const TOKEN_KEY: &str = "/lab/pki/service-accounts.key";

impl<'node> ControlPlane<'node> {
    /// The API server's URL. It listens on the node's other addresses too.
    pub const SERVER: &'static str = "https://127.0.0.1:6443";

    /// Starts the API server, whose certificate also names `addresses`.
    pub fn start(node: &'node Node, release: Kubernetes, addresses: &[IpAddr]) -> Self {
        Self::start_with(node, release, addresses, &[])
    }

    /// As [`start`](Self::start), with flags that replace the API server's usual ones.
    pub fn start_with(node: &'node Node, release: Kubernetes, addresses: &[IpAddr], flags: &[&str]) -> Self {
        let etcd = EtcdServer::start(node, 12379, &[]);
        let plane = Self { node, release, pki: Pki::new(node, "kubernetes") };
        let addresses: Vec<_> = addresses.iter().map(IpAddr::to_string).collect();
        let hosts: Vec<_> = addresses.iter().map(String::as_str).collect();
        let server = plane.pki.issue("server", "/CN=kube-apiserver", &hosts);
        node.run(["openssl", "genrsa", "-traditional", "-out", TOKEN_KEY, "2048"]);
        node.run(["ln", "-s", &release.program("kubectl"), "/usr/local/bin/kubectl"]);
        plane.write_kubeconfig(ADMIN, "/O=system:masters/CN=admin");
        let to_kubelets = plane.pki.issue("kubelet-client", "/O=system:masters/CN=kube-apiserver", &[]);

        let mut command = vec![
            release.program("kube-apiserver"),
            format!("--kubelet-client-certificate={}", to_kubelets.certificate),
            format!("--kubelet-client-key={}", to_kubelets.key),
            "--kubelet-preferred-address-types=InternalIP".into(),
            "--advertise-address=127.0.0.1".into(),
            // The reconciler refuses a loopback address.
            "--endpoint-reconciler-type=none".into(),
            "--allow-privileged".into(),
            "--authorization-mode=Node,RBAC".into(),
            "--service-cluster-ip-range=10.96.0.0/16".into(),
            format!("--etcd-servers={}", etcd.endpoint),
            format!("--etcd-cafile={}", etcd.pki.ca()),
            format!("--etcd-certfile={}", etcd.client.certificate),
            format!("--etcd-keyfile={}", etcd.client.key),
            format!("--client-ca-file={}", plane.pki.ca()),
            format!("--tls-cert-file={}", server.certificate),
            format!("--tls-private-key-file={}", server.key),
            format!("--service-account-key-file={TOKEN_KEY}"),
        ];
        command.extend(match release {
            Kubernetes::V1_17 => [
                "--insecure-port=0".into(),
                "--runtime-config=extensions/v1beta1/replicasets=true,\
                 extensions/v1beta1/deployments=true,extensions/v1beta1/daemonsets=true"
                    .into(),
            ],
            Kubernetes::V1_34 => [
                format!("--service-account-issuer={}", Self::SERVER),
                format!("--service-account-signing-key-file={TOKEN_KEY}"),
            ],
        });
        command.extend(flags.iter().map(ToString::to_string));
        node.spawn("kube-apiserver", command);
        node.wait_for("the API server", || {
            plane.kubectl(["get", "--raw=/readyz"]).attempt().into_result()?;
            plane.kubectl(["get", "namespace", "default", "kube-system"]).attempt().into_result()
        });
        plane
    }

    /// Starts the controller manager, which turns workloads into pods.
    pub fn start_controllers(&self) {
        let mut command = self.component("kube-controller-manager");
        command.push(format!("--service-account-private-key-file={TOKEN_KEY}"));
        command.push(format!("--root-ca-file={}", self.pki.ca()));
        // By default, starting the controllers uses up the allowance for several seconds.
        command.extend(["--kube-api-qps=500".into(), "--kube-api-burst=500".into()]);
        self.node.spawn("kube-controller-manager", command);
        self.node.wait_for("the controller manager", || {
            self.kubectl(["get", "serviceaccount", "default"]).attempt().into_result()
        });
    }

    /// Starts the scheduler.
    pub fn start_scheduler(&self) {
        self.node.spawn("kube-scheduler", self.component("kube-scheduler"));
    }

    fn component(&self, name: &str) -> Vec<String> {
        let mut command = vec![
            self.release.program(name),
            format!("--kubeconfig={ADMIN}"),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
        ];
        if self.release == Kubernetes::V1_17 {
            command.push("--port=0".into());
        }
        command
    }

    /// The release that runs.
    pub fn release(&self) -> Kubernetes {
        self.release
    }

    /// The authority that the API server trusts, and that signed its certificate.
    pub fn pki(&self) -> &Pki<'node> {
        &self.pki
    }

    /// Writes a kubeconfig for `subject`, such as `/O=system:nodes/CN=system:node:w1`.
    pub fn write_kubeconfig(&self, path: &str, subject: &str) {
        let user = self.pki.issue(&subject.replace('/', "_"), subject, &[]);
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "clusters": [{
                "name": "lab",
                "cluster": {"server": Self::SERVER, "certificate-authority": self.pki.ca()},
            }],
            "users": [{
                "name": "lab",
                "user": {"client-certificate": user.certificate, "client-key": user.key},
            }],
        });
        self.node.write(path, kubeconfig.to_string(), 0o600);
    }

    /// Begins a `kubectl` command as the admin.
    pub fn kubectl(&self, words: impl IntoIterator<Item: AsRef<str>>) -> NodeCommand {
        self.node.command(["kubectl"]).args(words)
    }

    /// What `kubectl get` finds.
    #[track_caller]
    pub fn get(&self, words: impl IntoIterator<Item: AsRef<str>>) -> Value {
        let text = self.kubectl(["get", "--output=json"]).args(words).run();
        serde_json::from_str(&text).expect("kubectl prints JSON")
    }
}
