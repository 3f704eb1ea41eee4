//! Turns a plan into its index.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{Binary, Directory, File, Host, Index, Profile, SecretFile, Setup, SetupStep, Source, Workload};
use crate::calico::kinds::info::{KindInfo, Rank};
use crate::calico::summary::Summary;
use crate::format::INEXPRESSIBLE;
use crate::format::kubernetes::Object;
use crate::model::{self, Applier, Fetch, HostPath, Manifest, Plan, RenderedHost};
use crate::rule::Error;
use crate::state::guarded::Guarded;
use crate::tree::folder::{Digest, FORMAT, RelativePath};

pub(in crate::tree) fn manifest_path(manifest: &Manifest) -> String {
    format!("cluster/{}", manifest.file_name())
}

/// The entries of consecutive hosts. Their profiles get names only when all hosts are known.
#[derive(Default)]
pub(in crate::tree) struct Hosts {
    hosts: Vec<Host>,
    /// Each profile, and how many hosts in a row have it.
    runs: Vec<(Arc<model::Profile>, usize)>,
    /// By address and length, the hashes of text that a batch shares.
    shared: Vec<((usize, usize), Digest)>,
}

impl Hosts {
    pub fn push(&mut self, rendered: &RenderedHost<'_>) {
        match self.runs.last_mut() {
            Some((profile, count)) if *profile == rendered.profile => *count += 1,
            _ => {
                let known = self.runs.iter().map(|run| &run.0).find(|known| **known == rendered.profile);
                self.runs.push((known.unwrap_or(&rendered.profile).clone(), 1));
            }
        }
        let sha256 = rendered.contents.iter().map(|text| match text {
            Cow::Borrowed(text) => self.shared_digest(text),
            Cow::Owned(text) => Digest::of(text.as_bytes()),
        });
        let (host, sha256) = (rendered.host(), sha256.collect());
        self.hosts.push(Host {
            name: host.name().clone(),
            inventory_name: Some(host.inventory_name()).filter(|name| *name != host.name().as_str()).map(Box::from),
            addresses: host.addresses().collect(),
            profile: String::new(),
            sha256,
        });
    }

    fn shared_digest(&mut self, text: &str) -> Digest {
        let key = (text.as_ptr().addr(), text.len());
        self.shared.iter().find(|known| known.0 == key).map(|known| known.1).unwrap_or_else(|| {
            let digest = Digest::of(text.as_bytes());
            self.shared.push((key, digest));
            digest
        })
    }
}

impl Index {
    /// `manifests` holds the text of the plan's manifests, and `parts` all its hosts in order.
    pub fn of(plan: &Plan, manifests: &[String], parts: Vec<Hosts>) -> Result<Self, Error> {
        let (mut profiles, mut hosts) = (BTreeMap::new(), Vec::with_capacity(plan.hosts().len()));
        let (mut names, mut variants) = (HashMap::new(), HashMap::<_, usize>::new());
        for part in parts {
            let mut entries = part.hosts.into_iter();
            for (profile, count) in part.runs {
                // Named for the roles and not numbered, so that a new role leaves other hosts' lines alone.
                let name = names.entry(profile).or_insert_with_key(|profile| {
                    let roles = profile.roles.join("+");
                    let variant = *variants.entry(roles.clone()).and_modify(|count| *count += 1).or_insert(1);
                    let name = if variant == 1 { roles } else { format!("{roles}-{variant}") };
                    profiles.insert(name.clone(), Arc::clone(profile));
                    name
                });
                hosts.extend(entries.by_ref().take(count).map(|host| Host { profile: name.clone(), ..host }));
            }
        }
        let profiles = profiles.into_iter().map(|(name, profile)| Ok((name, Profile::of(&profile)?)));
        let profiles = profiles.collect::<Result<_, Error>>()?;
        Ok(Self {
            format: FORMAT,
            cluster: Summary::of(plan),
            guarded: Some(Guarded::of(plan)),
            apply: steps(plan, manifests)?,
            profiles,
            hosts,
        })
    }
}

fn steps(plan: &Plan, texts: &[String]) -> Result<Vec<SetupStep>, Error> {
    let applier = Applier::Kubectl;
    let remotes = plan.remotes().iter().cloned().map(|remote| {
        let patch = remote.patch().map(|patch| patch.data().json()).transpose()?;
        let model::Remote { name, url, checksum, .. } = remote;
        Ok(SetupStep::Remote { name, applier, url, checksum, patch })
    });
    let secrets = plan.secrets().iter().map(|secret| {
        let file = |path: &HostPath| SecretFile { path: path.to_string(), per_host: path.fixed().is_none() };
        let files = secret.keys.iter().map(|(key, path)| ((*key).to_owned(), file(path))).collect();
        Ok(SetupStep::Secret { name: secret.name.clone(), applier, namespace: secret.namespace.clone(), files })
    });
    let manifests = plan.manifests().iter().zip(texts).map(|(manifest, text)| {
        Ok(SetupStep::Manifest {
            name: manifest.name().clone(),
            applier: manifest.applier(),
            file: RelativePath::try_from(manifest_path(manifest))?,
            sha256: Digest::of(text.as_bytes()),
            workloads: manifest.objects().iter().filter_map(workload).collect(),
        })
    });
    let places = plan.secrets().iter().map(|secret| secret.place_among(plan.manifests()));
    let mut placed: Vec<_> = (0..).map(Some).zip(manifests).chain(places.zip(secrets)).collect();
    placed.sort_by_key(|(place, _)| *place);
    remotes.chain(placed.into_iter().map(|(_, step)| step)).collect()
}

fn workload(object: &Object) -> Option<Workload> {
    (KindInfo::of(object.id()).rank == Rank::Workload).then(|| Workload {
        kind: object.kind().to_owned(),
        namespace: object.namespace().unwrap_or("default").to_owned(),
        name: object.name().to_owned(),
    })
}

impl Profile {
    fn of(profile: &model::Profile) -> Result<Self, Error> {
        let directory = |directory: &model::Directory| Directory {
            path: directory.path().clone(),
            mode: directory.mode(),
            owner: directory.owner().user().clone(),
            group: directory.owner().group().clone(),
            implied: directory.is_implied(),
        };
        let binary = |binary: &model::Binary| Binary {
            path: binary.path().clone(),
            source: Source::of(&binary.fetch),
            restarts: binary.restarts().to_vec(),
        };
        let setup = |step: &model::SetupStep| {
            // No unit surrounds a step, so it has no variables to refer to.
            let argv = step.command().argv().ok_or_else(|| {
                Error::new(&INEXPRESSIBLE, format_args!("a variable in the setup of `{}`", step.creates()))
            })?;
            Ok(Setup { command: argv.into_iter().map(str::to_owned).collect(), creates: step.creates().clone() })
        };
        let file = |file: &model::FileEntry| File {
            path: file.path.clone(),
            mode: file.mode,
            owner: file.owner.user().clone(),
            group: file.owner.group().clone(),
            restarts: file.restarts.clone(),
        };
        Ok(Self {
            roles: profile.roles.iter().map(|role| (*role).to_owned()).collect(),
            prerequisites: profile.prerequisites.clone(),
            directories: profile.directories.iter().map(directory).collect(),
            binaries: profile.binaries.iter().map(binary).collect(),
            setup: profile.setup_steps.iter().map(setup).collect::<Result<_, Error>>()?,
            files: profile.files.iter().map(file).collect(),
            services: profile.services.clone(),
            unmanaged: profile.handed_over.clone(),
        })
    }
}

impl Source {
    fn of(fetch: &Fetch) -> Self {
        match fetch.clone() {
            Fetch::Image { launcher, image, path } => {
                let name = launcher.kind().as_str();
                Self::Image { image, path, launcher: name.to_owned(), program: launcher.program().clone() }
            }
            Fetch::Download { url, checksum } => Self::Download { url, checksum },
            Fetch::Present => Self::Present,
        }
    }
}
