//! What is kept of a plan so that the next one can be checked for migrations. A tree and an export both have one.

use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::folder::{Digest, Folder};
use super::guarded::Guarded;
use super::index::{self, Index, SetupStep};
use super::stored;
use crate::calico::summary::Summary;
use crate::model::Plan;
use crate::rule::Error;
use crate::value::Name;

/// Part of the format of an export's list of files, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Outline {
    pub cluster: Summary,
    /// `None` if it is not known.
    pub guarded: Option<Guarded>,
    /// The roles that have hosts.
    pub roles: BTreeSet<String>,
    /// By name.
    pub hosts: Vec<Machine>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Machine {
    pub name: Name,
    /// Only where it is not the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inventory_name: Option<Box<str>>,
    pub addresses: Box<[IpAddr]>,
}

impl Machine {
    pub fn new(name: Name, addresses: Box<[IpAddr]>) -> Self {
        Self { name, inventory_name: None, addresses }
    }

    pub fn inventory_name(&self) -> &str {
        self.inventory_name.as_deref().unwrap_or(self.name.as_str())
    }
}

impl Outline {
    pub fn of_plan(plan: &Plan) -> Result<Self, Error> {
        let hosts = plan.hosts().map(|host| Machine {
            name: host.name().clone(),
            inventory_name: Some(host.inventory_name()).filter(|name| *name != host.name().as_str()).map(Box::from),
            addresses: host.addresses().collect(),
        });
        let roles = plan.cluster().one_of_each_role_set().flat_map(|at| plan.cluster().role_names(at));
        Ok(Self {
            cluster: Summary::of(plan),
            guarded: Some(Guarded::of(plan)?),
            roles: roles.map(str::to_owned).collect(),
            hosts: hosts.collect(),
        })
    }

    /// The outline of the plan that was last written to a tree.
    pub fn of_tree(folder: &Folder<Index>) -> Option<Self> {
        let index = folder.record()?;
        let hosts = index.hosts.iter().map(|host| Machine {
            name: host.name.clone(),
            inventory_name: host.inventory_name.clone(),
            addresses: host.addresses.clone(),
        });
        Some(Self {
            cluster: index.cluster.clone(),
            guarded: index.guarded.clone().or_else(|| read_guarded(folder, index)),
            roles: index.profiles.values().flat_map(|profile| profile.roles.iter().cloned()).collect(),
            hosts: hosts.collect(),
        })
    }

    pub fn host(&self, name: &Name) -> Option<&Machine> {
        self.hosts.binary_search_by_key(&name, |host| &host.name).ok().map(|at| &self.hosts[at])
    }

    /// The hosts that `other` lacks, or has with another address or inventory name.
    pub fn hosts_not_in<'a>(&'a self, other: &Self) -> Vec<&'a Machine> {
        let mut others = other.hosts.iter().peekable();
        let differs = |host: &&Machine| {
            while others.next_if(|other| other.name < host.name).is_some() {}
            others.peek() != Some(host)
        };
        self.hosts.iter().filter(differs).collect()
    }
}

/// Release 1.0.0 kept these settings only in the tree's files. One that is gone or edited leaves them unknown.
fn read_guarded(folder: &Folder<Index>, index: &Index) -> Option<Guarded> {
    let (mut guarded, mut cursor, mut profiles) = (Guarded::default(), folder.cursor(), HashSet::new());
    let mut read = |path: &str, digest| {
        String::from_utf8(cursor.read(path).ok()?.filter(|bytes| Digest::of(bytes) == digest)?).ok()
    };
    for step in &index.apply {
        if let SetupStep::Manifest { file, sha256, .. } = step {
            stored::objects(&read(file.as_str(), *sha256)?)?.iter().for_each(|object| guarded.add_object(object));
        }
    }
    for host in index.hosts.iter().filter(|host| profiles.insert(&host.profile)) {
        for (file, digest) in index.files_of(host) {
            guarded.add_file(&file.path, &file.restarts, &read(&index::host_path(&host.name, &file.path), digest)?);
        }
    }
    Some(guarded)
}
