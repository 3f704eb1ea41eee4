//! How each client reaches the datastore: its type, endpoints, certificates and mounts.

use crate::format::container::Mount;
use crate::model::{ClusterContext, FileSecret, HostContext, HostPath, Need};
use crate::value::{AbsolutePath, Name, Variable};
use crate::{name, path, var};

/// One setting of a client, under each of its names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub variable: Variable,
    pub calicoctl: &'static str,
    pub cni: Option<&'static str>,
    pub typha: Variable,
    /// Its key in the Secret that pods mount, if it is a file there.
    secret: Option<&'static str>,
}

const TYPE: Key = Key {
    variable: var!("DATASTORE_TYPE"),
    calicoctl: "datastoreType",
    cni: Some("datastore_type"),
    typha: var!("TYPHA_DATASTORETYPE"),
    secret: None,
};
const ENDPOINTS: Key = Key {
    variable: var!("ETCD_ENDPOINTS"),
    calicoctl: "etcdEndpoints",
    cni: Some("etcd_endpoints"),
    typha: var!("TYPHA_ETCDENDPOINTS"),
    secret: None,
};
pub(super) const CA: Key = Key {
    variable: var!("ETCD_CA_CERT_FILE"),
    calicoctl: "etcdCACertFile",
    cni: Some("etcd_ca_cert_file"),
    typha: var!("TYPHA_ETCDCAFILE"),
    secret: Some("etcd-ca"),
};
pub(super) const CERTIFICATE: Key = Key {
    variable: var!("ETCD_CERT_FILE"),
    calicoctl: "etcdCertFile",
    cni: Some("etcd_cert_file"),
    typha: var!("TYPHA_ETCDCERTFILE"),
    secret: Some("etcd-cert"),
};
pub(super) const PRIVATE_KEY: Key = Key {
    variable: var!("ETCD_KEY_FILE"),
    calicoctl: "etcdKeyFile",
    cni: Some("etcd_key_file"),
    typha: var!("TYPHA_ETCDKEYFILE"),
    secret: Some("etcd-key"),
};
pub(super) const KUBECONFIG: Key =
    Key { variable: var!("KUBECONFIG"), calicoctl: "kubeconfig", cni: None, typha: var!("KUBECONFIG"), secret: None };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Store {
    EtcdV2,
    EtcdV3,
    Kubernetes,
}

/// Upstream's name and place, where the CNI installer also looks.
const SECRET: Name = name!("calico-etcd-secrets");
const SECRET_DIRECTORY: AbsolutePath = path!("/calico-secrets");

/// The cluster's datastore, as components read it.
#[derive(Debug)]
pub struct Datastore {
    store: Store,
    /// The URLs of etcd's members; none on the Kubernetes datastore.
    pub(crate) members: Vec<String>,
    files: Vec<(Key, HostPath)>,
}

/// How one client reaches the datastore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatastoreAccess {
    pub(crate) settings: Vec<(Key, String)>,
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
    /// The kubeconfig of calico-node's unit, unless the user names another.
    pub(crate) const KUBECONFIG: AbsolutePath = path!("/etc/calico/kubeconfig");

    pub(super) fn new(store: Store, members: Vec<String>, files: Vec<(Key, HostPath)>) -> Self {
        Self { store, members, files }
    }

    /// The value of `DATASTORE_TYPE`.
    pub fn as_str(&self) -> &'static str {
        match self.store {
            Store::EtcdV2 => "etcdv2",
            Store::EtcdV3 => "etcdv3",
            Store::Kubernetes => "kubernetes",
        }
    }

    /// How a program on this host reaches it, or `None` after reporting why it cannot.
    pub fn access(&self, context: &mut HostContext<'_>) -> Option<DatastoreAccess> {
        self.with_files(|path| context.resolve(path))
    }

    /// As [`access`](Self::access), under the terms of `HostContext::spliced_host`.
    pub(crate) fn spliced_access(&self, context: &mut HostContext<'_>) -> Option<DatastoreAccess> {
        self.with_files(|path| context.resolve_spliced(path))
    }

    pub(crate) fn is_kubernetes(&self) -> bool {
        self.store == Store::Kubernetes
    }

    pub(crate) fn has_default_kubeconfig(&self) -> bool {
        self.is_kubernetes() && self.files.iter().all(|(_, path)| path.fixed() == Some(&Self::KUBECONFIG))
    }

    /// The files that a client on a host reads, and that the roll-out does not provide.
    pub(crate) fn needs(&self) -> impl Iterator<Item = Need> {
        let fix = match self.is_kubernetes() {
            true => {
                "put it there, or leave out `KubernetesDatastore::with_kubeconfig` so that the roll-out provides one"
            }
            false => "put it there, or name another in `EtcdTls`",
        };
        let paths = self.files.iter().map(|(_, path)| path.clone()).filter(|_| !self.has_default_kubeconfig());
        paths.map(move |path| Need::File { path, fix })
    }

    fn without_files(&self) -> DatastoreAccess {
        let endpoints = (!self.is_kubernetes()).then(|| (ENDPOINTS, self.members.join(",")));
        DatastoreAccess {
            settings: [(TYPE, self.as_str().to_owned())].into_iter().chain(endpoints).collect(),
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
    pub(crate) fn host_file_access(&self) -> Option<DatastoreAccess> {
        self.with_files(|path| path.fixed().cloned())
    }

    /// The files that pods get from a Secret, each with its key there.
    fn secret_files(&self) -> impl Iterator<Item = (&Key, &'static str, &HostPath)> {
        self.files.iter().filter_map(|(key, path)| Some((key, key.secret?, path)))
    }

    fn with_secret_files_in(&self, directory: &AbsolutePath) -> DatastoreAccess {
        let mut access = self.without_files();
        access.settings.extend(self.secret_files().map(|(key, file, _)| (key.clone(), format!("{directory}/{file}"))));
        access
    }

    /// For any pod: its service account, or a Secret that the roll-out makes from the declared files.
    pub(crate) fn pod_access(&self, context: &mut ClusterContext<'_>, namespace: &Name) -> DatastoreAccess {
        let mut access = self.with_secret_files_in(&SECRET_DIRECTORY);
        let keys: Vec<_> = self.secret_files().map(|(_, file, path)| (file, path.clone())).collect();
        if !keys.is_empty() {
            access.mounts.push(Mount::secret(SECRET, SECRET_DIRECTORY));
            context.add_secret(FileSecret { name: SECRET, namespace: namespace.clone(), keys });
        }
        access
    }

    /// For the plugin that the installer sets up, which copies the Secret's files to the host.
    pub(crate) fn installed_access(&self, directory: &AbsolutePath) -> DatastoreAccess {
        self.with_secret_files_in(directory)
    }
}

/// Mounts a file's directory, so that a renewed certificate is seen. A directory in which Calico's images
/// keep files of their own, or write, would be hidden by that, so there the file is mounted alone.
pub(crate) fn covering(file: AbsolutePath) -> Mount {
    const IN_USE: &[AbsolutePath] = &[
        path!("/etc/calico/confd"),
        path!("/etc/service"),
        path!("/usr/bin"),
        path!("/usr/lib"),
        path!("/usr/local/bin"),
        path!("/usr/sbin"),
        path!("/usr/share"),
        path!("/var/lib/calico"),
        path!("/var/log/calico"),
        path!("/var/run/calico"),
        path!("/run/calico"),
        path!("/lib/modules"),
    ];
    let is_free = |directory: &AbsolutePath| {
        directory.components().count() > 1 && !IN_USE.iter().any(|path| path.starts_with(directory))
    };
    Mount::read_only(file.parent().filter(is_free).unwrap_or(file)).existing()
}
