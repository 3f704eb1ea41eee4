//! Files, directories and one-time commands on a host.

use std::sync::Arc;

use serde_json::Value;

use super::Manifest;
use crate::account;
use crate::format::cni::NetworkConfig;
use crate::format::kubernetes::Object;
use crate::format::systemd::{DropIn, EnvironmentFile, ServiceUnit};
use crate::format::{Command, Data};
use crate::rule::Error;
use crate::value::{AbsolutePath, Account, Mode, UnitName};

/// The typed contents of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Document {
    /// A systemd service.
    Unit(ServiceUnit),
    /// A systemd drop-in.
    DropIn(DropIn),
    /// An environment file.
    Environment(EnvironmentFile),
    /// A CNI configuration.
    Cni(NetworkConfig),
    /// Kubernetes or Calico objects.
    Manifest(Manifest),
    /// Data, written as YAML.
    Yaml(Data),
    /// Data, written as JSON.
    Json(Data),
    /// A format that has no type here, written as it is.
    Text(String),
}

impl Document {
    /// The text of the file.
    ///
    /// # Errors
    ///
    /// Fails if the document holds what its format cannot express. The `render` of each variant's type has the cases.
    pub fn render(&self) -> Result<String, Error> {
        match self {
            Self::Unit(unit) => unit.render(),
            Self::DropIn(drop_in) => drop_in.render(),
            Self::Environment(file) => file.render(),
            Self::Cni(config) => config.render(),
            Self::Manifest(manifest) => manifest.render(),
            Self::Yaml(data) => data.to_yaml(),
            Self::Json(data) => data.to_json(),
            Self::Text(text) => Ok(text.clone()),
        }
    }

    /// The Kubernetes objects that it holds.
    pub(in crate::model) fn objects(&self) -> Vec<Object> {
        match self {
            Self::Manifest(manifest) => manifest.objects().to_vec(),
            Self::Yaml(data) | Self::Json(data) => Object::new(data).into_iter().collect(),
            Self::Text(text) => serde_saphyr::from_str::<Value>(text).into_iter().flat_map(Object::new).collect(),
            _ => Vec::new(),
        }
    }

    /// The settings of a unit or a drop-in.
    pub(in crate::model) fn unit_settings(&self) -> Option<&ServiceUnit> {
        match self {
            Self::Unit(unit) => Some(unit),
            Self::DropIn(drop_in) => Some(drop_in.settings()),
            _ => None,
        }
    }
}

/// The user and group that own something on a host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    user: Account,
    group: Account,
}

impl Owner {
    /// `root:root`.
    pub const ROOT: Self = Self { user: account!("root"), group: account!("root") };

    /// That user and group.
    pub fn new(user: Account, group: Account) -> Self {
        Self { user, group }
    }

    /// The user.
    pub fn user(&self) -> &Account {
        &self.user
    }

    /// The group.
    pub fn group(&self) -> &Account {
        &self.group
    }
}

/// All about a file but its contents.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileEntry {
    pub path: AbsolutePath,
    pub mode: Mode,
    pub owner: Owner,
    pub restarts: Vec<UnitName>,
    /// Whether a program acts on it as soon as it changes, so that all else must be in place first.
    pub is_watched: bool,
}

/// A file on a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub(super) entry: FileEntry,
    /// Shared, because the hosts of a batch each start from a copy of one plan.
    pub(super) document: Arc<Document>,
}

impl File {
    /// A file that root owns and everyone reads.
    pub fn new(path: AbsolutePath, document: Document) -> Self {
        Self {
            entry: FileEntry {
                path,
                mode: Mode::READABLE,
                owner: Owner::ROOT,
                restarts: Vec::new(),
                is_watched: false,
            },
            document: Arc::new(document),
        }
    }

    pub(in crate::model) fn watched(mut self) -> Self {
        self.entry.is_watched = true;
        self
    }

    /// The file's permissions.
    #[must_use]
    pub fn with_mode(mut self, mode: Mode) -> Self {
        self.entry.mode = mode;
        self
    }

    /// The file's owner.
    #[must_use]
    pub fn with_owner(mut self, owner: Owner) -> Self {
        self.entry.owner = owner;
        self
    }

    /// Restarts the service when the file changes.
    #[must_use]
    pub fn restarting(mut self, service: UnitName) -> Self {
        super::host_plan::insert_sorted(&mut self.entry.restarts, service);
        self
    }

    /// The file's path on the host.
    pub fn path(&self) -> &AbsolutePath {
        &self.entry.path
    }

    /// The file's permissions.
    pub fn mode(&self) -> Mode {
        self.entry.mode
    }

    /// The file's owner.
    pub fn owner(&self) -> &Owner {
        &self.entry.owner
    }

    /// The services that restart when it changes.
    pub fn restarts(&self) -> &[UnitName] {
        &self.entry.restarts
    }

    /// The file's contents.
    pub fn document(&self) -> &Document {
        &self.document
    }
}

/// A directory on a host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Directory {
    path: AbsolutePath,
    mode: Mode,
    owner: Owner,
    is_implied: bool,
}

impl Directory {
    /// A directory that root owns and everyone reads.
    pub fn new(path: AbsolutePath) -> Self {
        Self { path, mode: Mode::EXECUTABLE, owner: Owner::ROOT, is_implied: false }
    }

    pub(crate) fn implied(path: AbsolutePath) -> Self {
        Self { is_implied: true, ..Self::new(path) }
    }

    /// The directory's permissions.
    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// The directory's owner.
    #[must_use]
    pub fn with_owner(self, owner: Owner) -> Self {
        Self { owner, ..self }
    }

    /// The directory's path on the host.
    pub fn path(&self) -> &AbsolutePath {
        &self.path
    }

    /// The directory's permissions.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The directory's owner.
    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Whether the directory is there only because a file or a mount needs it. If so, one that exists is left as it is.
    pub fn is_implied(&self) -> bool {
        self.is_implied
    }
}

/// A command that prepares a host, and is skipped once its result is there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SetupStep {
    command: Command,
    creates: AbsolutePath,
}

impl SetupStep {
    /// Runs `command` unless the path `creates` exists.
    pub fn new(command: Command, creates: AbsolutePath) -> Self {
        Self { command, creates }
    }

    /// The command.
    pub fn command(&self) -> &Command {
        &self.command
    }

    /// The path that shows that it has run.
    pub fn creates(&self) -> &AbsolutePath {
        &self.creates
    }
}
