//! What a container sees of its host.

use crate::value::{AbsolutePath, Name};

/// A path of the host, or a Secret, that a container can see.
///
/// A host's path is taken for a directory unless [`file`](Self::file) says otherwise, and is created if it is missing.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let plugins = Mount::read_only(path!("/srv/plugins")).at(path!("/plugins"));
/// assert_eq!(plugins.target(), &path!("/plugins"));
/// let node = CalicoNode::new().with_mount(plugins);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub(crate) source: Source,
    target: AbsolutePath,
    read_only: bool,
    recursive: bool,
    shared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Host(AbsolutePath, Presence),
    Secret(Name),
    /// An empty directory that a pod's containers share, by its volume's name.
    Scratch(Name),
    /// One key of a ConfigMap, as a file.
    ConfigMap(Name, String),
}

/// How a host path comes to exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Directory,
    File,
    Existing,
    ExistingFile,
}

impl Mount {
    fn new(source: Source, target: AbsolutePath, read_only: bool) -> Self {
        Self { source, target, read_only, recursive: false, shared: false }
    }

    /// The host's path at the same place, not writable.
    pub fn read_only(path: AbsolutePath) -> Self {
        Self::new(Source::Host(path.clone(), Presence::Directory), path, true)
    }

    /// The host's path at the same place, writable.
    pub fn read_write(path: AbsolutePath) -> Self {
        Self { read_only: false, ..Self::read_only(path) }
    }

    /// A Secret's keys as files in `target`, for a pod. The pod's user and group can read them.
    pub fn secret(secret: Name, target: AbsolutePath) -> Self {
        Self::new(Source::Secret(secret), target, true)
    }

    /// A directory that lives as long as the pod, and that its containers share by this name.
    pub(crate) fn scratch(volume: Name, target: AbsolutePath) -> Self {
        Self::new(Source::Scratch(volume), target, false)
    }

    /// The file that a ConfigMap holds under that key.
    pub(crate) fn config_map(map: Name, key: String, target: AbsolutePath) -> Self {
        Self::new(Source::ConfigMap(map, key), target, true)
    }

    /// Shows the mount at another path in the container.
    #[must_use]
    pub fn at(self, target: AbsolutePath) -> Self {
        Self { target, ..self }
    }

    /// The host's path is a file, which is created empty if it is missing.
    #[must_use]
    pub fn file(self) -> Self {
        self.with_presence(Presence::File)
    }

    /// Something else provides the host's path, so it is never created.
    #[must_use]
    pub fn existing(self) -> Self {
        self.with_presence(Presence::Existing)
    }

    /// Takes in the mounts below the path under rkt too. The other launchers always do.
    #[must_use]
    pub fn recursive(self) -> Self {
        Self { recursive: true, ..self }
    }

    /// Lets mounts that the container makes below the path reach the host. ctr can do that from containerd 1.6.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    pub(crate) fn with_presence(mut self, presence: Presence) -> Self {
        if let Source::Host(_, own) = &mut self.source {
            *own = presence;
        }
        self
    }

    /// The path on the host; a Secret has none.
    pub fn host_path(&self) -> Option<&AbsolutePath> {
        match &self.source {
            Source::Host(path, _) => Some(path),
            Source::Secret(_) | Source::Scratch(_) | Source::ConfigMap(..) => None,
        }
    }

    /// The path in the container.
    pub fn target(&self) -> &AbsolutePath {
        &self.target
    }

    /// Whether the container cannot write to it.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Whether [`recursive`](Self::recursive) was asked for.
    pub fn is_recursive(&self) -> bool {
        self.recursive
    }

    /// Whether [`shared`](Self::shared) was asked for.
    pub fn is_shared(&self) -> bool {
        self.shared
    }
}
