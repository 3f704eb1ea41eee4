//! A certificate authority on a node.

use std::net::IpAddr;

use crate::Node;

/// An authority whose files are in a directory of its own, which no generated file mentions.
pub struct Pki<'node> {
    node: &'node Node,
    directory: String,
}

/// The paths of a certificate, good for a server and a client, and of its key, which only root can read.
pub struct Identity {
    /// The certificate, in PEM.
    pub certificate: String,
    /// The private key, in PEM.
    pub key: String,
}

impl<'node> Pki<'node> {
    /// Creates an authority under `/lab/pki/<name>`.
    pub fn new(node: &'node Node, name: &str) -> Self {
        let pki = Self { node, directory: format!("/lab/pki/{name}") };
        node.run(["mkdir", "-p", &pki.directory]);
        pki.create("ca", &format!("/CN={name}"), &["-addext", "keyUsage=keyCertSign"]);
        pki
    }

    /// The path of the authority's certificate.
    pub fn ca(&self) -> String {
        format!("{}/ca.crt", self.directory)
    }

    /// Issues a certificate for `subject`, such as `/O=system:masters/CN=admin`.
    ///
    /// It is valid for loopback and for `hosts`, which are addresses or DNS names.
    pub fn issue(&self, name: &str, subject: &str, hosts: &[&str]) -> Identity {
        let names: Vec<_> = ["127.0.0.1", "localhost"]
            .iter()
            .chain(hosts)
            .map(|host| match host.parse::<IpAddr>() {
                Ok(address) => format!("IP:{address}"),
                Err(_) => format!("DNS:{host}"),
            })
            .collect();
        let options = [
            ["-CA", &self.ca()],
            ["-CAkey", &format!("{}/ca.key", self.directory)],
            ["-addext", "basicConstraints=CA:FALSE"],
            ["-addext", "extendedKeyUsage=serverAuth,clientAuth"],
            ["-addext", &format!("subjectAltName={}", names.join(","))],
        ];
        self.create(name, subject, options.as_flattened())
    }

    fn create(&self, name: &str, subject: &str, options: &[&str]) -> Identity {
        let certificate = format!("{}/{name}.crt", self.directory);
        let key = format!("{}/{name}.key", self.directory);
        self.node
            .command(["openssl", "req", "-x509", "-noenc", "-days", "2", "-subj", subject])
            .args(["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"])
            .args(["-out", &certificate, "-keyout", &key])
            .args(options)
            .run();
        Identity { certificate, key }
    }
}
