//! A node's cgroups: one sub-tree of the caller's own cgroup in each hierarchy that the node sees.

use std::fmt;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

/// How the name of each of our cgroups begins.
pub const PREFIX: &str = "calico-dsl-lab-";

/// Which hierarchies a node sees.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Those of the host. `ctr run` needs a cpu controller, which a hybrid host has only in version 1.
    Host,
    /// Version 2 alone. On version 1 the kubelet insists on a memory controller.
    Unified,
}

impl FromStr for Layout {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "host" => Ok(Self::Host),
            "unified" => Ok(Self::Unified),
            _ => bail!("`{text}` is not a cgroup layout"),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Host => "host",
            Self::Unified => "unified",
        })
    }
}

/// A node's cgroup in one hierarchy.
pub struct Cgroup {
    /// The controllers as `/proc/self/cgroup` lists them, which is empty for version 2.
    pub controllers: String,
    pub directory: PathBuf,
}

impl Cgroup {
    /// The cgroups of the node `id`, below those of this process.
    pub fn all(id: &str, layout: Layout) -> Result<Vec<Self>> {
        let top = Path::new("/sys/fs/cgroup");
        let unified = [top.to_owned(), top.join("unified")]
            .into_iter()
            .find(|mount| mount.join("cgroup.controllers").exists())
            .context("the lab needs cgroup version 2 at /sys/fs/cgroup or /sys/fs/cgroup/unified")?;
        let mut cgroups = Vec::new();
        for line in fs::read_to_string("/proc/self/cgroup")?.lines() {
            let [_, controllers, own] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
                bail!("cannot read `{line}` in /proc/self/cgroup");
            };
            let mount = match controllers {
                "" => unified.clone(),
                // A node gets no hold on the memory hierarchy, so the caller's limit keeps applying.
                "memory" => continue,
                _ if layout == Layout::Unified => continue,
                _ => top.join(controllers.trim_start_matches("name=")),
            };
            cgroups.push(Self {
                controllers: controllers.to_owned(),
                directory: mount.join(own.trim_start_matches('/')).join(format!("{PREFIX}{id}")),
            });
        }
        Ok(cgroups)
    }

    pub fn create(&self) -> io::Result<()> {
        fs::create_dir(&self.directory)?;
        if self.controllers == "cpuset" {
            // A new cpuset is empty, and takes no process until it is filled.
            for file in ["cpuset.cpus", "cpuset.mems"] {
                let inherited = fs::read(self.directory.with_file_name(file))?;
                fs::write(self.directory.join(file), inherited)?;
            }
        }
        Ok(())
    }
}

/// Moves this process into a cgroup.
pub fn join(directory: &Path) -> Result<()> {
    fs::write(directory.join("cgroup.procs"), "0").with_context(|| format!("cannot join {}", directory.display()))
}

/// Removes a cgroup and those below it, waiting for their dying processes to leave.
pub fn remove(directory: &Path) -> Result<()> {
    let mut tries = 0;
    loop {
        match remove_tree(directory) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy && tries < 600 => tries += 1,
            result => {
                return result.with_context(|| format!("cannot remove {}", directory.display()));
            }
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// A cgroup's files cannot be unlinked; they go with the directory.
fn remove_tree(directory: &Path) -> io::Result<()> {
    if !directory.exists() {
        return Ok(());
    }
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_tree(&entry.path())?;
        }
    }
    fs::remove_dir(directory)
}
