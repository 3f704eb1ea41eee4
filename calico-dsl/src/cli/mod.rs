//! The command line that a user's program gets: `gen`, `check`, `diff`, `export`, `status` and more.
//!
//! This module needs the feature `cli`. [The manual](crate::manual::commands) lists every command.
//!
//! ```no_run
//! use calico_dsl::cli::Program;
//! use calico_dsl::prelude::*;
//!
//! #[derive(NodeRole)]
//! struct Worker {
//!     runtime: Containerd,
//! }
//!
//! #[derive(Cluster)]
//! #[cluster(kubernetes = "1.34.3")]
//! struct Prod {
//!     workers: Nodes<Worker>,
//! }
//!
//! fn cluster(inventory: &Inventory) -> Result<Prod, calico_dsl::Error> {
//!     Ok(Prod::builder().workers(Worker::builder().build().on(inventory.group("kube_node")?)).build())
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Program::new(cluster).with_inventory("inventory/hosts.ini").run()
//! }
//! ```

mod arguments;
mod check;
mod console;
mod diff;
mod explain;
mod graph;
mod images;
#[cfg(feature = "import")]
mod import;
mod inspect;
mod pin;
mod reach;
mod review;
mod run;
mod status;
mod write;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[cfg(feature = "import")]
#[doc(hidden)]
pub use import::__import;

use crate::inventory::Inventory;
use crate::model::{Cluster, Plan};
use crate::rule::Error;

type Planner = Box<dyn Fn(Option<&Path>) -> Result<Plan, Error>>;

/// The command line for one cluster.
///
/// It exits with 0, with 1 for findings or drift, or with 2 for wrong usage.
pub struct Program {
    plan: Planner,
    inventory: Option<PathBuf>,
    needs_inventory: bool,
}

impl Program {
    /// The commands for the cluster that this function makes of the inventory given with `--inventory`.
    pub fn new<C: Cluster>(cluster: impl Fn(&Inventory) -> Result<C, Error> + 'static) -> Self {
        let plan = move |file: Option<&Path>| {
            // The inventory is dropped before planning, which is when memory peaks.
            let cluster = cluster(&Inventory::load(file.unwrap_or(Path::new("")))?)?;
            cluster.plan()
        };
        Self { needs_inventory: true, ..Self::from_plan(plan) }
    }

    /// The commands for the plan that this function makes. It is given the path after `--inventory`, if there
    /// is one, so it can fall back on hosts of its own.
    pub fn from_plan(plan: impl Fn(Option<&Path>) -> Result<Plan, Error> + 'static) -> Self {
        Self { plan: Box::new(plan), inventory: None, needs_inventory: false }
    }

    /// The file to read when `--inventory` is not given.
    #[must_use]
    pub fn with_inventory(self, file: impl AsRef<Path>) -> Self {
        Self { inventory: Some(file.as_ref().to_owned()), ..self }
    }

    /// Runs the command in the process's arguments.
    pub fn run(self) -> ExitCode {
        self.run_with(std::env::args_os().skip(1))
    }

    /// Runs the command in these arguments, which do not include the program's name.
    pub fn run_with(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let name = path.file_stem().map_or("cluster".into(), |name| name.to_string_lossy());
        Suite { noun: None, ..Suite::new(name).with_cluster("", self) }.run_with(arguments)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("inventory", &self.inventory).finish_non_exhaustive()
    }
}

/// One command line for several clusters. Each command takes a cluster's name as its first argument.
///
/// Without a name, `gen`, `check` and `diff` go through all clusters, each with the tree `DIR/<name>`.
#[derive(Debug)]
pub struct Suite {
    name: String,
    /// What the help calls a cluster. A lone [`Program`] has no such argument.
    noun: Option<String>,
    clusters: Vec<Entry>,
    more_help: Option<String>,
}

#[derive(Debug)]
struct Entry {
    name: String,
    program: Program,
}

impl Suite {
    /// A suite without clusters. `name` is the command as a user types it.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), noun: Some("cluster".into()), clusters: Vec::new(), more_help: None }
    }

    /// Adds a cluster.
    #[must_use]
    pub fn with_cluster(mut self, name: impl Into<String>, program: Program) -> Self {
        self.clusters.push(Entry { name: name.into(), program });
        self
    }

    /// What `--help` calls one of the clusters, such as `site`.
    #[must_use]
    pub fn with_noun(self, noun: impl Into<String>) -> Self {
        Self { noun: Some(noun.into()), ..self }
    }

    /// Text for the end of `--help`, such as the commands that the program handles itself.
    #[must_use]
    pub fn with_more_help(self, text: impl Into<String>) -> Self {
        Self { more_help: Some(text.into()), ..self }
    }

    /// Runs the command in the process's arguments.
    pub fn run(self) -> ExitCode {
        self.run_with(std::env::args_os().skip(1))
    }

    /// Runs the command in these arguments, which do not include the program's name.
    pub fn run_with(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        run::run(&self, arguments.into_iter().map(Into::into))
    }
}
