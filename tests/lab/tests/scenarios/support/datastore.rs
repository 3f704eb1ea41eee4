//! An etcd with client TLS that is where the lab's clusters say, and a client that knows only what it is told.

use calico_dsl::prelude::*;
use calico_dsl::value::Endpoint;
use calico_dsl_lab::{EtcdServer, Node, StandInImage};

use super::clusters::NAME;

/// What [`CLIENT`] prints when all three members have taken its write.
const ACCEPTED: &str = "accepted\naccepted\naccepted\n";

/// Writes a key through each endpoint, with nothing but Calico's datastore variables.
const CLIENT: &str = r#"
for endpoint in $(echo "$ETCD_ENDPOINTS" | sed 's/,/ /g'); do
  case $DATASTORE_TYPE in
  etcdv2) ETCDCTL_API=2 etcdctl --no-sync --timeout 10s --total-timeout 10s --endpoints "$endpoint" \
    --ca-file "$ETCD_CA_CERT_FILE" --cert-file "$ETCD_CERT_FILE" --key-file "$ETCD_KEY_FILE" set /calico/lab 1 ;;
  etcdv3) etcdctl --dial-timeout 10s --command-timeout 10s --endpoints "$endpoint" \
    --cacert "$ETCD_CA_CERT_FILE" --cert "$ETCD_CERT_FILE" --key "$ETCD_KEY_FILE" put /calico/lab 1 ;;
  *) false ;;
  esac >/dev/null || exit 0
  echo accepted
done"#;

/// One server under a name of each kind.
pub fn members() -> [Endpoint; 3] {
    [ip!("10.0.1.11").into(), ip!("fd00:1::11").into(), name!("etcd.lab.example").into()]
}

/// A certificate and a key that are named after the host, apart from the CA.
pub fn files_per_host() -> EtcdTls {
    let [certificate, key] = [".pem", "-key.pem"].map(|end| HostPath::per_host(path!("/etc/ssl/etcd"), "node-", end));
    EtcdTls::new(path!("/etc/pki/etcd/ca.pem")).with_client(certificate, key)
}

/// One file with both, as the Salt formula has it.
pub fn one_file() -> EtcdTls {
    let both = path!("/var/lib/etcd-client/both.pem");
    EtcdTls::new(path!("/var/lib/etcd-client/ca.pem")).with_client(both.clone(), both)
}

/// Starts etcd, and puts a client's files in the places of both layouts. Only root can read the keys.
pub fn start(node: &Node) {
    let members = members();
    let etcd = EtcdServer::start(node, 2379, &members.each_ref().map(Endpoint::host));
    node.shell("echo 10.0.1.11 etcd.lab.example >>/etc/hosts");
    let [ca, certificate, key] = [etcd.pki.ca(), etcd.client.certificate, etcd.client.key].map(|path| node.read(&path));
    node.write("/etc/pki/etcd/ca.pem", &ca, 0o644);
    node.write(&format!("/etc/ssl/etcd/node-{NAME}.pem"), &certificate, 0o644);
    node.write(&format!("/etc/ssl/etcd/node-{NAME}-key.pem"), &key, 0o600);
    node.write("/var/lib/etcd-client/ca.pem", &ca, 0o644);
    node.write("/var/lib/etcd-client/both.pem", certificate + &key, 0o600);
}

/// An image that connects as it starts. Give what it probed to [`verdict`].
pub fn client_image() -> StandInImage {
    StandInImage::new().program("/usr/bin/etcdctl").probe(CLIENT)
}

pub fn verdict(printed: &str) -> Result<(), String> {
    if printed == ACCEPTED { Ok(()) } else { Err(format!("etcd refused the client:\n{printed}")) }
}

/// The files that tell a program on the host where etcd is.
#[derive(Clone, Copy, Debug)]
pub enum ClientFile {
    Cni,
    Calicoctl,
    NetworkEnvironment,
}

impl ClientFile {
    pub const ALL: [Self; 3] = [Self::Cni, Self::Calicoctl, Self::NetworkEnvironment];

    /// Connects from the host with the settings in the file, read under the keys that Calico reads.
    pub fn connect(self, node: &Node) -> Result<(), String> {
        let assign = |[kind, endpoints, ca, certificate, key]: [&str; 5]| {
            format!(
                "jq -r '@sh \"DATASTORE_TYPE=\\(.{kind}) ETCD_ENDPOINTS=\\(.{endpoints}) ETCD_CA_CERT_FILE=\\(.{ca}) \
                 ETCD_CERT_FILE=\\(.{certificate}) ETCD_KEY_FILE=\\(.{key})\"'"
            )
        };
        let variables = node.shell(&match self {
            Self::Cni => format!(
                "jq '.plugins[0] // .' /etc/cni/net.d/10-calico.conf* | {}",
                assign(["datastore_type", "etcd_endpoints", "etcd_ca_cert_file", "etcd_cert_file", "etcd_key_file"])
            ),
            Self::Calicoctl => format!(
                "python3 -c 'import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin)[\"spec\"]))' \
                 </etc/calico/calicoctl.cfg | {}",
                assign(["datastoreType", "etcdEndpoints", "etcdCACertFile", "etcdCertFile", "etcdKeyFile"])
            ),
            Self::NetworkEnvironment => "cat /etc/calico/network-environment".to_owned(),
        });
        verdict(&node.run(["sh", "-c", &format!("exec 2>&1\n{variables}{CLIENT}")]))
    }
}
