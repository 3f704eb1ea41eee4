//! Hosts from Ansible inventories and Salt pillars.
//!
//! This module needs the feature `inventory`. [The manual](crate::manual::inventories) lists the variables that it reads.
//!
//! ```
//! use calico_dsl::prelude::*;
//!
//! let inventory = Inventory::from_text("hosts.ini", "[kube-node]\nw1 ip=10.0.1.11 uplink=bond0")?;
//! for host in inventory.group("kube_node")? {
//!     assert_eq!(host.address(), ip!("10.0.1.11"));
//!     assert_eq!(inventory.variable::<String>(&host, "uplink")?.as_deref(), Some("bond0"));
//! }
//! # Ok::<(), calico_dsl::Error>(())
//! ```
//!
#![doc = include_str!("../doc/inventory.md")]

mod ansible;
mod graph;
mod group;
mod host;
mod limit;
mod load;
mod loaded;
mod loader;
mod problem;
mod reader;
mod salt;
mod store;
mod syntax;
mod typed;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use group::Group;
use loaded::Loaded;
use serde::de::DeserializeOwned;

use crate::model::Host;
use crate::rule::{Error, Rule};

pub(crate) const RULES: &[&[&Rule]] = &[problem::RULES];

/// The hosts and groups of an Ansible inventory (INI, YAML, or the JSON of `ansible-inventory --list`) or of Salt's
/// resolved pillars. This type needs the feature `inventory`. Clones share the data.
///
/// Loading fails only if the file cannot be understood. A host with a bad value is still handed out, and `plan()`
/// reports that value together with every other mistake.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, node: CalicoNode, cni: Cni }
///
/// let inventory = Inventory::from_text("hosts.ini", "[kube_node]\nw1 ip=10.0.1.11\nw2 ip=10.0.1.12")?;
/// let workers = Worker::builder().build().on(inventory.group("kube_node")?);
/// assert_eq!(workers.hosts().count(), 2);
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Inventory(Arc<Loaded>);

impl Inventory {
    /// Reads a file, with the `group_vars` and `host_vars` beside it.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be read as UTF-8 text, is malformed, or is past one of [the
    /// limits](crate::inventory#limits).
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        load::file(path.as_ref()).map(|loaded| Self(Arc::new(loaded)))
    }

    /// Reads text as if it were a file of that name, with nothing beside it.
    ///
    /// # Errors
    ///
    /// Fails if the text is malformed, or is past one of [the limits](crate::inventory#limits).
    pub fn from_text(file_name: &str, text: &str) -> Result<Self, Error> {
        load::text(file_name, text).map(|loaded| Self(Arc::new(loaded)))
    }

    /// The hosts of a group and of its children.
    ///
    /// `-` and `_` are the same in a group's name, and `kube-master` is `kube_control_plane`.
    ///
    /// # Errors
    ///
    /// Fails if the inventory has no such group. The error names the group that is spelt most alike.
    pub fn group(&self, name: &str) -> Result<Group, Error> {
        self.find_group(name).ok_or_else(|| self.0.unknown_group(name))
    }

    /// The same as [`group`](Self::group), for a group that need not exist.
    pub fn find_group(&self, name: &str) -> Option<Group> {
        self.0.graph.members(name).map(|hosts| Group::new(&self.0, hosts))
    }

    /// A host's variable as a `T`, or `None` if the inventory does not set it for that host, or sets it to null.
    ///
    /// `:` descends into a mapping, as in `kubernetes:pool:network:calico:mtu`.
    ///
    /// # Errors
    ///
    /// Fails if the value is not a `T`, or is still a template. The error names the file, the line and the host.
    pub fn variable<T: DeserializeOwned>(&self, host: &Host, key: &str) -> Result<Option<T>, Error> {
        let Some(id) = self.0.graph.find_host(host.inventory_name()) else { return Ok(None) };
        self.0.read(id, key).map_err(|problem| problem.on_host(host.name().clone()).into())
    }
}

/// Variables are left out: they hold passwords.
impl fmt::Debug for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inventory")
            .field("file", &self.0.file)
            .field("hosts", &self.0.graph.hosts.len())
            .finish_non_exhaustive()
    }
}
