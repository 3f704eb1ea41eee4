//! A real etcd that demands a client certificate.

use crate::{Identity, Node, Pki};

/// A one-member etcd that serves the v2 and v3 APIs on every address of its node.
pub struct EtcdServer<'node> {
    /// The authority that signed the server's certificate, and the only one that it trusts.
    pub pki: Pki<'node>,
    /// A client that the server accepts.
    pub client: Identity,
    /// The URL on the loopback interface.
    pub endpoint: String,
}

impl<'node> EtcdServer<'node> {
    /// Starts a server on `port` whose certificate also names `hosts`. Its peer port is the next one.
    pub fn start(node: &'node Node, port: u16, hosts: &[&str]) -> Self {
        let name = format!("etcd-{port}");
        let pki = Pki::new(node, &name);
        let server = pki.issue("server", "/CN=etcd", hosts);
        let client = pki.issue("client", "/CN=client", &[]);
        let endpoint = format!("https://127.0.0.1:{port}");
        node.command(["systemd-run", "--quiet", "--service-type=notify", "--unit", &name, "etcd"])
            .args([
                format!("--data-dir=/lab/{name}"),
                format!("--listen-client-urls=https://0.0.0.0:{port}"),
                format!("--advertise-client-urls={endpoint}"),
                format!("--listen-peer-urls=http://127.0.0.1:{}", port + 1),
                format!("--trusted-ca-file={}", pki.ca()),
                format!("--cert-file={}", server.certificate),
                format!("--key-file={}", server.key),
            ])
            .args(["--client-cert-auth", "--enable-v2", "--log-level=warn"])
            // A lone member still waits out one election before it serves.
            .args(["--heartbeat-interval=20", "--election-timeout=200"])
            .run();
        Self { pki, client, endpoint }
    }
}
