//! `index.json`, format 1. These types are the format: a key may be added, and none may change or go.

mod describe;

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

pub(super) use describe::{Hosts, manifest_path};
use serde::{Deserialize, Serialize};

use super::folder::{Digest, Record, RelativePath};
use crate::calico::summary::Summary;
use crate::model::Applier;
use crate::state::guarded::Guarded;
use crate::value::{AbsolutePath, Account, Checksum, Image, Mode, Name, UnitName, Url};

pub(super) const FILE: &str = "index.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Index {
    pub format: u64,
    /// The settings whose change a diff must know of.
    pub cluster: Summary,
    /// More of them. Release 1.0.0 wrote none.
    #[serde(default)]
    pub guarded: Option<Guarded>,
    /// What is applied to the cluster, in order.
    pub apply: Vec<SetupStep>,
    pub profiles: BTreeMap<String, Profile>,
    /// By name. `to_json` writes them itself.
    #[serde(skip_serializing)]
    pub hosts: Vec<Host>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum SetupStep {
    Remote {
        name: Name,
        applier: Applier,
        url: Url,
        checksum: Checksum,
        /// A strategic merge patch on one of the file's objects.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        patch: Option<serde_json::Value>,
    },
    Secret {
        name: Name,
        applier: Applier,
        namespace: Name,
        files: BTreeMap<String, SecretFile>,
    },
    Manifest {
        name: Name,
        applier: Applier,
        file: RelativePath,
        sha256: Digest,
        workloads: Vec<Workload>,
    },
}

/// An object of a manifest that runs pods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Workload {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

/// A file on the applying host, which becomes one key of a Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SecretFile {
    pub path: String,
    /// If so, `<host>` in the file's own name stands for the name of the host.
    pub per_host: bool,
}

/// All that is the same on hosts that are alike, in the order in which it is set up.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Profile {
    pub roles: Vec<String>,
    pub prerequisites: Vec<UnitName>,
    pub directories: Vec<Directory>,
    pub binaries: Vec<Binary>,
    pub setup: Vec<Setup>,
    pub files: Vec<File>,
    pub services: Vec<UnitName>,
    /// Services that someone else manages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmanaged: Vec<UnitName>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Directory {
    pub path: AbsolutePath,
    pub mode: Mode,
    pub owner: Account,
    pub group: Account,
    pub implied: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Binary {
    pub path: AbsolutePath,
    pub source: Source,
    pub restarts: Vec<UnitName>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Source {
    Image { image: Image, path: AbsolutePath, launcher: String, program: AbsolutePath },
    Download { url: Url, checksum: Checksum },
    Present,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Setup {
    pub command: Vec<String>,
    pub creates: AbsolutePath,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct File {
    pub path: AbsolutePath,
    pub mode: Mode,
    pub owner: Account,
    pub group: Account,
    pub restarts: Vec<UnitName>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Host {
    pub name: Name,
    /// Only where it is not the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inventory_name: Option<Box<str>>,
    pub addresses: Box<[IpAddr]>,
    pub profile: String,
    /// One for each of the profile's files.
    pub sha256: Box<[Digest]>,
}

/// Where a host's file is in the tree.
pub(super) fn host_path(host: &Name, path: &AbsolutePath) -> String {
    ["hosts/", host.as_str(), path.as_str()].concat()
}

impl Index {
    /// Whether release 1.0.0 wrote it. Its roll-outs left no record in the cluster of what they applied.
    pub fn is_of_first_release(&self) -> bool {
        self.guarded.is_none()
    }

    pub fn host(&self, name: &Name) -> Option<&Host> {
        self.hosts.binary_search_by_key(&name, |host| &host.name).ok().map(|at| &self.hosts[at])
    }

    /// The host's files with their hashes.
    pub fn files_of<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = (&'a File, Digest)> {
        let files = self.profiles.get(&host.profile).into_iter().flat_map(|profile| &profile.files);
        files.zip(host.sha256.iter().copied())
    }
}

impl Record for Index {
    fn format(&self) -> u64 {
        self.format
    }

    fn fault(&self) -> Option<String> {
        if let Some([_, host]) = self.hosts.array_windows().find(|[a, b]| a.name >= b.name) {
            return Some(format!("the host `{}` is out of order", host.name));
        }
        self.hosts.iter().find_map(|Host { name, profile, sha256, .. }| match self.profiles.get(profile) {
            Some(profile) if profile.files.len() == sha256.len() => None,
            Some(_) => Some(format!("the host `{name}` does not have one hash for each file")),
            None => Some(format!("the host `{name}` has an unknown profile")),
        })
    }

    fn files(&self) -> impl Iterator<Item = (String, Digest)> {
        let manifests = self.apply.iter().filter_map(|step| match step {
            SetupStep::Manifest { file, sha256, .. } => Some((file.as_str().to_owned(), *sha256)),
            _ => None,
        });
        manifests.chain(
            self.hosts
                .iter()
                .flat_map(|host| self.files_of(host).map(|(file, digest)| (host_path(&host.name, &file.path), digest))),
        )
    }

    /// A host takes one line, which keeps a large index small, and its history readable.
    fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        let mut json = serde_json::to_vec_pretty(self)?;
        json.truncate(json.len() - "\n}".len());
        json.extend(b",\n  \"hosts\": [");
        for (at, host) in self.hosts.iter().enumerate() {
            json.extend(if at == 0 { "\n    " } else { ",\n    " }.as_bytes());
            serde_json::to_writer(&mut json, host)?;
        }
        json.extend(b"\n  ]\n}\n");
        Ok(json)
    }
}
