//! The datastore. One declaration gives every client its type, endpoints, certificates and mounts.

pub(super) mod etcd;
pub(super) mod kubernetes;

use std::sync::OnceLock;

pub use etcd::{Etcd, EtcdMember, EtcdTls, EtcdV2};
pub use kubernetes::KubernetesDatastore;

use super::network::Network;
use crate::format::container::Mount;
use crate::model::{ClusterContext, FileSecret, HostContext, HostPath};
use crate::value::{AbsolutePath, Name, Variable};
use crate::{name, path, var};

/// One setting of a client, under each of its names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Key {
    pub variable: Variable,
    pub calicoctl: &'static str,
    pub cni: &'static str,
    pub typha: Variable,
    /// Its key in the Secret that pods mount, if it is a file there.
    secret: &'static str,
}

const fn key(
    variable: Variable,
    calicoctl: &'static str,
    cni: &'static str,
    typha: Variable,
    secret: &'static str,
) -> Key {
    Key { variable, calicoctl, cni, typha, secret }
}

const TYPE: Key = key(var!("DATASTORE_TYPE"), "datastoreType", "datastore_type", var!("TYPHA_DATASTORETYPE"), "");
const ENDPOINTS: Key = key(var!("ETCD_ENDPOINTS"), "etcdEndpoints", "etcd_endpoints", var!("TYPHA_ETCDENDPOINTS"), "");
const CA: Key =
    key(var!("ETCD_CA_CERT_FILE"), "etcdCACertFile", "etcd_ca_cert_file", var!("TYPHA_ETCDCAFILE"), "etcd-ca");
const CERTIFICATE: Key =
    key(var!("ETCD_CERT_FILE"), "etcdCertFile", "etcd_cert_file", var!("TYPHA_ETCDCERTFILE"), "etcd-cert");
const PRIVATE_KEY: Key =
    key(var!("ETCD_KEY_FILE"), "etcdKeyFile", "etcd_key_file", var!("TYPHA_ETCDKEYFILE"), "etcd-key");
const KUBECONFIG: Key = key(var!("KUBECONFIG"), "kubeconfig", "", var!("KUBECONFIG"), "");

/// Upstream's name and place, where the CNI installer also looks.
const SECRET: Name = name!("calico-etcd-secrets");
const SECRET_DIRECTORY: AbsolutePath = path!("/calico-secrets");

/// The cluster's datastore, as components read it.
#[derive(Debug)]
pub struct Datastore {
    kind: &'static str,
    /// The URLs of etcd's members; none on the Kubernetes datastore.
    pub(super) members: Vec<String>,
    files: Vec<(Key, HostPath)>,
    /// Worked out once, by whichever part asks first.
    pub(super) network: OnceLock<Option<Network>>,
}

/// How one client reaches the datastore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatastoreAccess {
    pub(super) settings: Vec<(Key, String)>,
    mounts: Vec<Mount>,
}

impl DatastoreAccess {
    /// The variables that calico-node, calicoctl and the controllers read.
    pub fn env(&self) -> impl Iterator<Item = (Variable, String)> {
        self.settings.iter().map(|(key, value)| (key.variable.clone(), value.clone()))
    }

    /// The read-only mounts that hold the files which the variables name.
    pub fn mounts(&self) -> impl Iterator<Item = Mount> {
        self.mounts.iter().cloned()
    }
}

impl Datastore {
    fn new(kind: &'static str, members: Vec<String>, files: Vec<(Key, HostPath)>) -> Self {
        Self { kind, members, files, network: OnceLock::new() }
    }

    /// The value of `DATASTORE_TYPE`.
    pub fn as_str(&self) -> &'static str {
        self.kind
    }

    /// How a program on this host reaches it, or `None` after reporting why it cannot.
    pub fn access(&self, context: &mut HostContext<'_>) -> Option<DatastoreAccess> {
        self.with_files(|path| context.resolve(path))
    }

    /// As [`access`](Self::access), under the terms of `HostContext::spliced_host`.
    pub(super) fn spliced_access(&self, context: &mut HostContext<'_>) -> Option<DatastoreAccess> {
        self.with_files(|path| context.resolve_spliced(path))
    }

    pub(super) fn is_kubernetes(&self) -> bool {
        self.kind == kubernetes::KIND
    }

    fn without_files(&self) -> DatastoreAccess {
        let endpoints = (!self.is_kubernetes()).then(|| (ENDPOINTS, self.members.join(",")));
        DatastoreAccess {
            settings: [(TYPE, self.kind.to_owned())].into_iter().chain(endpoints).collect(),
            mounts: Vec::new(),
        }
    }

    fn with_files(&self, mut resolve: impl FnMut(&HostPath) -> Option<AbsolutePath>) -> Option<DatastoreAccess> {
        let mut access = self.without_files();
        for (key, path) in &self.files {
            let path = resolve(path)?;
            access.settings.push((key.clone(), path.to_string()));
            let mount = covering(path);
            if !access.mounts.contains(&mount) {
                access.mounts.push(mount);
            }
        }
        Some(access)
    }

    /// For a pod that runs as root: the host's own files, if they have one name on all hosts.
    pub(super) fn host_file_access(&self) -> Option<DatastoreAccess> {
        self.with_files(|path| path.fixed().cloned())
    }

    /// For any pod: its service account, or a Secret that the roll-out makes from the declared files.
    pub(super) fn pod_access(&self, context: &mut ClusterContext<'_>, namespace: &Name) -> DatastoreAccess {
        let mut access = self.without_files();
        if !self.is_kubernetes() && !self.files.is_empty() {
            access
                .settings
                .extend(self.files.iter().map(|(key, _)| (key.clone(), format!("{SECRET_DIRECTORY}/{}", key.secret))));
            access.mounts.push(Mount::secret(SECRET, SECRET_DIRECTORY));
            let keys = self.files.iter().map(|(key, path)| (key.secret, path.clone())).collect();
            context.add_secret(FileSecret { name: SECRET, namespace: namespace.clone(), keys });
        }
        access
    }

    /// For the plugin that the installer sets up, which copies the Secret's files to the host.
    pub(super) fn installed_access(&self) -> DatastoreAccess {
        let mut access = self.without_files();
        let files = self.files.iter().filter(|_| !self.is_kubernetes());
        access
            .settings
            .extend(files.map(|(key, _)| (key.clone(), format!("/etc/cni/net.d/calico-tls/{}", key.secret))));
        access
    }
}

/// Mounts a file's directory, so that a renewed certificate is seen. A directory in which Calico's images
/// keep files of their own, or write, would be hidden by that, so there the file is mounted alone.
pub(super) fn covering(file: AbsolutePath) -> Mount {
    const IN_USE: &str = "/etc/calico/confd /etc/service /usr/bin /usr/lib /usr/local/bin /usr/sbin /usr/share \
        /var/lib/calico /var/log/calico /var/run/calico /run/calico /lib/modules";
    let is_free = |directory: &AbsolutePath| {
        let mut in_use = IN_USE.split(' ').filter_map(|path| path.parse::<AbsolutePath>().ok());
        directory.components().count() > 1 && !in_use.any(|path| path.starts_with(directory))
    };
    Mount::read_only(file.parent().filter(is_free).unwrap_or(file)).existing()
}
